"""The start for documents that are mixtures: the anchors' topics, with their surplus merged.

More anchors than topics are found, since a broad subject often takes several corners. A few passes
on the frequent words then show which of them are alike. A few broad topics are wanted as bins for
whole documents, so those are chosen by sorting documents instead.
"""

from collections.abc import Sequence

import numpy as np

from spark_anchor.topics.document_model import MIXTURES
from spark_anchor.topics.tables import DenseTable, Table
from spark_anchor.train.merging import merge_dense_topics
from spark_anchor.train.passes import Constraints, Start, Trainer, overshoot
from spark_anchor.train.schedules import Schedule, size_sample_for_topics
from spark_anchor.train.spectral.finder import Recovery
from spark_anchor.train.starts.bins import collect_sorted_sample, sort_documents
from spark_anchor.tuning import fit as tuning


def start_from_surplus(
    trainer: Trainer,
    recovery: Recovery,
    tokens: np.ndarray,
    k: int,
    passes: int | None,
    seeds: Sequence[np.ndarray],
) -> Start:
    """Return k topics, using up to half of the fit's `passes`. `tokens` has each word's total."""
    table, rows = build_core_table(recovery, tokens)
    groups = [[topic] for topic in range(k)]
    count = tuning.SURPLUS_PASSES if passes is None else min(tuning.SURPLUS_PASSES, passes // 2)
    if len(recovery.anchors) > k and count:
        share = size_sample_for_topics(trainer.corpus.census, k, tuning.FIRST_TOKENS)
        schedule = Schedule([share] * count, overshoots=True, alpha_power=1)
        result = trainer.run(DenseTable(table), schedule, Constraints(seeds, rows))
        table = (overshoot(result) if count > 1 else result.counts).to_dense()
        groups = merge_dense_topics(table[:-1], result.pairs.to_dense(), k, len(seeds))
    merged = np.stack([table[:, group].sum(axis=1) for group in groups], axis=1)
    leaders = [group[0] for group in groups]
    if passes is None and table.shape[1] > k and not seeds:
        core = recovery.factor.words
        if (sample := collect_sorted_sample(trainer, k)) is not None:
            merged, leaders = sort_documents(sample[:, core], table, merged, leaders)
    anchors = [recovery.anchors[topic] for topic in leaders]
    return Start(expand_core_table(merged, rows, tokens), MIXTURES, anchors)


def build_core_table(recovery: Recovery, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return counts with a row for each core word and one for all others, and each word's row."""
    core = recovery.factor.words
    rows = np.full(len(tokens), len(core), np.int32)
    rows[core] = np.arange(len(core))
    row_tokens = np.bincount(rows, tokens, len(core) + 1).astype(np.float32)
    prevalence = row_tokens[:-1] @ recovery.weights / row_tokens[:-1].sum()
    table = np.vstack([recovery.weights, prevalence]) * np.float32(1 - tuning.START_UNIGRAM_SHARE)
    table += np.float32(tuning.START_UNIGRAM_SHARE) * prevalence
    table *= row_tokens[:, None]
    return table, rows


def expand_core_table(table: np.ndarray, rows: np.ndarray, tokens: np.ndarray) -> Table:
    """Deal each word's tokens to the topics as its row of the core table does."""
    counts = (table / table.sum(axis=1, keepdims=True).clip(1e-30))[rows]
    counts *= tokens[:, None].astype(np.float32)
    return DenseTable(counts)
