"""The order in which groups, and periods that are no dates, are listed."""

import re

from spark_anchor.effects.months import number_in_calendar

# A band of numbers, as pandas.cut writes it.
_BAND = re.compile(r"[(\[](-?inf|-?Infinity|-?\d+\.?\d*(?:e[+-]?\d+)?), .*[)\]]")
_FEWEST_IN_CALENDAR, _MOST_IN_CALENDAR = 3, 36  # two short names may be months by chance


def sort_names(names: list[str], naturally: bool) -> list[str]:
    """Sort months, weekdays and bands of numbers by their place, and other names by their letters.

    With `naturally`, the numbers in those count by value, so "week 9" comes before "week 10".
    """
    names = sorted(names, key=_natural_key) if naturally else sorted(names)
    places: list[float] | list[int] | None = None
    bands = [found for name in names if (found := _BAND.fullmatch(name))]
    if len(bands) == len(names):
        places = [float(found[1]) for found in bands]
    elif len(names) <= _MOST_IN_CALENDAR and (naturally or len(names) >= _FEWEST_IN_CALENDAR):
        places = number_in_calendar(names)
    if places is None:
        return names
    place_of = dict(zip(names, places, strict=True))
    return sorted(names, key=place_of.__getitem__)


def _natural_key(name: str) -> list[tuple[int, str]]:
    pieces = re.findall(r"([0-9]+)|([^0-9]+)", name.casefold())
    return [(int(digits) if digits else -1, letters) for digits, letters in pieces]
