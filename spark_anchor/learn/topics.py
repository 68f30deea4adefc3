"""What learning produces, and the prior that goes with it."""

from dataclasses import dataclass

import numpy as np

from spark_anchor.learn.lowrank import Factor

CONCENTRATION_RANGE = 0.01, 1.0  # of alpha's mean


@dataclass(frozen=True)
class Topics:
    joint: np.ndarray  # (V, k) p(word, topic)
    anchors: list[int]
    alpha: np.ndarray  # (k,)
    pairs: np.ndarray  # (k, k) p(topics of two tokens of one document) = E[theta theta^T]

    @property
    def prevalence(self) -> np.ndarray:
        return self.joint.sum(axis=0, dtype=np.float64)

    @property
    def correlations(self) -> np.ndarray:
        mean = self.pairs.sum(axis=1)
        covariance = self.pairs - np.outer(mean, mean)
        deviation = np.sqrt(covariance.diagonal().clip(1e-30))
        correlations = (covariance / np.outer(deviation, deviation)).clip(-1, 1)
        np.fill_diagonal(correlations, 1)
        return correlations


def topic_pairs(joint: np.ndarray, factor: Factor) -> np.ndarray:
    """A in Q = B A B^T, as (B^+ Y)(B^+ Y)^T. The least squares are in the factor's scaling."""
    topics = joint * factor.scale[:, None]
    topics /= joint.sum(axis=0)
    solved = np.linalg.lstsq(topics.T @ topics, topics.T @ factor.rows, rcond=1e-8)[0]
    pairs = solved @ solved.T
    return pairs / pairs.sum() if pairs.sum() > 0 else np.full(pairs.shape, 1 / pairs.size)


def dirichlet_from_pairs(pairs: np.ndarray, prevalence: np.ndarray) -> np.ndarray:
    """Under a Dirichlet with mean m, sum(alpha) = (1 - tr A) / (tr A - |m|^2)."""
    mean, trace, k = pairs.sum(axis=1), np.trace(pairs), len(pairs)
    total = (1 - trace) / max(trace - mean @ mean, 1e-12)
    low, high = CONCENTRATION_RANGE
    return np.clip(total, low * k, high * k) * (0.999 * prevalence + 0.001 / k)
