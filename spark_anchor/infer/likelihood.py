"""The likelihood of documents under topics and mixtures."""

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.hashing import draw_bits, hash_documents, make_uniform
from spark_anchor.infer.narrowing import arrays
from spark_anchor.runtime.compiled import vector_kernel
from spark_anchor.topics.probabilities import SparseProbabilities
from spark_anchor.topics.tables import repeat_by_row
from spark_anchor.tuning.answers import SCORING_UNIGRAM_SHARE

WordTopic = np.ndarray | SparseProbabilities  # as `Probabilities.prepare_for_solver` gives it


def split_tokens(
    counts: sp.csr_matrix, word_keys: np.ndarray
) -> tuple[sp.csr_matrix, sp.csr_matrix]:
    """Deal each token to one of two halves by a fair coin that depends only on the document."""
    documents = repeat_by_row(hash_documents(counts, word_keys), counts)
    bits = draw_bits(documents.astype(np.uint64) ^ word_keys[counts.indices], np.zeros(1))
    tokens = counts.data.astype(np.uint64)
    heads = np.zeros(len(bits), np.float32)
    # Each of a word's first 64 tokens gets one bit, and half of any further ones are heads.
    left = np.arange(len(bits))
    for flip in np.arange(64, dtype=np.uint64):
        left = left[tokens[left] > flip]
        heads[left] += (bits[left] >> flip) & np.uint64(1)
    rounding = make_uniform(draw_bits(bits[left], np.zeros(1)))
    heads[left] += np.floor((tokens[left] - 64) / 2 + rounding)
    given = counts.copy()
    given.data = heads
    hidden = counts.copy()
    hidden.data = counts.data - heads
    given.eliminate_zeros()
    hidden.eliminate_zeros()
    return given, hidden


def mix_in_unigram(word_topic: np.ndarray, unigram: np.ndarray) -> np.ndarray:
    """Return words x topics with a little of the corpus's own distribution in each topic."""
    return (1 - SCORING_UNIGRAM_SHARE) * word_topic + SCORING_UNIGRAM_SHARE * unigram[:, None]


def compute_log_likelihood(
    counts: sp.csr_matrix,
    mixtures: np.ndarray,
    word_topic: WordTopic,
    unigram: np.ndarray | None = None,
) -> float:
    """Return sum_d sum_i n_di log sum_t theta_dt psi_it, with any `unigram` mixed into psi."""
    chances = predict_tokens(counts, mixtures, word_topic)
    if unigram is not None:
        chances = mix_in_unigram(chances[:, None], unigram[counts.indices])[:, 0]
    return float(counts.data @ np.log(chances))


def compute_evidence_bound(
    counts: sp.csr_matrix, mixtures: np.ndarray, word_topic: np.ndarray, alpha: np.ndarray
) -> float:
    """Return the variational bound on log p(documents | topics, alpha), from these `mixtures`."""
    from scipy.special import digamma, gammaln  # late, for a quick start

    gamma = mixtures * (np.asarray(counts.sum(axis=1)) + alpha.sum())
    ratios = counts.astype(np.float64)
    for _ in range(20):
        weights = np.exp(digamma(gamma) - digamma(gamma.max(axis=1, keepdims=True)))
        ratios.data = counts.data / predict_tokens(counts, weights, word_topic)
        gamma = alpha + weights * (ratios @ word_topic)
    total = gamma.sum(axis=1)
    expected_log = digamma(gamma) - digamma(total)[:, None]
    prior = ((alpha - gamma) * expected_log + gammaln(gamma) - gammaln(alpha)).sum()
    prior += (gammaln(alpha.sum()) - gammaln(total)).sum()
    return compute_log_likelihood(counts, np.exp(expected_log), word_topic) + float(prior)


def predict_tokens(
    counts: sp.csr_matrix, mixtures: np.ndarray, word_topic: WordTopic
) -> np.ndarray:
    """Return, for each entry of the counts, its word's probability in its document."""
    if isinstance(word_topic, SparseProbabilities):
        floors = repeat_by_row(mixtures @ word_topic.topic_floor, counts)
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
            word = words[i]
            total = 0.0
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
