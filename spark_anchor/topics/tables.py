"""Tables of words x topics, or of topics x topics.

A model of a few topics has dense tables, and one of many has sparse ones. The choice is made once,
and other code works on either through `Table`. No method changes its table.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from spark_anchor.runtime.caching import PickledAsFields
from spark_anchor.runtime.threads import chunks

Matrix: TypeAlias = np.ndarray | sp.csr_matrix
Index: TypeAlias = np.ndarray | list[int] | slice


@dataclass(frozen=True, eq=False)
class Table(ABC, PickledAsFields):
    """A matrix whose columns are topics. Its rows are words, unless it relates topics."""

    values: Matrix

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows, and of topics."""
        return self.values.shape

    @property
    def k(self) -> int:
        """The number of topics."""
        return self.values.shape[1]

    @abstractmethod
    def convert(self, matrix: Matrix) -> "Table":
        """Return a table of this kind that holds another matrix."""

    @abstractmethod
    def to_dense(self) -> np.ndarray:
        """Return the values as an array, which may be the table's own."""

    @abstractmethod
    def get_topic(self, topic: int) -> np.ndarray:
        """Return one column as a vector."""

    @abstractmethod
    def sum_topics(self) -> np.ndarray:
        """Return the sum of each topic, in float64."""

    @abstractmethod
    def sum_words(self) -> np.ndarray:
        """Return the sum of each row."""

    @abstractmethod
    def scale(
        self, by_word: np.ndarray | None = None, by_topic: np.ndarray | None = None
    ) -> "Table":
        """Return a float32 table in which each row, or each column, is multiplied."""

    @abstractmethod
    def append(self, more: Matrix) -> "Table":
        """Return the table with more topics at its end."""

    @abstractmethod
    def append_words(self, more: np.ndarray) -> "Table":
        """Return the table with more rows at its end."""

    @abstractmethod
    def spread(self, tokens: np.ndarray) -> "Table":
        """Let every topic claim these further tokens of each word, in proportion to its size."""

    @abstractmethod
    def drop_traces(self, least: float) -> "Table":
        """Return a float32 table with zeros in the place of all values up to `least`."""

    def to_sparse(self) -> sp.csr_matrix:
        """Return the values as a CSR matrix, which may be the table's own."""
        return sp.csr_matrix(self.values)

    def sum(self) -> float:
        """Return the sum of all values."""
        return float(self.sum_topics().sum())

    def take_topics(self, topics: Index) -> "Table":
        """Return the table of these columns."""
        return self.convert(self.values[:, topics])

    def take_words(self, sources: np.ndarray) -> "Table":
        """Return the table whose row i is row sources[i], or zeros where that is -1."""
        return self.convert(make_selection(sources, self.shape[0]) @ self.values)

    def combine(self, weights: sp.csr_matrix) -> "Table":
        """Return the table whose topics are weighted sums of these. `weights` is old x new."""
        return self.convert(self.values @ weights)

    def __add__(self, other: "Table") -> "Table":
        return type(self)(self.values + other.values)

    def __mul__(self, factor: float) -> "Table":
        return type(self)(self.values * np.float32(factor))


class DenseTable(Table):
    """A table that is an array."""

    values: np.ndarray

    def convert(self, matrix: Matrix) -> Table:
        return DenseTable(np.ascontiguousarray(to_array(matrix)))

    def to_dense(self) -> np.ndarray:
        return self.values

    def get_topic(self, topic: int) -> np.ndarray:
        return self.values[:, topic].copy()

    def sum_topics(self) -> np.ndarray:
        return self.values.sum(axis=0, dtype=np.float64)

    def sum_words(self) -> np.ndarray:
        return self.values.sum(axis=1)

    def scale(self, by_word: np.ndarray | None = None, by_topic: np.ndarray | None = None) -> Table:
        values = self.values.astype(np.float32)
        if by_word is not None:
            values *= np.asarray(by_word, np.float32)[:, None]
        if by_topic is not None:
            values *= np.asarray(by_topic, np.float32)
        return DenseTable(values)

    def append(self, more: Matrix) -> Table:
        return DenseTable(np.concatenate([self.values, to_array(more)], axis=1, dtype=np.float32))

    def append_words(self, more: np.ndarray) -> Table:
        return DenseTable(np.concatenate([self.values, more], dtype=np.float32))

    def spread(self, tokens: np.ndarray) -> Table:
        sizes = self.sum_topics()
        return DenseTable(self.values + np.outer(tokens, sizes / sizes.sum()).astype(np.float32))

    def drop_traces(self, least: float) -> Table:
        values = self.values.astype(np.float32)
        values[values <= least] = 0
        return DenseTable(values)


class SparseTable(Table):
    """A table that is a CSR matrix."""

    values: sp.csr_matrix

    def convert(self, matrix: Matrix) -> Table:
        return SparseTable(sp.csr_matrix(matrix).sorted_indices())

    def to_dense(self) -> np.ndarray:
        return self.values.toarray()

    def to_sparse(self) -> sp.csr_matrix:
        return self.values

    def get_topic(self, topic: int) -> np.ndarray:
        return self._by_topic[topic].toarray()[0]

    def sum_topics(self) -> np.ndarray:
        return np.bincount(self.values.indices, self.values.data, self.k).astype(float, copy=False)

    def sum_words(self) -> np.ndarray:
        return self.values @ np.ones(self.k, np.float32)

    def scale(self, by_word: np.ndarray | None = None, by_topic: np.ndarray | None = None) -> Table:
        values = self.values.astype(np.float32)
        if by_word is not None:
            values.data *= repeat_by_row(np.asarray(by_word, np.float32), values)
        if by_topic is not None:
            values.data *= np.asarray(by_topic, np.float32)[values.indices]
        return SparseTable(values)

    def append(self, more: Matrix) -> Table:
        return SparseTable(sp.hstack([self.values, sp.csr_matrix(more)], "csr", np.float32))

    def append_words(self, more: np.ndarray) -> Table:
        return SparseTable(sp.vstack([self.values, sp.csr_matrix(more)], "csr", np.float32))

    def spread(self, tokens: np.ndarray) -> Table:
        return self  # The smoothing of a sparse pass lets any topic claim any word.

    def drop_traces(self, least: float) -> Table:
        return SparseTable(keep_above(self.values, least))

    @cached_property
    def _by_topic(self) -> sp.csr_matrix:
        return self.values.T.tocsr()


def as_table(matrix: Matrix) -> Table:
    """Return the table of the matrix's own kind."""
    return SparseTable(matrix.tocsr()) if sp.issparse(matrix) else DenseTable(matrix)  # type: ignore[union-attr]


def to_array(matrix: Matrix) -> np.ndarray:
    """Return a matrix of either kind as an array."""
    return matrix.toarray() if sp.issparse(matrix) else matrix  # type: ignore[union-attr]


def repeat_by_row(by_row: np.ndarray, matrix: sp.csr_matrix) -> np.ndarray:
    """Return, for each stored cell of the matrix, the value of its row."""
    return np.repeat(by_row, np.diff(matrix.indptr))


def keep_above(matrix: Matrix, least: float | np.ndarray) -> sp.csr_matrix:
    """Return the cells that are more than `least`, in float32."""
    kept = sp.csr_matrix(matrix, dtype=np.float32, copy=True)
    kept.data[kept.data <= least] = 0
    kept.eliminate_zeros()
    return kept


def keep_largest(matrix: sp.csr_matrix, most: np.ndarray) -> sp.csr_matrix:
    """Return the `most[row]` largest cells of each row."""
    kept = matrix.copy()
    for row, count in enumerate(most):
        cells = kept.data[kept.indptr[row] : kept.indptr[row + 1]]
        cells[np.argsort(-cells, kind="stable")[count:]] = 0
    kept.eliminate_zeros()
    return kept


def make_selection(sources: np.ndarray, size: int) -> sp.csr_matrix:
    """Return the matrix whose row i has a 1 in column sources[i], or nothing where that is -1."""
    is_found = sources >= 0
    arrays = np.ones(is_found.sum(), np.float32), sources[is_found], np.r_[0, np.cumsum(is_found)]
    return sp.csr_matrix(arrays, (len(sources), size))


def make_grouping(groups: np.ndarray) -> sp.csr_matrix:
    """Return topics x groups, with which `Table.combine` sums each group's topics."""
    return make_selection(groups, int(groups.max()) + 1)


def multiply_rows(first: Matrix, second: Matrix) -> np.ndarray:
    """Return the inner product of each row of the one with each row of the other."""
    products = np.empty((first.shape[0], second.shape[0]), np.float32)
    columns = as_table(second.T).values
    for rows in chunks(len(products), 512):
        products[rows] = to_array(first[rows] @ columns)
    return products
