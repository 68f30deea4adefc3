"""Read documents once, into the coded rows that every later pass of a comparison works on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.hashing import draw_bits
from spark_anchor.corpus.packing import count_tokens, pack_counts, unpack_batches
from spark_anchor.dataset.base import Batches, Dataset
from spark_anchor.effects.copies import Marker, read_marks
from spark_anchor.effects.design import Design
from spark_anchor.effects.shares import find_peaks
from spark_anchor.infer.counter import WordCounter
from spark_anchor.runtime.threads import chunks
from spark_anchor.text.hashes import view_bytes
from spark_anchor.topics.model import Model
from spark_anchor.topics.tree import find_finest

_ROWS_AT_ONCE = 2048  # their shares stay in the cache
CODED = pa.schema(
    {
        "key": pa.int64(),  # what to shuffle or sample by; at first, a hash of the text
        "cell": pa.int64(),
        "cluster": pa.int64(),
        "known": pa.float64(),  # tokens
        "tokens": pa.float64(),
        "terms": pa.binary(),
        "lacking": pa.binary(),  # a boolean for each of the design's needed columns
        "marks": pa.binary(),  # all zero if the row is left out
        "entries": pa.binary(),  # the counts of the known words
    }
)


class CodedRows(NamedTuple):
    keys: np.ndarray
    cells: np.ndarray
    terms: np.ndarray
    counts: sp.csr_matrix


class _Coder:
    """This is what Spark broadcasts."""

    def __init__(self, model: Model, documents: Documents, design: Design):
        self.counter = WordCounter(model).adapt_to(documents)
        self.marker = Marker(find_peaks(find_finest(model).model))
        self.design = design


@contextmanager
def code_rows(model: Model, documents: Documents, design: Design) -> Iterator[Dataset]:
    """Keep a row of CODED for each document, until the block ends."""
    coder = _Coder(model, documents, design)
    rows = documents.prepare_for_pass(**design.paths).map(_code, CODED, coder).cache()
    try:
        yield rows
    finally:
        rows.release()


def _code(batches: Batches, coder: _Coder) -> Batches:
    for piece, rows in coder.counter.split(filter(len, batches)):
        counts, lengths, _ = coder.counter.count(piece)
        placed = coder.design(rows)
        known = count_tokens(counts)
        marks = coder.marker(piece, counts)
        marks[(known == 0) | placed.lacking.any(axis=1)] = 0
        columns = [
            marks[:, 0].copy(),
            placed.cells,
            placed.clusters,
            known,
            lengths.astype(np.float64),
            _as_bytes(placed.terms),
            _as_bytes(placed.lacking),
            _as_bytes(marks),
            pack_counts(counts, np.zeros(counts.shape[1], np.uint64))["entries"],
        ]
        yield pa.record_batch(columns, schema=CODED)


def _as_bytes(matrix: np.ndarray) -> pa.Array:
    """Return a binary cell for each row, which the JVM moves without looking inside."""
    offsets = np.arange(len(matrix) + 1, dtype=np.int32) * (matrix.shape[1] * matrix.itemsize)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(matrix.tobytes())]
    return pa.Array.from_buffers(pa.binary(), len(matrix), buffers)


def read_matrix(cells: pa.Array, kind: type) -> np.ndarray:
    content, _ = view_bytes(cells.cast(pa.large_binary()))
    return content.view(kind).reshape(len(cells), -1)


def usable_batches(batches: Batches) -> Batches:
    """Yield the rows that have a known word, and a value in each needed column."""
    for batch in filter(len, batches):
        is_usable = read_marks(batch["marks"])[:, 0] != 0
        if is_usable.all():
            yield batch
        elif is_usable.any():
            yield batch.filter(is_usable)


def decode_rows(batches: Batches, words: int) -> Iterator[CodedRows]:
    """Yield the usable rows, a few at a time."""
    for batch in usable_batches(batches):
        for some in chunks(len(batch), _ROWS_AT_ONCE):
            rows = batch[some]
            yield CodedRows(
                rows["key"].to_numpy(),
                rows["cell"].to_numpy(),
                read_matrix(rows["terms"], np.float64),
                sp.vstack(list(unpack_batches([rows["entries"]], words)), "csr"),
            )


def with_keys(batch: pa.RecordBatch, keys: np.ndarray) -> pa.RecordBatch:
    return batch.set_column(0, CODED.field("key"), pa.array(keys))


def mix_keys(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return a key for each pair of keys."""
    return draw_bits(one.astype(np.uint64), other).view(np.int64)
