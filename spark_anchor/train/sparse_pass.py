"""A pass in which each document touches only a few topics, and all sums are sparse."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.counts import CountBatches
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.infer.narrowing import SHORT_WIDTH, Narrow, Narrower, by_width
from spark_anchor.runtime.compiled import vector_kernel
from spark_anchor.runtime.simd import aligned_zeros
from spark_anchor.sketch.sums import Weighting
from spark_anchor.topics.document_model import DocumentModel
from spark_anchor.topics.one_topic import OneTopicScores
from spark_anchor.topics.probabilities import SparseProbabilities
from spark_anchor.topics.tables import SparseTable, Table, keep_above, repeat_by_row
from spark_anchor.train.pass_inputs import PassInputs, Totals
from spark_anchor.train.pass_kernels import NO_SUMS, add_mixed_documents
from spark_anchor.tuning import fit as tuning

# For each entry of some counts: how many topics share it, which, and their shares.
Shares = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class SparsePass:
    """What the tasks need. Spark broadcasts it.

    The vectors have one more topic, which fills a document's places and gets nothing.
    """

    mixed: Narrower | None  # Its cells are p(word | topic).
    alpha: np.ndarray  # (k + 1,) float32
    one_topic: Narrower | None  # Its cells are `OneTopicScores.scores`.
    log_sizes: np.ndarray  # (k + 1,) float32
    document_model: DocumentModel
    weighting: Weighting
    shape: tuple[int, int]
    task_bytes: int

    @classmethod
    def prepare(cls, inputs: PassInputs) -> "SparsePass":
        """Turn counts into the tables that the kernels read."""
        counts = inputs.counts.to_sparse()
        words, k = counts.shape
        mixed = None
        if inputs.has_mixtures:
            smoothing = np.full(words, tuning.SPARSE_SMOOTHING)
            mixed = Narrower(
                counts, SparseProbabilities.from_counts(counts, smoothing), inputs.seeds
            )
        one_topic = None
        log_sizes = np.zeros(k)
        if inputs.document_model.uses_one_topic:
            scores = OneTopicScores.from_counts(inputs.counts, inputs.document_model)
            cells = SparseProbabilities(scores.scores, aligned_zeros(words), aligned_zeros(k))
            one_topic = Narrower(counts, cells, inputs.seeds)
            log_sizes = scores.log_sizes
        return cls(
            mixed=mixed,
            alpha=np.append(inputs.choose_alpha(power=1), 1e-9).astype(np.float32),
            one_topic=one_topic,
            log_sizes=np.append(log_sizes, -1e9).astype(np.float32),
            document_model=inputs.document_model,
            weighting=inputs.weighting,
            shape=counts.shape,
            task_bytes=16 * max(counts.nnz, 20 * words),
        )

    def make_zeros(self) -> Totals:
        """Return the sums of no documents."""
        k = self.shape[1]
        return {
            "counts": sp.csr_matrix(self.shape, dtype=np.float32),
            "pairs": sp.csr_matrix((k, k), dtype=np.float32),
        }

    def add_up(self, batches: CountBatches) -> Iterator[tuple[str, sp.csr_matrix]]:
        """Yield the sums of these documents, by name."""
        totals = self.make_zeros()
        for batch in batches:
            for documents, shares in self.share_out(batch, tuning.LEAST_TOKEN_SHARE):
                lengths = count_tokens(documents)
                weights = self.weighting.weigh_tokens(lengths).astype(np.float32)
                entries = np.arange(documents.nnz + 1, dtype=np.int32)
                tokens = documents.data * repeat_by_row(weights, documents)
                shape = self.shape[0], documents.nnz
                word_entries = sp.csc_matrix((tokens, documents.indices, entries), shape)
                totals["counts"] += word_entries.tocsr() @ shares

                found = sp.csr_matrix((documents.data, entries[:-1], documents.indptr)) @ shares
                found = keep_above(found, tuning.PAIRED_SHARE * repeat_by_row(lengths, found))
                found = SparseTable(found).scale(by_word=np.sqrt(weights / lengths)).to_sparse()
                totals["pairs"] += found.T.tocsr() @ found
        yield from totals.items()

    def extract_counts(self, totals: Totals) -> Table:
        """Return words x topics."""
        return SparseTable(totals["counts"])

    def share_out(
        self, batch: sp.csr_matrix, least: float
    ) -> Iterator[tuple[sp.csr_matrix, sp.csr_matrix]]:
        """Yield groups of the documents, each with the topics' shares of its entries.

        An entry's shares sum to 1, among the topics that have at `least` so much of the best one's.
        """
        lengths = count_tokens(batch)
        is_short = self.document_model.has_one_topic(lengths)
        groups = [(is_short, SHORT_WIDTH, self.one_topic, self._share_one_topic)]
        for chosen, width in by_width(lengths):
            groups.append((chosen & ~is_short, width, self.mixed, self._share_mixtures))
        for chosen, width, narrower, solve in groups:
            if narrower and chosen.any():
                documents = batch if chosen.all() else batch[chosen]
                parts = (solve(some, least) for some in narrower(documents, width))
                sizes, topics, shares = map(np.concatenate, zip(*parts, strict=True))
                arrays = shares, topics, np.r_[0, np.cumsum(sizes)]
                yield documents, sp.csr_matrix(arrays, (documents.nnz, self.shape[1]))

    def _share_mixtures(self, some: Narrow, least: float) -> Shares:
        offsets = some.counts[0]
        entries, width = some.table.shape
        shares = aligned_zeros(entries, width)  # Each entry is a word of its own here.
        add_mixed_documents(
            (*some.counts, np.ones(len(some.topics), np.float32)),
            some.table,
            self.alpha[some.topics],
            np.empty((0, 0), bool),
            (shares, NO_SUMS, NO_SUMS),
            aligned_zeros(np.diff(offsets).max(), width),
            aligned_zeros(2, width),
        )
        return _keep_largest_shares(offsets, some.topics, shares, least, False)

    def _share_one_topic(self, some: Narrow, least: float) -> Shares:
        logits = sp.csr_matrix(some.counts[::-1]) @ some.table + self.log_sizes[some.topics]
        shares = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(-30))
        return _keep_largest_shares(some.counts[0], some.topics, shares, least, True)


@vector_kernel
def _keep_largest_shares(
    offsets: np.ndarray, topics: np.ndarray, shares: np.ndarray, least: float, by_document: bool
) -> Shares:
    """Thin out and normalise `shares`, which has a row for each entry or for each document."""
    width = topics.shape[1]
    sizes = np.empty(offsets[-1], np.int32)
    kept = np.empty(len(sizes) * width + 1, np.int32)
    values = np.empty(len(kept), np.float32)
    bits = shares.view(np.int32)  # Positive floats sort as integers, whose maximum vectorises.
    best = np.empty(1, np.int32)
    count = np.uint64(0)
    for d in range(len(topics)):
        own = topics[d]
        for i in range(offsets[d], offsets[d + 1]):
            at = d if by_document else i
            row = shares[at]
            row_bits = bits[at]
            most = np.int32(0)
            for j in range(width):
                most = max(most, row_bits[j])
            best[0] = most
            bar = np.float32(least) * best.view(np.float32)[0]
            first = count
            for j in range(width):
                kept[count] = own[j]
                values[count] = row[j]
                count += np.uint64(row[j] >= bar)
            total = np.float32(0)
            for cell in range(first, count):
                total += values[cell]
            for cell in range(first, count):
                values[cell] /= total
            sizes[i] = count - first
    return sizes, kept[:count].copy(), values[:count].copy()
