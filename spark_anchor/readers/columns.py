"""Find the columns of text and of ids."""

from collections.abc import Iterator

from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, AtomicType, DataType, StringType, StructType

from spark_anchor.errors import InputError, suggestion
from spark_anchor.readers.choice import choose_text_column
from spark_anchor.readers.parts import DOCUMENT, HIDDEN, Part
from spark_anchor.runtime.progress import log
from spark_anchor.spark.columns import named

_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 500, 5_000

Fields = dict[str, tuple[Column, DataType]]  # with the fields of structs, as "user.name"


def visible(frame: DataFrame) -> list[str]:
    return [name for name in frame.columns if name not in HIDDEN]


def find_column(name: str, columns: list[str], option: str) -> str:
    """In any letter case, as Spark has it."""
    for column in sorted(columns, key=lambda column: column != name):
        if column.lower() == name.strip().lower() or column == name:
            return column
    listed = ", ".join(columns[:40]) + (", ..." if len(columns) > 40 else "")
    raise InputError(
        f"{option} names {name!r}, which the input lacks.{suggestion(name, columns)} "
        f"Its columns are {listed}."
    )


def with_documents(
    frame: DataFrame, parts: list[Part], asked: tuple[str, ...] | None, id_column: str | None
) -> tuple[DataFrame, str]:
    """Return the frame and its column to model, which is added if it has to be made."""
    fields = dict(_fields(StructType([f for f in frame.schema if f.name not in HIDDEN]), None, ""))
    if asked:
        names = [find_column(name, list(fields), "--text-col") for name in asked]
    else:
        names = [_detected(frame, fields, id_column)]
        if len(fields) > 1:
            log.info(f"  The documents are in column {names[0]!r}")
    _require_everywhere(names, parts)

    kinds = [_kind(fields[name][1]) for name in names]
    if len(names) == 1 and kinds[0] and names[0] in frame.columns:
        return frame, names[0]
    columns = [fields[name][0] for name in names]
    if set(kinds) == {"tokens"}:
        joined = F.concat(*(F.coalesce(column, F.array()) for column in columns))
    elif kinds == ["counts"]:
        joined = columns[0]
    else:
        for name, kind in zip(names, kinds, strict=True):
            is_bytes = fields[name][1].typeName() == "binary"
            is_among_texts = "text" in kinds and isinstance(fields[name][1], AtomicType)
            if kind not in ("text", "tokens") and not is_bytes and not is_among_texts:
                raise InputError(
                    f"Column {name!r} is of type {fields[name][1].simpleString()[:80]}. Give "
                    "--text-col columns of text or of token lists, or one of count Vectors."
                )
        texts = [
            F.array_join(column, " ") if kind == "tokens" else column.cast("string")
            for column, kind in zip(columns, kinds, strict=True)
        ]
        joined = F.concat_ws("\n", *texts)
    return frame.withColumn(DOCUMENT, joined), DOCUMENT


def _fields(
    schema: StructType, parent: Column | None, prefix: str
) -> Iterator[tuple[str, tuple[Column, DataType]]]:
    for field in schema:
        column = named(field.name) if parent is None else parent[field.name]
        yield prefix + field.name, (column, field.dataType)
        if isinstance(field.dataType, StructType):
            yield from _fields(field.dataType, column, f"{prefix}{field.name}.")


def _kind(kind: DataType) -> str | None:
    if isinstance(kind, ArrayType):
        numbers = kind.elementType.typeName() in ("float", "double")
        return (
            "tokens" if isinstance(kind.elementType, StringType) else "counts" if numbers else None
        )
    return (
        "text"
        if isinstance(kind, StringType)
        else "counts"
        if isinstance(kind, VectorUDT)
        else None
    )


def _detected(frame: DataFrame, fields: Fields, id_column: str | None) -> str:
    kinds = {name: _kind(kind) for name, (_, kind) in fields.items() if name != id_column}
    candidates = [name for name, kind in kinds.items() if kind in ("text", "tokens")]
    vectors = [name for name in kinds if isinstance(fields[name][1], VectorUDT)]
    for name in candidates:
        if name.lower() == "text":
            return name
    if len(vectors) == 1 and (vectors == ["features"] or not candidates):
        return vectors[0]
    if not candidates:
        found = ", ".join(f"{name} ({kind.typeName()})" for name, (_, kind) in fields.items())
        raise InputError(
            f"No column holds text, token lists or one set of count Vectors, among {found}. "
            "Check the input, or name a column with --text-col."
        )
    if len(candidates) == 1:
        return candidates[0]
    texts = [
        fields[name][0] if kinds[name] == "text" else F.array_join(fields[name][0], " ")
        for name in candidates
    ]
    rows = frame.select(*(text.substr(1, _SAMPLE_CHARACTERS) for text in texts)).take(_SAMPLE_ROWS)
    if not rows:
        return candidates[-1]  # there is nothing to model, which the caller will find
    return choose_text_column(
        dict(zip(candidates, map(list, zip(*rows, strict=True)), strict=True))
    )


def _require_everywhere(names: list[str], parts: list[Part]) -> None:
    """A file whose text is under another name would give empty documents, in silence."""
    wanted = {part for name in names for part in (name.lower(), name.lower().split(".")[0])}
    for part in parts:
        layouts = part.layouts or {frozenset(map(str.lower, part.frame.columns)): part.name}
        for columns, file in layouts.items():
            if not columns & wanted and visible(part.frame):
                own = ", ".join(sorted(columns - set(HIDDEN)))
                raise InputError(
                    f"{file} has no column {names[0]!r}, only {own}. Rename its column of text, "
                    "or give --text-col once for each name."
                )
