"""How often each string occurs, summed in the tasks. Only what is asked for leaves them."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.dataset.base import Batches, Dataset
from spark_anchor.dataset.cells import table_from_bytes, table_to_bytes
from spark_anchor.text.frequencies import sum_frequencies, take_most_frequent
from spark_anchor.text.hashes import view_bytes

DRIVER_ROWS = 1_000_000  # Up to so many words all go to the driver at once, which spares two jobs.
_HELD_ROWS = 2_000_000  # A task sums its tables when it holds so many rows.
_MOST_BUCKETS = 64

# One task's sums of (word, df) for a bucket of the words. Rows of other buckets are the caller's.
CELLS = pa.schema({"bucket": pa.int32(), "documents": pa.int64(), "cell": pa.binary()})
_MERGED = pa.schema(
    {"documents": pa.int64(), "is_all": pa.bool_(), "sent": pa.binary(), "cell": pa.binary()}
)


def count_buckets(rows: Dataset) -> int:
    """Return a number of buckets to deal the words into. Ask once, as a cluster may grow."""
    return min(rows.slots, _MOST_BUCKETS)


def make_cell(
    bucket: int, table: pa.Table, documents: int = 0, compression: str | None = None
) -> pa.RecordBatch:
    """Return one row of CELLS."""
    return pa.record_batch(
        [[bucket], [documents], [table_to_bytes(table, compression)]], schema=CELLS
    )


class PartialSums:
    """One task's frequencies, dealt into buckets so that a word's all meet in one place."""

    def __init__(self, buckets: int):
        self._buckets = buckets
        self._documents = 0
        self._tables: list[pa.Table] = []

    def add(self, frequencies: pa.Table, documents: int) -> Batches:
        """Add the frequencies in so many documents. Returns cells if too much is held."""
        self._tables.append(frequencies)
        self._documents += documents
        return self.flush() if sum(map(len, self._tables)) > _HELD_ROWS else []

    def flush(self) -> Batches:
        """Yield a cell for each bucket, and start again."""
        if not self._tables:
            return
        summed = sum_frequencies(self._tables)
        self._tables = []
        buckets = _sum_bytes(summed["word"].combine_chunks()) % self._buckets
        for bucket in range(self._buckets):
            # Every task sends most of the common words, so these are the bulk of the shuffle.
            yield make_cell(bucket, summed.filter(buckets == bucket), self._documents, "zstd")
            self._documents = 0


class SummedFrequencies:
    """The sums of what `PartialSums` gave. As a context manager, it releases its cache."""

    def __init__(self, cells: Dataset, buckets: int, top: int):
        """Sum cells of so many buckets, and fetch at least the `top` most frequent words."""
        together = cells.between("bucket", 0, buckets).shuffle("bucket")
        limits = _Limits(whole=DRIVER_ROWS // buckets, top=top)
        self._cached = together.map(_merge_bucket, _MERGED, limits).cache()
        try:
            rows = self._cached.select(_MERGED.names[:-1]).collect().to_pydict()
        except BaseException:
            self._cached.release()
            raise
        self.documents = sum(rows["documents"])
        self._is_all_sent = all(rows["is_all"])
        self._sent = _join_cells(rows["sent"])
        self.top = take_most_frequent(self._sent, top)

    def __enter__(self) -> "SummedFrequencies":
        return self

    def __exit__(self, *_: object) -> None:
        self._cached.release()

    def apply(self, function: Callable[[pa.Table], pa.Table]) -> pa.Table:
        """Apply a function to the (word, df) of each share of the words, and join the results."""
        if self._is_all_sent:
            return function(self._sent)

        def run(batches: Batches, _: None) -> Batches:
            for batch in batches:
                for cell in batch["cell"]:
                    yield make_cell(0, function(table_from_bytes(cell.as_buffer())))

        results = self._cached.select(["cell"]).map(run, CELLS).collect()
        return _join_cells(results["cell"].to_pylist())


class _Limits(NamedTuple):
    whole: int  # A task sends the driver all its words if they are no more than this,
    top: int  # and otherwise this many.


def _merge_bucket(batches: Batches, limits: _Limits) -> Batches:
    documents = 0
    tables = []
    for batch in batches:
        documents += pc.sum(batch["documents"]).as_py() or 0
        for cell in batch["cell"]:
            tables.append(table_from_bytes(cell.as_buffer()))
            if sum(map(len, tables[1:])) > max(_HELD_ROWS, len(tables[0])):
                tables = [sum_frequencies(tables)]
    if tables:
        summed = sum_frequencies(tables)
        is_all = len(summed) <= limits.whole
        sent = summed if is_all else take_most_frequent(summed, limits.top)
        row = [documents, is_all, table_to_bytes(sent), table_to_bytes(summed)]
        yield pa.record_batch([[value] for value in row], schema=_MERGED)


def _join_cells(cells: Iterable[bytes]) -> pa.Table:
    empty = pa.schema({"word": pa.large_string(), "df": pa.int64()}).empty_table()
    return pa.concat_tables([table_from_bytes(cell) for cell in cells] or [empty])


def _sum_bytes(words: pa.Array) -> np.ndarray:
    """Return a cheap hash of each word. No word is empty."""
    if len(words) == 0:
        return np.zeros(0, np.int64)
    content, bounds = view_bytes(words)
    return np.add.reduceat(content, bounds[:-1], dtype=np.int64)
