"""The duality gap, which bounds how far a mixture is from the optimum when alpha >= 1."""

import numpy as np

from spark_anchor.infer.map.document import Batch, Document, document_of, mix, pull_on
from spark_anchor.runtime.compiled import inner, kernel


@inner
def proof_tolerance(document: Document) -> float:
    """The gap that counts as closed. It grows only where float64 could not tell so little."""
    weight = document.tokens
    for prior in document.prior:
        weight += abs(prior)
    return 1e-7 + 1e-13 * weight


@inner
def duality_gap(
    document: Document, theta: np.ndarray, pull: np.ndarray, members: np.ndarray
) -> tuple[float, float]:
    """Return the gap and the multiplier of sum(theta) = 1. Only topics with members > 0 may move.

    The log-likelihood lies under its tangent, whose slopes are `pull`. With that tangent and any
    multiplier the problem splits by topic, and each part has its maximum in closed form.
    """
    prior = document.prior
    floor = document.floor
    level = excess = 0.0
    for t in range(len(theta)):
        level += (theta[t] - floor) * (pull[t] + prior[t] / theta[t])
        excess += theta[t] - floor
    level /= excess
    multiplier = level
    for t in range(len(theta)):
        multiplier = max(multiplier, pull[t])
    gap = 0.0
    for t in range(len(theta)):
        if members[t] > 0:
            if prior[t] < 0:
                return np.inf, level
            slack = multiplier - pull[t]
            best = 1.0 if prior[t] >= slack else max(prior[t] / slack, floor)
            gap += prior[t] * np.log(best / theta[t]) - slack * (best - theta[t])
    return gap, level


@kernel
def certify_all(batch: Batch, mixtures: np.ndarray, pull: np.ndarray, proven: np.ndarray) -> None:
    for d in range(len(mixtures)):
        document = document_of(batch, d)
        theta = mixtures[d]
        mix(document, theta)
        pull_on(document, theta, 0.0, pull)
        proven[d] |= duality_gap(document, theta, pull, theta)[0] <= proof_tolerance(document)
