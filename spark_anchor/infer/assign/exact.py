"""`exact`: every support of at most `limit` topics, less those that a bound rules out.

A topic in use has from 1 to N tokens, so its reward is at most a fee plus a slope times its size.
With those for rewards, a support's value is its fees plus each word's best offer. That bound has
diminishing returns: no set of further topics adds more than the sum of what each adds alone.
"""

from typing import NamedTuple

import numpy as np

from spark_anchor.infer.assign.document import (
    IMPOSSIBLE,
    Batch,
    Document,
    document_of,
    reward,
    value_of,
)
from spark_anchor.infer.assign.sizes import SizeSearch, empty_size_search, search_sizes
from spark_anchor.infer.inputs import sort_falling
from spark_anchor.runtime.compiled import inner, kernel, vector_inner

LOWEST_LOG = -2300.0  # under any token's log-likelihood plus its share of the reward, in float64


class Tree(NamedTuple):
    """The path of a depth-first search. Row d is the support made of support[:d]."""

    support: np.ndarray  # (limit,)
    levels: np.ndarray  # (limit + 1, words) each word's best offer
    bounds: np.ndarray  # (limit + 1,)
    candidates: np.ndarray  # (limit + 1, k) topics that may join, by falling gain
    gains: np.ndarray  # (limit + 1, k) what each adds to the bound, by topic
    tried: np.ndarray  # (limit + 1,) how many candidates have been taken
    ends: np.ndarray  # (limit + 1,) how many there are
    fees: np.ndarray  # (k,)
    slopes: np.ndarray  # (k,)
    weights: np.ndarray  # (words,) counts as floats


def search_exactly(batch: Batch, limit: int, topics: np.ndarray) -> np.ndarray:
    """Improve `topics`, which must keep to the limit. Returns which searches were finished."""
    k = len(batch.alpha)
    longest = np.diff(batch.indptr).max(initial=0)
    limit = int(min(limit, longest))
    tree = Tree(
        support=np.zeros(limit, np.int64),
        levels=np.zeros((limit + 1, longest)),
        bounds=np.zeros(limit + 1),
        candidates=np.zeros((limit + 1, k), np.int64),
        gains=np.zeros((limit + 1, k)),
        tried=np.zeros(limit + 1, np.int64),
        ends=np.zeros(limit + 1, np.int64),
        fees=np.zeros(k),
        slopes=np.zeros(k),
        weights=np.zeros(longest),
    )
    finished = np.ones(len(batch.budgets), bool)
    _search_all(batch, tree, empty_size_search(limit, longest), topics, finished)
    return finished


@kernel
def _search_all(
    batch: Batch, tree: Tree, search: SizeSearch, all_topics: np.ndarray, finished: np.ndarray
) -> None:
    support, _, bounds, candidates, gains, tried, ends = tree[:7]
    for d in range(len(finished)):
        topics = all_topics[batch.indptr[d] : batch.indptr[d + 1]]
        if len(topics) == 0:
            continue
        document = document_of(batch, d)
        limit = min(len(support), len(topics))
        record = max(value_of(document, topics, candidates[0]), LOWEST_LOG * document.tokens)
        _plant(document, tree)
        depth = 0
        ranked = False
        while depth >= 0 and document.budget[0] > 0:
            if not ranked:
                _rank(document, tree, depth)
            # Uncovered words make these sums huge, so allow for their rounding.
            bound = bounds[depth] + 1e-12 * abs(bounds[depth])
            first = tried[depth]
            for place in range(first, min(first + limit - depth, ends[depth])):
                gain = gains[depth, candidates[depth, place]]
                bound += gain if place == first else max(gain, 0.0)
            ranked = True
            if first == ends[depth] or bound <= record + document.tolerance:
                depth -= 1
                continue
            if _grow(document, tree, depth) > record + document.tolerance:
                record = search_sizes(document, support[: depth + 1], search, record, topics)
            if depth + 1 < limit:
                depth = depth + 1
                ranked = False
        finished[d] = depth < 0


@inner
def _plant(document: Document, tree: Tree) -> None:
    """Start from the empty support."""
    _, counts, rewards, alpha, tokens = document[:5]
    for t in range(len(alpha)):
        one = reward(rewards, alpha, t, min(tokens, 1))
        tree.slopes[t] = (reward(rewards, alpha, t, tokens) - one) / max(tokens - 1, 1)
        tree.fees[t] = one - tree.slopes[t]
        tree.candidates[0, t] = t
    for i in range(len(counts)):
        tree.levels[0, i] = IMPOSSIBLE
        tree.weights[i] = counts[i]
    tree.bounds[0] = IMPOSSIBLE * tokens
    tree.ends[0] = len(alpha)


@vector_inner
def _rank(document: Document, tree: Tree, depth: int) -> None:
    logs = document.logs
    levels = tree.levels
    weights = tree.weights
    end = tree.ends[depth]
    document.budget[0] -= end * (logs.shape[1] + end // 4 + 10)
    for t in tree.candidates[depth, :end]:
        gain = 0.0
        slope = tree.slopes[t]
        for i in range(logs.shape[1]):
            gain += weights[i] * max(logs[t, i] + slope - levels[depth, i], 0.0)
        tree.gains[depth, t] = gain + tree.fees[t]
    sort_falling(tree.candidates[depth], tree.gains[depth], end)
    tree.tried[depth] = 0


@vector_inner
def _grow(document: Document, tree: Tree, depth: int) -> float:
    """Add the next candidate to make row depth + 1, and return that support's bound."""
    support, levels, bounds, candidates, _, tried, ends, fees, slopes, weights = tree
    logs = document.logs
    topic = candidates[depth, tried[depth]]
    document.budget[0] -= logs.shape[1] + ends[depth] + 30
    support[depth] = topic
    tried[depth] += 1
    ends[depth + 1] = ends[depth] - tried[depth]
    for place in range(ends[depth + 1]):
        candidates[depth + 1, place] = candidates[depth, tried[depth] + place]
    bound = 0.0
    slope = slopes[topic]
    for i in range(logs.shape[1]):
        levels[depth + 1, i] = max(levels[depth, i], logs[topic, i] + slope)
        bound += weights[i] * levels[depth + 1, i]
    for t in support[: depth + 1]:
        bound += fees[t]
    bounds[depth + 1] = bound
    return bound
