"""Score many values of k from one sketch, and from the sketches of a few resamples."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.counting import count_documents
from spark_anchor.corpus.counts import Corpus, CountBatches
from spark_anchor.corpus.documents import Documents
from spark_anchor.errors import InputError
from spark_anchor.infer.coherence import (
    COHERENCE_WORDS,
    count_shared_documents,
    measure_diversity,
    score_npmi,
)
from spark_anchor.runtime.progress import log, stage
from spark_anchor.settings.base import Options, checked, whole
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.topics.diagnostics import find_near_duplicates
from spark_anchor.topics.ranking import find_likeliest_words
from spark_anchor.topics.tables import DenseTable
from spark_anchor.train.consensus import compress_counts, draw_random_seeds
from spark_anchor.train.heldout import choose_held_share
from spark_anchor.train.learning import learn_topics
from spark_anchor.train.seeds import locate_seeds, read_seeds
from spark_anchor.train.stability import match_with, resample
from spark_anchor.train.training_set import TrainingSet
from spark_anchor.tuning import fit as tuning

_FEWEST_RESAMPLES = 2


class SweepPlan(NamedTuple):
    """Checked options."""

    sizes: tuple[int, ...]  # ascending
    settings: FitSettings  # of a single fit of the largest size
    resamples: int

    @classmethod
    def from_options(cls, sizes: tuple[int, ...], options: Options) -> "SweepPlan":
        """Check the options of a fit, in which `runs` is the number of resamples."""
        runs = checked("runs", whole(1, 1000), options.get("runs") or 1)
        settings = FitSettings.from_keywords({**options, "k": sizes[-1], "runs": 1})
        if settings.encoder:
            raise InputError("A sweep scores topics by their words alone. Leave out --encoder.")
        return cls(sizes, settings, max(runs, _FEWEST_RESAMPLES))


class Recommendation(NamedTuple):
    """The best size, and the end of a sentence that says why."""

    k: int
    reason: str


def score_sizes(documents: Documents, plan: SweepPlan) -> tuple[pa.Table, Recommendation]:
    """Return a row of scores for each size, and the size to use."""
    settings = plan.settings
    seeds = read_seeds(settings.seed_words, plan.sizes[0])
    with count_documents(documents, settings) as (lexicon, corpus):
        reader = lexicon.reader
        seed_words = locate_seeds(seeds, reader)
        data = TrainingSet.sketch(corpus, reader, settings, seed_words, _require_held_share(corpus))
        held = data.finder.held
        assert held is not None
        scores: dict[str, list[float]] = {"perplexity": [], "diversity": [], "near_duplicates": []}
        top_words = {}
        tables = []
        for k in plan.sizes:
            log.info("k = %d", k)
            topics = learn_topics(data, replace(settings, k=k), use_held_out=False).topics
            joint = topics.document_model.estimate_joint(topics.counts)
            scores["perplexity"].append(held.measure_perplexity(joint, topics.alpha))
            scores["diversity"].append(measure_diversity(topics))
            scores["near_duplicates"].append(len(find_near_duplicates(topics)))
            top_words[str(k)] = np.array(find_likeliest_words(topics, COHERENCE_WORDS))
            tables.append(compress_counts(topics))
        with stage("coherence", "Scoring coherence"):
            npmi = _score_coherence(corpus, top_words)
        unigram = DenseTable(data.finder.sketch.singles[:, None])
        gains = np.log(
            held.measure_perplexity(unigram, np.ones(1)) / np.array(scores["perplexity"])
        )

        stability = np.zeros(len(plan.sizes))
        for run, seed in enumerate(draw_random_seeds(settings.seed, plan.resamples), 1):
            log.info("Resample %d of %d", run, plan.resamples)
            with resample(corpus, reader, replace(settings, seed=seed), seed_words) as data:
                for number, k in enumerate(plan.sizes):
                    again = learn_topics(data, replace(settings, k=k, seed=seed)).topics
                    stability[number] += match_with(tables[number], again).mean() / plan.resamples
    table = pa.table({"k": plan.sizes, **scores, "stability": stability})
    table = table.add_column(2, "npmi", pa.array(npmi))
    return table, recommend_size(table, gains)


def recommend_size(scores: pa.Table, gains: np.ndarray) -> Recommendation:
    """Choose a size, given each one's gain in log likelihood over having no topics.

    Prediction nearly always gains from more topics, so the other scores rule sizes out.
    """
    sizes, npmi, stability, duplicates = (
        scores[name].to_numpy() for name in ("k", "npmi", "stability", "near_duplicates")
    )
    if gains.max() <= 0:
        reason = "no value predicts held-out text better than word frequencies alone"
        return Recommendation(int(sizes[0]), reason)
    is_left = gains > 0
    faults = []

    def rule_out(fault: str, values: np.ndarray, slack: float, enough: float = np.inf) -> None:
        """Keep the sizes that are about as good as the best that is left, or good enough."""
        is_out = is_left & (values < min(values[is_left].max() - slack, enough))
        faults.append((fault, is_out))
        is_left[is_out] = False

    rule_out("nearly duplicated", -duplicates, 0)
    rule_out("less stable", stability, tuning.NEARLY_AS_STABLE, tuning.STABLE_COSINE)
    is_left &= gains >= tuning.LEAST_GAIN * gains[is_left].max()
    rule_out("less coherent", npmi, tuning.NEARLY_AS_COHERENT)
    rule_out("less stable", stability, tuning.NEARLY_AS_STABLE)
    best = int(np.argmax(is_left & (gains >= tuning.ENOUGH_GAIN * gains[is_left].max())))

    predicts_better = tuning.ENOUGH_GAIN * gains > gains[best]
    found = dict.fromkeys(fault for fault, is_out in faults if (is_out & predicts_better).any())
    if found:
        joined = " or ".join(found)
        reason = f"the values that predict held-out text better have topics that are {joined}"
    elif best == len(sizes) - 1:
        reason = "it predicts held-out text best, and its topics are as sound as any"
    else:
        reason = (
            "it is the smallest with sound topics that predicts held-out text about as well as any"
        )
    if len(sizes) > 1 and best in (0, len(sizes) - 1) and sizes[best] > 2:
        side = "larger" if best else "smaller"
        reason += f". It is at the edge of the range, so try {side} values too"
    if stability.max() < tuning.STABLE_COSINE:
        reason += ". No value has stable topics: add documents, or fit a consensus of several runs"
    return Recommendation(int(sizes[best]), reason)


def _require_held_share(corpus: Corpus) -> float:
    census = corpus.census
    if share := choose_held_share(census, tuning.SWEEP_HELD_OUT_SHARE):
        return share
    raise InputError(
        f"{census.documents:,} documents of {census.tokens:,} tokens are too few to hold some "
        "out. A sweep needs 200 documents and 5,000 tokens; use fit instead."
    )


def _score_coherence(corpus: Corpus, top_words: dict[str, np.ndarray]) -> list[float]:
    """Return the mean NPMI of each set of topics, from one pass."""
    totals = {name: np.zeros((*top.shape, top.shape[1])) for name, top in top_words.items()}
    corpus.add_up(_count_shared, top_words, totals)
    return [score_npmi(together, corpus.census.documents).mean() for together in totals.values()]


def _count_shared(
    batches: CountBatches, top_words: dict[str, np.ndarray]
) -> Iterator[tuple[str, np.ndarray]]:
    sums: dict[str, np.ndarray] = {}
    for batch in batches:
        for name, top in top_words.items():
            sums[name] = sums.get(name, 0) + count_shared_documents(batch, top)
    yield from sums.items()
