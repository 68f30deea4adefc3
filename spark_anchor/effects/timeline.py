"""Cut time into a bounded number of periods, and put each row into one or into a remainder."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa

from spark_anchor.dataset.base import Batches, Dataset, Path
from spark_anchor.effects.cells import MISSING
from spark_anchor.effects.conventions import Convention, choose_convention
from spark_anchor.effects.dates import DateCensus, read_dates
from spark_anchor.errors import InputError
from spark_anchor.settings.report import DAY_FIRST, MONTH_FIRST, TIME_UNITS

REMAINDERS = MISSING, "(unreadable)", "(too vague)", "(far from the rest)"
AUTOMATIC_PERIODS = 250
MOST_PERIODS = 1000
_FEW_PERIODS = 30
_ROWS_PER_PERIOD = 20
_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "year": 12, "decade": 120, "century": 1200}
_DAYS_A_YEAR = 365.2425
_EPOCH = date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class Timeline:
    unit: str
    periods: range  # numbered as by `_period`
    span: str  # the first and the last date in them, for people
    convention: Convention
    unreadable: str | None  # an example
    partial: tuple[int, ...] = ()  # the places of end periods that the dates cover only in part

    def __len__(self) -> int:
        return len(self.periods) + len(REMAINDERS)

    def __call__(self, cells: pa.Array) -> np.ndarray:
        """Each cell's place in `labels`."""
        _, readings, places = read_dates(cells, self.convention.time_format)
        days, precisions = self.convention.resolve(readings)
        period = _period(days, self.unit) - self.periods.start
        size = len(self.periods)
        vague = precisions > TIME_UNITS.index(self.unit)
        far = (period < 0) | (period >= size)
        remainders = [days < 0, days == 0, vague, far]
        return np.select(remainders, list(range(size, len(self))), period)[places]

    def count_years(self, cells: pa.Array) -> np.ndarray:
        """Return each cell's years since the first period began, or NaN if it is in no period."""
        _, readings, places = read_dates(cells, self.convention.time_format)
        days, _ = self.convention.resolve(readings)
        years = (days[places] - self.starts[0].toordinal()) / _DAYS_A_YEAR
        return np.where(self(cells) < len(self.periods), years, np.nan)

    @property
    def starts(self) -> list[date]:
        if self.unit in _DAYS:
            return [date.fromordinal(period * _DAYS[self.unit] + 1) for period in self.periods]
        months = (max(period * _MONTHS[self.unit], 12) for period in self.periods)  # no year 0
        return [date(month // 12, month % 12 + 1, 1) for month in months]

    @property
    def labels(self) -> list[str]:
        names = [_name(start, self.unit) for start in self.starts]
        if self.convention.has_two_years and self.unit == "year":
            names = [f"{start.year}-{(start.year + 1) % 100:02}" for start in self.starts]
        return [*names, *REMAINDERS]


def take_date_census(rows: Dataset, path: Path, time_format: str | None) -> DateCensus:
    """Make one pass over a column."""
    cells = rows.select({"time": path}, ["time"])
    return cells.merge(_add_dates, time_format, DateCensus())


def _add_dates(batches: Batches, time_format: str | None) -> DateCensus:
    dates = DateCensus()
    for batch in batches:
        dates.add(batch["time"], time_format)
    return dates


def plan_timeline(
    census: DateCensus, column: str, time_format: str | None, time_unit: str | None
) -> Timeline:
    """`column` is the option with its value, for messages."""
    convention = choose_convention(census, column, time_format)
    days, precisions = convention.resolve(list(census.rows))
    all_rows = np.array(list(census.rows.values()), np.int64)
    rows = np.where(days > 0, all_rows, 0)
    other_order = MONTH_FIRST if convention.time_format == DAY_FIRST else DAY_FIRST
    unreadable = census.examples.get("unreadable") or census.examples.get(other_order)
    if not rows.any():
        found = f"values such as {unreadable!r}" if unreadable else "no values"
        raise InputError(
            f"{column} holds no date that can be read, but {found}. Give "
            "their pattern with --time-format, as in %d.%m.%Y, or use the column for groups."
        )
    if time_format is None and all_rows[days == 0].sum() > rows.sum():
        # The few that can be read are then likely to be misread.
        raise InputError(
            f"Most values of {column} cannot be read as dates, such as {unreadable!r}. Give their "
            "pattern with --time-format, as in %d.%m.%Y, or use the column for groups."
        )
    finest = _quantile(precisions, rows, 0.95)
    # One slip such as 0209 for 2009 must not squeeze all other dates into a single period.
    low = _quantile(days, rows, 0.01)
    high = _quantile(days, rows, 0.99)
    reach = 3 * max(high - low, 366)
    near = days[(rows > 0) & (days >= low - reach) & (days <= high + reach)]

    def periods(unit: str) -> range:
        first, last = _period(np.array([near.min(), near.max()]), unit).tolist()
        return range(first, last + 1)

    most = min(max(rows.sum() / _ROWS_PER_PERIOD, _FEW_PERIODS), AUTOMATIC_PERIODS)
    units = TIME_UNITS[finest:]
    unit = time_unit or next((u for u in units if len(periods(u)) <= most), units[-1])
    allowed = [u for u in units if len(periods(u)) <= MOST_PERIODS]
    if unit not in allowed:
        cause = f"makes {len(periods(unit)):,} periods, over the limit of {MOST_PERIODS:,}"
        cause = cause if unit in units else f"is finer than the dates, which name a {units[0]}"
        raise InputError(f"--time-unit {unit} {cause}. Use --time-unit {allowed[0]}.")
    ends = (_name(date.fromordinal(day), units[0]) for day in (near.min(), near.max()))
    span = " to ".join(dict.fromkeys(ends))
    partial = _partial(near, unit, units[0])
    return Timeline(unit, periods(unit), span, convention, unreadable, partial)


def _partial(days: np.ndarray, unit: str, finest: str) -> tuple[int, ...]:
    """A date such as 2009-12 stands for its first day, but covers the whole month."""
    length, step = (_DAYS.get(name) or 30.44 * _MONTHS[name] for name in (unit, finest))
    slack = int(length / 10)
    ends = [days.min(), days.min() - 1 - slack, days.max(), days.max() + round(step) + slack]
    first, before, last, after = _period(np.array(ends), unit).tolist()
    return (0,) * (before == first) + (last - first,) * (after == last)


def _quantile(values: np.ndarray, weights: np.ndarray, share: float) -> int:
    order = np.argsort(values)
    return int(values[order][np.searchsorted(np.cumsum(weights[order]), share * weights.sum())])


def _period(days: np.ndarray, unit: str) -> np.ndarray:
    if unit in _DAYS:
        return (days - 1) // _DAYS[unit]  # day 1 was a Monday
    months = (days - _EPOCH).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return (months + 1970 * 12) // _MONTHS[unit]


def _name(start: date, unit: str) -> str:
    if unit in _DAYS:
        return start.isoformat()
    endings = {"month": f"-{start.month:02}", "quarter": f" Q{(start.month + 2) // 3}", "year": ""}
    return f"{start.year}{endings.get(unit, 's')}"
