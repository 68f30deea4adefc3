"""Each topic's prevalence by period or by group, as `compare` estimates it, and its peak."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from spark_anchor.effects.intervals import Estimates

_FEW_DOCUMENTS = 10
_NEIGHBOURS = 4  # periods on each side, of whose usual size a period needs half


@dataclass(frozen=True)
class Trends:
    prevalence: np.ndarray  # (labels, k), NaN where no document has a known word
    low: np.ndarray  # the ends of the 95% interval, NaN where there is none
    high: np.ndarray
    average: np.ndarray  # (k,) over all documents
    is_thin: np.ndarray  # (labels,) it sets no peak and no scale
    peaks: np.ndarray  # (k,) places among the labels
    is_clear: np.ndarray  # (k,) the peak is above the average by more than chance


def trends_of(found: Estimates, sizes: np.ndarray, is_thin: np.ndarray) -> Trends:
    """The peak is where the interval's lower end is highest, so that noise does not win."""
    values = found.values
    errors = found.errors
    average = sizes @ np.nan_to_num(values) / sizes.sum()
    floors = np.where(np.isnan(found.low), values - 10, found.low)
    peaks = np.where(is_thin[:, None] | np.isnan(floors), -np.inf, floors).argmax(axis=0)
    needed = stdtrit(errors.freedom, 1 - 0.025 / max(np.sum(~is_thin), 1))[:, None]  # Bonferroni
    varies = (values - average > needed * errors.deviations + 1e-9)[~is_thin].any(axis=0)
    is_clear = varies & (floors[peaks, np.arange(len(peaks))] > average)
    return Trends(values, found.low, found.high, average, is_thin, peaks, is_clear)


def thin_groups(sizes: np.ndarray, regular: int) -> np.ndarray:
    """The remainders, and those of very few documents where most have more."""
    filled = sizes[:regular][sizes[:regular] > 0]
    least = min(_FEW_DOCUMENTS, np.median(filled)) if len(filled) else 1
    return (sizes < least) | (np.arange(len(sizes)) >= regular)


def thin_periods(sizes: np.ndarray, regular: int, partial: tuple[int, ...]) -> np.ndarray:
    """Holidays and cut-off periods have another mix of subjects, however many their documents."""
    is_thin = thin_groups(sizes, regular)
    for at in np.flatnonzero(~is_thin):
        near = sizes[:regular][max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1]
        is_thin[at] = 2 * sizes[at] < np.median(near[near > 0])
    if np.sum(~is_thin) > 2 * len(partial):
        is_thin[list(partial)] = True
    return is_thin
