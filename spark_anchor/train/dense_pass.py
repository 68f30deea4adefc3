"""A pass in which every document may use every topic."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus import counts as corpus_counts
from spark_anchor.corpus.counts import CountBatches
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.runtime.simd import aligned_zeros, padded
from spark_anchor.runtime.threads import chunks
from spark_anchor.sketch.sums import Weighting
from spark_anchor.topics.logits import pad_log_sizes
from spark_anchor.topics.one_topic import OneTopicScores
from spark_anchor.topics.tables import DenseTable, Table
from spark_anchor.train.pass_inputs import PassInputs, Totals
from spark_anchor.train.pass_kernels import NO_SUMS, add_mixed_documents, add_one_topic_documents
from spark_anchor.tuning import fit as tuning

_TRACE = 3e-4  # Most cells hold less, which is far below the smoothing. Zeros need not travel.
_CHUNK_DOCUMENTS = 4096


@dataclass(frozen=True)
class DensePass:
    """What the tasks need. Spark broadcasts it."""

    probabilities: np.ndarray | None  # (rows, k padded) p(word | topic), if there are mixtures
    one_topic: OneTopicScores | None
    rows: np.ndarray  # (V,) int32: each word's row
    alpha: np.ndarray  # (k,)
    is_seed: np.ndarray  # (rows, seeded topics)
    weighting: Weighting

    task_bytes = 0  # A task needs no more than its totals.

    @classmethod
    def prepare(cls, inputs: PassInputs, rows: np.ndarray | None, alpha_power: int) -> "DensePass":
        """Turn counts into the tables that the kernels read."""
        size, k = inputs.counts.shape
        if rows is None:
            rows = np.arange(size, dtype=np.int32)
        tables = []
        probabilities = None
        if inputs.has_mixtures:
            probabilities = aligned_zeros(size, padded(k))
            np.add(inputs.counts.values, np.float32(tuning.SMOOTHING), out=probabilities[:, :k])
            totals = inputs.counts.sum_topics() + tuning.SMOOTHING * size
            probabilities[:, :k] /= totals.astype(np.float32)
            tables.append(probabilities)
        one_topic = None
        if inputs.document_model.uses_one_topic:
            one_topic = OneTopicScores.from_counts(inputs.counts, inputs.document_model)
            tables.append(one_topic.scores)
        is_seed = np.zeros((size, len(inputs.seeds)), bool)
        for topic, words in enumerate(inputs.seeds):
            is_seed[rows[words], topic] = True
            # No topic is likelier to produce a seed than its own, however small that one is.
            for table in tables:
                table[rows[words], topic] = table[rows[words]].max(axis=1)
        alpha = inputs.choose_alpha(alpha_power)
        return cls(probabilities, one_topic, rows, alpha, is_seed, inputs.weighting)

    def make_zeros(self) -> Totals:
        """Return the sums of no documents."""
        k = len(self.alpha)
        totals = {"counts": aligned_zeros(len(self.is_seed), padded(k)), "pairs": np.zeros((k, k))}
        if self.one_topic:  # the log likelihood that the documents would lose without each topic
            totals["losses"] = np.zeros(k)
        if self.is_seed.size:  # each seeded topic's counts in the documents that hold a seed
            totals["near seeds"] = np.zeros(self.is_seed.shape, np.float32)
        return totals

    def add_up(self, batches: CountBatches) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the sums of these documents, by name."""
        totals = self.make_zeros()
        tokens = 0.0
        for batch in batches:
            if tokens > corpus_counts.HANDOVER_TOKENS:
                yield from _drop_traces(totals).items()
                totals = self.make_zeros()
                tokens = 0.0
            lengths = count_tokens(batch)
            tokens += lengths.sum()
            if self.one_topic:
                is_short = self.one_topic.document_model.has_one_topic(lengths)
                self._add_short(self.one_topic, batch, lengths, is_short, totals)
                if is_short.all():
                    continue
                batch = batch[~is_short]
                lengths = lengths[~is_short]
            if self.probabilities is not None:
                self._add_mixed(self.probabilities, batch, lengths, totals)
        yield from _drop_traces(totals).items()

    def extract_counts(self, totals: Totals) -> Table:
        """Return words x topics.

        A seeded topic takes its size from all documents, and its words from those with a seed.
        Otherwise a small one is drawn off to whatever large subject lacks a topic.
        """
        counts = totals["counts"][:, : len(self.alpha)]
        if "near seeds" in totals:
            counts = counts.copy()
            for topic, is_other in enumerate(~self.is_seed.T):
                near = totals["near seeds"][is_other, topic]
                if (seen := near.sum(dtype=np.float64)) > 0:
                    size = counts[is_other, topic].sum(dtype=np.float64)
                    counts[is_other, topic] = near * (size / seen)
        return DenseTable(counts)

    def _add_short(
        self,
        one_topic: OneTopicScores,
        batch: sp.csr_matrix,
        lengths: np.ndarray,
        is_short: np.ndarray,
        totals: Totals,
    ) -> None:
        weights = np.where(is_short, self.weighting.weigh_tokens(lengths), 0).astype(np.float32)
        add_one_topic_documents(
            (batch.indptr, self.rows[batch.indices], batch.data, weights),
            one_topic.scores,
            pad_log_sizes(one_topic.log_sizes),
            self.is_seed,
            (
                totals["counts"],
                totals.get("near seeds", NO_SUMS),
                totals["pairs"],
                totals["losses"],
            ),
            aligned_zeros(2, one_topic.scores.shape[1]),
        )

    def _add_mixed(
        self, probabilities: np.ndarray, batch: sp.csr_matrix, lengths: np.ndarray, totals: Totals
    ) -> None:
        k = len(self.alpha)
        alpha = aligned_zeros(1, padded(k))
        alpha[0, :k] = self.alpha
        weights = self.weighting.weigh_tokens(lengths).astype(np.float32)
        shares = aligned_zeros(np.diff(batch.indptr).max(initial=0), padded(k))
        rows = self.rows[batch.indices]
        for some in chunks(len(weights), _CHUNK_DOCUMENTS):
            found = np.empty((some.stop - some.start, k), np.float32)
            add_mixed_documents(
                (batch.indptr[some.start : some.stop + 1], rows, batch.data, weights[some]),
                probabilities,
                alpha,
                self.is_seed,
                (totals["counts"], totals.get("near seeds", NO_SUMS), found),
                shares,
                aligned_zeros(2, padded(k)),
            )
            found *= np.sqrt(weights[some] / lengths[some]).astype(np.float32)[:, None]
            totals["pairs"] += found.T @ found


def _drop_traces(totals: Totals) -> Totals:
    np.putmask(totals["counts"], totals["counts"] <= _TRACE, 0)
    return totals
