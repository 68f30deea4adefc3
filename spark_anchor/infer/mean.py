"""An approximate posterior mean: the fixed point of theta ∝ alpha + expected topic counts.

The fixed point is the one maximum of the concave function

    sum_t alpha_t log theta_t + sum_i n_i log sum_t theta_t psi_it,

so the answer does not depend on the start. The plain iteration is EM, which crawls near the end;
each round here takes two EM steps and extrapolates (SQUAREM, Varadhan and Roland 2008).
"""

import numpy as np
import scipy.sparse as sp

from spark_anchor.infer.answer import Answer
from spark_anchor.infer.inputs import arrays_of
from spark_anchor.infer.narrowing import Narrower, by_width
from spark_anchor.runtime.compiled import vector_inner, vector_kernel
from spark_anchor.runtime.simd import padded
from spark_anchor.topics.probabilities import SparseProbabilities
from spark_anchor.topics.tables import SparseTable
from spark_anchor.tuning.answers import ROUGH_TERMS, ROUGH_TOLERANCE

TOLERANCE = 2e-5  # L1 length of an EM step; it leaves each share within about 1e-4
MAX_ROUNDS = 200


class MeanProblem:
    def __init__(self, word_topic: np.ndarray, alpha: np.ndarray, is_rough: bool = False):
        self.likelihoods = relative_likelihoods(word_topic)
        self.alpha = alpha
        self._is_rough = is_rough

    def __call__(self, counts: sp.csr_matrix) -> Answer:
        return Answer(mean_mixtures(counts, self.likelihoods, self.alpha, self._is_rough))


class NarrowedMeanProblem:
    """Among the few topics that a document's words vote for. The others get the prior's share."""

    def __init__(self, topics: SparseProbabilities, sizes: np.ndarray, alpha: np.ndarray):
        counts = SparseTable(topics.cells).scale(by_topic=sizes).values
        self._narrower = Narrower(counts, topics)
        self.alpha = alpha

    def __call__(self, counts: sp.csr_matrix) -> Answer:
        lengths = np.ravel(counts.sum(axis=1)).astype(float)
        priors = np.r_[self.alpha, 1e-12]
        scales = 1 / (lengths + self.alpha.sum())
        mixtures = np.outer(scales, self.alpha)
        for chosen, width in by_width(lengths):
            chosen = np.flatnonzero(chosen)
            for some in self._narrower(counts[chosen], width):
                rows = chosen[some.rows]
                alpha = priors[some.topics]
                table = some.table / some.table.max(axis=1, keepdims=True).clip(1e-30)
                own = sp.csr_matrix(some.counts[::-1], (len(rows), len(table)))
                shares = mean_mixtures(own, table, alpha)
                shares *= ((lengths[rows] + alpha.sum(axis=1)) * scales[rows])[:, None]
                document, place = np.nonzero(some.topics < len(self.alpha))
                mixtures[rows[document], some.topics[document, place]] = shares[document, place]
        return Answer(mixtures)


def relative_likelihoods(word_topic: np.ndarray) -> np.ndarray:
    """Return (V, k) topics as the float32 table that `mean_mixtures` reads, padded with zeros."""
    words, k = word_topic.shape
    relative = np.zeros((words, padded(k)), np.float32)  # a scalar tail costs as much as the rest
    peaks = word_topic.max(axis=1, keepdims=True)
    np.divide(word_topic, np.where(peaks > 0, peaks, 1), out=relative[:, :k], casting="unsafe")
    relative[relative < 1e-20] = 0  # their products would be denormal, and slow
    return relative


def mean_mixtures(
    counts: sp.csr_matrix, likelihoods: np.ndarray, alpha: np.ndarray, is_rough: bool = False
) -> np.ndarray:
    """Return (documents, k) mixtures. `likelihoods` is from `relative_likelihoods`.

    `alpha` is (k,), or has a row for each document. If `is_rough`, a long document's shares are
    only within about 0.01, which takes a quarter of the steps.
    """
    k = alpha.shape[-1]
    mixtures = np.empty((counts.shape[0], k))
    scratch = np.empty((2, k)), np.zeros((2, likelihoods.shape[1]), np.float32)
    _solve_all(*arrays_of(counts), likelihoods, alpha.reshape(-1, k), is_rough, mixtures, *scratch)
    return mixtures


@vector_kernel
def _solve_all(
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    likelihoods: np.ndarray,
    priors: np.ndarray,
    is_rough: bool,
    mixtures: np.ndarray,
    iterates: np.ndarray,
    scratch: np.ndarray,
) -> None:
    k = mixtures.shape[1]
    once = iterates[0]
    twice = iterates[1]
    narrow = scratch[0]
    pull = scratch[1]
    for d in range(len(mixtures)):
        words = indices[indptr[d] : indptr[d + 1]]
        n = counts[indptr[d] : indptr[d + 1]]
        theta = mixtures[d]
        alpha = priors[d % len(priors)]
        for t in range(k):
            theta[t] = 1 / k
        tolerance = ROUGH_TOLERANCE if is_rough and len(words) > ROUGH_TERMS else TOLERANCE
        for _ in range(MAX_ROUNDS):
            _step(words, n, likelihoods, alpha, theta, once, narrow, pull)
            if _step(words, n, likelihoods, alpha, once, twice, narrow, pull) < tolerance:
                break
            extrapolate(theta, once, twice)
            _step(words, n, likelihoods, alpha, theta, theta, narrow, pull)
        for t in range(k):
            theta[t] = twice[t]


@vector_inner
def _step(
    words: np.ndarray,
    counts: np.ndarray,
    likelihoods: np.ndarray,
    alpha: np.ndarray,
    theta: np.ndarray,
    result: np.ndarray,
    narrow: np.ndarray,
    pull: np.ndarray,
) -> float:
    """One EM step from `theta` into `result`; returns its L1 length. The last two are scratch."""
    k = len(alpha)
    last = len(words) - 1
    for t in range(k):
        narrow[t] = max(theta[t], 1e-15)
        pull[t] = 0
    # Four words at a time, which hides the latency of each sum. The last word pads the last four.
    for i in range(0, len(words), 4):
        j = min(i + 1, last)
        m = min(i + 2, last)
        n = min(i + 3, last)
        first = np.uint32(words[i])
        second = np.uint32(words[j])
        third = np.uint32(words[m])
        fourth = np.uint32(words[n])
        a = b = c = d = np.float32(1e-25)
        for t in range(len(narrow)):
            a += likelihoods[first, t] * narrow[t]
            b += likelihoods[second, t] * narrow[t]
            c += likelihoods[third, t] * narrow[t]
            d += likelihoods[fourth, t] * narrow[t]
        a = np.float32(counts[i]) / a
        b = np.float32(counts[j] * (j > i)) / b
        c = np.float32(counts[m] * (m > j)) / c
        d = np.float32(counts[n] * (n > m)) / d
        for t in range(len(narrow)):
            pull[t] += (
                a * likelihoods[first, t]
                + b * likelihoods[second, t]
                + c * likelihoods[third, t]
                + d * likelihoods[fourth, t]
            )
    total = 0.0
    for t in range(k):
        total += alpha[t] + narrow[t] * pull[t]
    length = 0.0
    for t in range(k):
        value = (alpha[t] + narrow[t] * pull[t]) / total
        length += abs(value - theta[t])
        result[t] = value
    return length


@vector_inner
def extrapolate(theta: np.ndarray, once: np.ndarray, twice: np.ndarray) -> None:
    """Move `theta` far along the curve through its next two iterates."""
    speed = bend = 1e-300
    for t in range(len(theta)):
        speed += (once[t] - theta[t]) ** 2 / once[t]
        bend += (twice[t] - 2 * once[t] + theta[t]) ** 2 / once[t]
    reach = min(max(np.sqrt(speed / bend), 1.0), 100.0)
    for t in range(len(theta)):
        first = once[t] - theta[t]
        second = twice[t] - 2 * once[t] + theta[t]
        theta[t] = max(theta[t] + 2 * reach * first + reach**2 * second, 0.1 * twice[t])
