"""The design of a comparison: each row's cell (its group and period), controls and cluster."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from spark_anchor.dataset.base import Batches, Dataset, Path
from spark_anchor.effects.cells import distinct_labels, fold
from spark_anchor.effects.dates import DateCensus, looks_like_date
from spark_anchor.effects.tables import plain_column
from spark_anchor.effects.timeline import Timeline, plan_timeline, take_date_census
from spark_anchor.effects.variables import (
    MOST_CATEGORIES,
    Categories,
    ColumnCensus,
    numbers,
)
from spark_anchor.errors import InputError, suggestion
from spark_anchor.settings.comparing import CompareSettings
from spark_anchor.text.hashes import hash_strings

_MOST_TERMS = 200
_MEASURED = 20  # so many distinct fractions are a measure, and not the names of groups


class Axis(Protocol):
    """Puts each cell of a column at a place among its labels."""

    @property
    def labels(self) -> list[str]: ...
    def __len__(self) -> int: ...
    def __call__(self, cells: pa.Array) -> np.ndarray: ...


class Placed(NamedTuple):
    """Where some rows stand in a design."""

    cells: np.ndarray
    terms: np.ndarray  # (rows, terms) of the controls
    clusters: np.ndarray  # hashes of their names
    lacking: np.ndarray  # (rows, needed columns) whether it has no value there


@dataclass(frozen=True)
class Control:
    name: str
    role: str  # its name in a batch
    categories: Categories | None  # or else it is a number
    centre: float
    is_shown: bool  # its slope is a result
    timeline: Timeline | None = None  # reads the number, if that is a date

    @property
    def unit(self) -> str:
        return "year" if self.timeline else "unit"

    @property
    def width(self) -> int:
        return len(self.categories.names) if self.categories else 1

    def __call__(self, cells: pa.Array) -> np.ndarray:
        """(rows, width), with NaN where the value is missing."""
        if self.timeline:
            return self.timeline.count_years(cells)[:, None]
        if self.categories is None:
            return numbers(cells)[:, None] - self.centre
        return np.vstack([np.eye(self.width), np.full(self.width, np.nan)])[self.categories(cells)]


@dataclass(frozen=True)
class Design:
    """Cell number group * periods + period."""

    settings: CompareSettings
    paths: dict[str, Path]  # by role
    groups: Axis | None
    periods: Timeline | Categories | None
    controls: list[Control]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.groups or [0]), len(self.periods or [0])

    @property
    def terms(self) -> int:
        return sum(control.width for control in self.controls)

    @property
    def needed(self) -> list[str]:
        """The columns without whose value a row is left out."""
        return [each.name for each in self.controls] + list(filter(None, [self.settings.cluster]))

    def __call__(self, rows: pa.RecordBatch) -> Placed:
        cells, keys = np.zeros((2, len(rows)), np.int64)
        if self.groups:
            cells += self.groups(rows["by"]) * self.shape[1]
        if self.periods:
            cells += self.periods(rows["over"])
        terms = [control(rows[control.role]) for control in self.controls]
        lacking = [np.isnan(values[:, 0]) for values in terms]
        if "cluster" in self.paths:
            names, places = distinct_labels(rows["cluster"])
            folded = pa.array([fold(name) for name in names], pa.large_string())
            keys = hash_strings(folded).view(np.int64)[places]
            lacking.append(np.array([not name for name in folded.to_pylist()])[places])
        none = np.zeros((len(rows), 0), bool)
        return Placed(
            cells,
            np.hstack([none, *terms]).astype(float, copy=False),
            keys,
            np.column_stack([none, *lacking]),
        )

    def baselines(self, sizes: np.ndarray) -> np.ndarray:
        """The cell that each is compared with: in its own period, if there are groups."""
        sizes = sizes.reshape(self.shape)
        axis = self.groups or self.periods
        asked = self.settings
        if axis is None:
            return np.zeros(1, int)
        filled = sizes.sum(axis=1 if self.groups else 0) > 0
        known = [name for name, is_filled in zip(axis.labels, filled, strict=True) if is_filled]
        name = known[0] if asked.baseline is None else asked.baseline
        name = {fold(each): each for each in known}.get(fold(name), name)
        if name not in known:
            raise InputError(
                f"--baseline {name!r} has no documents in {asked.by or asked.over!r}."
                f"{suggestion(name, known)} Choose one of {', '.join(known[:20])}"
                f"{' and so on' * (len(known) > 20)}."
            )
        place = axis.labels.index(name)
        (groups, periods) = self.shape
        if not self.groups:
            return np.full(periods, place)
        return np.tile(place * periods + np.arange(periods), groups)


def plan_design(rows: Dataset, settings: CompareSettings) -> Design:
    """One pass over the named columns."""
    asked = {role: (getattr(settings, role), f"--{role}") for role in ("by", "over", "cluster")}
    asked |= {f"x{at}": (name, "--covariates") for at, name in enumerate(settings.covariates)}
    asked |= {f"c{at}": (bare(name), "--controls") for at, name in enumerate(settings.controls)}
    asked = {role: pair for role, pair in asked.items() if pair[0] is not None}
    paths = {role: plain_column(rows, *pair) for role, pair in asked.items()}
    read = {role: path for role, path in paths.items() if role != "cluster"}
    found = _Census()
    if read:
        rows.select(read, read).merge(_census, settings.time_format, found)
    for role in read:
        if not found.columns.get(role, ColumnCensus()).sizes:
            raise InputError(f"{asked[role][1]} {asked[role][0]!r} is empty. Name another column.")

    groups = None
    periods = None
    controls = []
    for role, census in found.columns.items():
        name, option = asked[role]
        is_measure = census.is_numeric and census.sums[2] and len(census.sizes) > _MEASURED
        is_shown = option == "--covariates" or (role == "by" and bool(is_measure))
        is_forced = option == "--controls" and settings.controls[int(role[1:])] != name
        is_long_control = option == "--controls" and not is_forced and census.has_over(_MOST_TERMS)
        if role == "over":
            periods = _periods(found.dates, census, settings)
        elif not census.is_numeric and (is_shown or is_long_control):
            timeline = _read_as_dates(rows, paths[role], f"{option} {name!r}", settings)
            if timeline is None and is_shown:
                raise InputError(
                    f"{option} {name!r} holds {census.word or next(iter(census.sizes))!r}, which "
                    "is no number or date. Clean the column, or name it with --by or --controls."
                )
            categories = None if timeline else _categories(census, name, option, _MOST_TERMS)
            controls.append(Control(name, role, categories, 0, is_shown, timeline))
        elif is_shown or (option == "--controls" and census.is_numeric and not is_forced):
            controls.append(Control(name, role, None, census.sums[1] / census.sums[0], is_shown))
        elif role == "by":
            groups = _categories(census, name, option, MOST_CATEGORIES)
        else:
            categories = _categories(census, name, option, _MOST_TERMS)
            controls.append(Control(name, role, categories, 0, False))
    return Design(settings, paths, groups, periods, controls)


def bare(control: str) -> str:
    return re.sub(r"^C\((.+)\)$", r"\1", control)


def _categories(census: ColumnCensus, name: str, option: str, most: int) -> Categories:
    if census.has_over(most):
        fix = "For a change per unit, name it with --covariates"
        if not census.is_numeric:
            fix = f"It is no column of numbers, as it holds {census.word!r}. Join values into fewer"
        raise InputError(
            f"{option} {name!r} has over {most:,} distinct values. {fix}; if it tells who wrote "
            "each document, it belongs in --cluster."
        )
    return census.categories()


def _periods(
    dates: DateCensus, census: ColumnCensus, settings: CompareSettings
) -> Timeline | Categories:
    """Values that are no dates, such as the waves of a survey, are periods as they stand."""
    date_like = sum(rows for name, rows in census.sizes.items() if looks_like_date(name))
    are_dates = 2 * max(dates.dated_rows, date_like) >= census.sizes.total()
    is_asked = settings.time_format or settings.time_unit
    if not (are_dates or is_asked or census.has_over(MOST_CATEGORIES)):
        return census.categories(are_periods=True)
    return plan_timeline(
        dates, f"--over {settings.over!r}", settings.time_format, settings.time_unit
    )


def _read_as_dates(
    rows: Dataset, path: Path, column: str, settings: CompareSettings
) -> Timeline | None:
    """Return None if the column does not hold dates. This takes one more pass."""
    dates = take_date_census(rows, path, settings.time_format)
    example = dates.examples.get("unreadable", "")
    if dates.dated_rows <= dates.unreadable_rows and not looks_like_date(example):
        return None
    return plan_timeline(dates, column, settings.time_format, None)


class _Census:
    def __init__(self) -> None:
        self.columns: dict[str, ColumnCensus] = {}
        self.dates = DateCensus()

    def merge(self, other: "_Census") -> None:
        self.dates.merge(other.dates)
        for role, census in other.columns.items():
            self.columns.setdefault(role, ColumnCensus()).merge(census)


def _census(batches: Batches, time_format: str | None) -> _Census:
    found = _Census()
    for batch in filter(len, batches):
        for role in batch.schema.names:
            found.columns.setdefault(role, ColumnCensus()).add(batch[role])
        if "over" in batch.schema.names:
            found.dates.add(batch["over"], time_format)
    return found
