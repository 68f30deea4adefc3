"""Sum the arrays that tasks yield, and bring the sums to the driver in bounded pieces.

An array travels as blocks of rows, keyed by (name, first row), and only its non-zero cells travel.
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
from spark_anchor.spark.context import result_bytes, streamed

DIRECT_RESULTS = 3  # up to so many results' worth, the driver does the sum: one job, no shuffle
REDUCER_BYTES = 64 << 20  # what a reducing task reads, which Spark 3.5 makes one Arrow batch
_BLOCK_BYTES = 256 << 10  # the JVM moves blocks of 2 MB at half the speed
_FEW_TASKS = 4

_SCHEMA = "name string, start long, filled binary, values binary"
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
    block_bytes = min(_BLOCK_BYTES, REDUCER_BYTES // (8 * tasks))  # so a reducer has several keys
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
            for name, start, filled, values in zip(*batch.columns, strict=True):
                key, layout = (name.as_py(), start.as_py()), layouts[name.as_py()]
                if key not in sums:  # float64, since there may be thousands of tasks
                    sums[key] = np.zeros((layout.step, *layout.shape[1:]))
                _add_block(sums[key], filled.as_buffer(), values.as_buffer(), layout)
        for (name, start), block in sums.items():
            yield from _encode(name, start, block, layouts[name])

    def receive(blocks: Iterable) -> None:
        for name, start, filled, values in blocks:
            _add_block(totals[name][start:], filled, values, layouts[name])

    blocks = frame.mapInArrow(emit, _SCHEMA)
    traffic = tasks * sum(total.nbytes for total in totals.values())
    room = result_bytes(frame.sparkSession)
    if traffic <= DIRECT_RESULTS * room:
        receive(blocks.collect())
        return
    reducers = math.ceil(traffic / min(REDUCER_BYTES, tasks * room))
    sums = blocks.repartition(reducers, "name", "start").mapInArrow(add, _SCHEMA)
    if tasks <= _FEW_TASKS:
        receive(streamed(sums))
        return
    # Streaming runs two tasks at a time at most, so a cluster reduces first, all at once.
    try:
        sums.persist(StorageLevel.DISK_ONLY).count()
        receive(streamed(sums))
    finally:
        sums.unpersist()


def _encode(name: str, start: int, block: np.ndarray, layout: _Layout) -> Iterator[pa.RecordBatch]:
    filled = block.ravel() != 0
    if filled.any():
        values = block.ravel()[filled].astype(layout.dtype, copy=False)
        cells = [name], [start], [np.packbits(filled).tobytes()], [values.tobytes()]
        yield pa.record_batch(list(cells), ["name", "start", "filled", "values"])


def _add_block(target: np.ndarray, filled: bytes, values: bytes, layout: _Layout) -> None:
    """`target` starts at the block's first row."""
    rows = target[: layout.step]
    block = np.zeros(rows.size, layout.dtype)
    mask = np.unpackbits(np.frombuffer(filled, np.uint8), count=rows.size).view(bool)
    block[mask] = np.frombuffer(values, layout.dtype)
    rows += block.reshape(rows.shape)
