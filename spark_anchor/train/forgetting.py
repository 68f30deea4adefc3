"""Decide how much a model's memory and a new input weigh in an update."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from spark_anchor.corpus.documents import Documents
from spark_anchor.dataset.base import Batches
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import log
from spark_anchor.topics.model import Model
from spark_anchor.tuning import update as tuning


class Weights(NamedTuple):
    """The weights of one update."""

    memory: float
    input: float  # It is under 1 if the documents come late.
    day: float | None  # the date, as an ordinal, whose documents then have the weight 1


class DayCounts(Counter[int]):
    """The rows of each day, by its ordinal."""

    def merge(self, other: "DayCounts") -> None:
        """Add the other's rows in place, as `Dataset.merge` asks."""
        self.update(other)


def choose_weights(
    model: Model, remember: float, rows: float, documents: Documents | None
) -> Weights:
    """Return the weights for so many new rows. If they have dates, `remember` is for each day."""
    least = _find_least_weight(model, rows) if remember > 0 else 0.0
    if documents is None or documents.date_column is None:
        return Weights(_limit_forgetting(remember, least), 1.0, model.history.day)

    cells = documents.rows.select({"day": documents.date_column})
    counts = cells.merge(_count_days, None, DayCounts())
    if not counts:  # Only rows without a date are new.
        return Weights(1.0, 1.0, model.history.day)
    days, sizes = np.array(sorted(counts.items())).T
    shares = np.cumsum(sizes) / sizes.sum()
    stray = tuning.STRAY_DATES
    first, last = days[np.searchsorted(shares, [stray, 1 - stray])].tolist()
    start = first - 1 if model.history.day is None else model.history.day
    due = remember ** max(last - start, 0)
    memory = _limit_forgetting(due, least)
    # The calendar moves only as far as the model has forgotten, so a wrong date cannot stall it.
    today = max(last, start) if memory == due else start + math.log(memory, remember)
    weight = float(np.average(remember ** (today - days).clip(0), weights=sizes))
    if weight < tuning.FORGOTTEN_WEIGHT:
        raise InputError(
            f"These documents are {today - last:,.0f} days older than the model's latest, so it "
            "would forget them at once. Check their dates, or leave out --time-col to count them "
            "as new."
        )
    if last < start:
        log.info(f"  The documents come {start - last:,.0f} days late, and weigh {weight:.2f}")
    return Weights(memory, weight, today)


def _find_least_weight(model: Model, rows: float) -> float:
    remembered = model.summary.get("documents")
    return 1 - tuning.MOST_FORGOTTEN_PER_ROW * rows / remembered if remembered else 0.0


def _limit_forgetting(weight: float, least: float) -> float:
    if weight < least:
        log.info(f"  The input is small, so the model keeps {least:.2%} of what it remembers")
    return max(weight, least)


def _count_days(batches: Batches, _: None) -> DayCounts:
    counts = DayCounts()
    for batch in batches:
        days, sizes = np.unique(batch["day"].drop_null().to_numpy(), return_counts=True)
        counts.update(dict(zip(days.tolist(), sizes.tolist(), strict=True)))
    return counts
