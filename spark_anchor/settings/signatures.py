"""Show a function's `**options` in `help()`, as the keywords that they are.

Editors read source and not objects. For them, annotate the same `**options` with
`"Unpack[keywords.SomeName]"`, and `make generated` writes that class into `keywords.pyi`.
"""

import inspect
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any, NamedTuple, TypeVar

from spark_anchor.settings.base import Settings

Function = TypeVar("Function", bound=Callable[..., Any])


class Keyword(NamedTuple):
    name: str
    default: Any
    meaning: str


def keywords_of(*groups: type[Settings]) -> list[Keyword]:
    found = {}
    for field in (field for group in groups for field in fields(group)):
        meaning = field.metadata["help"]
        choices = field.metadata["metavar"]
        if "|" in choices:
            meaning = f"[{choices}] {meaning}"
        meaning = meaning.replace("repeat it", "give a list")
        found[field.name] = Keyword(field.name, field.default, meaning)
    return list(found.values())


def takes(
    *groups: type[Settings], spelling: Callable[[str], str] = str, without: tuple[str, ...] = ()
) -> Callable[[Function], Function]:
    """Declare that a function passes its `**options` to these settings, which check them."""
    keywords = [
        each._replace(name=spelling(each.name))
        for each in keywords_of(*groups)
        if each.name not in without
    ]
    return lambda function: show_keywords(function, keywords)


def show_keywords(function: Function, keywords: Iterable[Keyword]) -> Function:
    """Put the keywords in the function's signature and docstring. Calls are not affected."""
    signature = inspect.signature(function)
    keywords = list(keywords)
    named = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    added = [each for each in keywords if each.name not in signature.parameters]
    named += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default, _ in added
    ]
    lines = [inspect.cleandoc(function.__doc__ or ""), "", "Options", "-------"]
    for keyword in keywords:
        has_default = keyword in added and keyword.default is not None
        lines.append(keyword.name + f" : default {keyword.default!r}" * has_default)
        lines.append(textwrap.indent(textwrap.fill(keyword.meaning, 88), "    "))
    function.__doc__ = "\n".join(lines).strip()
    # That annotation names what only a type checker imports, so `get_type_hints` would fail on it.
    options = list(signature.parameters)[-1]
    for_editors = function.__annotations__.pop(options)
    shown = signature.replace(parameters=named)
    vars(function).update(__signature__=shown, _keywords=added, _for_editors=for_editors)
    return function
