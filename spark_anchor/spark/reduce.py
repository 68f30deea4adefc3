"""Sum the arrays that tasks yield, and bring the sums to the driver in bounded pieces.

An array travels as blocks of rows, keyed by (name, first row), and only its non-zero rows travel.
Blocks are summed by key on the executors and streamed into the driver's one copy, so no result
comes near spark.driver.maxResultSize.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame

from spark_anchor.learn.threads import chunks

DIRECT_BYTES = 96 << 20  # less than this in all, and the driver does the sum: one job, no shuffle
REDUCER_BYTES = 64 << 20  # what a reducing task reads, which Spark 3.5 makes one Arrow batch
_FEW_TASKS = 4

_SCHEMA = "name string, start long, rows binary, values binary"
Arrays = Iterable[tuple[str, np.ndarray]]


@dataclass(frozen=True)
class _Layout:
    shape: tuple[int, ...]
    dtype: np.dtype
    step: int  # rows in a block


def sum_arrays(
    frame: DataFrame,
    tasks: int,
    task: Callable[[Iterable[pa.RecordBatch]], Arrays],
    totals: dict[str, np.ndarray],
) -> None:
    """Run `task` on each of the frame's `tasks` partitions, and add its arrays into `totals`."""
    block_bytes = min(2 << 20, REDUCER_BYTES // (8 * tasks))  # so a reducer has several keys
    layouts = {
        name: _Layout(total.shape, total.dtype, max(1, block_bytes * len(total) // total.nbytes))
        for name, total in totals.items()
    }

    def emit(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for name, array in task(batches):
            for rows in chunks(len(array), layouts[name].step):
                yield from _encode(name, rows.start, array[rows], layouts[name])

    def add(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        sums: dict[tuple[str, int], np.ndarray] = {}
        for batch in batches:
            for name, start, rows, values in zip(*batch.columns, strict=True):
                key, layout = (name.as_py(), start.as_py()), layouts[name.as_py()]
                if key not in sums:  # float64, since there may be thousands of tasks
                    sums[key] = np.zeros((layout.step, *layout.shape[1:]))
                _add_block(sums[key], rows.as_buffer(), values.as_buffer(), layout)
        for (name, start), block in sums.items():
            yield from _encode(name, start, block, layouts[name])

    def receive(blocks: Iterable) -> None:
        for name, start, rows, values in blocks:
            _add_block(totals[name][start:], rows, values, layouts[name])

    blocks = frame.mapInArrow(emit, _SCHEMA)
    traffic = tasks * sum(total.nbytes for total in totals.values())
    if traffic <= DIRECT_BYTES:
        receive(blocks.collect())
        return
    reducers = math.ceil(traffic / REDUCER_BYTES)
    sums = blocks.repartition(reducers, "name", "start").mapInArrow(add, _SCHEMA)
    if tasks <= _FEW_TASKS:
        receive(sums.toLocalIterator(prefetchPartitions=True))
        return
    # toLocalIterator runs two tasks at a time at most, so a cluster reduces first, all at once.
    try:
        sums.persist(StorageLevel.DISK_ONLY).count()
        receive(sums.toLocalIterator(prefetchPartitions=True))
    finally:
        sums.unpersist()


def _encode(name: str, start: int, block: np.ndarray, layout: _Layout) -> Iterator[pa.RecordBatch]:
    rows = np.flatnonzero(block.reshape(len(block), -1).any(axis=1))
    if len(rows):
        values = block if len(rows) == len(block) else block[rows]
        cells = rows.astype(np.int32).tobytes(), values.astype(layout.dtype, copy=False).tobytes()
        yield pa.record_batch(
            [[name], [start], [cells[0]], [cells[1]]], ["name", "start", "rows", "values"]
        )


def _add_block(target: np.ndarray, rows: bytes, values: bytes, layout: _Layout) -> None:
    index = np.frombuffer(rows, np.int32)
    block = np.frombuffer(values, layout.dtype).reshape(len(index), *layout.shape[1:])
    target[slice(len(index)) if index[-1] == len(index) - 1 else index] += block
