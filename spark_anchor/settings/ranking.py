"""Options for listing a topic's words."""

from dataclasses import dataclass
from typing import Any

from spark_anchor.settings.base import Settings, number, one_of, option, string, whole


def share(value: Any) -> float:
    if not 0 <= number(value) <= 1:
        raise ValueError("a number from 0 to 1")
    return float(value)


@dataclass(frozen=True, kw_only=True)
class RankSettings(Settings):
    top: int = option(10, whole(1), "N", "words to show for each topic")
    rank: str = option(
        "probability",
        one_of("probability", "relevance", "frex"),
        "probability|relevance|frex",
        "relevance and frex favour words that are special to the topic",
    )
    weight: float | None = option(
        None,
        share,
        "W",
        "weight of probability against specialness (default: 0.6 for relevance, 0.5 for frex)",
    )
    language: str | None = option(
        None,
        string,
        "CODE",
        "show only this language's words, if an encoder taught the model several languages",
    )
