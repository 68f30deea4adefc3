"""From a few broad topics to hundreds or thousands: split, pass, and merge what came out twice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import log
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.topics.tables import Table, make_grouping
from spark_anchor.train.merging import pair_redundant_topics
from spark_anchor.train.parting import Parter
from spark_anchor.train.passes import Constraints, PassResult, Trainer
from spark_anchor.train.schedules import Schedule, plan_passes, size_sample
from spark_anchor.train.splitting import split_level
from spark_anchor.tuning import fit as tuning


@dataclass(frozen=True)
class Grower:
    """Grows a sparse table of broad topics to `settings.k`."""

    trainer: Trainer
    settings: FitSettings
    word_keys: np.ndarray
    seeds: Sequence[np.ndarray]

    def grow(self, table: Table) -> PassResult:
        """Return the last pass, which has read every document."""
        k = self.settings.k
        passes = self.settings.passes or tuning.MANY_PASSES
        if self.settings.passes is None and self.trainer.document_model.uses_one_topic:
            passes = tuning.MANY_ONE_TOPIC_PASSES
        steps = max(1, int(np.ceil(np.log(k / table.k) / np.log(tuning.MOST_CHILDREN))))
        for size in np.geomspace(table.k, k, steps + 1)[1:-1].round().astype(int):
            table = self._make_level(table, size, tuning.LEVEL_PASSES)
        table = self._make_level(table, k, passes // 2)
        if table.k < k:
            raise InputError(
                f"The corpus has words for only {table.k:,} topics. Lower -k, or add documents."
            )
        for _ in range(tuning.MOST_REPAIRS):
            if self.settings.passes is not None or not _are_many_starved(table):
                break
            table = self._make_level(table, k, tuning.LEVEL_PASSES)
        if self.settings.passes is None:
            table = self._part_subjects(table)
        late_share = self._size_sample(k, tuning.LATE_SAMPLE_GROWTH)
        schedule = Schedule([late_share] * (passes - passes // 2 - 1) + [1])
        return self.trainer.run(table, schedule, Constraints(self.seeds))

    def _make_level(self, table: Table, k: int, passes: int) -> Table:
        """Split the topics into a few more than k, make passes, and merge them down to k."""
        log.info("  splitting %d topics", table.k)
        share = self._size_sample(k)
        wanted = int(tuning.SPLIT_SURPLUS * k) if passes else k
        task_bytes = self.settings.task_memory * 10**6
        table = split_level(
            self.trainer, table, wanted, share, self.word_keys, self.seeds, task_bytes
        )
        return self._merge_down(table, k, passes, tuning.SURPLUS_STAKES) if passes else table

    def _part_subjects(self, table: Table) -> Table:
        """Give the subjects that share a topic one each, at the cost of the most alike topics."""
        k = table.k
        log.info("  parting subjects that share a topic")
        parter = Parter.prepare(self.trainer, k, len(self.seeds))
        table = parter.split(table)
        if table.k > k:
            table = self._merge_down(table, k, tuning.LEVEL_PASSES, tuning.PARTED_STAKES)
        return parter.purify(table)

    def _merge_down(self, table: Table, k: int, passes: int, stakes: tuning.Stakes) -> Table:
        """Make passes, and then merge topics until k are left."""
        schedule = plan_passes(passes, self._size_sample(k))
        result = self.trainer.run(table, schedule, Constraints(self.seeds))
        table = result.counts
        pairs = result.pairs.to_sparse()
        while table.k > k:
            members = make_grouping(pair_redundant_topics(table, pairs, k, len(self.seeds), stakes))
            table = table.combine(members)
            pairs = (members.T @ pairs @ members).tocsr()
        return table

    def _size_sample(self, k: int, growth: float = 1) -> float:
        tokens = max(tuning.LEVEL_TOKENS, tuning.LEVEL_TOKENS_PER_TOPIC * k)
        return size_sample(self.trainer.corpus.census, growth * tokens)


def _are_many_starved(table: Table) -> bool:
    sizes = table.sum_topics()
    return bool(np.mean(sizes < tuning.STARVED_SIZE * np.median(sizes)) > tuning.MOST_STARVED)
