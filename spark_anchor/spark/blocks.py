"""A block of an array's rows as a row of Arrow. Only its non-zero cells travel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from spark_anchor.dataset.base import Batches
from spark_anchor.runtime.compiled import kernel

SCHEMA = "name string, start long, filled binary, values binary"


@dataclass(frozen=True)
class Layout:
    shape: tuple[int, ...]
    dtype: np.dtype
    step: int  # rows in a block


def blocks_in(batches: Batches) -> Iterator[tuple[str, int, pa.Buffer, pa.Buffer]]:
    for batch in batches:
        for name, start, filled, values in zip(*batch.columns, strict=True):
            yield name.as_py(), start.as_py(), filled.as_buffer(), values.as_buffer()


def encode(name: str, start: int, block: np.ndarray, layout: Layout) -> Iterator[pa.RecordBatch]:
    """`filled` has a bit for each cell."""
    values = block.astype(layout.dtype, order="C").reshape(-1)
    filled = np.packbits(values != 0)
    if count := _squeeze(values):
        cells = [name], [start], [filled.tobytes()], [values[:count].tobytes()]
        yield pa.record_batch(list(cells), ["name", "start", "filled", "values"])


def add_block(target: np.ndarray, filled: Any, values: Any, layout: Layout) -> None:
    """`target` starts at the block's first row."""
    rows, block = target[: layout.step], np.frombuffer(values, layout.dtype)
    if len(block) < rows.size:
        mask = np.unpackbits(np.frombuffer(filled, np.uint8), count=rows.size)
        block = _spread(block.copy(), mask)  # a copy, since numba compiles anew for read-only
    rows += block.reshape(rows.shape)


# These two have no branch. NumPy's masks have one, and take five times as long on half-full blocks.
@kernel
def _squeeze(values: np.ndarray) -> int:
    """Move the non-zero values to the front, and count them."""
    count = np.uint64(0)
    for i in range(len(values)):
        value = values[i]
        values[count] = value
        count += np.uint64(value != 0)
    return int(count)


@kernel
def _spread(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    cells, taken, last = np.empty(len(mask), values.dtype), np.uint64(0), np.uint64(len(values) - 1)
    for i in range(len(mask)):
        cells[i] = values[min(taken, last)] * mask[i]
        taken += np.uint64(mask[i])
    return cells
