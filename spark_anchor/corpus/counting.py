"""From documents of any kind to a lexicon and a cached corpus of counts."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TypeVar

from spark_anchor.corpus.counting_text import count_text
from spark_anchor.corpus.counting_vectors import count_vectors
from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.lexicon import Lexicon
from spark_anchor.runtime.progress import log, stage
from spark_anchor.settings.fitting import SketchSettings
from spark_anchor.text.tokenizer import Tokenizer

AnySettings = TypeVar("AnySettings", bound=SketchSettings)


@contextmanager
def count_documents(
    documents: Documents,
    settings: SketchSettings,
    tokenizer: Tokenizer | None = None,
    words: list[str] | None = None,
) -> Iterator[tuple[Lexicon, Corpus]]:
    """Count documents, and keep the counts cached while the block lasts.

    Args:
        documents: Text, lists of tokens, or counts.
        settings: The options that choose the tokeniser and the words.
        tokenizer: The rules to read by, if they are not to be chosen and learned.
        words: The only words to count, if they are not to be chosen.
    """
    with stage("counts", "Counting words"), ExitStack() as scratch:
        if documents.kind == "counts":
            lexicon, corpus = count_vectors(documents, settings, tokenizer, words)
        else:
            lexicon, corpus = count_text(documents, settings, tokenizer, words, scratch)
        if near_duplicates := corpus.census.near_duplicates:
            log.info(
                f"  {near_duplicates:,} near-copies of other documents are left out of the fit"
            )
    with corpus:
        yield lexicon, corpus


def lift_filters(settings: AnySettings, has_tokenizer: bool, has_words: bool) -> AnySettings:
    """Return settings with only the filters that were asked for, and none if words are given."""
    if has_tokenizer:  # The files that its stop words came from may be gone.
        settings = replace(settings, language=None, stop_words=None)
    if has_words:
        settings = replace(settings, min_df=None, max_df=None, vocab_size=None)
    return replace(settings, min_df=settings.min_df or 1, max_df=settings.max_df or 1.0)
