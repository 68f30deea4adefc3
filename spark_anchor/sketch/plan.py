"""Turn the sketch's settings that say "auto" into numbers, and refuse what cannot work."""

from dataclasses import replace

from spark_anchor.corpus.census import Census
from spark_anchor.errors import InputError
from spark_anchor.settings.fitting import FitSettings, SketchSettings
from spark_anchor.sketch.projection import Projection
from spark_anchor.sketch.sums import Weighting
from spark_anchor.tuning import fit as tuning

MOST_UNPROJECTED_WORDS = 20_000


def plan_broad_fit(settings: FitSettings, seeded: int = 0) -> FitSettings:
    """Return the settings of the fit that reads the sketch. Many topics start as a few."""
    if not settings.has_many_topics:
        return settings
    k = min(tuning.BROAD_TOPICS + seeded, settings.k)
    return replace(settings, k=k, refine_passes=tuning.BROAD_PASSES)


def plan_projection(settings: SketchSettings, k: int, words: int) -> Projection:
    """Return the projection for k topics over so many words."""
    four_per_topic = 64 * -(-k // 16)  # rounded up to whole panels of the kernel
    dimensions = settings.dimensions or max(tuning.DIMENSIONS, four_per_topic)
    kind = settings.projection or ("striped" if words > dimensions else "none")
    if kind != "none":
        return Projection(kind, dimensions, settings.density)
    if words > max(MOST_UNPROJECTED_WORDS, dimensions):
        raise InputError(
            f"--projection none needs a {words:,} x {words:,} matrix ({4e-9 * words**2:.1f} GB). "
            f"Set --vocab-size to {MOST_UNPROJECTED_WORDS:,} or less, or use a projection."
        )
    return Projection("none", words, 1.0)


def reads_core_only(projection: Projection, words: int) -> bool:
    """Say whether a refined fit gains by leaving the rare words' rows in the tasks."""
    return projection.kind != "none" and words > tuning.CORE_WORDS


def plan_weighting(settings: SketchSettings, census: Census) -> Weighting:
    """Return how much each document of this corpus counts."""
    if settings.method == "plain":
        return Weighting("pairs")
    quantile = census.find_length_quantile(tuning.CAPPED_LENGTH_QUANTILE)
    median = census.find_length_quantile(0.5)
    return Weighting("tokens", min(quantile, tuning.CAPPED_MEDIANS * median))
