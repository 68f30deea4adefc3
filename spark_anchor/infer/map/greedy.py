"""`greedy`: grow the support from the best single topic, as in set cover.

With alpha < 1 each topic in the support costs about (1 - alpha) log(1 / epsilon), which no local
step can see. So each trial adds or drops a whole topic, climbs, and is kept if the value rose. The
same trials are run from the local maximum nearest to the mean, if that comes close.
"""

from typing import NamedTuple

import numpy as np

from spark_anchor.infer.inputs import sort_falling
from spark_anchor.infer.logarithm import log_sum
from spark_anchor.infer.map.cccp import FINE, SCRATCH_ROWS, climb, finish
from spark_anchor.infer.map.document import (
    OVERHEAD,
    Batch,
    Document,
    copy,
    document_of,
    mix,
    spread,
)
from spark_anchor.runtime.compiled import inner, kernel, vector_inner

ROUGH = 2.0  # a gain under this ends a trial's climb
WORTHWHILE = 0.01  # a trial that gains less has only climbed further in the same support
HOPE = 3.0  # a change that looks this much worse at first may still win after a climb
MISSES = 2  # failed trials that end a round
SHORT = 30  # a short document is cheap, so it gets SHORT / words more starts and trials
PLAUSIBLE = 0.5  # a longer one tries only topics that the mean gives this many tokens


class Work(NamedTuple):
    current: np.ndarray  # (k,) each of these six
    trial: np.ndarray
    local: np.ndarray  # the local maximum nearest to the mean
    scores: np.ndarray  # the value just after adding or dropping each topic
    order: np.ndarray  # topics, by `scores`
    singles: np.ndarray  # topics, by their value alone
    scratch: np.ndarray


def grow(batch: Batch, mixtures: np.ndarray, means: np.ndarray, limit: int) -> None:
    """Replace each row of `mixtures`, weights on at most `limit` topics, by the best found."""
    k = mixtures.shape[1]
    current, trial, local, scores = np.zeros((4, k))
    order, singles = np.zeros((2, k), np.int64)
    work = Work(current, trial, local, scores, order, singles, np.zeros((SCRATCH_ROWS, k)))
    _grow_all(batch, mixtures, means, limit, work)


@kernel
def _grow_all(
    batch: Batch, mixtures: np.ndarray, means: np.ndarray, limit: int, work: Work
) -> None:
    current, trial, local, scores, _, singles, scratch = work
    k = len(current)
    for d in range(len(mixtures)):
        document = document_of(batch, d)
        best = mixtures[d]
        record = -np.inf
        spread(best, batch.floor)
        mix(document, best)
        for t in range(k):
            singles[t] = t
            scores[t] = -np.inf
            if _plausible(document, means[d], t):
                scores[t] = _shift(document, best, t, 1.0, trial)
        sort_falling(singles, scores, k)
        copy(best, local)
        for single in singles[: 1 + SHORT // len(document.counts)]:
            _shift(document, best, single, 1.0, current)
            value = _improve(document, means[d], limit, record, work)
            if value > record:
                record = value
                copy(current, best)
        if finish(document, local, limit, ROUGH, scratch) > record - HOPE:
            copy(local, current)
            if _improve(document, means[d], limit, record, work) > record:
                copy(current, best)
        finish(document, best, limit, FINE, scratch)


@inner
def _improve(document: Document, mean: np.ndarray, limit: int, record: float, work: Work) -> float:
    """Change the support of `work.current` while that helps, and return its value.

    On reaching the `record` of an earlier start it stops, since that has been searched.
    """
    current, trial, _, scores, order, _, scratch = work
    value = finish(document, current, limit, ROUGH, scratch)
    before = -np.inf
    patience = MISSES + SHORT // len(document.counts)
    while value > before and document.budget[0] > 0:
        before = value
        misses = 0
        count = 0
        for t in range(len(current)):
            share = _share(document, current, mean, t)
            if share >= 0:
                order[count] = t
                scores[t] = _shift(document, current, t, share, trial)
                count += 1
        sort_falling(order, scores, count)
        for t in order[:count]:
            if abs(value - record) < WORTHWHILE or misses >= patience or document.budget[0] <= 0:
                break
            share = _share(document, current, mean, t)
            if share < 0 or scores[t] < before - HOPE * patience:
                continue
            # Once the support has changed the order is stale, and only sure gains are taken.
            hope = HOPE * patience if value == before else 0.0
            if _shift(document, current, t, share, trial) < value - hope:
                continue
            reached = climb(document, trial, ROUGH, scratch)
            if share > 0 and (reached <= value + WORTHWHILE or _used(document, trial) > limit):
                reached = _drop_weakest(document, t, limit, value, work)
            if reached > value + WORTHWHILE:
                value = reached
                copy(trial, current)
            else:
                misses += 1
                mix(document, current)
    return value


@inner
def _plausible(document: Document, mean: np.ndarray, topic: int) -> bool:
    least = min(PLAUSIBLE / document.tokens, 0.5 / len(mean))
    return mean[topic] >= least or len(document.counts) <= SHORT


@inner
def _share(document: Document, theta: np.ndarray, mean: np.ndarray, topic: int) -> float:
    """The share at which to try `topic`: 0 to drop it, or -1 if it is not worth a trial."""
    if theta[topic] > document.floor:
        return 0.0 if _used(document, theta) > 1 else -1.0
    if not _plausible(document, mean, topic):
        return -1.0
    held = mean[topic]
    for t in range(len(theta)):
        held += mean[t] * (theta[t] > document.floor)
    return min(max(mean[topic] / held, 2 / max(document.tokens, 4)), 0.7)


@inner
def _drop_weakest(document: Document, newcomer: int, limit: int, value: float, work: Work) -> float:
    """Let `newcomer` replace a topic in `work.trial`, if that might beat `value`."""
    trial = work.trial
    spare = work.scratch[0]
    weakest = -1
    best = -np.inf
    for t in range(len(trial)):
        if t != newcomer and trial[newcomer] > document.floor < trial[t]:
            score = _shift(document, trial, t, 0.0, spare)
            if score > best:
                weakest = t
                best = score
    if weakest < 0 or best < value - HOPE:
        return -np.inf
    _shift(document, trial, weakest, 0.0, trial)
    return climb(document, trial, ROUGH, work.scratch)


@vector_inner
def _shift(
    document: Document, theta: np.ndarray, topic: int, share: float, result: np.ndarray
) -> float:
    """Give `topic` that share of the mass above the floor, keeping the others in proportion.

    Writes the mixture and returns its value. `mixed` must be at `theta`, and stays there.
    """
    psi, counts, prior, floor, _, base, mixed, shifted, budget = document
    budget[0] -= 4 * (len(counts) + len(theta)) + OVERHEAD
    room = 1 - floor * len(theta)
    old = theta[topic] - floor
    others = 0.0
    for t in range(len(theta)):
        others += max(theta[t] - floor, 0.0) if t != topic else 0.0
    scale = room * (1 - share) / max(others, 1e-300)
    new = room * share
    for t in range(len(theta)):
        result[t] = floor + scale * max(theta[t] - floor, 0.0)
    result[topic] = floor + new
    for i in range(len(counts)):
        rest = max(mixed[i] - base[i] - old * psi[topic, i], 0.0)
        shifted[i] = base[i] + scale * rest + new * psi[topic, i]
    return log_sum(counts, shifted) + log_sum(prior, result)


@vector_inner
def _used(document: Document, theta: np.ndarray) -> int:
    used = 0
    for t in range(len(theta)):
        used += theta[t] > document.floor
    return used
