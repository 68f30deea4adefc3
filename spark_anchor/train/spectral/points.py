"""Topics from a sketch alone: each word is a point, and the anchors are the corners."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from spark_anchor.sketch.sums import Sketch
from spark_anchor.train.spectral.corners import find_anchors
from spark_anchor.train.spectral.lowrank import Factor
from spark_anchor.train.spectral.recovery import solve_convex_weights


class Points(Protocol):
    """Gives words their places in a space where the anchors are the corners."""

    def __call__(self, words: np.ndarray) -> np.ndarray:
        """Return the float64 coordinates of each word's p(other word | word)."""

    def locate_together(self, words: np.ndarray) -> np.ndarray:
        """Return one point for what several words have in common."""


class PlainPoints:
    """The paper's: rows of QP, divided by r."""

    def __init__(self, sketch: Sketch):
        self._sketch = sketch
        self._totals = np.where(sketch.row_sums > 0, sketch.row_sums, np.inf)

    def __call__(self, words: np.ndarray) -> np.ndarray:
        return self._sketch.compute_projected_rows(words) / self._totals[words, None]

    def locate_together(self, words: np.ndarray) -> np.ndarray:
        return self(words).mean(axis=0)  # a harmonic mean does not survive projection


class FactorPoints:
    """Rows of Y Y^T, divided by their sums, in an orthonormal basis of Y's columns."""

    def __init__(self, factor: Factor, row_sums: np.ndarray):
        self._words = factor.words
        self._rows = factor.rows
        self._scale = factor.scale
        row_sums = row_sums[factor.words] * (row_sums[factor.words].sum() / row_sums.sum())
        self._unscale = np.divide(1, factor.scale, np.zeros(len(row_sums)), where=factor.scale > 0)
        values, vectors = np.linalg.eigh((self._rows.T @ self._rows).astype(np.float64))
        live = values > 1e-7 * values[-1]
        self._to_basis = vectors[:, live] * np.sqrt(values[live])
        self._values = values[live]
        sums = self._unscale * (self._rows @ (self._unscale.astype(np.float32) @ self._rows))
        # A rare word's low-rank row can sum to almost nothing, which would make it a false corner.
        self._shrink = self._unscale / np.maximum(sums, 0.5 * row_sums).clip(1e-300)

    def __call__(self, words: np.ndarray) -> np.ndarray:
        at = np.searchsorted(self._words, words)
        return (self._rows[at] * self._shrink[at, None]) @ self._to_basis

    def locate_together(self, words: np.ndarray) -> np.ndarray:
        """Return the harmonic mean of the words' rows (Lund et al. 2017), then projected."""
        if len(words) == 1:
            return self(words)[0]
        at = np.searchsorted(self._words, words)
        rows = (self._rows[at] @ self._rows.T) * self._unscale * self._shrink[at, None]
        mean = 1 / (1 / rows.clip(1e-12)).mean(axis=0)
        return (mean / mean.sum() * self._scale) @ self._rows @ self._to_basis / self._values


def recover_topics(
    points: Points,
    words: np.ndarray,
    candidates: np.ndarray,
    k: int,
    clean_up: bool,
    seeds: Sequence[np.ndarray] = (),
    most_topics: int | None = None,
) -> tuple[list[int], np.ndarray]:
    """Return k anchors, and p(topic | word) for `words`, which is sorted and holds them.

    Seeded topics come first, and each one's first seed stands as its anchor. A word has at most
    `most_topics`, if that is given.
    """
    given = np.array([points.locate_together(seed) for seed in seeds]) if seeds else None
    candidates = candidates[~np.isin(candidates, [word for seed in seeds for word in seed])]
    found = candidates[find_anchors(points(candidates), k - len(seeds), clean_up, given)]
    corners = points(found) if given is None else np.vstack([given, points(found)])
    weights = solve_convex_weights(
        lambda chunk: points(words[chunk]), len(words), corners, most_topics
    )

    # An anchor belongs to its own topic, even if two corners coincide.
    owned = [np.searchsorted(words, own) for own in (*seeds, *found[:, None])]
    weights[np.concatenate(owned)] = 0
    for topic, rows in enumerate(owned):
        weights[rows, topic] = 1
    weights /= weights.sum(axis=1, keepdims=True)
    return [int(seed[0]) for seed in seeds] + found.tolist(), weights
