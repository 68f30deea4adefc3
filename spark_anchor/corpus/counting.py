"""From documents to a tokeniser, a vocabulary and counts, in this process."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.corpus.documents import as_documents, checked_vocabulary
from spark_anchor.errors import InputError
from spark_anchor.runtime.threads import thread_count
from spark_anchor.settings.words import WordSettings
from spark_anchor.storage.files import ArrowFiles
from spark_anchor.text.bags import Bags, moved, slices
from spark_anchor.text.languages import EVIDENCE_WORDS
from spark_anchor.text.stop_words import TokenizerChoice
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.vocabulary import (
    choose_words,
    frequency_limits,
    most_frequent,
    summed_frequencies,
)


@dataclass(frozen=True)
class Lexicon:
    """How a model reads documents."""

    tokenizer: Tokenizer
    words: list[str]


def count_documents(
    documents: Any,
    vocabulary: Iterable[str] | None,
    settings: WordSettings,
    tokenizer: Tokenizer | None = None,
) -> tuple[Lexicon, sp.csr_matrix]:
    documents = as_documents(documents)
    is_text = not sp.issparse(documents) and pa.types.is_large_string(documents.type)
    choice = TokenizerChoice(settings, is_text, ArrowFiles().read, tokenizer)
    if sp.issparse(documents):
        words = checked_vocabulary(vocabulary, documents.shape[1])
        if not filters_columns(settings):
            return Lexicon(choice.first, words), documents
        frequencies = np.bincount(documents.indices, minlength=documents.shape[1])
        tokenizer, kept = kept_columns(choice, words, frequencies, documents.shape[0], settings)
        return Lexicon(tokenizer, words), only_columns(documents, kept)

    with ThreadPoolExecutor(thread_count()) as pool:

        def counted(tokenizer: Tokenizer) -> tuple[list[Bags], pa.Table]:
            bags = list(pool.map(tokenizer, slices(documents)))
            return bags, summed_frequencies([part.document_frequencies() for part in bags])

        bags, table = counted(choice.first)
        tokenizer = settled(choice, table)
        if is_text and tokenizer.own_rules != choice.first.own_rules:
            bags, table = counted(tokenizer)
        if vocabulary is None:
            chosen = chosen_words(table, tokenizer, len(documents), settings)
        else:
            chosen = pa.array(given_words(vocabulary), pa.large_string())
        columns = countable(chosen, tokenizer)
        counts = sp.vstack(list(pool.map(lambda part: part.counts_in(columns), bags)), "csr")
    return Lexicon(tokenizer, chosen.to_pylist()), counts


def countable(words: pa.Array, tokenizer: Tokenizer) -> pa.Array:
    """Blank out stop words: bags made before the language was known still hold them."""
    return pc.if_else(tokenizer.stops(words), pa.scalar(None, words.type), words)


def given_words(vocabulary: Any) -> list[str]:
    """A vocabulary given with text or tokens is used as it is."""
    vocabulary = vocabulary if hasattr(vocabulary, "__len__") else list(vocabulary)
    return checked_vocabulary(vocabulary, len(vocabulary))


def require_words(documents: int, words: int) -> None:
    if documents == 0:
        raise InputError("There are no documents. Check the input, and any filter on it.")
    if words == 0:
        raise InputError(
            f"None of the {documents:,} documents holds a word, once stop words are left out. "
            "Check that --text-col names the text, or pass --stop-words none."
        )


def filters_columns(settings: WordSettings) -> bool:
    """Counts are taken as they are, unless a filter is asked for."""
    asked = settings.stop_words, settings.min_df, settings.max_df, settings.vocab_size
    return any(value is not None for value in (*asked, settings.language))


def kept_columns(
    choice: TokenizerChoice,
    words: list[str],
    frequencies: np.ndarray,
    documents: int,
    settings: WordSettings,
) -> tuple[Tokenizer, np.ndarray]:
    """Which columns of given counts pass the filters that were asked for."""
    table = pa.table({"word": words, "df": frequencies}).filter(frequencies > 0)
    tokenizer = settled(choice, table)
    only_asked = WordSettings(
        min_df=1 if settings.min_df is None else settings.min_df,
        max_df=1.0 if settings.max_df is None else settings.max_df,
        vocab_size=settings.vocab_size or max(2, len(frequencies)),
    )
    chosen = set(chosen_words(table, tokenizer, documents, only_asked).to_pylist())
    return tokenizer, np.array([word in chosen for word in words])


def only_columns(counts: sp.csr_matrix, kept: np.ndarray) -> sp.csr_matrix:
    """Empty the other columns, so that size and indices stay as the caller knows them."""
    return moved(counts, np.where(kept, np.arange(len(kept)), -1), len(kept)).sorted_indices()


def settled(choice: TokenizerChoice, frequencies: pa.Table) -> Tokenizer:
    if not choice.detects:
        return choice.first
    top = most_frequent(frequencies, EVIDENCE_WORDS).to_pydict()
    return choice.settled(dict(zip(top["word"], top["df"], strict=True)))


def without_stop_words(frequencies: pa.Table, tokenizer: Tokenizer) -> pa.Table:
    return frequencies.filter(pc.invert(tokenizer.stops(frequencies["word"])))


def chosen_words(
    frequencies: pa.Table, tokenizer: Tokenizer, documents: int, settings: WordSettings
) -> pa.Array:
    frequencies = without_stop_words(frequencies, tokenizer)
    require_words(documents, len(frequencies))
    levels, words = np.unique(frequencies["df"].to_numpy(), return_counts=True)
    limits = frequency_limits(levels, words, documents, settings)
    return choose_words(frequencies, limits, settings.vocab_size)
