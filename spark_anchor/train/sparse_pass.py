"""One refinement pass in which each document touches only a few topics, and all sums are sparse."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.counts import lengths_of
from spark_anchor.infer.narrowing import SHORT_WIDTH, Narrow, Narrower, by_width
from spark_anchor.infer.one_topic import OneTopic
from spark_anchor.infer.tables import SparseTopics, above, by_cell, scaled
from spark_anchor.learn.refine_kernel import sweep_documents
from spark_anchor.learn.sketch import Weighting
from spark_anchor.runtime.compiled import vector_kernel
from spark_anchor.runtime.simd import aligned_zeros

_LEAST_SHARE = 0.03  # of the likeliest topic's part of a token. Smaller parts go to the others
_PAIRED_SHARE = 0.05  # of a document
_NONE = np.empty((0, 0), np.float32)


@dataclass(frozen=True)
class SparseInput:
    mixed: Narrower | None  # its cells are p(word | topic)
    alpha: np.ndarray  # (k + 1,) float32
    one: Narrower | None  # its cells are the scores of `OneTopic`
    log_sizes: np.ndarray  # (k + 1,) float32
    longest: float
    weighting: Weighting
    shape: tuple[int, int]

    @classmethod
    def of(
        cls,
        counts: sp.csr_matrix,
        smoothing: np.ndarray | None,
        alpha: np.ndarray,
        longest: float,
        weighting: Weighting,
        seeds: Sequence[np.ndarray],
    ) -> "SparseInput":
        """There is no `smoothing` if no document has a mixture."""
        mixed, one, log_sizes = None, None, np.zeros(len(alpha))
        if smoothing is not None:
            mixed = Narrower(counts, SparseTopics.of(counts, smoothing), seeds)
        if longest:
            scorer, floors = OneTopic.of(counts, longest), map(aligned_zeros, counts.shape)
            one = Narrower(counts, SparseTopics(scorer.scores, *floors), seeds)
            log_sizes = scorer.log_sizes
        alpha, log_sizes = (np.r_[a, b].astype("f4") for a, b in ((alpha, 1e-9), (log_sizes, -1e9)))
        return cls(mixed, alpha, one, log_sizes, longest, weighting, counts.shape)

    def shares(
        self, batch: sp.csr_matrix, only_best: bool = False
    ) -> Iterator[tuple[sp.csr_matrix, sp.csr_matrix]]:
        """Groups of the documents, each with the topics' shares of its entries.

        The shares of an entry sum to 1.
        """
        lengths, least = lengths_of(batch), 1.0 if only_best else _LEAST_SHARE
        has_one = lengths <= self.longest
        groups = [(chosen & ~has_one, width, self.mixed) for chosen, width in by_width(lengths)]
        for chosen, width, narrower in [(has_one, SHORT_WIDTH, self.one), *groups]:
            if narrower and chosen.any():
                documents = batch if chosen.all() else batch[chosen]
                solve = self._one_topic if narrower is self.one else self._mixtures
                parts = (solve(some, least) for some in narrower(documents, width))
                sizes, topics, shares = map(np.concatenate, zip(*parts, strict=True))
                arrays = shares, topics, np.r_[0, np.cumsum(sizes)]
                yield documents, sp.csr_matrix(arrays, (documents.nnz, self.shape[1]))

    def _mixtures(self, some: Narrow, least: float) -> tuple[np.ndarray, ...]:
        offsets, (entries, width) = some.counts[0], some.table.shape
        shares, room = aligned_zeros(entries, width), aligned_zeros(np.diff(offsets).max(), width)
        documents = *some.counts, np.ones(len(some.topics), np.float32)
        given = documents, some.table, self.alpha[some.topics], np.empty((0, 0), bool)
        sweep_documents(*given, (shares, _NONE, _NONE), room, aligned_zeros(2, width))
        return _kept(offsets, some.topics, shares, least, False)

    def _one_topic(self, some: Narrow, least: float) -> tuple[np.ndarray, ...]:
        logits = sp.csr_matrix(some.counts[::-1]) @ some.table + self.log_sizes[some.topics]
        shares = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(-30))
        return _kept(some.counts[0], some.topics, shares, least, True)


def sparse_counts(
    batches: Iterable[sp.csr_matrix], given: SparseInput
) -> Iterator[tuple[str, sp.csr_matrix]]:
    """Yields the sums of `sparse_totals`."""
    totals = sparse_totals(given)
    for batch in batches:
        for documents, shares in given.shares(batch):
            lengths, entries = lengths_of(documents), np.arange(documents.nnz + 1, dtype=np.int32)
            weights = given.weighting.shrinkage(lengths).astype(np.float32)
            tokens = documents.data * by_cell(weights, documents), documents.indices, entries
            words = sp.csc_matrix(tokens, (given.shape[0], documents.nnz))
            totals["counts"] += words.tocsr() @ shares
            found = sp.csr_matrix((documents.data, entries[:-1], documents.indptr)) @ shares
            found = above(found, _PAIRED_SHARE * by_cell(lengths, found))
            found = scaled(found, np.sqrt(weights / lengths))
            totals["pairs"] += found.T.tocsr() @ found
    yield from totals.items()


def sparse_totals(given: SparseInput) -> dict[str, sp.csr_matrix]:
    shapes = {"counts": given.shape, "pairs": given.shape[1:] * 2}
    return {name: sp.csr_matrix(shape, dtype=np.float32) for name, shape in shapes.items()}


@vector_kernel
def _kept(
    offsets: np.ndarray, topics: np.ndarray, shares: np.ndarray, least: float, by_document: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each entry: how many topics it keeps, which, and their shares, which sum to 1."""
    width, count, sizes = topics.shape[1], np.uint64(0), np.empty(offsets[-1], np.int32)
    room = len(sizes) * width + 1
    kept, values, bits = np.empty(room, np.int32), np.empty(room, np.float32), shares.view(np.int32)
    top = np.empty(1, np.int32)
    for d in range(len(topics)):
        own = topics[d]
        for i in range(offsets[d], offsets[d + 1]):
            at, first, most, total = d if by_document else i, count, np.int32(0), np.float32(0)
            row, row_bits = shares[at], bits[at]
            for j in range(width):  # positive floats sort as integers, whose maximum vectorises
                most = max(most, row_bits[j])
            top[0] = most
            bar = np.float32(least) * top.view(np.float32)[0]
            for j in range(width):
                kept[count], values[count] = own[j], row[j]
                count += np.uint64(row[j] >= bar)
            for cell in range(first, count):
                total += values[cell]
            for cell in range(first, count):
                values[cell] /= total
            sizes[i] = count - first
    return sizes, kept[:count].copy(), values[:count].copy()
