"""Options of a sample."""

from dataclasses import MISSING, dataclass

from spark_anchor.settings.base import one_of, option, seed_option, switch, whole
from spark_anchor.settings.updating import LabelSettings


@dataclass(frozen=True, kw_only=True)
class SampleSettings(LabelSettings):
    size: int = option(MISSING, whole(1, 2**53), "N", "how many rows to take, or tokens")
    unit: str = option(
        "rows", one_of("rows", "tokens"), "rows|tokens", "what the size and the shares count"
    )
    keep_copies: bool = option(
        False, switch, "", "take copies and near-copies like other rows, not one of each group"
    )
    seed: int = seed_option()
