"""Make the low-rank Q look like one that topics could have produced (Lee, Bindel and Mimno 2015).

A topic model's Q has low rank and no negative entry. The eigenvectors give the first and break the
second, so alternate between clipping and returning to low rank.
"""

from dataclasses import replace

import numpy as np

from spark_anchor.runtime.threads import in_threads
from spark_anchor.train.spectral.lowrank import Factor
from spark_anchor.tuning import fit as tuning


def rectify(factor: Factor) -> Factor:
    """Clip among the heaviest rows, which hold the anchors. The others follow linearly."""
    live = factor.rows.any(axis=0)
    rows = factor.rows[:, live]
    k = live.sum()
    order = np.argsort(-np.einsum("ij,ij->i", rows, rows), kind="stable")
    heavy = min(5 * k + 500, tuning.MOST_RECTIFIED_WORDS, len(rows))
    moving = order[: 2 * heavy]
    head = rows[moving]
    rows[moving] = 0
    # The light rows are always rows @ turn, and only their Gram matrix enters a round.
    light_gram = (rows.T @ rows).astype(np.float64)
    turn = np.eye(k)
    for _ in range(tuning.RECTIFYING_ROUNDS):
        # With E the clipped part, one subspace step and Nyström's formula on Y Y^T + E.
        pushed = _multiply_clipped(head, heavy)
        light = turn.T @ light_gram @ turn
        gram = light + head.T @ head
        inverse = _raise_to_power(gram, -1)
        stepped = head + pushed @ inverse.astype(np.float32)
        change = _raise_to_power(np.eye(k) + inverse @ (head.T @ pushed) @ inverse, -0.5)
        head = stepped @ change.astype(np.float32)
        turn = turn @ change
    back = np.eye(live.size, dtype=np.float32)[live]  # to the columns that they came from
    rows = rows @ (turn.astype(np.float32) @ back)
    rows[moving] = head @ back
    return replace(factor, rows=rows)


def _multiply_clipped(rows: np.ndarray, heavy: int) -> np.ndarray:
    """Return E Y, where E = max(-Y Y^T, 0) in the first `heavy` rows and columns, and else 0."""
    opposite = -rows[:heavy].T
    pushed = np.empty_like(rows)

    def push(some: slice) -> np.ndarray:
        clipped = np.maximum(rows[some] @ opposite, 0)
        pushed[some] = clipped @ rows[:heavy]
        light = slice(max(heavy - some.start, 0), None)
        return clipped[light].T @ rows[some][light]

    mirrored = sum(in_threads(push, len(rows), 256))
    pushed[:heavy] += mirrored
    return pushed


def _raise_to_power(symmetric: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh((symmetric + symmetric.T) / 2)
    return (vectors * values.clip(1e-7 * values[-1]) ** exponent) @ vectors.T
