"""Parquet and ORC by PyArrow, with the types and ids that Spark's own readers give."""

import hashlib
import json
import re
from collections import Counter
from typing import IO

import pyarrow as pa

from spark_anchor.dataset.pandas_types import plain_table
from spark_anchor.errors import InputError

COLUMNAR = ("parquet", "orc")
_AS_IN_SPARK = {
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
    pa.large_string(): pa.string(),
    pa.string_view(): pa.string(),
    pa.large_binary(): pa.binary(),
    pa.null(): pa.int32(),
    **{pa.duration(unit): pa.int64() for unit in ("s", "ms", "us", "ns")},
}


def read_columnar(stream: IO[bytes], format: str, name: str) -> pa.Table:
    import pyarrow.orc
    import pyarrow.parquet

    try:
        if format == "orc":
            table = pyarrow.orc.ORCFile(stream).read()
            instants = table.column_names
        else:
            file = pyarrow.parquet.ParquetFile(stream, coerce_int96_timestamp_unit="us")
            table = file.read()
            instants = [column.path for column in file.schema if column.physical_type == "INT96"]
    except (pa.ArrowException, OSError):
        raise InputError(
            f"{name} is not a whole {format.title()} file. Get a new copy, or check --format."
        ) from None
    table = plain_table(table)
    kinds = [as_in_spark(field.type, field.name in instants) for field in table.schema]
    columns = [one.cast(kind, safe=False) for one, kind in zip(table.columns, kinds, strict=True)]
    return pa.table(columns, table.column_names)


def hashed_columns(schema: pa.Schema) -> list[str]:
    """Those that give an ORC row its id: Python and Spark write them as the same JSON."""
    alike = pa.string(), pa.list_(pa.string()), pa.bool_(), pa.date32()
    return [f.name for f in schema if as_in_spark(f.type) in alike or pa.types.is_integer(f.type)]


def places_by_content(table: pa.Table) -> pa.Array:
    """Spark cannot number the rows of ORC, so an id is a hash. Copies get -2, -3 and so on."""
    places = []
    seen = Counter[str]()
    for row in table.select(hashed_columns(table.schema)).to_pylist():
        present = {name: value for name, value in row.items() if value is not None}
        text = json.dumps(present, ensure_ascii=False, separators=(",", ":"), default=str)
        text = re.sub(r"\\(\\|u(....))", lambda m: f"\\u{m[2].upper()}" if m[2] else m[0], text)
        seen[digest := hashlib.sha256(text.encode()).hexdigest()[:20]] += 1
        places.append(digest if seen[digest] == 1 else f"{digest}-{seen[digest]}")
    return pa.array(places, pa.string())


def as_in_spark(kind: pa.DataType, is_instant: bool = False) -> pa.DataType:
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", "UTC" if kind.tz or is_instant else None)
    if pa.types.is_dictionary(kind):
        return as_in_spark(kind.value_type)
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return pa.list_(as_in_spark(kind.value_type)) if not pa.types.is_map(kind) else kind
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, as_in_spark(field.type)) for field in kind])
    return _AS_IN_SPARK.get(kind, kind)
