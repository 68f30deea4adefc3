"""`local`: local search from several starts, for any number of topics.

Single-word moves cannot open a topic, since its first word pays most of the price. So each trial
forces a topic to open, grow or close, lets the words settle, and is kept if the value rose.
"""

from typing import NamedTuple

import numpy as np

from spark_anchor.infer.assign.document import Batch, Document, document_of, reward, value_of
from spark_anchor.infer.assign.moves import Trial, close, empty_trial, settle, sweep
from spark_anchor.infer.inputs import sort_falling
from spark_anchor.runtime.compiled import inner, kernel, vector_inner

OPENINGS = 2  # topics to try opening in each round
SHORT = 60  # a short document is cheap, so it gets SHORT / words more starts and trials
MOST_EXTRA = 4  # of those
AT_LIMIT = 4  # times as many openings when one must replace a topic, which the scores cannot see


class Work(NamedTuple):
    current: Trial
    trial: Trial
    singles: np.ndarray  # (k,) topics, by their value when they take every word
    order: np.ndarray  # (k,) topics, by `scores`
    single_values: np.ndarray  # (k,)
    scores: np.ndarray  # (k,) the likely gain of opening or enlarging each topic
    offers: np.ndarray  # (k,) the price per token that gave that score
    levels: np.ndarray  # (words,) log-likelihood plus price of each word's topic
    weights: np.ndarray  # (words,) counts as floats


def search_locally(batch: Batch, means: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a topic for each entry of the batch, and which documents are proven optimal."""
    k = len(batch.alpha)
    longest = np.diff(batch.indptr).max(initial=0)
    topics = np.zeros(len(batch.indices), np.int64)
    proven = np.ones(len(means), bool)
    likeliest = np.argsort(-means, axis=1, kind="stable")
    trials = empty_trial(k, longest), empty_trial(k, longest)
    work = Work(*trials, *np.zeros((2, k), np.int64), *np.zeros((3, k)), *np.zeros((2, longest)))
    _search_all(batch, means, likeliest, limit, work, topics, proven)
    return topics, proven


@kernel
def _search_all(
    batch: Batch,
    means: np.ndarray,
    likeliest: np.ndarray,
    limit: int,
    work: Work,
    topics: np.ndarray,
    proven: np.ndarray,
) -> None:
    current = work.current
    for d in range(len(means)):
        document = document_of(batch, d)
        first = batch.indptr[d]
        words = len(document.counts)
        record = -np.inf
        if words == 0:
            continue
        ceiling = _rank_single_topics(document, work)
        starts = min(SHORT // words, MOST_EXTRA)
        # From the mean, and then from single topics.
        for start in range(-1, min(1 + starts, len(work.singles))):
            if start < 0:
                _start_from(document, likeliest[d, :limit], means[d], work)
            elif start < starts or work.single_values[work.singles[start]] > record:
                _start_from(document, work.singles[start : start + 1], means[d], work)
            else:
                break
            value = _improve(document, limit, work, record)
            if value > record:
                record = value
                for i in range(words):
                    topics[first + i] = current.topics[i]
            proven[d] = record >= ceiling - document.tolerance
            if proven[d]:
                break


@vector_inner
def _rank_single_topics(document: Document, work: Work) -> float:
    """Rank the assignments that use one topic, and return an upper bound on every assignment.

    A convex reward lies under its chord from 0 to all tokens, and under chords words decouple.
    """
    logs, counts, rewards, alpha, tokens = document[:5]
    levels = work.levels
    weights = work.weights
    ceiling = 0.0
    for i in range(len(counts)):
        levels[i] = -np.inf
        weights[i] = counts[i]
    for t in range(len(alpha)):
        value = reward(rewards, alpha, t, tokens)
        slope = value / tokens
        for i in range(len(counts)):
            value += weights[i] * logs[t, i]
            levels[i] = max(levels[i], logs[t, i] + slope)
        work.singles[t] = t
        work.single_values[t] = value
    sort_falling(work.singles, work.single_values, len(alpha))
    for i in range(len(counts)):
        ceiling += counts[i] * levels[i]
    return ceiling


@inner
def _start_from(document: Document, allowed: np.ndarray, mean: np.ndarray, work: Work) -> None:
    """Give each word its likeliest topic under `mean`, among those allowed."""
    logs = document.logs
    levels = work.levels
    topics = work.current.topics
    for t in allowed:
        price = np.log(max(mean[t], 1e-300))
        for i in range(logs.shape[1]):
            if t == allowed[0] or logs[t, i] + price > levels[i]:
                levels[i] = logs[t, i] + price
                topics[i] = t


@inner
def _improve(document: Document, limit: int, work: Work, record: float) -> float:
    """Take `work.current` to a local optimum, and return its value.

    On reaching the `record` of an earlier start it stops, since that has been searched.
    """
    current = work.current
    trial = work.trial
    order = work.order
    k, words = document.logs.shape
    value_of(document, current.topics, current.sizes)
    settle(document, current, limit)
    value = value_of(document, current.topics, current.sizes)
    before = -np.inf
    while value > before and value != record and document.budget[0] > 0 and k > 1:
        before = value
        used = 0
        for size in current.sizes:
            used += size > 0
        _rank_offers(document, work)
        wanted = OPENINGS + min(2 * SHORT // words, MOST_EXTRA)
        wanted *= AT_LIMIT if used == limit else 1
        for topic in order[:wanted]:
            if work.scores[topic] > -np.inf:
                _copy(current, trial, words)
                _open(document, work, topic)
                value = _keep_if_better(document, limit, work, value)
        if value > before:
            continue

        # Last, let words go to any topic: after closing each of the weakest, and as they are.
        for t in range(k):
            order[t] = t
            work.scores[t] = current.changes[t] if current.sizes[t] > 0 else -np.inf
        sort_falling(order, work.scores, k)
        closings = min(1 + SHORT // words, used) if used > 1 else 0
        for attempt in range(closings + 1):
            _copy(current, trial, words)
            if attempt < closings:
                close(document, trial, order[attempt])
            if attempt == closings or words <= SHORT:
                for t in range(k):
                    trial.support[t] = t
                if attempt < closings:
                    trial.support[order[attempt]] = k - 1
                sweep(document, trial, k - (attempt < closings))
            value = _keep_if_better(document, limit, work, value)
    return value


@inner
def _keep_if_better(document: Document, limit: int, work: Work, value: float) -> float:
    if settle(document, work.trial, limit):
        reached = value_of(document, work.trial.topics, work.trial.sizes)
        if reached > value + document.tolerance + 1e-14 * abs(value):
            _copy(work.trial, work.current, len(document.counts))
            return reached
    return value


@vector_inner
def _rank_offers(document: Document, work: Work) -> None:
    """List the topics in `work.order`, by the likely gain of opening or enlarging them.

    A topic is offered to the words at the prices it would have with a few larger sizes, and is
    scored by those that would come.
    """
    logs, counts, rewards, alpha, tokens = document[:5]
    topics = work.current.topics
    sizes = work.current.sizes
    order, _, scores, offers, levels, weights = work[3:]
    document.budget[0] -= 3 * logs.size + len(alpha) ** 2 // 4
    for t in range(len(alpha)):
        offers[t] = reward(rewards, alpha, t, sizes[t]) / max(sizes[t], 1)
    for i in range(len(counts)):
        levels[i] = logs[topics[i], i] + offers[topics[i]]
    for t in range(len(alpha)):
        order[t] = t
        scores[t] = -np.inf
        for share in (3, 12, 48):
            size = sizes[t] + tokens // share
            price = reward(rewards, alpha, t, size + 2) - reward(rewards, alpha, t, size + 1)
            gain = come = 0.0
            for i in range(len(counts)):
                margin = logs[t, i] - levels[i]
                weight = weights[i] * ((margin > -price) & (topics[i] != t))
                gain += weight * margin
                come += weight
            gain += reward(rewards, alpha, t, sizes[t] + int(come))
            gain -= reward(rewards, alpha, t, sizes[t])
            if come > (sizes[t] > 0) and gain > scores[t]:  # a sweep has tried single words
                scores[t] = gain
                offers[t] = price
    sort_falling(order, scores, len(alpha))


@inner
def _open(document: Document, work: Work, topic: int) -> None:
    """Move to `topic` the words that took its offer in `_rank_offers`."""
    logs = document.logs
    counts = document.counts
    levels = work.levels
    topics = work.trial.topics
    sizes = work.trial.sizes
    for i in range(len(counts)):
        if logs[topic, i] - levels[i] > -work.offers[topic]:
            sizes[topics[i]] -= counts[i]
            sizes[topic] += counts[i]
            topics[i] = topic


@inner
def _copy(source: Trial, target: Trial, words: int) -> None:
    for i in range(words):
        target.topics[i] = source.topics[i]
        target.runner_up[i] = source.runner_up[i]
    for t in range(len(source.sizes)):
        target.sizes[t] = source.sizes[t]
        target.changes[t] = source.changes[t]
