"""From a few broad topics to hundreds or thousands: split, pass, and merge what came out twice."""

import numpy as np
import scipy.sparse as sp

from spark_anchor.errors import InputError
from spark_anchor.infer.tables import grouping, topic_sums
from spark_anchor.learn.merge import redundant_groups
from spark_anchor.learn.refine import Pass, Refiner
from spark_anchor.learn.splitting import split_topics
from spark_anchor.runtime.progress import log
from spark_anchor.settings.fitting import FitSettings

_MOST_CHILDREN = 25  # of a mean topic, in one step
_SURPLUS = 1.15
_MOST_REPAIRS, _STARVED, _FEW_STARVED = 3, 0.2, 0.02  # rounds; of the median size; of the topics
_PASSES, _ONE_TOPIC_PASSES, _LEVEL_PASSES = 4, 6, 2
# The tokens that the first passes read, and for each topic. Later ones read three times as many.
_SAMPLE_TOKENS, _TOKENS_PER_TOPIC, _GROWTH = 6_000_000, 6000, 3


def many_topics(
    refiner: Refiner, table: sp.csr_matrix, keys: np.ndarray, settings: FitSettings
) -> Pass:
    """The last pass, which has read every document."""
    k, broad = settings.k, table.shape[1]
    steps = max(1, int(np.ceil(np.log(k / broad) / np.log(_MOST_CHILDREN))))
    passes = settings.passes or (_ONE_TOPIC_PASSES if refiner.longest else _PASSES)
    for size in np.geomspace(broad, k, steps + 1)[1:-1].round().astype(int):
        table = _level(refiner, table, size, keys, settings, _LEVEL_PASSES)
    table = _level(refiner, table, k, keys, settings, passes // 2)
    if table.shape[1] < k:
        raise InputError(
            f"The corpus has words for only {table.shape[1]:,} topics. Lower -k, or add documents."
        )
    # Topics that starve leave subjects crowded in others. Another round moves them there.
    for _ in range(_MOST_REPAIRS if settings.passes is None else 0):
        sizes = topic_sums(table)
        if np.mean(sizes < _STARVED * np.median(sizes)) <= _FEW_STARVED:
            break
        table = _level(refiner, table, k, keys, settings, _LEVEL_PASSES)
    for _ in range(passes - passes // 2 - 1):
        table = refiner.sweep(table, share=refiner.share_of(_GROWTH * _tokens(k))).counts
    return refiner.sweep(table)


def _tokens(k: int) -> int:
    return max(_SAMPLE_TOKENS, _TOKENS_PER_TOPIC * k)


def _level(
    refiner: Refiner,
    table: sp.csr_matrix,
    k: int,
    keys: np.ndarray,
    settings: FitSettings,
    passes: int,
) -> sp.csr_matrix:
    """A subject that two parents share comes out twice, so there is a surplus to merge."""
    log.info("  splitting %d topics", table.shape[1])
    share, wanted = refiner.share_of(_tokens(k)), int(_SURPLUS * k) if passes else k
    table = split_topics(refiner, table, wanted, keys, settings, share)
    for _ in range(passes):
        done = refiner.sweep(table, share=share)
        table, pairs = done.counts, done.pairs
    while table.shape[1] > k:
        members = grouping(redundant_groups(table, pairs, k, len(refiner.seeds)))
        table, pairs = (table @ members).sorted_indices(), (members.T @ pairs @ members).tocsr()
    return table
