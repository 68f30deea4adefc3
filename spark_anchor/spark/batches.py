"""Conversions between Spark's Arrow batches and SciPy's matrices. None needs a session."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.corpus.counts import BATCH_ENTRIES, lengths_of
from spark_anchor.corpus.documents import checked_counts
from spark_anchor.corpus.hashing import document_keys
from spark_anchor.errors import InputError

Batches = Iterable[pa.RecordBatch]

# A cached document is one binary cell of these, which the JVM moves without looking inside.
_ENTRY = np.dtype([("word", "<i4"), ("count", "<f4")])
ENTRY_BYTES = _ENTRY.itemsize
PACKED_SCHEMA = "key long, length long, entries binary"


def pack(counts: sp.csr_matrix, word_keys: np.ndarray) -> pa.RecordBatch:
    entries = np.empty(counts.nnz, _ENTRY)
    entries["word"], entries["count"] = counts.indices, counts.data
    offsets = pa.array(counts.indptr.astype(np.int64) * ENTRY_BYTES, pa.int32())
    buffers = [None, offsets.buffers()[1], pa.py_buffer(entries.view(np.uint8))]
    return pa.RecordBatch.from_pydict(
        {
            "key": document_keys(counts, word_keys),
            "length": lengths_of(counts).astype(np.int64),
            "entries": pa.Array.from_buffers(pa.binary(), counts.shape[0], buffers),
        }
    )


def unpack(cells: pa.Array, width: int) -> sp.csr_matrix:
    cells = cells.cast(pa.large_binary())
    _, offset_bytes, content = cells.buffers()
    offsets = np.frombuffer(offset_bytes, np.int64)[cells.offset :][: len(cells) + 1]
    entries = np.frombuffer(content[offsets[0] : offsets[-1]], _ENTRY)
    arrays = entries["count"].copy(), entries["word"].copy(), (offsets - offsets[0]) // ENTRY_BYTES
    return sp.csr_matrix(arrays, shape=(len(cells), width))


def unpacked_batches(batches: Batches, width: int) -> Iterator[sp.csr_matrix]:
    """Spark's batches have a fixed number of rows; ours have about BATCH_ENTRIES entries."""
    waiting: list[pa.Array] = []
    size = 0
    for batch in batches:
        pieces = 1 + batch.nbytes // (BATCH_ENTRIES * ENTRY_BYTES)
        step = max(1, -(-len(batch) // pieces))
        for start in range(0, len(batch), step):
            waiting.append(batch["entries"][start : start + step])
            size += waiting[-1].nbytes
            if size >= BATCH_ENTRIES * ENTRY_BYTES // 2:
                yield unpack(_joined(waiting), width)
                waiting, size = [], 0
    if waiting:
        yield unpack(_joined(waiting), width)


def _joined(arrays: list[pa.Array]) -> pa.Array:
    return arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays)


def vectors_to_counts(
    vectors: pa.StructArray, width: int, first_row: int = 0, where: str = ""
) -> sp.csr_matrix:
    """Read Vectors in their SQL form, struct<type, size, indices, values>. A null one is empty."""
    _, sizes, indices, values = vectors.flatten()
    entries = pc.list_value_length(values).fill_null(0).to_numpy()
    sparse = indices.is_valid().to_numpy(zero_copy_only=False)
    size = np.where(sparse, sizes.fill_null(0).to_numpy(), entries)
    wrong = np.flatnonzero((size != width) & values.is_valid().to_numpy(zero_copy_only=False))
    if len(wrong):
        raise InputError(
            f"Counts of {width:,} words are needed, but row {first_row + wrong[0]}{where} is a "
            f"Vector of size {size[wrong[0]]:,}. Make all Vectors with one CountVectorizerModel."
        )
    indptr = np.r_[0, np.cumsum(entries)]
    columns = pc.list_flatten(indices).to_numpy()
    if not sparse.all():
        stored, columns = columns, np.arange(indptr[-1]) - np.repeat(indptr[:-1], entries)
        columns[np.repeat(sparse, entries)] = stored
    arrays = pc.list_flatten(values).to_numpy(), columns, indptr
    return checked_counts(sp.csr_matrix(arrays, shape=(len(vectors), width)), first_row, where)


def table_to_bytes(table: pa.Table | pa.RecordBatch) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write(table)
    return sink.getvalue().to_pybytes()


def table_from_bytes(content: bytes | pa.Buffer) -> pa.Table:
    return pa.ipc.open_stream(content).read_all()
