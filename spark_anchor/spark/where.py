"""Apply --where."""

import re
from contextlib import suppress

import pyarrow as pa
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StringType

from spark_anchor.errors import InputError
from spark_anchor.readers.columns import visible
from spark_anchor.runtime.progress import log
from spark_anchor.spark.columns import named
from spark_anchor.spark.failures import errors_unlogged, first_sentence

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`"""
_RANDOM = re.compile(r"(?i)\b(rand\w*|uniform|uuid|shuffle|monotonically_increasing_id)\s*\(")


def filtered(frame: DataFrame, where: str | None, *, cells_are_text: bool = False) -> DataFrame:
    if not where:
        return frame
    try:
        with errors_unlogged():
            kept = frame.where(where)
            kept.schema  # noqa: B018 - under Spark Connect, this is what checks the condition
            if not cells_are_text:
                return kept
            kept = _with_decimals_as_numbers(frame, where)
            rows = kept.count()  # a cell that will not cast must fail now, and by name
    except PySparkException as error:
        if InputError.__name__ in str(error):
            raise
        columns = ", ".join(visible(frame.columns))
        reason = re.sub(r"'__\w+'(, )?", "", first_sentence(error))
        raise InputError(
            f"Cannot apply --where {where!r}: {reason} Write a Spark SQL condition, with text in "
            f"single quotes, on the columns {columns}."
        ) from None
    log.info(f"  Rows that meet --where: {rows:,}")
    return kept


def wanted_partitions(spark: SparkSession, table: pa.RecordBatch, where: str) -> list[int]:
    """The files that can hold wanted rows, by those parts of `where` that need no other column."""
    rows = [tuple(row.values()) for row in table.to_pylist()]
    distinct = list(dict.fromkeys(rows))
    frame = spark.createDataFrame(distinct, from_arrow_schema(table.schema))
    for condition in conjuncts(where):
        with errors_unlogged(), suppress(AnalysisException):
            narrowed = frame.where(condition)
            narrowed.schema  # noqa: B018
            frame = narrowed if not _RANDOM.search(re.sub(_QUOTED, "", condition)) else frame
    wanted = set(distinct)
    with errors_unlogged(), suppress(PySparkException):  # `filtered` will explain it
        wanted = set(map(tuple, frame.collect()))
    return [at for at, row in enumerate(rows) if row in wanted]


def conjuncts(where: str) -> list[str]:
    """Split at the ANDs that bind the whole condition."""
    parts = []
    start = 0
    depth = 0
    is_between = False
    for token in re.finditer(rf"{_QUOTED}|--|/\*|[()]|\w+", where):
        word = token[0].lower()
        depth += (word in ("(", "case")) - (word in (")", "end"))
        if word in ("--", "/*") or (depth == 0 and word == "or"):
            return [where]
        if depth == 0 and word == "and" and not is_between:
            parts.append(where[start : token.start()].strip())
            start = token.end()
        elif depth == 0 and word in ("between", "and"):
            is_between = word == "between"
    return [*parts, where[start:].strip()]


def _with_decimals_as_numbers(frame: DataFrame, where: str) -> DataFrame:
    """In `score > 3`, Spark casts "3.5" to an integer: version 3 drops the half, and 4 fails."""
    names = [
        field.name
        for field in frame.schema
        if isinstance(field.dataType, StringType) and field.name.lower() in where.lower()
    ]
    if not names:
        return frame.where(where)
    tests = [
        F.every(F.trim(named(name)).rlike(r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"))
        & F.some(named(name).contains("."))
        for name in names
    ]
    decimal = [
        name for name, found in zip(names, frame.agg(*tests).collect()[0], strict=True) if found
    ]
    if not decimal:
        return frame.where(where)
    written = {name: f"__written_{at}" for at, name in enumerate(decimal)}
    typed = frame.withColumns({copy: named(name) for name, copy in written.items()})
    typed = typed.withColumns({name: named(name).cast("double") for name in decimal})
    return typed.where(where).select(*(named(written.get(n, n)).alias(n) for n in frame.columns))
