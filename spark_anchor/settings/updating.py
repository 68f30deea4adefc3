"""Options of an update, and of labels."""

from dataclasses import dataclass

from spark_anchor.settings.base import Settings, auto_or, option, whole
from spark_anchor.settings.ranking import share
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
    new_topics: int | None = option(
        None,
        auto_or(whole(0)),
        "auto|N",
        "most topics to add; with 0 none retires either (default: auto, one for each new subject)",
    )


@dataclass(frozen=True, kw_only=True)
class LabelSettings(Settings):
    min_confidence: float = option(
        0.25, share, "SHARE", "a row of less confidence gets no label; 0 labels all that can be"
    )
