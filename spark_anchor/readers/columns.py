"""Choose the columns of text and of ids, from an Arrow schema and a sample of rows."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from spark_anchor.corpus.documents import classify_column
from spark_anchor.corpus.vectors import is_vector
from spark_anchor.errors import InputError, suggestion
from spark_anchor.readers.columnar import as_in_spark
from spark_anchor.readers.nested import JSON_START
from spark_anchor.readers.records import HIDDEN
from spark_anchor.readers.text_column import WORD, choose_text_column
from spark_anchor.runtime.progress import log

SAMPLE_ROWS = 500
SAMPLE_CHARACTERS = 5_000
_SHORTEST_PASSAGE = 5  # in words. A token may be a phrase, but hardly so long a one.
# UTF-8 that was read as Latin-1 or cp1252: an accented letter, a quotation mark, or Cyrillic.
_MOJIBAKE = re.compile("Ã[\x80-\xbf]|â[\x80€][\x80-\xbf™œ]|([ÐÑ][\x80-\xbf]){2}")


class Field(NamedTuple):
    """A column, or a field of a struct."""

    path: tuple[str, ...]
    type: pa.DataType
    is_nested: bool = False  # its text is gathered from within each value

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def kind(self) -> str | None:
        return "text" if self.is_nested else classify_column(self.type)

    @property
    def holds_text(self) -> bool:
        return self.kind in ("text", "tokens")


# Gives the first rows of each field as text, in which a list has an item on each line.
Sample = Callable[[list[Field]], list[list[str | None]]]
Samples = dict[Field, list[str | None]]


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
    schema: pa.Schema,
    asked: tuple[str, ...] | None,
    reserved: list[str],
    sample: Sample,
    json_paths: Collection[tuple[str, ...]] = (),
) -> list[Field]:
    """Those to model: one of counts, or any number that can be joined. None is `reserved`.

    `json_paths` are the fields that are known to hold some lists or objects as JSON.
    """
    fields = {
        ".".join(field.path): field._replace(is_nested=True)
        if field.path in json_paths or _holds_nested_text(field.type)
        else field
        for field in _fields(schema, ())
        if field.path[0] not in HIDDEN
    }
    if asked:
        chosen = [fields[find_column(name, list(fields), "--text-col")] for name in asked]
        _check_types(chosen)
        samples = _take_samples([field for field in chosen if field.holds_text], sample)
        found = {field.path: field for field in samples}
        chosen = [found.get(field.path, field) for field in chosen]
    else:
        taken = set(map(str.lower, reserved))
        free = {name: field for name, field in fields.items() if name.lower() not in taken}
        field, samples = _detect(free, sample)
        chosen = [field]
        if len(fields) > 1:
            log.info(f"  The documents are in column {field.name!r}")
    for field in chosen:
        if field.is_nested:
            log.info(f"  The passages within each value of {field.name!r} are joined")
        _warn_of_mojibake(field, samples.get(field, []))
    return chosen


def _check_types(chosen: list[Field]) -> None:
    kinds = [field.kind for field in chosen]
    for field in chosen if kinds != ["counts"] else ():
        is_among_texts = "text" in kinds and not pa.types.is_nested(field.type)
        if not (field.holds_text or field.type == pa.binary() or is_among_texts):
            raise InputError(
                f"Column {field.name!r} is of type {str(field.type)[:80]}. Give "
                "--text-col columns of text or of token lists, or one of count Vectors."
            )


def _holds_nested_text(kind: pa.DataType) -> bool:
    """Say whether strings lie deeper in a type than in a list of tokens."""
    return classify_column(kind) is None and _has_strings(kind)


def _has_strings(kind: pa.DataType) -> bool:
    inner = (kind.field(at).type for at in range(kind.num_fields))
    return classify_column(kind) == "text" or any(map(_has_strings, inner))


def _take_samples(fields: list[Field], sample: Sample) -> Samples:
    """Return the first rows of each field, which is marked as nested if they show it to be."""
    if not fields:
        return {}
    samples = dict(zip(fields, sample(fields), strict=True))
    nested = [f._replace(is_nested=True) for f in fields if _looks_nested(f, samples[f])]
    if not nested:
        return samples
    plain = {f: texts for f, texts in samples.items() if f._replace(is_nested=True) not in nested}
    return plain | dict(zip(nested, sample(nested), strict=True))


def _looks_nested(field: Field, texts: list[str | None]) -> bool:
    """Say whether its strings spell JSON, or its lists hold passages and not tokens."""
    present = list(filter(None, texts))
    if field.is_nested:
        return False  # its sample is gathered text already
    if field.kind == "text":
        return 2 * sum(bool(JSON_START.match(text)) for text in present) > len(present)
    items = [item for text in present for item in text.split("\n")]
    passages = [item for item in items if _count_words(item) >= _SHORTEST_PASSAGE]
    return 2 * sum(map(len, passages)) > sum(map(len, items))


def _count_words(text: str) -> int:
    """Spaces tell the words apart, except in Chinese and Japanese."""
    return max(len(text.split()), len(WORD.findall(text)))


def _warn_of_mojibake(field: Field, texts: list[str | None]) -> None:
    garbled = [found for text in texts if (found := _MOJIBAKE.search(text or ""))]
    if len(garbled) > max(2, len(texts) // 5):
        example = garbled[0].string[max(0, garbled[0].start() - 10) : garbled[0].end() + 10]
        log.warning(
            f"Column {field.name!r} looks garbled, as in {example!r}: UTF-8 was read in another "
            "encoding. Check --encoding, or mend the text with the package ftfy."
        )


def _fields(fields: Iterable[pa.Field], above: tuple[str, ...]) -> Iterator[Field]:
    for field in fields:
        yield Field((*above, field.name), field.type)
        if pa.types.is_struct(field.type) and not is_vector(field.type):
            yield from _fields(field.type, (*above, field.name))


def _detect(fields: dict[str, Field], sample: Sample) -> tuple[Field, Samples]:
    # A struct is no candidate, since each of its fields is one.
    candidates = [f for f in fields.values() if f.holds_text and not pa.types.is_struct(f.type)]
    vectors = [field for field in fields.values() if is_vector(field.type)]
    flat = [field.name.lower() for field in candidates if not field.is_nested]
    if len(vectors) == 1 and ((vectors[0].name == "features" and "text" not in flat) or not flat):
        return vectors[0], {}
    if not candidates:
        found = ", ".join(
            f"{name!r} ({str(field.type).partition('<')[0]})" for name, field in fields.items()
        )
        raise InputError(
            f"No column holds text, token lists or one set of count Vectors, among {found}. "
            "Check the input, or name a column with --text-col."
        )
    samples = _take_samples(candidates, sample)
    by_name = {field.name: field for field in samples}
    if len(fields) == 1 or not all(samples.values()):
        # With no rows there is nothing to model, as the caller will find.
        return by_name[candidates[-1].name], samples
    return by_name[choose_text_column({f.name: texts for f, texts in samples.items()})], samples
