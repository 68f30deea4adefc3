"""Least squares of each topic's share on cells and controls, from sums over documents.

A cell's mean is taken at the mean of the controls. Errors are the sandwich's: HC1, or CR1 with
clusters. A cluster g moves the mean of cell c by a_gc - h_c'b_g, where a_gc is its residuals' sum
there over the cell's size, b_g its move of the slopes, and h_c the cell's excess of the controls.
So the sums have no axis of clusters, and only one of cells.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import stdtr, stdtrit

from spark_anchor.runtime.threads import chunks

Sums = dict[str, np.ndarray]
_NUMBERS_AT_ONCE = 1 << 22


class Rows(NamedTuple):
    cells: np.ndarray
    terms: np.ndarray  # (rows, q) the controls
    clusters: np.ndarray | None  # equal ones are adjacent
    shares: np.ndarray  # (rows, k)


@dataclass(frozen=True)
class Estimates:
    values: np.ndarray  # (rows, k)
    errors: np.ndarray  # NaN where there are too few clusters to tell
    freedom: np.ndarray  # (rows,) the degrees of Student's t

    @property
    def margins(self) -> np.ndarray:
        """Half the width of the 95% interval."""
        return self.errors * stdtrit(self.freedom, 0.975)[:, None]

    @property
    def p(self) -> np.ndarray:
        return 2 * stdtr(self.freedom[:, None], -np.abs(self.values) / self.errors.clip(1e-7))


def summed_by(places: np.ndarray, size: int, values: np.ndarray) -> np.ndarray:
    rows = len(places)
    return sp.csc_matrix((np.ones(rows), places, np.arange(rows + 1)), (size, rows)) @ values


def empty_moments(cells: int, q: int, k: int) -> Sums:
    """Each array has a spare first row or column of sums of 1, so that none is empty."""
    moments = {"terms": np.zeros((cells, 1 + q)), "products": np.zeros((1 + q, 1 + q + k))}
    return moments | {"shares": np.zeros((cells, k)), "squares": np.zeros((cells, k))}


def add_moments(moments: Sums, rows: Rows) -> None:
    terms, size = np.column_stack([np.ones(len(rows.cells)), rows.terms]), len(moments["terms"])
    for name, values in ("terms", terms), ("shares", rows.shares), ("squares", rows.shares**2):
        moments[name] += summed_by(rows.cells, size, values)
    moments["products"] += np.hstack([terms.T @ terms, terms.T @ rows.shares])


def scatter_of(moments: Sums) -> tuple[np.ndarray, np.ndarray]:
    """Of the terms, around their overall mean and around their cells' means."""
    sums, q = moments["terms"], moments["terms"].shape[1] - 1
    products, total = moments["products"][1:, 1 : 1 + q], sums[:, 1:].sum(axis=0)
    within = products - sums[:, 1:].T @ (sums[:, 1:] / sums[:, :1].clip(1))
    return products - np.outer(total, total) / sums[:, 0].sum(), within


class Regression:
    def __init__(self, moments: Sums, baselines: np.ndarray, kept: np.ndarray):
        """`baselines` has a cell for each cell. Only the `kept` terms take part."""
        self.sizes, self.baselines, self._kept = moments["terms"][:, 0], baselines, kept
        sizes, k = self.sizes.clip(1)[:, None], moments["shares"].shape[1]
        self._centres = moments["terms"][:, 1 + kept] / sizes
        self._excess = self._centres - self.sizes @ self._centres / self.sizes.sum()
        self._means = moments["shares"] / sizes
        self._inverse = np.linalg.inv(scatter_of(moments)[1][np.ix_(kept, kept)])
        products = moments["products"][1 + kept, -k:] - self._centres.T @ moments["shares"]
        self._slopes = self._inverse @ products

    def empty_spread(self) -> Sums:
        (cells, k), q = self._means.shape, max(len(self._kept), 1)
        return {
            "aa": np.zeros((cells, k)),
            "a baseline": np.zeros((cells, k)),
            "ab": np.zeros((cells, q * k)),
            "bb": np.zeros((k, q * q)),
            "clusters": np.zeros((cells + 1, 2)),  # in the cell, and in its baseline too; then all
        }

    def plain_spread(self, moments: Sums) -> Sums:
        """With no controls and no clusters, the moments tell it."""
        spread, sizes = self.empty_spread(), self.sizes.clip(1)[:, None]
        spread["aa"] = (moments["squares"] / sizes - self._means**2).clip(0) / sizes
        spread["a baseline"] = spread["aa"] * (self.baselines == np.arange(len(sizes)))[:, None]
        spread["clusters"][:, 0] = *self.sizes, self.sizes.sum()
        return spread

    def spread(self, batches: Iterable[Rows]) -> Sums:
        """Of whole clusters. The last of each batch may go on in the next, so it waits."""
        spread, (size, k), q = self.empty_spread(), self._means.shape, len(self._kept)
        last, held_cells, held_a, held_b = None, np.zeros(0, int), np.zeros((0, k)), 0.0
        for batch in batches:
            for some in chunks(len(batch.cells), max(1, _NUMBERS_AT_ONCE // (k * max(q, 1)))):
                cells, count = batch.cells[some], some.stop - some.start
                terms = batch.terms[some][:, self._kept] - self._centres[cells]
                residuals = batch.shares[some] - self._means[cells] - terms @ self._slopes
                starts = np.ones(count, bool)
                if batch.clusters is not None:
                    keys = batch.clusters[some]
                    starts[0], starts[1:], last = keys[0] != last, keys[1:] != keys[:-1], keys[-1]
                clusters = np.cumsum(starts)  # the one that waits is 0
                moves = (terms @ self._inverse)[:, :, None] * residuals[:, None]
                b = summed_by(clusters, clusters[-1] + 1, moves.reshape(count, q * k))
                b[0] += held_b
                listed = np.r_[held_cells, clusters * size + cells]
                pairs, places = np.unique(listed, return_inverse=True)
                scaled = np.vstack([held_a, residuals / self.sizes[cells, None]])
                a, done = summed_by(places, len(pairs), scaled), pairs < clusters[-1] * size
                self._add(spread, pairs[done], a[done], b[:-1])
                held_cells, held_a, held_b = pairs[~done] % size, a[~done], b[-1]
        if len(held_cells):
            self._add(spread, held_cells, held_a, np.array([held_b]))
        return spread

    def _add(self, spread: Sums, pairs: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
        """`pairs` is cluster * cells + cell, ascending."""
        (size, k), q = self._means.shape, len(self._kept)
        clusters, cells = np.divmod(pairs, size)
        wanted = clusters * size + self.baselines[cells]
        partners = np.searchsorted(pairs, wanted).clip(max=len(pairs) - 1)
        has_both = pairs[partners] == wanted
        spread["aa"] += summed_by(cells, size, a * a)
        spread["a baseline"] += summed_by(cells, size, a * a[partners] * has_both[:, None])
        spread["clusters"][:-1] += summed_by(cells, size, np.c_[np.ones(len(cells)), has_both])
        spread["clusters"][-1, 0] += len(np.unique(clusters))
        if q:
            spread["ab"] += summed_by(cells, size, b[clusters] * np.tile(a, q))
            by_topic = np.ascontiguousarray(b.reshape(-1, q, k).transpose(2, 1, 0))
            spread["bb"] += (by_topic @ by_topic.transpose(0, 2, 1)).reshape(k, -1)

    def estimates(self, spread: Sums) -> tuple[Estimates, Estimates, Estimates]:
        """The cells' means, their differences from their baselines, and the kept terms' slopes."""
        (size, k), q, base = self._means.shape, len(self._kept), self.baselines
        aa, ab = spread["aa"], spread["ab"][:, : q * k].reshape(size, q, k)
        bb = spread["bb"][:, : q * q].reshape(k, q, q)
        (own, both), clusters = spread["clusters"][:-1].T, spread["clusters"][-1, 0]
        rows = self.sizes.sum()
        left = rows - np.count_nonzero(self.sizes) - q
        factor = clusters / (clusters - 1) * (rows - 1) / left if min(clusters - 1, left) > 0 else 0

        def of(values: np.ndarray, variances: np.ndarray, freedom: np.ndarray) -> Estimates:
            can_tell = (freedom > 0) & (factor > 0)
            errors = np.where(can_tell[:, None], np.sqrt(factor * variances.clip(0)), np.nan)
            return Estimates(values, errors, np.where(can_tell, freedom, 1))

        def by_controls(h: np.ndarray, ab: np.ndarray) -> np.ndarray:
            quadratic = np.stack([((h @ each) * h).sum(axis=1) for each in bb], axis=1) if q else 0
            return quadratic - 2 * np.einsum("cq,cqk->ck", h, ab)

        h = self._excess
        means = np.where(self.sizes[:, None] > 0, self._means - h @ self._slopes, np.nan)
        apart = aa + aa[base] - 2 * spread["a baseline"] + by_controls(h - h[base], ab - ab[base])
        # Welch and Satterthwaite's degrees for equal variances, so that a small group counts.
        one, other = own.clip(2), own[base].clip(2)
        welch = (1 / one + 1 / other) ** 2 / (1 / (one**3 - one**2) + 1 / (other**3 - other**2))
        freedom = np.minimum(welch, own + own[base] - both - 1) * (np.minimum(own, own[base]) > 1)
        return (
            of(means, aa + by_controls(h, ab), own - 1),
            of(means - means[base], apart, freedom),
            of(self._slopes, bb.diagonal(axis1=1, axis2=2).T, np.full(q, clusters - 1)),
        )


def plain_means(sizes: np.ndarray, shares: np.ndarray, squares: np.ndarray) -> Estimates:
    """The cells' means with no controls and no clusters, from sums that were made elsewhere."""
    moments = empty_moments(len(sizes), 0, shares.shape[1])
    moments |= {"terms": sizes[:, None], "shares": shares, "squares": squares}
    regression = Regression(moments, np.zeros(len(sizes), int), np.zeros(0, int))
    return regression.estimates(regression.plain_spread(moments))[0]


def false_discovery_rates(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's, over all the values that are not NaN."""
    q, tested = np.full(p.shape, np.nan), ~np.isnan(p)
    order = np.argsort(found := p[tested])[::-1]
    found[order] = np.minimum.accumulate(found[order] * len(order) / np.arange(len(order), 0, -1))
    q[tested] = found
    return q
