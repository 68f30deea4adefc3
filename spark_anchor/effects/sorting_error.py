"""Widen the intervals of the categories' shares by the error of sorting rows into them.

A category's share is off by the rows that it wrongly gains, less those that it wrongly loses. The
fit's cross-validation has seen both among the category's n tagged rows. Their rates are
1 - precision and 1 - recall, and their difference has a standard error of sqrt(their sum / n), as a
part of the share. One model sorts all documents, so more documents do not make this smaller.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from spark_anchor.effects.intervals import Estimates
from spark_anchor.topics.model import Model
from spark_anchor.topics.scorecard import CategoryScore
from spark_anchor.topics.tree import is_level_of_categories


def allow_for_sorting(model: Model, means: Estimates) -> Estimates:
    """Return the shares with wider intervals, if the model's topics are whole categories."""
    if not (is_level_of_categories(model) and "categories" in model.summary):
        return means
    scores = model.summary["categories"]["by_category"]
    errors = {score["category"]: _measure_relative_error(score) for score in scores}
    relative = np.array([errors.get(name, np.nan) for name in model.topic_categories])
    if np.isnan(relative).all():
        return means
    margins = ndtri(0.975) * means.values * np.nan_to_num(relative)
    # No tags tell of the rows with no category, or of one that an update added.
    margins[:, np.isnan(relative)] = margins.max(axis=1, keepdims=True)
    low = means.values - np.hypot(means.values - means.low, margins)
    high = means.values + np.hypot(means.high - means.values, margins)
    return replace(means, low=low.clip(0), high=high.clip(max=1))


def _measure_relative_error(score: CategoryScore) -> float:
    rates = (1 - score["recall"]) + (1 - (score["precision"] or 0))
    mistakes = rates * score["rows"] + 1  # To have seen none does not show that there are none.
    return float(np.sqrt(mistakes) / score["rows"])
