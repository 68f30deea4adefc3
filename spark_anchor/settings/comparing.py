"""Options of a comparison of groups or periods."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from spark_anchor.errors import InputError
from spark_anchor.settings.base import Settings, option, string, strings
from spark_anchor.settings.report import time_format_option, time_unit_option
from spark_anchor.settings.words import Typed


def columns(value: object) -> tuple[str, ...]:
    """On the command line, commas part the names."""
    given = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    strings(given)
    parts = (name.split(",") if isinstance(name, Typed) else [name] for name in given)
    return tuple(str(name) for names in parts for name in names if name)


def cell(value: Any) -> str:
    """As it reads in a column that is cast to text."""
    text = str(value)
    return text.lower() if text in ("True", "False") and not isinstance(value, str) else text


@dataclass(frozen=True, kw_only=True)
class CompareSettings(Settings):
    by: str | None = option(None, string, "COLUMN", "column of the groups to compare")
    over: str | None = option(None, string, "COLUMN", "column of dates or years, for periods")
    cluster: str | None = option(
        None,
        string,
        "COLUMN",
        "column of the source, such as an author, whose documents are not independent",
    )
    controls: tuple[str, ...] = option(
        (),
        columns,
        "A,B",
        "columns to hold constant: numbers as a straight line, and text or C(NAME) as categories "
        "(default: none)",
        repeat=True,
    )
    covariates: tuple[str, ...] = option(
        (),
        columns,
        "A,B",
        "columns of numbers or dates whose change per unit or year is wanted (default: none)",
        repeat=True,
    )
    baseline: str | None = option(
        None,
        cell,
        "VALUE",
        "the group, or without groups the period, that the others are compared with (default: "
        "the first in sort order)",
    )
    time_format: str | None = time_format_option()
    time_unit: str | None = time_unit_option()

    @property
    def is_overall(self) -> bool:
        """Whether the result is only of all documents together."""
        return not (self.by or self.over or self.covariates)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.baseline is not None and not (self.by or self.over):
            raise InputError("--baseline names a group or a period. Add --by or --over.")
        if self.time_unit and self.over is None:
            raise InputError("--time-unit needs --over. Name the column of dates.")
        if self.time_format and not (self.over or self.covariates or self.controls):
            raise InputError("--time-format needs --over. Name the column of dates.")
