"""The inner loops of a one-topic posterior, over dense scores that are padded to whole vectors."""

import numpy as np
import scipy.sparse as sp

from spark_anchor.runtime.compiled import vector_inner, vector_kernel
from spark_anchor.runtime.simd import (
    LANES,
    aligned_zeros,
    lane_max,
    larger,
    load,
    padded,
    prefetch,
    spread,
    store,
)

Entries = tuple[np.ndarray, np.ndarray, np.ndarray]  # a CSR matrix's bounds, indices and values

_AHEAD = 6  # Rows are prefetched so many words ahead, as the scores are larger than the cache.
_NO_TOPIC = -1e30  # the logit of the padding
_INVISIBLE = 18  # A topic whose logit is so far below the best is lost in float32's rounding.


def pad_log_sizes(log_sizes: np.ndarray) -> np.ndarray:
    """Return the logits of a document with no words, in whole vectors."""
    logits = aligned_zeros(1, padded(len(log_sizes)))[0]
    logits[:] = _NO_TOPIC
    logits[: len(log_sizes)] = log_sizes
    return logits


def get_entries(counts: sp.csr_matrix) -> Entries:
    """Return the arrays of some counts, in the types that the kernels are compiled for."""
    indptr = counts.indptr.astype(np.int32, copy=False)
    indices = counts.indices.astype(np.int32, copy=False)
    return indptr, indices, counts.data.astype(np.float32, copy=False)


@vector_inner
def add_scores(logits: np.ndarray, entries: Entries, document: int, scores: np.ndarray) -> None:
    """Add the scores of one document's words to its logits."""
    indptr, rows, counts = entries
    width = len(logits)
    for i in range(indptr[document], indptr[document + 1]):
        row = rows[i] * width
        ahead = rows[min(i + _AHEAD, len(rows) - 1)] * width
        count = spread(counts[i])
        for t in range(0, width, LANES):
            prefetch(scores, ahead + t)
            store(logits, t, load(logits, t) + count * load(scores, row + t))


@vector_inner
def list_contenders(
    logits: np.ndarray, reach: float, topics: np.ndarray, shares: np.ndarray
) -> int:
    """Write the topics whose logits are within `reach` of the best, and their posteriors.

    Returns how many there are.
    """
    highest = load(logits, 0)
    for t in range(LANES, len(logits), LANES):
        highest = larger(highest, load(logits, t))
    best = lane_max(highest)
    least = best - np.float32(reach)
    found = 0
    total = np.float32(0)
    for first in range(0, len(logits), LANES):
        if lane_max(load(logits, first)) >= least:
            before = found
            for t in range(first, first + LANES):  # A topic that is too faint is overwritten.
                topics[found] = t
                found += logits[t] >= least
            for j in range(before, found):
                shares[j] = np.exp(logits[topics[j]] - best)
                total += shares[j]
    for j in range(found):
        shares[j] /= total
    return found


@vector_kernel
def find_likeliest(
    terms: Entries, cues: Entries, scores: tuple[np.ndarray, np.ndarray], prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each document's likeliest topic and its posterior, with no table of all posteriors.

    The `scores` are those of the terms and those of the cues. `prior` is from `pad_log_sizes`.
    """
    likeliest = np.empty(len(terms[0]) - 1, np.int64)
    posteriors = np.empty(len(likeliest))
    logits = np.empty(len(prior), np.float32)
    shares = np.empty(len(prior), np.float32)
    topics = np.empty(len(prior) + 1, np.int64)
    for document in range(len(likeliest)):
        for t in range(0, len(prior), LANES):
            store(logits, t, load(prior, t))
        add_scores(logits, terms, document, scores[0])
        if len(cues[1]):
            add_scores(logits, cues, document, scores[1])
        best = 0
        for j in range(list_contenders(logits, _INVISIBLE, topics, shares)):
            best = j if logits[topics[j]] > logits[topics[best]] else best
        likeliest[document] = topics[best]
        posteriors[document] = shares[best]
    return likeliest, posteriors
