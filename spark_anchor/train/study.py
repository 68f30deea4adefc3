"""One-topic passes over a sample, which can take advice about each document.

A document's log posterior over the topics is

    log size + evidence of its words / temperature + pull x cosine(its vector, the topic's) + hint

The first two terms are those of any one-topic pass. The corpus's own passes cannot have the others,
since the executors hold neither vectors nor tags. So a study makes a start for them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.packing import count_tokens
from spark_anchor.runtime.threads import chunks
from spark_anchor.topics.document_model import ONE_TOPIC
from spark_anchor.topics.meaning import damp_counts, make_unit_rows
from spark_anchor.topics.one_topic import OneTopicScores
from spark_anchor.topics.tables import DenseTable, Table, make_selection
from spark_anchor.tuning import teaching as tuning
from spark_anchor.tuning.answers import TRACE_TOKENS
from spark_anchor.tuning.teaching import Balance

Hints = Callable[[slice], np.ndarray]  # For some documents, it gives documents x topics.

_CHUNK_CELLS = 1 << 21
_LEAST_DOUBT = 1e-4  # No document is surer of its topic than 1 less this.
_FAINTEST_LOGIT = -30  # Fainter shares would be denormal numbers, which are slow.


class Draft(NamedTuple):
    """Topics in the making."""

    counts: np.ndarray  # the study's words x topics
    centroids: np.ndarray  # topics x directions, of unit length

    @property
    def k(self) -> int:
        """The number of topics."""
        return self.counts.shape[1]

    def take(self, topics: np.ndarray) -> "Draft":
        """Return these topics."""
        return Draft(self.counts[:, topics], self.centroids[topics])

    def join(self, other: "Draft") -> "Draft":
        """Return these topics, and then the other's."""
        counts = np.hstack([self.counts, other.counts])
        return Draft(counts, np.vstack([self.centroids, other.centroids]))


@dataclass(frozen=True)
class Study:
    """Documents, with only the words that they have."""

    counts: sp.csr_matrix  # damped
    words: np.ndarray  # the term or cue of each column
    vectors: np.ndarray  # documents x directions, of which there may be none
    balance: Balance

    @classmethod
    def prepare(
        cls, counts: sp.csr_matrix, balance: Balance, vectors: np.ndarray | None = None
    ) -> "Study":
        """Return the study of some documents' counts."""
        words = np.flatnonzero(np.bincount(counts.indices))
        if vectors is None:
            vectors = np.empty((counts.shape[0], 0), np.float32)
        return cls(damp_counts(counts[:, words]), words, vectors, balance)

    def __len__(self) -> int:
        return self.counts.shape[0]

    def gather(self, shares: np.ndarray | sp.csr_matrix) -> Draft:
        """Return the topics that have these shares, documents x topics, of the documents."""
        counts = self.counts.T @ shares
        counts = counts if isinstance(counts, np.ndarray) else counts.toarray()
        return Draft(counts.astype(np.float32), make_unit_rows(shares.T @ self.vectors))

    def adopt(self, terms: Table) -> Draft:
        """Return the topics that the documents make, when a table of terms deals them out."""
        sources = np.where(self.words < terms.shape[0], self.words, -1)
        counts = terms.take_words(sources).to_dense()
        no_centroids = np.zeros((terms.k, self.vectors.shape[1]), np.float32)
        return self.run(Draft(counts, no_centroids), 1)

    def run(self, draft: Draft, passes: int, hints: Hints | None = None) -> Draft:
        """Make some passes."""
        for _ in range(passes):
            draft = self._sum_up(self.share_out(draft, hints), draft)
        return draft

    def prune(
        self, draft: Draft, k: int, protected: int = 0, hints: Hints | None = None
    ) -> tuple[Draft, np.ndarray]:
        """Drop the topics that the documents can best do without, between passes, until k are left.

        The first `protected` topics stay. Also returns the numbers that those left had.
        """
        kept = np.arange(draft.k)

        def hint_kept(rows: slice) -> np.ndarray:
            assert hints is not None
            return hints(rows)[:, kept]

        while surplus := draft.k - k:
            draft = self.run(draft, 1, hints and hint_kept)
            losses = np.zeros(draft.k)
            pairs = np.zeros((draft.k, draft.k))
            for _, shares in self.share_out(draft, hints and hint_kept):
                losses -= np.log((1 - shares).clip(_LEAST_DOUBT)).sum(axis=0)
                pairs += shares.T @ shares
            going = -(-surplus // tuning.PRUNING_STEPS)
            staying = choose_needed(losses, pairs, max(going, min(surplus, k // 20)), protected)
            kept = kept[staying]
            draft = self.run(draft.take(staying), 1, hints and hint_kept)
        return draft, kept

    def share_out(
        self, draft: Draft, hints: Hints | None = None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield runs of the documents, each with its posteriors as documents x topics."""
        balance = self.balance
        one_topic = OneTopicScores.from_counts(
            DenseTable(draft.counts), ONE_TOPIC, balance.weight_power
        )
        scores = np.ascontiguousarray(one_topic.scores[:, : draft.k])
        temperatures = (count_tokens(self.counts) / balance.tokens).astype(np.float32)
        for rows in chunks(len(self), 1 + _CHUNK_CELLS // draft.k):
            logits = self.counts[rows] @ scores
            logits /= temperatures[rows, None]
            logits += one_topic.log_sizes
            if balance.pull:
                logits += self.vectors[rows] @ (balance.pull * draft.centroids.T)
            if hints:
                logits += hints(rows)
            logits -= logits.max(axis=1, keepdims=True)
            shares = np.exp(logits.clip(_FAINTEST_LOGIT), out=logits)
            shares /= shares.sum(axis=1, keepdims=True)
            yield rows, shares

    def find_topics(self, draft: Draft, hints: Hints | None = None) -> np.ndarray:
        """Return each document's likeliest topic."""
        return np.concatenate([shares.argmax(axis=1) for _, shares in self.share_out(draft, hints)])

    def expand(self, draft: Draft, width: int) -> np.ndarray:
        """Return the draft's counts with a row for each of `width` terms and cues."""
        return make_selection(self.words, width).T @ draft.counts

    def _sum_up(self, runs: Iterator[tuple[slice, np.ndarray]], like: Draft) -> Draft:
        counts = np.zeros_like(like.counts)
        centroids = np.zeros_like(like.centroids)
        for rows, shares in runs:
            counts += self.counts[rows].T @ shares
            centroids += shares.T @ self.vectors[rows]
        counts[counts < TRACE_TOKENS] = 0  # Scoring takes the logarithm of each cell that is left.
        return Draft(counts, make_unit_rows(centroids))


def choose_needed(losses: np.ndarray, pairs: np.ndarray, going: int, seeded: int) -> np.ndarray:
    """Return all topics but the `going` ones whose loss costs the least likelihood.

    Twins cover for each other, so one that goes leaves its loss to those that shared its documents.
    """
    losses = losses.copy()
    losses[:seeded] = np.inf
    shared = pairs - np.diag(pairs.diagonal())
    is_staying = np.ones(len(losses), bool)
    for _ in range(going):
        topic = np.where(is_staying, losses, np.inf).argmin()
        is_staying[topic] = False
        heirs = np.where(is_staying, shared[topic], 0)
        losses += losses[topic] * heirs / max(heirs.sum(), 1e-30)
    return np.flatnonzero(is_staying)
