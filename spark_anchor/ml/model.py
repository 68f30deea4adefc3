"""AnchorLDAModel: a TopicModel with the methods of MLlib's LDAModel."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa
from pyspark.ml import Model
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import DenseMatrix, DenseVector
from pyspark.ml.util import MLReadable, MLWritable
from pyspark.sql import DataFrame, SparkSession

from spark_anchor.api.annotating import name_annotations
from spark_anchor.api.importing import name_words
from spark_anchor.api.topic_model import TopicModel
from spark_anchor.dataset.base import ORIGIN
from spark_anchor.errors import InputError
from spark_anchor.infer.counter import warn_if_mostly_unknown
from spark_anchor.infer.evaluation import BoundScorer, Evaluation
from spark_anchor.infer.labels import add_labels
from spark_anchor.infer.predictor import Inference, sum_tokens
from spark_anchor.ml.comparing import Comparing
from spark_anchor.ml.editing import Editing
from spark_anchor.ml.exploration import Exploration
from spark_anchor.ml.params import SharedParams, camel, on_spark, show_params
from spark_anchor.ml.persistence import ModelReader, ModelWriter
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.settings.ranking import RankSettings
from spark_anchor.settings.signatures import takes
from spark_anchor.settings.updating import LabelSettings
from spark_anchor.spark.columns import named
from spark_anchor.spark.context import small_frame
from spark_anchor.spark.dataset import SparkDataset
from spark_anchor.spark.udf import arrow_udf
from spark_anchor.topics.junk import Junk

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords

_ROWS_TO_JUDGE = 20


class AnchorLDAModel(Model, SharedParams, Exploration, Editing, Comparing, MLReadable, MLWritable):
    """Get one from `AnchorLDA.fit` or `AnchorLDAModel.load`, or wrap any `TopicModel`."""

    def __init__(self, topicModel: TopicModel, **params: "Unpack[keywords.ModelParams]"):
        super().__init__()
        self._topics = topicModel
        self._defaultParamMap[self.getParam("k")] = topicModel.k
        self.setParams(**params)

    @property
    def topicModel(self) -> TopicModel:
        """The same model, for use without Spark."""
        return self._topics

    @property
    def anchors(self) -> list[str | None]:
        """Each topic's anchor word, or None where the topic came from elsewhere."""
        return self._topics.anchors

    @property
    def topicCategories(self) -> list[str | None]:
        """The category that owns each topic, or None where a topic is of none."""
        return self._topics.topic_categories

    @property
    def topicJunk(self) -> list[Junk | None]:
        """The `kind` of junk that each topic looks like and the `reason`, or None for a subject."""
        return self._topics.topic_junk

    @property
    def vocabulary(self) -> list[str]:
        """The terms that the model knows. Setting it is as `setVocabulary`."""
        return self._topics.vocabulary

    @vocabulary.setter
    def vocabulary(self, words: Iterable[str]) -> None:
        self.setVocabulary(words)

    def getVocabulary(self) -> list[str]:
        """Return the terms that the model knows."""
        return self.vocabulary

    def setVocabulary(self, words: Iterable[str]) -> "AnchorLDAModel":
        """Name the words of a model that was fitted on count Vectors.

        Args:
            words: The word of each index.

        Returns:
            This model, which is changed.
        """
        self._topics = name_words(self._topics, words)
        return self

    @takes(InferenceSettings, spelling=camel)
    @on_spark()
    def udf(self, **options: "Unpack[keywords.InferenceParams]") -> Any:
        """Make a UDF for inference. Options, such as `inference`, override the model's Params.

        Returns:
            A UDF from a document to a struct of the inference columns, with plain arrays. For SQL,
            pass it to `spark.udf.register`.
        """
        inference = self._topics.predictor.prepare(self._settings(InferenceSettings, **options))
        return arrow_udf(
            SparkSession.active(), partial(_judged, inference), inference.find_schema()
        )

    @on_spark()
    def _transform(self, dataset: DataFrame) -> DataFrame:
        documents = self._documents(dataset)
        inference = self._topics.predictor.prepare(self._settings(InferenceSettings))
        prefix = self._value("outputPrefix")
        mixture = prefix + self._value("topicDistributionCol")
        if not prefix and self.isSet("topicDistributionCol") and "topTopic" in dataset.columns:
            prefix = f"{mixture}_"  # a second topic model in a pipeline written for MLlib
        added = [
            field.with_name(mixture if field.name == "topicDistribution" else prefix + field.name)
            for field in inference.find_schema()
        ]
        function = partial(_judged, inference)
        result = (
            SparkDataset(dataset).with_columns(function, documents.column, pa.schema(added)).frame
        )
        if self._value("topShares"):
            return result
        return result.withColumn(mixture, array_to_vector(named(mixture)))

    @takes(RankSettings, without=("top",))
    @on_spark()
    def describeTopics(
        self, maxTermsPerTopic: int = 10, **options: "Unpack[keywords.Rank]"
    ) -> DataFrame:
        """Tabulate the topics. `rank` orders terms by "probability", "relevance" or "frex".

        Args:
            maxTermsPerTopic: How many terms to give for each topic.

        Returns:
            MLlib's columns, then terms, anchor, name, prevalence and topicId.
        """
        return small_frame(self._topics.describe_topics(maxTermsPerTopic, **options))

    @on_spark()
    def label(self, dataset: DataFrame, minConfidence: float | None = 0.25) -> DataFrame:
        """Give each row one topic, as `TopicModel.label` does.

        Args:
            dataset: The documents, in the column that `inputCol` names.
            minConfidence: A row of less confidence gets no topic.

        Returns:
            The rows, with `label`, `topTopic`, `topicId` and `confidence`. A model with categories
            adds `category`.
        """
        documents, settings = self._documents(dataset), LabelSettings(min_confidence=minConfidence)  # type: ignore[arg-type]
        prefix = self._value("outputPrefix")
        return cast(
            SparkDataset, add_labels(self._topics.predictor, documents, settings, prefix)
        ).frame

    @on_spark()
    def evaluate(self, dataset: DataFrame, categoryCol: str | None = None) -> Evaluation:
        """Score the model.

        Args:
            dataset: Documents that the fit should not have seen.
            categoryCol: The column with a tag for some rows, to check the model's categories by.

        Returns:
            The perplexity, the coherence and the like, of the model and of each topic. With tags,
            its `categories` has the accuracy, and each category's recall and precision.
        """
        return self._topics.evaluate(name_annotations(self._documents(dataset), categoryCol))

    def logLikelihood(self, dataset: DataFrame) -> float:
        """Bound the likelihood of documents, as MLlib does.

        Args:
            dataset: The documents, in the column that `inputCol` names.

        Returns:
            A lower bound on the log likelihood of the known tokens, given the topics.
        """
        return self._bound(dataset)[0]

    def logPerplexity(self, dataset: DataFrame) -> float:
        """Bound the perplexity of documents, as MLlib does.

        Args:
            dataset: The documents, in the column that `inputCol` names.

        Returns:
            An upper bound on minus the log likelihood of a known token.
        """
        bound, tokens = self._bound(dataset)
        if tokens == 0:
            raise InputError("The documents hold no word that the model knows. Check inputCol.")
        return -bound / tokens

    def topicsMatrix(self) -> DenseMatrix:
        """Return p(word | topic), as words x topics."""
        return DenseMatrix(self.vocabSize(), self._topics.k, self._topics.topic_word.ravel())

    def estimatedDocConcentration(self) -> DenseVector:
        """Return the Dirichlet prior of a document's mixture, with a value for each topic."""
        return DenseVector(self._topics.alpha.copy())

    def vocabSize(self) -> int:
        """Return the number of terms."""
        return len(self.vocabulary)

    def isDistributed(self) -> bool:
        """Return False, since the whole model is on the driver."""
        return False

    def toLocal(self) -> "AnchorLDAModel":
        """Return this model, which is local already."""
        return self

    def getCheckpointFiles(self) -> list[str]:
        """Return an empty list, since a fit writes no checkpoints."""
        return []

    def write(self) -> ModelWriter:
        """Return the writer that saves the model with its Params."""
        return ModelWriter(self)

    @classmethod
    def read(cls) -> ModelReader:
        """Return the reader that loads a saved model."""
        return ModelReader(cls)

    def _holding(self, topics: TopicModel) -> "AnchorLDAModel":
        """A copy with these topics. Params that are given by topic do not carry over to others."""
        copy = AnchorLDAModel(topics)._resetUid(self.uid)
        for param in filter(self.isSet, self.params):
            value = self.getOrDefault(param)
            is_by_topic = param.name == "k" or (param.name == "alpha" and len(value) > 1)
            if not is_by_topic or np.array_equal(topics.topic_ids, self._topics.topic_ids):
                copy._set(**{param.name: value})
        return copy

    def __repr__(self) -> str:
        return f"AnchorLDAModel: uid={self.uid}, k={self._topics.k}, words={self.vocabSize()}"

    @on_spark()
    def _bound(self, dataset: DataFrame) -> list[float]:
        documents = self._documents(dataset)
        sums = BoundScorer(self._topics, documents).add_up(documents)
        return [sums["bound"].item(), sums["tokens"].item()]


def _judged(inference: Inference, documents: pa.Array) -> pa.Table:
    """A lazy DataFrame cannot warn its caller, so each task's first batch warns in its own log."""
    table = inference(documents)
    if ORIGIN.get()[0] == 0 and len(documents) >= _ROWS_TO_JUDGE:
        warn_if_mostly_unknown(*sum_tokens(table))
    return table


show_params(AnchorLDAModel)
