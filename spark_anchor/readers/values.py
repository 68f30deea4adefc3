"""One Arrow type for a column of parsed values. Where types disagree, values stay as text."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from spark_anchor.corpus.vectors import is_vector

_DEEPEST, _MOST_FIELDS = 8, 200  # past these, an object is data with odd keys, and no record
_LONG = pa.uint64()  # stands for integers that int64 holds and float64 would round
_JSON = pa.large_string()  # stands for text of which some spells lists or objects


class WrittenFloat(float):
    """Remembers its spelling, for a column that turns out to be text: 1.10 is not 1.1."""

    __slots__ = ("text",)

    def __init__(self, text: str):
        self.text = text


def type_of(values: list[Any], depth: int = 0) -> pa.DataType:
    kinds = set(map(type, values)) - {type(None)}
    if not kinds:
        return pa.null()
    if kinds == {bool}:
        return pa.bool_()
    if kinds <= {int, float, WrittenFloat}:
        largest = max((abs(value) for value in values if type(value) is int), default=0)
        if kinds == {int} and largest < 2**63:
            return pa.int64() if largest <= 2**53 else _LONG
        return pa.float64() if largest <= 2**53 else pa.string()
    present = [value for value in values if value is not None]
    if kinds == {list} and depth < _DEEPEST:
        return pa.list_(type_of(list(chain.from_iterable(present)), depth + 1))
    if kinds == {dict} and depth < _DEEPEST:
        keys = list(dict.fromkeys(chain.from_iterable(present)))
        if _can_be_fields(keys):
            return pa.struct(
                [(key, type_of([value.get(key) for value in present], depth + 1)) for key in keys]
            )
    return _JSON if kinds & {list, dict} else pa.string()


def wider(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    """A type that holds the values of both."""
    if one == other or other == pa.null():
        return one
    if one == pa.null():
        return other
    if pa.int64() in (one, other) and (wide := {one, other} & {pa.float64(), _LONG}):
        return wide.pop()
    if pa.types.is_list(one) and pa.types.is_list(other):
        return pa.list_(wider(one.value_type, other.value_type))
    if pa.types.is_struct(one) and pa.types.is_struct(other):
        fields = {field.name: field.type for field in one}
        for field in other:
            fields[field.name] = wider(fields.get(field.name, pa.null()), field.type)
        if _can_be_fields(list(fields)):
            return pa.struct(fields.items())
    is_nested = any(kind == _JSON or pa.types.is_nested(kind) for kind in (one, other))
    return _JSON if is_nested else pa.string()


def find_json_paths(path: tuple[str, ...], kind: pa.DataType) -> Iterator[tuple[str, ...]]:
    """Yield the column, or those of its fields, whose lists and objects are kept as JSON."""
    if kind in (_JSON, pa.list_(_JSON)):
        yield path
    elif pa.types.is_struct(kind):
        for field in kind:
            yield from find_json_paths((*path, field.name), field.type)


def storable(kind: pa.DataType) -> pa.DataType:
    """Parquet has no type for nothing, nor for an object with no fields."""
    if is_vector(kind):
        return kind
    if pa.types.is_list(kind):
        return pa.list_(storable(kind.value_type))
    if pa.types.is_struct(kind) and kind.num_fields:
        return pa.struct([(field.name, storable(field.type)) for field in kind])
    if kind == _LONG:
        return pa.int64()
    return pa.string() if kind in (pa.null(), _JSON) or pa.types.is_struct(kind) else kind


def as_array(values: list[Any] | pa.Array, kind: pa.DataType) -> pa.Array:
    if isinstance(values, pa.Array):
        if values.type == kind:
            return values
        values = values.to_pylist()
    try:
        return pa.array(values, kind)
    except (pa.ArrowException, UnicodeError, OverflowError):
        return pa.array([_conformed(value, kind) for value in values], kind)


def _conformed(value: Any, kind: pa.DataType) -> Any:
    if value is None:
        return None
    if pa.types.is_list(kind):
        return [_conformed(item, kind.value_type) for item in value]
    if pa.types.is_struct(kind):
        return {field.name: _conformed(value.get(field.name), field.type) for field in kind}
    if kind != pa.string():
        return float(value) if kind == pa.float64() else value
    if isinstance(value, int | float | list | dict):
        value = getattr(value, "text", None) or json.dumps(value, ensure_ascii=False, default=str)
    # JSON can spell half of an emoji, which is no character.
    return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _can_be_fields(keys: list[str]) -> bool:
    are_names = all(key.isprintable() and key for key in keys)
    return are_names and len({key.lower() for key in keys}) == len(keys) <= _MOST_FIELDS
