"""Tables whose columns have types, and that Spark has no reader for: Arrow and Stata."""

import io
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa

from spark_anchor.dataset.pandas_types import plain_table
from spark_anchor.errors import InputError
from spark_anchor.readers.columnar import as_in_spark
from spark_anchor.readers.records import Parsed, Reading, Rows, distinct_names
from spark_anchor.readers.streams import as_stream, check_expansion, damage_named
from spark_anchor.text.decoding import BLOCK_BYTES
from spark_anchor.text.foreign import explain_foreign

_ARROW_FILE = b"ARROW1\0\0"
_ARROW_STREAM = b"\xff\xff\xff\xff"
ARROW_STARTS = _ARROW_FILE, _ARROW_STREAM
_BATCH_BYTES = 8 << 20


def parse_arrow(reading: Reading) -> Parsed:
    """Yield the rows of an Arrow stream, or of an Arrow file, which Feather also is."""
    name = reading.source.name
    with damage_named(name, pa.ArrowException, ValueError):
        yield from _number_rows(_read_arrow_batches(reading))


def parse_stata(reading: Reading) -> Parsed:
    """Yield the rows of a Stata file, with its value labels in place of their codes."""
    import pandas as pd

    content = reading.read_whole()
    with damage_named(reading.source.name, Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about encodings and labels that it mends
        frame = pd.read_stata(io.BytesIO(content))
        labelled = frame.select_dtypes("category").columns  # a code with no label stays a number
        frame = frame.astype(dict.fromkeys(labelled, "string"))
        table = pa.Table.from_pandas(frame, preserve_index=False)
    yield from _number_rows(table.to_batches())


def _read_arrow_batches(reading: Reading) -> Iterator[pa.RecordBatch]:
    name = reading.source.name
    start = reading.stream.read(BLOCK_BYTES)
    if not start.startswith(ARROW_STARTS):
        what = explain_foreign(start) or "is not an Arrow or Feather file. Check --format."
        raise InputError(f"{name} {what}")
    batches: Iterable[pa.RecordBatch]
    if start.startswith(_ARROW_FILE) and reading.stream.seekable():
        file = pa.ipc.open_file(reading.stream)
        batches = map(file.get_batch, range(file.num_record_batches))
    else:  # A file holds a stream after its padded name, so a packed one needs no seeking.
        rest = iter(lambda: reading.stream.read(BLOCK_BYTES), b"")
        start = start.removeprefix(_ARROW_FILE).lstrip(b"\0")
        batches = pa.ipc.open_stream(as_stream(chain([start], rest)))
    produced = 0
    for batch in batches:
        batch.validate(full=True)  # Arrow trusts a file's offsets, and a wrong one would crash it.
        produced += max(batch.nbytes, len(batch))
        if not reading.source.member:  # whose archive has been measured
            check_expansion(produced, reading.source.size, name)
        yield batch


def _number_rows(batches: Iterable[pa.RecordBatch]) -> Iterator[Rows]:
    """Give the rows the types that Spark has, in batches of a modest size."""
    number = 1
    for batch in filter(len, batches):
        table = plain_table(pa.Table.from_batches([batch]))
        columns = [_cast_as_in_spark(column) for column in table.columns]
        table = pa.table(columns, distinct_names(table.column_names))
        most_rows = max(1, len(table) * _BATCH_BYTES // max(table.nbytes, _BATCH_BYTES))
        for part in table.to_batches(most_rows):
            # Spark 3.5 misreads a batch that is a slice of another.
            yield Rows(number, part.take(np.arange(len(part))))
            number += len(part)


def _cast_as_in_spark(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_null(column.type):  # another file may give it a type
        return column
    if pa.types.is_time(column.type):
        return column.cast(pa.string())
    return column.cast(as_in_spark(column.type), safe=False)
