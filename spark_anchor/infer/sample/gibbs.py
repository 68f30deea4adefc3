"""`gibbs`: collapsed Gibbs sampling of each token's topic, for any alpha.

With theta integrated out, a token takes topic t in proportion to psi_it (alpha_t + the other
tokens in t). Given all the topics, theta is Dirichlet(alpha + topic counts).
"""

import numpy as np

from spark_anchor.infer.sample.chains import (
    CHAINS,
    Batch,
    draws_due,
    empty_moments,
    split_r_hat,
    start_chain,
)
from spark_anchor.infer.sample.variates import dirichlet, split_word, uniform
from spark_anchor.runtime.compiled import vector_inner, vector_kernel

SWEEPS_PER_DRAW = 10


def sweep_steps(words: np.ndarray, tokens: np.ndarray, k: int) -> np.ndarray:
    return tokens * (k + 20.0) + 2 * k


def run_chains(batch: Batch, rows: np.ndarray, sweeps: np.ndarray, tokens: np.ndarray) -> None:
    k = len(batch.alpha)
    topics = np.zeros(int(tokens.max()), np.uint32)
    sizes = np.zeros(k, np.int64)
    _run_all(batch, rows, sweeps, topics, sizes, np.zeros((2, k)), empty_moments(k))


@vector_kernel
def _run_all(
    batch: Batch,
    rows: np.ndarray,
    all_sweeps: np.ndarray,
    topics: np.ndarray,
    sizes: np.ndarray,
    scratch: np.ndarray,
    moments: np.ndarray,
) -> None:
    weights = scratch[0]
    samples = batch.draws.shape[1]
    for row in range(len(rows)):
        d = rows[row]
        sweeps = all_sweeps[row]
        for chain in range(CHAINS):
            _start(batch, d, topics, sizes, weights, scratch[1])
            total = 0.0
            for weight in weights:
                total += weight
            for sweep in range(-sweeps, sweeps):
                _sweep(batch, d, topics, sizes, weights)
                if sweep < 0:
                    continue
                half = 2 * chain + 2 * sweep // sweeps
                for t in range(len(weights)):  # theta's moments given the topics are known exactly
                    moments[half, 0, t] += weights[t] / total
                    moments[half, 1, t] += weights[t] / total * (weights[t] + 1) / (total + 1)
                for draw in draws_due(samples, chain, sweep, sweeps):
                    dirichlet(batch.streams[d], weights, batch.draws[d, draw])
        batch.r_hat[d] = split_r_hat(moments, sweeps)


@vector_inner
def _start(
    batch: Batch,
    d: int,
    topics: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
) -> None:
    start_chain(batch, d, weights)
    for t in range(len(sizes)):
        sizes[t] = 0
    token = 0
    for entry in range(batch.indptr[d], batch.indptr[d + 1]):
        psi = batch.psi[batch.indices[entry]]
        split_word(batch.streams[d], psi, weights, batch.counts[entry], shares)
        for t in range(len(sizes)):
            for _ in range(int(shares[t])):
                topics[token] = t
                sizes[t] += 1
                token += 1
    for t in range(len(sizes)):
        weights[t] = batch.alpha[t] + sizes[t]


@vector_inner
def _sweep(
    batch: Batch, d: int, topics: np.ndarray, sizes: np.ndarray, weights: np.ndarray
) -> None:
    indptr, indices, counts, psi, alpha = batch[:5]
    stream = batch.streams[d]
    token = 0
    for entry in range(indptr[d], indptr[d + 1]):
        word = np.uint32(indices[entry])
        for _ in range(counts[entry]):
            topic = topics[token]
            sizes[topic] -= 1
            weights[topic] = alpha[topic] + sizes[topic]
            total = 0.0
            for t in range(len(weights)):
                total += psi[word, t] * weights[t]
            # Most tokens stay where they are, so their own topic is asked first.
            left = uniform(stream) * total - psi[word, topic] * weights[topic]
            if left > 0:
                for t in range(len(weights)):
                    left -= psi[word, t] * weights[t] * (t != topic)
                    if left <= 0:
                        topic = np.uint32(t)
                        break
            topics[token] = topic
            sizes[topic] += 1
            weights[topic] = alpha[topic] + sizes[topic]
            token += 1
