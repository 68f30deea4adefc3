"""One document as the mixture solvers see it.

They maximise sum_t (alpha_t - 1) log theta_t + sum_i count_i log mixed_i, where mixed = theta psi
and every theta_t is at least the floor. The support is the set of topics above the floor.
"""

from typing import NamedTuple

import numpy as np

from spark_anchor.infer.inputs import by_topic
from spark_anchor.infer.logarithm import log_sum
from spark_anchor.runtime.compiled import inner, vector_inner

OVERHEAD = 50  # steps charged for a loop, however short


class Batch(NamedTuple):
    indptr: np.ndarray
    indices: np.ndarray
    counts: np.ndarray
    psi: np.ndarray  # (V, k), from `scaled_to_peak`
    prior: np.ndarray  # (k,) alpha - 1
    floor: float
    budgets: np.ndarray  # the steps left to each document
    space: np.ndarray  # from `block_space`
    word_space: np.ndarray  # (3, words of the longest document)


class Document(NamedTuple):
    psi: np.ndarray  # (k, words)
    counts: np.ndarray  # (words,)
    prior: np.ndarray
    floor: float
    tokens: float
    base: np.ndarray  # (words,) what the floor alone adds to `mixed`
    mixed: np.ndarray  # (words,) as of the last `mix`
    scratch: np.ndarray  # (words,)
    budget: np.ndarray  # one number: the steps left


@vector_inner
def document_of(batch: Batch, d: int) -> Document:
    first = batch.indptr[d]
    last = batch.indptr[d + 1]
    psi = by_topic(batch.psi, batch.indices[first:last], batch.space)
    counts = batch.counts[first:last]
    space = batch.word_space
    words = last - first
    base = space[0, :words]
    mixed = space[1, :words]
    scratch = space[2, :words]
    tokens = 0.0
    floor = batch.floor
    for i in range(words):
        tokens += counts[i]
        base[i] = 0
    for t in range(len(psi)):
        for i in range(words):
            base[i] += floor * psi[t, i]
    budget = batch.budgets[d : d + 1]
    return Document(psi, counts, batch.prior, floor, tokens, base, mixed, scratch, budget)


@vector_inner
def mix(document: Document, theta: np.ndarray) -> None:
    psi = document.psi
    floor = document.floor
    base = document.base
    mixed = document.mixed
    used = 0
    for i in range(len(mixed)):
        mixed[i] = base[i]
    for t in range(len(theta)):
        if theta[t] > floor:
            used += 1
            excess = theta[t] - floor
            for i in range(len(mixed)):
                mixed[i] += excess * psi[t, i]
    document.budget[0] -= (used + 2) * len(mixed) + 4 * len(theta) + OVERHEAD


@inner
def value_of(document: Document, theta: np.ndarray) -> float:
    """Return the objective, leaving `mixed` at `theta`."""
    mix(document, theta)
    return log_sum(document.counts, document.mixed) + log_sum(document.prior, theta)


@vector_inner
def pull_on(document: Document, theta: np.ndarray, above: float, pull: np.ndarray) -> None:
    """Write the log-likelihood's gradient at `mixed` for topics with theta > `above`, else 0."""
    psi = document.psi
    counts = document.counts
    mixed = document.mixed
    ratios = document.scratch
    used = 0
    for i in range(len(counts)):
        ratios[i] = counts[i] / mixed[i]
    for t in range(len(theta)):
        total = 0.0
        if theta[t] > above:
            used += 1
            for i in range(len(counts)):
                total += psi[t, i] * ratios[i]
        pull[t] = total
    document.budget[0] -= (used + 1) * len(counts) + 4 * len(theta) + OVERHEAD


@vector_inner
def spread(weights: np.ndarray, floor: float) -> None:
    """Replace `weights` by the theta that maximises sum_t weights_t log theta_t.

    That is max(floor, weights / level), at the level where it sums to 1. If no weight is positive
    the function is convex, and the greatest takes everything.
    """
    k = len(weights)
    level = 0.0
    free = len(weights) + 1
    while True:
        total = 0.0
        count = 0
        for t in range(k):
            above = weights[t] > level * floor
            total += weights[t] if above else 0.0
            count += above
        if count == 0 or count >= free:
            break
        level = total / (1 - floor * (k - count))
        free = count
    if level == 0:
        greatest = 0
        for t in range(k):
            greatest = t if weights[t] > weights[greatest] else greatest
        weights[greatest] = 1 - floor * (k - 1)
        level = 1.0
    for t in range(k):
        weights[t] = max(floor, weights[t] / level)


@inner
def copy(source: np.ndarray, target: np.ndarray) -> None:
    """Assigning to a slice takes seconds to compile."""
    for t in range(len(source)):
        target[t] = source[t]
