"""Least squares of each topic's share on cells and controls, from sums over documents.

A cell's mean is taken at the mean of the controls. A cluster g moves the mean of cell c by
a_gc - h_c'b_g, where a_gc is its residuals' sum there over the cell's size, b_g its move of the
slopes, and h_c the cell's excess of the controls. The sandwich variance is the sum of the squares
of these moves, so its sums have no axis of clusters, and only one of cells.

A small cell that happens to lack a topic has tiny residuals, and would look certain. So no variance
is taken to be less than the pooled one. For an estimate with the weight l_i on document i, that is

    (variance - covariance) * sum_i l_i^2  +  covariance * sum_g (sum_{i in g} l_i)^2,

with the variance of all residuals, and the covariance of two in one cluster. The last sum is the
sandwich of residuals that are all 1, so a column of ones goes along with the topics' residuals.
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
_LEAST_ERROR = 1e-7  # shares are float32, so a smaller difference is rounding
_WHOLE_CELL = 1 - 1e-9  # a cluster with this share of a cell is all of it


class Rows(NamedTuple):
    cells: np.ndarray
    terms: np.ndarray  # (rows, q) the controls
    clusters: np.ndarray | None  # equal ones are adjacent
    shares: np.ndarray  # (rows, k)


@dataclass(frozen=True)
class Errors:
    """The sampling variances of some estimates."""

    variances: np.ndarray  # (rows, k), NaN where there are too few clusters to tell
    freedom: np.ndarray  # (rows,) the degrees of Student's t

    @property
    def deviations(self) -> np.ndarray:
        return np.sqrt(self.variances)

    @property
    def margins(self) -> np.ndarray:
        """Half the width of the 95% interval."""
        return self.deviations * stdtrit(self.freedom, 0.975)[:, None]

    def test(self, values: np.ndarray) -> np.ndarray:
        """Return the two-sided p of each value, if the true one is zero."""
        t = np.abs(values) / self.deviations.clip(_LEAST_ERROR)
        return 2 * stdtr(self.freedom[:, None], -t)


class AllErrors(NamedTuple):
    means: Errors
    differences: Errors  # of each cell from its baseline
    slopes: Errors


def summed_by(places: np.ndarray, size: int, values: np.ndarray) -> np.ndarray:
    rows = len(places)
    return sp.csc_matrix((np.ones(rows), places, np.arange(rows + 1)), (size, rows)) @ values


def empty_moments(cells: int, q: int, k: int) -> Sums:
    """The terms start with a constant 1, so that no array is empty."""
    return {
        "terms": np.zeros((cells, 1 + q)),
        "term products": np.zeros((1 + q, 1 + q)),
        "shares": np.zeros((cells, k)),
        "share products": np.zeros((1 + q, k)),
    }


def add_moments(moments: Sums, rows: Rows) -> None:
    terms = np.column_stack([np.ones(len(rows.cells)), rows.terms])
    size = len(moments["terms"])
    moments["terms"] += summed_by(rows.cells, size, terms)
    moments["shares"] += summed_by(rows.cells, size, rows.shares)
    moments["term products"] += terms.T @ terms
    moments["share products"] += terms.T @ rows.shares


def merge_topics(moments: Sums, members: sp.csr_matrix) -> Sums:
    """Return the moments of broader topics. `members` is topics x broad topics."""
    return moments | {name: moments[name] @ members for name in ("shares", "share products")}


def scatter_of(moments: Sums) -> tuple[np.ndarray, np.ndarray]:
    """Of the terms, around their overall mean and around their cells' means."""
    sums = moments["terms"]
    products = moments["term products"][1:, 1:]
    total = sums[:, 1:].sum(axis=0)
    within = products - sums[:, 1:].T @ (sums[:, 1:] / sums[:, :1].clip(1))
    return products - np.outer(total, total) / sums[:, 0].sum(), within


class Regression:
    def __init__(self, moments: Sums, baselines: np.ndarray, kept: np.ndarray):
        """`baselines` has a cell for each cell. Only the `kept` terms take part."""
        self.sizes = moments["terms"][:, 0]
        self.baselines = baselines
        self.kept = kept
        sizes = self.sizes.clip(1)[:, None]
        self._centres = moments["terms"][:, 1 + kept] / sizes
        self._excess = self._centres - self.sizes @ self._centres / self.sizes.sum()
        self._plain_means = moments["shares"] / sizes
        self._inverse = np.linalg.inv(scatter_of(moments)[1][np.ix_(kept, kept)])
        products = moments["share products"][1 + kept] - self._centres.T @ moments["shares"]
        self.slopes = self._inverse @ products
        means = self._plain_means - self._excess @ self.slopes
        self.means = np.where(self.sizes[:, None] > 0, means, np.nan)
        self.average = moments["shares"].sum(axis=0) / self.sizes.sum()

    def empty_spread(self) -> Sums:
        """Sums over clusters. The last of each one's `width` columns is of the ones."""
        cells, k = self.means.shape
        width = k + 1
        q = max(len(self.kept), 1)
        return {
            "aa": np.zeros((cells, width)),
            "a baseline": np.zeros((cells, width)),
            "ab": np.zeros((cells, q * width)),
            "bb": np.zeros((width, q * q)),
            "squares": np.zeros(width),  # of the residuals
            "together": np.zeros(width),  # of squared sums over n - 1, where a cell has n > 1
            "together weights": np.zeros(2),  # of n / (n - 1), and of n
            "clusters": np.zeros((cells, 2)),  # in the cell, and in its baseline too
            "all clusters": np.zeros(2),  # their number, and their squared sizes
        }

    def spread(self, batches: Iterable[Rows]) -> Sums:
        """Of whole clusters. The last of each batch may go on in the next, so it waits."""
        spread = self.empty_spread()
        size, k = self.means.shape
        width = k + 1
        q = len(self.kept)
        last_key = None
        held_cells = np.zeros(0, int)
        held_a = np.zeros((0, width))
        held_b = np.zeros(q * width)
        for batch in batches:
            for some in chunks(len(batch.cells), max(1, _NUMBERS_AT_ONCE // (width * max(q, 1)))):
                cells = batch.cells[some]
                terms = batch.terms[some][:, self.kept] - self._centres[cells]
                residuals = np.ones((len(cells), width))
                fitted = self._plain_means[cells] + terms @ self.slopes
                residuals[:, :k] = batch.shares[some] - fitted
                spread["squares"] += np.square(residuals).sum(axis=0)

                starts = np.ones(len(cells), bool)
                if batch.clusters is not None:
                    keys = batch.clusters[some]
                    starts[0] = keys[0] != last_key
                    starts[1:] = keys[1:] != keys[:-1]
                    last_key = keys[-1]
                clusters = np.cumsum(starts)  # the one that waits is 0

                moves = (terms @ self._inverse)[:, :, None] * residuals[:, None]
                b = summed_by(clusters, clusters[-1] + 1, moves.reshape(len(cells), q * width))
                b[0] += held_b
                listed = np.r_[held_cells, clusters * size + cells]
                pairs, places = np.unique(listed, return_inverse=True)
                scaled = np.vstack([held_a, residuals / self.sizes[cells, None]])
                a = summed_by(places, len(pairs), scaled)
                done = pairs < clusters[-1] * size
                self._add(spread, pairs[done], a[done], b[:-1])
                held_cells = pairs[~done] % size
                held_a = a[~done]
                held_b = b[-1]
        if len(held_cells):
            self._add(spread, held_cells, held_a, held_b[None])
        return spread

    def _add(self, spread: Sums, pairs: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
        """`pairs` is cluster * cells + cell, ascending."""
        size = len(self.sizes)
        width = a.shape[1]
        q = len(self.kept)
        clusters, cells = np.divmod(pairs, size)

        # A cluster pulls its cell's mean towards itself, by its share of the cell. Dividing by the
        # root of the rest undoes that, as Bell and McCaffrey's CR2 does.
        leverage = a[:, -1]
        a = a.copy()
        a[:, :-1] /= np.sqrt(1 - leverage.clip(max=_WHOLE_CELL))[:, None]

        wanted = clusters * size + self.baselines[cells]
        partners = np.searchsorted(pairs, wanted).clip(max=len(pairs) - 1)
        has_both = pairs[partners] == wanted
        spread["aa"] += summed_by(cells, size, a * a)
        spread["a baseline"] += summed_by(cells[has_both], size, (a * a[partners])[has_both])
        spread["clusters"] += summed_by(cells, size, np.c_[np.ones(len(cells)), has_both])

        rows = np.round(leverage * self.sizes[cells])
        cluster_sizes = np.bincount(clusters, rows)
        spread["all clusters"] += np.count_nonzero(cluster_sizes), cluster_sizes @ cluster_sizes
        is_several = (rows > 1) & (leverage < _WHOLE_CELL)
        n = rows[is_several]
        sums = a[is_several] * self.sizes[cells[is_several], None]
        spread["together"] += (1 / (n - 1)) @ np.square(sums)
        spread["together weights"] += np.sum(n / (n - 1)), n.sum()
        if q:
            spread["ab"] += summed_by(cells, size, b[clusters] * np.tile(a, q))
            by_topic = np.ascontiguousarray(b.reshape(-1, q, width).transpose(2, 1, 0))
            spread["bb"] += (by_topic @ by_topic.transpose(0, 2, 1)).reshape(width, -1)

    def estimate_errors(self, spread: Sums, are_copies: bool = False) -> AllErrors:
        """If the clusters `are_copies`, their documents are known to be fully correlated."""
        base = self.baselines
        size, k = self.means.shape
        q = len(self.kept)
        aa = spread["aa"]
        ab = spread["ab"][:, : q * (k + 1)].reshape(size, q, k + 1)
        bb = spread["bb"][:, : q * q].reshape(k + 1, q, q)
        rows = self.sizes.sum()
        left = rows - np.count_nonzero(self.sizes) - q  # the residuals' degrees of freedom
        variance = spread["squares"][:k] / max(left, 1)
        covariance = variance if are_copies else _covariance_in_clusters(spread, variance)

        def floored(sandwich: np.ndarray, weights: np.ndarray, freedom: np.ndarray) -> Errors:
            """`weights` is each estimate's sum of l_i^2."""
            pooled = np.outer(weights, variance - covariance)
            pooled += np.outer(sandwich[:, k], covariance)
            own = sandwich[:, :k] * (left + q) / max(left, 1)
            variances = np.maximum(own, pooled).clip(0)
            variances[(freedom <= 0) | (left <= 0)] = np.nan
            return Errors(variances, freedom.clip(1))

        def by_controls(h: np.ndarray, ab: np.ndarray) -> np.ndarray:
            quadratic = np.stack([_quadratic(h, each) for each in bb], axis=1) if q else 0
            return quadratic - 2 * np.einsum("cq,cqk->ck", h, ab)

        # Clusters of unequal size count as the number of equal ones that are as precise (Kish).
        own, both = spread["clusters"].T
        effective = 1 / aa[:, k].clip(1e-300)
        effective = np.where(own > 1, effective.clip(2), 2)
        h = self._excess
        weights = 1 / self.sizes.clip(1)
        means = floored(
            aa + by_controls(h, ab),
            weights + _quadratic(h, self._inverse),
            np.where(own > 1, effective - 1, 0),
        )

        # Welch and Satterthwaite's degrees for equal variances, so that a small group counts.
        parts = 1 / (effective**2 * (effective - 1))
        welch = (1 / effective + 1 / effective[base]) ** 2 / (parts + parts[base])
        freedom = np.minimum(welch, own + own[base] - both - 1)
        differences = floored(
            aa + aa[base] - 2 * spread["a baseline"] + by_controls(h - h[base], ab - ab[base]),
            weights + weights[base] + _quadratic(h - h[base], self._inverse),
            np.where(np.minimum(own, own[base]) > 1, freedom, 0),
        )

        clusters, squared_sizes = spread["all clusters"]
        overall = max(rows**2 / squared_sizes, 2)
        sandwich = bb.diagonal(axis1=1, axis2=2).T.copy()
        sandwich[:, :k] *= overall / (overall - 1)
        freedom = np.full(q, overall - 1 if clusters > 1 else 0)
        return AllErrors(means, differences, floored(sandwich, self._inverse.diagonal(), freedom))


def _quadratic(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return ((rows @ matrix) * rows).sum(axis=1)


def _covariance_in_clusters(spread: Sums, variance: np.ndarray) -> np.ndarray:
    """The square of a sum of n residuals is about n * variance + n (n - 1) * covariance."""
    of_variance, of_covariance = spread["together weights"]
    covariance = (spread["together"][:-1] - of_variance * variance) / max(of_covariance, 1)
    return covariance.clip(0, variance)


def cross_errors(one: Errors, other: Errors, both: Errors) -> Errors:
    """Combine two clusterings, given that by `both` at once (Cameron, Gelbach and Miller)."""
    crossed = one.variances + other.variances - both.variances
    variances = np.maximum(crossed, np.maximum(one.variances, other.variances))
    return Errors(variances, np.minimum(one.freedom, other.freedom))


def false_discovery_rates(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's, over all the values that are not NaN."""
    q = np.full(p.shape, np.nan)
    tested = ~np.isnan(p)
    order = np.argsort(found := p[tested])[::-1]
    found[order] = np.minimum.accumulate(found[order] * len(order) / np.arange(len(order), 0, -1))
    q[tested] = found
    return q
