"""The methods of AnchorLDAModel that update and edit it. Each leaves the model as it is."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from pyspark.sql import DataFrame

from spark_anchor.api.annotating import name_annotations
from spark_anchor.api.topic_model import TopicModel, open_model
from spark_anchor.corpus.documents import Documents
from spark_anchor.errors import InputError
from spark_anchor.ml.params import on_spark
from spark_anchor.settings.teaching import Encoder
from spark_anchor.spark.context import small_frame
from spark_anchor.topics.changes import list_changes
from spark_anchor.topics.tree import Tree

Self = TypeVar("Self", bound="Editing")


class Editing:
    # From AnchorLDAModel and its other bases.
    _topics: TopicModel
    _documents: Callable[..., Documents]
    _holding: Callable[..., Any]

    @on_spark()
    def update(
        self: Self,
        dataset: DataFrame | None = None,
        sketch: Any = None,
        remember: float = 1.0,
        newTopics: int | str = "auto",
        *,
        categoryCol: str | None = None,
        encoder: Encoder | None = None,
        timeCol: str | None = None,
        timeFormat: str | None = None,
    ) -> Self:
        """Learn from more documents, as `TopicModel.update` does, on the executors.

        Args:
            dataset: The documents, in the column that `inputCol` names.
            sketch: A sketch of the new documents, or its path.
            remember: The weight of what the model has seen so far.
            newTopics: The most topics to add. With 0, none retires either.
            categoryCol: The column with a tag for some rows, which may correct the model.
            encoder: As for `AnchorLDA`. It places each new word beside known ones like it.
            timeCol: The column of dates. `remember` is then for each day, and not each update.
            timeFormat: How those are written, if they are text that can be read in two ways.

        Returns:
            A new model.
        """
        documents = None
        if dataset is not None:
            documents = name_annotations(self._documents(dataset), categoryCol)
            documents = replace(documents, date_column=timeCol)
        elif categoryCol is not None or timeCol is not None:
            name = "timeCol" if categoryCol is None else "categoryCol"
            raise InputError(f"{name} names a column, and a sketch has none. Give a dataset.")
        updated = self._topics.update(
            documents, sketch, remember, newTopics, encoder=encoder, time_format=timeFormat
        )
        return self._holding(updated)

    @on_spark()
    def changes(self, earlier: Any) -> DataFrame:
        """Tell what has changed since another model.

        Args:
            earlier: That model, or its path.

        Returns:
            A row for each topic of either, as from `TopicModel.changes`.
        """
        return small_frame(list_changes(self._topics, open_model(earlier)))

    @on_spark()
    def coarsen(self: Self, k: int | str) -> Self:
        """Make a model of broader topics, from the tree.

        Args:
            k: How many topics it has, or "categories" for one topic for each category.

        Returns:
            A new model.
        """
        return self._holding(self._topics.coarsen(k))

    @property
    def tree(self) -> Tree:
        """The topics under ever broader ones, as `TopicModel.tree` has them."""
        return self._topics.tree

    @on_spark()
    def mergeTopics(self: Self, topics: Iterable[int]) -> Self:
        """Make one topic of several, with the first one's id and name.

        Args:
            topics: Their numbers.

        Returns:
            A new model.
        """
        return self._holding(self._topics.merge_topics(topics))

    @on_spark()
    def dropTopics(self: Self, topics: Iterable[int | str]) -> Self:
        """Take topics out of the answers.

        Args:
            topics: Their numbers. A kind of junk, such as "spam", stands for the topics that are
                flagged so, and "junk" for all that are flagged.

        Returns:
            A new model.
        """
        return self._holding(self._topics.drop_topics(topics))

    @on_spark()
    def splitTopic(self: Self, topic: int, dataset: DataFrame, parts: int = 2) -> Self:
        """Divide a topic, with the passes on the executors.

        Args:
            topic: Its number.
            dataset: The documents, in the column that `inputCol` names.
            parts: How many topics it becomes.

        Returns:
            A new model.
        """
        return self._holding(self._topics.split_topic(topic, self._documents(dataset), parts))

    @on_spark()
    def addTopic(
        self: Self, words: str | Iterable[str], dataset: DataFrame, name: str | None = None
    ) -> Self:
        """Learn one more topic from seed words, with the passes on the executors.

        Args:
            words: The seed words.
            dataset: The documents, in the column that `inputCol` names.
            name: The new topic's name.

        Returns:
            A new model.
        """
        return self._holding(self._topics.add_topic(words, self._documents(dataset), name))

    @on_spark()
    def applyEdits(self: Self, path: str) -> Self:
        """Apply the names, merges and drops that were made on a report's page.

        Args:
            path: The file that the page downloaded.

        Returns:
            A new model.
        """
        return self._holding(self._topics.apply_edits(path))

    @on_spark()
    def dropWords(self: Self, words: str | Iterable[str]) -> Self:
        """Ignore words, also after an update.

        Args:
            words: The words, in any of their forms.

        Returns:
            A new model.
        """
        return self._holding(self._topics.drop_words(words))
