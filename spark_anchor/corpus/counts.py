"""The one seam between the mathematics and the place where the documents live.

Every pass over a corpus runs a task on each partition's CSR batches; the task yields named arrays,
which are summed by name. `MatrixCorpus` does that in threads, and `spark.corpus` on executors.

Each document has a key, a hash of its words. Slices are ranges of keys, so they are random samples
that depend on neither the order of the documents nor their partitioning.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.hashing import document_keys
from spark_anchor.runtime.threads import single_threaded_blas, thread_count

Task = Callable[[Iterable[sp.csr_matrix], Any], Iterable[tuple[str, np.ndarray]]]

BATCH_ENTRIES = 1 << 21
MIN_TOKENS = 2  # a shorter document holds no pair of tokens
MIN_WORDS_OF_A_COPY = 5  # documents with fewer distinct words are often equal by chance
HANDOVER_TOKENS = 1 << 26  # a task may yield its float32 sums after so many, and start again
_THREADS_MEMORY = 2 << 30


@dataclass(frozen=True)
class Census:
    lengths: np.ndarray  # the distinct lengths of the documents in use, ascending
    tallies: np.ndarray  # how many documents have each
    skipped: int  # documents of fewer than MIN_TOKENS tokens
    duplicates: int  # further copies, left out

    @property
    def documents(self) -> int:
        return int(self.tallies.sum())

    @property
    def tokens(self) -> int:
        return int(self.lengths @ self.tallies)

    def length_quantile(self, share: float) -> int:
        return int(self.lengths[np.searchsorted(np.cumsum(self.tallies), share * self.documents)])


class Corpus(Protocol):
    """Documents of two or more tokens: float32 counts with sorted int32 indices."""

    census: Census

    def add_up(
        self,
        task: Task,
        shared: Any,
        totals: dict[str, np.ndarray],
        part: tuple[float, float] = (0, 1),
        task_bytes: int = 0,
    ) -> None:
        """Add what `task(batches, shared)` yields into `totals`, over a slice of the documents.

        `task_bytes` is the memory that a task needs, if that is more than the size of `totals`.
        """

    def collect(self, part: tuple[float, float]) -> sp.csr_matrix:
        """Bring a small slice here, in order of key."""


def key_range(part: tuple[float, float]) -> tuple[int, int]:
    """The keys of a slice, from the first up to but not including the second."""
    low, high = (min(int(share * 2**63), 2**63 - 1) for share in part)
    return low, high


def lengths_of(counts: sp.csr_matrix) -> np.ndarray:
    lengths, filled = np.zeros(counts.shape[0]), np.diff(counts.indptr) > 0
    starts, data = counts.indptr[:-1][filled], counts.data[: counts.nnz]
    lengths[filled] = np.add.reduceat(data, starts, dtype=np.float64)
    return lengths


class MatrixCorpus:
    """A corpus in this process's memory."""

    def __init__(self, counts: sp.csr_matrix, word_keys: np.ndarray, drop_duplicates: bool):
        keys, lengths = document_keys(counts, word_keys), lengths_of(counts)
        order = np.argsort(keys)
        order = order[lengths[order] >= MIN_TOKENS]
        copy = np.diff(keys[order], prepend=-1) == 0
        copy &= drop_duplicates & (np.diff(counts.indptr)[order] >= MIN_WORDS_OF_A_COPY)
        used = order[~copy]
        self._counts, self._keys = counts[used], keys[used]
        distinct, tallies = np.unique(lengths[used].astype(np.int64), return_counts=True)
        self.census = Census(distinct, tallies, len(keys) - len(order), int(copy.sum()))

    def add_up(
        self,
        task: Task,
        shared: Any,
        totals: dict[str, np.ndarray],
        part: tuple[float, float] = (0, 1),
        task_bytes: int = 0,
    ) -> None:
        size = max(task_bytes, sum(total.nbytes for total in totals.values()))
        threads = max(1, min(thread_count(), _THREADS_MEMORY // size))
        first, last = np.searchsorted(self._keys, key_range(part))
        partitions = self._cut(first, last, threads)
        with single_threaded_blas(), ThreadPoolExecutor(threads) as pool:
            for result in pool.map(lambda p: list(task(self._batches(*p), shared)), partitions):
                for name, array in result:
                    totals[name] += array

    def collect(self, part: tuple[float, float]) -> sp.csr_matrix:
        return self._rows(*np.searchsorted(self._keys, key_range(part)))

    def _batches(self, first: int, last: int) -> Iterator[sp.csr_matrix]:
        entries = self._counts.indptr[last] - self._counts.indptr[first]
        for start, stop in self._cut(first, last, 1 + entries // BATCH_ENTRIES):
            yield self._rows(start, stop)

    def _cut(self, first: int, last: int, pieces: int) -> list[tuple[int, int]]:
        """Cut a range of rows into pieces with equally many entries."""
        indptr = self._counts.indptr
        marks = np.linspace(indptr[first], indptr[last], pieces + 1).astype(indptr.dtype)
        return list(pairwise(np.unique(np.searchsorted(indptr, marks))))

    def _rows(self, start: int, stop: int) -> sp.csr_matrix:
        """Like counts[start:stop], at the cost of a memory copy at most."""
        counts, indptr = self._counts, self._counts.indptr[start : stop + 1]
        entries = slice(indptr[0], indptr[-1])
        arrays = counts.data[entries], counts.indices[entries], indptr - indptr[0]
        return sp.csr_matrix(arrays, shape=(stop - start, counts.shape[1]))
