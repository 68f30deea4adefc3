"""Turn settings that say "auto" into numbers, and refuse what cannot work, before the sketch."""

from dataclasses import replace

import numpy as np

from spark_anchor.corpus.counts import MIN_TOKENS, Census
from spark_anchor.errors import InputError
from spark_anchor.learn.projection import Projection
from spark_anchor.learn.sketch import Weighting
from spark_anchor.settings.fitting import FitSettings, SketchSettings

MAX_UNPROJECTED_WORDS = 20_000
HELD_OUT_TOKENS = 200_000
CORE_WORDS = 16_000
MAX_CANDIDATES = 30_000
BROAD_TOPICS, BROAD_PASSES = 50, 5


def require_documents(census: Census) -> None:
    if census.documents == 0:
        raise InputError(
            f"None of the {census.skipped:,} documents has {MIN_TOKENS} or more words of the "
            "vocabulary, and topics are learned from words that occur together. Check "
            "--text-col, or lower --min-df."
        )


def broad(settings: FitSettings, seeds: int = 0) -> FitSettings:
    """Those of the fit that reads the sketch. Many topics start as a few, and the seeded ones."""
    if not settings.is_sparse:
        return settings
    return replace(settings, k=min(BROAD_TOPICS + seeds, settings.k), refine_passes=BROAD_PASSES)


def plan_projection(settings: SketchSettings, k: int, words: int) -> Projection:
    dimensions = settings.dimensions or max(1024, 64 * -(-k // 16))
    kind = settings.projection or ("striped" if words > dimensions else "none")
    if kind != "none":
        return Projection(kind, dimensions, settings.density)
    if words > max(MAX_UNPROJECTED_WORDS, dimensions):
        raise InputError(
            f"--projection none needs a {words:,} x {words:,} matrix ({4e-9 * words**2:.1f} GB). "
            f"Set --vocab-size to {MAX_UNPROJECTED_WORDS:,} or less, or use a projection."
        )
    return Projection("none", words, 1.0)


def reads_core_only(projection: Projection, words: int) -> bool:
    """Whether a refined fit gains by leaving the rare words' rows of the sketch in the tasks."""
    return projection.kind != "none" and words > CORE_WORDS


def plan_weighting(settings: SketchSettings, census: Census) -> Weighting:
    if settings.method == "plain":
        return Weighting("pairs")
    # The cap keeps one giant document from taking over. A small corpus has no 99th percentile
    # below its longest document, hence the second bound.
    return Weighting("tokens", min(census.length_quantile(0.99), 50 * census.length_quantile(0.5)))


def held_out_share(census: Census, most: float) -> float:
    """A slice of bounded size, or none where it would be too small to tell anything."""
    require_documents(census)
    share = min(most, max(HELD_OUT_TOKENS / census.tokens, 50 / census.documents))
    return share if share * census.documents >= 20 and share * census.tokens >= 500 else 0


def anchor_threshold(frequencies: np.ndarray, documents: int, k: int, asked: int | None) -> int:
    """The document frequency that a candidate anchor needs. Rare words' rows are mostly noise."""
    threshold = asked or int(np.clip(0.003 * documents, 10, 150))
    if asked is None:
        # A small corpus gets a lower bar, so that there is still some choice.
        roomy = np.sort(frequencies)[-min(4 * k, max(int(np.count_nonzero(frequencies)), 1))]
        threshold = int(np.clip(roomy, min(5, 1 + documents // 20), threshold))
        if len(frequencies) > MAX_CANDIDATES:  # or the driver's work would grow with the corpus
            threshold = max(threshold, int(np.sort(frequencies)[-MAX_CANDIDATES]))
    found = np.count_nonzero(frequencies >= threshold)
    if found < k:
        fix = "Lower -k or --min-anchor-df" if threshold > 1 else "Lower -k, or add documents"
        raise InputError(
            f"k={k} needs {k} anchor candidates, but only {found} words occur in {threshold:,} "
            f"or more of the {documents:,} documents. {fix}."
        )
    return threshold
