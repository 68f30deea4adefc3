"""Tables as the bytes of Parquet files."""

from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.parquet as pq


def encode_parquet(tables: Iterable[pa.Table], ascending: Sequence[str] = ()) -> bytes:
    """Return one file with a row group for each table. `ascending` integers are stored as steps."""
    sink = pa.BufferOutputStream()
    writer = None
    for table in tables:
        writer = writer or pq.ParquetWriter(
            sink,
            table.schema,
            compression="zstd",
            use_dictionary=False,
            write_statistics=False,
            column_encoding=dict.fromkeys(ascending, "DELTA_BINARY_PACKED") or None,
        )
        writer.write_table(table)
    assert writer is not None
    writer.close()
    return sink.getvalue().to_pybytes()


def decode_parquet(content: bytes, columns: list[str] | None = None) -> pa.Table:
    """Return a file's table, or these columns of it."""
    return pq.ParquetFile(pa.BufferReader(content)).read(columns)
