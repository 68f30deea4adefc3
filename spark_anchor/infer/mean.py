"""An approximate posterior mean: the fixed point of theta ∝ alpha + expected topic counts.

The fixed point is the one maximum of the concave function

    sum_t alpha_t log theta_t + sum_i n_i log sum_t theta_t psi_it,

so the answer does not depend on the start. The plain iteration is EM, which crawls near the end;
each round here takes two EM steps and extrapolates (SQUAREM, Varadhan and Roland 2008).
"""

import numpy as np
import scipy.sparse as sp

from spark_anchor.compiled import vector_kernel

TOLERANCE = 1e-6  # L1 length of an EM step
MAX_ROUNDS = 200


def relative_likelihoods(word_topic: np.ndarray) -> np.ndarray:
    """Scale each word's row to a maximum of 1, which theta ignores, so that float32 can hold it."""
    peak = word_topic.max(axis=1, keepdims=True)
    relative = word_topic / np.where(peak > 0, peak, 1)
    relative[relative < 1e-20] = 0  # their products would be denormal, and slow
    return np.ascontiguousarray(relative, np.float32)


def mean_mixtures(counts: sp.csr_matrix, likelihoods: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Return (documents, k) mixtures. `likelihoods` is (V, k), from `relative_likelihoods`."""
    mixtures = np.empty((counts.shape[0], len(alpha)))
    _solve_all(counts.indptr, counts.indices, counts.data, likelihoods, alpha, mixtures)
    return mixtures


@vector_kernel
def _solve_all(
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    likelihoods: np.ndarray,
    alpha: np.ndarray,
    mixtures: np.ndarray,
) -> None:
    k = len(alpha)
    once, twice = np.empty(k), np.empty(k)
    narrow, pull = np.empty(k, np.float32), np.empty(k, np.float32)
    for d in range(len(mixtures)):
        words, n = indices[indptr[d] : indptr[d + 1]], counts[indptr[d] : indptr[d + 1]]
        theta = mixtures[d]
        for t in range(k):
            theta[t] = 1 / k
        for _ in range(MAX_ROUNDS):
            _step(words, n, likelihoods, alpha, theta, once, narrow, pull)
            if _step(words, n, likelihoods, alpha, once, twice, narrow, pull) < TOLERANCE:
                break
            _extrapolate(theta, once, twice)
            _step(words, n, likelihoods, alpha, theta, theta, narrow, pull)
        for t in range(k):
            theta[t] = twice[t]


@vector_kernel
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
    for t in range(k):
        narrow[t] = max(theta[t], 1e-15)
        pull[t] = 0
    for i in range(len(words)):
        word = words[i]
        likelihood = np.float32(1e-25)
        for t in range(k):
            likelihood += likelihoods[word, t] * narrow[t]
        weight = np.float32(counts[i]) / likelihood
        for t in range(k):
            pull[t] += weight * likelihoods[word, t]
    total = 0.0
    for t in range(k):
        total += alpha[t] + narrow[t] * pull[t]
    length = 0.0
    for t in range(k):
        value = (alpha[t] + narrow[t] * pull[t]) / total
        length += abs(value - theta[t])
        result[t] = value
    return length


@vector_kernel
def _extrapolate(theta: np.ndarray, once: np.ndarray, twice: np.ndarray) -> None:
    """Move `theta` far along the curve through its next two iterates."""
    speed = bend = 1e-300
    for t in range(len(theta)):
        speed += (once[t] - theta[t]) ** 2 / once[t]
        bend += (twice[t] - 2 * once[t] + theta[t]) ** 2 / once[t]
    reach = min(max(np.sqrt(speed / bend), 1.0), 100.0)
    for t in range(len(theta)):
        first, second = once[t] - theta[t], twice[t] - 2 * once[t] + theta[t]
        theta[t] = max(theta[t] + 2 * reach * first + reach**2 * second, 0.1 * twice[t])
