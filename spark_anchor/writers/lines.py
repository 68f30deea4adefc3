"""Rows as lines of CSV or JSON that are safe in a spreadsheet and on a terminal."""

from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import AtomicType, BinaryType, DataType, NumericType

from spark_anchor.spark.columns import named

EXCEL_CELL, EXCEL_ROWS = 32_767, 1_048_576
# Characters beyond U+FFFF count twice in Excel, and once in Spark.
_WIDE = r"[\x{10000}-\x{10ffff}]"
# What a spreadsheet would run. A signed number is harmless, and must stay a number.
_FORMULA = r"^(?![-+]?\d+([.,]\d+)?([eE][-+]?\d+)?\z)(?=\s*[-=+@＝＋－＠]|\t)"
# Apart from tabs and line ends; with the marks that reorder the text around them.
_CONTROL_CODES = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_UNESCAPED_BY_JSON = range(0x7F, 0xA0)


def json_line(frame: DataFrame) -> Column:
    line = F.to_json(F.struct(*map(named, frame.columns)), {"ignoreNullFields": "false"})
    escaped = reduce(
        lambda text, code: F.replace(text, F.lit(chr(code)), F.lit(f"\\u{code:04x}")),
        _UNESCAPED_BY_JSON,
        line,
    )
    return F.when(line.rlike(r"[\x7f-\x9f]"), escaped).otherwise(line)


def as_text(value: Column, kind: DataType) -> Column:
    if isinstance(kind, BinaryType):
        return F.hex(value)
    if isinstance(kind, AtomicType):
        return value.cast("string")
    # Wrapped, because to_json refuses some types, such as Vector, at the top level.
    wrapped = F.to_json(F.array(value), {"ignoreNullFields": "false"})
    return F.when(value.isNotNull(), wrapped.substr(F.lit(2), F.length(wrapped) - 2))


def too_long(text: Column) -> Column:
    """Excel spills the rest of such a cell into the next rows. One place is kept for a guard."""
    return (F.length(text) > EXCEL_CELL // 2) & (_excel_length(text) >= EXCEL_CELL)


def cell(value: Column, kind: DataType) -> Column:
    text = as_text(value, kind)
    if isinstance(kind, NumericType):
        return F.coalesce(text, F.lit(""))
    wide = _excel_length(text) - F.length(text)
    room = F.greatest(EXCEL_CELL - 2 - wide, F.lit(EXCEL_CELL // 2 - 1))
    text = F.when(too_long(text), F.concat(text.substr(F.lit(1), room), F.lit("…"))).otherwise(text)
    text = F.regexp_replace(text, r"\r(?!\n)", "\n")
    text = F.regexp_replace(text, _CONTROL_CODES, "\ufffd")
    text = F.replace(F.regexp_replace(text, _FORMULA, "'"), F.lit('"'), F.lit('""'))
    return F.coalesce(F.concat(F.lit('"'), text, F.lit('"')), F.lit(""))


def _excel_length(text: Column) -> Column:
    return F.length(F.regexp_replace(text, _WIDE, "xx"))
