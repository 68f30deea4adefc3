"""Bring the bytes of the sources to the parsers on the executors.

Python can open only local files. Others come through Spark's own readers: as lines, which bounds
memory, or else whole.
"""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import groupby
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from spark_anchor.dataset.base import Batches
from spark_anchor.errors import InputError
from spark_anchor.readers import pieces
from spark_anchor.readers.archives import as_stream, decompressor
from spark_anchor.readers.opening import damage_named, first_bytes
from spark_anchor.readers.pieces import Piece, Plan, Streams
from spark_anchor.readers.storage import (
    MOST_CARRIED,
    Storage,
    for_spark,
    is_local,
    too_large_to_send,
)
from spark_anchor.spark.context import broadcast, task_slots

Work = Callable[[Plan, Streams], Iterator[pa.RecordBatch]]
_LARGEST_WHOLE = 2**31 - 1


class Transport:
    def __init__(self, spark: SparkSession, storage: Storage, plan: Plan):
        self.is_small = pieces.is_small(plan.sources)
        routes: dict[str, list[int]] = defaultdict(list)
        for at in range(len(plan.sources)):
            routes["direct" if self.is_small else _route(storage, plan, at)].append(at)
        direct = sorted(routes.pop("direct", []) + routes["carried"])
        _carry(storage, plan, direct if self.is_small else routes["carried"])
        del routes["carried"]
        self.tasks = pieces.local_tasks(storage, plan, direct, task_slots(spark))
        self._spark = spark
        self._shared = broadcast(spark, (plan, self.tasks))
        self._fetched = {
            route: _fetch(spark, route, sorted({plan.sources[at].path for at in chosen}))
            for route, chosen in routes.items()
        }

    def run(self, work: Work, schema: StructType | str) -> DataFrame:
        shared = self._shared

        def opening_files(batches: Batches) -> Iterator[pa.RecordBatch]:
            plan, tasks = shared.value
            numbers = [number for batch in batches for number in batch["id"].to_pylist()]
            return work(plan, plan.streams(piece for at in numbers for piece in tasks[at]))

        def from_rows(route: str) -> Callable[[Batches], Iterator[pa.RecordBatch]]:
            return lambda batches: work(shared.value[0], _streams(shared.value[0], route, batches))

        frames = [
            rows.mapInArrow(from_rows(route), schema) for route, rows in self._fetched.items()
        ]
        if count := len(self.tasks):
            frames.insert(
                0, self._spark.range(0, count, 1, count).mapInArrow(opening_files, schema)
            )
        return reduce(lambda one, other: one.union(other), frames)


def _route(storage: Storage, plan: Plan, at: int) -> str:
    source = plan.sources[at]
    if is_local(source.path):
        return "carried" if storage.is_unseen(source) else "direct"
    name = source.path.rpartition("/")[2]
    if name.startswith(("_", ".")) or not source.size:  # Spark would skip these without a word
        return "carried"
    if source.size > pieces.SMALL_BYTES // 2 and not source.member:
        with damage_named(source.name), storage.open(source.path) as stream:
            is_packed = bool(decompressor(stream.read(10)))
        start = first_bytes(storage, source)
        hadoop_unpacks_it = is_packed == name.endswith((".gz", ".bz2"))
        if hadoop_unpacks_it and pieces.has_plain_lines(start, source, plan.settings):
            return "lines" if pieces.has_a_record_a_line(start, source) else "lines in order"
    if source.size > _LARGEST_WHOLE:
        raise InputError(
            f"{source.path} is over 2 GiB, and must be fetched in one piece. Unpack it, save it "
            "as UTF-8 with a record a line, or copy it to a local disk."
        )
    return "whole"


def _carry(storage: Storage, plan: Plan, chosen: list[int]) -> None:
    sizes = {plan.sources[at].path: plan.sources[at].size for at in chosen}
    if sum(sizes.values()) > MOST_CARRIED:
        largest = max(sizes, key=sizes.__getitem__)
        if is_local(largest):
            raise too_large_to_send(largest)
        raise InputError(
            f"Spark skips files whose names start with _ or a dot, and these are too large to "
            f"read without it. Rename them, starting with {largest}."
        )
    for path in sizes:
        with damage_named(path), storage.open(path) as stream:
            plan.carried[path] = stream.read()


def _fetch(spark: SparkSession, route: str, paths: list[str]) -> DataFrame:
    """Rows of (file, start, content), in which those of one piece follow one another."""
    reader, escaped = spark.read.option("recursiveFileLookup", True), list(map(for_spark, paths))
    file = F.col("_metadata.file_path").alias("file")
    if route == "whole":
        return reader.load(escaped, "binaryFile").select(file, F.lit(0).alias("start"), "content")
    content = F.concat("value", F.lit("\n")).cast("binary").alias("content")
    start = F.col("_metadata.file_block_start").alias("start")
    lines = reader.text(escaped, lineSep="\n").select(file, start, content)
    if route == "lines in order":
        numbered = lines.withColumn("line", F.monotonically_increasing_id())
        together = numbered.repartition(len(paths), "file")
        lines = together.sortWithinPartitions("file", "start", "line").select(
            "file", F.lit(0).alias("start"), "content"
        )
    # Where Spark cuts a file depends on the executors of the moment. Both passes need one cut.
    return lines.persist(StorageLevel.DISK_ONLY)


def _streams(plan: Plan, route: str, batches: Batches) -> Streams:
    by_path = defaultdict(list)
    for at, source in enumerate(plan.sources):
        by_path[source.path].append(at)
    for (file, start), runs in groupby(_runs(batches), lambda run: run[0]):
        chosen = by_path.get(unquote(file)) or by_path[file]
        blocks = (block for _, block in runs)
        if route == "whole":
            yield from plan.streams(map(Piece, chosen), io.BytesIO(b"".join(blocks)))
        elif chosen:
            yield Piece(chosen[0], start, start), as_stream(blocks)


def _runs(batches: Batches) -> Iterator[tuple[tuple[str, int], bytes]]:
    """The joined content of each run of rows that belong to one piece."""
    for batch in filter(len, batches):
        files, starts = batch["file"].dictionary_encode(), batch["start"].to_numpy()
        cuts = np.flatnonzero(np.diff(files.indices.to_numpy()) | np.diff(starts)) + 1
        for first, last in zip([0, *cuts], [*cuts, len(batch)], strict=True):
            key = files[first].as_py(), int(starts[first])
            yield key, b"".join(batch["content"][first:last].to_pylist())
