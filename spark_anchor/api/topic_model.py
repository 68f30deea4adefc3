"""TopicModel: the methods that users call on a model. Each checks its arguments, and delegates."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from spark_anchor.api.annotating import annotate
from spark_anchor.api.answering import Answering
from spark_anchor.api.corpus_sketch import SketchLike, open_sketch
from spark_anchor.api.importing import import_topics
from spark_anchor.api.notebook import render_topics
from spark_anchor.corpus.documents import DocumentsLike, as_documents
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.formats.model import read_model, write_model
from spark_anchor.infer.columns import rows_as_lists
from spark_anchor.settings.language_model import LanguageModel
from spark_anchor.settings.ranking import RankSettings
from spark_anchor.settings.signatures import takes
from spark_anchor.settings.teaching import Encoder
from spark_anchor.settings.updating import UpdateSettings
from spark_anchor.storage.files import files_for
from spark_anchor.text.lookup import explain_dropped_words, require_words
from spark_anchor.topics import edits
from spark_anchor.topics.changes import list_changes
from spark_anchor.topics.curation import apply_edits
from spark_anchor.topics.describing import describe_topics
from spark_anchor.topics.history import Edit
from spark_anchor.topics.model import Model
from spark_anchor.topics.ranking import rank_words, share_out_words
from spark_anchor.topics.tree import Tree, coarsen

if TYPE_CHECKING:
    import pandas as pd
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords

PathLike = str | os.PathLike[str]


class TopicModel(Answering):
    """A fitted model, which needs no JVM. No method changes it.

    Get one from `fit_topics`, `TopicModel.load` or `TopicModel.from_topics`. Its `settings` are the
    options of its fit, and its `summary` has that fit's counts, times and warnings.
    """

    @classmethod
    def from_topics(
        cls, topic_word: ArrayLike, vocabulary: Iterable[str] | None = None, alpha: ArrayLike = 0.1
    ) -> "TopicModel":
        """Wrap another tool's topics.

        Args:
            topic_word: Weights of topics x words. Each row is scaled to sum to 1.
            vocabulary: The word of each column. By default a word is its number.
            alpha: The Dirichlet prior, as one number or one for each topic.

        Returns:
            A model with no anchors.
        """
        return import_topics(topic_word, vocabulary, alpha).cast_to(cls)

    @classmethod
    def load(cls, path: PathLike) -> "TopicModel":
        """Open a model that any release has saved.

        Args:
            path: Its folder.

        Returns:
            The model.
        """
        return read_model(files_for(os.fspath(path)), os.fspath(path))[0].cast_to(cls)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the model as a folder.

        Args:
            path: The folder.
            overwrite: Whether to replace a model that is there.
        """
        write_model(self, files_for(os.fspath(path)), os.fspath(path), overwrite)

    @cached_property
    def topic_word(self) -> np.ndarray:
        """p(word | topic), as an array of topics x words."""
        return self.topics.probabilities.to_array()

    @cached_property
    def topic_correlations(self) -> np.ndarray:
        """The correlations of the topics' shares across documents, as topics x topics."""
        return self.topics.correlations.to_dense()

    @property
    def dropped_words(self) -> dict[str, str]:
        """Each word that the fit left out, with the cause. Rare words are not kept on record."""
        return explain_dropped_words(self.reader.tokenizer, self.vocabulary)

    @property
    def edits(self) -> list[Edit]:
        """The edits so far, in order: each one's kind as `edit`, and its `topic_ids` or `words`."""
        return deepcopy(self.history.edits)

    @property
    def tree(self) -> Tree:
        """The topics under ever broader ones. Print it, or see its `levels` and `nodes()`."""
        return Tree(self)

    def coarsen(self, k: int | str) -> "TopicModel":
        """Make a model of broader topics, from the tree.

        Args:
            k: How many topics it has. With "categories" it has one for each category, and one
                named "(no category)" for all the topics that are of none.

        Returns:
            A model whose mixtures are sums of this one's.
        """
        return coarsen(self, k)

    @takes(RankSettings)
    def top_words(self, top: int = 10, **options: "Unpack[keywords.Rank]") -> list[list[str]]:
        """List the topics' words, ranked by `rank`: "probability", "relevance" or "frex".

        Args:
            top: How many words to give for each topic.

        Returns:
            A list of words for each topic.
        """
        ranked = rank_words(self.topics, RankSettings.from_keywords({"top": top, **options}))
        return [[self.vocabulary[word] for word in words] for words in ranked]

    @takes(RankSettings)
    def describe_topics(self, top: int = 10, **options: "Unpack[keywords.Rank]") -> pa.Table:
        """Tabulate the topics, with the options of `top_words`.

        Args:
            top: How many words to give for each topic.

        Returns:
            A row for each topic: MLlib's columns, then terms, anchor, name, prevalence, topicId,
            junk and junkReason.
        """
        return describe_topics(self, RankSettings.from_keywords({"top": top, **options}))

    def topics_of_words(self, words: str | Iterable[str] | None = None) -> pa.Table:
        """Find the topics that words belong to.

        Args:
            words: Words in any of their forms. By default, the whole vocabulary.

        Returns:
            A row for each `word`, with p(topic | word) as `topicDistribution`, and `topTopic`.
        """
        places = list(range(len(self.vocabulary)))
        if words is not None:
            places = require_words(self.reader, words)
        shares = share_out_words(self.topics, places)
        return pa.table(
            {
                "word": pa.array([self.vocabulary[place] for place in places], pa.string()),
                "topicDistribution": rows_as_lists(shares),
                "topTopic": pa.array(shares.argmax(axis=1), pa.int32()),
            }
        )

    def update(
        self,
        documents: DocumentsLike | None = None,
        sketch: SketchLike | None = None,
        remember: float = 1.0,
        new_topics: int | str = "auto",
        *,
        vocabulary: Iterable[str] | None = None,
        categories: Iterable[object] | None = None,
        encoder: Encoder | None = None,
        dates: Iterable[object] | None = None,
        time_format: str | None = None,
    ) -> "TopicModel":
        """Learn from more documents, or from a sketch of them.

        Args:
            documents: The new documents. Rows that the model has counted are left out.
            sketch: A sketch of them, or its path.
            remember: The weight of what the model has seen so far.
            new_topics: The most topics to add for new subjects. With 0, none retires either.
            vocabulary: The word of each column, if the documents are counts.
            categories: A tag for some of the documents, as for `fit_topics`. They may correct the
                model, also on rows that it has counted, or name new categories.
            encoder: As for `fit_topics`. It places each new word beside known ones like it.
            dates: Each document's date. `remember` is then for each day, and not each update.
            time_format: How those are written, if they are text that can be read in two ways.

        Returns:
            A new model, whose topics keep their ids and names.
        """
        from spark_anchor.api.dating import read_days
        from spark_anchor.train.update import update_model

        given = None if documents is None else as_documents(documents, vocabulary)
        given = annotate(given, categories, dates=dates)
        settings = UpdateSettings(
            remember=remember,
            new_topics=new_topics,  # type: ignore[arg-type]
            encoder=encoder,
            time_col=given.date_column if given else None,
            time_format=time_format,
        )
        if given and given.date_column:
            given = read_days(given, settings.time_format)
        model = update_model(self, given, None if sketch is None else open_sketch(sketch), settings)
        issue_warnings(model)
        return model

    def changes(self, earlier: "ModelLike") -> "pd.DataFrame":
        """Tell what has changed since another model.

        Args:
            earlier: That model, or its path.

        Returns:
            A row for each topic of either, whose `status` is same, drifted, new or gone.
        """
        import pandas as pd

        table = list_changes(self, open_model(earlier))
        frame = table.to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get)
        return frame.assign(risingWords=table["risingWords"].to_pylist())

    def rename_topics(self, names: Mapping[int, str | None]) -> "TopicModel":
        """Give topics names.

        Args:
            names: The new names, by the topics' numbers. None takes a name away.

        Returns:
            A new model.
        """
        return edits.rename_topics(self, names)

    def name_topics(
        self,
        function: LanguageModel | Callable[[list[str], list[str]], str | None],
        documents: DocumentsLike | None = None,
    ) -> "TopicModel":
        """Let a language model or a function name the topics.

        Args:
            function: A `LanguageModel` names the topics that you have not named, and the branches.
                A function is called for each topic in order, with its 15 likeliest terms and up to
                five passages. It returns a name, or None to keep the topic's own.
            documents: The documents from which typical passages are taken.

        Returns:
            A new model. If a language model fails part of the way, there is a warning, and the
            model has the names that were finished.
        """
        from spark_anchor.report.llm_naming import name_by_language_model
        from spark_anchor.report.naming import ask_for_names

        given = None if documents is None else as_documents(documents)
        if isinstance(function, LanguageModel):
            return name_by_language_model(self, function, given)
        return self.rename_topics(ask_for_names(self, function, given))

    def merge_topics(self, topics: Iterable[int]) -> "TopicModel":
        """Make one topic of several.

        Args:
            topics: Their numbers.

        Returns:
            A new model, in which the merged topic has the first one's id and name.
        """
        return edits.merge_topics(self, topics)

    def drop_topics(self, topics: Iterable[int | str]) -> "TopicModel":
        """Take topics out of the answers.

        Args:
            topics: Their numbers. A kind of junk, such as "spam", stands for the topics that are
                flagged so, and "junk" for all that are flagged.

        Returns:
            A new model, whose inference passes over the words that they explain.
        """
        return edits.drop_topics(self, topics)

    def drop_words(self, words: str | Iterable[str]) -> "TopicModel":
        """Ignore words, also after an update.

        Args:
            words: The words, in any of their forms.

        Returns:
            A new model.
        """
        return edits.drop_words(self, words)

    def split_topic(self, topic: int, documents: DocumentsLike, parts: int = 2) -> "TopicModel":
        """Divide a topic.

        Args:
            topic: Its number.
            documents: Documents in which it occurs.
            parts: How many topics it becomes.

        Returns:
            A new model, in which the largest part keeps the id, the name and the number.
        """
        from spark_anchor.train.edits import split_topic

        return split_topic(self, topic, as_documents(documents), parts)

    def add_topic(
        self, words: str | Iterable[str], documents: DocumentsLike, name: str | None = None
    ) -> "TopicModel":
        """Learn one more topic, from the documents that hold one of its seed words.

        Args:
            words: The seed words.
            documents: Documents of which some are on the subject.
            name: The new topic's name.

        Returns:
            A new model, with the new topic last.
        """
        from spark_anchor.train.edits import add_topic

        return add_topic(self, words, as_documents(documents), name)

    def apply_edits(self, path: PathLike) -> "TopicModel":
        """Apply the names, merges and drops that were made on a report's page.

        Args:
            path: The file that the page downloaded.

        Returns:
            A new model.
        """
        return apply_edits(self, files_for(os.fspath(path)), os.fspath(path))

    def to_pyldavis(self, documents: DocumentsLike, **options: Any) -> Any:
        """Prepare the page of pyLDAvis, with this model's topic numbers.

        Args:
            documents: The corpus, which gives the topics' sizes.
            **options: Those of `pyLDAvis.prepare`.

        Returns:
            pyLDAvis's PreparedData.
        """
        from spark_anchor.api.pyldavis import prepare_pyldavis

        return prepare_pyldavis(self, as_documents(documents), options)

    def to_mlflow(
        self, name: str = "topics", infer: Mapping[str, Any] | None = None, **options: Any
    ) -> Any:
        """Log a pyfunc from text to mixtures in MLflow's active run.

        Args:
            name: The logged model's name.
            infer: The options of `infer`.
            **options: Those of `mlflow.pyfunc.log_model`.

        Returns:
            MLflow's ModelInfo.
        """
        from spark_anchor.api.mlflow import log_model

        return log_model(self.predictor, name, dict(infer or {}), options)

    def __repr__(self) -> str:
        return f"TopicModel(k={self.k}, words={len(self.vocabulary)})"

    def _repr_html_(self) -> str:
        return render_topics(self)


ModelLike = TopicModel | PathLike  # An AnchorLDAModel will do as well.


def open_model(given: ModelLike) -> TopicModel:
    """Return a model of either engine, or the one at a path, as a TopicModel."""
    given = getattr(given, "topicModel", given)
    if isinstance(given, TopicModel):
        return given
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"Give a model or its path, not a {type(given).__name__}.")
    return TopicModel.load(given)


def issue_warnings(model: Model) -> None:
    """Issue the warnings of the fit or the update that has just made a model."""
    found = list(map(TopicWarning, model.summary["warnings"]))
    model.summary["warnings"] = list(map(str, found))  # These name options as the caller does.
    for warning in found:
        warnings.warn(warning, stacklevel=3)
