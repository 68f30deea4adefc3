"""From a regression's values and errors to the figures that are reported."""

from dataclasses import dataclass

import numpy as np

from spark_anchor.effects.regression import Errors


@dataclass(frozen=True)
class Estimates:
    """Each array is rows x topics. The ends are of the 95% interval, and NaN if there is none."""

    values: np.ndarray
    low: np.ndarray
    high: np.ndarray
    errors: Errors
    p: np.ndarray  # of the test that the true value is zero

    def take(self, rows: list[int] | np.ndarray) -> "Estimates":
        errors = Errors(self.errors.variances[rows], self.errors.freedom[rows])
        return Estimates(self.values[rows], self.low[rows], self.high[rows], errors, self.p[rows])


def project_to_shares(means: np.ndarray) -> np.ndarray:
    """Return the nearest rows that have no value below zero and sum to 1. NaN rows stay NaN.

    This is the Euclidean projection on the simplex: all values fall by one amount, and stop at 0.
    """
    descending = -np.sort(-means, axis=1)
    amounts = (np.cumsum(descending, axis=1) - 1) / np.arange(1, means.shape[1] + 1)
    return (means - amounts.max(axis=1, keepdims=True)).clip(0, 1)


def estimate_intervals(
    values: np.ndarray,
    linear: np.ndarray,
    errors: Errors,
    factors: np.ndarray,
    centre: np.ndarray | float = 0.0,
    limits: tuple[float, float] = (-np.inf, np.inf),
) -> Estimates:
    """Give `values`, which come from projected shares, their intervals and tests.

    `linear` holds the same before the projection. Those are unbiased, but may be impossible, so an
    interval reaches around both, and a test takes the one that is nearer to zero. Fitted topics may
    have shrunk the distance from `centre`, and its error, by up to `factors`, so the interval also
    holds its ends with that undone. Shrinking makes no difference of none, so it changes no test.
    """
    low = np.minimum(values, linear) - errors.margins
    high = np.maximum(values, linear) + errors.margins
    low = np.minimum(low, centre + (low - centre) / factors).clip(*limits)
    high = np.maximum(high, centre + (high - centre) / factors).clip(*limits)
    nearest = np.clip(0, np.minimum(values, linear), np.maximum(values, linear))
    return Estimates(values, low, high, errors, errors.test(nearest))
