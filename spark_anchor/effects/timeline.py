"""Cut time into a bounded number of periods, and put each row into one or into a remainder."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa

from spark_anchor.effects.cells import MISSING
from spark_anchor.effects.dates import DateCensus, Reading, read_dates
from spark_anchor.errors import InputError
from spark_anchor.settings.report import DAY_FIRST, MONTH_FIRST, TIME_UNITS

REMAINDERS = MISSING, "(unreadable)", "(too vague)", "(far from the rest)"
AUTOMATIC_PERIODS, MOST_PERIODS = 250, 1000
_FEW_PERIODS, _ROWS_PER_PERIOD = 30, 20
_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "year": 12, "decade": 120, "century": 1200}
_EPOCH = date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class Timeline:
    unit: str
    periods: range  # numbered as by `_period`
    span: str  # the first and the last date in them, for people
    time_format: str
    unreadable: str | None  # an example
    partial: tuple[int, ...] = ()  # the places of end periods that the dates cover only in part

    def __len__(self) -> int:
        return len(self.periods) + len(REMAINDERS)

    def __call__(self, cells: pa.Array) -> np.ndarray:
        """Each cell's place in `labels`."""
        _, readings, places = read_dates(cells, self.time_format)
        days, precisions = _columns(readings, self.time_format)
        period, size = _period(days, self.unit) - self.periods.start, len(self.periods)
        vague, far = precisions > TIME_UNITS.index(self.unit), (period < 0) | (period >= size)
        remainders = [days < 0, days == 0, vague, far]
        return np.select(remainders, list(range(size, len(self))), period)[places]

    @property
    def starts(self) -> list[date]:
        if self.unit in _DAYS:
            return [date.fromordinal(period * _DAYS[self.unit] + 1) for period in self.periods]
        months = (max(period * _MONTHS[self.unit], 12) for period in self.periods)  # no year 0
        return [date(month // 12, month % 12 + 1, 1) for month in months]

    @property
    def labels(self) -> list[str]:
        return [*(_name(start, self.unit) for start in self.starts), *REMAINDERS]


def plan_timeline(
    census: DateCensus, column: str, time_format: str | None, time_unit: str | None
) -> Timeline:
    """`column` is the option with its value, for messages."""
    time_format = time_format or _detected_order(census, column)
    days, precisions = _columns(list(census.rows), time_format)
    rows = np.array(list(census.rows.values())) * (days > 0)
    other_order = MONTH_FIRST if time_format == DAY_FIRST else DAY_FIRST
    unreadable = census.examples.get("unreadable") or census.examples.get(other_order)
    if not rows.any():
        found = f"values such as {unreadable!r}" if unreadable else "no values"
        raise InputError(
            f"{column} holds no date that can be read, but {found}. Give "
            "their pattern with --time-format, as in %d.%m.%Y, or use the column for groups."
        )
    finest = _quantile(precisions, rows, 0.95)
    # One slip such as 0209 for 2009 must not squeeze all other dates into a single period.
    low, high = _quantile(days, rows, 0.01), _quantile(days, rows, 0.99)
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
    span, partial = " to ".join(dict.fromkeys(ends)), _partial(near, unit, units[0])
    return Timeline(unit, periods(unit), span, time_format, unreadable, partial)


def _partial(days: np.ndarray, unit: str, finest: str) -> tuple[int, ...]:
    """A date such as 2009-12 stands for its first day, but covers the whole month."""
    length, step = (_DAYS.get(name) or 30.44 * _MONTHS[name] for name in (unit, finest))
    slack = int(length / 10)
    ends = [days.min(), days.min() - 1 - slack, days.max(), days.max() + round(step) + slack]
    first, before, last, after = _period(np.array(ends), unit).tolist()
    return (0,) * (before == first) + (last - first,) * (after == last)


def _detected_order(census: DateCensus, column: str) -> str:
    """Dates that can be read only one way decide. A few the other way round are slips."""
    rows: Counter[str] = Counter()
    for reading, count in census.rows.items():
        rows[reading.kind] += count
    other, order = sorted((DAY_FIRST, MONTH_FIRST), key=rows.__getitem__)
    fix = f"Give --time-format {DAY_FIRST} or --time-format {MONTH_FIRST}."
    if rows[other] > 0.02 * rows[order]:
        raise InputError(
            f"{column} has both day-first dates ({census.examples[DAY_FIRST]!r}) and "
            f"month-first dates ({census.examples[MONTH_FIRST]!r}). {fix} The others are then "
            "counted as unreadable."
        )
    if rows["ambiguous"] and not rows[order]:
        raise InputError(
            f"The dates in {column} are ambiguous: in "
            f"{census.examples['ambiguous']!r}, either number could be the month. {fix}"
        )
    return order


def _columns(readings: list[Reading], time_format: str) -> tuple[np.ndarray, np.ndarray]:
    day_first, month_first, precisions = np.array(readings, np.int64).reshape(-1, 3).T
    return day_first if time_format == DAY_FIRST else month_first, precisions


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
