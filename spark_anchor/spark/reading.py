"""From paths to a DataFrame of documents."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import reduce
from operator import getitem
from typing import TYPE_CHECKING, Any, cast

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_anchor.corpus.documents import Documents
from spark_anchor.errors import InputError
from spark_anchor.readers.columnar import COLUMNAR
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
from spark_anchor.readers.parsing import PARSERS
from spark_anchor.readers.records import DOCUMENT, NUMBER, PLACE, POSITION, SOURCE, TYPED_CELLS
from spark_anchor.readers.sources import Source
from spark_anchor.readers.table import read_here
from spark_anchor.runtime.progress import log
from spark_anchor.settings.base import checked, strings
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.settings.signatures import takes
from spark_anchor.spark import tables, transport
from spark_anchor.spark.columns import named
from spark_anchor.spark.context import kept, released, task_slots
from spark_anchor.spark.dataset import SparkDataset
from spark_anchor.spark.executors import check_executors
from spark_anchor.spark.files import SessionFiles, session_files
from spark_anchor.spark.jobs import running_jobs
from spark_anchor.spark.sharing import check_inputs_shared
from spark_anchor.spark.tasks import has_few_row_groups
from spark_anchor.spark.udf import arrow_udf
from spark_anchor.spark.where import filtered, wanted_partitions
from spark_anchor.storage.files import ArrowFiles, local_path, scheme

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords

_MODEST_BYTES = 1 << 30
_MOST_SENT = 256 << 20  # bytes of input that the driver reads because Spark cannot


@dataclass(frozen=True)
class DocumentFrame:
    """What `read_documents` gives."""

    frame: DataFrame  # the input's columns, with an id, and then some whose names start with __
    column: str  # the one to model: strings, token lists or count Vectors
    vocabulary: list[str] | None = None  # names the Vectors' indices
    id_column: str = "id"
    width: int | None = None  # how many words a bag-of-words file numbers
    rejected: int = 0
    is_modest: bool = False  # small enough that a shuffle costs little

    @property
    def columns(self) -> list[str]:
        """Those that belong in an output."""
        return visible(self.frame.columns)

    def for_model(self, words: list[str]) -> "DocumentFrame":
        """Match counts to a model's words: by name if they have names, and else by number."""
        if (names := self.to_documents().name_columns(words)) is None:
            return self
        vector = SparkDataset(self.frame).get_column((self.column,))
        spelled = F.lit("\n".join(names))

        def repeated(count: Column, at: Column) -> Column:
            word = F.split(spelled, "\n")[F.coalesce(vector["indices"][at], at)]
            return F.array_repeat(word, count.cast("int"))

        frame = self.frame.withColumn(DOCUMENT, F.flatten(F.transform(vector["values"], repeated)))
        return replace(self, frame=frame, column=DOCUMENT, vocabulary=None, width=None)

    def for_output(self, in_order: bool) -> DataFrame:
        """The rows, with an id in each.

        Sorting puts them in input order and spreads them over the cores, but costs a shuffle.
        """
        frame = self.frame
        own = named(self.id_column).cast("string")
        lacking = own.isNull() | (own == "")
        if not SparkDataset(frame.where(lacking)).is_empty():
            log.info(f"Rows with no {self.id_column!r} get one from their place in the input")
            filled = F.when(lacking, F.concat(F.lit("row-"), PLACE)).otherwise(own)
            frame = frame.withColumn(self.id_column, filled)
        return frame.orderBy(POSITION) if in_order or self.is_modest else frame

    def to_documents(self) -> Documents:
        """Internal: return the frame as documents."""
        rows = SparkDataset(self.frame)
        return Documents(rows, self.column, self.vocabulary, self.id_column, self.width)

    def prepare_output(self, in_order: bool, keep: Iterable[str] | None = None) -> Documents:
        frame = self.for_output(in_order)
        slots = task_slots(self.frame.sparkSession)
        names = kept_columns(keep, self.columns, self.id_column)
        if TYPED_CELLS in frame.columns:
            names = [*names, TYPED_CELLS]
        frame = frame.select(*map(named, names), named(self.column).alias(DOCUMENT))
        if not (in_order or self.is_modest) and has_few_row_groups(frame, slots):
            frame = frame.repartition(slots)
        return replace(self, frame=frame, column=DOCUMENT).to_documents()


@takes(InputSettings)
def read_documents(
    spark: SparkSession,
    inputs: Any,
    settings: InputSettings | None = None,
    **options: "Unpack[keywords.Input]",
) -> DocumentFrame:
    """Read documents on the executors. The whole of a parsed input is checked first.

    Args:
        spark: The session.
        inputs: A file, a folder, a glob, or a list of them.
        settings: The options as one object, in place of keywords.

    Returns:
        An object with the DataFrame as `frame`, the name of the `column` to model, and any
        `vocabulary`.
    """
    paths = list(checked("inputs", strings, inputs))
    settings = settings or InputSettings.from_keywords(options)
    return frame_of(spark, Input(session_files(spark), paths, settings))


def frame_of(spark: SparkSession, input: Input, keep: ExitStack | None = None) -> DocumentFrame:
    """Until `keep` closes, the executors keep the rows that they parse. Else each pass parses."""
    check_executors(spark)
    with running_jobs(spark):
        parts = [part for group in input.groups() for part in _parts(spark, input, *group, keep)]
        mixed = mixed_columns(SparkDataset(part).schema for part in parts)
        for at, part in enumerate(parts):
            if texts := {n: named(n).cast("string") for n in part.columns if n.lower() in mixed}:
                parts[at] = part.withColumns(texts)
        frame = reduce(lambda one, other: one.unionByName(other, allowMissingColumns=True), parts)

        def sample(fields: list[Field]) -> list[list[str | None]]:
            texts = (_as_text(spark, field, "\n").substr(1, SAMPLE_CHARACTERS) for field in fields)
            rows = frame.select(*texts).take(SAMPLE_ROWS)
            return [[row[at] for row in rows] for at in range(len(fields))]

        choice = input.finish(SparkDataset(frame).schema, sample)
    if choice.column == DOCUMENT:
        frame = frame.withColumn(DOCUMENT, _document(spark, choice.fields))
    if choice.id_column is None:
        frame = frame.select(F.col(PLACE).alias("id"), "*")
    are_files = all(source.format in (*PARSERS, *COLUMNAR) for source in input.sources)
    is_modest = are_files and sum(source.size for source in input.sources) < _MODEST_BYTES
    found = choice.column, choice.vocabulary, choice.id_column or "id", input.width
    return DocumentFrame(frame, *found, input.rejected, is_modest)


def _parts(
    spark: SparkSession,
    input: Input,
    sources: list[Source],
    facts: pa.RecordBatch,
    keep: ExitStack | None,
) -> Iterator[DataFrame]:
    """The rows of one group that meet --where, with POSITION and PLACE."""
    format = sources[0].format
    where = input.settings.where
    if format not in (*PARSERS, *COLUMNAR):
        if format != "table":
            _check_shared(spark, sources)
        for source, number in zip(sources, facts[SOURCE].to_pylist(), strict=True):
            yield tables.read_source(spark, input, source, number)
        return
    is_parsed = format in PARSERS
    wanted = list(range(len(sources)))
    if is_parsed and where and (keys := visible(facts.schema.names)):
        wanted = wanted_partitions(spark, facts.select(keys), where) or [0]  # one gives the columns
    weight = sum(sources[at].weight + (bool(scheme(sources[at].path)) << 16) for at in wanted)
    is_small = is_parsed and weight <= transport.SMALL_BYTES
    seen: dict[str, bool] = {}
    there = [at for at in wanted if not is_small and _spark_reads(input, sources[at], seen)]
    here = sorted(set(wanted) - set(there))
    if sum(sources[at].size for at in here) > _MOST_SENT:
        raise InputError(
            f"Spark cannot read {sources[here[0]].path}, and the input is over the "
            f"{_MOST_SENT >> 20} MiB that can be sent to it. Give a path that it reaches, and "
            "unpacked Parquet or ORC files whose names do not start with _ or a dot."
        )
    _check_shared(spark, [sources[at] for at in there])
    for chosen in filter(None, [here, there]):
        group = [sources[at] for at in chosen], facts.take(chosen)
        if chosen is here:
            rows = transport.uploaded(spark, read_here(input, *group))
        elif is_parsed:
            rows = transport.parsed(spark, input, *group)
            if keep:
                keep.callback(released, kept(rows, StorageLevel.DISK_ONLY))
        else:
            yield from tables.read_columnar(spark, input, *group)
            continue
        rows = rows.select("*", tables.position(F.col(SOURCE), F.col(NUMBER))).drop(SOURCE, NUMBER)
        yield filtered(rows, where, cells_are_text=is_parsed)


def _check_shared(spark: SparkSession, sources: list[Source]) -> None:
    """Sources have their full names by now, so a plain path is on the driver's disk."""
    paths = dict.fromkeys(source.path for source in sources if scheme(source.path) in ("", "file"))
    local = (local_path(ArrowFiles(), path) for path in paths)
    check_inputs_shared(spark, [path for path in local if path and os.path.exists(path)])


def _spark_reads(input: Input, source: Source, seen: dict[str, bool]) -> bool:
    """A Connect server may lack this disk. One file answers for its whole folder, in `seen`."""
    is_listed = source.size and not source.path.rpartition("/")[2].startswith(("_", "."))
    if source.format in COLUMNAR and (source.member or not is_listed):
        return False
    if scheme(source.path):
        return bool(is_listed)
    folder = source.folder or source.path.rpartition("/")[0] if is_listed else source.path
    if folder not in seen:
        seen[folder] = cast(SessionFiles, input.storage.files).is_shared(source.path)
    return seen[folder]


def _document(spark: SparkSession, fields: list[Field]) -> Column:
    if len(fields) == 1 and fields[0].kind:
        return _values(spark, fields[0])
    if all(field.kind == "tokens" for field in fields):
        return F.concat(*(F.coalesce(_values(spark, field), F.array()) for field in fields))
    return F.concat_ws("\n", *(_as_text(spark, field) for field in fields))


def _values(spark: SparkSession, field: Field) -> Column:
    values = reduce(getitem, field.path[1:], named(field.path[0]))
    if not field.is_nested:
        return values
    # The values travel as JSON, since a UDF cannot take every nested type.
    as_json = F.to_json(F.struct(values.alias("value")))
    return arrow_udf(spark, _gather, pa.schema({"text": pa.string()}))(as_json)["text"]


def _gather(cells: pa.Array) -> pa.Table:
    values = (json.loads(cell).get("value") for cell in cells.to_pylist())
    return pa.table({"text": gather_texts(values)})


def _as_text(spark: SparkSession, field: Field, separator: str = " ") -> Column:
    values = _values(spark, field)
    return F.array_join(values, separator) if field.kind == "tokens" else values.cast("string")
