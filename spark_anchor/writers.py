"""Write rows as a Parquet folder, or as one file of CSV, JSON Lines or xlsx.

Tasks encode the rows, on either engine, and a `Sink` puts their bytes in place.
"""

import base64
import codecs
import datetime
import decimal
import io
import json
import re
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, pairwise
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from spark_anchor.corpus.vectors import is_vector
from spark_anchor.dataset.base import Dataset
from spark_anchor.errors import InputError
from spark_anchor.readers.columns import visible
from spark_anchor.readers.records import TYPED_CELLS
from spark_anchor.runtime.progress import log, note
from spark_anchor.sheet import Sheet, SheetValue
from spark_anchor.storage.files import Files, at_once, explained, files_for, overlapping
from spark_anchor.storage.staging import is_half_moved, staged

# Tells our folders from other people's. Parquet readers skip names that start with "_".
MARKER = "_SPARK_ANCHOR"
EXCEL_ROWS = 1_048_576
EXCEL_FIRST_YEAR = 1900
BYTES = "__bytes"  # among the totals: the size of the encoded rows
TALLY = "__tally"  # in a task's last block: the tally of all its rows, as JSON
_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_ONE_FILE = (*_DELIMITERS, ".jsonl", ".ndjson", ".json", ".xlsx")
_NOT_WRITTEN = (".xls", ".ods", ".txt", ".orc", ".gz", ".bz2", ".zip")
_PART_BYTES = 32 << 20
# What a spreadsheet would run. A signed number is harmless, and must stay a number.
_FORMULA = r"^(\s*[-=+@＝＋－＠]|\t)"
_NUMBER = r"^[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?$"
# Apart from tabs and line ends; with the marks that reorder the text around them.
_CONTROL_CODES = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x{9f}\x{202a}-\x{202e}\x{2066}-\x{2069}]"

Reshape = Callable[[pa.Table], pa.Table]


class Wanted(NamedTuple):
    """The columns that are totalled while the rows are written."""

    sums: Sequence[str] = ()
    tallied: Sequence[str] = ()  # The rows are counted for each set of values that these have.


class Totals(Counter[str]):
    """The "rows" and the sums of columns, with the `tally` of the rows by their values."""

    def __init__(self) -> None:
        super().__init__()
        self.tally: Counter[tuple[Any, ...]] = Counter()
        self.unread_parts: list[str] = []  # written files whose rows the tally still lacks

    def count_values(self, table: pa.Table, names: Sequence[str]) -> None:
        """Add these rows to the tally."""
        if names:
            self.tally.update(zip(*(table[name].to_pylist() for name in names), strict=True))

    def add_encoded(self, tally: str | None) -> None:
        """Add the tally that a task has sent with its last block."""
        for values, rows in json.loads(tally or "[]"):
            self.tally[tuple(values)] += rows


class Sink:
    """Brings the bytes to this process, which writes them. Each method returns the totals."""

    def __init__(self, files: Files):
        self.files = files
        self.own_files = files  # shows the files as this process sees them

    def check_reach(self, path: str) -> None:
        """Refuse a path that those who would write the rows cannot reach."""

    def finish_tally(self, totals: Totals, wanted: Wanted) -> None:
        """Tally what could not be tallied on its way, once all rows are known to have arrived."""

    def lines(self, blocks: Dataset, start: bytes, path: str) -> Totals:
        totals = Totals()
        self.files.write(path, chain([start], _contents(blocks, totals)))
        return totals

    def parquet(self, rows: Dataset, wanted: Wanted, path: str) -> Totals:
        totals = Totals()
        run = uuid.uuid4()
        for number, part in enumerate(_contents(_encoded(rows, _parquet, wanted), totals)):
            self.files.write(f"{path}/part-{number:05}-{run}.parquet", part)
        if not totals["rows"]:
            self.files.write(f"{path}/part-00000-{run}.parquet", _parquet(_no_rows(rows)))
        return totals


def is_one_file(path: str) -> bool:
    return _suffix(path) in _ONE_FILE


def is_workbook(path: str) -> bool:
    return _suffix(path) == ".xlsx"


def check_size(rows: Dataset, path: str) -> None:
    """Refuse too many rows for a workbook. Ask before adding columns, so that it costs little."""
    if not is_workbook(path):
        return
    totals = {"rows": np.zeros(1)}
    rows.select({"one": rows.schema.names[0]}).reduce(_count, None, totals)
    if totals["rows"][0] >= EXCEL_ROWS:
        raise InputError(
            f"There are {int(totals['rows'][0]):,} rows, and a sheet holds {EXCEL_ROWS - 1:,}. End "
            "--output in .csv or .parquet, or choose rows with --where."
        )


def check_output(path: str, inputs: Iterable[str], overwrite: bool) -> None:
    """Refuse an output that would destroy something, before any work is done."""
    if _suffix(path) in _NOT_WRITTEN:
        raise InputError(
            f"Cannot write {_suffix(path)} files. End --output in .xlsx, .csv, .tsv "
            "or .jsonl for one file, or in .parquet for a Parquet folder."
        )
    files = files_for(path)
    with explained(f"Cannot write {path}"):
        if source := overlapping(files, path, inputs):
            raise InputError(
                f"--output {path} overlaps the input {source}. Write to a place outside the input."
            )
        kind = files.kind(path)
        names = files.names(path) if kind == "folder" else []
        is_whole = kind == "file" or (bool(names) and not is_half_moved(files, path))
    ours = MARKER in names and all(name.startswith(("part-", "_", ".")) for name in names)
    if names and not ours:
        raise InputError(
            f"--output {path} is a folder with files that transform did not write, so it is "
            "never replaced. Choose another path."
        )
    if is_whole and not overwrite:
        raise InputError(f"{path} already exists. Add --overwrite, or choose another --output.")


def write_rows(
    rows: Dataset,
    path: str,
    *,
    overwrite: bool,
    sums: Sequence[str] = (),
    tallied: Sequence[str] = (),
    for_sheet: Reshape = lambda table: table,
    sink: Sink | None = None,
) -> Totals:
    """Write the rows in their order. Return how many "rows" there were, and the columns' `sums`.

    The sum of a column of text is how many cells are filled. The readers' own columns are left
    out. `for_sheet` rearranges the others for a spreadsheet.
    """
    check_output(path, [], overwrite)
    sink = sink or Sink(files_for(path))
    wanted = Wanted(sums, tallied)
    delimiter = _DELIMITERS.get(_suffix(path))
    sink.check_reach(path)
    with staged(sink.files, path) as new:
        if delimiter:
            names = for_sheet(_no_rows(rows)).column_names
            quoted = _csv(pa.table([[name] for name in names], names), delimiter).decode()
            # Without the mark, Excel does not read UTF-8. Names are quoted only where they must be.
            header = re.sub(f'(?<![^{delimiter}])"(\\w+)"(?![^{delimiter}\r])', r"\1", quoted)
            start = codecs.BOM_UTF8 + header.encode()
            blocks = _encoded(rows, lambda table: _csv(for_sheet(table), delimiter), wanted)
            totals = sink.lines(blocks, start, new)
            totals[BYTES] += len(start)
        elif is_workbook(path):
            content, totals = _workbook(rows, for_sheet, wanted)
            sink.files.write(new, content)
        elif is_one_file(path):
            totals = sink.lines(_encoded(rows, _json_lines, wanted), b"", new)
        else:
            totals = sink.parquet(rows, wanted, new)
            sink.files.write(f"{new}/{MARKER}", b"")
        _check_complete(sink.own_files, new, path, totals)
        sink.finish_tally(totals, wanted)
    del totals[BYTES]
    if delimiter and totals["rows"] >= EXCEL_ROWS:
        log.warning(f"Excel shows only {EXCEL_ROWS - 1:,} of the {totals['rows']:,} rows.")
    note("counts", rows=totals["rows"])
    return totals


def _check_complete(files: Files, new: str, path: str, totals: Counter[str]) -> None:
    """Refuse to publish `new` at `path` unless it holds just the rows that were counted."""
    if is_one_file(path):  # its size tells as much as its lines, and needs no second pass
        entry = files.entry(new)
        found = (entry.size or 0) if entry else 0
        expected = totals[BYTES]
        difference = f"{found:,} of their {expected:,} bytes"
    else:
        parts = [f"{new}/{name}" for name in files.names(new) if name.startswith("part-")]
        found = sum(at_once(partial(_count_parquet_rows, files), parts))
        expected = totals["rows"]
        difference = f"{found:,}"
    if found != expected:
        raise InputError(
            f"{totals['rows']:,} rows were counted, but {difference} arrived, so {path} was left "
            "as it was. This happens where each host has a folder of its own at that path. Give "
            "an --output on storage that the driver and all executors share, and run again."
        )


def _count_parquet_rows(files: Files, path: str) -> int:
    with files.open(path) as stream:
        return pq.read_metadata(stream).num_rows


def _total(column: pa.Array) -> int:
    return (pc.count if column.type == pa.string() else pc.sum)(column).as_py() or 0


def _count(batches: Iterable[pa.RecordBatch], _: None) -> Iterator[tuple[str, np.ndarray]]:
    yield "rows", np.array([sum(map(len, batches))], float)


def _workbook(rows: Dataset, for_sheet: Reshape, wanted: Wanted) -> tuple[bytes, Totals]:
    sheet = Sheet(for_sheet(_no_rows(rows)).column_names)
    totals = Totals()
    names = visible(rows.schema.names)
    has_typed_cells = TYPED_CELLS in rows.schema.names
    for batch in rows.select([*names, TYPED_CELLS] if has_typed_cells else names).batches():
        table = for_sheet(pa.Table.from_batches([batch]).select(names))
        totals.update({"rows": len(batch)} | {name: _total(batch[name]) for name in wanted.sums})
        totals.count_values(batch, wanted.tallied)
        typed_cells = batch[TYPED_CELLS].to_pylist() if has_typed_cells else [None] * len(batch)
        values = zip(*map(_sheet_values, table.columns), strict=True)
        for row, typed in zip(values, typed_cells, strict=True):
            sheet.append(row, typed)
    content = sheet.finish()
    totals[BYTES] = len(content)
    return content, totals


def _sheet_values(column: pa.ChunkedArray) -> list[SheetValue]:
    """Numbers, truth values, dates and times keep their types. A time with a zone is in UTC."""
    if pa.types.is_boolean(column.type):
        return column.to_pylist()
    values = _values(_cells(column))
    if pa.types.is_date(column.type):
        return [_parse_time(text, datetime.date) for text in values]
    if pa.types.is_timestamp(column.type):
        return [_parse_time(text, datetime.datetime) for text in values]
    return values


def _parse_time(text: str | None, kind: type[datetime.date]) -> SheetValue:
    """A time outside Excel's calendar stays text."""
    with suppress(ValueError):
        if text and (time := kind.fromisoformat(text.removesuffix("Z"))).year >= EXCEL_FIRST_YEAR:
            return time
    return text


def _no_rows(rows: Dataset) -> pa.Table:
    return rows.schema.empty_table().select(visible(rows.schema.names))


def _encoded(rows: Dataset, encode: Callable[[pa.Table], bytes], wanted: Wanted) -> Dataset:
    """A row for each block of rows: its `content`, its share of the sums, and any TALLY."""
    sums = dict.fromkeys(["rows", BYTES, *wanted.sums], pa.int64())
    schema = pa.schema({"content": pa.binary(), TALLY: pa.string()} | sums)
    names = visible(rows.schema.names)
    most = _PART_BYTES if encode is _parquet else _PART_BYTES // 16

    def task(batches: Iterable[pa.RecordBatch], _: None) -> Iterator[pa.RecordBatch]:
        totals = Totals()
        for table, following in pairwise(chain(_regrouped(batches, most), [None])):
            assert table is not None
            table = table.rename_columns(names)
            totals.count_values(table, wanted.tallied)
            tally = json.dumps(list(totals.tally.items())) if following is None else None
            content = encode(table)
            shares = [len(table), len(content), *(_total(table[name]) for name in wanted.sums)]
            yield pa.record_batch([[cell] for cell in (content, tally, *shares)], schema)

    plain = rows.select({f"c{at}": name for at, name in enumerate(names)})  # Spark fails on a dot
    return plain.map(task, schema)


def _regrouped(batches: Iterable[pa.RecordBatch], most: int) -> Iterator[pa.Table]:
    waiting = []
    size = 0
    for batch in filter(len, batches):
        step = max(1, len(batch) * most // max(1, batch.nbytes))
        for start in range(0, len(batch), step):
            waiting.append(batch.slice(start, step))
            if (size := size + waiting[-1].nbytes) >= most:
                yield pa.Table.from_batches(waiting)
                waiting = []
                size = 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def _contents(blocks: Dataset, totals: Totals) -> Iterator[bytes]:
    for block in (block for batch in blocks.batches() for block in batch.to_pylist()):
        yield block.pop("content")
        totals.add_encoded(block.pop(TALLY))
        totals.update(block)


def _parquet(table: pa.Table) -> bytes:
    metadata = {}
    if any(is_vector(field.type) for field in table.schema):  # else Spark would see a struct
        described = json.dumps(_spark_type(pa.struct(table.schema)))
        metadata["org.apache.spark.sql.parquet.row.metadata"] = described
    pq.write_table(table.replace_schema_metadata(metadata), content := io.BytesIO())
    return content.getvalue()


def _spark_type(kind: pa.DataType) -> Any:
    """As Spark describes it in JSON."""
    if is_vector(kind):
        vector = {"class": "org.apache.spark.ml.linalg.VectorUDT", "sqlType": "void"}
        return {"type": "udt", "pyClass": "pyspark.ml.linalg.VectorUDT", **vector}
    if pa.types.is_struct(kind):
        fields = [{"name": f.name, "type": _spark_type(f.type), "nullable": True} for f in kind]
        return {"type": "struct", "fields": fields}
    if pa.types.is_list(kind):
        return {"type": "array", "elementType": _spark_type(kind.value_type), "containsNull": True}
    if pa.types.is_timestamp(kind):
        return "timestamp" if kind.tz else "timestamp_ntz"
    names = {
        "int8": "byte",
        "int16": "short",
        "int32": "integer",
        "int64": "long",
        "bool": "boolean",
    }
    return names.get(str(kind)) or re.sub(r"128|32\[day\]| ", "", str(kind))


def _csv(table: pa.Table, delimiter: str) -> bytes:
    """Lines that are safe in a spreadsheet and on a terminal."""
    columns = []
    for column in map(_cells, table.columns):
        if column.type == pa.string():
            column = pc.replace_substring_regex(column, _CONTROL_CODES, "\ufffd")
            # Until the rows' ends are CRLF, two control codes stand for the line ends in a cell.
            column = pc.replace_substring(column, "\r\n", "\x01")
            column = pc.replace_substring_regex(column, "[\r\n]", "\x02")
            is_formula = pc.and_not(
                pc.match_substring_regex(column, _FORMULA.replace(r"\s", r"[\s\x01\x02]")),
                pc.match_substring_regex(column, _NUMBER),
            )
            column = pc.if_else(is_formula, pc.binary_join_element_wise("'", column, ""), column)
        columns.append(column)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=delimiter)
    pyarrow.csv.write_csv(pa.table(columns, table.column_names), content := io.BytesIO(), options)
    return content.getvalue().replace(b"\n", b"\r\n").replace(b"\1", b"\r\n").replace(b"\2", b"\n")


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers stay as they are, and all else becomes text."""
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return column
    if pa.types.is_nested(kind):
        return pa.array([v if v is None else _json(v) for v in _values(column)], pa.string())
    if pa.types.is_binary(kind):
        return pa.array([v and v.hex().upper() for v in column.to_pylist()]).cast("string")
    if pa.types.is_timestamp(kind):
        texts = column.cast(pa.timestamp("us", kind.tz and "UTC")).cast("string")
        return pc.replace_substring(texts, ".000000", "")
    return pa.array(_values(column), pa.string()) if kind == pa.string() else column.cast("string")


def _json_lines(table: pa.Table) -> bytes:
    rows = zip(*map(_values, table.columns), strict=True)
    lines = "".join(_json(dict(zip(table.column_names, row, strict=True))) + "\n" for row in rows)
    return re.sub("[\x7f-\x9f]", lambda code: f"\\u{ord(code[0]):04x}", lines).encode()


def _values(column: pa.ChunkedArray) -> list[Any]:
    if column.type == pa.string():  # Spark does not check that its strings are UTF-8
        return [
            v if v is None else v.decode(errors="replace")
            for v in column.cast("binary").to_pylist()
        ]
    if column.type == pa.float32():  # 0.1, and not 0.10000000149
        column = column.cast("string").cast("double")
    return column.to_pylist()


def _json(value: Any) -> str:
    options: dict[str, Any] = {"ensure_ascii": False, "separators": (",", ":"), "default": _plain}
    try:
        return json.dumps(value, allow_nan=False, **options)
    except ValueError:  # JSON has no NaN, so it is written in quotes
        return json.dumps(json.loads(json.dumps(value, **options), parse_constant=str), **options)


def _plain(value: Any) -> Any:
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return value.astimezone(datetime.timezone.utc).isoformat().replace("+00:00", "Z")
    if isinstance(value, decimal.Decimal):
        number = int(value) if value == int(value) else float(value)
        return number if decimal.Decimal(str(number)) == value else str(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()
