"""Topics and counts in the forms that the kernels read."""

import numpy as np
import scipy.sparse as sp

from spark_anchor.runtime.compiled import inner


def scaled_to_peak(word_topic: np.ndarray) -> np.ndarray:
    """Scale each word's row to a maximum of 1. No answer changes, and nothing underflows."""
    peak = word_topic.max(axis=1, keepdims=True)
    return np.ascontiguousarray(word_topic / np.where(peak > 0, peak, 1), np.float64)


def log_peaks(word_topic: np.ndarray) -> np.ndarray:
    """What `scaled_to_peak` takes from the log-likelihood of each token of a word."""
    peak = word_topic.max(axis=1)
    return np.log(np.where(peak > 0, peak, 1))


def arrays_of(counts: sp.csr_matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (indptr, indices, counts) in fixed types, since numba compiles anew for any other."""
    return (
        counts.indptr.astype(np.int64),
        counts.indices.astype(np.int32),
        counts.data.astype(np.float64),
    )


def block_space(counts: sp.csr_matrix, k: int) -> np.ndarray:
    """Room for `by_topic` to hold the longest document of a batch."""
    return np.empty(k * np.diff(counts.indptr).max(initial=0))


@inner
def by_topic(table: np.ndarray, words: np.ndarray, space: np.ndarray) -> np.ndarray:
    """Copy a document's rows of a (V, k) table into a (k, words) block, so that loops over words
    run through adjacent memory."""
    k = table.shape[1]
    block = space[: k * len(words)].reshape((k, len(words)))
    for first in range(0, len(words), 32):  # a tile of rows stays in the cache
        for t in range(k):
            for i in range(first, min(first + 32, len(words))):
                block[t, np.uint64(i)] = table[np.uint32(words[np.uint64(i)]), t]
    return block


@inner
def sort_falling(items: np.ndarray, keys: np.ndarray, size: int) -> None:
    """Sort the first `size` items by keys[item], greatest first. NumPy's sorts compile slowly."""
    for end in range(1, size):
        item = items[end]
        place = end
        while place > 0 and keys[items[place - 1]] < keys[item]:
            items[place] = items[place - 1]
            place -= 1
        items[place] = item
