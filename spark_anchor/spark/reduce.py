"""Sum the arrays that tasks yield, and bring the sums to the driver in bounded pieces.

An array travels as blocks of rows, keyed by (name, first row). Unless there are few, blocks are
summed by key on the executors, and large sums are streamed into the driver's one copy, so no result
comes near spark.driver.maxResultSize.
"""

import math
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame

from spark_anchor.dataset.base import Arrays, Batches, Totals
from spark_anchor.runtime.threads import chunks
from spark_anchor.spark.blocks import SCHEMA, BlockSums, Layout, add_blocks, blocks_in, encode
from spark_anchor.spark.context import collected, kept, released, result_bytes, streamed

REDUCER_BYTES = 64 << 20  # what a reducing task reads, which Spark 3.5 makes one Arrow batch
_BLOCK_BYTES = 256 << 10  # the JVM moves blocks of 2 MB at half the speed
_STREAMED_SHARE = 1 / 7  # of a result's size: rows are copied more often than Arrow batches
_FEW_TASKS = 4
_SUMMED_BY_DRIVER = 2  # results of any size,
_SMALL_BYTES = 16 << 20  # or any number that are so small in all


def sum_arrays(
    frame: DataFrame,
    sent: int,
    task: Callable[[Batches], Arrays],
    totals: Totals,
    sparse_bytes: int = 0,
) -> None:
    """Run `task` on each of the frame's partitions, and add its arrays into `totals`.

    `sent` is how often the tasks together yield each array, which decides the route. A
    sparse total is taken to have up to `sparse_bytes`.
    """
    block_bytes = min(_BLOCK_BYTES, REDUCER_BYTES // (8 * sent))  # so a reducer has several keys
    sizes = {name: getattr(total, "nbytes", sparse_bytes) for name, total in totals.items()}
    layouts = {name: Layout.plan(total, sizes[name], block_bytes) for name, total in totals.items()}

    def emit(batches: Batches) -> Iterator[pa.RecordBatch]:
        for name, array in task(batches):
            for rows in chunks(array.shape[0], layouts[name].step):
                yield from encode(name, rows.start, array[rows], layouts[name])

    def add(batches: Batches) -> Iterator[pa.RecordBatch]:
        summed = BlockSums(layouts)
        for block in blocks_in(batches):
            summed.add(*block)
        for (name, start), rows in summed.sums.items():
            yield from encode(name, start, rows, layouts[name])

    def receive(blocks: Iterable) -> None:
        add_blocks(totals, blocks, layouts)

    blocks = frame.mapInArrow(emit, SCHEMA)
    size = sum(sizes.values())
    room = result_bytes(frame.sparkSession)
    # The driver does a small sum itself, in one job. Otherwise its work would grow with the tasks.
    if sent * size <= min(room, max(_SUMMED_BY_DRIVER * size, _SMALL_BYTES)):
        receive(blocks_in(collected(blocks)))
        return
    pieces = math.ceil(size / (room * _STREAMED_SHARE)) if size > room else sent
    reducers = max(pieces, math.ceil(sent * size / REDUCER_BYTES))
    sums = blocks.repartition(reducers, "name", "start").mapInArrow(add, SCHEMA)
    if size <= room:
        receive(blocks_in(collected(sums)))
    elif sent <= _FEW_TASKS:
        receive(streamed(sums))
    else:  # streaming runs two tasks at a time at most, so a cluster reduces first, all at once
        try:
            kept(sums, StorageLevel.DISK_ONLY).count()
            receive(streamed(sums.coalesce(pieces)))
        finally:
            released(sums)
