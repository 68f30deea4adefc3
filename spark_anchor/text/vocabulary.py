"""Choose the vocabulary by document frequency (df), with ties broken by word.

The limits are decided from a histogram of df, which is small however many words there are, so
that only the words that are kept need to reach the driver.
"""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.errors import InputError
from spark_anchor.settings.words import WordSettings

DEFAULT_SIZE = 100_000
COMMON_SHARE = 0.4


def summed_frequencies(tables: list[pa.Table]) -> pa.Table:
    """Add up tables of (word, df)."""
    summed = pa.concat_tables(tables).group_by("word", use_threads=False).aggregate([("df", "sum")])
    return pa.table({"word": summed["word"], "df": summed["df_sum"]})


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
    within = frequencies.filter((pc.field("df") >= limits[0]) & (pc.field("df") <= limits[1]))
    ranked = most_frequent(within, size or DEFAULT_SIZE)
    return ranked["word"].combine_chunks().cast(pa.large_string())


def most_frequent(frequencies: pa.Table, count: int) -> pa.Table:
    order = [("df", "descending"), ("word", "ascending")]
    if len(frequencies) > count:
        frequencies = frequencies.take(pc.select_k_unstable(frequencies, count, order))
    return frequencies.sort_by(order)


def _in_documents(limit: int | float, documents: int) -> float:
    # Rounded, because 0.07 * 100 is a little over 7.
    return limit if isinstance(limit, int) else round(limit * documents, 6)
