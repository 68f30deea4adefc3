"""The start for short documents: subjects, which are topics that whole documents are about.

On a bounded sample, passes in which a short document has one topic alternate with dropping the
topics that documents can best do without. Filler makes no subject, so it takes no topic.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.census import Census
from spark_anchor.corpus.counts import Corpus, Part
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.runtime.progress import log
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.topics.document_model import MIXTURES, ONE_TOPIC, ONE_TOPIC_IF_SHORT
from spark_anchor.topics.tables import DenseTable, Table
from spark_anchor.train.heldout import HeldOut
from spark_anchor.train.passes import Constraints, Start, Trainer
from spark_anchor.train.schedules import plan_passes, plan_polish
from spark_anchor.train.spectral.finder import AnchorFinder, Recovery
from spark_anchor.train.starts.surplus import build_core_table, expand_core_table
from spark_anchor.train.study import choose_needed
from spark_anchor.tuning import fit as tuning


def may_have_one_topic(settings: FitSettings, census: Census) -> bool:
    """Say whether the options ask for one topic, or leave it open and many documents are short."""
    if settings.topics_per_document is not None:
        return settings.topics_per_document == "one"
    is_short = ONE_TOPIC_IF_SHORT.has_one_topic(census.lengths)
    short_tokens = census.lengths[is_short] @ census.tallies[is_short]
    return short_tokens >= tuning.FEWEST_SHORT_TOKENS * census.tokens


def start_from_subjects(
    corpus: Corpus,
    finder: AnchorFinder,
    recovery: Recovery,
    tokens: np.ndarray,
    settings: FitSettings,
    seeds: Sequence[np.ndarray],
) -> Start | None:
    """Return k subjects, or None if mixtures suit the corpus better and the options allow them."""
    is_required = settings.topics_per_document == "one"
    held = finder.held
    counts = _collect_sample(corpus, len(recovery.anchors), held.share if held else 0)
    if held is None and not is_required:
        judged = counts.shape[0] // 10
        if judged < tuning.FEWEST_JUDGES:
            return None
        held = HeldOut(counts[:judged], 0, finder.sketch.keys)
        counts = counts[judged:]
    document_model = ONE_TOPIC if is_required else ONE_TOPIC_IF_SHORT
    sample = Corpus.from_counts(counts, finder.sketch.keys)
    trial = Trainer(sample, finder.sketch.weighting, document_model, log_level=logging.DEBUG)
    sampled_tokens = np.bincount(counts.indices, counts.data, len(tokens))

    anchored, rows = build_core_table(recovery, tokens)
    first = trial.run(DenseTable(anchored), plan_passes(1), Constraints(seeds, rows))
    table = expand_core_table(first.counts.to_dense(), rows, sampled_tokens)
    table, kept = prune_surplus(trial, table, settings.k, Constraints(seeds))
    if held and not is_required:
        rival = expand_core_table(anchored[:, kept], rows, sampled_tokens)
        if _prefers_mixtures(trial, table, rival, held, Constraints(seeds)):
            return None
    log.info("  Short documents have one topic each")
    anchors = [recovery.anchors[topic] for topic in kept]
    return Start(table * (tokens.sum() / table.values.sum()), document_model, anchors)


def prune_surplus(
    trainer: Trainer, table: Table, k: int, constraints: Constraints
) -> tuple[Table, np.ndarray]:
    """Return k of a table's topics after some passes, and the columns that they were."""
    kept = np.arange(table.k)
    for rounds_left in range(tuning.PRUNING_ROUNDS, -1, -1):
        result = trainer.run(table, plan_passes(tuning.PRUNING_PASSES), constraints)
        table = result.counts
        if surplus := len(kept) - k:
            going = surplus if rounds_left <= 1 else -(-surplus // 2)
            losses = result.totals["losses"]
            staying = choose_needed(losses, result.pairs.to_dense(), going, len(constraints.seeds))
            left = table.take_topics(staying)
            orphans = (table.sum_words() - left.sum_words()).clip(0)
            table = left.spread(tuning.ORPHAN_SHARE * orphans)
            kept = kept[staying]
    return table, kept


def _collect_sample(corpus: Corpus, topics: int, held_share: float) -> sp.csr_matrix:
    census = corpus.census
    wanted = tuning.TRIAL_DOCUMENTS_PER_TOPIC * topics * census.tokens / census.documents
    share = min(1, np.clip(wanted, *tuning.TRIAL_TOKENS_RANGE) / census.tokens)
    return corpus.collect(Part(held_share, held_share + share * (1 - held_share)))


def _prefers_mixtures(
    trial: Trainer, subjects: Table, anchored: Table, held: HeldOut, constraints: Constraints
) -> bool:
    """Say whether mixtures predict the held-out short documents clearly better than subjects do.

    They start from the `anchored` table. From the subjects, they would be slow to part the topics.
    """
    is_short = ONE_TOPIC_IF_SHORT.has_one_topic(count_tokens(held.counts))
    short = HeldOut(held.counts[is_short], held.share, held.word_keys)
    k = subjects.k

    def score(counts: Table) -> float:
        smoothed = DenseTable(counts.to_dense() + np.float32(tuning.SMOOTHING))
        priors = (np.full(k, total / k) for total in tuning.TRIAL_ALPHA_SUMS)
        return min(short.measure_perplexity(smoothed, alpha) for alpha in priors)

    schedule = plan_polish(trial.corpus.census, k, MIXTURES, tuning.RIVAL_PASSES)
    mixed = replace(trial, document_model=MIXTURES).run(anchored, schedule, constraints)
    single = trial.run(subjects, plan_passes(1), constraints)
    return score(mixed.counts) <= (1 - tuning.CLEAR_LEAD) * score(single.counts)
