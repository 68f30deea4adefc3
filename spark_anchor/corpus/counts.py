"""The cached counts that every pass of a fit reads.

Each document has a key, a hash of its words. Slices are ranges of keys, so they are random samples
that depend on neither the order of the documents nor their partitioning. Sorting by key also evens
out the tasks, and puts copies side by side.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.hashing import document_keys
from spark_anchor.dataset.base import Arrays, Batches, Dataset
from spark_anchor.dataset.local import LocalDataset

Task = Callable[[Iterable[sp.csr_matrix], Any], Arrays]

BATCH_ENTRIES = 1 << 21
MIN_TOKENS = 2  # a shorter document holds no pair of tokens
MIN_WORDS_OF_A_COPY = 5  # documents with fewer distinct words are often equal by chance
HANDOVER_TOKENS = 1 << 26  # a task may yield its float32 sums after so many, and start again

# A cached document is one binary cell of these, which the JVM moves without looking inside.
_ENTRY = np.dtype([("word", "<i4"), ("count", "<f4")])
PACKED = pa.schema(
    {"key": pa.int64(), "length": pa.int64(), "is_distinctive": pa.bool_(), "entries": pa.binary()}
)
_ROW_BYTES = 24
_SHORT, _COPY, _KEY_SUMS = -1, -2, -3  # in place of a length


@dataclass(frozen=True)
class Census:
    lengths: np.ndarray  # the distinct lengths of the documents in use, ascending
    tallies: np.ndarray  # how many documents have each
    skipped: int  # documents of fewer than MIN_TOKENS tokens
    duplicates: int  # further copies, left out
    near_duplicates: int = 0  # and further near-copies
    fingerprint: str = ""  # of the documents in use, whatever their order

    @property
    def documents(self) -> int:
        return int(self.tallies.sum())

    @property
    def tokens(self) -> int:
        return int(self.lengths @ self.tallies)

    def length_quantile(self, share: float) -> int:
        return int(self.lengths[np.searchsorted(np.cumsum(self.tallies), share * self.documents)])


class Corpus:
    """Documents of two or more tokens: float32 counts with sorted int32 indices.

    As a context manager, it releases the cache.
    """

    _function: Callable[[sp.csr_matrix], sp.csr_matrix] | None = None
    _near: tuple[Dataset, float] | None = None  # the rows up to a share, in this process

    def __init__(self, packed: Dataset, width: int, drop_duplicates: bool, rows: int = 0):
        """Of so many `rows`, those that `packed` lacks were left out as near-copies."""
        self.rows, self._width, self._drops = packed.shuffle("key").cache(), width, drop_duplicates
        try:
            found = self.rows.select(PACKED.names[:-1]).merge(_tally, drop_duplicates, _Lengths())
        except BaseException:
            self.rows.release()
            raise
        key_sums = np.array([found.pop(_KEY_SUMS - part, 0) for part in range(4)], "<u8")
        mark = blake2b(key_sums.tobytes(), digest_size=16).hexdigest()
        near = max(0, rows - found.total())
        skipped, duplicates = found.pop(_SHORT, 0), found.pop(_COPY, 0)
        lengths, tallies = np.array(sorted(found.items()), np.int64).reshape(-1, 2).T
        self.census = Census(lengths, tallies, skipped, duplicates, near, mark)

    @classmethod
    def of(cls, counts: sp.csr_matrix, word_keys: np.ndarray, drop_duplicates: bool) -> "Corpus":
        """Of counts that are in this process."""
        table = pa.Table.from_batches([pack(counts, word_keys)])
        return cls(LocalDataset.of(table), counts.shape[1], drop_duplicates)

    def __enter__(self) -> "Corpus":
        return self

    def __exit__(self, *_: object) -> None:
        self.rows.release()

    def add_up(
        self,
        task: Task,
        shared: Any,
        totals: dict[str, Any],
        part: tuple[float, float] = (0, 1),
        task_bytes: int = 0,
    ) -> None:
        """`Dataset.reduce` on a slice of the documents, with batches of counts."""
        width, drops = self._width, self._drops

        def run(batches: Batches, both: tuple[Any, Callable | None]) -> Arrays:
            counts = unpacked(_in_use(batches, drops), width)
            return task(map(both[1], counts) if both[1] else counts, both[0])

        tokens = int(self.census.tokens * (part[1] - part[0]) / self.rows.slots)
        rows = self._slice(part)
        rounds = 1 + tokens // HANDOVER_TOKENS
        rows.reduce(run, (shared, self._function), totals, rounds, task_bytes)

    def with_near(self, share: float) -> "Corpus | None":
        """A view that reads slices up to this share in this process, if there is room for them.

        A pass over a few million tokens takes less time than Spark does to start one.
        """
        census, view = self.census, copy(self)
        size = share * (_ENTRY.itemsize * census.tokens + _ROW_BYTES * census.documents)
        if not 0 < size <= self.rows.fetch_bytes:
            return None
        view._near = (
            LocalDataset.of(self._slice((0, share)).collect()).shuffle("key").cache(),
            share,
        )
        return view

    def through(self, function: Callable[[sp.csr_matrix], sp.csr_matrix]) -> "Corpus":
        """A view whose passes read what `function` makes of each batch. The census stays."""
        view = copy(self)
        view._function = function
        return view

    def mapped(
        self, function: Callable[[sp.csr_matrix], sp.csr_matrix], word_keys: np.ndarray
    ) -> "Corpus":
        """Another corpus, of what `function` makes of each batch of counts."""
        width, drops = self._width, self._drops

        def run(batches: Batches, shared: tuple[Callable, np.ndarray]) -> Batches:
            for counts in unpacked(_in_use(batches, drops), width):
                yield pack(shared[0](counts), shared[1])

        return Corpus(self.rows.map(run, PACKED, (function, word_keys)), len(word_keys), False)

    def collect(self, part: tuple[float, float]) -> sp.csr_matrix:
        """Bring a small slice here, in order of key."""
        rows = self._slice(part).collect().sort_by("key")
        return _unpack(list(_in_use(rows.to_batches(), self._drops)), self._width)

    def _slice(self, part: tuple[float, float]) -> Dataset:
        rows = self._near[0] if self._near and part[1] <= self._near[1] else self.rows
        return rows.between("key", *key_range(part))


def word_totals(corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Each word's documents, and its tokens."""
    totals = {"totals": np.zeros((corpus._width, 2))}
    corpus.add_up(_word_totals, corpus._width, totals)
    return totals["totals"][:, 0], totals["totals"][:, 1]


def _word_totals(batches: Iterable[sp.csr_matrix], width: int) -> Arrays:
    totals = np.zeros((width, 2))
    for batch in batches:
        totals[:, 0] += np.bincount(batch.indices, minlength=width)
        totals[:, 1] += np.bincount(batch.indices, batch.data, width)
    yield "totals", totals


def key_range(part: tuple[float, float]) -> tuple[int, int]:
    """The keys of a slice, from the first up to but not including the second."""
    low, high = (min(int(share * 2**63), 2**63 - 1) for share in part)
    return low, high


def lengths_of(counts: sp.csr_matrix) -> np.ndarray:
    lengths, filled = np.zeros(counts.shape[0]), np.diff(counts.indptr) > 0
    starts, data = counts.indptr[:-1][filled], counts.data[: counts.nnz]
    lengths[filled] = np.add.reduceat(data, starts, dtype=np.float64)
    return lengths


def pack(counts: sp.csr_matrix, word_keys: np.ndarray) -> pa.RecordBatch:
    entries = np.empty(counts.nnz, _ENTRY)
    entries["word"], entries["count"] = counts.indices, counts.data
    offsets = pa.array(counts.indptr.astype(np.int64) * _ENTRY.itemsize, pa.int32())
    buffers = [None, offsets.buffers()[1], pa.py_buffer(entries.view(np.uint8))]
    columns = [
        document_keys(counts, word_keys),
        lengths_of(counts).astype(np.int64),
        np.diff(counts.indptr) >= MIN_WORDS_OF_A_COPY,
        pa.Array.from_buffers(pa.binary(), counts.shape[0], buffers),
    ]
    return pa.record_batch(columns, schema=PACKED)


def unpacked(cells: Iterable[pa.Array], width: int) -> Iterator[sp.csr_matrix]:
    """In batches of about BATCH_ENTRIES entries, whatever the sizes that come."""
    waiting, size, most = [], 0, BATCH_ENTRIES * _ENTRY.itemsize
    for array in cells:
        step = max(1, -(-len(array) // (1 + array.nbytes // most)))
        for start in range(0, len(array), step):
            waiting.append(array[start : start + step])
            size += waiting[-1].nbytes
            if size >= most // 2:
                yield _unpack(waiting, width)
                waiting, size = [], 0
    if waiting:
        yield _unpack(waiting, width)


def _unpack(arrays: list[pa.Array], width: int) -> sp.csr_matrix:
    if not arrays:
        return sp.csr_matrix((0, width), dtype=np.float32)
    cells = (arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays)).cast(pa.large_binary())
    _, offset_bytes, content = cells.buffers()
    offsets = np.frombuffer(offset_bytes, np.int64)[cells.offset :][: len(cells) + 1]
    entries = np.frombuffer(content[offsets[0] : offsets[-1]], _ENTRY)
    indptr = (offsets - offsets[0]) // _ENTRY.itemsize
    parts = entries["count"].copy(), entries["word"].copy(), indptr
    return sp.csr_matrix(parts, shape=(len(cells), width))


def _marked(batches: Batches, drop_duplicates: bool) -> Iterator[tuple[pa.RecordBatch, np.ndarray]]:
    """Each batch with its documents' lengths, or else the reason to leave one out."""
    last = -1
    for batch in filter(len, batches):
        keys, lengths = batch["key"].to_numpy(), batch["length"].to_numpy()
        is_copy = (np.diff(keys, prepend=last) == 0) & bool(drop_duplicates)
        is_copy &= batch["is_distinctive"].to_numpy(zero_copy_only=False)
        last = keys[-1]
        yield batch, np.where(lengths < MIN_TOKENS, _SHORT, np.where(is_copy, _COPY, lengths))


def _in_use(batches: Batches, drop_duplicates: bool) -> Iterator[pa.Array]:
    for batch, lengths in _marked(batches, drop_duplicates):
        if (used := lengths > 0).any():
            yield batch["entries"] if used.all() else batch["entries"].filter(used)


class _Lengths(Counter[int]):
    merge = Counter.update


def _tally(batches: Batches, drop_duplicates: bool) -> _Lengths:
    found = _Lengths()
    for batch, lengths in _marked(batches, drop_duplicates):
        parts = batch["key"].to_numpy()[lengths > 0].astype("<i8").view("<u2").reshape(-1, 4)
        found.update({_KEY_SUMS - at: int(total) for at, total in enumerate(parts.sum(axis=0))})
        distinct, tallies = np.unique(lengths, return_counts=True)
        found.update(dict(zip(distinct.tolist(), tallies.tolist(), strict=True)))
    return found
