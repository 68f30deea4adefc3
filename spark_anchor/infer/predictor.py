"""The predictor: from a model to the functions that give documents their mixtures."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.dataset.base import Dataset
from spark_anchor.infer.answer import Answer
from spark_anchor.infer.columns import answer_columns
from spark_anchor.infer.counter import WordCounter
from spark_anchor.infer.solver import Solver
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.text.reader import Counts
from spark_anchor.topics.model import Model
from spark_anchor.topics.one_topic import weigh_words
from spark_anchor.topics.tables import make_grouping

DEFAULT_INFERENCE = InferenceSettings()


class Solve(Protocol):
    """Gives documents their mixtures, from their counts of terms and of any cues."""

    def __call__(self, counts: sp.csr_matrix, cues: sp.csr_matrix | None = None) -> Answer: ...


@dataclass(frozen=True)
class Inference:
    """Makes the columns of inference from a column of documents. Spark broadcasts it."""

    counter: WordCounter
    solve: Solve
    topic_ids: np.ndarray
    top_shares: int | None

    def __call__(self, documents: pa.Array) -> pa.Table:
        pieces = self.counter.split([pa.record_batch([documents], ["document"])])
        tables = [self.answer(self.counter.count(piece)) for piece, _ in pieces]
        return tables[0] if len(tables) == 1 else pa.concat_tables(tables)

    def answer(self, counts: Counts) -> pa.Table:
        """Return the columns for documents that have been counted."""
        known = count_tokens(counts.known).astype(np.int64)
        unknown = counts.lengths.astype(np.int64) - known
        answer = self.solve(counts.known, counts.cues)
        terms = self.counter.reader.terms
        return answer_columns(answer, known, unknown, terms, self.topic_ids, self.top_shares)

    def find_schema(self) -> pa.Schema:
        """Return the schema of the columns."""
        nothing = sp.csr_matrix((0, len(self.counter.reader.vocabulary)), dtype=np.float32)
        return self.answer(Counts(nothing, np.zeros(0))).schema


class Predictor:
    """Keeps what answers need of a model, whose set-up costs as much as thousands of documents."""

    def __init__(self, model: Model):
        self.model = model
        self._latest: tuple[InferenceSettings, Solve] | None = None

    @cached_property
    def counter(self) -> WordCounter:
        """The counter for text, tokens, and counts of the model's own vocabulary."""
        return WordCounter(self.model)

    @cached_property
    def finest(self) -> "Predictor | None":
        """For a level of a tree, the predictor of the topics whose shares it sums."""
        return Predictor(self.model.finer.model) if self.model.finer else None

    @cached_property
    def default_solver(self) -> Solve:
        """The solver of the default options."""
        return self._build_solver(DEFAULT_INFERENCE)

    @cached_property
    def mixture_solver(self) -> Solve:
        """A solver that gives mixtures even to documents that have one topic by default."""
        topics = self.model.topics
        if not topics.document_model.uses_one_topic:
            return self.default_solver
        return Solver(topics.probabilities.prepare_for_solver(), topics.alpha, DEFAULT_INFERENCE)

    @cached_property
    def rough_solver(self) -> Solve:
        """As `mixture_solver`, but a long document's mixture is only rough."""
        topics = self.model.topics
        word_topic = topics.probabilities.prepare_for_solver()
        return Solver(word_topic, topics.alpha, DEFAULT_INFERENCE, is_rough=True)

    @cached_property
    def substance(self) -> np.ndarray:
        """How much each topic's words tell topics apart. It is low for a topic of filler."""
        topics = self.model.topics
        return topics.probabilities.average(weigh_words(topics.counts)) + 1e-9

    def get_solver(self, settings: InferenceSettings) -> Solve:
        """Return the solver of these options. That of the latest is kept."""
        if settings == DEFAULT_INFERENCE:
            return self.default_solver
        latest = self._latest
        if latest is None or latest[0] != settings:
            plain = replace(settings, top_shares=None, seed=DEFAULT_INFERENCE.seed)
            is_default = plain == DEFAULT_INFERENCE
            latest = settings, self.default_solver if is_default else self._build_solver(settings)
            self._latest = latest
        return latest[1]

    def prepare(self, settings: InferenceSettings, documents: Documents | None = None) -> Inference:
        """Return the inference of these options, for documents like these."""
        counter = self.counter.adapt_to(documents)
        solve = self.get_solver(settings)
        return Inference(counter, solve, self.model.topic_ids, settings.top_shares)

    def add_mixtures(
        self, documents: Documents, settings: InferenceSettings, prefix: str = ""
    ) -> Dataset:
        """Return the documents' rows, and then the columns of inference, with a prefix."""
        inference = self.prepare(settings, documents)
        added = pa.schema(field.with_name(prefix + field.name) for field in inference.find_schema())
        return documents.rows.with_columns(inference, documents.column, added)

    def _build_solver(self, settings: InferenceSettings) -> Solve:
        finer = self.model.finer
        if finer and self.finest and settings.inference == "mean" and settings.alpha is None:
            return _SummedSolver(self.finest.get_solver(settings), make_grouping(finer.groups))
        topics = self.model.topics
        scores = topics.one_topic_scores if topics.document_model.uses_one_topic else None
        word_topic = topics.probabilities.prepare_for_solver()
        return Solver(word_topic, topics.alpha, settings, topics.correlations, scores)


@dataclass(frozen=True)
class _SummedSolver:
    fine: Solve
    members: sp.csr_matrix

    def __call__(self, counts: sp.csr_matrix, cues: sp.csr_matrix | None = None) -> Answer:
        return Answer(self.fine(counts, cues).mixtures @ self.members)


def sum_tokens(table: pa.Table) -> tuple[int, int]:
    """Return the known and the unknown tokens in the columns of inference."""
    known, unknown = (
        sum(chunk.to_numpy().sum() for chunk in table[name].chunks)
        for name in ("knownTokens", "unknownTokens")
    )
    return known, unknown
