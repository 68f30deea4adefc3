"""Parse many short lines of JSON at once with PyArrow, where it gives what Python would."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.readers.chats import mend_chat
from spark_anchor.readers.records import distinct_names

FEWEST_LINES = 200  # in a block. Fewer are long ones, which Python parses nearly as fast.
_SAMPLE_LINES = 20
# A fraction is not among them, since its spelling must be kept in case its column is text.
_TYPES = {str: pa.string(), int: pa.int64(), bool: pa.bool_()}
_LARGEST_EXACT = 2**53


def parse_block(lines: list[str]) -> pa.RecordBatch | None:
    """Return a row for each line, if all are flat records like the first few, and else None."""
    import pyarrow.json

    text = "".join(lines)
    is_a_record_a_line = text.count("}\n{") + text.count("}\r\n{") == len(lines) - 1
    if len(lines) < FEWEST_LINES or not is_a_record_a_line:
        return None
    try:
        schema = _find_schema(list(map(json.loads, lines[:_SAMPLE_LINES])))
        if schema is None:
            return None
        content = text.encode()
        table = pyarrow.json.read_json(
            pa.BufferReader(content),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(content) + 1),
            pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except (ValueError, RecursionError):  # The parser of single lines says what is wrong.
        return None
    if len(table) != len(lines) or any(map(_has_long_integers, table.columns)):
        return None
    columns = [
        pa.nulls(len(table)) if column.null_count == len(table) else column.combine_chunks()
        for column in table.columns
    ]
    return pa.record_batch(columns, table.column_names)


def _find_schema(records: list[Any]) -> pa.Schema | None:
    """The types are given to PyArrow, which would otherwise turn some strings into times."""
    if not all(isinstance(record, dict) for record in records):
        return None
    example: dict[str, Any] = {}
    for record in records:
        example |= {key: value for key, value in record.items() if example.get(key) is None}
    kinds = {key: str if value is None else type(value) for key, value in example.items()}
    is_plain = list(kinds) == distinct_names(kinds) and mend_chat(example) is example
    if not kinds or not is_plain or not set(kinds.values()) <= _TYPES.keys():
        return None
    return pa.schema({key: _TYPES[kind] for key, kind in kinds.items()})


def _has_long_integers(column: pa.ChunkedArray) -> bool:
    if column.type != pa.int64():
        return False
    return any(abs(end or 0) > _LARGEST_EXACT for end in pc.min_max(column).as_py().values())
