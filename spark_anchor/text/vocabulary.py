"""Choose the vocabulary by document frequency (df), with ties broken by word.

The limits are decided from a histogram of df, which is small however many words there are, so
that only the words that are kept need to reach the driver.
"""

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
    levels: np.ndarray, words: np.ndarray, documents: int, settings: WordSettings
) -> tuple[int, int]:
    """Return the lowest and highest df to keep. `words[i]` words have a df of `levels[i]`."""
    if settings.min_df is None:
        low = min(5, 1 + int(math.sqrt(documents) / 8))
    else:
        low = math.ceil(_in_documents(settings.min_df, documents))
    if settings.max_df is None:
        high = math.floor(COMMON_SHARE * documents)
        # Where many words are that common, they are the subject matter and not noise.
        if high < 10 or words[levels > high].sum() > 0.1 * words[levels >= low].sum():
            high = documents
    else:
        high = math.floor(_in_documents(settings.max_df, documents))

    kept = (levels >= low) & (levels <= high)
    if not kept.any():
        rare, common = words[levels < low].sum(), words[levels > high].sum()
        raise InputError(
            f"No word is left of {words.sum():,} in {documents:,} documents: --min-df removes "
            f"{rare:,} (in fewer than {low:,} documents) and --max-df removes {common:,} (in more "
            f"than {high:,}). Lower --min-df or raise --max-df; write 1.0 for all documents."
        )
    order = np.argsort(-levels[kept])
    size = settings.vocab_size or DEFAULT_SIZE
    last = int(np.searchsorted(np.cumsum(words[kept][order]), size))
    return int(levels[kept][order][min(last, len(order) - 1)]), high


def choose_words(frequencies: pa.Table, limits: tuple[int, int], size: int | None) -> pa.Array:
    """The words within the limits, most frequent first."""
    ranked = most_frequent(within(frequencies, limits), size or DEFAULT_SIZE)
    return ranked["word"].combine_chunks().cast(pa.large_string())


def within(frequencies: pa.Table, limits: tuple[int, int]) -> pa.Table:
    df = frequencies["df"].to_numpy()
    return frequencies.filter((df >= limits[0]) & (df <= limits[1]))


def most_frequent(frequencies: pa.Table, count: int) -> pa.Table:
    if len(frequencies) > count:
        df = frequencies["df"].to_numpy()
        frequencies = frequencies.filter(df >= np.partition(df, -count)[-count])
    return frequencies.sort_by([("df", "descending"), ("word", "ascending")])[:count]


def _in_documents(limit: int | float, documents: int) -> float:
    # Rounded, because 0.07 * 100 is a little over 7.
    return limit if isinstance(limit, int) else round(limit * documents, 6)
