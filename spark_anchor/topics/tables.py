"""Tables of words x topics. One of many topics is sparse, and these work on either kind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from spark_anchor.runtime.threads import chunks

Table: TypeAlias = Any  # an array, or a CSR matrix


def topic_sums(table: Table) -> np.ndarray:
    if sp.issparse(table):
        return np.bincount(table.indices, table.data, table.shape[1])
    return table.sum(axis=0, dtype=np.float64)


def word_sums(table: Table) -> np.ndarray:
    if sp.issparse(table):
        return table @ np.ones(table.shape[1], np.float32)
    return table.sum(axis=1)


def scaled(table: Table, by_word: Any = None, by_topic: Any = None) -> Table:
    """A float32 copy, with each row or each column multiplied."""
    result = table.astype(np.float32)
    cells = result.data if sp.issparse(table) else result
    if by_word is not None:
        factors = np.asarray(by_word, np.float32)
        cells *= by_cell(factors, table) if sp.issparse(table) else factors[:, None]
    if by_topic is not None:
        factors = np.asarray(by_topic, np.float32)
        cells *= factors[table.indices] if sp.issparse(table) else factors
    return result


def by_cell(by_row: np.ndarray, table: sp.csr_matrix) -> np.ndarray:
    return np.repeat(by_row, np.diff(table.indptr))


def dense(table: Table) -> np.ndarray:
    return table.toarray() if sp.issparse(table) else table


def above(table: Table, least: Any) -> sp.csr_matrix:
    """The cells that are more than `least`."""
    result = sp.csr_matrix(table, dtype=np.float32, copy=True)
    result.data *= result.data > least
    result.eliminate_zeros()
    return result


def largest_in_rows(table: sp.csr_matrix, most: np.ndarray) -> sp.csr_matrix:
    kept = table.copy()
    for row, count in enumerate(most):
        own = kept.data[kept.indptr[row] : kept.indptr[row + 1]]
        own[np.argsort(-own, kind="stable")[count:]] = 0
    kept.eliminate_zeros()
    return kept


def side_by_side(tables: Sequence[Table]) -> Table:
    """Sparse if any is. A vector is one column."""
    parts = [table[:, None] if table.ndim == 1 else table for table in tables]
    if any(map(sp.issparse, parts)):
        return sp.hstack([sp.csr_matrix(part) for part in parts], "csr", np.float32)
    return np.hstack(parts).astype(np.float32, copy=False)


def column(table: Table, topic: int) -> np.ndarray:
    return dense(table[:, [topic]])[:, 0]


def selection(sources: np.ndarray, size: int) -> sp.csr_matrix:
    """This times a table of `size` rows has row sources[i] as row i, or zeros where that is -1."""
    found = sources >= 0
    arrays = np.ones(found.sum(), np.float32), sources[found], np.r_[0, np.cumsum(found)]
    return sp.csr_matrix(arrays, (len(sources), size))


def grouping(groups: np.ndarray) -> sp.csr_matrix:
    """Topics x groups. A table times this has the sum of each group's columns."""
    return selection(groups, int(groups.max()) + 1)


def inner_products(first: Table, second: Table) -> np.ndarray:
    """Of each row of the one with each of the other."""
    result, other = np.empty((first.shape[0], second.shape[0]), np.float32), second.T
    other = other.tocsr() if sp.issparse(other) else other
    for rows in chunks(len(result), 512):
        result[rows] = dense(first[rows] @ other)
    return result


@dataclass(frozen=True)
class SparseTopics:
    """p(word | topic) = cells[word, topic] + word_floor[word] topic_floor[topic].

    It can be read in a few of the ways that a k x words array can.
    """

    cells: sp.csr_matrix  # words x topics, float32
    word_floor: np.ndarray  # float32, like the next
    topic_floor: np.ndarray

    __array_ufunc__ = None  # so that `array @ self` comes here

    @classmethod
    def of(cls, counts: sp.csr_matrix, smoothing: np.ndarray) -> "SparseTopics":
        """Each topic gets each word's `smoothing`, in tokens."""
        scales = 1 / (topic_sums(counts) + smoothing.sum(dtype=np.float64))
        floors = smoothing.astype(np.float32), scales.astype(np.float32)
        return cls(scaled(counts, by_topic=scales), *floors)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "by_topic"}

    @cached_property
    def by_topic(self) -> sp.csr_matrix:
        return self.cells.T.tocsr()

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.shape[::-1]

    def __len__(self) -> int:
        return len(self.topic_floor)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[topic] for topic in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        """[topic], [topic, words] or [topics, words], where `topics` is a slice."""
        topics, words = index if isinstance(index, tuple) else (index, slice(None))
        if isinstance(topics, slice):
            block = self.cells[words].toarray()
            block += np.outer(self.word_floor[words], self.topic_floor)
            return block.T[topics].astype(np.float64)
        own, cells = self.cells_of(topics)
        row = np.zeros(self.shape[1], np.float32)
        row[own] = cells
        return (row[words] + self.word_floor[words] * self.topic_floor[topics]).astype(np.float64)

    def __matmul__(self, by_word: np.ndarray) -> np.ndarray:
        by_word = by_word.astype(np.float64)
        return by_word @ self.cells + self.topic_floor * (self.word_floor @ by_word)

    def __rmatmul__(self, by_topic: np.ndarray) -> np.ndarray:
        return self.cells @ by_topic + self.word_floor * (self.topic_floor @ by_topic)

    def cells_of(self, topic: int) -> tuple[np.ndarray, np.ndarray]:
        own = slice(*self.by_topic.indptr[topic : topic + 2])
        return self.by_topic.indices[own], self.by_topic.data[own]

    def likeliest(self, topic: int, count: int) -> np.ndarray:
        """Ascending: words among which the topic's `count` likeliest are."""
        words, cells = self.cells_of(topic)
        floor = self._highest_floor * self.topic_floor[topic]
        return words if np.count_nonzero(cells > floor) >= count else np.arange(self.shape[1])

    @cached_property
    def _highest_floor(self) -> float:
        return float(self.word_floor.max())

    def sum(self, axis: int) -> np.ndarray:
        return self @ np.ones(self.shape[1]) if axis else np.ones(len(self)) @ self

    def any(self, axis: int) -> np.ndarray:
        return self.sum(axis) > 0

    def take(self, topics: np.ndarray) -> "SparseTopics":
        return SparseTopics(self.cells[:, topics], self.word_floor, self.topic_floor[topics])

    def toarray(self) -> np.ndarray:
        result = np.empty(self.shape, order="F")
        for words in chunks(self.shape[1], 1024):
            result[:, words] = self[:, words]
        return result
