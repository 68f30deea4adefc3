"""The sketch that a fit makes for its own use."""

from collections.abc import Sequence

import numpy as np

from spark_anchor.corpus.counting import Lexicon
from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.hashing import word_keys
from spark_anchor.learn.fit import Learner
from spark_anchor.learn.heldout import HeldOut
from spark_anchor.learn.plan import (
    plan_projection,
    plan_weighting,
    reads_core_only,
    require_documents,
)
from spark_anchor.learn.sketch import Sketch, sketch_corpus, sketch_sums, with_rows
from spark_anchor.runtime.progress import Stages
from spark_anchor.settings.fitting import FitSettings


def sketched_learner(
    corpus: Corpus,
    lexicon: Lexicon,
    settings: FitSettings,
    held_share: float,
    stages: Stages,
    seeds: Sequence[np.ndarray] = (),
) -> Learner:
    """It serves any k up to `settings.k`, with these seeds."""
    census, size = corpus.census, len(lexicon.words)
    require_documents(census)
    projection = plan_projection(settings, settings.k, size)
    with stages("sketch", "Sketching"):
        keys, weighting = word_keys(lexicon.words, settings.seed), plan_weighting(settings, census)
        budget, part = settings.task_memory * 10**6, (held_share, 1)
        held = HeldOut(corpus.collect((0, held_share)), held_share, keys) if held_share else None
        documents = census.documents - (held.counts.shape[0] if held else 0)

        def learner(sketch: Sketch) -> Learner:
            return Learner(sketch, documents, lexicon.words, corpus, held, stages)

        core_only = settings.passes != 0 and reads_core_only(projection, size)
        if core_only or settings.min_anchor_df or settings.k > size // 10:
            # There may be too few candidates, and counting them costs far less than the sketch.
            early = learner(sketch_sums(corpus, keys, projection, weighting, part))
            core = early.core(early.candidates(settings), seeds)
            if core_only:
                return learner(with_rows(early.sketch, core, corpus, budget, part))
        return learner(sketch_corpus(corpus, keys, projection, weighting, budget, part))
