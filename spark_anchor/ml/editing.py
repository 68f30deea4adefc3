"""The methods of AnchorLDAModel that update and edit it. Each leaves the model as it is."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pyspark.sql import DataFrame

from spark_anchor.api.topic_model import TopicModel, open_model
from spark_anchor.corpus.documents import Documents
from spark_anchor.ml.params import on_spark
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
    ) -> Self:
        """As `TopicModel.update`, with the passes on the executors."""
        documents = None if dataset is None else self._documents(dataset)
        return self._holding(self._topics.update(documents, sketch, remember, newTopics))

    @on_spark()
    def changes(self, earlier: Any) -> DataFrame:
        """As `TopicModel.changes`."""
        return small_frame(list_changes(self._topics, open_model(earlier)))

    @on_spark()
    def coarsen(self: Self, k: int) -> Self:
        """As `TopicModel.coarsen`."""
        return self._holding(self._topics.coarsen(k))

    @property
    def tree(self) -> Tree:
        """As `TopicModel.tree`."""
        return self._topics.tree

    @on_spark()
    def mergeTopics(self: Self, topics: Iterable[int]) -> Self:
        """As `TopicModel.merge_topics`."""
        return self._holding(self._topics.merge_topics(topics))

    @on_spark()
    def dropTopics(self: Self, topics: Iterable[int]) -> Self:
        """As `TopicModel.drop_topics`."""
        return self._holding(self._topics.drop_topics(topics))

    @on_spark()
    def splitTopic(self: Self, topic: int, dataset: DataFrame, parts: int = 2) -> Self:
        """As `TopicModel.split_topic`, with the passes on the executors."""
        return self._holding(self._topics.split_topic(topic, self._documents(dataset), parts))

    @on_spark()
    def addTopic(
        self: Self, words: str | Iterable[str], dataset: DataFrame, name: str | None = None
    ) -> Self:
        """As `TopicModel.add_topic`, with the passes on the executors."""
        return self._holding(self._topics.add_topic(words, self._documents(dataset), name))

    @on_spark()
    def applyEdits(self: Self, path: str) -> Self:
        """As `TopicModel.apply_edits`."""
        return self._holding(self._topics.apply_edits(path))

    @on_spark()
    def dropWords(self: Self, words: str | Iterable[str]) -> Self:
        """As `TopicModel.drop_words`."""
        return self._holding(self._topics.drop_words(words))
