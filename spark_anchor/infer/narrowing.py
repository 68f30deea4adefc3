"""Restate each document over a few topics of its own, so that its cost does not grow with k.

Each word votes for the topics that have most of its tokens, and a document takes those with the
most votes. The dense kernels then run on a table that has a row for each word of each document, and
a column for each of that document's topics.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from spark_anchor.runtime.compiled import kernel
from spark_anchor.runtime.simd import aligned_zeros, prefetch
from spark_anchor.topics.probabilities import SparseProbabilities
from spark_anchor.topics.tables import SparseTable

VOTES = 8  # of each word
LONG_WIDTH, SHORT_WIDTH, _SHORT = 64, 32, 30  # topics of a document, and tokens
_CHUNK_CELLS = 1 << 17  # a narrow table stays in the cache
_DENSE_SHARE = 1 / 16  # a row with so many of the topics is looked up, and not searched


@dataclass(frozen=True)
class Narrow:
    """Some consecutive documents."""

    rows: slice
    counts: tuple[np.ndarray, np.ndarray, np.ndarray]  # as CSR; each entry is a word of its own
    topics: np.ndarray  # (documents, width). The number k fills up, if there are too few topics
    table: np.ndarray  # (entries, width) float32


class Narrower:
    def __init__(
        self, counts: sp.csr_matrix, table: SparseProbabilities, seeds: Sequence[np.ndarray] = ()
    ):
        """`counts` gives the votes, and `table` the cells. Only seeds vote for a seeded topic."""
        self.table = table
        self.k = table.shape[0]
        self.voted = np.zeros((counts.shape[0], VOTES), np.int32)
        self.votes = np.zeros((counts.shape[0], VOTES), np.float32)
        _fill_votes(*arrays(counts), self.voted, self.votes)
        self.votes[self.voted < len(seeds)] = 0
        for topic, words in enumerate(seeds):
            self.voted[words, -1] = topic
            self.votes[words, -1] = 1e3
        sizes = SparseTable(counts).sum_topics()
        largest = len(seeds) + np.argsort(-sizes[len(seeds) :], kind="stable")
        self.largest = largest.astype(np.int32)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_rows"}

    @cached_property
    def _rows(self) -> tuple[np.ndarray, ...]:
        """The cells, each common word's place among the dense rows, those rows, and the floors."""
        cells = self.table.cells
        common = np.flatnonzero(np.diff(cells.indptr) > _DENSE_SHARE * self.k)
        places = np.full(cells.shape[0], -1, np.int32)
        places[common] = np.arange(len(common))
        rows = cells[common]
        rows.resize(len(common), self.k + 1)
        # The upper half of a float32 is exact to 0.2%, and takes half the room in the cache.
        rows.data = ((rows.data.view(np.uint32) + (1 << 15)) >> 16).astype(np.uint16)
        floors = self.table.word_floor.copy(), np.r_[self.table.topic_floor, np.float32(0)]
        return *arrays(cells), places, rows.toarray(), floors[0], floors[1].astype(np.float32)

    def __call__(self, counts: sp.csr_matrix, width: int) -> Iterator[Narrow]:
        indptr, words, tokens = arrays(counts)
        scratch = np.zeros(self.k + 1, np.float32), np.full(self.k + 1, width, np.int32)
        ballots = (self.voted, self.votes, self.largest)
        start = 0
        most = _CHUNK_CELLS // width
        while start < counts.shape[0]:
            reach = np.searchsorted(indptr, indptr[start] + most, "right") - 1
            stop = min(max(int(reach), start + 1), start + most)
            own = slice(indptr[start], indptr[stop])
            documents = indptr[start : stop + 1] - indptr[start], words[own], tokens[own]
            topics = np.empty((stop - start, width), np.int32)
            table = aligned_zeros(own.stop - own.start, width)
            _elect(documents, ballots, topics, scratch[0])
            _gather(documents, self._rows, topics, table, scratch[1])
            entries = np.arange(len(table), dtype=np.int32)
            yield Narrow(slice(start, stop), (documents[0], entries, tokens[own]), topics, table)
            start = stop


def by_width(lengths: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """Which documents get how many topics."""
    for chosen, width in ((lengths <= _SHORT, SHORT_WIDTH), (lengths > _SHORT, LONG_WIDTH)):
        if chosen.any():
            yield chosen, width


def arrays(matrix: sp.csr_matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In fixed types, since numba compiles anew for any other."""
    return (
        np.require(matrix.indptr, np.int64, "W"),
        np.require(matrix.indices, np.int32, "W"),
        np.require(matrix.data, np.float32, "W"),
    )


@kernel
def _fill_votes(
    indptr: np.ndarray, topics: np.ndarray, counts: np.ndarray, voted: np.ndarray, votes: np.ndarray
) -> None:
    for word in range(len(voted)):
        total = 0.0
        for at in range(indptr[word], indptr[word + 1]):
            total += counts[at]
        for at in range(indptr[word], indptr[word + 1]):
            vote = counts[at] / total
            place = votes.shape[1] - 1
            if vote > votes[word, place]:
                while place > 0 and vote > votes[word, place - 1]:
                    votes[word, place] = votes[word, place - 1]
                    voted[word, place] = voted[word, place - 1]
                    place -= 1
                votes[word, place] = vote
                voted[word, place] = topics[at]


@kernel
def _elect(
    documents: tuple[np.ndarray, np.ndarray, np.ndarray],
    ballots: tuple[np.ndarray, np.ndarray, np.ndarray],
    topics: np.ndarray,
    tally: np.ndarray,
) -> None:
    """The largest topics fill the places that are left. `tally` is zeros, before and after."""
    offsets, words, counts = documents
    voted, votes, largest = ballots
    k = len(tally) - 1
    width = topics.shape[1]
    last = len(words) - 1
    named = np.empty(k + 1, np.int32)
    for d in range(len(topics)):
        found = 0
        own = topics[d]
        for i in range(offsets[d], offsets[d + 1]):
            word = words[i]
            weight = np.sqrt(counts[i])
            ahead = words[min(i + 8, last)]
            prefetch(voted, ahead * votes.shape[1])
            prefetch(votes, ahead * votes.shape[1])
            for j in range(votes.shape[1]):
                topic = voted[word, j]
                named[found] = topic
                found += (tally[topic] == 0) & (votes[word, j] > 0)
                tally[topic] += weight * votes[word, j]
        size = 0
        for j in range(found):  # the best so far stay sorted, once there are too many
            topic = named[j]
            if found <= width:
                own[j] = topic
                size = j + 1
            elif size < width or tally[topic] > tally[own[width - 1]]:
                place = min(size, width - 1)
                while place > 0 and tally[topic] > tally[own[place - 1]]:
                    own[place] = own[place - 1]
                    place -= 1
                own[place] = topic
                size = min(size + 1, width)
        spare = 0
        while size < width:
            own[size] = largest[spare] if spare < len(largest) else k
            size = size + (tally[own[size]] == 0)
            spare = spare + 1
        for j in range(found):
            tally[named[j]] = 0


@kernel
def _gather(
    documents: tuple[np.ndarray, np.ndarray, np.ndarray],
    rows: tuple[np.ndarray, ...],
    topics: np.ndarray,
    table: np.ndarray,
    columns: np.ndarray,
) -> None:
    """`columns` is all `width`, before and after."""
    offsets, words, _ = documents
    indptr, indices, cells, places, common, word_floor, topic_floor = rows
    width = topics.shape[1]
    last = len(words) - 1
    row = np.zeros(width + 1, np.float32)
    floor = np.empty(width, np.float32)
    bits = row.view(np.uint32)
    for d in range(len(topics)):
        own = topics[d]
        for j in range(width):
            columns[own[j]] = j
            floor[j] = topic_floor[own[j]]
        for i in range(offsets[d], offsets[d + 1]):
            word = words[i]
            ahead = indptr[words[min(i + 4, last)]]
            prefetch(indices, ahead)
            prefetch(cells, ahead)
            if places[word] >= 0:
                halves = common[places[word]]
                for j in range(width):
                    bits[j] = np.uint32(halves[np.uint32(own[j])]) << np.uint32(16)
            else:
                for at in range(np.uint64(indptr[word]), np.uint64(indptr[word + 1])):
                    row[np.uint32(columns[np.uint32(indices[at])])] = cells[at]
            lift = word_floor[word]
            target = table[i]
            for j in range(width):
                target[j] = row[j] + lift * floor[j]
                row[j] = 0
        for j in range(width):
            columns[own[j]] = width
