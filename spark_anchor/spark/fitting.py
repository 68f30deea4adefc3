"""Fit on a DataFrame."""

from collections.abc import Iterable

from pyspark.sql import DataFrame

from spark_anchor.errors import InputError
from spark_anchor.model.fitting import fit_corpus
from spark_anchor.model.seeds import read_seeds
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.progress import Stages
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.spark.counting import count_documents
from spark_anchor.spark.failures import input_errors_unwrapped
from spark_anchor.spark.files import HadoopFiles


def fit_frame(
    frame: DataFrame,
    column: str,
    vocabulary: Iterable[str] | None,
    settings: FitSettings,
    stages: Stages,
) -> TopicModel:
    if frame.isStreaming:
        raise InputError("A stream cannot be fitted. Fit on a batch, and transform the stream.")
    read = lambda path: HadoopFiles(frame.sparkSession).read(path)  # noqa: E731
    seeds = read_seeds(settings.seed_words, read, settings.k)
    with input_errors_unwrapped():
        with stages("counts", "Counting words"):
            lexicon, corpus = count_documents(
                frame,
                column,
                vocabulary,
                settings,
                seed=settings.seed,
                drop_duplicates=settings.drop_duplicates,
            )
        with corpus:
            return fit_corpus(corpus, lexicon, settings, seeds, stages)
