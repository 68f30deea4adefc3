"""How well topics recur when the seed and the sample of documents change."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.counting import count_documents
from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.hashing import draw_bits, hash_documents, hash_words, make_uniform
from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import log
from spark_anchor.settings.base import checked, whole
from spark_anchor.settings.fitting import MOST_POOLED, FitSettings
from spark_anchor.text.reader import Reader
from spark_anchor.topics.model import Model
from spark_anchor.topics.similarity import compute_cosines, measure_matches
from spark_anchor.topics.tables import Matrix
from spark_anchor.topics.topics import Topics
from spark_anchor.train.consensus import draw_random_seeds
from spark_anchor.train.learning import learn_topics
from spark_anchor.train.seeds import locate_seeds, read_seeds
from spark_anchor.train.training_set import TrainingSet
from spark_anchor.tuning import fit as tuning

RESAMPLES = 5
_AS_FITTED = (
    *("method", "keep_duplicates", "near_duplicates", "task_memory", "topics_per_document"),
    *("clean_up", "seed_words"),
)


def measure_stability(model: Model, documents: Documents, runs: int, seed: int) -> pa.Table:
    """Return a row for each topic. The documents are counted once, in the model's own words."""
    runs = checked("runs", whole(1, 1000), runs)
    k = model.k + (len(model.topics.dropped.ids) if model.topics.dropped else 0)
    if not 2 <= k <= MOST_POOLED // 2:
        raise InputError(f"Stability is measured for 2 to {MOST_POOLED // 2:,} topics, not {k:,}.")
    options = {name: model.settings.get(name) for name in _AS_FITTED}
    options["refine_passes"] = 0 if model.settings.get("refine_passes") == 0 else None
    settings = FitSettings.from_keywords({"k": k, "seed": seed, **options})
    reader = model.reader
    try:
        seeds = locate_seeds(read_seeds(settings.seed_words, k), reader)
    except InputError:  # An edit has taken a seed word away.
        seeds = []
    found = []
    with count_documents(documents, settings, reader.tokenizer, reader.vocabulary) as (_, corpus):
        for run, own_seed in enumerate(draw_random_seeds(settings.seed, runs), 1):
            log.info("Resample %d of %d", run, runs)
            own_settings = replace(settings, seed=own_seed)
            with resample(corpus, reader, own_settings, seeds) as data:
                again = learn_topics(data, own_settings).topics
            found.append(match_with(model.topics.probabilities.to_array(), again))
    return pa.table(
        {
            "topic": pa.array(range(model.k), pa.int32()),
            "topicId": pa.array(model.topic_ids, pa.int32()),
            "name": model.topic_names,
            "stability": np.mean(found, axis=0),
            "lowest": np.min(found, axis=0),
            "recurs": np.mean(np.array(found) >= tuning.RECURRING_COSINE, axis=0),
        }
    )


def match_with(rows: Matrix, again: Topics) -> np.ndarray:
    """Return the cosine of each row of topics x words with its match among other topics."""
    joint = again.document_model.estimate_joint(again.counts)
    return measure_matches(compute_cosines(rows, joint.values.T))


@contextmanager
def resample(
    corpus: Corpus, reader: Reader, settings: FitSettings, seeds: Sequence[np.ndarray]
) -> Iterator[TrainingSet]:
    """Sketch most of the documents, which the seed chooses."""
    keys = hash_words(reader.keys, settings.seed)
    with corpus.map(partial(_keep_most_rows, keys), keys) as part:
        yield TrainingSet.sketch(part, reader, settings, seeds)


def _keep_most_rows(keys: np.ndarray, counts: sp.csr_matrix) -> sp.csr_matrix:
    # The documents' keys are hashed again, since a range of those is held out.
    bits = draw_bits(hash_documents(counts, keys).view(np.uint64), np.ones(1))
    return counts[make_uniform(bits) < tuning.RESAMPLED_SHARE]
