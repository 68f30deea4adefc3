"""From documents to the columns of inference. These objects are what Spark broadcasts."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.counts import lengths_of
from spark_anchor.corpus.documents import Documents, Piece, pieces
from spark_anchor.dataset.base import Batches, Dataset
from spark_anchor.errors import TopicWarning
from spark_anchor.infer.answer import Answer
from spark_anchor.infer.columns import answer_columns
from spark_anchor.infer.one_topic import OneTopic
from spark_anchor.infer.solver import Solver, batch_rows
from spark_anchor.infer.tables import grouping
from spark_anchor.model.attribution import Attribution
from spark_anchor.model.state import counts_of
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.text.bags import Bags
from spark_anchor.text.few import FewTexts

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel

_DEFAULTS = InferenceSettings()


class WordCounter:
    """Reads documents as the model's fit did. Counts of other words are matched by name."""

    def __init__(self, model: "TopicModel", documents: Documents | None = None):
        self.words = model._kept("words", lambda: pa.array(model.vocabulary, pa.large_string()))
        names = documents.names_for(model.vocabulary) if documents else None
        self._names = None if names is None else pa.array(names, pa.large_string())
        self._tokenizer = model._tokenizer
        model = model._finer.model if model._finer else model
        self._rows = batch_rows(model.k)
        self._impossible = model._kept("impossible", lambda: ~model._topic_word.any(axis=0))
        dropped = range(model.k, model.k + len(model._history.dropped))
        self._dropped = model._kept("dropped", lambda: dropped and Attribution(model, dropped))

    def pieces(self, batches: Batches) -> Iterator[tuple[Piece, pa.RecordBatch]]:
        return pieces(batches, len(self.words if self._names is None else self._names), self._rows)

    def __call__(
        self, documents: Piece, dropped_are_unknown: bool = False
    ) -> tuple[sp.csr_matrix, np.ndarray]:
        """Return the counts of the words that some topic can produce, and each one's length.

        What a dropped topic explains is left out, as a stop word is.
        """
        if sp.issparse(documents) and self._names is None:
            counts, lengths = documents, lengths_of(documents)
        else:
            bags = self.bags(documents)
            counts, lengths = bags.counts_in(self.words), lengths_of(bags.counts)
        return self.usable(counts, lengths, dropped_are_unknown)

    def usable(
        self, counts: sp.csr_matrix, lengths: np.ndarray, dropped_are_unknown: bool = False
    ) -> tuple[sp.csr_matrix, np.ndarray]:
        if self._impossible[counts.indices].any():
            counts = counts.copy()
            counts.data[self._impossible[counts.indices]] = 0
            counts.eliminate_zeros()
        if self._dropped:
            theirs = self._dropped(counts)
            counts = (counts - theirs).sorted_indices()
            lengths = lengths if dropped_are_unknown else lengths - lengths_of(theirs)
        return counts, lengths

    def bags(self, documents: Piece) -> Bags:
        if not sp.issparse(documents):
            return self._tokenizer(documents)
        if self._names is None:
            return Bags(self.words, documents)
        return self._tokenizer.named(Bags(self._names, documents))


def solver_of(
    model: "TopicModel", settings: InferenceSettings
) -> Callable[[sp.csr_matrix], Answer]:
    """A model keeps its default solver, whose set-up costs as much as thousands of documents."""
    is_mean = settings.inference == "mean" and settings.alpha is None
    if model._finer and is_mean:
        return _Summed(solver_of(model._finer.model, settings), grouping(model._finer.groups))

    def solver() -> Solver:
        one_topic = one_topic_of(model) if model._longest else None
        return Solver(model._word_topic, model.alpha, settings, model._correlations, one_topic)

    is_default = replace(settings, top_shares=None, seed=_DEFAULTS.seed) == _DEFAULTS
    return model._kept("solver", solver) if is_default else solver()


def mean_of(model: "TopicModel") -> Callable[[sp.csr_matrix], Answer]:
    """Mixtures, even for documents that the default gives one topic."""
    if not model._longest:
        return solver_of(model, _DEFAULTS)
    return model._kept("mean", lambda: Solver(model._word_topic, model.alpha, _DEFAULTS))


def one_topic_of(model: "TopicModel") -> OneTopic:
    return model._kept("one", lambda: OneTopic.of(counts_of(model)[:, : model.k], model._longest))


@dataclass(frozen=True)
class _Summed:
    fine: Callable[[sp.csr_matrix], Answer]
    members: sp.csr_matrix

    def __call__(self, counts: sp.csr_matrix) -> Answer:
        return Answer(self.fine(counts).mixtures @ self.members)


class Inference:
    def __init__(
        self, model: "TopicModel", settings: InferenceSettings, documents: Documents | None = None
    ):
        self.counter = WordCounter(model, documents)
        self._solver = solver_of(model, settings)
        self._shown = model.topic_ids, settings.top_shares

    def __call__(self, documents: pa.Array) -> pa.Table:
        found = self.counter.pieces([pa.record_batch([documents], ["document"])])
        return pa.concat_tables([self.of_counts(*self.counter(piece)) for piece, _ in found])

    def of_counts(self, counts: sp.csr_matrix, lengths: np.ndarray) -> pa.Table:
        known = lengths_of(counts).astype(np.int64)
        unknown = lengths.astype(np.int64) - known
        answer = self._solver(counts)
        return answer_columns(answer, known, unknown, self.counter.words, *self._shown)

    def schema(self) -> pa.Schema:
        nothing = sp.csr_matrix((0, len(self.counter.words)), dtype=np.float32)
        return self.of_counts(nothing, np.zeros(0)).schema


def mixtures_of_few(model: "TopicModel", texts: list[str], options: Mapping[str, Any]) -> pa.Table:
    """As `with_mixtures`, with a set-up that the model keeps for the latest options."""
    kept: dict[InferenceSettings, Inference] = model._kept("requests", dict)
    settings = InferenceSettings.from_keywords(options) if options else _DEFAULTS
    if (inference := kept.get(settings)) is None:
        kept.clear()
        inference = Inference(model, settings)
        kept[settings] = inference
    read = model._kept("few texts", lambda: FewTexts(model._tokenizer))
    columns = model._kept("columns", lambda: {w: at for at, w in enumerate(model.vocabulary)})
    entries, bounds, lengths = [], [0], []
    for terms in map(read, texts):
        entries += sorted((columns[term], n) for term, n in terms.items() if term in columns and n)
        bounds.append(len(entries))
        lengths.append(terms.total())
    words, tokens = np.array(entries, np.int32).reshape(-1, 2).T
    arrays = tokens.astype(np.float32), words.copy(), np.array(bounds, np.int32)
    counts = sp.csr_matrix(arrays, (len(texts), len(model.vocabulary)))
    return inference.of_counts(*inference.counter.usable(counts, np.array(lengths)))


def with_mixtures(
    model: "TopicModel", documents: Documents, settings: InferenceSettings, prefix: str = ""
) -> Dataset:
    """The documents' rows, and then the columns of inference."""
    inference = Inference(model, settings, documents)
    added = pa.schema(field.with_name(prefix + field.name) for field in inference.schema())
    return documents.rows.with_columns(inference, documents.column, added)


def token_totals(table: pa.Table) -> list[int]:
    columns = table["knownTokens"], table["unknownTokens"]
    return [sum(chunk.to_numpy().sum() for chunk in column.chunks) for column in columns]


def warn_if_mostly_unknown(known: float, unknown: float) -> None:
    if unknown > known:
        warnings.warn(
            f"The model does not know {unknown / (known + unknown):.0%} of these tokens, and "
            "ignores them. Check that the documents are in the language and the form (text, "
            "tokens or counts) of those it was fitted on.",
            TopicWarning,
            stacklevel=3,
        )
