"""The posterior of a document that has one topic: the softmax of log size + sum_i n_i score_it.

A score is the log of a word's lift in a topic, times the word's weight. Filler such as "best way"
is in every topic and weighs almost nothing, so it cannot draw a short text to a broad topic.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from spark_anchor.runtime.compiled import vector_kernel
from spark_anchor.runtime.simd import aligned_zeros, padded

BACKGROUND_SHARE = 0.1  # of any document's tokens, which follow the corpus and not the topic
_HALF_TRUSTED = 10  # a word of so many tokens gets half its weight: a rare one is peaked by chance


@dataclass(frozen=True)
class OneTopic:
    scores: np.ndarray  # (words, k padded with zeros) float32
    log_sizes: np.ndarray  # (k,) float32
    longest: float  # a document of more tokens has a mixture

    @classmethod
    def of(cls, counts: np.ndarray, longest: float) -> "OneTopic":
        """`counts` is words x topics, in tokens."""
        sizes, weights = _sizes(counts), word_weights(counts)
        scores = aligned_zeros(len(counts), padded(len(sizes)))
        _fill_scores(np.ascontiguousarray(counts, np.float32), sizes, weights, scores)
        return cls(scores, np.log(sizes), longest)

    def __call__(self, counts: sp.csr_matrix) -> np.ndarray:
        sums = (counts @ self.scores)[:, : len(self.log_sizes)]
        return softmax(sums.astype(np.float64) + self.log_sizes, axis=1)


def word_weights(counts: np.ndarray) -> np.ndarray:
    """KL(p(topic | word) || p(topic)), in units of the mean over tokens."""
    tokens, weights = counts.sum(axis=1, dtype=np.float64), np.empty(len(counts), np.float32)
    _fill_divergences(np.ascontiguousarray(counts, np.float32), _sizes(counts), weights)
    weights *= tokens / (tokens + _HALF_TRUSTED)
    return weights / np.float32(max(weights @ tokens / max(tokens.sum(), 1e-30), 1e-6))


def _sizes(counts: np.ndarray) -> np.ndarray:
    sizes = counts.sum(axis=0, dtype=np.float64)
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
    odds = (1 - BACKGROUND_SHARE) / BACKGROUND_SHARE
    for word in range(len(counts)):
        tokens = np.float32(1e-30)
        for t in range(len(sizes)):
            tokens += counts[word, t]
        for t in range(len(sizes)):
            if counts[word, t] > 0:
                lift = np.float64(counts[word, t]) / tokens / sizes[t]
                scores[word, t] = weights[word] * np.log1p(odds * lift)
