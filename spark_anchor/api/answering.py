"""The methods of TopicModel that read documents and leave the model as it is."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa
from numpy.typing import ArrayLike

from spark_anchor.api.annotating import annotate
from spark_anchor.api.similarity import find_similar, infer_columns
from spark_anchor.corpus.documents import DocumentsLike, as_documents
from spark_anchor.infer.evaluation import Evaluation, evaluate_model
from spark_anchor.infer.labels import add_labels, find_label_schema
from spark_anchor.infer.predictor import DEFAULT_INFERENCE, Predictor
from spark_anchor.infer.solver import in_full
from spark_anchor.settings.comparing import CompareSettings
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.settings.sampling import SampleSettings
from spark_anchor.settings.signatures import takes
from spark_anchor.settings.updating import LabelSettings
from spark_anchor.topics.model import Model

if TYPE_CHECKING:
    import pandas as pd
    from typing_extensions import Unpack

    from spark_anchor.api.sampling import Rows
    from spark_anchor.sampling.mix import MixLike
    from spark_anchor.settings import keywords


class Answering(Model):
    """Documents are strings, lists of tokens, or a matrix of counts with a row for each."""

    @cached_property
    def predictor(self) -> Predictor:
        """Internal: what the answers have in common."""
        return Predictor(self.cast_to(Model))  # With no cycle, a model is freed at once.

    @takes(InferenceSettings)
    def infer(self, documents: DocumentsLike, **options: "Unpack[keywords.Inference]") -> pa.Table:
        """Find each document's mixture of topics.

        Args:
            documents: Strings, lists of tokens, or a matrix of counts.

        Returns:
            A row for each document, with `topicDistribution`, `topTopic`, `topicId`, `knownTokens`
            and `unknownTokens`. Other kinds of `inference` add more columns.
        """
        settings = InferenceSettings.from_keywords(options) if options else DEFAULT_INFERENCE
        return infer_columns(self.predictor, documents, settings)

    def label(
        self, documents: DocumentsLike, min_confidence: float | None = 0.25
    ) -> "pd.DataFrame":
        """Give each document one topic.

        Args:
            documents: As for `infer`. A Series' index is kept.
            min_confidence: A document of less confidence, from 0 to 1, gets no topic.

        Returns:
            A row for each document, with `label`, `topTopic`, `topicId` and `confidence`. A model
            with categories adds `category`, and `confidence` is then the chance that it is right.
        """
        import pandas as pd

        settings = LabelSettings.from_keywords({"min_confidence": min_confidence})
        table = add_labels(self.predictor, as_documents(documents), settings).collect()
        names = find_label_schema(self).names
        table = table.select(range(table.num_columns - len(names), table.num_columns))
        table = table.rename_columns(names)
        frame = table.to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get)
        return frame.set_index(documents.index) if isinstance(documents, pd.Series) else frame

    @takes(SampleSettings, without=("size",))
    def sample(
        self,
        table: "Rows",
        size: int,
        mix: "MixLike" = "even",
        *,
        text_col: str = "text",
        **options: "Unpack[keywords.Sample]",
    ) -> "Rows":
        """Choose rows so that their labels have a given mix. It warns of topics that fall short.

        Args:
            table: A pandas or Arrow table of the documents and their columns, or the documents.
            size: How many rows to take, or tokens if that is the `unit`.
            mix: "even", or shares by the topics' numbers or names, or by categories.
            text_col: The column of documents.

        Returns:
            The chosen rows, in their order and form, with every column and any index.
        """
        from spark_anchor.api.sampling import sample_table

        settings = SampleSettings.from_keywords({"size": size, **options})
        return sample_table(self, table, mix, settings, text_col)

    def sparsity(
        self, documents: DocumentsLike, alpha: ArrayLike | None = None, epsilon: float | None = None
    ) -> pa.Table:
        """Bound the shares of each document's optimal `map` mixture.

        Args:
            documents: As for `infer`.
            alpha: A prior in place of the model's.
            epsilon: The least share of a topic.

        Returns:
            Each document's `kappa`, and the bounds between which no optimal share lies.
        """
        from spark_anchor.infer.map.sparsity import sparsity_bounds

        settings = InferenceSettings.from_keywords({"alpha": alpha, "epsilon": epsilon})
        counter = self.predictor.counter
        pieces = counter.split(as_documents(documents).prepare_for_pass().batches())
        counts = (counter.count(piece).known for piece, _ in pieces)
        word_topic = in_full(self.topics.probabilities.prepare_for_solver())
        bounds = sparsity_bounds(word_topic, self.alpha, settings, counts)
        return pa.table({name: pa.array(each, from_pandas=True) for name, each in bounds.items()})

    def evaluate(
        self, documents: DocumentsLike, categories: Iterable[object] | None = None
    ) -> Evaluation:
        """Score the model.

        Args:
            documents: Documents that the fit should not have seen.
            categories: A tag for some of them, as for `fit_topics`, to check the model's by.

        Returns:
            The perplexity, the coherence and the like, of the model and of each topic. With tags,
            its `categories` has the accuracy, and each category's recall and precision.
        """
        given = as_documents(documents)
        return evaluate_model(self, annotate(given, categories) or given)

    @takes(InferenceSettings)
    def similar_documents(
        self,
        documents: DocumentsLike | pa.Table,
        query: object,
        top: int = 10,
        **options: "Unpack[keywords.Inference]",
    ) -> "pd.DataFrame":
        """Find the documents that are most like a query, by its own words and by its meaning.

        Args:
            documents: As for `infer`. A Series' index is kept. Given what `infer` returned, the
                search compares only mixtures.
            query: A few words, a document, or the position of one.
            top: How many to find.

        Returns:
            The nearest first, with `row`, a `distance` from 0 to 1, `topTopic`, `topicId` and
            `text`.
        """
        settings = InferenceSettings.from_keywords(options)
        return find_similar(self.predictor, documents, query, top, settings)

    @takes(CompareSettings)
    def compare(
        self,
        table: "pd.DataFrame | pa.Table",
        by: str | None = None,
        over: str | None = None,
        cluster: str | None = None,
        controls: Iterable[str] = (),
        baseline: object = None,
        *,
        text_col: str = "text",
        **options: "Unpack[keywords.Compare]",
    ) -> "pd.DataFrame":
        """Compare the topics' prevalence between groups or periods. Each document weighs the same.

        Args:
            table: The documents with their other columns.
            by: The column of groups.
            over: The column of dates.
            cluster: The column of sources whose documents are not independent.
            controls: Columns to hold constant.
            baseline: The group that the others are compared with.
            text_col: The column of documents.

        Returns:
            Each topic's share and its difference from the baseline, with intervals of 95%, and a
            `q` that allows for the many tests. A model with categories adds each `volume` in
            documents, and needs no groups or periods.
        """
        from spark_anchor.effects.comparing import compared

        named = {"by": by, "over": over, "cluster": cluster, "controls": controls}
        settings = CompareSettings.from_keywords({**named, "baseline": baseline, **options})
        return compared(self, table, settings, text_col).to_pandas()

    def words_by_group(
        self,
        table: "pd.DataFrame | pa.Table",
        by: str,
        topic: int,
        top: int | None = 15,
        *,
        text_col: str = "text",
    ) -> "pd.DataFrame":
        """Find the words of a topic that each group uses more than the rest do.

        Args:
            table: The documents with their other columns.
            by: The column of groups.
            topic: The topic's number.
            top: How many words to give for each group. None gives all that were tested.
            text_col: The column of documents.

        Returns:
            A row for each group and word, the surest first.
        """
        from spark_anchor.effects.words import favoured_words

        return favoured_words(self, table, by, topic, top, text_col).to_pandas()

    def stability(self, documents: DocumentsLike, runs: int = 5, seed: int = 0) -> "pd.DataFrame":
        """Measure how well each topic recurs in fits of resamples.

        Args:
            documents: Those that the model was fitted on.
            runs: How many resamples to fit.
            seed: It chooses the resamples.

        Returns:
            A row for each topic. `stability` is the mean cosine with its match, and `recurs` is
            the share of the fits in which that is 0.8 or more.
        """
        from spark_anchor.train.stability import measure_stability

        return measure_stability(self, as_documents(documents), runs, seed).to_pandas()
