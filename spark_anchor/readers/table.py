"""Read an input into one Arrow table, with no JVM."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.documents import Documents
from spark_anchor.dataset.local import LocalDataset
from spark_anchor.errors import InputError
from spark_anchor.readers.bags import gathered
from spark_anchor.readers.columnar import COLUMNAR, places_by_content, read_columnar
from spark_anchor.readers.columns import (
    SAMPLE_CHARACTERS,
    SAMPLE_ROWS,
    Field,
    kept_columns,
    mixed_columns,
    visible,
)
from spark_anchor.readers.inputs import Input
from spark_anchor.readers.nested import gather_texts
from spark_anchor.readers.parsing import Piece, Survey
from spark_anchor.readers.records import DOCUMENT, NUMBER, PLACE, SOURCE, TYPED_CELLS
from spark_anchor.readers.sources import Source
from spark_anchor.runtime.progress import log
from spark_anchor.settings.base import checked, strings
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.settings.signatures import takes
from spark_anchor.storage.files import ArrowFiles

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords

_GATHERED_ROWS = 5_000  # that are Python objects at one time


@dataclass(frozen=True)
class DocumentTable:
    """What `read_table` gives."""

    table: pa.Table  # the input's columns with an id, and `column` if it had to be made
    column: str  # the one to model: strings, token lists or count vectors
    vocabulary: list[str] | None = None  # names the vectors' indices
    id_column: str = "id"
    width: int | None = None  # how many words a bag-of-words file numbers
    rejected: int = 0
    _places: pa.ChunkedArray = field(default=None, repr=False)
    _typed_cells: pa.ChunkedArray | None = field(default=None, repr=False)

    def to_documents(self) -> Documents:
        """Internal: return the table as documents."""
        rows = LocalDataset.of(self.table)
        return Documents(rows, self.column, self.vocabulary, self.id_column, self.width)

    def prepare_output(self, in_order: bool, keep: Iterable[str] | None = None) -> Documents:
        """With an id in each row, and the documents as DOCUMENT. They are always in order."""
        table = self.table
        name = self.id_column
        if not pa.types.is_nested(table[name].type):
            ids = table[name].cast("string")
            if pc.any(lacking := pc.equal(ids, "").fill_null(True)).as_py():
                log.info(f"Rows with no {name!r} get one from their place in the input")
                ids = pc.if_else(lacking, _joined(["row", self._places], "-"), ids)
                table = table.set_column(table.column_names.index(name), name, ids)
        kept = {own: table[own] for own in kept_columns(keep, visible(table.column_names), name)}
        if self._typed_cells is not None:
            kept[TYPED_CELLS] = self._typed_cells
        table = pa.table(kept | {DOCUMENT: table[self.column]})
        return replace(self, table=table, column=DOCUMENT).to_documents()


@takes(InputSettings)
def read_table(path: Any, **options: "Unpack[keywords.Input]") -> DocumentTable:
    """Read documents into memory, with no Spark.

    Args:
        path: A file, a folder, a glob, or a list of them.

    Returns:
        An object with the Arrow `table`, the name of the `column` to model, and any `vocabulary`.
    """
    paths = list(checked("path", strings, path))
    return table_of(Input(ArrowFiles(), paths, InputSettings.from_keywords(options)))


def table_of(input: Input) -> DocumentTable:
    if what := input.needs_spark():
        raise InputError(f"Only Spark can read {what}. Use --engine spark, or read_documents.")
    table = _union([read_here(input, *group) for group in input.groups()])

    def sample(fields: list[Field]) -> list[list[str | None]]:
        texts = (_as_text(_values(table[:SAMPLE_ROWS], field), "\n") for field in fields)
        return [list(map(_shorten, one.cast(pa.binary()).to_pylist())) for one in texts]

    choice = input.finish(table.schema, sample)
    columns = {name: table[name] for name in visible(table.column_names)}
    if choice.column == DOCUMENT:
        columns[DOCUMENT] = _document(table, choice.fields)
    return DocumentTable(
        pa.table(columns if choice.id_column else {"id": table[PLACE]} | columns),
        choice.column,
        choice.vocabulary,
        choice.id_column or "id",
        input.width,
        input.rejected,
        table[PLACE],
        table[TYPED_CELLS] if TYPED_CELLS in table.column_names else None,
    )


def read_here(input: Input, sources: list[Source], facts: pa.RecordBatch) -> pa.Table:
    """The rows of one of the input's groups, each with its SOURCE, NUMBER and PLACE."""
    if sources[0].format in COLUMNAR:
        return _columnar(input, sources, facts)
    plan = input.plan(sources)
    survey = Survey()
    streams = plan.streams(map(Piece, range(len(sources))), input.storage.open)
    chunks = list(plan.chunks(streams, survey))[::-1]
    layout = input.accept(plan, survey, facts, plan.rejects(survey, {}))
    batches = [layout.batch(chunks.pop()) for _ in range(len(chunks))]  # frees each when it is done
    table = pa.Table.from_batches(batches, layout.schema)
    return gathered(table, layout.width) if layout.is_matrix else table


def _columnar(input: Input, sources: list[Source], facts: pa.RecordBatch) -> pa.Table:
    input.announce(sources)
    tables = []
    for at, source in enumerate(sources):
        with input.storage.opened(source) as stream:
            table = read_columnar(stream, source.format, source.name)
        columns = dict(zip(table.column_names, table.columns, strict=True))
        for name in (PLACE, SOURCE, *source.partition):
            columns[name] = pa.repeat(facts[name][at], len(table))
        columns[NUMBER] = pa.array(np.arange(1, len(table) + 1))
        columns[PLACE] = _joined([columns[PLACE], columns[NUMBER].cast("string")], "")
        input.add_layout(list(columns), source.name)
        tables.append(pa.table(columns))
    table = _union(tables)
    partitions = [name for name in visible(facts.schema.names) if name in table.column_names]
    table = table.select(
        [name for name in table.column_names if name not in partitions] + partitions
    )
    if sources[0].format == "orc":
        places = places_by_content(table.select(visible(table.column_names)))
        return table.drop_columns(PLACE).append_column(PLACE, places)
    return table


def _union(tables: list[pa.Table]) -> pa.Table:
    """Columns are matched by name, in any letter case."""
    mixed = mixed_columns(table.schema for table in tables)
    names = dict[str, str]()
    alike = []
    for table in tables:
        own = [names.setdefault(name.lower(), name) for name in table.column_names]
        columns = [
            _as_text(table[at]) if n.lower() in mixed else table[at] for at, n in enumerate(own)
        ]
        alike.append(pa.table(columns, own))
    return pa.concat_tables(alike, promote_options="default")


def _document(table: pa.Table, fields: list[Field]) -> pa.ChunkedArray:
    columns = [_values(table, field) for field in fields]
    if len(fields) == 1 and fields[0].kind:
        return columns[0]
    if all(field.kind == "tokens" for field in fields):
        rows = zip(*(column.to_pylist() for column in columns), strict=True)
        return pa.array(
            [[t for tokens in row for t in tokens or ()] for row in rows], fields[0].type
        )
    return _joined([_as_text(column).fill_null("") for column in columns], "\n")


def _values(table: pa.Table, field: Field) -> pa.ChunkedArray:
    column = table[field.path[0]]
    if field.path[1:]:
        column = pc.struct_field(column, list(field.path[1:]))
    if not field.is_nested:
        return column
    parts = (column[at : at + _GATHERED_ROWS] for at in range(0, len(column), _GATHERED_ROWS))
    return pa.chunked_array([gather_texts(part.to_pylist()) for part in parts], pa.string())


def _as_text(column: pa.ChunkedArray, separator: str = " ") -> pa.ChunkedArray:
    if column.type == pa.list_(pa.string()):
        return pc.binary_join(column, separator)
    if pa.types.is_nested(column.type):
        return pa.array([row and json.dumps(row, default=str) for row in column.to_pylist()])
    return column.cast("string", safe=False)


def _shorten(text: bytes | None) -> str | None:
    """Parquet does not check that its strings are UTF-8, so they come as bytes."""
    return None if text is None else text.decode(errors="replace")[:SAMPLE_CHARACTERS]


def _joined(texts: list[Any], separator: str) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*texts, separator)
