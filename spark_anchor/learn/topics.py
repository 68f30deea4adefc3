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
    pairs: np.ndarray  # (k, k) E[theta theta^T], which sums to 1
    passes: int = 0  # of refinement
    real_directions: int | None = None  # the number of topics that the spectrum shows, if it does
    longest: float = 0  # a document of up to so many tokens has one topic
    counts: np.ndarray | None = None  # (V, k) tokens, if `joint` lacks some of the background
    stability: np.ndarray | None = None  # (k,) in the runs of a consensus

    @property
    def prevalence(self) -> np.ndarray:
        return self.joint.sum(axis=0, dtype=np.float64)

    @property
    def correlations(self) -> np.ndarray:
        return correlations_of(self.pairs)


def correlations_of(pairs: np.ndarray) -> np.ndarray:
    mean = pairs.sum(axis=1)
    covariance = pairs - np.outer(mean, mean)
    deviation = np.sqrt(covariance.diagonal().clip(1e-30))
    correlations = (covariance / np.outer(deviation, deviation)).clip(-1, 1)
    np.fill_diagonal(correlations, 1)
    return correlations


def topic_pairs(joint: np.ndarray, factor: Factor) -> np.ndarray:
    """A in Q = B A B^T, as (B^+ Y)(B^+ Y)^T. The least squares are in the factor's scaling."""
    topics = joint[factor.words]
    topics *= factor.scale[:, None].astype(np.float32)
    topics /= joint.sum(axis=0, dtype=np.float64).clip(1e-30).astype(np.float32)
    gram, target = (topics.T @ topics).astype(np.float64), topics.T @ factor.rows
    solved = np.linalg.lstsq(gram, target, rcond=1e-5)[0]
    pairs = solved @ solved.T
    return pairs / pairs.sum() if pairs.sum() > 0 else np.full(pairs.shape, 1 / pairs.size)


def dirichlet_from_pairs(pairs: np.ndarray, joint: np.ndarray) -> np.ndarray:
    """Under a Dirichlet with mean m, sum(alpha) = (1 - tr A) / (tr A - |m|^2)."""
    prevalence = joint.sum(axis=0, dtype=np.float64)
    prevalence /= prevalence.sum()
    mean, trace, k = pairs.sum(axis=1), np.trace(pairs), len(pairs)
    total = (1 - trace) / max(trace - mean @ mean, 1e-12)
    low, high = CONCENTRATION_RANGE
    return np.clip(total, low * k, high * k) * (0.999 * prevalence + 0.001 / k)
