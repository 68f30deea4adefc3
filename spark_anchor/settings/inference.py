"""Options of per-document inference."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from spark_anchor.settings.base import Settings, one_of, option, positive, seed_option


def concentration(value: Any) -> tuple[float, ...]:
    """A Dirichlet parameter: one number for all topics, or one for each."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str):
        value = value.split(",")
    try:
        return tuple(map(positive(), value if isinstance(value, Iterable) else [value]))
    except ValueError:
        raise ValueError("a number above 0, or one such number for each topic") from None


@dataclass(frozen=True, kw_only=True)
class InferenceSettings(Settings):
    inference: str = option("mean", one_of("mean"), "mean", "what to compute for each document")
    alpha: tuple[float, ...] | None = option(
        None,
        concentration,
        "A[,A...]",
        "Dirichlet prior of the mixtures: one number, or one for each topic (default: the model's)",
    )
    seed: int = seed_option()
