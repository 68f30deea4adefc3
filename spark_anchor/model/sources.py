"""Documents that are counted only once it is known how: in this process, or on executors."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.counting import Lexicon, count_documents
from spark_anchor.corpus.counts import Corpus, MatrixCorpus
from spark_anchor.corpus.documents import as_documents, checked_vocabulary
from spark_anchor.corpus.hashing import word_keys
from spark_anchor.runtime.progress import Stages
from spark_anchor.settings.fitting import SketchSettings
from spark_anchor.text.bags import Bags
from spark_anchor.text.tokenizer import Tokenizer


class Counted(NamedTuple):
    lexicon: Lexicon
    corpus: Corpus
    fixed_vocabulary: bool  # it was given, and not chosen by frequency


class Source(Protocol):
    def __call__(
        self,
        settings: SketchSettings,
        tokenizer: Tokenizer | None = None,
        words: list[str] | None = None,
    ) -> AbstractContextManager[Counted]:
        """Count with this tokeniser and only these words, or else as the settings say."""


@dataclass(frozen=True)
class LocalSource:
    documents: Any
    vocabulary: Iterable[str] | None
    stages: Stages

    @contextmanager
    def __call__(
        self,
        settings: SketchSettings,
        tokenizer: Tokenizer | None = None,
        words: list[str] | None = None,
    ) -> Iterator[Counted]:
        with self.stages("counts", "Counting words"):
            documents = as_documents(self.documents)
            if words and sp.issparse(documents) and self.vocabulary is not None:
                names = checked_vocabulary(self.vocabulary, documents.shape[1])
                documents = Bags(pa.array(names), documents).counts_in(pa.array(words))
            vocabulary = words or self.vocabulary
            lexicon, counts = count_documents(documents, vocabulary, settings, tokenizer)
            keys = word_keys(lexicon.words, settings.seed)
            corpus = MatrixCorpus(counts, keys, settings.drop_duplicates)
        yield Counted(lexicon, corpus, vocabulary is not None or sp.issparse(documents))


def count_lightly(
    source: Source,
    settings: SketchSettings,
    tokenizer: Tokenizer | None = None,
    words: list[str] | None = None,
) -> AbstractContextManager[Counted]:
    """Apply only the filters that were asked for, and none to given `words`."""
    if tokenizer:  # the files that its stop words came from may be gone
        settings = replace(settings, language=None, stop_words=None)
    if words:
        settings = replace(settings, min_df=None, max_df=None, vocab_size=None)
    settings = replace(settings, min_df=settings.min_df or 1, max_df=settings.max_df or 1.0)
    return source(settings, tokenizer, words)
