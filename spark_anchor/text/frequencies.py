"""Document frequencies (df), and the limits on them. Ties are broken by word."""

import math

import numpy as np
import pyarrow as pa

from spark_anchor.errors import InputError
from spark_anchor.settings.words import WordSettings

DEFAULT_SIZE = 100_000
COMMON_SHARE = 0.4


def summed_frequencies(tables: list[pa.Table]) -> pa.Table:
    """Add up tables of (word, df)."""
    joined = pa.concat_tables(tables)
    words = joined["word"].combine_chunks().dictionary_encode()  # far faster than group_by
    sums = np.bincount(words.indices.to_numpy(), joined["df"].to_numpy(), len(words.dictionary))
    return pa.table({"word": words.dictionary, "df": sums.astype(np.int64)})


def frequency_limits(
    df: np.ndarray, documents: int, usable: int, settings: WordSettings
) -> tuple[int, int]:
    """Return the lowest and highest df to keep.

    So many `documents` hold a word, and so many are `usable` by a fit, as they hold two.
    """
    if settings.min_df is None:
        low = min(5, 1 + int(math.sqrt(usable) / 8))
    else:
        low = math.ceil(in_documents(settings.min_df, documents))
    if settings.max_df is None:
        high = math.floor(COMMON_SHARE * documents)
        # Where many words are that common, they are the subject matter and not noise.
        if high < 10 or (df > high).sum() > 0.1 * (df >= low).sum():
            high = documents
    else:
        high = math.floor(in_documents(settings.max_df, documents))
    if not ((df >= low) & (df <= high)).any():
        raise InputError(
            f"No word is left of {len(df):,} in {documents:,} documents: --min-df removes "
            f"{(df < low).sum():,} (in fewer than {low:,} documents) and --max-df removes "
            f"{(df > high).sum():,} (in more than {high:,}). Lower --min-df or raise --max-df; "
            "write 1.0 for all documents."
        )
    return low, high


def most_frequent(frequencies: pa.Table, count: int) -> pa.Table:
    if len(frequencies) > count:
        df = frequencies["df"].to_numpy()
        frequencies = frequencies.filter(df >= np.partition(df, -count)[-count])
    return frequencies.sort_by([("df", "descending"), ("word", "ascending")])[:count]


def in_documents(limit: int | float, documents: int) -> float:
    # Rounded, because 0.07 * 100 is a little over 7.
    return limit if isinstance(limit, int) else round(limit * documents, 6)
