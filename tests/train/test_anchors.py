import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from spark_anchor.train.spectral.corners import find_anchors
from spark_anchor.train.spectral.recovery import solve_convex_weights


def farthest(rows, chosen):
    spanning = rows[chosen].T
    left = (
        rows.T - spanning @ np.linalg.lstsq(spanning, rows.T, rcond=None)[0] if chosen else rows.T
    )
    return int(np.linalg.norm(left, axis=0).argmax())


@pytest.mark.parametrize("seed", range(10))
def test_gram_schmidt_and_clean_up_equal_repeated_least_squares(seed):
    rows, chosen = np.random.default_rng(seed).normal(size=(60, 12)), []
    for _ in range(6):
        chosen.append(farthest(rows, chosen))
    assert find_anchors(rows, 6) == chosen
    assert find_anchors(rows, 4, given=rows[chosen[:2]]) == chosen[2:]
    for place in range(6):
        chosen[place] = farthest(rows, chosen[:place] + chosen[place + 1 :])
    assert find_anchors(rows, 6, clean_up=True) == chosen


def test_a_near_tie_goes_to_the_first_row():
    assert find_anchors(np.array([[1, 0], [1 + 1e-6, 0], [0, 0.5]]), 2) == [0, 2]


@pytest.mark.parametrize("rows", [np.zeros((5, 3)), np.outer(np.arange(1.0, 6), [1, 2, 3])])
def test_too_few_directions_still_give_distinct_anchors(rows):
    assert len(set(find_anchors(rows, 4, clean_up=True))) == 4


@given(st.integers(2, 25), st.integers(1, 30), st.integers(0, 999))
def test_recovery_is_as_good_as_scipys_solver(k, dimensions, seed):
    rng = np.random.default_rng(seed)
    corners, rows = rng.normal(size=(k, dimensions)), 0.5 * rng.normal(size=(8, dimensions))
    weights = solve_convex_weights(rows.__getitem__, len(rows), corners)
    assert weights.min() >= 0
    np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-6)
    for row, found in zip(rows, weights, strict=True):
        # The nearest point of a hull, as non-negative least squares (Lawson and Hanson).
        system = np.vstack([(corners - row).T, np.ones(k)])
        best = nnls(system, np.eye(dimensions + 1)[-1], maxiter=10_000)[0]
        lowest = np.sum((best / best.sum() @ corners - row) ** 2)
        assert np.sum((found @ corners - row) ** 2) <= lowest + 1e-5


def test_recovery_returns_planted_weights():
    rng = np.random.default_rng(0)
    corners, planted = 1e-6 * rng.random((10, 40)), rng.dirichlet(np.full(10, 0.3), 600)
    found = solve_convex_weights((planted @ corners).__getitem__, 600, corners)
    np.testing.assert_allclose(found, planted, atol=1e-6)
