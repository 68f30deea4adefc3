"""From a few broad topics to hundreds or thousands: split, pass, and merge what came out twice."""

import numpy as np
import scipy.sparse as sp

from spark_anchor.infer.tables import grouping
from spark_anchor.learn.merge import redundant_groups
from spark_anchor.learn.refine import Pass, Refiner
from spark_anchor.learn.splitting import split_topics
from spark_anchor.runtime.progress import log
from spark_anchor.settings.fitting import FitSettings

MOST_CHILDREN = 25  # of a mean topic, in one step
SURPLUS = 1.15
SAMPLE_TOKENS, TOKENS_PER_TOPIC = 6_000_000, 6000
PASSES, ONE_TOPIC_PASSES = 4, 6


def many_topics(
    refiner: Refiner, table: sp.csr_matrix, keys: np.ndarray, settings: FitSettings
) -> Pass:
    """The last pass, which has read every document."""
    k, broad = settings.k, table.shape[1]
    steps = max(1, int(np.ceil(np.log(k / broad) / np.log(MOST_CHILDREN))))
    *levels, _ = np.geomspace(broad, k, steps + 1)[1:].round().astype(int)
    passes = settings.passes or (ONE_TOPIC_PASSES if refiner.longest else PASSES)
    for size in levels:
        table = _level(refiner, table, size, keys, settings, 2)
    table = _level(refiner, table, k, keys, settings, min(passes - 1, max(1, passes // 2)))
    for _ in range(passes - 1 - min(passes - 1, max(1, passes // 2))):
        table = refiner.sweep(table, None, POWER, _share(refiner, 3 * k, 3)).counts
    return refiner.sweep(table, None, POWER)


POWER = 1


def _share(refiner: Refiner, k: int, factor: float = 1) -> float:
    return refiner.share_of(max(factor * SAMPLE_TOKENS, TOKENS_PER_TOPIC * k))


def _level(
    refiner: Refiner,
    table: sp.csr_matrix,
    k: int,
    keys: np.ndarray,
    settings: FitSettings,
    passes: int,
) -> sp.csr_matrix:
    log.info("  splitting %d topics", table.shape[1])
    share = _share(refiner, k)
    table = split_topics(refiner, table, int(SURPLUS * k) if passes else k, keys, settings, share)
    for _ in range(passes):
        done = refiner.sweep(table, None, POWER, share)
        table = done.counts
    while table.shape[1] > k:
        members = grouping(redundant_groups(table, done.pairs, k, len(refiner.seeds)))
        table = (table @ members).sorted_indices()
        done = Pass(None, {"pairs": members.T @ done.pairs @ members})
    return table
