"""The methods of AnchorLDAModel that explore a corpus."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
import pyarrow as pa
from pyspark.ml.linalg import Vector
from pyspark.sql import DataFrame, Row

from spark_anchor.api.notebook import render_topics
from spark_anchor.api.similarity import measure_distances
from spark_anchor.api.topic_model import TopicModel, open_model
from spark_anchor.corpus.documents import Documents
from spark_anchor.errors import InputError
from spark_anchor.infer.features import FeatureReader
from spark_anchor.infer.search import prepare_search, read_query, wrap_query
from spark_anchor.ml.params import camel, on_spark
from spark_anchor.report.reporting import build_report
from spark_anchor.report.result import Report
from spark_anchor.sampling.describing import name_ids
from spark_anchor.sampling.drawing import draw_sample
from spark_anchor.sampling.mix import MixLike, check_mix
from spark_anchor.settings.base import checked, whole
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.settings.language_model import LanguageModel
from spark_anchor.settings.report import ReportSettings
from spark_anchor.settings.sampling import SampleSettings
from spark_anchor.settings.signatures import takes
from spark_anchor.spark.columns import named
from spark_anchor.spark.context import small_frame
from spark_anchor.spark.dataset import SparkDataset

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords

Self = TypeVar("Self", bound="Exploration")
Measure = Callable[[pa.Array], pa.Table]  # from a column to the distances of its rows


class Exploration:
    # From AnchorLDAModel and its other bases.
    _topics: TopicModel
    _value: Callable[[str], Any]
    _settings: Callable[..., Any]
    _input_column: Callable[[list[str]], str]
    _documents: Callable[..., Documents]
    _holding: Callable[..., Any]
    transform: Callable[..., DataFrame]

    @takes(ReportSettings, spelling=camel)
    @on_spark()
    def report(
        self,
        dataset: DataFrame | None = None,
        idCol: str | None = None,
        *,
        earlier: Any = None,
        **options: "Unpack[keywords.ReportParams]",
    ) -> Report:
        """Report on the model, with the options of `spark-anchor report`, such as `timeCol`.

        Args:
            dataset: The documents with their other columns.
            idCol: The column of ids.
            earlier: A model or its path. The page then shows what has changed.

        Returns:
            A report to save, to show in a notebook, or to take tables from.
        """
        by_camel = {camel(name): name for name in ReportSettings.names()}
        settings = ReportSettings.from_keywords({by_camel.get(n, n): v for n, v in options.items()})
        earlier = None if earlier is None else open_model(earlier)
        if dataset is None:
            return build_report(self._topics, None, settings, earlier)
        documents = self._documents(dataset)
        id_column = idCol or ("id" if "id" in map(str.lower, dataset.columns) else None)
        return build_report(
            self._topics, replace(documents, id_column=id_column), settings, earlier
        )

    def renameTopics(self: Self, names: Mapping[int, str | None]) -> Self:
        """Give topics names.

        Args:
            names: The new names, by the topics' numbers. None takes a name away.

        Returns:
            This model, which is changed, as by a setter.
        """
        self._topics = self._topics.rename_topics(names)
        return self

    @on_spark()
    def nameTopics(
        self: Self,
        function: LanguageModel | Callable[[list[str], list[str]], str | None],
        dataset: DataFrame | None = None,
    ) -> Self:
        """Let a language model or a function name the topics, as `TopicModel.name_topics` does.

        Args:
            function: It runs on the driver, and gets each topic's terms and passages.
            dataset: The documents in which the executors find typical passages.

        Returns:
            A new model.
        """
        documents = None if dataset is None else self._documents(dataset)
        return self._holding(self._topics.name_topics(function, documents))

    @property
    def droppedWords(self) -> dict[str, str]:
        """Each word that the fit left out, with the cause."""
        return self._topics.dropped_words

    @on_spark()
    def topicsOfWords(self, words: str | Iterable[str] | None = None) -> DataFrame:
        """Find the topics that words belong to.

        Args:
            words: Words in any of their forms. By default, the whole vocabulary.

        Returns:
            A row for each word, with p(topic | word) as `topicDistribution`.
        """
        return small_frame(self._topics.topics_of_words(words))

    @on_spark()
    def similarDocuments(self, dataset: DataFrame, document: Any, top: int = 10) -> DataFrame:
        """Find the rows that are most like a query, by its own words and by its meaning.

        Args:
            dataset: The rows. If they have mixtures and no documents, only those are compared.
            document: A text, a token list, a count Vector or a Row of the dataset.
            top: How many to find.

        Returns:
            The nearest first, with the columns of `transform` and a `distance` from 0 to 1.
        """
        top = checked("top", whole(1, 2**31 - 1), top)
        prefix = self._value("outputPrefix")
        mixtures = prefix + self._value("topicDistributionCol")
        distance = prefix + "distance"
        names = list(map(str.lower, dataset.columns))
        if distance.lower() in names:
            raise InputError(f"The input already has a column {distance!r}. Rename or drop it.")
        has_mixtures = mixtures in dataset.columns
        # A Row with a mixture and no document can be compared by nothing else.
        lacks_query = isinstance(document, Row) and self._unpack_query(document) is None
        lacks_documents = self._input_column(dataset.columns).lower() not in names
        if lacks_query and not has_mixtures:
            dataset = self.transform(dataset)
            has_mixtures = True
        if has_mixtures and (lacks_documents or lacks_query):
            if f"{prefix}knownTokens" in dataset.columns:  # The others have only the prior.
                dataset = dataset.where(named(f"{prefix}knownTokens") > 0)
            column = mixtures
            measure: Measure = partial(measure_distances, self._mixture_of(document, mixtures))
        else:
            documents = self._documents(dataset)
            column = documents.column
            measure = self._prepare_search(documents, document)
        schema = pa.schema({distance: pa.float64()})
        measured = SparkDataset(dataset).with_columns(measure, column, schema).frame
        # The filter comes after the limit, or else Spark would measure each row twice.
        nearest = measured.orderBy(named(distance).asc_nulls_last()).limit(top)
        nearest = nearest.where(named(distance).isNotNull())
        if not has_mixtures:
            nearest = self.transform(nearest)
        others = (named(name) for name in nearest.columns if name != distance)
        return nearest.select(*others, named(distance)).orderBy(named(distance))

    @takes(SampleSettings, spelling=camel, without=("size",))
    @on_spark()
    def sample(
        self,
        dataset: DataFrame,
        size: int,
        mix: MixLike = "even",
        idCol: str | None = None,
        **options: "Unpack[keywords.SampleParams]",
    ) -> DataFrame:
        """Choose rows so that their labels have a given mix, as `TopicModel.sample` does.

        Args:
            dataset: The documents with their other columns.
            size: How many rows to take, or tokens if that is the `unit`.
            mix: "even", or shares by the topics' numbers or names, or by categories.
            idCol: The column of ids, which decides among copies. By default it is any named id.

        Returns:
            The chosen rows, with every column. They are cached until you unpersist them.
        """
        by_camel = {camel(name): name for name in SampleSettings.names()}
        given = {by_camel.get(name, name): value for name, value in options.items()}
        settings = SampleSettings.from_keywords({"size": size, **given})
        documents = name_ids(self._documents(dataset), idCol)
        with draw_sample(documents, check_mix(self._topics, mix), settings) as sample:
            chosen = cast(SparkDataset, sample.documents.rows.cache()).frame
            chosen.count()  # The caches that they come from end with this block.
        return chosen

    @on_spark()
    def toPyldavis(self, dataset: DataFrame, **options: Any) -> Any:
        """Prepare the page of pyLDAvis, with the pass on the executors.

        Args:
            dataset: The documents, in the column that `inputCol` names.
            **options: Those of `pyLDAvis.prepare`.

        Returns:
            pyLDAvis's PreparedData.
        """
        return self._topics.to_pyldavis(self._documents(dataset), **options)

    def toMlflow(self, name: str = "topics", **options: Any) -> Any:
        """Log a pyfunc in MLflow's active run, with this model's Params of inference.

        Args:
            name: The logged model's name.
            **options: Those of `mlflow.pyfunc.log_model`.

        Returns:
            MLflow's ModelInfo.
        """
        return self._topics.to_mlflow(name, vars(self._settings(InferenceSettings)), **options)

    def _repr_html_(self) -> str:
        return render_topics(self._topics)

    def _prepare_search(self, documents: Documents, document: Any) -> Measure:
        predictor = self._topics.predictor
        settings = self._settings(InferenceSettings)
        query = read_query(FeatureReader(predictor, settings), self._unpack_query(document))
        return prepare_search(predictor, documents, query, settings)

    def _unpack_query(self, document: Any) -> object:
        if isinstance(document, Row):
            row = document.asDict()
            document = row.get(self._input_column(list(row)))
        return document.toArray() if isinstance(document, Vector) else document

    def _mixture_of(self, document: Any, mixtures: str) -> np.ndarray:
        if isinstance(document, Row) and mixtures in document.asDict():
            return np.array(list(document[mixtures]))
        documents = wrap_query(self._unpack_query(document))
        inferred = self._topics.infer(documents, **vars(self._settings(InferenceSettings)))
        if not inferred["knownTokens"][0].as_py():
            raise InputError(
                "The document has no word that the model knows, so nothing is like it. Give a "
                "text, a token list, a count Vector, or a Row of the dataset."
            )
        return np.array(inferred["topicDistribution"][0].as_py())
