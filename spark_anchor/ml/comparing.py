"""The methods of AnchorLDAModel that a study needs. The executors make all the passes."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame

from spark_anchor.api.topic_model import TopicModel
from spark_anchor.corpus.documents import Documents
from spark_anchor.effects.comparing import compared
from spark_anchor.effects.words import favoured_words
from spark_anchor.ml.params import camel, on_spark
from spark_anchor.settings.comparing import CompareSettings
from spark_anchor.settings.signatures import takes
from spark_anchor.spark.context import small_frame
from spark_anchor.train.stability import measure_stability

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords


class Comparing:
    # From AnchorLDAModel and its other bases.
    _topics: TopicModel
    _documents: Callable[..., Documents]

    @takes(CompareSettings, spelling=camel)
    @on_spark()
    def compare(
        self,
        dataset: DataFrame,
        by: str | None = None,
        over: str | None = None,
        cluster: str | None = None,
        controls: Iterable[str] = (),
        baseline: Any = None,
        **options: "Unpack[keywords.CompareParams]",
    ) -> DataFrame:
        """Compare the topics' prevalence between groups or periods, on the executors.

        Args:
            dataset: The documents with their other columns.
            by: The column of groups.
            over: The column of dates.
            cluster: The column of sources whose documents are not independent.
            controls: Columns to hold constant.
            baseline: The group that the others are compared with.

        Returns:
            The rows that `TopicModel.compare` gives.
        """
        by_camel = {camel(name): name for name in CompareSettings.names()}
        named = {"by": by, "over": over, "cluster": cluster, "controls": controls}
        named |= {by_camel.get(name, name): value for name, value in options.items()}  # type: ignore[misc]
        settings = CompareSettings.from_keywords(named | {"baseline": baseline})
        return small_frame(compared(self._topics, self._documents(dataset), settings))

    @on_spark()
    def wordsByGroup(
        self, dataset: DataFrame, by: str, topic: int, top: int | None = 15
    ) -> DataFrame:
        """Find the words of a topic that each group uses more than the rest do.

        Args:
            dataset: The documents with their other columns.
            by: The column of groups.
            topic: The topic's number.
            top: How many words to give for each group. None gives all that were tested.

        Returns:
            A row for each group and word, the surest first.
        """
        return small_frame(favoured_words(self._topics, self._documents(dataset), by, topic, top))

    @on_spark()
    def stability(self, dataset: DataFrame, runs: int = 5, seed: int = 0) -> DataFrame:
        """Measure how well each topic recurs in fits of resamples.

        Args:
            dataset: The documents that the model was fitted on.
            runs: How many resamples to fit.
            seed: It chooses the resamples.

        Returns:
            The rows that `TopicModel.stability` gives.
        """
        return small_frame(measure_stability(self._topics, self._documents(dataset), runs, seed))
