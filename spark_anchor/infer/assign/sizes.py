"""The best assignment that uses every topic of one support: branch and bound on topic sizes.

Over a range of sizes a convex reward lies under its chord. With chords for rewards the problem is
a b-matching, whose value bounds the range and whose answer is an assignment in it.
"""

from typing import NamedTuple

import numpy as np

from spark_anchor.infer.assign.document import Document, reward
from spark_anchor.infer.assign.matching import Matching, empty_matching, match_freely, rematch
from spark_anchor.runtime.compiled import inner

MOST_CUTS = 160  # of one topic's range: each takes a quarter or more from under 2^63 sizes


class SizeSearch(NamedTuple):
    matching: Matching
    low: np.ndarray  # (places,) the range of each size
    high: np.ndarray
    slopes: np.ndarray  # (places,) of the chords
    cuts: np.ndarray  # a stack of (place, low and high before the cut, the cut, upper half begun)


def empty_size_search(places: int, longest: int) -> SizeSearch:
    low, high = np.zeros((2, places), np.int64)
    cuts = np.zeros((MOST_CUTS * places, 5), np.int64)
    return SizeSearch(empty_matching(places, longest), low, high, np.zeros(places), cuts)


@inner
def search_sizes(
    document: Document, support: np.ndarray, search: SizeSearch, record: float, topics: np.ndarray
) -> float:
    """Write into `topics` any assignment that beats `record`, and return the new record."""
    rewards = document.rewards
    alpha = document.alpha
    matching, low, high, slopes, cuts = search
    sizes = matching.sizes
    places = len(support)
    depth = 0
    likelihood = match_freely(document, support, matching)
    for place in range(places):
        low[place] = 1
        high[place] = document.tokens - places + 1
    while likelihood > -np.inf and document.budget[0] > 0:
        for place in range(places):
            rise = reward(rewards, alpha, support[place], high[place])
            rise -= reward(rewards, alpha, support[place], low[place])
            slopes[place] = rise / max(high[place] - low[place], 1)
        change, reached = rematch(document, support, matching, low, high, slopes)
        likelihood += change
        value = bound = likelihood
        loosest = 0
        widest = 0.0
        for place in range(places):
            true = reward(rewards, alpha, support[place], sizes[place])
            chord = reward(rewards, alpha, support[place], low[place])
            chord += slopes[place] * (sizes[place] - low[place])
            value = value + true
            bound = bound + chord
            if low[place] < sizes[place] < high[place] and chord - true > widest:
                loosest = place
                widest = chord - true
        if value > record + document.tolerance:
            record = value
            _write_whole_words(document, support, matching, topics)

        if reached and widest > 0 and bound > record + document.tolerance:
            first = low[loosest]
            last = high[loosest]
            quarter = (last - first) // 4
            cut = min(max(sizes[loosest], first + quarter), last - 1 - quarter)
            for column, number in enumerate((loosest, first, last, cut, 0)):
                cuts[depth, column] = number
            high[loosest] = cut
            depth += 1
            continue
        while depth > 0 and cuts[depth - 1, 4]:
            depth -= 1
            low[cuts[depth, 0]] = cuts[depth, 1]
            high[cuts[depth, 0]] = cuts[depth, 2]
        if depth == 0:
            break
        last_cut = cuts[depth - 1]
        low[last_cut[0]] = last_cut[3] + 1
        high[last_cut[0]] = last_cut[2]
        last_cut[4] = 1
    return record


@inner
def _write_whole_words(
    document: Document, support: np.ndarray, matching: Matching, topics: np.ndarray
) -> None:
    """Give each word its best topic at the rewards' slopes, which by convexity loses nothing."""
    for i in range(len(topics)):
        best = -np.inf
        for place, t in enumerate(support):
            level = document.logs[t, i] + np.log(matching.sizes[place] + document.alpha[t])
            if level > best:
                topics[i] = t
                best = level
