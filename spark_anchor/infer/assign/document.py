"""One document as the assignment solvers see it.

They maximise sum_t reward_t(n_t) + sum_i count_i logs[z_i, i], where n_t is the number of tokens
in topic t and reward_t(n) = log Gamma(n + alpha_t) - log Gamma(alpha_t). That is WORD-LDA less a
constant. The reward is convex, so some optimum gives all tokens of a word one topic.
"""

import math
from typing import NamedTuple

import numpy as np

from spark_anchor.infer.inputs import by_topic, log_peaks
from spark_anchor.runtime.compiled import inner, vector_inner

IMPOSSIBLE = -(2.0**30)  # stands for log 0, so that moves can be ranked by the words they rescue
GRAIN = 2.0**-36  # logs are multiples of this, so that sums along a path are exact
TABULATED = 2048  # sizes whose reward is looked up


class Batch(NamedTuple):
    indptr: np.ndarray
    indices: np.ndarray
    counts: np.ndarray  # int64
    logs: np.ndarray  # (V, k), from `log_table`
    rewards: np.ndarray  # (k, TABULATED), from `reward_table`
    alpha: np.ndarray
    budgets: np.ndarray  # the steps left to each document
    space: np.ndarray  # from `block_space`


class Document(NamedTuple):
    logs: np.ndarray  # (k, words)
    counts: np.ndarray  # (words,)
    rewards: np.ndarray
    alpha: np.ndarray
    tokens: int
    tolerance: float  # a gain under this is rounding
    budget: np.ndarray  # one number: the steps left


def log_table(word_topic: np.ndarray) -> np.ndarray:
    """Return (V, k) logs of p(word | topic), less the greatest of each word."""
    with np.errstate(divide="ignore"):
        logs = np.log(word_topic) - log_peaks(word_topic)[:, None]
    return np.ascontiguousarray(np.maximum(np.round(logs / GRAIN) * GRAIN, IMPOSSIBLE))


def reward_table(alpha: np.ndarray) -> np.ndarray:
    rewards = np.zeros((len(alpha), TABULATED))
    rewards[:, 1:] = np.log(alpha[:, None] + np.arange(TABULATED - 1)).cumsum(axis=1)
    return rewards


@inner
def document_of(batch: Batch, d: int) -> Document:
    first = batch.indptr[d]
    last = batch.indptr[d + 1]
    logs = by_topic(batch.logs, batch.indices[first:last], batch.space)
    counts = batch.counts[first:last]
    tokens = 0
    for count in counts:
        tokens += count
    budget = batch.budgets[d : d + 1]
    return Document(logs, counts, batch.rewards, batch.alpha, tokens, 1e-10 * tokens, budget)


@vector_inner
def reward(rewards: np.ndarray, alpha: np.ndarray, topic: int, size: int) -> float:
    if size < TABULATED:
        return rewards[np.uint64(topic), np.uint64(size)]
    # Stirling's series, as a difference from the table's end so that a large alpha cancels.
    start = alpha[topic] + (TABULATED - 1)
    more = size - (TABULATED - 1)
    end = start + more
    rise = (start - 0.5) * math.log1p(more / start) + more * (math.log(end) - 1)
    return rewards[topic, TABULATED - 1] + rise + (1 / end - 1 / start) / 12


@inner
def value_of(document: Document, topics: np.ndarray, sizes: np.ndarray) -> float:
    """Return the value of an assignment, and count its tokens by topic into `sizes`."""
    logs, counts, rewards, alpha = document[:4]
    value = 0.0
    for t in range(len(sizes)):
        sizes[t] = 0
    for i in range(len(counts)):
        sizes[topics[i]] += counts[i]
        value += counts[i] * logs[topics[i], i]
    for t in range(len(sizes)):
        value += reward(rewards, alpha, t, sizes[t])
    return value
