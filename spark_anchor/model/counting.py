"""From documents to a tokeniser, a vocabulary and counts, in this process."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.errors import InputError
from spark_anchor.learn.corpus import thread_count
from spark_anchor.model.documents import as_documents, checked_vocabulary
from spark_anchor.model.files import ArrowFiles
from spark_anchor.settings.words import WordSettings
from spark_anchor.text.bags import moved, slices
from spark_anchor.text.stop_words import stop_list
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.vocabulary import choose_words, frequency_limits, summed_frequencies


@dataclass(frozen=True)
class Lexicon:
    """How a model reads documents."""

    tokenizer: Tokenizer
    words: list[str]


def count_documents(
    documents: Any, vocabulary: Iterable[str] | None, settings: WordSettings
) -> tuple[Lexicon, sp.csr_matrix]:
    documents = as_documents(documents)
    is_text = not sp.issparse(documents) and pa.types.is_large_string(documents.type)
    tokenizer = tokenizer_for(settings, is_text, ArrowFiles().read)
    if sp.issparse(documents):
        lexicon = Lexicon(tokenizer, checked_vocabulary(vocabulary, documents.shape[1]))
        if not filters_columns(settings):
            return lexicon, documents
        frequencies = np.bincount(documents.indices, minlength=documents.shape[1])
        kept = kept_columns(lexicon, frequencies, documents.shape[0], settings)
        return lexicon, only_columns(documents, kept)

    with ThreadPoolExecutor(thread_count()) as pool:
        bags = list(pool.map(tokenizer, slices(documents)))
        if vocabulary is None:
            frequencies = summed_frequencies([part.document_frequencies() for part in bags])
            words = _chosen(frequencies, len(documents), settings)
        else:
            words = pa.array(given_words(vocabulary), pa.large_string())
        counts = sp.vstack(list(pool.map(lambda part: part.counts_in(words), bags)), "csr")
    return Lexicon(tokenizer, words.to_pylist()), counts


def tokenizer_for(settings: WordSettings, is_text: bool, read: Callable[[str], bytes]) -> Tokenizer:
    default = ("english",) if is_text else ()
    return Tokenizer(
        stop_list(default if settings.stop_words is None else settings.stop_words, read)
    )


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
    return any(value is not None for value in asked)


def kept_columns(
    lexicon: Lexicon, frequencies: np.ndarray, documents: int, settings: WordSettings
) -> np.ndarray:
    """Which columns of given counts pass the filters that were asked for."""
    stopped = set(lexicon.tokenizer.stop_words)
    usable = (frequencies > 0) & np.array([word not in stopped for word in lexicon.words], bool)
    table = pa.table({"word": lexicon.words, "df": frequencies}).filter(usable)
    only_asked = WordSettings(
        min_df=1 if settings.min_df is None else settings.min_df,
        max_df=1.0 if settings.max_df is None else settings.max_df,
        vocab_size=settings.vocab_size or max(2, len(frequencies)),
    )
    chosen = set(_chosen(table, documents, only_asked).to_pylist())
    return np.array([word in chosen for word in lexicon.words])


def only_columns(counts: sp.csr_matrix, kept: np.ndarray) -> sp.csr_matrix:
    """Empty the other columns, so that size and indices stay as the caller knows them."""
    return moved(counts, np.where(kept, np.arange(len(kept)), -1), len(kept)).sorted_indices()


def _chosen(frequencies: pa.Table, documents: int, settings: WordSettings) -> pa.Array:
    require_words(documents, len(frequencies))
    levels, words = np.unique(frequencies["df"].to_numpy(), return_counts=True)
    limits = frequency_limits(levels, words, documents, settings)
    return choose_words(frequencies, limits, settings.vocab_size)
