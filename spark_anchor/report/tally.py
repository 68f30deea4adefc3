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
from spark_anchor.report.groups import Groups
from spark_anchor.report.passages import Span, listed_passage, text_passage, token_items
from spark_anchor.report.typical import Example, Key, Shortlist
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.text.bags import Bags
from spark_anchor.topics.model import Model
from spark_anchor.topics.ranking import find_likeliest_words

Cells = Mapping[str, pa.Array]  # strings under "id", "time" and "group", the last two if asked for


@dataclass
class Tally:
    sums: dict[str, np.ndarray]
    shortlist: Shortlist

    def merge(self, other: "Tally") -> None:
        for name, array in other.sums.items():
            self.sums[name] += array
        self.shortlist.merge(other.shortlist)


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
        self._word_topic = np.ascontiguousarray(model.topics.probabilities.to_array().T)
        self._solver = Predictor(model).get_solver(InferenceSettings())
        self._top = np.array(find_likeliest_words(model.topics, COHERENCE_WORDS))
        self._axes = {name: a for name, a in (("time", timeline), ("group", groups)) if a}

    def empty(self) -> Tally:
        """A row of "corpus", "time" or "group" holds sums over its documents: of 1, of 1 if the
        document has a known word, and then of the mixtures of those that have.
        """
        k, top = self._top.shape
        sums = {name: np.zeros((len(axis), 2 + k)) for name, axis in self._axes.items()}
        sums["corpus"], sums["tokens"] = np.zeros((1, 2 + k)), np.zeros(2)  # known, and all
        sums["pairs"] = np.zeros((k, k))
        sums["together"] = np.zeros((k, top, top))
        if self.timeline and self.groups:
            sums["group by time"] = np.zeros((len(self.groups), len(self.timeline)))
        return Tally(sums, Shortlist(k))

    def tally(self, batches: Batches) -> Tally:
        tally = self.empty()
        for piece, rows in self.counter.split(batches):
            self._add(tally, piece, {name: rows[name] for name in rows.schema.names[1:]})
        return tally

    def _add(self, tally: Tally, documents: Piece, cells: Cells) -> None:
        counts, lengths, cues = self.counter.count(documents)
        known = count_tokens(counts)
        sums = tally.sums
        rows = len(lengths)
        mixtures = self._solver(counts, cues).mixtures * (known > 0)[:, None]
        terms = np.column_stack([np.ones(rows), known > 0, mixtures])
        places = {name: axis(cells[name]) for name, axis in self._axes.items()}
        for name, place in {"corpus": np.zeros(rows, int), **places}.items():
            sums[name] += summed_by(place, len(sums[name]), terms)
        if "group by time" in sums:
            np.add.at(sums["group by time"], (places["group"], places["time"]), 1)
        sums["tokens"] += known.sum(), lengths.sum()
        sums["pairs"] += mixtures.T @ mixtures
        sums["together"] += count_shared_documents(counts, self._top)
        example = partial(self._example, documents, cells)
        tally.shortlist.add(counts, mixtures, self._word_topic.T, example)

    def _example(
        self, documents: Piece, cells: Cells, row: int, key: Key, score: float, share: float
    ) -> Example:
        spans: list[Span] | None = None
        if is_matrix(documents):
            text, spans = listed_passage(_most_frequent(self.counter.read_bags(documents[row])))
        elif isinstance(cell := documents[row], pa.ListScalar):
            text, spans = listed_passage(token_items(cell.values))
        else:
            text = text_passage(decoded(cell), [self.counter.reader.vocabulary[w] for w in key])
        about = {"id": ""} | {name: label(column[row]) for name, column in cells.items()}
        return Example(score, share, about, text, spans)


def _most_frequent(bags: Bags) -> Iterator[tuple[str, int]]:
    counts = bags.counts.sorted_indices()
    for entry in np.argsort(-counts.data, kind="stable"):
        yield bags.words[counts.indices[entry]].as_py(), int(counts.data[entry])
