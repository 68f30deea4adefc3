"""The cached counts that every pass of a fit reads.

Each document has a key, which is a hash of its words. A part of the corpus is a range of keys, so
it is a random sample that depends on neither the order of the documents nor their partitioning.
Sorting by key also evens out the tasks, and puts copies side by side.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.packing import ENTRY, PACKED, pack_counts, unpack_batches, unpack_cells
from spark_anchor.dataset.base import Arrays, Batches, Dataset
from spark_anchor.dataset.local import LocalDataset
from spark_anchor.errors import InputError

Shared = TypeVar("Shared")
CountBatches = Iterable[sp.csr_matrix]
Transform = Callable[[sp.csr_matrix], sp.csr_matrix]

MIN_TOKENS = 2  # A shorter document holds no pair of tokens.
HANDOVER_TOKENS = 1 << 26  # A task may yield its float32 sums after so many, and start again.
_ROW_BYTES = 24


class Part(NamedTuple):
    """The documents whose keys lie between two shares of the range of keys."""

    low: float = 0
    high: float = 1

    @property
    def keys(self) -> tuple[int, int]:
        """The first key, and the one after the last."""
        low, high = (min(int(share * 2**63), 2**63 - 1) for share in self)
        return low, high


EVERYTHING = Part()


class WordTotals(NamedTuple):
    """How much a corpus has of each word."""

    documents: np.ndarray
    tokens: np.ndarray


@dataclass(frozen=True)
class Census:
    """The documents that a corpus uses, and those that it leaves out."""

    lengths: np.ndarray  # the distinct lengths of the documents in use, ascending
    tallies: np.ndarray  # how many documents have each
    skipped: int  # documents of fewer than MIN_TOKENS tokens
    duplicates: int  # further copies
    near_duplicates: int = 0  # further near-copies
    fingerprint: str = ""  # of the documents in use, whatever their order

    @property
    def documents(self) -> int:
        """The number of documents in use."""
        return int(self.tallies.sum())

    @property
    def tokens(self) -> int:
        """The number of their tokens."""
        return int(self.lengths @ self.tallies)

    def find_length_quantile(self, share: float) -> int:
        """Return the length that this share of the documents does not exceed."""
        return int(self.lengths[np.searchsorted(np.cumsum(self.tallies), share * self.documents)])

    def require_documents(self) -> None:
        """Refuse a corpus from which nothing can be learned."""
        if self.documents == 0:
            raise InputError(
                f"None of the {self.skipped:,} documents has {MIN_TOKENS} or more words of the "
                "vocabulary, and topics are learned from words that occur together. Check "
                "--text-col, or lower --min-df."
            )

    def summarize(self) -> dict[str, int]:
        """Return the counts under the names that a model's or a sketch's summary gives them."""
        return {
            "documents": self.documents,
            "skipped_documents": self.skipped,
            "duplicate_documents": self.duplicates,
            "near_duplicate_documents": self.near_duplicates,
            "tokens": self.tokens,
        }


class Corpus:
    """Documents of two or more tokens, as float32 counts with sorted int32 indices.

    As a context manager, it releases its cache.
    """

    def __init__(self, packed: Dataset, width: int, drop_duplicates: bool, input_rows: int = 0):
        """Cache the rows. Of the `input_rows`, those that `packed` lacks were near-copies."""
        self.rows = packed.shuffle("key").cache()
        self.width = width
        self._drops_duplicates = drop_duplicates
        self._transform: Transform | None = None
        self._local_rows: Dataset | None = None
        self._local_share = 0.0
        try:
            described = self.rows.select(PACKED.names[:-1])
            tally = described.merge(_tally_documents, drop_duplicates, _Tally())
        except BaseException:
            self.rows.release()
            raise
        self.census = tally.to_census(input_rows)

    @classmethod
    def from_counts(
        cls, counts: sp.csr_matrix, word_keys: np.ndarray, drop_duplicates: bool = False
    ) -> "Corpus":
        """Make a corpus of counts that are in this process."""
        table = pa.Table.from_batches([pack_counts(counts, word_keys)])
        return cls(LocalDataset.of(table), counts.shape[1], drop_duplicates)

    def __enter__(self) -> "Corpus":
        return self

    def __exit__(self, *_: object) -> None:
        self.rows.release()

    def add_up(
        self,
        task: Callable[[CountBatches, Shared], Arrays],
        shared: Shared,
        totals: dict[str, np.ndarray | sp.csr_matrix],
        part: Part = EVERYTHING,
        task_bytes: int = 0,
    ) -> None:
        """Run `Dataset.reduce` on a part of the documents, with batches of counts."""
        width = self.width
        drops_duplicates = self._drops_duplicates

        def run(batches: Batches, both: tuple[Shared, Transform | None]) -> Arrays:
            own, transform = both
            counts = unpack_batches(_select_used(batches, drops_duplicates), width)
            return task(map(transform, counts) if transform else counts, own)

        task_tokens = int(self.census.tokens * (part.high - part.low) / self.rows.slots)
        rounds = 1 + task_tokens // HANDOVER_TOKENS
        self._select(part).reduce(run, (shared, self._transform), totals, rounds, task_bytes)

    def count_words(self) -> WordTotals:
        """Return each word's documents and tokens."""
        totals = np.zeros((self.width, 2))
        self.add_up(_count_words, self.width, {"totals": totals})
        return WordTotals(totals[:, 0], totals[:, 1])

    def collect(self, part: Part) -> sp.csr_matrix:
        """Bring a small part here, in order of key."""
        batches = self._select(part).collect().sort_by("key").to_batches()
        return unpack_cells(list(_select_used(batches, self._drops_duplicates)), self.width)

    def fetch(self, share: float) -> "Corpus | None":
        """Return a view that reads parts up to this share in this process, if there is room.

        A pass over a few million tokens takes less time than Spark does to start one.
        """
        size = share * (ENTRY.itemsize * self.census.tokens + _ROW_BYTES * self.census.documents)
        if not 0 < size <= self.rows.fetch_bytes:
            return None
        view = copy(self)
        fetched = LocalDataset.of(self._select(Part(0, share)).collect())
        view._local_rows = fetched.shuffle("key").cache()
        view._local_share = share
        return view

    def view_through(self, transform: Transform) -> "Corpus":
        """Return a view whose passes read what `transform` makes of each batch of counts."""
        view = copy(self)
        view._transform = transform
        return view

    def map(self, transform: Transform, word_keys: np.ndarray) -> "Corpus":
        """Cache what `transform` makes of each batch of counts, as another corpus."""
        width = self.width
        drops_duplicates = self._drops_duplicates

        def run(batches: Batches, shared: tuple[Transform, np.ndarray]) -> Batches:
            function, keys = shared
            for counts in unpack_batches(_select_used(batches, drops_duplicates), width):
                yield pack_counts(function(counts), keys)

        packed = self.rows.map(run, PACKED, (transform, word_keys))
        return Corpus(packed, len(word_keys), drop_duplicates=False)

    def _select(self, part: Part) -> Dataset:
        if self._local_rows is not None and part.high <= self._local_share:
            return self._local_rows.between("key", *part.keys)
        return self.rows.between("key", *part.keys)


class _Sorted(NamedTuple):
    """A batch of packed documents, and which of them are left out."""

    batch: pa.RecordBatch
    is_short: np.ndarray
    is_copy: np.ndarray

    @property
    def is_used(self) -> np.ndarray:
        return ~(self.is_short | self.is_copy)


def _sort_out(batches: Batches, drop_duplicates: bool) -> Iterator[_Sorted]:
    """Find the short documents and the copies, in batches that are sorted by key."""
    last_key = -1
    for batch in filter(len, batches):
        keys = batch["key"].to_numpy()
        is_short = batch["length"].to_numpy() < MIN_TOKENS
        is_copy = np.zeros(len(keys), bool)
        if drop_duplicates:
            is_distinctive = batch["is_distinctive"].to_numpy(zero_copy_only=False)
            is_copy = (np.diff(keys, prepend=last_key) == 0) & is_distinctive
        last_key = keys[-1]
        yield _Sorted(batch, is_short, is_copy)


def _select_used(batches: Batches, drop_duplicates: bool) -> Iterator[pa.Array]:
    for found in _sort_out(batches, drop_duplicates):
        if found.is_used.all():
            yield found.batch["entries"]
        elif found.is_used.any():
            yield found.batch["entries"].filter(found.is_used)


@dataclass
class _Tally:
    """A census in the making."""

    lengths: Counter[int] = field(default_factory=Counter)
    skipped: int = 0
    duplicates: int = 0
    # The sum of each 16 bits of the keys, which cannot overflow. Stored fingerprints hash these.
    key_sums: np.ndarray = field(default_factory=lambda: np.zeros(4, "<u8"))

    def merge(self, other: "_Tally") -> None:
        self.lengths.update(other.lengths)
        self.skipped += other.skipped
        self.duplicates += other.duplicates
        self.key_sums = self.key_sums + other.key_sums

    def to_census(self, input_rows: int) -> Census:
        lengths, tallies = np.array(sorted(self.lengths.items()), np.int64).reshape(-1, 2).T
        near_duplicates = max(0, input_rows - int(tallies.sum()) - self.skipped - self.duplicates)
        fingerprint = blake2b(self.key_sums.tobytes(), digest_size=16).hexdigest()
        return Census(lengths, tallies, self.skipped, self.duplicates, near_duplicates, fingerprint)


def _tally_documents(batches: Batches, drop_duplicates: bool) -> _Tally:
    tally = _Tally()
    for found in _sort_out(batches, drop_duplicates):
        keys = found.batch["key"].to_numpy()[found.is_used]
        lengths = found.batch["length"].to_numpy()[found.is_used]
        distinct, counts = np.unique(lengths, return_counts=True)
        tally.lengths.update(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
        tally.skipped += int(found.is_short.sum())
        tally.duplicates += int(found.is_copy.sum())
        tally.key_sums += keys.astype("<i8").view("<u2").reshape(-1, 4).sum(axis=0, dtype="<u8")
    return tally


def _count_words(batches: CountBatches, width: int) -> Arrays:
    totals = np.zeros((width, 2))
    for batch in batches:
        totals[:, 0] += np.bincount(batch.indices, minlength=width)
        totals[:, 1] += np.bincount(batch.indices, batch.data, width)
    yield "totals", totals
