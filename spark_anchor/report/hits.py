"""The best rows of a search, each with its label and a passage. Only those reach the driver."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.documents import Documents, Piece, is_matrix
from spark_anchor.dataset.base import Batches
from spark_anchor.effects.cells import decoded
from spark_anchor.infer.features import FeatureReader
from spark_anchor.infer.labels import Labeller
from spark_anchor.infer.predictor import DEFAULT_INFERENCE, Predictor
from spark_anchor.infer.search import NO_MATCH, Ranker, prepare_search, read_query
from spark_anchor.report.passages import listed_passage, text_passage, token_items
from spark_anchor.report.tables import Rows, as_csv, as_json, as_table
from spark_anchor.settings.updating import LabelSettings

_DECIMALS = 4  # Rounding errors differ between engines, and must not decide the order.
_LINE_CHARACTERS = 120  # of a passage in a terminal's table


class Hit(NamedTuple):
    """A row that was found."""

    score: float
    id: str
    label: str | None
    category: str | None
    passage: str


@dataclass
class Hits:
    """The best `top` rows so far. Among equal scores, the lower id wins."""

    top: int
    best: list[Hit] = field(default_factory=list)

    def merge(self, other: "Hits") -> None:
        """Keep the best of both."""
        both = self.best + other.best
        both.sort(key=lambda hit: (*_rank(hit.score, hit.id), hit.passage))
        self.best = both[: self.top]

    @property
    def least_score(self) -> float:
        """A row with less cannot enter."""
        return self.best[-1].score if len(self.best) == self.top else 0


class _Finder(NamedTuple):
    ranker: Ranker
    labeller: Labeller
    top: int


def find_hits(predictor: Predictor, documents: Documents, query: str, top: int) -> list[Hit]:
    """Return the `top` rows for a query, the best first. The documents need a column of ids."""
    assert documents.id_column is not None
    asked = read_query(FeatureReader(predictor, DEFAULT_INFERENCE), query)
    ranker = prepare_search(predictor, documents, asked, DEFAULT_INFERENCE)
    finder = _Finder(ranker, Labeller(predictor, LabelSettings(), documents), top)
    _, id_type = documents.rows.find(documents.id_column, "--id-col")
    as_text = () if pa.types.is_nested(id_type) else ["id"]
    rows = documents.rows.select({"document": documents.column, "id": documents.id_column}, as_text)
    return rows.spread().merge(_search_partition, finder, Hits(top)).best


def format_hits(hits: list[Hit], form: str, with_categories: bool) -> str:
    """Return the hits as a "table", as "csv" or as "json"."""
    names = [name for name in Hit._fields if with_categories or name != "category"]
    rows: Rows = [{name: getattr(hit, name) for name in names} for hit in hits]
    if form == "json":
        return as_json(rows)
    if form == "csv":
        return as_csv(rows, names)
    return as_table(rows, {"score": ".3f", "id": "s", "label": "s", "passage": "s"})


def shorten_passages(hits: list[Hit], query: str) -> list[Hit]:
    """Return the hits with passages that fit on a line."""
    words = sorted(query.split(), key=len)[-3:]  # The longest are the likeliest to matter.
    return [
        hit._replace(passage=text_passage(hit.passage, words, _LINE_CHARACTERS)) for hit in hits
    ]


def _rank(score: float, name: str) -> tuple[float, int, str]:
    return -score, len(name), name  # so that row 9 comes before row 10


def _search_partition(batches: Batches, finder: _Finder) -> Hits:
    ranker = finder.ranker
    hits = Hits(finder.top)
    for piece, rows in ranker.features.counter.split(filter(len, batches)):
        scores = ranker.score(ranker.features.read(piece)).round(_DECIMALS)
        least = max(hits.least_score, np.sort(scores)[-finder.top :][0])
        places = np.flatnonzero((scores >= least) & (scores != NO_MATCH)).tolist()
        ids = {place: _write_id(rows["id"][place]) for place in places}
        chosen = sorted(places, key=lambda place: _rank(scores[place], ids[place]))[: finder.top]
        if not chosen:
            continue
        labels = finder.labeller(rows["document"].take(chosen)).to_pylist()
        found = []
        for place, row in zip(chosen, labels, strict=True):
            passage = _cut_passage(ranker, piece, place)
            score = float(scores[place])
            found.append(Hit(score, ids[place], row["label"], row.get("category"), passage))
        hits.merge(Hits(finder.top, found))
    return hits


def _write_id(cell: pa.Scalar) -> str:
    return str(cell.as_py()) if pa.types.is_nested(cell.type) else decoded(cell)


def _cut_passage(ranker: Ranker, piece: Piece, row: int) -> str:
    if is_matrix(piece):
        bag = ranker.features.counter.read_bags(piece[row])
        order = np.argsort(-bag.counts.data, kind="stable")
        words = bag.words.take(bag.counts.indices[order]).to_pylist()
        return listed_passage(zip(words, map(int, bag.counts.data[order]), strict=True))[0]
    if pa.types.is_large_list(piece.type):
        return listed_passage(token_items(piece[row].values))[0]
    return text_passage(decoded(piece[row]), ranker.needed_words)
