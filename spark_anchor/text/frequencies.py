"""Tables of `word` and its document frequency `df`, and the limits on them."""

import math

import numpy as np
import pyarrow as pa

from spark_anchor.errors import InputError
from spark_anchor.settings.words import WordSettings
from spark_anchor.tuning import words as tuning


def sum_frequencies(tables: list[pa.Table]) -> pa.Table:
    """Add up tables of frequencies."""
    joined = pa.concat_tables(tables)
    words = joined["word"].combine_chunks().dictionary_encode()  # It is far faster than group_by.
    sums = np.bincount(words.indices.to_numpy(), joined["df"].to_numpy(), len(words.dictionary))
    return pa.table({"word": words.dictionary, "df": sums.astype(np.int64)})


def take_most_frequent(frequencies: pa.Table, count: int) -> pa.Table:
    """Return so many rows, the most frequent first. Ties are broken by word."""
    if len(frequencies) > count:
        df = frequencies["df"].to_numpy()
        frequencies = frequencies.filter(df >= np.partition(df, -count)[-count])
    return frequencies.sort_by([("df", "descending"), ("word", "ascending")])[:count]


def choose_limits(
    df: np.ndarray, documents: int, usable: int, settings: WordSettings
) -> tuple[int, int]:
    """Return the lowest and highest df to keep.

    So many `documents` hold a word, and so many are `usable` by a fit, as they hold two.
    """
    if settings.min_df is None:  # It reaches its full value at 1,024 documents.
        usual = tuning.ENCODED_MIN_DF if settings.are_words_encoded else tuning.MIN_DF
        low = min(usual, 1 + int(math.sqrt(usable) / 8))
    else:
        low = math.ceil(convert_to_documents(settings.min_df, documents))
    if settings.max_df is None:
        high = math.floor(tuning.COMMON_SHARE * documents)
        if are_common_words_the_subject(df, low, high):
            high = documents
    else:
        high = math.floor(convert_to_documents(settings.max_df, documents))
    if not ((df >= low) & (df <= high)).any():
        raise InputError(
            f"No word is left of {len(df):,} in {documents:,} documents: --min-df removes "
            f"{(df < low).sum():,} (in fewer than {low:,} documents) and --max-df removes "
            f"{(df > high).sum():,} (in more than {high:,}). Lower --min-df or raise --max-df; "
            "write 1.0 for all documents."
        )
    return low, high


def are_common_words_the_subject(df: np.ndarray, low: float, high: float) -> bool:
    """Say whether the corpus is too small, or too many words are above `high`, to drop them."""
    are_many = (df > high).sum() > tuning.MOST_TOO_COMMON * (df >= low).sum()
    return bool(high < tuning.FEWEST_TOO_COMMON or are_many)


def convert_to_documents(limit: int | float, documents: int) -> float:
    """Return a limit as a number of documents. A float is a share of them."""
    # It is rounded because 0.07 * 100 is a little over 7.
    return limit if isinstance(limit, int) else round(limit * documents, 6)
