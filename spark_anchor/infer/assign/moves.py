"""The moves of the local search: one word, or a whole topic opened or closed."""

from typing import NamedTuple

import numpy as np

from spark_anchor.infer.assign.document import Document, reward
from spark_anchor.runtime.compiled import inner, vector_inner


class Trial(NamedTuple):
    """An assignment being changed, with scratch space."""

    topics: np.ndarray  # (words,)
    sizes: np.ndarray  # (k,) tokens in each topic
    support: np.ndarray  # (k,) starts with the topics that words may move to
    runner_up: np.ndarray  # (words,) each word's best other topic, as of the last sweep
    offers: np.ndarray  # (words,) what that topic offered
    changes: np.ndarray  # (k,) the gain of closing each topic, as of the last sweep
    flows: np.ndarray  # (k, k) tokens that closing one topic would send to another


def empty_trial(k: int, longest: int) -> Trial:
    topics, runner_up = np.zeros((2, longest), np.int64)
    sizes, support = np.zeros((2, k), np.int64)
    flows = np.zeros((k, k), np.int64)
    return Trial(topics, sizes, support, runner_up, np.zeros(longest), np.zeros(k), flows)


@inner
def settle(document: Document, trial: Trial, limit: int) -> bool:
    """Move words and close topics while that helps, or while more than `limit` are open.

    Returns whether the limit is kept.
    """
    sizes = trial.sizes
    support = trial.support
    while True:
        used = 0
        for t in range(len(sizes)):
            support[used] = t
            used += sizes[t] > 0
        if used == 1 or document.budget[0] <= 0:
            return used <= limit
        moved = sweep(document, trial, used)
        topic, gain = _best_closing(document, trial, used)
        if gain > document.tolerance or (used > limit and not moved):
            close(document, trial, topic)
        elif not moved:
            return True


@vector_inner
def sweep(document: Document, trial: Trial, used: int) -> bool:
    """Offer each word its best other topic in support[:used]. Returns whether any moved.

    Topics are compared at their prices for one more token, which is quick. The move is exact.
    """
    logs, counts, rewards, alpha = document[:4]
    topics, sizes, support, runner_up, offers = trial[:5]
    document.budget[0] -= (used + 8) * (len(counts) + used) + len(sizes)
    for i in range(len(counts)):
        offers[i] = -np.inf
    for t in support[:used]:
        price = reward(rewards, alpha, t, sizes[t] + 1) - reward(rewards, alpha, t, sizes[t])
        for i in range(len(counts)):
            offer = logs[t, i] + price
            held = offers[i]
            other = runner_up[i]
            better = (offer > held) & (topics[i] != t)
            offers[i] = offer if better else held
            runner_up[i] = t if better else other
    moved = False
    for i in range(len(counts)):
        home = topics[i]
        target = runner_up[i]
        count = counts[i]
        gain = reward(rewards, alpha, target, sizes[target] + count)
        gain -= reward(rewards, alpha, target, sizes[target])
        gain += reward(rewards, alpha, home, sizes[home] - count)
        gain -= reward(rewards, alpha, home, sizes[home])
        if gain + count * (logs[target, i] - logs[home, i]) > document.tolerance:
            topics[i] = target
            runner_up[i] = home
            moved = True
            sizes[home] -= count
            sizes[target] += count
    return moved


@inner
def _best_closing(document: Document, trial: Trial, used: int) -> tuple[int, float]:
    """Return the topic whose words are best sent to their runners-up, and the gain of that."""
    logs, counts, rewards, alpha = document[:4]
    topics, sizes, support, runner_up, _, changes, flows = trial
    for source in support[:used]:
        changes[source] = -reward(rewards, alpha, source, sizes[source])
        for t in support[:used]:
            flows[source, t] = 0
    for i in range(len(counts)):
        home = np.uint64(topics[i])
        target = np.uint64(runner_up[i])
        changes[home] += counts[i] * (logs[target, i] - logs[home, i])
        flows[home, target] += counts[i]
    topic = support[0]
    best = -np.inf
    for source in support[:used]:
        gain = changes[source]
        for t in support[:used]:
            gain += reward(rewards, alpha, t, sizes[t] + flows[source, t])
            gain -= reward(rewards, alpha, t, sizes[t])
        changes[source] = gain
        if sizes[source] > 0 and gain > best:
            topic = source
            best = gain
    return topic, best


@inner
def close(document: Document, trial: Trial, topic: int) -> None:
    """Send every word of `topic` to its runner-up."""
    counts = document.counts
    topics, sizes, _, runner_up = trial[:4]
    for i in range(len(counts)):
        if topics[i] == topic:
            topics[i] = runner_up[i]
            sizes[topic] -= counts[i]
            sizes[topics[i]] += counts[i]
