"""Choose a vocabulary by the words' document frequencies."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.frequencies import SummedFrequencies
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import log
from spark_anchor.settings.words import WordSettings
from spark_anchor.text.arrays import as_list, as_strings, is_among
from spark_anchor.text.bags import Bags
from spark_anchor.text.common import find_telling_words
from spark_anchor.text.frequencies import choose_limits, convert_to_documents, take_most_frequent
from spark_anchor.text.tokenizer import BEYOND_THE_SIZE, IN_BOILERPLATE, TOO_COMMON, Tokenizer
from spark_anchor.tuning import words as tuning

_SHOWN_WORDS = 10


class Selection(NamedTuple):
    """The outcome of the filters."""

    tokenizer: Tokenizer  # It records what was left out and why, unless that is rare.
    words: list[str]  # the most frequent first
    filters: dict[str, float]  # the values that min_df, max_df and vocab_size had


def require_some_words(documents: int, words: int) -> None:
    """Refuse an input that has no documents or no words."""
    if documents == 0:
        raise InputError("There are no documents. Check the input, and any filter on it.")
    if words == 0:
        raise InputError(
            f"None of the {documents:,} documents holds a word, once stop words are left out. "
            "Check that --text-col names the text, or pass --stop-words none."
        )


def fetch_candidates(
    frequencies: SummedFrequencies, tokenizer: Tokenizer, documents: int, settings: WordSettings
) -> pa.Table:
    """Fetch the words that could be chosen, and the next in line, the most frequent first."""
    most = 2 * max(tuning.VOCABULARY_SIZE, settings.vocab_size or 0)
    high = convert_to_documents(settings.max_df or 1.0, documents)

    def take_best(table: pa.Table) -> pa.Table:
        table = table.filter(~tokenizer.is_stop(table["word"]))
        is_kept = _is_kept(table, tokenizer)
        is_common = table["df"].to_numpy() > high
        groups = map(table.filter, (is_kept, is_common & ~is_kept, ~(is_common | is_kept)))
        return pa.concat_tables(
            group if len(group) <= most else take_most_frequent(group, most) for group in groups
        )

    found = take_best(frequencies.apply(take_best))
    return take_most_frequent(found, len(found))


def select_words(
    frequencies: pa.Table,
    tokenizer: Tokenizer,
    documents: int,
    settings: WordSettings,
    get_sample: Callable[[], Bags] | None = None,
    usable: int | None = None,
) -> Selection:
    """Apply the stop words, min_df, max_df and vocab_size.

    Args:
        frequencies: Each `word` with its `df`.
        tokenizer: The rules that made the words.
        documents: How many documents hold a word.
        settings: The filters that were asked for.
        get_sample: Gives some documents. The default max_df then spares words that tell topics
            apart.
        usable: How many documents a fit can use, if that is fewer. It sets the default min_df.
    """
    table = frequencies.filter(~tokenizer.is_stop(frequencies["word"]))
    require_some_words(documents, len(table))
    table = take_most_frequent(table, len(table))
    words = as_strings(table["word"])
    df = np.minimum(table["df"].to_numpy(), documents)  # A sum over a word's forms may be more.
    low, high = choose_limits(df, documents, documents if usable is None else usable, settings)
    size = settings.vocab_size or tuning.VOCABULARY_SIZE

    is_kept = _is_kept(table, tokenizer)
    is_rare = (df < low) & ~is_kept
    is_common = (df > high) & ~is_kept
    if is_common.any() and get_sample and settings.max_df is None:
        has_quotations = bool(tokenizer.repeated_content)
        telling = find_telling_words(get_sample(), words.filter(is_common), has_quotations)
        is_common &= ~is_among(words, telling)
    _log_common_words(as_list(words.filter(is_common)))
    passes = ~(is_common | is_rare | is_kept)
    is_extra = passes & (np.cumsum(passes) > size - is_kept.sum())

    # The words of boilerplate are in enough documents to be named, unless min_df is raised.
    lasting = (TOO_COMMON, IN_BOILERPLATE) if low <= tuning.FEWEST_HOLDERS else (TOO_COMMON,)
    dropped = tokenizer.select_dropped(*lasting)
    causes = {
        f"{TOO_COMMON}: in more than {high:,} of {documents:,} documents (max_df)": is_common,
        f"{BEYOND_THE_SIZE} {size:,} most frequent words (vocab_size)": is_extra,
    }
    for cause, applies in causes.items():
        if applies.any() and tokenizer.can_learn:
            dropped[cause] = "\n".join(as_list(words.filter(applies)[: tuning.VOCABULARY_SIZE]))
    filters = {
        "min_df": low if settings.min_df is None else settings.min_df,
        "max_df": settings.max_df or (tuning.COMMON_SHARE if high < documents else 1.0),
        "vocab_size": size,
    }
    chosen = as_list(words.filter(~(is_common | is_rare | is_extra)))
    return Selection(replace(tokenizer, dropped=dropped), chosen, filters)


def select_columns(
    frequencies: pa.Table, tokenizer: Tokenizer, documents: int, settings: WordSettings
) -> tuple[Tokenizer, np.ndarray]:
    """Apply only the filters that were asked for, to words that keep their places.

    Returns the tokeniser, and which of the rows of `frequencies` pass.
    """
    only_asked = WordSettings(
        min_df=1 if settings.min_df is None else settings.min_df,
        max_df=1.0 if settings.max_df is None else settings.max_df,
        vocab_size=settings.vocab_size or max(2, len(frequencies)),
    )
    used = frequencies.filter(frequencies["df"].to_numpy() > 0)
    selection = select_words(used, tokenizer, documents, only_asked)
    return selection.tokenizer, is_among(as_strings(frequencies["word"]), selection.words)


def _is_kept(table: pa.Table, tokenizer: Tokenizer) -> np.ndarray:
    if not tokenizer.keep_words:
        return np.zeros(len(table), bool)
    kept = [*tokenizer.keep_words, *as_list(tokenizer.find_terms(tokenizer.keep_words))]
    return is_among(as_strings(table["word"]), kept)


def _log_common_words(words: list[str]) -> None:
    if words:
        more = ", ..." if len(words) > _SHOWN_WORDS else ""
        log.info(f"  Left out as too common: {', '.join(words[:_SHOWN_WORDS])}{more}")
