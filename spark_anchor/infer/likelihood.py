"""How well topics predict documents that they were not fitted on."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import digamma, gammaln

from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.hashing import document_keys, draws, uniform
from spark_anchor.infer.mean import mean_mixtures, relative_likelihoods
from spark_anchor.infer.narrowing import arrays
from spark_anchor.infer.tables import SparseTopics, Table, by_cell, dense, topic_sums
from spark_anchor.runtime.compiled import vector_kernel

UNIGRAM_SHARE = 0.01  # mixed into topics before scoring, so that one exact zero is not fatal


class HeldOut:
    """The documents of lowest key, which are kept out of the sketch and the passes."""

    def __init__(self, counts: sp.csr_matrix, share: float, word_keys: np.ndarray):
        self.counts, self.share, self.keys = counts, share, word_keys
        self._words = np.unique(counts.indices)
        self._given, self._hidden = (half[:, self._words] for half in halves(counts, word_keys))

    @classmethod
    def of(cls, corpus: Corpus, share: float, word_keys: np.ndarray) -> "HeldOut | None":
        return cls(corpus.collect((0, share)), share, word_keys) if share else None

    def perplexity(self, joint: Table, alpha: np.ndarray) -> float:
        """Of half of each document given the other half. `joint` is V x k, in any unit."""
        mass, rows = topic_sums(joint), dense(joint[self._words])
        # A word that only these documents hold is as surprising under every model.
        unigram = rows.sum(axis=1).clip(1e-9 * mass.sum()) / mass.sum()
        word_topic = smoothed(rows / mass.clip(1e-30), unigram)
        mixtures = mean_mixtures(self._given, relative_likelihoods(word_topic), alpha)
        total = log_likelihood(self._hidden, mixtures, word_topic)
        return float(np.exp(-total / max(self._hidden.data.sum(dtype=np.float64), 1)))


def halves(counts: sp.csr_matrix, word_keys: np.ndarray) -> tuple[sp.csr_matrix, sp.csr_matrix]:
    """Deal each token to one of two halves by a fair coin that depends only on the document."""
    documents = np.repeat(document_keys(counts, word_keys), np.diff(counts.indptr))
    bits = draws(documents.astype(np.uint64) ^ word_keys[counts.indices], np.zeros(1))
    tokens = counts.data.astype(np.uint64)
    heads = np.zeros(len(bits), np.float32)
    # One bit a token, up to 64; of any further tokens, half.
    left = np.arange(len(bits))
    for flip in np.arange(64, dtype=np.uint64):
        left = left[tokens[left] > flip]
        heads[left] += (bits[left] >> flip) & np.uint64(1)
    heads[left] += np.floor((tokens[left] - 64) / 2 + uniform(draws(bits[left], np.zeros(1))))
    given, hidden = counts.copy(), counts.copy()
    given.data, hidden.data = heads, counts.data - heads
    given.eliminate_zeros()
    hidden.eliminate_zeros()
    return given, hidden


def smoothed(word_topic: np.ndarray, unigram: np.ndarray) -> np.ndarray:
    return (1 - UNIGRAM_SHARE) * word_topic + UNIGRAM_SHARE * unigram[:, None]


def log_likelihood(
    counts: sp.csr_matrix, mixtures: np.ndarray, word_topic: Any, unigram: np.ndarray | None = None
) -> float:
    """sum_d sum_i n_di log sum_t theta_dt psi_it, where a `unigram` has the topics `smoothed`."""
    chances = token_probabilities(counts, mixtures, word_topic)
    if unigram is not None:
        chances = smoothed(chances[:, None], unigram[counts.indices])[:, 0]
    return float(counts.data @ np.log(chances))


def evidence_bound(
    counts: sp.csr_matrix, mixtures: np.ndarray, word_topic: np.ndarray, alpha: np.ndarray
) -> float:
    """The variational lower bound on log p(documents | topics, alpha), starting from `mixtures`."""
    gamma = mixtures * (np.asarray(counts.sum(axis=1)) + alpha.sum())
    ratios = counts.astype(np.float64)
    for _ in range(20):
        weights = np.exp(digamma(gamma) - digamma(gamma.max(axis=1, keepdims=True)))
        ratios.data = counts.data / token_probabilities(counts, weights, word_topic)
        gamma = alpha + weights * (ratios @ word_topic)
    total = gamma.sum(axis=1)
    expected_log = digamma(gamma) - digamma(total)[:, None]
    prior = ((alpha - gamma) * expected_log + gammaln(gamma) - gammaln(alpha)).sum()
    prior += (gammaln(alpha.sum()) - gammaln(total)).sum()
    return log_likelihood(counts, np.exp(expected_log), word_topic) + float(prior)


def token_probabilities(
    counts: sp.csr_matrix, mixtures: np.ndarray, word_topic: np.ndarray | SparseTopics
) -> np.ndarray:
    if isinstance(word_topic, SparseTopics):
        floors = by_cell(mixtures @ word_topic.topic_floor, counts)
        result = (floors * word_topic.word_floor[counts.indices]).clip(1e-300)
        _add_cells(counts.indptr, counts.indices, mixtures, *arrays(word_topic.cells), result)
        return result
    result = np.empty(counts.nnz)
    _fill_probabilities(counts.indptr, counts.indices, mixtures, word_topic, result)
    return result


@vector_kernel
def _fill_probabilities(
    indptr: np.ndarray,
    words: np.ndarray,
    mixtures: np.ndarray,
    word_topic: np.ndarray,
    result: np.ndarray,
) -> None:
    for d in range(len(mixtures)):
        for i in range(indptr[d], indptr[d + 1]):
            word, total = words[i], 0.0
            for t in range(mixtures.shape[1]):
                total += mixtures[d, t] * word_topic[word, t]
            result[i] = max(total, 1e-300)


@vector_kernel
def _add_cells(
    indptr: np.ndarray,
    words: np.ndarray,
    mixtures: np.ndarray,
    starts: np.ndarray,
    topics: np.ndarray,
    cells: np.ndarray,
    result: np.ndarray,
) -> None:
    for d in range(len(mixtures)):
        for i in range(indptr[d], indptr[d + 1]):
            total = 0.0
            for at in range(starts[words[i]], starts[words[i] + 1]):
                total += mixtures[d, topics[at]] * cells[at]
            result[i] += total
