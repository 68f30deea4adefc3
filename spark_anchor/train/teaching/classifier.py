"""Multinomial logistic regression on the tagged rows. Its opinion is the passes' hint."""

import numpy as np
import scipy.sparse as sp
from scipy.special import log_softmax, softmax

from spark_anchor.tuning import teaching as tuning

_POWER_STEPS = 10


def predict_categories(
    features: np.ndarray | sp.csr_matrix, tags: np.ndarray, categories: int
) -> np.ndarray:
    """Return log p(category | document) for all rows, learned from those whose tag is not -1."""
    tagged = np.flatnonzero(tags >= 0)
    sizes = np.bincount(tags[tagged], minlength=categories) + 0.5
    prior = np.log(sizes / sizes.sum()).astype(np.float32)
    weights = fit_weights(features[tagged], tags[tagged], prior)
    return log_softmax(features @ weights + prior, axis=1)


def fit_weights(
    rows: np.ndarray | sp.csr_matrix, tags: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Minimise the cross-entropy plus penalty |W|^2 / 2, by Nesterov's accelerated gradient."""
    penalty = tuning.CLASSIFIER_PENALTY
    # The cross-entropy curves at most half as much as the least squares on the same rows.
    curvature = _measure_top_eigenvalue(rows) / 2 + penalty
    momentum = (curvature**0.5 - penalty**0.5) / (curvature**0.5 + penalty**0.5)
    weights = np.zeros((rows.shape[1], len(prior)), np.float32)
    ahead = weights
    for _ in range(tuning.CLASSIFIER_STEPS):
        errors = softmax(rows @ ahead + prior, axis=1)
        errors[np.arange(len(tags)), tags] -= 1
        moved = ahead - (rows.T @ errors + penalty * ahead) / curvature
        ahead = moved + momentum * (moved - weights)
        weights = moved
    return weights


def _measure_top_eigenvalue(rows: np.ndarray | sp.csr_matrix) -> float:
    vector = rows.T @ np.linspace(1, 2, rows.shape[0], dtype=np.float32)
    size = 0.0
    for _ in range(_POWER_STEPS):
        vector = rows.T @ (rows @ (vector / max(float(np.linalg.norm(vector)), 1e-30)))
        size = float(np.linalg.norm(vector))
    return size
