"""Choose a tokeniser and a vocabulary from document frequencies."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.errors import InputError
from spark_anchor.settings.words import WordSettings
from spark_anchor.text.languages import EVIDENCE_WORDS
from spark_anchor.text.stop_words import TokenizerChoice
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.vocabulary import (
    DEFAULT_SIZE,
    choose_words,
    frequency_limits,
    most_frequent,
    within,
)

# Applies a function to each share of a table of (word, df), and joins the results.
Shares = Callable[[Callable[[pa.Table], pa.Table]], pa.Table]


@dataclass(frozen=True)
class Lexicon:
    """How a model reads documents."""

    tokenizer: Tokenizer
    words: list[str]
    is_fixed: bool = False  # the words were given, and not chosen by frequency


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


def settled(choice: TokenizerChoice, frequencies: pa.Table) -> Tokenizer:
    if not choice.detects:
        return choice.first
    top = most_frequent(frequencies, EVIDENCE_WORDS).to_pydict()
    return choice.settled(dict(zip(top["word"], top["df"], strict=True)))


def chosen_words(
    frequencies: pa.Table | Shares, tokenizer: Tokenizer, documents: int, settings: WordSettings
) -> pa.Array:
    each = frequencies if callable(frequencies) else lambda function: function(frequencies)
    size = settings.vocab_size or DEFAULT_SIZE

    def allowed(table: pa.Table) -> pa.Table:
        return table.filter(pc.invert(tokenizer.stops(table["word"])))

    def histogram(table: pa.Table) -> pa.Table:
        levels, words = np.unique(allowed(table)["df"].to_numpy(), return_counts=True)
        return pa.table({"df": levels, "words": words})

    tallies = each(histogram)
    require_words(documents, len(tallies))
    levels, level_of = np.unique(tallies["df"].to_numpy(), return_inverse=True)
    words = np.bincount(level_of, tallies["words"].to_numpy()).astype(np.int64)
    limits = frequency_limits(levels, words, documents, settings)
    best = each(lambda table: most_frequent(allowed(within(table, limits)), size))
    return choose_words(best, limits, size)
