"""A block of an array's rows as a row of Arrow. Only its non-zero cells travel."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.dataset.base import Batches
from spark_anchor.runtime.compiled import kernel
from spark_anchor.runtime.threads import chunks

SCHEMA = "name string, start long, filled binary, values binary"


@dataclass(frozen=True)
class Layout:
    shape: tuple[int, ...]
    dtype: np.dtype
    step: int  # rows in a block
    is_sparse: bool = False

    @classmethod
    def plan(cls, total: np.ndarray | sp.csr_matrix, size: int, block_bytes: int) -> "Layout":
        """Return the layout in which a total of `size` bytes travels."""
        step = max(1, block_bytes * total.shape[0] // size)
        return cls(total.shape, total.dtype, step, sp.issparse(total))


def blocks_in(batches: Batches) -> Iterator[tuple[str, int, pa.Buffer, pa.Buffer]]:
    for batch in batches:
        for name, start, filled, values in zip(*batch.columns, strict=True):
            yield name.as_py(), start.as_py(), filled.as_buffer(), values.as_buffer()


def encode(
    name: str, start: int, block: np.ndarray | sp.csr_matrix, layout: Layout
) -> Iterator[pa.RecordBatch]:
    """`filled` has a bit for each cell, or for a sparse block its row starts and then columns."""
    if not isinstance(block, np.ndarray):
        values = block.data.astype(layout.dtype)
        count = block.nnz
        filled = np.r_[block.indptr, block.indices].astype(np.int32)
    else:
        values = block.astype(layout.dtype, order="C").reshape(-1)
        filled = np.packbits(values != 0)
        count = _squeeze(values)
    if count:
        cells = [name], [start], [filled.tobytes()], [values[:count].tobytes()]
        yield pa.record_batch(list(cells), ["name", "start", "filled", "values"])


class BlockSums:
    """Blocks, summed by name and first row."""

    def __init__(self, layouts: Mapping[str, Layout]):
        self.layouts = layouts
        self.sums = dict[tuple[str, int], np.ndarray | sp.csr_matrix]()

    def add(self, name: str, start: int, filled: pa.Buffer, values: pa.Buffer) -> None:
        layout = self.layouts[name]
        shape = min(layout.step, layout.shape[0] - start), *layout.shape[1:]
        if layout.is_sparse:
            starts, columns = np.split(np.frombuffer(filled, np.int32), [shape[0] + 1])
            arrays = np.frombuffer(values, layout.dtype), columns, starts
            self.sums[name, start] = self.sums.get((name, start), 0) + sp.csr_matrix(arrays, shape)
            return
        if (name, start) not in self.sums:  # float64, since there may be thousands of tasks
            self.sums[name, start] = np.zeros(shape)
        add_block(self.sums[name, start], filled, values, layout)

    def sparse(self, name: str) -> sp.csr_matrix:
        """All of a sparse array, whose blocks are let go."""
        (rows, width) = self.layouts[name].shape
        step = self.layouts[name].step
        blocks = [
            self.sums.pop((name, some.start), sp.csr_matrix((some.stop - some.start, width)))
            for some in chunks(rows, step)
        ]
        return sp.vstack([each.astype(self.layouts[name].dtype) for each in blocks], "csr")


def add_blocks(
    totals: dict[str, np.ndarray | sp.csr_matrix], blocks: Iterable, layouts: Mapping[str, Layout]
) -> None:
    """Add blocks into their totals, which for a dense one needs no further memory."""
    summed = BlockSums(layouts)
    for name, start, filled, values in blocks:
        if layouts[name].is_sparse:
            summed.add(name, start, filled, values)
        else:
            add_block(totals[name][start:], filled, values, layouts[name])
    for name in totals:
        if layouts[name].is_sparse:
            totals[name] += summed.sparse(name)


def add_block(target: np.ndarray, filled: pa.Buffer, values: pa.Buffer, layout: Layout) -> None:
    """`target` starts at the block's first row."""
    rows = target[: layout.step]
    block = np.frombuffer(values, layout.dtype)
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
    cells = np.empty(len(mask), values.dtype)
    taken = np.uint64(0)
    last = np.uint64(len(values) - 1)
    for i in range(len(mask)):
        cells[i] = values[min(taken, last)] * mask[i]
        taken += np.uint64(mask[i])
    return cells
