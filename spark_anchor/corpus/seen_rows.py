"""Remember rows by their hashes, so that an update does not count a row for a second time.

The memory is bounded: past CAPACITY distinct rows it keeps those with the lowest hashes, which are
a random sample that every input agrees on. It holds no text.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.documents import Documents, Piece, is_matrix, split_into_pieces
from spark_anchor.corpus.hashing import hash_documents
from spark_anchor.dataset.base import Batches
from spark_anchor.runtime.compiled import kernel
from spark_anchor.text.hashes import FNV_BASIS, FNV_PRIME, mix_bits, view_bytes
from spark_anchor.tuning import update as tuning

CAPACITY = 1 << 17  # distinct rows, which take under 1 MB on disk
HASH_RANGE = 1 << 48  # one row in two billion then equals a remembered one by chance
_LONG_BYTES = 100  # A text of so many bytes, or a bag of a tenth as many words, is no stock one.
_BLANK = 32  # the highest byte that is white space
_TABLE = pa.schema({"hash": pa.int64(), "count": pa.int64(), "weight": pa.float32()})


def hash_rows(piece: Piece, word_keys: np.ndarray | None = None) -> np.ndarray:
    """Return a hash of each document, or -1 for an empty one. A long document's is odd.

    White space is ignored, since exports differ in it. Counts need the keys of their words.
    """
    if is_matrix(piece):
        assert word_keys is not None
        codes = hash_documents(piece, word_keys)
        sizes = 10 * np.diff(piece.indptr)
    else:
        if pa.types.is_large_list(piece.type):
            piece = pc.binary_join(piece, pa.scalar(" ", pa.large_string()))
        codes, sizes = _hash_visible_bytes(
            *view_bytes(piece.cast(pa.large_binary()).fill_null(b""))
        )
    hashes = (mix_bits(codes) % np.uint64(HASH_RANGE)).astype(np.int64)
    hashes = hashes & ~1 | (sizes >= _LONG_BYTES)
    return np.where(sizes > 0, hashes, -1)


@dataclass(frozen=True)
class Overlap:
    """The rows of an input that a memory has already."""

    hashes: np.ndarray  # ascending
    counts: np.ndarray  # how many rows with each hash are repeats
    share: float  # of the input's rows, judged by the sample where the memory is only that


@dataclass(eq=False)
class SeenRows:
    """The distinct rows whose hashes are below `limit`, with the number of times each came."""

    hashes: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # ascending
    counts: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    weights: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))  # 1 when last seen
    limit: int = HASH_RANGE

    @classmethod
    def from_hash_batches(cls, batches: Iterable[np.ndarray]) -> "SeenRows":
        """Remember the rows that `hash_rows` gave these hashes."""
        seen = cls()
        waiting: list[np.ndarray] = []
        for hashes in batches:
            waiting.append(hashes[(hashes >= 0) & (hashes < seen.limit)])
            if sum(map(len, waiting)) >= CAPACITY:  # sorting for each small batch would be slow
                seen = seen._add_hashes(waiting)
                waiting = []
        return seen._add_hashes(waiting)

    def _add_hashes(self, batches: list[np.ndarray]) -> "SeenRows":
        distinct, counts = np.unique(
            np.concatenate([self.hashes[:0], *batches]), return_counts=True
        )
        return self.plus(SeenRows(distinct, counts, np.ones(len(distinct), np.float32)))

    @classmethod
    def from_table(cls, table: pa.Table) -> "SeenRows":
        """Undo `to_table`."""
        hashes, counts, weights = (table[name].to_numpy() for name in _TABLE.names)
        return cls(hashes[:-1], counts[:-1], weights[:-1], int(hashes[-1]))

    def to_table(self) -> pa.Table:
        """Return a row for each hash, and a last one, with a count of 0, for the limit."""
        hashes = np.append(self.hashes, self.limit)
        return pa.table(
            [hashes, np.append(self.counts, 0), np.pad(self.weights, (0, 1))], schema=_TABLE
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SeenRows) and self.to_table() == other.to_table()

    @property
    def sampled_share(self) -> float:
        """The share of all rows that this memory covers."""
        return self.limit / HASH_RANGE

    def plus(self, other: "SeenRows") -> "SeenRows":
        """Return the memory of the rows of both."""
        hashes, which = np.unique(np.r_[self.hashes, other.hashes], return_inverse=True)
        counts = np.bincount(which, np.r_[self.counts, other.counts]).astype(np.int64)
        weights = np.zeros(len(hashes), np.float32)
        np.maximum.at(weights, which, np.r_[self.weights, other.weights])
        limit = min(self.limit, other.limit, *hashes[CAPACITY : CAPACITY + 1].tolist())
        return SeenRows(hashes, counts, weights, limit)._keep(hashes < limit)

    def merge(self, other: "SeenRows") -> None:
        """Add the other's rows in place, as `Dataset.merge` asks."""
        vars(self).update(vars(self.plus(other)))

    def fade(self, remember: float) -> "SeenRows":
        """Weigh every row down, and forget those that no longer count."""
        weights = self.weights * np.float32(remember)
        faded = SeenRows(self.hashes, self.counts, weights, self.limit)._keep(
            weights >= tuning.FORGOTTEN_WEIGHT
        )
        return faded if len(faded.hashes) else SeenRows()

    def without(self, overlap: Overlap) -> "SeenRows":
        """Take the repeats out of the counts. Their hashes stay, as seen just now."""
        counts = self.counts.copy()
        counts[np.searchsorted(self.hashes, overlap.hashes)] -= overlap.counts
        return SeenRows(self.hashes, counts, self.weights, self.limit)

    def find_overlap(self, new: "SeenRows", copies_count: bool) -> Overlap:
        """Find the rows of `new` that are rows of this memory over again.

        A long row that comes again is a copy, and a fit counts it once unless `copies_count`. A
        short one, such as "thanks", may have been written anew. Those are taken for repeats only
        as far as the input repeats rows beyond chance.
        """
        limit = min(self.limit, new.limit)
        old = self._keep(self.hashes < limit)
        new = new._keep(new.hashes < limit)
        hashes, in_old, in_new = np.intersect1d(old.hashes, new.hashes, True, return_indices=True)
        repeated_share = old._measure_repeated_share(in_old, new.counts[in_new], new.counts.sum())
        repeats = np.ceil(repeated_share * old.counts[in_old]).astype(np.int64)
        repeats = np.minimum(repeats, new.counts[in_new])
        if not copies_count:
            repeats = np.where(hashes % 2 == 1, new.counts[in_new], repeats)
        share = repeats.sum() / max(new.counts.sum(), 1)
        return Overlap(hashes[repeats > 0], repeats[repeats > 0], float(share))

    def _measure_repeated_share(self, places: np.ndarray, counts: np.ndarray, rows: int) -> float:
        """Return the share of this memory that an input repeats, or 0 if chance explains it.

        The input has so many `rows`, among them `counts` of the remembered rows at `places`.
        """
        from scipy.special import bdtrc, gammainc  # late, for a quick start

        if len(places) == 0:
            return 0.0
        growth = rows / self.counts.sum()
        if len(places) == len(self.hashes) and (counts >= self.counts).all():
            # An export that only grows has each row at least as often as before.
            chances = gammainc(self.counts.clip(1), growth * self.counts.clip(1))  # Poisson's tail
            if chances.prod() < tuning.LEAST_CHANCE:
                return 1.0
        # Otherwise only the rows that came once tell. By Good and Turing, an input as large as the
        # memory has 2 N2 rows that equal one of those by chance, where N2 texts came twice.
        singles = np.count_nonzero(self.counts == 1)
        recurrences = np.count_nonzero(self.counts[places] == 1)
        if recurrences < tuning.FEWEST_RECURRENCES:
            return 0.0
        pairs = np.count_nonzero(self.counts == 2) + 1  # so that no pair is no proof of no chance
        chance = -math.expm1(-2 * pairs * growth / singles)
        is_chance = bdtrc(recurrences - 1, singles, chance) >= tuning.LEAST_CHANCE
        return 0.0 if is_chance else recurrences / singles

    def _keep(self, wanted: np.ndarray) -> "SeenRows":
        return SeenRows(self.hashes[wanted], self.counts[wanted], self.weights[wanted], self.limit)


def leave_out(
    documents: Documents, overlap: Overlap, new: SeenRows, word_keys: np.ndarray | None
) -> Documents:
    """Return the documents without the repeats. `new` is the memory of all of them."""
    dates = {documents.date_column: documents.date_column} if documents.date_column else {}
    rows = documents.rows.select({"document": documents.column, **dates}).spread()
    hashed = pa.schema([*rows.schema, ("row", pa.int64())])
    rows = rows.map(_add_hashes, hashed, word_keys)
    if (overlap.counts < new.counts[np.searchsorted(new.hashes, overlap.hashes)]).any():
        rows = rows.shuffle("row")  # some copies of a text stay, so one task must see them all
    return replace(documents, rows=rows.map(_skip_repeats, hashed, overlap), column="document")


def _add_hashes(batches: Batches, word_keys: np.ndarray | None) -> Batches:
    for piece, rows in split_into_pieces(batches, 0 if word_keys is None else len(word_keys)):
        yield rows.append_column("row", pa.array(hash_rows(piece, word_keys)))


def _skip_repeats(batches: Batches, overlap: Overlap) -> Batches:
    left = Counter(dict(zip(overlap.hashes.tolist(), overlap.counts.tolist(), strict=True)))
    for batch in batches:
        hashes = batch["row"].to_numpy()
        is_new = ~np.isin(hashes, overlap.hashes)
        for row in np.flatnonzero(~is_new).tolist():
            is_new[row] = left[hashes[row]] <= 0
            left[hashes[row]] -= 1
        yield batch.filter(is_new)


@kernel
def _hash_visible_bytes(content: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the FNV-1a hash of each text's bytes that are not white space, and their number."""
    codes = np.empty(len(bounds) - 1, np.uint64)
    sizes = np.zeros(len(bounds) - 1, np.int64)
    for text in range(len(codes)):
        code = FNV_BASIS
        size = 0
        for at in range(np.uint64(bounds[text]), np.uint64(bounds[text + 1])):
            is_visible = content[at] > _BLANK
            code = (code ^ content[at]) * FNV_PRIME if is_visible else code
            size += is_visible
        codes[text] = code
        sizes[text] = size
    return codes, sizes
