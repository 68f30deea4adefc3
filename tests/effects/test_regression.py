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
    spreads = [fitted.spread(rows)] + [fitted.plain_spread(moments)] * (not q and not clustered)

    x = np.c_[np.eye(size)[cells], terms - terms.mean(axis=0)]
    solver, unit, count = np.linalg.pinv(x), np.eye(size + q), len(set(clusters))
    residuals = shares - x @ solver @ shares
    factor = count / (count - 1) * (n - 1) / (n - size - q)
    contrasts = unit[:size], unit[:size] - unit[base], unit[size:]
    for spread in spreads:
        for found, contrast in zip(fitted.estimates(spread), contrasts, strict=True):
            weights = contrast @ solver
            moves = [weights[:, clusters == g] @ residuals[clusters == g] for g in set(clusters)]
            errors = np.sqrt(factor * np.square(moves).sum(axis=0))
            np.testing.assert_allclose(found.values, weights @ shares, atol=1e-9)
            np.testing.assert_allclose(found.errors, errors, atol=1e-7)


def test_false_discovery_rates_by_hand():
    q = module.false_discovery_rates(np.array([[0.04, np.nan], [0.01, 0.03], [0.5, np.nan]]))
    np.testing.assert_allclose(q, [[0.16 / 3, np.nan], [0.04, 0.16 / 3], [0.5, np.nan]])
