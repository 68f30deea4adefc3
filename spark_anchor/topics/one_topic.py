"""The posterior of a document that has one topic: the softmax of log size + sum_i n_i score_it.

A score is the log of a word's lift in a topic, times the word's weight. Filler such as "best way"
is in every topic and weighs almost nothing, so it cannot draw a short text to a broad topic.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from spark_anchor.infer.tables import Table, by_cell, dense, scaled, topic_sums, word_sums
from spark_anchor.runtime.compiled import vector_kernel
from spark_anchor.runtime.simd import aligned_zeros, padded

BACKGROUND_SHARE = 0.1  # of any document's tokens, which follow the corpus and not the topic
_ODDS = (1 - BACKGROUND_SHARE) / BACKGROUND_SHARE
_HALF_TRUSTED = 10  # a word of so many tokens gets half its weight: a rare one is peaked by chance


@dataclass(frozen=True)
class OneTopic:
    scores: Table  # words x topics, float32. If dense, it is padded with zeros
    log_sizes: np.ndarray  # (k,) float32
    longest: float  # a document of more tokens has a mixture

    @classmethod
    def of(cls, counts: Table, longest: float) -> "OneTopic":
        """`counts` is words x topics, in tokens."""
        sizes, weights = _sizes(counts), word_weights(counts)
        if sp.issparse(counts):
            scores = scaled(counts, 1 / word_sums(counts).clip(1e-30), _ODDS / sizes)
            scores.data = np.log1p(scores.data) * by_cell(weights, counts)
            return cls(scores, np.log(sizes), longest)
        scores = aligned_zeros(len(counts), padded(len(sizes)))
        _fill_scores(np.ascontiguousarray(counts, np.float32), sizes, weights, scores)
        return cls(scores, np.log(sizes), longest)

    def __call__(self, counts: sp.csr_matrix) -> np.ndarray:
        sums = dense(counts @ self.scores)[:, : len(self.log_sizes)]
        return softmax(sums.astype(np.float64) + self.log_sizes, axis=1)


def word_weights(counts: Table) -> np.ndarray:
    """KL(p(topic | word) || p(topic)), in units of the mean over tokens."""
    tokens, sizes = word_sums(counts).astype(np.float64), _sizes(counts)
    if sp.issparse(counts):
        shares = scaled(counts, 1 / tokens.clip(1e-30))
        shares.data *= np.log((shares.data / sizes[shares.indices]).clip(1e-30))
        weights = word_sums(shares).clip(0)
    else:
        weights = np.empty(len(counts), np.float32)
        _fill_divergences(np.ascontiguousarray(counts, np.float32), sizes, weights)
    weights *= tokens / (tokens + _HALF_TRUSTED)
    return weights / np.float32(max(weights @ tokens / max(tokens.sum(), 1e-30), 1e-6))


def _sizes(counts: Table) -> np.ndarray:
    sizes = topic_sums(counts)
    return (sizes / max(sizes.sum(), 1e-30)).clip(1e-12).astype(np.float32)


@vector_kernel
def _fill_divergences(counts: np.ndarray, sizes: np.ndarray, result: np.ndarray) -> None:
    for word in range(len(counts)):
        tokens, total = np.float32(1e-30), 0.0
        for t in range(len(sizes)):
            tokens += counts[word, t]
        for t in range(len(sizes)):
            if counts[word, t] > 0:
                share = np.float64(counts[word, t]) / tokens
                total += share * np.log(share / sizes[t])
        result[word] = max(total, 0.0)


@vector_kernel
def _fill_scores(
    counts: np.ndarray, sizes: np.ndarray, weights: np.ndarray, scores: np.ndarray
) -> None:
    """Relative to a topic that lacks the word, so that most scores are zero."""
    for word in range(len(counts)):
        tokens = np.float32(1e-30)
        for t in range(len(sizes)):
            tokens += counts[word, t]
        for t in range(len(sizes)):
            if counts[word, t] > 0:
                lift = np.float64(counts[word, t]) / tokens / sizes[t]
                scores[word, t] = weights[word] * np.log1p(_ODDS * lift)
