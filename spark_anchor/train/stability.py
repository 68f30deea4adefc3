"""How well topics recur when the seed and the sample of documents change."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.counting import counted
from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.hashing import document_keys, draws, uniform, word_keys
from spark_anchor.corpus.lexicon import Lexicon
from spark_anchor.errors import InputError
from spark_anchor.fit.consensus import cosines, matched, run_seeds
from spark_anchor.fit.fitting import sketched
from spark_anchor.fit.seeds import read_seeds, seed_indices
from spark_anchor.learn.fit import learned
from spark_anchor.learn.plan import held_out_share
from spark_anchor.learn.start import AnchorFinder
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.runtime.progress import log
from spark_anchor.settings.base import checked, whole
from spark_anchor.settings.fitting import MOST_POOLED, FitSettings

RECURS = 0.8  # cosine
RESAMPLES = 5
_KEPT = 0.8  # share of the documents in a resample
_AS_FITTED = (
    *("method", "keep_duplicates", "near_duplicates", "task_memory", "topics_per_document"),
    *("clean_up", "seed_words"),
)


def stability_of(model: TopicModel, documents: Documents, runs: int, seed: int) -> pa.Table:
    """The documents are counted once, in the model's own words."""
    runs, k = checked("runs", whole(1, 1000), runs), model.k + len(model._history.dropped)
    if not 2 <= k <= MOST_POOLED // 2:
        raise InputError(f"Stability is measured for 2 to {MOST_POOLED // 2:,} topics, not {k:,}.")
    given = {name: model.settings.get(name) for name in _AS_FITTED}
    given["refine_passes"] = 0 if model.settings.get("refine_passes") == 0 else None
    settings = FitSettings(k=k, seed=seed, **given)  # type: ignore[arg-type]
    found = []
    with counted(documents, settings, model._tokenizer, model.vocabulary) as (lexicon, corpus):
        try:
            seeds = seed_indices(read_seeds(settings.seed_words, k), lexicon)
        except InputError:  # an edit has taken a seed word away
            seeds = []
        for run, own in enumerate(run_seeds(settings.seed, runs), 1):
            log.info("Resample %d of %d", run, runs)
            each = replace(settings, seed=own)
            with resampled(corpus, lexicon, each, seeds) as (finder, part):
                again = learned(finder, part, each, seeds)
            found.append(matched(cosines(model.topic_word, again.joint.T)))
    return pa.table(
        {
            "topic": pa.array(range(model.k), pa.int32()),
            "topicId": pa.array(model.topic_ids, pa.int32()),
            "name": model.topic_names,
            "stability": np.mean(found, axis=0),
            "lowest": np.min(found, axis=0),
            "recurs": np.mean(np.array(found) >= RECURS, axis=0),
        }
    )


@contextmanager
def resampled(
    corpus: Corpus, lexicon: Lexicon, settings: FitSettings, seeds: Sequence[np.ndarray]
) -> Iterator[tuple[AnchorFinder, Corpus]]:
    """Most of the documents, chosen by the seed, and their sketch."""
    keys = word_keys(lexicon.keys, settings.seed)
    with corpus.mapped(partial(_most_rows, keys), keys) as part:
        share = held_out_share(part.census, 0.05) if settings.passes is None else 0
        yield sketched(part, lexicon, settings, share, seeds), part


def _most_rows(keys: np.ndarray, counts: sp.csr_matrix) -> sp.csr_matrix:
    """By a further hash of the documents' keys, since a range of those is held out."""
    return counts[uniform(draws(document_keys(counts, keys).view(np.uint64), np.ones(1))) < _KEPT]
