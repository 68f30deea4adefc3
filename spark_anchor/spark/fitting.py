"""Fit, or sweep values of k, on a DataFrame."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pyspark.sql import DataFrame

from spark_anchor.errors import InputError
from spark_anchor.learn.corpus import Corpus
from spark_anchor.model.counting import Lexicon
from spark_anchor.model.fitting import fit_corpus
from spark_anchor.model.seeds import read_seeds
from spark_anchor.model.sweep import Sweep, sweep_corpus
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.progress import Stages
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.spark.counting import count_documents
from spark_anchor.spark.failures import input_errors_unwrapped
from spark_anchor.spark.files import HadoopFiles


@dataclass(frozen=True)
class FrameFit:
    frame: DataFrame
    column: str
    vocabulary: Iterable[str] | None
    settings: FitSettings
    stages: Stages

    def model(self) -> TopicModel:
        seeds = read_seeds(self.settings.seed_words, self._read, self.settings.k)
        with self.counted() as (lexicon, corpus):
            return fit_corpus(corpus, lexicon, self.settings, seeds, self.stages)

    def sweep(self, sizes: tuple[int, ...]) -> Sweep:
        seeds = read_seeds(self.settings.seed_words, self._read, sizes[0])
        with self.counted() as (lexicon, corpus):
            return sweep_corpus(corpus, lexicon, self.settings, seeds, sizes, self.stages)

    @contextmanager
    def counted(self) -> Iterator[tuple[Lexicon, Corpus]]:
        if self.frame.isStreaming:
            raise InputError("A stream cannot be fitted. Fit on a batch, and transform the stream.")
        with input_errors_unwrapped():
            with self.stages("counts", "Counting words"):
                lexicon, corpus = count_documents(
                    self.frame,
                    self.column,
                    self.vocabulary,
                    self.settings,
                    seed=self.settings.seed,
                    drop_duplicates=self.settings.drop_duplicates,
                )
            with corpus:
                yield lexicon, corpus

    def _read(self, path: str) -> bytes:
        return HadoopFiles(self.frame.sparkSession).read(path)
