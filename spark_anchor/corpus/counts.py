"""The cached counts that every pass of a fit reads.

Each document has a key, which is a hash of its words. A part of the corpus is a range of keys, so
it is a random sample that depends on neither the order of the documents nor their partitioning.
The counts stay where they were read. Only the keys are shuffled, to find the copies.
"""

from collections import deque
from collections.abc import Callable, Iterable
from copy import copy
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.census import (
    PLACES,
    Tally,
    list_places_of_copies,
    select_used,
    tally_documents,
)
from spark_anchor.corpus.packing import ENTRY, PACKED, pack_counts, unpack_batches, unpack_cells
from spark_anchor.dataset.base import Arrays, Batches, Dataset, Shared, Totals
from spark_anchor.dataset.local import LocalDataset

CountBatches = Iterable[sp.csr_matrix]
Transform = Callable[[sp.csr_matrix], sp.csr_matrix]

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


class Corpus:
    """Documents of two or more tokens, as float32 counts with sorted int32 indices.

    As a context manager, it releases its cache.
    """

    def __init__(self, packed: Dataset, width: int, drop_duplicates: bool, input_rows: int = 0):
        """Cache the rows. Of the `input_rows`, those that `packed` lacks were near-copies."""
        self.rows = packed.number_rows("place").cache()
        self.width = width
        self._transform: Transform | None = None
        self._local_rows: Dataset | None = None
        self._local_share = 0.0
        try:
            tally = _describe(self.rows, drop_duplicates).merge(
                tally_documents, drop_duplicates, Tally()
            )
            self._copies = tally.list_copies()
            if tally.has_too_many_copies:
                self._leave_out_copies()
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
        totals: Totals,
        part: Part = EVERYTHING,
        task_bytes: int = 0,
    ) -> None:
        """Run `Dataset.reduce` on a part of the documents, with batches of counts."""
        width = self.width

        def run(batches: Batches, given: tuple[Shared, Transform | None, np.ndarray]) -> Arrays:
            own, transform, copies = given
            counts = unpack_batches(select_used(batches, copies), width)
            return task(map(transform, counts) if transform else counts, own)

        task_tokens = int(self.census.tokens * (part.high - part.low) / self.rows.slots)
        rounds = 1 + task_tokens // HANDOVER_TOKENS
        given = shared, self._transform, self._copies
        self._select(part).reduce(run, given, totals, rounds, task_bytes)

    def count_words(self) -> WordTotals:
        """Return each word's documents and tokens."""
        totals = np.zeros((self.width, 2))
        self.add_up(_count_words, self.width, {"totals": totals})
        return WordTotals(totals[:, 0], totals[:, 1])

    def collect(self, part: Part) -> sp.csr_matrix:
        """Bring a small part here, in order of key."""
        batches = self._select(part).collect().sort_by("key").to_batches()
        return unpack_cells(list(select_used(batches, self._copies)), self.width)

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

        def run(batches: Batches, shared: tuple[Transform, np.ndarray, np.ndarray]) -> Batches:
            function, keys, copies = shared
            for counts in unpack_batches(select_used(batches, copies), width):
                yield pack_counts(function(counts), keys)

        packed = self.rows.map(run, PACKED, (transform, word_keys, self._copies))
        return Corpus(packed, len(word_keys), drop_duplicates=False)

    def _leave_out_copies(self) -> None:
        """Cache the rows again without the copies, which are too many to tell each task of."""
        everything = self.rows
        copies = _describe(everything, by_key=True).map(list_places_of_copies, PLACES)
        self.rows = everything.without("place", copies).cache()
        self.rows.select(["length"]).merge(_read_through, None, Tally())
        everything.release()

    def _select(self, part: Part) -> Dataset:
        if self._local_rows is not None and part.high <= self._local_share + 1e-12:
            return self._local_rows.between("key", *part.keys)
        return self.rows.between("key", *part.keys)


def _describe(rows: Dataset, by_key: bool) -> Dataset:
    """Return the rows without their counts, and if need be with equal keys side by side."""
    described = rows.select([*PACKED.names[:-1], "place"])
    return described.shuffle("key") if by_key else described


def _read_through(batches: Batches, _: None) -> Tally:
    deque(batches, maxlen=0)
    return Tally()


def _count_words(batches: CountBatches, width: int) -> Arrays:
    totals = np.zeros((width, 2))
    for batch in batches:
        totals[:, 0] += np.bincount(batch.indices, minlength=width)
        totals[:, 1] += np.bincount(batch.indices, batch.data, width)
    yield "totals", totals
