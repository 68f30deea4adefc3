"""A Newton step for a concave mixture problem, by conjugate gradients that stop at the floor."""

import numpy as np

from spark_anchor.infer.map.document import OVERHEAD, Document
from spark_anchor.runtime.compiled import vector_inner

SCRATCH_ROWS = 4
FORCING = 1e-6  # stop when the squared residual has shrunk this much


@vector_inner
def newton_step(
    document: Document,
    theta: np.ndarray,
    slopes: np.ndarray,
    step: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Write a `step` that sums to 0 and raises the quadratic model at `theta`.

    `slopes` is the gradient less its multiplier, and is used up. `mixed` must be at `theta`.
    """
    psi, counts, prior, floor = document[:4]
    scales = scratch[0]
    direction = scratch[1]
    bent = scratch[2]
    lowest = scratch[3]
    k = len(theta)
    mixed = document.mixed
    curvatures = document.scratch
    for i in range(len(counts)):
        curvatures[i] = counts[i] / mixed[i] / mixed[i]
    for t in range(k):
        # `scales` is the inverse of the Hessian's diagonal, and 0 for a topic held still.
        step[t] = scales[t] = direction[t] = 0
        lowest[t] = max(floor, 0.05 * theta[t] * (prior[t] > 0)) - theta[t]
        if theta[t] > floor or slopes[t] > 0:
            diagonal = prior[t] / theta[t] / theta[t] + 1e-3 * document.tokens
            for i in range(len(counts)):
                diagonal += curvatures[i] * psi[t, i] * psi[t, i]
            scales[t] = 1 / diagonal

    first = 0.0
    previous = np.inf
    for _ in range(2 * k + 10):
        shift = total = residual = 0.0
        for t in range(k):
            shift += scales[t] * slopes[t]
            total += scales[t]
        for t in range(k):
            slopes[t] -= shift / total
            residual += scales[t] * slopes[t] ** 2
        first = max(first, residual)
        if not residual > FORCING * first or document.budget[0] <= 0:
            break
        for t in range(k):
            direction[t] = scales[t] * slopes[t] + residual / previous * direction[t]
        curvature = _bend(document, theta, scales, direction, bent)
        length = residual / max(curvature, 1e-300)
        blocked = -1
        for t in range(k):
            if direction[t] < 0 and step[t] + length * direction[t] < lowest[t]:
                length = (lowest[t] - step[t]) / direction[t]
                blocked = t
        for t in range(k):
            step[t] += length * direction[t]
            slopes[t] -= length * bent[t]
        previous = residual
        if blocked >= 0:
            step[blocked] = lowest[blocked]
            scales[blocked] = 0
            previous = np.inf


@vector_inner
def _bend(
    document: Document,
    theta: np.ndarray,
    scales: np.ndarray,
    direction: np.ndarray,
    bent: np.ndarray,
) -> float:
    """Write minus the Hessian times `direction`, and return the curvature along it."""
    psi = document.psi
    prior = document.prior
    moved = document.mixed
    curvatures = document.scratch
    for i in range(len(moved)):
        moved[i] = 0
    for t in range(len(theta)):
        if scales[t] > 0:
            speed = direction[t]
            for i in range(len(moved)):
                moved[i] += speed * psi[t, i]
    for i in range(len(moved)):
        moved[i] *= curvatures[i]
    curvature = 0.0
    used = 0
    for t in range(len(theta)):
        total = 0.0
        if scales[t] > 0:
            used += 1
            total = prior[t] / theta[t] * (direction[t] / theta[t])
            for i in range(len(moved)):
                total += psi[t, i] * moved[i]
        bent[t] = total
        curvature += total * direction[t]
    document.budget[0] -= 2 * used * len(moved) + 8 * len(theta) + OVERHEAD
    return curvature
