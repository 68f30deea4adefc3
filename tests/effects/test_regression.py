"""The sums against a dense regression with a sandwich."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spark_anchor.effects import regression as module
from spark_anchor.effects.regression import Regression, Rows, add_moments, empty_moments


@given(st.integers(0, 2**31), st.integers(0, 3), st.booleans(), st.integers(1, 60))
def test_sums_give_what_the_dense_regression_gives(seed, q, clustered, batch):
    rng, n, size, k = np.random.default_rng(seed), 90, 4, 2
    cells, terms = rng.permutation(n) % size, rng.normal(3, 1, (n, q))
    clusters = np.sort(rng.integers(12, size=n)) if clustered else np.arange(n)
    shares, base = rng.normal(size=(n, k)) + cells[:, None], np.array([1, 1, 3, 3])
    parts = [slice(at, at + batch) for at in range(0, n, batch)]
    rows = [Rows(cells[p], terms[p], clusters[p] if clustered else None, shares[p]) for p in parts]
    moments = empty_moments(size, q, k)
    for each in rows:
        add_moments(moments, each)
    fitted = Regression(moments, base, np.arange(q))
    spread = fitted.spread(rows)

    x = np.c_[np.eye(size)[cells], terms - terms.mean(axis=0)]
    solver, unit = np.linalg.pinv(x), np.eye(size + q)
    np.testing.assert_allclose(np.vstack([fitted.means, fitted.slopes]), solver @ shares, atol=1e-9)

    # Each cluster moves a cell's plain mean, which is scaled for leverage, and the slopes.
    residuals = np.c_[shares - x @ solver @ shares, np.ones(n)]
    members = (clusters == np.unique(clusters)[:, None]).astype(float)
    plain = np.eye(size)[cells].T / np.bincount(cells)[:, None]
    of_means = np.einsum("gi,ci,ik->gck", members, plain, residuals)
    of_means[:, :, :k] /= np.sqrt(1 - of_means[:, :, k:])
    direct = np.pad(plain, [(0, q), (0, 0)])
    moves = np.einsum("gi,ci,ik->gck", members, solver - direct, residuals)
    moves[:, :size] += of_means

    variance = np.square(residuals[:, :k]).sum(axis=0) / (n - size - q)
    effective = n**2 / np.square(members.sum(axis=1)).sum()
    contrasts = unit[:size], unit[:size] - unit[base], unit[size:]
    scales = 1, 1, effective / (effective - 1)
    errors = fitted.estimate_errors(spread, are_copies=True)
    for found, contrast, scale in zip(errors, contrasts, scales, strict=True):
        sandwich = np.square(contrast @ moves).sum(axis=0)
        own = sandwich[:, :k] * scale * (n - size) / (n - size - q)
        expected = np.maximum(own, sandwich[:, k:] * variance)
        np.testing.assert_allclose(found.variances, expected, atol=1e-9)


def test_false_discovery_rates_by_hand():
    q = module.false_discovery_rates(np.array([[0.04, np.nan], [0.01, 0.03], [0.5, np.nan]]))
    np.testing.assert_allclose(q, [[0.16 / 3, np.nan], [0.04, 0.16 / 3], [0.5, np.nan]])
