"""Choose how a column writes its dates. One text often has several readings, and a column one."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

import numpy as np

from spark_anchor.effects.dates import DateCensus, Reading
from spark_anchor.effects.months import choose_language, month_numbers
from spark_anchor.errors import InputError
from spark_anchor.settings.report import DAY_FIRST, EXCEL_DAYS, MONTH_FIRST, TIME_UNITS, YEAR_FIRST

_SLIPS = 0.02  # the share of dates that may go against their column
# Days of the month that are read as years spread over decades. So many years show that mistake.
_YEARS_OF_DAYS = 15


@dataclass(frozen=True)
class Convention:
    time_format: str
    language: str = "en"  # of the names of months
    has_two_years: bool = False  # 2005-06 is a school or fiscal year, and not June

    def resolve(self, readings: list[Reading]) -> tuple[np.ndarray, np.ndarray]:
        """Return each reading's ordinal, and its precision as a place in TIME_UNITS."""
        pairs = [self._resolve(reading) for reading in readings]
        days, precisions = np.array(pairs, np.int64).reshape(-1, 2).T
        return days, precisions

    def _resolve(self, reading: Reading) -> tuple[int, int]:
        if self.has_two_years and reading.two_years:
            return reading.two_years, TIME_UNITS.index("year")
        if self.time_format == YEAR_FIRST and reading.year_first:
            return reading.year_first, TIME_UNITS.index("day")
        if reading.month_name:
            month = month_numbers(self.language).get(reading.month_name, 0)
            return dict(reading.by_month).get(month, reading.day_first), reading.precision
        if self.time_format == DAY_FIRST:
            return reading.day_first, reading.precision
        if self.time_format == YEAR_FIRST and reading.day_first != reading.month_first:
            return 0, reading.precision
        return reading.month_first, reading.precision


def choose_convention(census: DateCensus, column: str, time_format: str | None) -> Convention:
    """Refuse a column that can be read in two ways. `column` names it in messages."""
    names: Counter[str] = Counter()
    for reading, rows in census.rows.items():
        if reading.month_name:
            names[reading.month_name] += rows
    language = choose_language(names) if names else "en"
    if time_format is None:
        _refuse_day_counts(census, column)
        _refuse_decimals(census, column)
        time_format = YEAR_FIRST if _is_year_first(census, column) else _find_order(census, column)
    return Convention(time_format, language, _has_two_years(census))


def _has_two_years(census: DateCensus) -> bool:
    """Months would not all follow their years, as in 2005-06 and 2006-07."""
    spans = {reading: rows for reading, rows in census.rows.items() if reading.two_years}
    is_telling = len(spans) > 1 or any(not reading.day_first for reading in spans)
    return is_telling and sum(spans.values()) >= (1 - _SLIPS) * census.dated_rows


def _refuse_day_counts(census: DateCensus, column: str) -> None:
    counts = sum(rows for reading, rows in census.rows.items() if reading.is_day_count)
    if counts and counts >= (1 - _SLIPS) * census.dated_rows:
        raise InputError(
            f"{column} holds numbers such as {census.examples['day count']!r}, which may count "
            "days from 1900 (Excel), 1960 (SAS, Stata) or 1970 (pandas, R). Store them as dates, "
            f"or give --time-format {EXCEL_DAYS}."
        )


def _refuse_decimals(census: DateCensus, column: str) -> None:
    decimals = sum(rows for reading, rows in census.rows.items() if reading.is_decimal)
    if decimals > _SLIPS * census.dated_rows:
        raise InputError(
            f"{column} holds numbers such as {census.examples['decimal']!r}, whose last digit may "
            "be a month, a month that lost its zero, or a part of a year. Store them as dates, or "
            "give --time-format %Y.%m if .1 is January."
        )


def _is_year_first(census: DateCensus, column: str) -> bool:
    """Whether dates such as 23-01-03 start with their year."""
    ordered = {r: rows for r, rows in census.rows.items() if r.year_first or _has_order(r)}
    enough = (1 - _SLIPS) * sum(ordered.values())
    readings = [reading for reading in ordered if reading.year_first]
    if not readings or sum(ordered[reading] for reading in readings) < enough:
        return False
    as_day_first = sum(rows for reading, rows in ordered.items() if reading.day_first)
    as_month_first = sum(rows for reading, rows in ordered.items() if reading.month_first)
    if max(as_day_first, as_month_first) < enough:
        return True

    dates = [date.fromordinal(reading.year_first) for reading in readings]
    first_spread = np.ptp([each.year for each in dates])
    last_spread = np.ptp([each.day for each in dates])
    are_months = all(each.day == 1 for each in dates)
    if first_spread >= max(_YEARS_OF_DAYS, 1.5 * last_spread) and not are_months:
        return False
    raise InputError(
        f"The dates in {column} are ambiguous: in {census.examples[YEAR_FIRST]!r}, the year could "
        f"be first or last. Give --time-format {YEAR_FIRST}, {DAY_FIRST} or {MONTH_FIRST}."
    )


def _has_order(reading: Reading) -> bool:
    return reading.day_first != reading.month_first


def _find_order(census: DateCensus, column: str) -> str:
    """Dates that can be read only one way decide. A few the other way round are slips."""
    rows: Counter[str] = Counter()
    for reading, count in census.rows.items():
        rows[reading.kind] += count
    other, order = sorted((DAY_FIRST, MONTH_FIRST), key=rows.__getitem__)
    fix = f"Give --time-format {DAY_FIRST} or --time-format {MONTH_FIRST}."
    if rows[other] > _SLIPS * rows[order]:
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
