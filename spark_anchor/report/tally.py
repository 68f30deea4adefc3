"""All that a report needs from a corpus. Tallies of parts merge into the tally of the whole."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.documents import Documents, Piece, is_matrix
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.dataset.base import Batches
from spark_anchor.effects.cells import decoded, label
from spark_anchor.effects.regression import summed_by
from spark_anchor.effects.timeline import Timeline
from spark_anchor.infer.coherence import COHERENCE_WORDS, count_shared_documents
from spark_anchor.infer.counter import WordCounter
from spark_anchor.infer.predictor import Predictor
from spark_anchor.report.correlations import sum_products
from spark_anchor.report.groups import Groups
from spark_anchor.report.passages import Span, listed_passage, text_passage, token_items
from spark_anchor.report.typical import Example, Key, Shortlist
from spark_anchor.text.bags import Bags
from spark_anchor.topics.model import Model
from spark_anchor.topics.ranking import find_likeliest_words
from spark_anchor.topics.tables import Matrix

Cells = Mapping[str, pa.Array]  # strings under "id", "time" and "group", the last two if asked for


class AxisSums:
    """Sums over the documents of each period or group."""

    def __init__(self, size: int, k: int):
        self.documents = np.zeros(size)
        self.readable = np.zeros(size)  # those that have a known word
        self.mixtures = np.zeros((size, k))  # of the readable ones

    def add(self, places: np.ndarray, is_readable: np.ndarray, mixtures: np.ndarray) -> None:
        """Count documents, each in the period or group at its place."""
        size = len(self.documents)
        self.documents += np.bincount(places, minlength=size)
        self.readable += np.bincount(places[is_readable], minlength=size)
        self.mixtures += summed_by(places, size, mixtures)

    def merge(self, other: "AxisSums") -> None:
        """Add the other's documents."""
        self.documents += other.documents
        self.readable += other.readable
        self.mixtures += other.mixtures


@dataclass
class Tally:
    """The sums and the best examples of some documents."""

    corpus: AxisSums  # with all documents in one row
    axes: dict[str, AxisSums]  # under "time" and "group", if asked for
    group_by_time: np.ndarray  # (groups, periods) documents
    products: Matrix  # (k, k) as `sum_products` gives them
    shared_documents: np.ndarray  # (k, words, words) for the coherence
    shortlist: Shortlist
    known_tokens: float = 0
    unknown_tokens: float = 0

    def merge(self, other: "Tally") -> None:
        """Add the other's documents."""
        self.corpus.merge(other.corpus)
        for name, sums in self.axes.items():
            sums.merge(other.axes[name])
        self.group_by_time += other.group_by_time
        self.products += other.products
        self.shared_documents += other.shared_documents
        self.shortlist.merge(other.shortlist)
        self.known_tokens += other.known_tokens
        self.unknown_tokens += other.unknown_tokens


class Tallier:
    """Adds batches to a tally. This is what Spark broadcasts."""

    def __init__(
        self,
        model: Model,
        documents: Documents,
        timeline: Timeline | None,
        groups: Groups | None,
    ):
        self.timeline = timeline
        self.groups = groups
        self.counter = WordCounter(model).adapt_to(documents)
        self._probabilities = model.topics.probabilities
        self._solver = Predictor(model).default_solver
        self._top_words = np.array(find_likeliest_words(model.topics, COHERENCE_WORDS))
        self._axes = {name: axis for name, axis in (("time", timeline), ("group", groups)) if axis}

    def empty(self) -> Tally:
        """Return the tally of no documents."""
        k, words = self._top_words.shape
        return Tally(
            corpus=AxisSums(1, k),
            axes={name: AxisSums(len(axis), k) for name, axis in self._axes.items()},
            group_by_time=np.zeros((len(self.groups or ()), len(self.timeline or ()))),
            products=sum_products(np.zeros((0, k))),
            shared_documents=np.zeros((k, words, words)),
            shortlist=Shortlist(k),
        )

    def tally(self, batches: Batches) -> Tally:
        """Return the tally of these rows, whose first column holds the documents."""
        tally = self.empty()
        for piece, rows in self.counter.split(batches):
            self._add(tally, piece, {name: rows[name] for name in rows.schema.names[1:]})
        return tally

    def _add(self, tally: Tally, documents: Piece, cells: Cells) -> None:
        counts, lengths, cues = self.counter.count(documents)
        known = count_tokens(counts)
        is_readable = known > 0
        mixtures = self._solver(counts, cues).mixtures
        mixtures[~is_readable] = 0
        tally.corpus.add(np.zeros(len(lengths), int), is_readable, mixtures)
        places = {name: axis(cells[name]) for name, axis in self._axes.items()}
        for name, sums in tally.axes.items():
            sums.add(places[name], is_readable, mixtures)
        if self.groups and self.timeline:
            np.add.at(tally.group_by_time, (places["group"], places["time"]), 1)
        tally.known_tokens += float(known.sum())
        tally.unknown_tokens += float(lengths.sum()) - float(known.sum())
        tally.products += sum_products(mixtures)
        tally.shared_documents += count_shared_documents(counts, self._top_words)
        make_example = partial(self._make_example, documents, cells)
        tally.shortlist.add(counts, mixtures, self._probabilities, make_example)

    def _make_example(
        self, documents: Piece, cells: Cells, row: int, key: Key, score: float, share: float
    ) -> Example:
        spans: list[Span] | None = None
        if is_matrix(documents):
            text, spans = listed_passage(_list_by_frequency(self.counter.read_bags(documents[row])))
        elif isinstance(cell := documents[row], pa.ListScalar):
            text, spans = listed_passage(token_items(cell.values))
        else:
            text = text_passage(decoded(cell), [self.counter.reader.vocabulary[w] for w in key])
        about = {"id": ""} | {name: label(column[row]) for name, column in cells.items()}
        return Example(score, share, about, text, spans)


def _list_by_frequency(bags: Bags) -> Iterator[tuple[str, int]]:
    counts = bags.counts.sorted_indices()
    for entry in np.argsort(-counts.data, kind="stable"):
        yield bags.words[counts.indices[entry]].as_py(), int(counts.data[entry])
