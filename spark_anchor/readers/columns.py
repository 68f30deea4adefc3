"""Choose the columns of text and of ids, from an Arrow schema and a sample of rows."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from spark_anchor.corpus.documents import classify_column
from spark_anchor.corpus.vectors import is_vector
from spark_anchor.errors import InputError, suggestion
from spark_anchor.readers.columnar import as_in_spark
from spark_anchor.readers.header import TEXT_NAMES
from spark_anchor.readers.records import HIDDEN
from spark_anchor.runtime.progress import log
from spark_anchor.text.segmenters import HAN, KANA

SAMPLE_ROWS = 500
SAMPLE_CHARACTERS = 5_000
_CLEAR_LEAD = 2  # a column with this many times the words of any other is the text
_WORD = rf"[{HAN}{KANA}]{{1,2}}|(?<!\S)\W?[^\W\d_]{{2}}[^\s/@\d{HAN}{KANA}]*"
_CODE = re.compile(r"https?://\S+|[\d\W]+|(?=[!-~]*[\d/@_])[!-~]+")


class Field(NamedTuple):
    """A column, or a field of a struct."""

    path: tuple[str, ...]
    type: pa.DataType

    @property
    def kind(self) -> str | None:
        return classify_column(self.type)


Sample = Callable[[list[Field]], list[list[str | None]]]  # the first rows of each, as text


def visible(names: Iterable[str]) -> list[str]:
    return [name for name in names if name not in HIDDEN]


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


def kept_columns(asked: Iterable[str] | None, columns: list[str], id_column: str) -> list[str]:
    """Those that --keep-cols names, and the id."""
    if asked is None:
        return columns
    names = [name for text in asked for name in ([text] if text in columns else text.split(","))]
    kept = [find_column(name, columns, "--keep-cols") for name in names if name.strip()]
    return list(dict.fromkeys(kept if id_column in kept else [id_column, *kept]))


def mixed_columns(schemas: Iterable[pa.Schema]) -> set[str]:
    """Lower-case names of those with several types. They become text, which loses nothing."""
    first: dict[str, pa.DataType] = {}
    mixed = set()
    for field in (field for schema in schemas for field in schema):
        if (other := first.setdefault(field.name.lower(), own := as_in_spark(field.type))) != own:
            if any(pa.types.is_list(kind) or is_vector(kind) for kind in (other, field.type)):
                raise InputError(
                    f"Column {field.name!r} is {other} in one input and {field.type} in another. "
                    "Give inputs whose columns agree."
                )
            mixed.add(field.name.lower())
    return mixed


def text_fields(
    schema: pa.Schema, asked: tuple[str, ...] | None, reserved: list[str], sample: Sample
) -> list[Field]:
    """Those to model: one of counts, or any number that can be joined. None is `reserved`."""
    fields = {".".join(f.path): f for f in _fields(schema, ()) if f.path[0] not in HIDDEN}
    if not asked:
        taken = set(map(str.lower, reserved))
        name = _detected({n: f for n, f in fields.items() if n.lower() not in taken}, sample)
        if len(fields) > 1:
            log.info(f"  The documents are in column {name!r}")
        return [fields[name]]
    chosen = [fields[find_column(name, list(fields), "--text-col")] for name in asked]
    kinds = [field.kind for field in chosen]
    for field in chosen if kinds != ["counts"] else ():
        is_among_texts = "text" in kinds and not pa.types.is_nested(field.type)
        if not (field.kind in ("text", "tokens") or field.type == pa.binary() or is_among_texts):
            raise InputError(
                f"Column {'.'.join(field.path)!r} is of type {str(field.type)[:80]}. Give "
                "--text-col columns of text or of token lists, or one of count Vectors."
            )
    return chosen


def choose_text_column(samples: dict[str, list[str | None]]) -> str:
    """Never one that is constant, or URLs or ids. A repeated value counts once."""
    unfit = {name: why for name, texts in samples.items() if (why := _why_no_text(texts))}
    fit = [name for name in samples if name not in unfit]
    if not fit:
        found = "; ".join(f"{name!r} {why}" for name, why in list(unfit.items())[:10])
        raise InputError(f"No column seems to hold the text: {found}. Name one with --text-col.")
    if named := [name for name in fit if name.lower() == "text" or len(fit) == 1]:
        return named[0]
    words = {
        name: sum(len(re.findall(_WORD, text or "")) for text in set(texts)) / len(texts)
        for name, texts in samples.items()
        if name in fit
    }
    ranked = sorted(words, key=words.__getitem__, reverse=True)
    rivals = [name for name in ranked if words[name] * _CLEAR_LEAD > words[ranked[0]]]
    usual = [name for name in rivals or ranked if name.lower() in TEXT_NAMES]
    if len(rivals) == 1 or len(usual) == 1:
        return (usual or rivals)[0]
    candidates = ", ".join(f"{name!r} ({words[name]:.0f} words a row)" for name in rivals or ranked)
    raise InputError(
        f"Cannot tell which column holds the text: {candidates}. Name it with --text-col; repeat "
        "that option to join columns."
    )


def _why_no_text(texts: list[str | None]) -> str | None:
    present = [text.strip() for text in texts if text and text.strip()]
    if len(present) > 2 and len(set(present)) == 1:
        return "is the same in every row"
    if present and sum(bool(_CODE.fullmatch(text)) for text in present) > 0.9 * len(present):
        return "holds URLs, ids or numbers"
    return None


def _fields(fields: Iterable[pa.Field], above: tuple[str, ...]) -> Iterator[Field]:
    for field in fields:
        yield Field((*above, field.name), field.type)
        if pa.types.is_struct(field.type) and not is_vector(field.type):
            yield from _fields(field.type, (*above, field.name))


def _detected(fields: dict[str, Field], sample: Sample) -> str:
    candidates = [name for name, field in fields.items() if field.kind in ("text", "tokens")]
    vectors = [name for name, field in fields.items() if is_vector(field.type)]
    has_text = "text" in map(str.lower, candidates)
    if len(vectors) == 1 and ((vectors == ["features"] and not has_text) or not candidates):
        return vectors[0]
    nested = [
        f" {name!r} holds lists of records: give one record a line."
        for name, field in fields.items()
        if pa.types.is_list(field.type) and pa.types.is_struct(field.type.value_type)
    ]
    if not candidates:
        found = ", ".join(
            f"{name!r} ({str(field.type).partition('<')[0]})" for name, field in fields.items()
        )
        raise InputError(
            f"No column holds text, token lists or one set of count Vectors, among {found}. "
            f"Check the input, or name a column with --text-col.{''.join(nested)}"
        )
    if len(fields) == 1 or not all(texts := sample([fields[name] for name in candidates])):
        return candidates[-1]  # with no rows there is nothing to model, as the caller will find
    try:
        return choose_text_column(dict(zip(candidates, texts, strict=True)))
    except InputError as error:
        raise InputError(f"{error}{''.join(nested)}") from None
