"""Anchor words: the corners of the cloud of rows, by stabilised Gram-Schmidt (Arora et al.)."""

import numpy as np

# Rows that come within this share of the farthest are tied, and the first of them wins. Callers
# sort the rows by word, so that rounding in the sketch cannot choose between twins.
_TIE = 1e-4
_NOTHING_LEFT = 1e-10  # squared distance, relative to the longest row's


def find_anchors(
    rows: np.ndarray, count: int, clean_up: bool = False, given: np.ndarray | None = None
) -> list[int]:
    """Choose `count` of the rows, each the farthest from the span of `given` and those before it.

    If the rows span too few directions, the rest are the longest rows not yet chosen.
    """
    given = np.empty((0, rows.shape[1])) if given is None else given
    lengths = np.einsum("ij,ij->i", rows, rows)
    basis = np.linalg.qr(given.T)[0].T
    distances = lengths - ((rows @ basis.T) ** 2).sum(axis=1)
    chosen: list[int] = []
    while len(chosen) < count and distances.max() > _NOTHING_LEFT * lengths.max():
        chosen.append(_find_farthest(distances, chosen))
        direction = _orthonormalize(rows[chosen[-1]], basis)
        basis = np.vstack([basis, direction])
        distances -= (rows @ direction) ** 2

    if clean_up and len(chosen) == count:
        # Choose each anchor again, now that all the others are known.
        for place in range(count):
            others = chosen[:place] + chosen[place + 1 :]
            basis = np.linalg.qr(np.vstack([given, rows[others]]).T)[0].T
            distances += (rows @ _orthonormalize(rows[chosen[place]], basis)) ** 2
            chosen[place] = _find_farthest(distances, others)
            distances -= (rows @ _orthonormalize(rows[chosen[place]], basis)) ** 2

    while len(chosen) < count:
        chosen.append(_find_farthest(lengths, chosen))
    return chosen


def _find_farthest(distances: np.ndarray, taken: list[int]) -> int:
    free = distances.copy()
    free[taken] = -np.inf
    return int(np.argmax(free >= free.max() - _TIE * abs(free.max())))


def _orthonormalize(row: np.ndarray, basis: np.ndarray) -> np.ndarray:
    for _ in range(2):  # the second projection removes what rounding left of the first
        row = row - (basis @ row) @ basis
    return row / np.linalg.norm(row)
