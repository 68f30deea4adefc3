"""Count a DataFrame's documents, and fit or sweep values of k on them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pyspark.sql import DataFrame

from spark_anchor.corpus.counting import given_words
from spark_anchor.errors import InputError
from spark_anchor.fit.fitting import fit_corpus
from spark_anchor.fit.seeds import read_seeds
from spark_anchor.fit.sweep import Sweep, sweep_corpus
from spark_anchor.model.sources import Counted
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.runtime.progress import Stages
from spark_anchor.settings.fitting import FitSettings, SketchSettings
from spark_anchor.spark.columns import document_column
from spark_anchor.spark.counting import count_documents
from spark_anchor.spark.failures import input_errors_unwrapped
from spark_anchor.spark.files import session_files
from spark_anchor.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class FrameSource:
    """Implements `model.sources.Source`."""

    frame: DataFrame
    column: str
    vocabulary: Iterable[str] | None
    stages: Stages

    @contextmanager
    def __call__(
        self,
        settings: SketchSettings,
        tokenizer: Tokenizer | None = None,
        words: list[str] | None = None,
    ) -> Iterator[Counted]:
        if self.frame.isStreaming:
            raise InputError("A stream cannot be fitted. Fit on a batch, and transform the stream.")
        is_counts = document_column(self.frame, self.column)[1] == "counts"
        if is_counts and words and given_words(self.vocabulary or words) != words:
            raise InputError(
                "These Vectors count other words than the sketch or the model has. Make them with "
                "the same CountVectorizerModel, or give the text or its tokens."
            )
        vocabulary = words or self.vocabulary
        with input_errors_unwrapped():
            with self.stages("counts", "Counting words"):
                lexicon, corpus = count_documents(
                    self.frame,
                    self.column,
                    vocabulary,
                    settings,
                    seed=settings.seed,
                    drop_duplicates=settings.drop_duplicates,
                    tokenizer=tokenizer,
                )
            with corpus:
                yield Counted(lexicon, corpus, is_counts or vocabulary is not None)

    def fit(self, settings: FitSettings, earlier: Sequence[TopicModel] = ()) -> TopicModel:
        seeds = read_seeds(settings.seed_words, self._read, settings.k)
        with self(settings) as (lexicon, corpus, _):
            return fit_corpus(corpus, lexicon, settings, seeds, self.stages, earlier)

    def sweep(self, settings: FitSettings, sizes: tuple[int, ...]) -> Sweep:
        seeds = read_seeds(settings.seed_words, self._read, sizes[0])
        with self(settings) as (lexicon, corpus, _):
            return sweep_corpus(corpus, lexicon, settings, seeds, sizes, self.stages)

    def _read(self, path: str) -> bytes:
        return session_files(self.frame.sparkSession).read(path)
