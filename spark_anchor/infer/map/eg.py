"""`eg`: exponentiated gradient (Kivinen and Warmuth), until the duality gap closes.

Alone it needs thousands of steps to close the gap when alpha is near 1, so each of its steps is
followed by a Newton step.
"""

import numpy as np

from spark_anchor.infer.map.certificate import duality_gap, proof_tolerance
from spark_anchor.infer.map.document import (
    Batch,
    Document,
    copy,
    document_of,
    pull_on,
    spread,
    value_of,
)
from spark_anchor.infer.map.newton import SCRATCH_ROWS, newton_step
from spark_anchor.runtime.compiled import inner, kernel

MAX_STEPS = 400  # far more than it takes, unless rounding keeps the gap open
HALVINGS = 30


def ascend(batch: Batch, mixtures: np.ndarray) -> np.ndarray:
    """Take each row of `mixtures`, any weights, to the optimum. Returns which got there."""
    proven = np.zeros(len(mixtures), bool)
    k = mixtures.shape[1]
    _ascend_all(batch, mixtures, np.zeros((3, k)), np.zeros((SCRATCH_ROWS, k)), proven)
    return proven


@kernel
def _ascend_all(
    batch: Batch, mixtures: np.ndarray, rows: np.ndarray, scratch: np.ndarray, proven: np.ndarray
) -> None:
    slopes = rows[0]
    step = rows[1]
    trial = rows[2]
    for d in range(len(mixtures)):
        document = document_of(batch, d)
        theta = mixtures[d]
        spread(theta, batch.floor)
        value = value_of(document, theta)
        tolerance = proof_tolerance(document)
        for turn in range(MAX_STEPS):
            pull_on(document, theta, 0.0, slopes)
            gap, level = duality_gap(document, theta, slopes, theta)
            proven[d] = gap <= tolerance
            if proven[d] or document.budget[0] <= 0:
                break
            for t in range(len(theta)):
                slopes[t] += batch.prior[t] / theta[t] - level
            exponentiated = turn % 2 == 0
            if exponentiated:
                for t in range(len(theta)):
                    # Near the floor a slope has no bound, so a steep one counts by its log.
                    slope = slopes[t] / level
                    step[t] = slope if slope < 1 else 1 + np.log(slope)
            else:
                newton_step(document, theta, slopes, step, scratch)
            value = _backtrack(document, theta, value, step, exponentiated, trial)


@inner
def _backtrack(
    document: Document,
    theta: np.ndarray,
    value: float,
    step: np.ndarray,
    exponentiated: bool,
    trial: np.ndarray,
) -> float:
    """Halve `step` until it does no harm, and take it. Returns the value, with `mixed` to match."""
    length = 1.0
    rounding = 1e-14 * (abs(value) + document.tokens)
    for _ in range(HALVINGS):
        for t in range(len(theta)):
            move = length * step[t]
            trial[t] = theta[t] * np.exp(move) if exponentiated else theta[t] + move
            if trial[t] < document.floor + 1e-14 * theta[t]:
                trial[t] = 0  # what rounding leaves of a step to the floor
        spread(trial, document.floor)
        reached = value_of(document, trial)
        if reached >= value - rounding:
            copy(trial, theta)
            return reached
        if document.budget[0] <= 0:
            break
        length /= 2
    return value_of(document, theta)
