"""The names of months and weekdays, in the languages that dateparser has."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib import import_module

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_WEEKDAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
OTHER_SPELLINGS = {"mrz": "märz", "maerz": "märz"}  # in use, but not in dateparser's lists


def list_words(text: str) -> list[str]:
    return re.findall(r"[^\d\s.,/'-]+", text.lower())


def all_languages() -> list[str]:
    """The most widely used comes first."""
    from dateparser.data import language_order

    return language_order


@cache
def _numbers(language: str, english: tuple[str, ...]) -> dict[str, int]:
    known = import_module(f"dateparser.data.date_translation_data.{language}").info
    return {name: number for number, key in enumerate(english, 1) for name in known[key]}


@cache
def month_numbers(language: str) -> dict[str, int]:
    """Return the month of each name. Of a name in several words, the last one counts."""
    names = _numbers(language, _MONTHS)
    return {word: month for name, month in names.items() for word in name.split()[-1:]}


@lru_cache(maxsize=1 << 12)
def find_languages(word: str) -> dict[int, tuple[str, ...]]:
    """Return the languages in which the word is a month, by that month. English stands alone."""
    if word in month_numbers("en"):
        return {month_numbers("en")[word]: ("en",)}
    found: dict[int, tuple[str, ...]] = {}
    for language in all_languages():
        if month := month_numbers(language).get(word):
            found[month] = (*found.get(month, ()), language)
    return found


def choose_language(names: Mapping[str, int]) -> str:
    """Return the language that has the month names of the most rows, or the most widely used."""
    if all(name in month_numbers("en") for name in names):
        return "en"

    def count_rows(language: str) -> int:
        return sum(rows for name, rows in names.items() if name in month_numbers(language))

    return max(all_languages(), key=count_rows)


def number_in_calendar(names: list[str]) -> list[int] | None:
    """Return the names' numbers, if all are months or all are weekdays of one language."""
    words = [name.lower().rstrip(".") for name in names]
    words = [OTHER_SPELLINGS.get(word, word) for word in words]
    for language in all_languages():
        for english in _MONTHS, _WEEKDAYS:
            numbers = _numbers(language, english)
            if all(word in numbers for word in words):
                return [numbers[word] for word in words]
    return None
