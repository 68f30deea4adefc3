"""`cccp`: the concave-convex procedure (Yuille and Rangarajan), which finds a local maximum.

In x = log theta the prior is linear and the log-likelihood is convex. Replacing the convex part by
its tangent leaves sum_t (alpha_t - 1 + r_t) x_t, with r the expected topic counts. That lies under
the objective and has its maximum in closed form, so no step can lower the objective.
"""

import numpy as np

from spark_anchor.infer.map.document import (
    Batch,
    Document,
    copy,
    document_of,
    mix,
    pull_on,
    spread,
    value_of,
)
from spark_anchor.infer.mean import extrapolate
from spark_anchor.runtime.compiled import inner, kernel, vector_inner

SCRATCH_ROWS = 4
FINE = 1e-11  # a gain under this ends the last climb


@kernel
def climb_all(batch: Batch, mixtures: np.ndarray, limit: int, scratch: np.ndarray) -> None:
    """Take each row of `mixtures`, weights on at most `limit` topics, to a local maximum."""
    for d in range(len(mixtures)):
        spread(mixtures[d], batch.floor)
        finish(document_of(batch, d), mixtures[d], limit, FINE, scratch)


@inner
def finish(
    document: Document, theta: np.ndarray, limit: int, enough: float, scratch: np.ndarray
) -> float:
    """Climb, and while the limit allows, take back any topic that wants to leave the floor."""
    wider = scratch[0]
    while True:
        value = climb(document, theta, enough, scratch)
        _step(document, theta, 0.0, wider)
        used = joined = 0
        for t in range(len(theta)):
            used += wider[t] > document.floor
            joined += wider[t] > document.floor >= theta[t]
        if joined == 0 or used > limit or document.budget[0] <= 0:
            return value
        copy(wider, theta)


@inner
def climb(document: Document, theta: np.ndarray, enough: float, scratch: np.ndarray) -> float:
    """Climb within the support of `theta` until a round gains less than `enough`.

    Each round takes two steps and extrapolates, which is undone if it does harm. Returns the value,
    with `mixed` to match.
    """
    once = scratch[0]
    twice = scratch[1]
    far = scratch[2]
    landed = scratch[3]
    floor = document.floor
    value = value_of(document, theta)
    gain = np.inf
    while gain > enough + 1e-15 * abs(value) and document.budget[0] > 0:
        _step(document, theta, floor, once)
        mix(document, once)
        _step(document, once, floor, twice)
        copy(theta, far)
        extrapolate(far, once, twice)
        for t in range(len(theta)):
            far[t] = max(far[t], floor) if twice[t] > floor else floor
        mix(document, far)
        _step(document, far, floor, landed)
        reached = value_of(document, landed)
        end = landed
        if not reached > value + enough:
            reached = value_of(document, twice)
            end = twice
        gain = reached - value
        value = reached
        copy(end, theta)
    return value


@vector_inner
def _step(document: Document, theta: np.ndarray, above: float, result: np.ndarray) -> None:
    """One step, with `mixed` at `theta`, for the topics with theta > `above`."""
    prior = document.prior
    pull_on(document, theta, above, result)
    for t in range(len(theta)):
        result[t] = theta[t] * result[t] + prior[t] if theta[t] > above else -1e300
    spread(result, document.floor)
