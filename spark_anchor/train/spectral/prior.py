"""Estimate the Dirichlet prior from the sketch. Inferred mixtures would look too even."""

import numpy as np

from spark_anchor.topics.topics import share_out_alpha
from spark_anchor.train.spectral.lowrank import Factor
from spark_anchor.tuning.answers import ALPHA_RANGE


def estimate_pairs(weights: np.ndarray, factor: Factor) -> np.ndarray:
    """Return A = E[theta theta^T] for topics B, which are given as weights of words x topics.

    Q = B A B^T = Y Y^T, so A = (B^+ Y)(B^+ Y)^T. The least squares are in the factor's scaling.
    """
    topics = weights[factor.words]
    topics *= factor.scale[:, None].astype(np.float32)
    topics /= weights.sum(axis=0, dtype=np.float64).clip(1e-30).astype(np.float32)
    gram = (topics.T @ topics).astype(np.float64)
    solved = np.linalg.lstsq(gram, topics.T @ factor.rows, rcond=1e-5)[0]
    pairs = solved @ solved.T
    return pairs / pairs.sum() if pairs.sum() > 0 else np.full(pairs.shape, 1 / pairs.size)


def estimate_alpha(weights: np.ndarray, factor: Factor) -> np.ndarray:
    """Return the prior. Under a Dirichlet with mean m, sum(alpha) = (1 - tr A) / (tr A - |m|^2)."""
    pairs = estimate_pairs(weights, factor)
    mean = pairs.sum(axis=1)
    trace = np.trace(pairs)
    total = (1 - trace) / max(trace - mean @ mean, 1e-12)
    low, high = ALPHA_RANGE
    total = np.clip(total, low * len(pairs), high * len(pairs))
    return share_out_alpha(total, weights.sum(axis=0, dtype=np.float64))
