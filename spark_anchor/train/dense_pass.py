"""One refinement pass over some documents: the expected count of each word in each topic.

Inside a document the updates are collapsed (CVB0): a word's responsibilities are proportional to
p(word | topic) (alpha + the document's topic counts less the word's own share). Leaving that share
in, as EM does, lets a word vote for itself, which overfits short texts. A document that has only
one topic needs no sweeps: all its words share its posterior (`infer.one_topic`).
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.counts import HANDOVER_TOKENS, lengths_of
from spark_anchor.infer.one_topic import OneTopic
from spark_anchor.learn.sketch import Weighting
from spark_anchor.runtime.compiled import vector_kernel
from spark_anchor.runtime.simd import (
    LANES,
    aligned_zeros,
    lane_sum,
    larger,
    load,
    padded,
    prefetch,
    spread,
    store,
)
from spark_anchor.runtime.threads import chunks

SWEEPS = 3
# Words come in bursts, so a word's other tokens are not independent evidence either.
OWN_REPEATS = 0.5
_AHEAD = 6  # words; the tables are larger than the cache, and are read at random
_TRACE = 3e-4
_NEGLIGIBLE = 7  # a topic whose log posterior is so far below the best gets nothing
_MOST_LOSS = 1e-4  # no document is surer of its topic than 1 less this


@dataclass(frozen=True)
class PassInput:
    table: np.ndarray | None  # (rows, k padded with zeros) float32: p(row's word | topic)
    slots: np.ndarray  # (V,) int32: each word's row
    alpha: np.ndarray  # (k,)
    weighting: Weighting
    seeds: np.ndarray  # (rows, seeded topics) bool
    one_topic: OneTopic | None = None  # with it, `table` is needed only if some document is long


def expected_counts(
    batches: Iterable[sp.csr_matrix], given: PassInput
) -> Iterator[tuple[str, np.ndarray]]:
    """Yields the sums of `empty_totals`."""
    k, width = len(given.alpha), padded(len(given.alpha))
    alpha, scratch = aligned_zeros(1, width), aligned_zeros(2, width)
    alpha[0, :k] = given.alpha
    totals, tokens = empty_totals(given), 0.0
    for batch in batches:
        if tokens > HANDOVER_TOKENS:
            yield from _thinned(totals)
            totals, tokens = empty_totals(given), 0.0
        tokens += (lengths := lengths_of(batch)).sum()
        if (one := given.one_topic) is not None:
            short = lengths <= one.longest
            weights = (given.weighting.shrinkage(lengths) * short).astype(np.float32)
            documents = batch.indptr, given.slots[batch.indices], batch.data, weights
            near = totals.get("near seeds", np.empty((0, 0), np.float32))
            added = totals["counts"], near, totals["pairs"], totals["losses"]
            _assign(documents, one.scores, one.log_sizes, given.seeds, added, scratch)
            batch, lengths = batch[~short], lengths[~short]
        if given.table is None:
            continue
        weights = given.weighting.shrinkage(lengths).astype(np.float32)
        shares = aligned_zeros(np.diff(batch.indptr).max(initial=0), width)
        rows = given.slots[batch.indices]
        for some in chunks(len(weights), 4096):
            found = np.empty((some.stop - some.start, k), np.float32)
            documents = batch.indptr[some.start : some.stop + 1], rows, batch.data, weights[some]
            sums = totals["counts"], totals.get("near seeds", np.empty((0, 0), np.float32)), found
            sweep_documents(documents, given.table, alpha, given.seeds, sums, shares, scratch)
            found *= np.sqrt(weights[some] / lengths[some]).astype(np.float32)[:, None]
            totals["pairs"] += found.T @ found
    yield from _thinned(totals)


def _thinned(totals: dict[str, np.ndarray]) -> Iterable[tuple[str, np.ndarray]]:
    """Most cells hold a mere trace, far below the smoothing. As zeros they need not travel."""
    totals["counts"] *= totals["counts"] > _TRACE
    return totals.items()


def empty_totals(given: PassInput) -> dict[str, np.ndarray]:
    totals = {
        "counts": empty_table(len(given.seeds), len(given.alpha)),
        "pairs": np.zeros((len(given.alpha),) * 2),  # sum_d N_d theta_d theta_d^T
    }
    if given.one_topic:  # the log likelihood that the documents would lose without each topic
        totals["losses"] = np.zeros(len(given.alpha))
    if given.seeds.size:  # each seeded topic's counts in the documents that hold one of its seeds
        totals["near seeds"] = np.zeros(given.seeds.shape, np.float32)
    return totals


def empty_table(rows: int, k: int) -> np.ndarray:
    return aligned_zeros(rows, padded(k))


@vector_kernel
def sweep_documents(
    documents: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    table: np.ndarray,
    priors: np.ndarray,
    seeds: np.ndarray,
    sums: tuple[np.ndarray, np.ndarray, np.ndarray],
    shares: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Add to the first two `sums`, and put each document's topic counts in the third.

    `priors` has one row of alpha, or one for each document.
    """
    totals, near_seeds, found = sums
    indptr, rows, counts, weights = documents
    width = table.shape[1]
    votes, product = scratch[0], scratch[1]  # votes is alpha + the document's topic counts
    for d in range(len(weights)):
        first, size, alpha = indptr[d], indptr[d + 1] - indptr[d], priors[d % len(priors)]
        for t in range(0, width, LANES):
            store(votes, t, load(alpha, t))
        for i in range(size):
            row, count, total = rows[first + i] * width, spread(counts[first + i]), spread(0)
            ahead = rows[min(first + i + _AHEAD, len(rows) - 1)] * width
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
                row, count, total = rows[first + i] * width, spread(counts[first + i]), spread(0)
                own = spread(1 + OWN_REPEATS * (counts[first + i] - 1))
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
            row, count = rows[first + i] * width, spread(counts[first + i] * weights[d])
            ahead = rows[min(first + i + _AHEAD, len(rows) - 1)] * width
            for t in range(0, width, LANES):
                prefetch(totals, ahead + t)
                store(totals, row + t, load(totals, row + t) + count * load(shares, i * width + t))
        for t in range(seeds.shape[1]):
            seeded = False
            for i in range(size):
                seeded |= seeds[rows[first + i], t]
            for i in range(size if seeded else 0):
                near_seeds[rows[first + i], t] += counts[first + i] * weights[d] * shares[i, t]
        for t in range(found.shape[1]):
            found[d, t] = max(votes[t] - alpha[t], 0)


@vector_kernel
def _assign(
    documents: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    scores: np.ndarray,
    log_sizes: np.ndarray,
    seeds: np.ndarray,
    sums: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    scratch: np.ndarray,
) -> None:
    """Add the documents that have a weight to the `sums`, each by its posterior over one topic."""
    totals, near_seeds, pairs, losses = sums
    indptr, rows, counts, weights = documents
    k, width = len(log_sizes), scores.shape[1]
    logits, shares, topics = scratch[0], scratch[1], np.empty(len(log_sizes), np.int64)
    for d in range(len(weights)):
        if weights[d] == 0:
            continue
        for t in range(k):
            logits[t] = log_sizes[t]
        length = 0.0
        for i in range(indptr[d], indptr[d + 1]):
            row, count = rows[i] * width, spread(counts[i])
            ahead = rows[min(i + _AHEAD, len(rows) - 1)] * width
            length += counts[i] * weights[d]
            for t in range(0, width, LANES):
                prefetch(scores, ahead + t)
                store(logits, t, load(logits, t) + count * load(scores, row + t))
        best = logits[0]
        for t in range(k):
            best = logits[t] if logits[t] > best else best
        found, total = 0, np.float32(0)
        for t in range(k):
            if logits[t] > best - _NEGLIGIBLE:
                topics[found], shares[found] = t, np.exp(logits[t] - best)
                total += shares[found]
                found += 1
        for j in range(found):
            shares[j] /= total
        for i in range(indptr[d], indptr[d + 1]):
            for j in range(found):
                totals[rows[i], topics[j]] += counts[i] * weights[d] * shares[j]
        for j in range(found):
            t = topics[j]
            losses[t] -= np.log(max(1 - shares[j], _MOST_LOSS))
            for m in range(found if shares[j] > 0.05 else 0):
                pairs[t, topics[m]] += length * shares[j] * shares[m] * (shares[m] > 0.05)
            seeded = False
            for i in range(indptr[d], indptr[d + 1] if t < seeds.shape[1] else indptr[d]):
                seeded |= seeds[rows[i], t]
            for i in range(indptr[d], indptr[d + 1] if seeded else indptr[d]):
                near_seeds[rows[i], t] += counts[i] * weights[d] * shares[j]
