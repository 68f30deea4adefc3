"""The posterior of a document that has one topic: the softmax of log size + sum_i n_i score_it.

A score is the log of a word's lift in a topic, times the word's weight. Filler such as "best way"
is in every topic and weighs almost nothing, so it cannot draw a short text to a broad topic.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from spark_anchor.runtime.compiled import vector_kernel
from spark_anchor.runtime.simd import aligned_zeros, padded
from spark_anchor.runtime.threads import chunks
from spark_anchor.text.reader import Counts
from spark_anchor.topics.document_model import DocumentModel
from spark_anchor.topics.logits import find_likeliest, get_entries, pad_log_sizes
from spark_anchor.topics.tables import Matrix, SparseTable, Table, repeat_by_row, to_array
from spark_anchor.tuning import answers as tuning

_CHUNK_CELLS = 1 << 20
_ODDS = (1 - tuning.BACKGROUND_SHARE) / tuning.BACKGROUND_SHARE


@dataclass(frozen=True)
class OneTopicScores:
    """What the posterior needs to know of the topics."""

    scores: Matrix  # terms and then any cues, x topics, float32. A dense one is padded with zeros.
    log_sizes: np.ndarray  # (k,) float32
    document_model: DocumentModel  # It says which documents have this posterior.

    @classmethod
    def from_counts(
        cls, counts: Table, document_model: DocumentModel, weight_power: float = 1
    ) -> "OneTopicScores":
        """Score each word in each topic, relative to a topic that lacks it, so that most are 0."""
        sizes = _measure_sizes(counts)
        weights = weigh_words(counts, weight_power)
        if isinstance(counts, SparseTable):
            scores = counts.scale(1 / counts.sum_words().clip(1e-30), _ODDS / sizes).to_sparse()
            scores.data = np.log1p(scores.data) * repeat_by_row(weights, scores)
        else:
            scores = aligned_zeros(counts.shape[0], padded(counts.k))
            _fill_scores(np.ascontiguousarray(counts.values, np.float32), sizes, weights, scores)
        return cls(scores, np.log(sizes), document_model)

    def compute_posteriors(
        self, counts: sp.csr_matrix, temperatures: np.ndarray | None = None
    ) -> np.ndarray:
        """Return documents x topics, in float64. The counts may lack the columns of the cues.

        Each document's evidence is divided by its temperature, if it has one.
        """
        logits = self._sum_evidence(counts).astype(np.float64)
        if temperatures is not None:
            logits /= temperatures[:, None]
        logits += self.log_sizes
        logits -= logits.max(axis=1, keepdims=True)
        posteriors = np.exp(logits, out=logits)
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        return posteriors

    def find_topics(self, counts: sp.csr_matrix) -> np.ndarray:
        """Return each document's likeliest topic, in little memory however many there are."""
        topics = np.empty(counts.shape[0], int)
        for rows in chunks(len(topics), 1 + _CHUNK_CELLS // len(self.log_sizes)):
            topics[rows] = (self._sum_evidence(counts[rows]) + self.log_sizes).argmax(axis=1)
        return topics

    def find_likeliest(self, counts: Counts) -> tuple[np.ndarray, np.ndarray]:
        """Return each document's likeliest topic, and that topic's posterior."""
        if not isinstance(self.scores, np.ndarray):
            posteriors = self.compute_posteriors(counts.with_cues)
            return posteriors.argmax(axis=1), posteriors.max(axis=1)
        terms = get_entries(counts.known)
        cues = (
            tuple(part[:0] for part in terms) if counts.cues is None else get_entries(counts.cues)
        )
        scores = self.scores, self.scores[counts.known.shape[1] :]
        return find_likeliest(terms, cues, scores, pad_log_sizes(self.log_sizes))  # type: ignore[arg-type]

    def _sum_evidence(self, counts: sp.csr_matrix) -> np.ndarray:
        arrays = counts.data, counts.indices, counts.indptr
        counts = sp.csr_matrix(arrays, (counts.shape[0], self.scores.shape[0]))
        return to_array(counts @ self.scores)[:, : len(self.log_sizes)]


def weigh_words(counts: Table, power: float = 1) -> np.ndarray:
    """Return each word's KL(p(topic | word) || p(topic)) ** power, in units of the tokens' mean."""
    tokens = counts.sum_words().astype(np.float64)
    sizes = _measure_sizes(counts)
    if isinstance(counts, SparseTable):
        terms = counts.scale(by_word=1 / tokens.clip(1e-30))
        shares = terms.to_sparse()
        shares.data *= np.log((shares.data / sizes[shares.indices]).clip(1e-30))
        weights = terms.sum_words().clip(0)
    else:
        weights = np.empty(len(tokens), np.float32)
        _fill_divergences(np.ascontiguousarray(counts.values, np.float32), sizes, weights)
    weights **= power
    weights *= tokens / (tokens + tuning.HALF_TRUSTED_TOKENS)
    mean = weights @ tokens / max(tokens.sum(), 1e-30)
    return weights / np.float32(max(mean, 1e-6))


def measure_substance(counts: Table) -> np.ndarray:
    """Return how well each topic's words tell the topics apart, as a share of the median topic's.

    The topics are taken as equal in size. Otherwise a large one would seem to say little.
    """
    equal = counts.scale(by_topic=1 / counts.sum_topics().clip(1e-30))
    equal *= counts.sum() / counts.k
    substance = equal.scale(by_word=weigh_words(equal)).sum_topics()
    return substance / max(np.median(substance), 1e-30)


def _measure_sizes(counts: Table) -> np.ndarray:
    sizes = counts.sum_topics()
    return (sizes / max(sizes.sum(), 1e-30)).clip(1e-12).astype(np.float32)


@vector_kernel
def _fill_divergences(counts: np.ndarray, sizes: np.ndarray, divergences: np.ndarray) -> None:
    for word in range(len(counts)):
        tokens = np.float32(1e-30)
        for topic in range(len(sizes)):
            tokens += counts[word, topic]
        total = 0.0
        for topic in range(len(sizes)):
            if counts[word, topic] > 0:
                share = np.float64(counts[word, topic]) / tokens
                total += share * np.log(share / sizes[topic])
        divergences[word] = max(total, 0.0)


@vector_kernel
def _fill_scores(
    counts: np.ndarray, sizes: np.ndarray, weights: np.ndarray, scores: np.ndarray
) -> None:
    for word in range(len(counts)):
        tokens = np.float32(1e-30)
        for topic in range(len(sizes)):
            tokens += counts[word, topic]
        for topic in range(len(sizes)):
            if counts[word, topic] > 0:
                lift = np.float64(counts[word, topic]) / tokens / sizes[topic]
                scores[word, topic] = weights[word] * np.log1p(_ODDS * lift)
