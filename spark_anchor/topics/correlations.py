"""What learning produces, and the prior that goes with it."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from spark_anchor.infer.tables import Table, above, by_cell, largest_in_rows, scaled, topic_sums
from spark_anchor.learn.lowrank import Factor

CONCENTRATION_RANGE = 0.01, 1.0  # of alpha's mean
_RELATED = 20  # correlations of each topic that a sparse model keeps


@dataclass(frozen=True)
class Topics:
    joint: Table  # (V, k) p(word, topic). If sparse, it is not smoothed
    anchors: list[int]
    alpha: np.ndarray  # (k,)
    pairs: Table  # (k, k) E[theta theta^T], which sums to 1
    passes: int = 0  # of refinement
    real_directions: int | None = None  # the number of topics that the spectrum shows, if it does
    longest: float = 0  # a document of up to so many tokens has one topic
    counts: Table | None = None  # (V, k) tokens, if `joint` is sparse or lacks some background
    stability: np.ndarray | None = None  # (k,) in the runs of a consensus

    @property
    def prevalence(self) -> np.ndarray:
        return topic_sums(self.joint)

    @property
    def correlations(self) -> Table:
        return correlations_of(self.pairs)


def correlations_of(pairs: Table) -> Table:
    if sp.issparse(pairs):
        mean, covariance = topic_sums(pairs), pairs.astype(np.float64)
        covariance.data -= by_cell(mean, pairs) * mean[pairs.indices]
        return _normalised(covariance)
    mean = pairs.sum(axis=1)
    return _normalised(pairs - np.outer(mean, mean))


def strongest(correlations: Table) -> Table:
    """A dense table is rounded. A sparse one keeps each topic's few highest, and is symmetric."""
    if not sp.issparse(correlations):
        return correlations.round(4)
    kept = above(correlations, 0)
    kept = largest_in_rows(kept, np.full(kept.shape[0], _RELATED + 1)).astype(np.float64)
    kept.data = kept.data.round(4).clip(max=1)
    return kept.maximum(kept.T).maximum(sp.identity(kept.shape[0])).tocsr()


def grouped_correlations(correlations: Table, shares: np.ndarray, members: Table) -> Table:
    """Of the sums of groups of topics. A share's variance is about in proportion to its mean."""
    weights = sp.diags(np.sqrt(shares * (1 - shares).clip(1e-9))) @ members
    return strongest(_normalised(weights.T @ correlations @ weights))


def _normalised(covariance: Table) -> Table:
    scales = covariance.diagonal().clip(1e-15) ** -0.5
    if sp.issparse(covariance):
        return scaled(covariance.tocsr(), scales, scales)
    correlations = (covariance * np.outer(scales, scales)).clip(-1, 1)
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
