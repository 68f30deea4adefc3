"""Options of the report."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from spark_anchor.errors import InputError
from spark_anchor.settings.base import Settings, auto_or, flag, one_of, option, string, switch

TIME_UNITS = "day", "week", "month", "quarter", "year", "decade", "century"
DAY_FIRST = "day-first"
MONTH_FIRST = "month-first"
YEAR_FIRST = "year-first"
EXCEL_DAYS = "excel-days"
NAMED_FORMATS = DAY_FIRST, MONTH_FIRST, YEAR_FIRST, EXCEL_DAYS


def time_format(value: Any) -> str:
    if value in NAMED_FORMATS:
        return value
    try:
        if "%y" in string(value).lower():
            datetime.strptime(datetime(2001, 2, 3).astimezone().strftime(value), value)
            return value
    except Exception:  # a repeated directive raises re.error
        pass
    raise ValueError(f"{', '.join(NAMED_FORMATS)}, or a pattern with a year, such as %d.%m.%Y")


def time_format_option() -> Any:
    return option(
        None,
        auto_or(time_format),
        "FORMAT",
        f"{', '.join(NAMED_FORMATS)}, or a strptime pattern such as %d.%m.%Y (default: detected)",
    )


def time_unit_option() -> Any:
    return option(
        None,
        auto_or(one_of(*TIME_UNITS)),
        "UNIT",
        f"one of {', '.join(TIME_UNITS)} (default: the finest that has enough documents)",
    )


@dataclass(frozen=True, kw_only=True)
class ReportSettings(Settings):
    time_col: str | None = option(
        None, string, "COLUMN", "column of dates or years, to show the topics over time"
    )
    time_format: str | None = time_format_option()
    time_unit: str | None = time_unit_option()
    group_col: str | None = option(
        None, string, "COLUMN", "column of labels, to show the topics by group"
    )
    baseline: str | None = option(
        None,
        str,
        "VALUE",
        "the group that the others are compared with (default: the first in sort order)",
    )
    cluster_col: str | None = option(
        None,
        string,
        "COLUMN",
        "column of the source, such as an author, whose documents the intervals take as related",
    )
    stability: bool = option(
        False, switch, "", "refit five resamples of the input, to show which topics recur"
    )
    title: str = option("Topics", string, "TEXT", "heading of the page")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cluster_col and not (self.time_col or self.group_col):
            raise InputError("--cluster-col widens intervals. Add --time-col or --group-col.")
        if self.baseline is not None and self.group_col is None:
            raise InputError("--baseline names a group. Add --group-col.")
        for name in ("time_format", "time_unit"):
            if getattr(self, name) and self.time_col is None:
                raise InputError(f"{flag(name)} needs --time-col. Name the column of dates.")
