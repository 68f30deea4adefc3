"""How often each string occurs, summed in the tasks. Only what is asked for leaves them."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.dataset.base import Batches, Dataset
from spark_anchor.dataset.cells import table_from_bytes, table_to_bytes
from spark_anchor.text.vocabulary import most_frequent, summed_frequencies

_HELD_ROWS = 2_000_000  # a task sums its tables when it holds so many rows
DRIVER_ROWS = 1_000_000  # up to so many words all go to the driver at once, which spares two jobs
_MOST_BUCKETS = 64

# One task's sums of (word, df) for a bucket of the words. Rows of other buckets are the caller's.
CELLS = pa.schema({"bucket": pa.int32(), "documents": pa.int64(), "cell": pa.binary()})
_MERGED = pa.schema(
    {"documents": pa.int64(), "is_all": pa.bool_(), "sent": pa.binary(), "cell": pa.binary()}
)


def bucket_count(rows: Dataset) -> int:
    return min(rows.slots, _MOST_BUCKETS)


class PartialSums:
    """One task's frequencies, dealt into buckets so that a word's all meet in one place."""

    def __init__(self, buckets: int):
        self._buckets, self._documents = buckets, 0
        self._tables: list[pa.Table] = []

    def add(self, frequencies: pa.Table, documents: int) -> Batches:
        self._tables.append(frequencies)
        self._documents += documents
        return self.flush() if sum(map(len, self._tables)) > _HELD_ROWS else []

    def flush(self) -> Batches:
        if not self._tables:
            return
        summed, self._tables = summed_frequencies(self._tables), []
        buckets = _byte_sums(summed["word"].combine_chunks()) % self._buckets
        for bucket in range(self._buckets):
            yield cell_row(bucket, summed.filter(buckets == bucket), self._documents)
            self._documents = 0


def cell_row(bucket: int, table: pa.Table, documents: int = 0) -> pa.RecordBatch:
    return pa.record_batch([[bucket], [documents], [table_to_bytes(table)]], schema=CELLS)


class SummedFrequencies:
    """As a context manager, it releases its cache."""

    def __init__(self, cells: Dataset, top: int):
        """`cells` holds what `PartialSums` gave."""
        buckets = bucket_count(cells)
        together = cells.between("bucket", 0, buckets).shuffle("bucket")
        self._cached = together.map(_merge, _MERGED, (DRIVER_ROWS // buckets, top)).cache()
        try:
            rows = self._cached.select(_MERGED.names[:-1]).collect().to_pydict()
        except BaseException:
            self._cached.release()
            raise
        self.documents, self._is_all_sent = sum(rows["documents"]), all(rows["is_all"])
        self._sent = _joined(rows["sent"])
        self.top = most_frequent(self._sent, top)

    def __enter__(self) -> "SummedFrequencies":
        return self

    def __exit__(self, *_: object) -> None:
        self._cached.release()

    def each(self, function: Callable[[pa.Table], pa.Table]) -> pa.Table:
        """Apply a function to the (word, df) of each share of the words, and join the results."""
        if self._is_all_sent:
            return function(self._sent)

        def apply(batches: Batches, _: None) -> Batches:
            for batch in batches:
                for cell in batch["cell"]:
                    yield cell_row(0, function(table_from_bytes(cell.as_buffer())))

        results = self._cached.select(["cell"]).map(apply, CELLS).collect()
        return _joined(results["cell"].to_pylist())


def _merge(batches: Batches, shared: tuple[int, int]) -> Batches:
    (most, top), documents, tables = shared, 0, []
    for batch in batches:
        documents += pc.sum(batch["documents"]).as_py() or 0
        for cell in batch["cell"]:
            tables.append(table_from_bytes(cell.as_buffer()))
            if sum(map(len, tables[1:])) > max(_HELD_ROWS, len(tables[0])):
                tables = [summed_frequencies(tables)]
    if tables:
        summed = summed_frequencies(tables)
        sent = summed if len(summed) <= most else most_frequent(summed, top)
        cells = [documents, sent is summed, table_to_bytes(sent), table_to_bytes(summed)]
        yield pa.record_batch([[cell] for cell in cells], schema=_MERGED)


def _joined(cells: Iterable[bytes]) -> pa.Table:
    empty = pa.schema({"word": pa.large_string(), "df": pa.int64()}).empty_table()
    return pa.concat_tables([table_from_bytes(cell) for cell in cells] or [empty])


def _byte_sums(words: pa.Array) -> np.ndarray:
    if len(words) == 0:
        return np.zeros(0, np.int64)
    offsets = np.frombuffer(words.buffers()[1], np.int64)[words.offset :][: len(words) + 1]
    content = np.frombuffer(words.buffers()[2], np.uint8)[: offsets[-1]]
    return np.add.reduceat(content, offsets[:-1], dtype=np.int64)  # no word is empty
