"""p(word | topic), as a model shows it and as inference reads it. It is dense or sparse."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from spark_anchor.runtime.caching import PickledAsFields
from spark_anchor.runtime.threads import chunks
from spark_anchor.topics.tables import Index, Matrix, SparseTable, keep_above, make_selection
from spark_anchor.tuning import answers as tuning

_ALL = slice(None)
_FAINT_IN_A_COSINE = 0.02


class Probabilities(ABC):
    """A distribution over the words for each topic. Results are float64."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The number of topics, and of words."""

    @abstractmethod
    def get_topic(self, topic: int, words: Index = _ALL) -> np.ndarray:
        """Return one topic's probabilities of these words."""

    @abstractmethod
    def get_words(self, words: Index) -> np.ndarray:
        """Return topics x these words."""

    @abstractmethod
    def to_array(self) -> np.ndarray:
        """Return topics x words, which may be the object's own array."""

    @abstractmethod
    def to_sparse(self) -> "SparseProbabilities":
        """Return the same probabilities in the sparse form."""

    @abstractmethod
    def prepare_for_solver(self) -> "np.ndarray | SparseProbabilities":
        """Return the form that `infer.solver.Solver` takes: words x topics, unless it is sparse."""

    @abstractmethod
    def average(self, by_word: np.ndarray) -> np.ndarray:
        """Return each topic's expectation of a value that each word has."""

    @abstractmethod
    def mix(self, shares: np.ndarray) -> np.ndarray:
        """Return each word's probability in a mixture of the topics."""

    @abstractmethod
    def find_contenders(self, topic: int, count: int) -> np.ndarray:
        """Return, ascending, some words among which the topic's `count` likeliest are."""

    @abstractmethod
    def combine(self, weights: sp.csr_matrix) -> "Probabilities":
        """Return the topics that are mixtures of these. `weights` is old x new."""

    @abstractmethod
    def append(self, rows: np.ndarray) -> "Probabilities":
        """Return these topics and more, which are given as topics x words."""

    @abstractmethod
    def take_words(self, sources: np.ndarray) -> "Probabilities":
        """Return topics whose word i is word sources[i], or impossible where that is -1.

        A topic that loses a word is scaled to sum to 1 again.
        """

    @abstractmethod
    def make_profiles(self) -> Matrix:
        """Return unit rows whose inner products run from 0, for unrelated topics, to 1.

        All topics share the common words, so a word weighs by the topic's part in it as well:
        an entry is in proportion to p(word | topic) / sqrt(the sum of that over the topics).
        """

    @abstractmethod
    def make_unit_rows(self) -> Matrix:
        """Return rows whose inner products are the topics' cosines."""

    def take_topics(self, topics: np.ndarray) -> "Probabilities":
        """Return these topics."""
        return self.combine(make_selection(topics, self.shape[0]).T.tocsr())

    def sum_words(self) -> np.ndarray:
        """Return each word's probabilities, summed over the topics."""
        return self.mix(np.ones(self.shape[0]))


@dataclass(frozen=True, eq=False)
class DenseProbabilities(Probabilities):
    """Probabilities as an array of topics x words, in which each word's lie side by side."""

    values: np.ndarray

    @classmethod
    def from_weights(cls, weights: np.ndarray) -> "DenseProbabilities":
        """Normalise float32 weights of words x topics, with no smoothing."""
        sizes = weights.sum(axis=0, dtype=np.float64).clip(1e-30).astype(np.float32)
        by_word = np.empty(weights.shape)
        for words in chunks(len(by_word), 8192):  # A whole copy would rival the sketch in size.
            by_word[words] = weights[words] / sizes
        return cls(by_word.T)

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def get_topic(self, topic: int, words: Index = _ALL) -> np.ndarray:
        return np.ascontiguousarray(self.values[topic, words])

    def get_words(self, words: Index) -> np.ndarray:
        return self.values[:, words]

    def to_array(self) -> np.ndarray:
        return self.values

    def to_sparse(self) -> "SparseProbabilities":
        k, words = self.shape
        cells = sp.csr_matrix(self.values.T, dtype=np.float32)
        return SparseProbabilities(cells, np.zeros(words, np.float32), np.ones(k, np.float32))

    def prepare_for_solver(self) -> np.ndarray:
        return np.ascontiguousarray(self.values.T)

    def average(self, by_word: np.ndarray) -> np.ndarray:
        return self.values @ by_word

    def mix(self, shares: np.ndarray) -> np.ndarray:
        return shares @ self.values

    def find_contenders(self, topic: int, count: int) -> np.ndarray:
        return np.arange(self.shape[1])

    def combine(self, weights: sp.csr_matrix) -> Probabilities:
        return DenseProbabilities(np.asfortranarray(weights.T @ self.values))

    def append(self, rows: np.ndarray) -> Probabilities:
        return DenseProbabilities(np.asfortranarray(np.vstack([self.values, rows])))

    def take_words(self, sources: np.ndarray) -> Probabilities:
        selection = make_selection(sources, self.shape[1])
        values = (selection @ self.values.T).T
        has_lost = self.average(selection.getnnz(axis=0) == 0) > 0
        values[has_lost] /= values[has_lost].sum(axis=1, keepdims=True).clip(1e-300)
        return DenseProbabilities(values)

    def make_profiles(self) -> Matrix:
        weights = self.values**2 / self.sum_words().clip(1e-30)
        return np.sqrt(weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)

    def make_unit_rows(self) -> Matrix:
        return self.values / np.linalg.norm(self.values, axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class SparseProbabilities(Probabilities, PickledAsFields):
    """p(word | topic) = cells[word, topic] + word_floor[word] * topic_floor[topic], in float32."""

    cells: sp.csr_matrix  # words x topics
    word_floor: np.ndarray
    topic_floor: np.ndarray

    @classmethod
    def from_counts(cls, counts: sp.csr_matrix, smoothing: np.ndarray) -> "SparseProbabilities":
        """Normalise words x topics, after giving each topic each word's `smoothing`, in tokens."""
        table = SparseTable(counts)
        scales = 1 / (table.sum_topics() + smoothing.sum(dtype=np.float64))
        cells = table.scale(by_topic=scales).values
        return cls(cells, smoothing.astype(np.float32), scales.astype(np.float32))

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.shape[::-1]

    def get_topic(self, topic: int, words: Index = _ALL) -> np.ndarray:
        own, cells = self._get_cells(topic)
        row = np.zeros(self.shape[1], np.float32)
        row[own] = cells
        return (row[words] + self.word_floor[words] * self.topic_floor[topic]).astype(np.float64)

    def get_words(self, words: Index) -> np.ndarray:
        block = self.cells[words].toarray()
        block += np.outer(self.word_floor[words], self.topic_floor)
        return block.T.astype(np.float64)

    def to_array(self) -> np.ndarray:
        values = np.empty(self.shape, order="F")
        for words in chunks(self.shape[1], 1024):
            values[:, words] = self.get_words(words)
        return values

    def to_sparse(self) -> "SparseProbabilities":
        return self

    def prepare_for_solver(self) -> "SparseProbabilities":
        return self

    def average(self, by_word: np.ndarray) -> np.ndarray:
        by_word = by_word.astype(np.float64)
        return by_word @ self.cells + self.topic_floor * (self.word_floor @ by_word)

    def mix(self, shares: np.ndarray) -> np.ndarray:
        return self.cells @ shares + self.word_floor * (self.topic_floor @ shares)

    def find_contenders(self, topic: int, count: int) -> np.ndarray:
        words, cells = self._get_cells(topic)
        floor = self._highest_word_floor * self.topic_floor[topic]
        return words if np.count_nonzero(cells > floor) >= count else np.arange(self.shape[1])

    def combine(self, weights: sp.csr_matrix) -> Probabilities:
        cells = (self.cells @ weights).astype(np.float32).sorted_indices()
        topic_floor = (self.topic_floor @ weights).astype(np.float32)
        return SparseProbabilities(cells, self.word_floor, topic_floor)

    def append(self, rows: np.ndarray) -> Probabilities:
        cells = SparseTable(self.cells).append(rows.T).values
        return SparseProbabilities(cells, self.word_floor, np.pad(self.topic_floor, (0, len(rows))))

    def take_words(self, sources: np.ndarray) -> Probabilities:
        selection = make_selection(sources, self.shape[1])
        scales = 1 / (1 - self.average(selection.getnnz(axis=0) == 0)).clip(1e-30)
        cells = SparseTable(self.cells).take_words(sources).scale(by_topic=scales).values
        topic_floor = (self.topic_floor * scales).astype(np.float32)
        return SparseProbabilities(cells, selection @ self.word_floor, topic_floor)

    def make_profiles(self) -> Matrix:
        rarities = self.sum_words().clip(1e-30) ** -0.5
        rows = SparseTable(self._by_topic).scale(by_topic=rarities).values
        return keep_above(_normalize_rows(rows), tuning.FAINT_PROFILE)

    def make_unit_rows(self) -> Matrix:
        return keep_above(_normalize_rows(self._by_topic), _FAINT_IN_A_COSINE)

    @cached_property
    def _by_topic(self) -> sp.csr_matrix:
        return self.cells.T.tocsr()

    @cached_property
    def _highest_word_floor(self) -> float:
        return float(self.word_floor.max())

    def _get_cells(self, topic: int) -> tuple[np.ndarray, np.ndarray]:
        own = slice(*self._by_topic.indptr[topic : topic + 2])
        return self._by_topic.indices[own], self._by_topic.data[own]


def _normalize_rows(rows: sp.csr_matrix) -> sp.csr_matrix:
    squares = SparseTable(rows.power(2)).sum_words()
    return SparseTable(rows).scale(by_word=squares.clip(1e-30) ** -0.5).values
