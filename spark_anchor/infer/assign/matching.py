"""Weighted b-matching: the likeliest way to share a document's tokens among topics of given sizes.

A `Matching` is always the best one for its own sizes. Moving tokens from one topic to another along
the best chain of words keeps it so (successive shortest paths), so one matching can be carried from
any sizes to any others.
"""

from typing import NamedTuple

import numpy as np

from spark_anchor.infer.assign.document import IMPOSSIBLE, Document
from spark_anchor.runtime.compiled import inner


class Matching(NamedTuple):
    """Indexed by place in the support, not by topic."""

    held: np.ndarray  # (places, words) tokens of each word in each place
    sizes: np.ndarray  # (places,)
    gains: np.ndarray  # (places, places) log-likelihood won by the best chain from one to another
    hops: np.ndarray  # (places, places) the next place on that chain
    carriers: np.ndarray  # (places, places) the best word to move directly


def empty_matching(places: int, longest: int) -> Matching:
    hops, carriers = np.zeros((2, places, places), np.int64)
    held = np.zeros((places, longest), np.int64)
    sizes = np.zeros(places, np.int64)
    return Matching(held, sizes, np.zeros((places, places)), hops, carriers)


@inner
def match_freely(document: Document, support: np.ndarray, matching: Matching) -> float:
    """Give each word its likeliest topic. Returns the log-likelihood: -inf if one has none."""
    logs = document.logs
    counts = document.counts
    held = matching.held
    sizes = matching.sizes
    document.budget[0] -= 2 * len(support) * len(counts)
    likelihood = 0.0
    for place in range(len(support)):
        sizes[place] = 0
    for i in range(len(counts)):
        best = 0
        top = IMPOSSIBLE
        for place in range(len(support)):
            held[place, i] = 0
            if logs[support[place], i] > top:
                best = place
                top = logs[support[place], i]
        if top == IMPOSSIBLE:
            return -np.inf
        held[best, i] = counts[i]
        sizes[best] += counts[i]
        likelihood += counts[i] * top
    return likelihood


@inner
def rematch(
    document: Document,
    support: np.ndarray,
    matching: Matching,
    low: np.ndarray,
    high: np.ndarray,
    prices: np.ndarray,
) -> tuple[float, bool]:
    """Maximise log-likelihood + prices · sizes, with each size from `low` to `high`.

    Returns the change in log-likelihood, and whether such sizes were reached within the budget.
    """
    held, sizes, gains, hops, carriers = matching
    places = len(support)
    change = 0.0
    while document.budget[0] > 0:
        _find_chains(document, support, matching)
        source = target = -1
        best = document.tolerance / document.tokens * 1e-3
        urgent = False
        inside = True
        for a in range(places):
            inside &= low[a] <= sizes[a] <= high[a]
            for b in range(places):
                if a != b and sizes[a] > low[a] and sizes[b] < high[b] and gains[a, b] > -np.inf:
                    mends = sizes[a] > high[a] or sizes[b] < low[b]
                    gain = gains[a, b] + prices[b] - prices[a]
                    if mends > urgent or (mends == urgent and gain > best):
                        source = a
                        target = b
                        best = gain
                        urgent = mends
        if source < 0:
            return change, inside
        amount = min(sizes[source] - low[source], high[target] - sizes[target])
        if urgent:
            amount = min(amount, max(sizes[source] - high[source], low[target] - sizes[target]))
        a = source
        while a != target:
            amount = min(amount, held[a, carriers[a, hops[a, target]]])
            a = hops[a, target]
        a = source
        while a != target:
            b = hops[a, target]
            held[a, carriers[a, b]] -= amount
            held[b, carriers[a, b]] += amount
            a = b
        sizes[source] -= amount
        sizes[target] += amount
        change += amount * gains[source, target]
    return change, False


@inner
def _find_chains(document: Document, support: np.ndarray, matching: Matching) -> None:
    """Floyd-Warshall. No cycle gains, since the matching is the best for its sizes."""
    logs = document.logs
    places = len(support)
    held, _, gains, hops, carriers = matching
    document.budget[0] -= places * (3 * logs.shape[1] + places**2 + 30)
    for a in range(places):
        for b in range(places):
            gains[a, b] = -np.inf
            hops[a, b] = b
        for i in range(logs.shape[1]):
            if held[a, i] > 0:
                here = logs[support[a], i]
                for b in range(places):
                    there = logs[support[b], i]
                    if there > IMPOSSIBLE and there - here > gains[a, b]:
                        gains[a, b] = there - here
                        carriers[a, b] = i
    for via in range(places):
        for a in range(places):
            for b in range(places):
                if gains[a, via] + gains[via, b] > gains[a, b]:
                    gains[a, b] = gains[a, via] + gains[via, b]
                    hops[a, b] = hops[a, via]
