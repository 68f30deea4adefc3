"""Options of an update, and of labels."""

from dataclasses import dataclass

from spark_anchor.errors import InputError
from spark_anchor.settings.base import Settings, auto_or, option, string, whole
from spark_anchor.settings.ranking import share
from spark_anchor.settings.report import time_format_option
from spark_anchor.settings.teaching import EncoderSettings


@dataclass(frozen=True, kw_only=True)
class UpdateSettings(EncoderSettings):
    remember: float = option(
        1.0,
        share,
        "SHARE",
        "weight of what the model has seen so far: 1 keeps all, 0.97 a day is about a month, and "
        "0 means that the input is the whole corpus",
    )
    time_col: str | None = option(
        None,
        string,
        "COLUMN",
        "column of the documents' dates; --remember is then for each day, not each update",
    )
    time_format: str | None = time_format_option()
    new_topics: int | None = option(
        None,
        auto_or(whole(0)),
        "auto|N",
        "most topics to add; with 0 none retires either (default: auto, one for each new subject)",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.time_col and not 0 < self.remember < 1:
            raise InputError(
                "Dates say how fast to forget, and --remember is the weight that a day keeps. "
                "Give one between 0 and 1, such as 0.97 for about a month."
            )
        if self.time_format and not self.time_col:
            raise InputError("--time-format says how dates are written. Give the dates too.")


@dataclass(frozen=True, kw_only=True)
class LabelSettings(Settings):
    min_confidence: float = option(
        0.25, share, "SHARE", "a row of less confidence gets no label; 0 labels all that can be"
    )
