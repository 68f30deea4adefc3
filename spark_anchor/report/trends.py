"""Each topic's prevalence by period or by group, and the one verdict on where it stands out.

The heat map, the named peak, bold figures and the search all read that verdict, so they agree.
"""

from dataclasses import dataclass

import numpy as np

from spark_anchor.effects.intervals import Estimates
from spark_anchor.effects.regression import false_discovery_rates

MOST_FALSE_DISCOVERIES = 0.05  # as for the stars of `compare`
_FEW_DOCUMENTS = 10
_NEIGHBOURS = 4  # periods on each side, of whose usual size a period needs half


@dataclass(frozen=True)
class Differences:
    """Each group's difference from a baseline, as `compare` gives it. Arrays are (labels, k)."""

    baseline: int  # its place among the labels
    values: np.ndarray
    low: np.ndarray
    high: np.ndarray
    q: np.ndarray  # the false discovery rate, which is NaN for the baseline


@dataclass(frozen=True)
class Trends:
    """The figures of all topics along the periods, or along the groups."""

    prevalence: np.ndarray  # (labels, k), NaN where no document has a known word
    low: np.ndarray  # the ends of the 95% interval, NaN where there is none
    high: np.ndarray
    average: np.ndarray  # (k,) over all documents
    verdicts: np.ndarray  # (labels, k) 1 if it stands out above the average, -1 if below, or 0
    is_tiny: np.ndarray  # (labels,) It has too few documents for a verdict.
    is_thin: np.ndarray  # (labels,) It is tiny, partial or a remainder, so it is uncertain.
    peaks: np.ndarray  # (k,) places among the labels
    differences: Differences | None


def find_differences(estimates: Estimates, baseline: int) -> Differences:
    """Test the differences of some groups from the one at the place `baseline`."""
    is_baseline = (np.arange(len(estimates.values)) == baseline)[:, None]
    return Differences(
        baseline=baseline,
        values=np.where(is_baseline, 0, estimates.values),
        low=np.where(is_baseline, 0, estimates.low),
        high=np.where(is_baseline, 0, estimates.high),
        q=false_discovery_rates(np.where(is_baseline, np.nan, estimates.p)),
    )


def find_trends(
    estimates: Estimates,
    sizes: np.ndarray,
    is_tiny: np.ndarray,
    is_thin: np.ndarray,
    differences: Differences | None,
) -> Trends:
    """Judge where each topic stands out. `sizes` counts the documents that have a known word."""
    average = sizes @ np.nan_to_num(estimates.values) / sizes.sum()
    if differences and len(sizes) == 2:
        verdicts = _judge_pair(differences)
    else:
        verdicts = _judge_against_average(estimates, average, is_tiny, is_thin)
    return Trends(
        prevalence=estimates.values,
        low=estimates.low,
        high=estimates.high,
        average=average,
        verdicts=verdicts,
        is_tiny=is_tiny,
        is_thin=is_thin,
        peaks=_find_peaks(estimates.values, verdicts, is_thin),
        differences=differences,
    )


def _judge_pair(differences: Differences) -> np.ndarray:
    """One of two groups is above the average exactly if it is above the other."""
    other = 1 - differences.baseline
    is_clear = differences.q[other] < MOST_FALSE_DISCOVERIES
    verdicts = np.zeros(differences.values.shape, int)
    verdicts[other] = np.where(is_clear, np.sign(differences.values[other]), 0)
    verdicts[differences.baseline] = -verdicts[other]
    return verdicts


def _judge_against_average(
    estimates: Estimates, average: np.ndarray, is_tiny: np.ndarray, is_thin: np.ndarray
) -> np.ndarray:
    """Test each topic in every cell, and allow for the number of cells.

    A story that breaks in the last, partial period has too few documents to pass. So a thin cell
    also counts, as uncertain, if it is the topic's highest and its interval is above the average.
    """
    p = estimates.errors.test(estimates.values - average)
    p[is_tiny] = np.nan
    is_clear = np.apply_along_axis(false_discovery_rates, 0, p) < MOST_FALSE_DISCOVERIES
    heights = np.where(is_tiny[:, None], -np.inf, np.nan_to_num(estimates.values))
    is_highest_and_thin = (heights == heights.max(axis=0)) & (is_thin & ~is_tiny)[:, None]
    is_above = (is_clear | is_highest_and_thin) & (estimates.low > average)
    is_below = is_clear & (estimates.high < average)
    return np.select([is_above, is_below], [1, -1], 0)


def _find_peaks(values: np.ndarray, verdicts: np.ndarray, is_thin: np.ndarray) -> np.ndarray:
    """Take the highest of the cells that stand out, and a thin one only if no other does."""
    is_above = verdicts > 0
    is_firm = ~is_thin[:, None]
    ranks = np.select([is_above & is_firm, is_above, is_firm], [3, 2, 1], 0)
    is_best = ranks == ranks.max(axis=0)
    return np.where(is_best, np.nan_to_num(values, nan=-1), -np.inf).argmax(axis=0)


def mark_tiny(sizes: np.ndarray, regular: int) -> np.ndarray:
    """Mark those of very few documents, where most of the first `regular` ones have more."""
    filled = sizes[:regular][sizes[:regular] > 0]
    least = min(_FEW_DOCUMENTS, np.median(filled)) if len(filled) else 1
    return sizes < least


def mark_thin_groups(sizes: np.ndarray, regular: int) -> np.ndarray:
    """Mark the tiny ones and the remainders."""
    return mark_tiny(sizes, regular) | (np.arange(len(sizes)) >= regular)


def mark_thin_periods(sizes: np.ndarray, regular: int, partial: tuple[int, ...]) -> np.ndarray:
    """Also mark holidays and cut-off periods, whose mix of subjects is not the usual one."""
    is_thin = mark_thin_groups(sizes, regular)
    for at in np.flatnonzero(~is_thin):
        near = sizes[:regular][max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1]
        is_thin[at] = 2 * sizes[at] < np.median(near[near > 0])
    if np.sum(~is_thin) > 2 * len(partial):
        is_thin[list(partial)] = True
    return is_thin
