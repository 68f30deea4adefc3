"""The inner loops of a pass: the expected count of each word in each topic.

Inside a mixed document the updates are collapsed (CVB0): a word's responsibilities are proportional
to p(word | topic) (alpha + the document's topic counts less the word's own share). Leaving that
share in, as EM does, lets a word vote for itself, which overfits short texts. A document that has
only one topic needs no sweeps: all its words share its posterior (`topics.one_topic`).

`load` and `store` move LANES floats at a flat offset, so tables are padded to whole vectors.
"""

import numpy as np

from spark_anchor.runtime.compiled import vector_kernel
from spark_anchor.runtime.simd import LANES, lane_sum, larger, load, prefetch, spread, store
from spark_anchor.topics.logits import add_scores, list_contenders
from spark_anchor.tuning.fit import OWN_REPEATS, PAIRED_SHARE, SWEEPS

# The bounds of each document's entries, their rows of the table, their counts, and its weight.
Documents = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
NO_SUMS = np.empty((0, 0), np.float32)

_AHEAD = 6  # Rows are prefetched so many words ahead, as the tables are larger than the cache.
_NEGLIGIBLE = 7  # A topic whose log posterior is so far below the best gets nothing.
_LEAST_DOUBT = 1e-4  # No document is surer of its topic than 1 less this.


@vector_kernel
def add_mixed_documents(
    documents: Documents,
    table: np.ndarray,
    priors: np.ndarray,
    is_seed: np.ndarray,
    sums: tuple[np.ndarray, np.ndarray, np.ndarray],
    shares: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Add to the counts and those near seeds, and write each document's topic counts.

    Those three are the `sums`. `priors` has one row of alpha, or one for each document. `shares`
    has room for the responsibilities of the longest document's words.
    """
    totals, near_seeds, found = sums
    indptr, rows, counts, weights = documents
    width = table.shape[1]
    votes = scratch[0]  # alpha + the document's topic counts
    product = scratch[1]
    for d in range(len(weights)):
        first = indptr[d]
        size = indptr[d + 1] - first
        alpha = priors[d % len(priors)]
        for t in range(0, width, LANES):
            store(votes, t, load(alpha, t))

        # Each word starts with its posterior under the prior alone.
        for i in range(size):
            row = rows[first + i] * width
            ahead = rows[min(first + i + _AHEAD, len(rows) - 1)] * width
            count = spread(counts[first + i])
            total = spread(0)
            for t in range(0, width, LANES):
                prefetch(table, ahead + t)
                total += load(table, row + t) * load(alpha, t)
            scale = spread(1 / lane_sum(total))
            for t in range(0, width, LANES):
                share = load(table, row + t) * load(alpha, t) * scale
                store(shares, i * width + t, share)
                store(votes, t, load(votes, t) + count * share)

        for _ in range(SWEEPS):
            for i in range(size):
                row = rows[first + i] * width
                count = spread(counts[first + i])
                own = spread(1 + OWN_REPEATS * (counts[first + i] - 1))
                total = spread(0)
                for t in range(0, width, LANES):
                    others = load(votes, t) - own * load(shares, i * width + t)
                    term = load(table, row + t) * larger(others, load(alpha, t))
                    store(product, t, term)
                    total += term
                scale = spread(np.float32(1) / lane_sum(total))
                for t in range(0, width, LANES):
                    share = load(product, t) * scale
                    store(votes, t, load(votes, t) + count * (share - load(shares, i * width + t)))
                    store(shares, i * width + t, share)

        for i in range(size):
            row = rows[first + i] * width
            ahead = rows[min(first + i + _AHEAD, len(rows) - 1)] * width
            count = spread(counts[first + i] * weights[d])
            for t in range(0, width, LANES):
                prefetch(totals, ahead + t)
                store(totals, row + t, load(totals, row + t) + count * load(shares, i * width + t))
        for t in range(is_seed.shape[1]):
            has_seed = False
            for i in range(size):
                has_seed |= is_seed[rows[first + i], t]
            if has_seed:
                for i in range(size):
                    near_seeds[rows[first + i], t] += counts[first + i] * weights[d] * shares[i, t]
        for t in range(found.shape[1]):
            found[d, t] = max(votes[t] - alpha[t], 0)


@vector_kernel
def add_one_topic_documents(
    documents: Documents,
    scores: np.ndarray,
    prior: np.ndarray,
    is_seed: np.ndarray,
    sums: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    scratch: np.ndarray,
) -> None:
    """Add the documents that have a weight to the `sums`, each by its posterior over one topic."""
    totals, near_seeds, pairs, losses = sums
    indptr, rows, counts, weights = documents
    logits = scratch[0]
    shares = scratch[1]  # of the topics that are not negligible
    topics = np.empty(len(prior) + 1, np.int64)
    for d in range(len(weights)):
        if weights[d] == 0:
            continue
        for t in range(0, len(prior), LANES):
            store(logits, t, load(prior, t))
        add_scores(logits, (indptr, rows, counts), d, scores)
        found = list_contenders(logits, _NEGLIGIBLE, topics, shares)

        length = 0.0
        for i in range(indptr[d], indptr[d + 1]):
            length += counts[i] * weights[d]
            for j in range(found):
                totals[rows[i], topics[j]] += counts[i] * weights[d] * shares[j]
        for j in range(found):
            t = topics[j]
            losses[t] -= np.log(max(1 - shares[j], _LEAST_DOUBT))
            if shares[j] > PAIRED_SHARE:
                for m in range(found):
                    if shares[m] > PAIRED_SHARE:
                        pairs[t, topics[m]] += length * shares[j] * shares[m]
            has_seed = False
            if t < is_seed.shape[1]:
                for i in range(indptr[d], indptr[d + 1]):
                    has_seed |= is_seed[rows[i], t]
            if has_seed:
                for i in range(indptr[d], indptr[d + 1]):
                    near_seeds[rows[i], t] += counts[i] * weights[d] * shares[j]
