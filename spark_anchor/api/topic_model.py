"""A fitted topic model, usable with no JVM."""

import os
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.documents import as_documents
from spark_anchor.corpus.seen_rows import SeenRows
from spark_anchor.corpus.vectors import checked_vocabulary
from spark_anchor.errors import InputError
from spark_anchor.infer.columns import rows_as_lists
from spark_anchor.infer.map.sparsity import sparsity_bounds
from spark_anchor.infer.solver import alpha_per_topic, in_full
from spark_anchor.infer.tables import SparseTopics
from spark_anchor.model import edits
from spark_anchor.model.changes import changes_between
from spark_anchor.model.curation import with_edits
from spark_anchor.model.evaluation import Evaluation, Scorer
from spark_anchor.model.history import History
from spark_anchor.model.inference import (
    WordCounter,
    mixtures_of_few,
    token_totals,
    warn_if_mostly_unknown,
    with_mixtures,
)
from spark_anchor.model.labels import LABELS, with_labels
from spark_anchor.model.naming import default_names, renamed, word_indices
from spark_anchor.model.notebook import topics_html
from spark_anchor.model.ranking import top_word_indices, topics_given_words
from spark_anchor.model.similarity import nearest
from spark_anchor.model.stored import read_model, write_model
from spark_anchor.model.tree import Finer, Tree, coarsened
from spark_anchor.model.update import updated
from spark_anchor.settings.base import checked
from spark_anchor.settings.comparing import CompareSettings
from spark_anchor.settings.inference import InferenceSettings, concentration
from spark_anchor.settings.ranking import RankSettings
from spark_anchor.settings.signatures import takes
from spark_anchor.settings.updating import LabelSettings, UpdateSettings
from spark_anchor.sketches.corpus_sketch import CorpusSketch, open_sketch
from spark_anchor.storage.files import files_for
from spark_anchor.text.few import are_few
from spark_anchor.text.learning import for_vocabulary
from spark_anchor.text.lookup import dropped_words
from spark_anchor.text.terms import Terms
from spark_anchor.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    import pandas as pd
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords


Kept = TypeVar("Kept")


class _Array:
    """A field that may be given in a sparse form, and is then made an array when first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, model: Any, value: Any) -> None:
        vars(model)[self._name] = value

    def __get__(self, model: Any, owner: type | None = None) -> np.ndarray:
        if model is None:
            raise AttributeError(self._name)  # which tells `dataclass` that there is no default
        value = vars(model)[self._name]
        return model._kept(self._name, value.toarray) if hasattr(value, "toarray") else value


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TopicModel:
    """Get one from `fit_topics`, `TopicModel.load` or `TopicModel.from_topics`."""

    topic_word: _Array = _Array()  # (k, words): p(word | topic)
    vocabulary: list[str]
    alpha: np.ndarray  # (k,) the Dirichlet prior of a document's mixture
    anchors: list[str | None]  # None where the topics came from elsewhere
    prevalence: np.ndarray  # (k,) each topic's share of the text
    topic_correlations: _Array = _Array()  # (k, k) of the topics' shares, across documents
    topic_ids: np.ndarray  # (k,) lasting ids
    settings: dict[str, Any] = field(default_factory=dict)  # the options of the fit
    summary: dict[str, Any] = field(default_factory=dict)  # counts, times and warnings of the fit
    _names: list[str | None]
    _next_topic_id: int
    _tokenizer: Tokenizer
    _longest: float = 0  # a document of up to so many tokens has one topic
    _counts: sp.csr_matrix | None = None  # see `state.counts_of`; None if `topic_word` tells them
    _history: History = field(default_factory=History)
    _seen: SeenRows = field(default_factory=SeenRows)
    _finer: Finer | None = None

    @classmethod
    def from_topics(
        cls, topic_word: Any, vocabulary: Iterable[str] | None = None, alpha: Any = 0.1
    ) -> "TopicModel":
        """Wrap another tool's topics: k x words weights, which are scaled to sum to 1 by row."""
        weights = _checked_weights(topic_word)
        k, size = weights.shape
        words = checked_vocabulary(vocabulary, size)
        prior = alpha_per_topic(checked("alpha", concentration, alpha), k)
        return cls(
            topic_word=np.asfortranarray(weights / weights.sum(axis=1, keepdims=True)),
            vocabulary=words,
            alpha=prior,
            anchors=[None] * k,
            prevalence=prior / prior.sum(),
            topic_correlations=np.eye(k),
            topic_ids=np.arange(k),
            _names=[None] * k,
            _next_topic_id=k,
            _tokenizer=for_vocabulary(Tokenizer(terms=Terms(from_text=False)), words),
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "TopicModel":
        return read_model(cls, files_for(os.fspath(path)), os.fspath(path))[0]

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        write_model(self, files_for(os.fspath(path)), os.fspath(path), overwrite)

    @property
    def k(self) -> int:
        return len(self.alpha)

    @property
    def topic_names(self) -> list[str]:
        """The name that each topic was given, or else a few of its most telling terms."""
        return [name or own for name, own in zip(self._names, self._own_names, strict=True)]

    @property
    def _own_names(self) -> list[str]:
        return self._kept("names", lambda: default_names(self))

    @property
    def tree(self) -> Tree:
        """The topics under ever broader ones. Print it, or see its `levels` and `nodes()`."""
        return self._kept("tree", lambda: Tree(self))

    def coarsen(self, k: int) -> "TopicModel":
        """A model of k broader topics, from the tree. Its mixtures are sums of this one's."""
        return coarsened(self, k)

    @property
    def dropped_words(self) -> dict[str, str]:
        """Each word that the fit left out, with the cause. Rare words are not kept on record."""
        return dropped_words(self._tokenizer, self.vocabulary)

    def rename_topics(self, names: Mapping[int, str | None]) -> "TopicModel":
        """A copy in which these topics, by number, have new names. None takes a name away."""
        return self._with(_names=renamed(self._names, names))

    def name_topics(
        self, function: Callable[[list[str], list[str]], str | None], documents: Any = None
    ) -> "TopicModel":
        """A copy with the names that `function(words, passages)` gives, or None to keep one.

        It is called for each topic in order, with its 15 likeliest terms and up to five passages
        of `documents` that are typical of it.
        """
        from spark_anchor.report.naming import named_by

        return named_by(self, function, None if documents is None else as_documents(documents))

    @takes(RankSettings)
    def top_words(self, top: int = 10, **options: "Unpack[keywords.Rank]") -> list[list[str]]:
        """Each topic's words, ranked by `rank`: "probability", "relevance" or "frex"."""
        return [[self.vocabulary[i] for i in words] for words in self._ranked(top, options)]

    @takes(RankSettings)
    def describe_topics(self, top: int = 10, **options: "Unpack[keywords.Rank]") -> pa.Table:
        """A row for each topic, with MLlib's columns first. Options are those of `top_words`."""
        ranked = self._ranked(top, options)
        return pa.table(
            {
                "topic": pa.array(range(self.k), pa.int32()),
                "termIndices": pa.array(ranked, pa.list_(pa.int32())),
                "termWeights": [self._topic_word[t, words] for t, words in enumerate(ranked)],
                "terms": [[self.vocabulary[i] for i in words] for words in ranked],
                "anchor": pa.array(self.anchors, pa.string()),
                "name": self.topic_names,
                "prevalence": self.prevalence,
                "topicId": pa.array(self.topic_ids, pa.int32()),
            }
        )

    def topics_of_words(self, words: str | Iterable[str] | None = None) -> pa.Table:
        """p(topic | word) as `topicDistribution`, for each of the words or the whole vocabulary."""
        indices = word_indices(self.vocabulary, words, self._tokenizer)
        shares = topics_given_words(self._topic_word[:, indices], self.prevalence)
        return pa.table(
            {
                "word": pa.array([self.vocabulary[i] for i in indices], pa.string()),
                "topicDistribution": rows_as_lists(shares),
                "topTopic": pa.array(shares.argmax(axis=1), pa.int32()),
            }
        )

    @takes(InferenceSettings)
    def infer(self, documents: Any, **options: "Unpack[keywords.Inference]") -> pa.Table:
        """A row for each of the documents: strings, token lists, or a matrix of counts."""
        if are_few(documents):
            table = mixtures_of_few(self, documents, options)
        else:
            settings, documents = InferenceSettings.from_keywords(options), as_documents(documents)
            table = with_mixtures(self, documents, settings).collect()
            table = table.drop_columns(documents.rows.schema.names)
        warn_if_mostly_unknown(*token_totals(table))
        return table

    def sparsity(self, documents: Any, alpha: Any = None, epsilon: Any = None) -> pa.Table:
        """Each document's `kappa`, and bounds between which no optimal `map` share lies."""
        settings, counter = InferenceSettings(alpha=alpha, epsilon=epsilon), WordCounter(self)
        found = counter.pieces(as_documents(documents).for_pass().batches())
        counts = (counter(piece)[0] for piece, _ in found)
        bounds = sparsity_bounds(in_full(self._word_topic), self.alpha, settings, counts)
        return pa.table({name: pa.array(v, mask=np.isnan(v)) for name, v in bounds.items()})

    def evaluate(self, documents: Any) -> Evaluation:
        """Perplexity, coherence and the like, on documents that the fit should not have seen."""
        documents = as_documents(documents)
        scorer = Scorer(self, documents)
        return scorer.evaluation(self, scorer.summed(documents))

    def label(self, documents: Any, min_confidence: float | None = 0.25) -> "pd.DataFrame":
        """Each document's `label`, `topTopic`, `topicId` and `confidence`, with a Series' index.

        The first three are missing where the confidence, from 0 to 1, is below `min_confidence`.
        """
        import pandas as pd

        settings, given = LabelSettings(min_confidence=min_confidence), as_documents(documents)  # type: ignore[arg-type]
        table = with_labels(self, given, settings).collect().select(LABELS.names)
        frame = table.to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get)
        return frame.set_index(documents.index) if isinstance(documents, pd.Series) else frame

    @takes(InferenceSettings)
    def similar_documents(
        self, documents: Any, query: Any, top: int = 10, **options: "Unpack[keywords.Inference]"
    ) -> "pd.DataFrame":
        """The documents nearest to `query` by their mixtures: `row`, Hellinger `distance`, `text`.

        `query` is a document, or the position of one. `documents` may be what `infer` returned,
        and is then not inferred again. A Series' index is kept.
        """
        return nearest(self, documents, query, top, dict(options))

    def to_pyldavis(self, documents: Any, **options: Any) -> Any:
        """`pyLDAvis.prepare`, with its options, and with our topic numbers."""
        from spark_anchor.model.pyldavis import prepared

        return prepared(self, as_documents(documents), options)

    def to_mlflow(
        self, name: str = "topics", infer: Mapping[str, Any] | None = None, **options: Any
    ) -> Any:
        """Log a pyfunc from text to mixtures in MLflow's active run, and return its ModelInfo.

        `infer` holds the options of `infer`. The others are `mlflow.pyfunc.log_model`'s.
        """
        from spark_anchor.model.mlflow import logged

        return logged(self, name, dict(infer or {}), options)

    def update(
        self,
        documents: Any = None,
        sketch: "CorpusSketch | str | os.PathLike[str] | None" = None,
        remember: float = 1.0,
        new_topics: int | str = "auto",
        *,
        vocabulary: Iterable[str] | None = None,
    ) -> "TopicModel":
        """A copy that has also seen these documents, or this sketch of them. Ids and names stay.

        `remember` weighs what the model has seen so far. New subjects get topics, at most
        `new_topics` of them, and faded ones retire; with 0, neither happens. `vocabulary` names
        the columns of counts.
        """
        settings = UpdateSettings.from_keywords({"remember": remember, "new_topics": new_topics})
        given = None if documents is None else as_documents(documents, vocabulary)
        return updated(self, given, None if sketch is None else open_sketch(sketch), settings)

    def changes(self, earlier: Any) -> "pd.DataFrame":
        """A row for each topic of this model or of the `earlier` one, which may be a path.

        Its `status` is same, drifted, new or gone.
        """
        import pandas as pd

        table = changes_between(self, open_model(earlier))
        frame = table.to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get)
        return frame.assign(risingWords=table["risingWords"].to_pylist())

    @takes(CompareSettings)
    def compare(
        self,
        table: Any,
        by: str | None = None,
        over: str | None = None,
        cluster: str | None = None,
        controls: Iterable[str] = (),
        baseline: Any = None,
        *,
        text_col: str = "text",
        **options: "Unpack[keywords.Compare]",
    ) -> "pd.DataFrame":
        """Each topic's prevalence by group or period, and its difference from a baseline.

        `table` is a pandas or Arrow table. Intervals are of 95%, `q` allows for the many tests, and
        each document weighs the same.
        """
        from spark_anchor.effects.comparing import compared

        named = {"by": by, "over": over, "cluster": cluster, "controls": controls}
        settings = CompareSettings.from_keywords({**named, "baseline": baseline, **options})
        return compared(self, table, settings, text_col).to_pandas()

    def words_by_group(
        self, table: Any, by: str, topic: int, top: int | None = 15, *, text_col: str = "text"
    ) -> "pd.DataFrame":
        """The `top` words of a topic that each group uses more than the rest do, surest first.

        With `top=None`, all the words that were tested.
        """
        from spark_anchor.effects.words import favoured_words

        return favoured_words(self, table, by, topic, top, text_col).to_pandas()

    def stability(self, documents: Any, runs: int = 5, seed: int = 0) -> "pd.DataFrame":
        """How well each topic recurs in `runs` fits of resamples of the documents it was fitted on.

        `stability` is the mean cosine with its match, and `recurs` the share of fits with 0.8.
        """
        from spark_anchor.fit.stability import stability_of

        return stability_of(self, as_documents(documents), runs, seed).to_pandas()

    def merge_topics(self, topics: Iterable[int]) -> "TopicModel":
        """A copy in which these topics are one, with the first one's id and name."""
        return edits.merged(self, topics)

    def drop_topics(self, topics: Iterable[int]) -> "TopicModel":
        """A copy without these topics. Inference passes over the words that they explain."""
        return edits.without_topics(self, topics)

    def split_topic(self, topic: int, documents: Any, parts: int = 2) -> "TopicModel":
        """A copy with this topic in parts. The largest keeps its id, name and number."""
        return edits.split(self, topic, as_documents(documents), parts)

    def add_topic(
        self, words: str | Iterable[str], documents: Any, name: str | None = None
    ) -> "TopicModel":
        """A copy with one more topic, learned from the documents that hold these seed words."""
        return edits.with_topic(self, words, as_documents(documents), name)

    def drop_words(self, words: str | Iterable[str]) -> "TopicModel":
        """A copy that ignores these words, in all their forms, also after an update."""
        return edits.without_words(self, words)

    def apply_edits(self, path: str | os.PathLike[str]) -> "TopicModel":
        """A copy with the names, merges and drops in a file that a report's page downloaded."""
        return with_edits(self, files_for(os.fspath(path)), os.fspath(path))

    @property
    def edits(self) -> list[dict[str, Any]]:
        """The edits so far, in order: each one's kind as `edit`, and its `topic_ids` or `words`."""
        return deepcopy(self._history.edits)

    def __repr__(self) -> str:
        return f"TopicModel(k={self.k}, words={len(self.vocabulary)})"

    def _repr_html_(self) -> str:
        return topics_html(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_cache"}

    @property
    def _topic_word(self) -> Any:
        """An array, or `SparseTopics`."""
        return vars(self)["topic_word"]

    @property
    def _word_topic(self) -> Any:
        """As solvers take it."""
        return self._topic_word if self._is_sparse else np.ascontiguousarray(self._topic_word.T)

    @property
    def _correlations(self) -> Any:
        return vars(self)["topic_correlations"]

    @property
    def _is_sparse(self) -> bool:
        return isinstance(self._topic_word, SparseTopics)

    def _with(self, **changes: Any) -> "TopicModel":
        """A copy. `dataclasses.replace` alone would make sparse tables dense."""
        tables = {"topic_word": self._topic_word, "topic_correlations": self._correlations}
        return replace(self, **tables | changes)

    def _kept(self, name: str, make: Callable[[], Kept]) -> Kept:
        """What is derived from the model is made once."""
        cache = vars(self).setdefault("_cache", {})
        if name not in cache:
            cache[name] = make()
        return cache[name]

    def _ranked(self, top: int, options: Mapping[str, Any]) -> list[np.ndarray]:
        settings = RankSettings.from_keywords({"top": top, **options})
        return top_word_indices(self._topic_word, self.prevalence, settings)


def open_model(given: Any) -> TopicModel:
    """A model of either kind, or the one at a path."""
    given = getattr(given, "topicModel", given)
    if not isinstance(given, TopicModel | str | os.PathLike):
        raise InputError(f"Give a model or its path, not a {type(given).__name__}.")
    return given if isinstance(given, TopicModel) else TopicModel.load(given)


def _checked_weights(topic_word: Any) -> np.ndarray:
    expected = "topic_word must be a k x words matrix of finite weights of at least 0"
    try:
        weights = np.array(topic_word.toarray() if sp.issparse(topic_word) else topic_word, float)
    except (TypeError, ValueError):
        raise InputError(f"{expected}. For MLlib, pass topicsMatrix().toArray().T.") from None
    if weights.ndim != 2 or weights.size == 0:
        raise InputError(f"{expected}, but its shape is {weights.shape}.")
    wrong = ~(np.isfinite(weights) & (weights >= 0)).all(axis=1) | ~weights.any(axis=1)
    if wrong.any():
        raise InputError(
            f"{expected}, but topic {wrong.argmax()} has a negative or missing one, or only "
            "zeros. If these are logarithms, take their exponential."
        )
    return weights
