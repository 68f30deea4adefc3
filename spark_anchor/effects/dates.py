"""Read dates as people type them. Only a whole column can tell if 03/04 is March or April."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.effects.cells import distinct_labels
from spark_anchor.effects.months import OTHER_SPELLINGS, find_languages, list_words, month_numbers
from spark_anchor.settings.report import (
    DAY_FIRST,
    MONTH_FIRST,
    NAMED_FORMATS,
    TIME_UNITS,
    YEAR_FIRST,
)

_DAY, _MONTH, _QUARTER, _YEAR = map(TIME_UNITS.index, ("day", "month", "quarter", "year"))
_TIME_OF_DAY = (
    r"(?i)(?:T|[\s,]+(?:at\s+)?)\d\d?(?::\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]\.?\s?m\.?)?|\s*[ap]m)"
    r"(?:\s*(?:z|utc|gmt|[a-z]{1,3}t)\b)?(?:\s*[+-]\d\d?(?::?\d\d)?)?(?:\s*\([a-z ]+\))?"
)
_GAP = r"\s*[-/.\s年月년월]\s*"
_YEAR_FIRST = re.compile(rf"(\d{{4}})(?:{_GAP}(\d\d?)(?:{_GAP}(\d\d?))?)?[.年月日년월일]?")
_PACKED = re.compile(
    r"(1\d{3}|20\d\d)(0\d|1[0-2])(?:(\d\d)(?:T?(?:[01]\d|2[0-3])(?:[0-5]\d){0,2}Z?)?)?"
)
_YEAR_LAST = re.compile(rf"(\d\d?){_GAP}(\d\d?)(?:{_GAP}|,\s*)(\d{{4}}|\d\d)\.?")
_MONTH_AND_YEAR = re.compile(rf"(\d\d?){_GAP}(\d{{4}})")
_QUARTERS = re.compile(r"(\d{4})[-\s]?Q([1-4])|Q([1-4])[-/\s]?(\d{4})", re.IGNORECASE)
_WHOLE_FLOAT = re.compile(r"\d+\.0|\d{9,10}\.\d+|\d\.\d+[eE]\+?\d\d?")
# Seconds or milliseconds. Finer times count only from 2001 to 2033, as other clocks look alike.
_UNIX = re.compile(r"(\d{9,10})(?:\d{3})?|(1\d{9})(?:\d{6}|\d{9})")
_EXCEL_DAY = re.compile(r"([1-6]\d{4})(?:\.\d+)?")  # since the end of 1899: 1927 to 2091
_HAS_YEAR = re.compile(r"\d{4}|\d\D+\d\d|^\D+[-']\d\d$")  # as Jan-20 has, and May 15 has not
_PACKED_YEAR_LAST = re.compile(r"(\d\d?)(\d\d)((?:19|20)\d\d)")  # a number loses its first zero
_THREE_PAIRS = re.compile(rf"(\d\d){_GAP}(\d\d){_GAP}(\d\d)[.日일]?")
_TWO_YEARS = re.compile(r"(\d{4})\s*[-/–]\s*(\d\d|\d{4})")
_YEAR_AND_TENTHS = re.compile(r"\d{4}\.[1-9]")
_SLASHED_PAIR = re.compile(r"(\d\d?)/(\d\d?)")
_LAST_UNIX_DAY = 25_569  # 2040 if days are counted from 1970, and 1970 as Excel counts them
# What is replaced in the bytes of a date, in order: Unicode's other spaces and its marks of
# direction; all that follows a whole date in numbers; and a time of day beside any other date.
_CLEANING = (
    (r"\xc2\xa0|\xe2\x80[\x80-\x8f\xaa-\xaf]", " "),
    (r"^\s*(\d{1,4}[./-]\d\d?[./-]\d{1,4})\.?[\s,T_/].*", r"\1"),
    (_TIME_OF_DAY, " "),
    (r"(\d{4})[\s,]+(?:\S+\s+)?\d\d?[.h]\d\d(?:\.\d\d)?(?:\s+\D+)?$", r"\1"),
)


class Reading(NamedTuple):
    """The ordinals of the dates that a text may stand for. 0 is no date, and -1 an empty cell."""

    day_first: int
    month_first: int
    precision: int = _DAY  # the finest of TIME_UNITS that the text names
    year_first: int = 0  # if it may be as 23-01-31
    two_years: int = 0  # the start of the first, if it may be as 2005-06
    is_day_count: bool = False  # a number of days, which may be counted from 1900, 1960 or 1970
    is_decimal: bool = False  # 2023.1 may be January, October, a first term or a tenth of a year
    month_name: str = ""
    by_month: tuple[tuple[int, int], ...] = ()  # for each month that the name is in some language

    @property
    def is_date(self) -> bool:
        return max(self.day_first, self.month_first, self.year_first, self.two_years) > 0

    @property
    def kind(self) -> str:
        if self.is_day_count:
            return "day count"
        if self.is_decimal:
            return "decimal"
        if self.day_first == self.month_first:
            return {-1: "missing", 0: "unreadable"}.get(self.day_first, "plain")
        if self.day_first and self.month_first:
            return "ambiguous"
        return DAY_FIRST if self.day_first else MONTH_FIRST


_ABSENT = Reading(-1, -1)
_UNREADABLE = Reading(0, 0)


@dataclass
class DateCensus:
    """How many rows have each reading. Its size depends on the calendar, not on the rows."""

    rows: Counter[Reading] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # of each kind of reading

    def add(self, cells: pa.Array, time_format: str | None) -> None:
        texts, readings, places = read_dates(cells, time_format)
        for text, reading, rows in zip(texts, readings, np.bincount(places).tolist(), strict=True):
            self.rows[reading] += rows
            self._note(reading.kind, text)
            if reading.year_first:
                self._note(YEAR_FIRST, text)

    @property
    def dated_rows(self) -> int:
        return sum(rows for reading, rows in self.rows.items() if reading.is_date)

    @property
    def unreadable_rows(self) -> int:
        return self.rows.total() - self.dated_rows - self.rows[_ABSENT]

    def merge(self, other: "DateCensus") -> None:
        self.rows.update(other.rows)
        for kind, text in other.examples.items():
            self._note(kind, text)

    def _note(self, kind: str, text: str) -> None:
        self.examples[kind] = min(text, self.examples.get(kind, text))


def read_dates(
    cells: pa.Array, time_format: str | None
) -> tuple[list[str], list[Reading], np.ndarray]:
    """The distinct texts, their readings, and each cell's place among them."""
    pattern = None if time_format in NAMED_FORMATS else time_format
    if pattern is None:  # the date is taken as written, whatever its hour and zone
        cells = cells.cast(pa.large_binary())
        for old, new in _CLEANING:
            cells = pc.replace_substring_regex(cells, old, new)
    texts, places = distinct_labels(cells)
    return texts, [read_date(text, pattern) for text in texts], places


def looks_like_date(text: str) -> bool:
    """Whether a text is meant as a date, even if it cannot be read, and is no name of a period."""
    if text.startswith(("(", "[")):  # a band of numbers
        return False
    if found := _SLASHED_PAIR.fullmatch(text):  # as 03/23 is, but the season 22/23 is a name
        return int(found[2]) != int(found[1]) + 1
    numbers = re.findall(r"\d+", text)
    digits = [len(number) for number in numbers]
    if numbers and any(word in month_numbers("en") for word in list_words(text)):
        return True
    return max(digits, default=0) >= 6 or (len(digits) >= 3 and sum(digits) >= 5)


@lru_cache(maxsize=1 << 16)
def read_date(text: str, pattern: str | None = None) -> Reading:
    if text.lower() in ("", "na", "n/a", "nan", "nat", "null", "none"):
        return _ABSENT
    with suppress(ValueError, ArithmeticError):
        return _by_pattern(text, pattern) if pattern else _with_rare_shapes(text)
    return _UNREADABLE


def _by_pattern(text: str, pattern: str) -> Reading:
    found = datetime.strptime(text, pattern)
    has_day = re.search("%[djaAuw]", pattern)
    has_month = re.search("%[mbBjUW]", pattern)
    return _reading(found.year, found.month if has_month else 0, found.day if has_day else 0)


def _with_rare_shapes(text: str) -> Reading:
    """Add the readings that hold only if the whole column bears them out."""
    reading = _by_shape(text)
    if _YEAR_AND_TENTHS.fullmatch(text):
        return reading._replace(is_decimal=True)
    if found := _THREE_PAIRS.fullmatch(text):
        year, month, day = map(int, found.groups())
        if month and day:
            return reading._replace(year_first=_reading(_in_full(year), month, day).day_first)
    if found := _TWO_YEARS.fullmatch(text):
        year = int(found[1])
        if int(found[2]) in (year + 1, (year + 1) % 100):
            return reading._replace(two_years=_reading(year, 0, 0).day_first)
    return reading


def _in_full(year: int) -> int:
    """Two digits run from 1969 to 2068, as in strptime."""
    return year + (1900 if year >= 69 else 2000)


def _by_shape(text: str) -> Reading:
    if _WHOLE_FLOAT.fullmatch(text):
        text = str(int(float(text)))
    if found := _YEAR_FIRST.fullmatch(text):
        return _reading(*map(int, found.groups("0")))
    # Ten digits are also a Unix time, but from 1900000000 on that would be after March 2030.
    if (found := _PACKED.fullmatch(text)) and (len(text) != 10 or text >= "19"):
        return _reading(*map(int, found.groups("0")))
    if found := _EXCEL_DAY.fullmatch(text):
        ordinal = date(1899, 12, 30).toordinal() + int(found[1])
        return Reading(ordinal, ordinal, is_day_count=int(found[1]) < _LAST_UNIX_DAY)
    if found := _YEAR_LAST.fullmatch(text) or _PACKED_YEAR_LAST.fullmatch(text):
        first, second, year = map(int, found.groups())
        if len(found[3]) == 2:
            year = _in_full(year)
        one = _reading(year, second, first)
        other = _reading(year, first, second)
        return Reading(one.day_first, other.month_first, max(one.precision, other.precision))
    if found := _MONTH_AND_YEAR.fullmatch(text):
        return _reading(int(found[2]), int(found[1]), 0)
    if found := _QUARTERS.fullmatch(text):
        year = int(found[1] or found[4])
        quarter = int(found[2] or found[3])
        return _reading(year, 3 * quarter - 2, 0)._replace(precision=_QUARTER)
    if found := _UNIX.fullmatch(text):
        ordinal = date(1970, 1, 1).toordinal() + int(found[1] or found[2]) // 86400
        return Reading(ordinal, ordinal)
    return _with_month_name(text)


def _with_month_name(text: str) -> Reading:
    text = re.sub(r"^(\d{4} [A-Z][a-z]{2})-[A-Z][a-z]{2}$", r"\1", text)  # PubMed's 2018 Mar-Apr
    if not _HAS_YEAR.search(text) or len(text) > 60:
        return _UNREADABLE
    for other, usual in OTHER_SPELLINGS.items():
        text = re.sub(rf"(?i)\b{other}\b", usual, text)
    # Left to try every language, the parser takes 50 ms to refuse a text. A word may also be a
    # month in one language and a weekday in another, so each is tried until one gives a date.
    words = list_words(text)
    for name in sorted(words, key=lambda word: word not in month_numbers("en")):
        readings = {
            month: reading
            for month, languages in find_languages(name).items()
            if (reading := _parse(text, languages)).is_date
        }
        if readings:
            by_month = tuple((month, each.day_first) for month, each in readings.items())
            return next(iter(readings.values()))._replace(month_name=name, by_month=by_month)
    return _UNREADABLE


def _parse(text: str, languages: tuple[str, ...]) -> Reading:
    found = _parser(languages).get_date_data(text)
    if (day := found.date_obj) is None or found.period == "year":
        return _UNREADABLE
    return _reading(day.year, day.month, day.day if found.period == "day" else 0)


@lru_cache(maxsize=64)
def _parser(languages: tuple[str, ...]) -> Any:
    from dateparser.date import DateDataParser

    settings = {"PARSERS": ["absolute-time"], "REQUIRE_PARTS": ["year"]}
    # With no memory of earlier languages, a date does not depend on its neighbours.
    return DateDataParser(list(languages), settings=settings, try_previous_locales=False)


def _reading(year: int, month: int, day: int) -> Reading:
    """0 is an unknown day, or an unknown month and day, as archives write them."""
    with suppress(ValueError):
        ordinal = date(year, month if day else month or 1, day or 1).toordinal()
        return Reading(ordinal, ordinal, _DAY if day else _MONTH if month else _YEAR)
    return _UNREADABLE
