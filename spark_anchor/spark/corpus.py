"""The counts, cached once on the executors, behind the `learn.corpus.Corpus` seam."""

from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from spark_anchor.corpus.counts import (
    HANDOVER_TOKENS,
    MIN_TOKENS,
    MIN_WORDS_OF_A_COPY,
    Census,
    Task,
    key_range,
)
from spark_anchor.spark.batches import ENTRY_BYTES, Batches, unpack, unpacked_batches
from spark_anchor.spark.context import CACHED, broadcast, collected, task_slots
from spark_anchor.spark.reduce import Arrays, sum_arrays


class SparkCorpus:
    """Use it as a context manager, which releases the cache."""

    def __init__(
        self, packed: DataFrame, width: int, drop_duplicates: bool, partitions: int | None = None
    ):
        """`packed` has `batches.PACKED_SCHEMA`.

        Each task of a pass sends an array as large as the result, so there is one task a core,
        however the input was partitioned. Shuffling by key evens them out and brings copies
        together.
        """
        self._width = width
        self._partitions = partitions or task_slots(packed.sparkSession)
        frame = packed.repartition(self._partitions, "key").sortWithinPartitions("key")
        copy = F.lit(False)
        if drop_duplicates:
            copy = F.row_number().over(Window.partitionBy("key").orderBy("key")) > 1
            copy &= F.length("entries") >= MIN_WORDS_OF_A_COPY * ENTRY_BYTES
        self._cached = frame.withColumn("copy", copy).persist(CACHED)
        try:
            self.census = self._take_census()
        except BaseException:
            self._cached.unpersist()
            raise

    def __enter__(self) -> "SparkCorpus":
        return self

    def __exit__(self, *_: object) -> None:
        self._cached.unpersist()

    def add_up(
        self,
        task: Task,
        shared: Any,
        totals: dict[str, np.ndarray],
        part: tuple[float, float] = (0, 1),
        task_bytes: int = 0,
    ) -> None:
        handle, width = broadcast(self._cached.sparkSession, shared), self._width

        def run(batches: Batches) -> Arrays:
            return task(unpacked_batches(batches, width), handle.value)

        tokens = int(self.census.tokens * (part[1] - part[0]) / self._partitions)
        sent = self._partitions * (1 + tokens // HANDOVER_TOKENS)
        try:
            sum_arrays(self._slice(part).select("entries"), sent, run, totals)
        finally:
            handle.destroy()

    def collect(self, part: tuple[float, float]) -> sp.csr_matrix:
        batches = collected(self._slice(part).select("key", "entries"))
        if not batches:
            return sp.csr_matrix((0, self._width), dtype=np.float32)
        rows = pa.Table.from_batches(batches).sort_by("key")
        return unpack(rows["entries"].cast(pa.large_binary()).combine_chunks(), self._width)

    def _slice(self, part: tuple[float, float]) -> DataFrame:
        low, high = key_range(part)
        within = (F.col("key") >= low) & (F.col("key") < high)
        return self._cached.where(within & (F.col("length") >= MIN_TOKENS) & ~F.col("copy"))

    def _take_census(self) -> Census:
        rows = self._cached.groupBy("length", "copy").count().collect()
        lengths, copy, tallies = np.array(sorted(rows), np.int64).reshape(-1, 3).T
        short = lengths < MIN_TOKENS
        used = ~short & (copy == 0)
        return Census(
            lengths[used], tallies[used], int(tallies[short].sum()), int(tallies[copy == 1].sum())
        )
