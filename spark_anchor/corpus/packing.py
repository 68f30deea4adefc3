"""A document's counts as one binary cell, which the JVM moves without looking inside."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.hashing import hash_documents
from spark_anchor.tuning import words as tuning

BATCH_ENTRIES = 1 << 21
ENTRY = np.dtype([("word", "<i4"), ("count", "<f4")])
PACKED = pa.schema(
    {"key": pa.int64(), "length": pa.int64(), "is_distinctive": pa.bool_(), "entries": pa.binary()}
)


def count_tokens(counts: sp.csr_matrix) -> np.ndarray:
    """Return each document's length."""
    lengths = np.zeros(counts.shape[0])
    is_filled = np.diff(counts.indptr) > 0
    starts = counts.indptr[:-1][is_filled]
    lengths[is_filled] = np.add.reduceat(counts.data[: counts.nnz], starts, dtype=np.float64)
    return lengths


def pack_counts(counts: sp.csr_matrix, word_keys: np.ndarray) -> pa.RecordBatch:
    """Return a PACKED row for each document."""
    entries = np.empty(counts.nnz, ENTRY)
    entries["word"] = counts.indices
    entries["count"] = counts.data
    offsets = pa.array(counts.indptr.astype(np.int64) * ENTRY.itemsize, pa.int32())
    buffers = [None, offsets.buffers()[1], pa.py_buffer(entries.view(np.uint8))]
    columns = [
        hash_documents(counts, word_keys),
        count_tokens(counts).astype(np.int64),
        np.diff(counts.indptr) >= tuning.MIN_WORDS_OF_A_COPY,
        pa.Array.from_buffers(pa.binary(), counts.shape[0], buffers),
    ]
    return pa.record_batch(columns, schema=PACKED)


def unpack_batches(cells: Iterable[pa.Array], width: int) -> Iterator[sp.csr_matrix]:
    """Yield counts in batches of about BATCH_ENTRIES entries, whatever the sizes that come."""
    most_bytes = BATCH_ENTRIES * ENTRY.itemsize
    waiting = []
    waiting_bytes = 0
    for array in cells:
        parts = 1 + array.nbytes // most_bytes
        step = max(1, -(-len(array) // parts))
        for start in range(0, len(array), step):
            waiting.append(array[start : start + step])
            waiting_bytes += waiting[-1].nbytes
            if waiting_bytes >= most_bytes // 2:
                yield unpack_cells(waiting, width)
                waiting = []
                waiting_bytes = 0
    if waiting:
        yield unpack_cells(waiting, width)


def unpack_cells(arrays: list[pa.Array], width: int) -> sp.csr_matrix:
    """Return the counts in some arrays of cells as one matrix."""
    if not arrays:
        return sp.csr_matrix((0, width), dtype=np.float32)
    cells = arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays)
    cells = cells.cast(pa.large_binary())
    _, offset_bytes, content = cells.buffers()
    offsets = np.frombuffer(offset_bytes, np.int64)[cells.offset :][: len(cells) + 1]
    entries = np.frombuffer(content[offsets[0] : offsets[-1]], ENTRY)
    indptr = (offsets - offsets[0]) // ENTRY.itemsize
    parts = entries["count"].copy(), entries["word"].copy(), indptr
    return sp.csr_matrix(parts, shape=(len(cells), width))
