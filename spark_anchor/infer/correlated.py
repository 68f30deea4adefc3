"""`mean`, under a prior that leans toward the topics that go with the document's own.

A Dirichlet cannot say that hockey goes with baseball. So find the mean once, shift alpha toward
the topics that are correlated with those it found, and find the mean again.
"""

import numpy as np
import scipy.sparse as sp

from spark_anchor.infer.answer import Answer
from spark_anchor.infer.mean import MeanProblem, mean_mixtures

_LIFT_RANGE = 0.05, 20


class CorrelatedMeanProblem(MeanProblem):
    def __init__(self, word_topic: np.ndarray, alpha: np.ndarray, lift: np.ndarray):
        super().__init__(word_topic, alpha)
        self._lift = lift

    def __call__(self, counts: sp.csr_matrix) -> Answer:
        priors = self.alpha * (mean_mixtures(counts, self.likelihoods, self.alpha) @ self._lift)
        priors *= self.alpha.sum() / priors.sum(axis=1, keepdims=True)
        priors[np.diff(counts.indptr) == 0] = self.alpha
        return Answer(mean_mixtures(counts, self.likelihoods, priors))


def topic_lift(correlations: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """E[theta_s theta_t] / (E theta_s E theta_t), with the Dirichlet's means and variances.

    A topic's lift with itself is set to the mean of its others, since the counts already say that
    it is present. So uncorrelated topics leave alpha as it is.
    """
    mean = alpha / alpha.sum()
    variation = np.sqrt((1 - mean) / mean / (alpha.sum() + 1))  # deviation over mean
    lift = np.clip(1 + correlations * np.outer(variation, variation), *_LIFT_RANGE)
    np.fill_diagonal(lift, 0)
    np.fill_diagonal(lift, (lift @ mean / (1 - mean).clip(1e-12)).clip(_LIFT_RANGE[0]))
    return lift
