"""`walk`: hit-and-run on the simplex, for alpha >= 1, where the posterior is log-concave.

Each move is along the line through theta and one corner: it redraws that topic's share x and keeps
the others in proportion. On that line the density, with its Jacobian, is

    x^(alpha_t - 1) (1 - x)^(sum of the other alphas - 1) prod_i (x psi_it + (1 - x) rest_i).

It has one peak, so slice sampling (Neal 2003) finds a new point in a few tries.
"""

import numpy as np

from spark_anchor.infer.inputs import by_topic
from spark_anchor.infer.logarithm import log_sum
from spark_anchor.infer.sample.chains import (
    CHAINS,
    Batch,
    draws_due,
    empty_moments,
    split_r_hat,
    start_chain,
)
from spark_anchor.infer.sample.variates import uniform
from spark_anchor.runtime.compiled import vector_inner, vector_kernel

SWEEPS_PER_DRAW = 4
WINDOW = 8.0  # of a slice, in rough standard deviations; any width gives the right distribution
MAX_TRIES = 60  # by then the window has shrunk onto the old point


def sweep_steps(words: np.ndarray, tokens: np.ndarray, k: int) -> np.ndarray:
    return k * (12.0 * words + k + 600)


def run_chains(batch: Batch, rows: np.ndarray, sweeps: np.ndarray, tokens: np.ndarray) -> None:
    k = len(batch.alpha)
    longest = np.diff(batch.indptr)[rows].max()
    spaces = np.empty(k * longest), np.empty((4, longest)), np.empty((2, k))
    _run_all(batch, rows, sweeps, *spaces, empty_moments(k))


@vector_kernel
def _run_all(
    batch: Batch,
    rows: np.ndarray,
    all_sweeps: np.ndarray,
    space: np.ndarray,
    by_word: np.ndarray,
    scratch: np.ndarray,
    moments: np.ndarray,
) -> None:
    alpha = batch.alpha
    theta = scratch[0]
    widths = scratch[1]
    samples = batch.draws.shape[1]
    for row in range(len(rows)):
        d = rows[row]
        sweeps = all_sweeps[row]
        first = batch.indptr[d]
        last = batch.indptr[d + 1]
        psi = by_topic(batch.psi, batch.indices[first:last], space)
        total = 0.0
        for i in range(last - first):
            by_word[0, i] = batch.counts[first + i]
        for t in range(len(theta)):
            total += alpha[t] + batch.expected[d, t]
        for t in range(len(theta)):
            widths[t] = WINDOW * np.sqrt(alpha[t] + batch.expected[d, t]) / total
        for chain in range(CHAINS):
            start_chain(batch, d, theta)
            for sweep in range(-sweeps, sweeps):
                _sweep(batch.streams[d], psi, alpha, widths, theta, by_word)
                if sweep < 0:
                    continue
                half = 2 * chain + 2 * sweep // sweeps
                for t in range(len(theta)):
                    moments[half, 0, t] += theta[t]
                    moments[half, 1, t] += theta[t] ** 2
                for draw in draws_due(samples, chain, sweep, sweeps):
                    for t in range(len(theta)):
                        batch.draws[d, draw, t] = theta[t]
        batch.r_hat[d] = split_r_hat(moments, sweeps)


@vector_inner
def _sweep(
    stream: np.ndarray,
    psi: np.ndarray,
    alpha: np.ndarray,
    widths: np.ndarray,
    theta: np.ndarray,
    by_word: np.ndarray,
) -> None:
    """Move toward or away from each corner in turn."""
    k, words = psi.shape
    counts = by_word[0, :words]
    mixed = by_word[1, :words]
    rest = by_word[2, :words]
    trial = by_word[3, :words]
    all_alpha = 0.0
    for i in range(words):
        mixed[i] = 0
    for t in range(k):
        all_alpha += alpha[t]
        share = theta[t]
        for i in range(words):
            mixed[i] += share * psi[t, i]
    likelihood = log_sum(counts, mixed)

    for t in range(k if k > 1 else 0):
        old = theta[t]
        others = 0.0
        for other in range(k):
            others += theta[other] * (other != t)
        for i in range(words):
            rest[i] = max(mixed[i] - old * psi[t, i], 0.0) / others
        own_power = alpha[t] - 1
        other_power = all_alpha - alpha[t] - 1
        height = likelihood + np.log(uniform(stream))
        low = old - widths[t] * uniform(stream)
        low, high = max(low, 0.0), min(low + widths[t], 1.0)
        for _ in range(MAX_TRIES):
            new = low + (high - low) * uniform(stream)
            for i in range(words):
                trial[i] = new * psi[t, i] + (1 - new) * rest[i]
            reached = log_sum(counts, trial)
            scale = (1 - new) / others
            if reached + own_power * np.log(new / old) + other_power * np.log(scale) > height:
                for other in range(k):
                    theta[other] *= scale
                theta[t], likelihood, mixed, trial = new, reached, trial, mixed
                break
            low, high = (new, high) if new < old else (low, new)
