"""The list of the variants that each kind of work needs, so that they can be compiled ahead of it.

`make generated` writes kernels.jsonl from a rehearsal, in `cli/rehearsal.py`. Each line has a
kernel, the kinds of work that need it, and the types of its arguments. Lines are in order of need.
"""

import ast
import json
import pkgutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numba.core import types
from numba.np import numpy_support

from spark_anchor.runtime.kernel import Kernel, Variant

FILE = "kernels.jsonl"


def read_variants(works: Collection[str] | None = None) -> Iterator[Variant]:
    """Yield the variants that any of `works` needs, or all. Their modules are imported in turn."""
    for line in (pkgutil.get_data(__package__, FILE) or b"").splitlines():
        entry = json.loads(line)
        if works is None or set(works) & set(entry["works"]):
            with suppress(ImportError, AttributeError):  # The code was edited after the list.
                kernel = pkgutil.resolve_name(entry["kernel"])
                if isinstance(kernel, Kernel):
                    yield Variant(kernel, tuple(map(decode_type, entry["types"])))


def format_variants(needs: Mapping[Variant, list[str]]) -> str:
    """Return the text of the list, given the kinds of work that need each variant."""
    lines = []
    for variant, works in needs.items():
        name = _name_object(variant.kernel.py_func)
        kinds = [encode_type(kind) for kind in variant.signature]
        lines.append(json.dumps({"kernel": name, "works": works, "types": kinds}) + "\n")
    return "".join(lines)


def encode_type(kind: Any) -> Any:
    """Describe one of numba's types as plain data, which is the same in all its versions."""
    if isinstance(kind, types.Array):
        access = "writable" if kind.mutable else "readonly"
        return ["array", encode_type(kind.dtype), kind.ndim, kind.layout, access]
    if isinstance(kind, types.BaseTuple):
        return _encode_tuple(kind)
    if isinstance(kind, types.Record):
        return ["record", str(kind.dtype)]
    if isinstance(kind, types.Omitted):
        return ["omitted", kind.value]
    if isinstance(kind, types.Boolean):
        return "boolean"
    if getattr(types, str(kind), None) == kind:
        return str(kind)
    raise TypeError(f"A kernel's argument of type {kind} cannot be listed.")


def _encode_tuple(kind: Any) -> list[object]:
    members = [encode_type(member) for member in kind.types]
    if named := getattr(kind, "instance_class", None):
        return ["named", _name_object(named), *members]
    return ["tuple", *members]


def decode_type(data: Any) -> Any:
    """Undo `encode_type`."""
    match data:
        case ["array", element, dimensions, layout, access]:
            is_readonly = access == "readonly"
            return types.Array(decode_type(element), dimensions, layout, readonly=is_readonly)
        case ["named", name, *members]:
            kinds = [decode_type(member) for member in members]
            return types.BaseTuple.from_types(kinds, pkgutil.resolve_name(name))
        case ["tuple", *members]:
            return types.BaseTuple.from_types([decode_type(member) for member in members])
        case ["record", fields]:
            return numpy_support.from_dtype(np.dtype(ast.literal_eval(fields)))
        case ["omitted", default]:
            return types.Omitted(default)
    return getattr(types, data)


def _name_object(named: Any) -> str:
    return f"{named.__module__}:{named.__qualname__}"
