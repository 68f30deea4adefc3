"""A whole table as one binary cell, which Spark moves far faster than its rows."""

import pyarrow as pa


def has_cells(schema: pa.Schema) -> bool:
    """Say whether rows hold such cells, which by convention are in a column named "cell"."""
    return any(field.name == "cell" and field.type == pa.binary() for field in schema)


def table_to_bytes(table: pa.Table | pa.RecordBatch, compression: str | None = None) -> bytes:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write(table)
    return sink.getvalue().to_pybytes()


def table_from_bytes(content: bytes | pa.Buffer) -> pa.Table:
    return pa.ipc.open_stream(content).read_all()
