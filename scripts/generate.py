"""Write the files that follow from the code: the reference, keywords, and the list of kernels."""

import argparse
import inspect
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import spark_anchor
from spark_anchor.cli.main import build_parsers
from spark_anchor.cli.rehearsal import rehearse
from spark_anchor.runtime import kernel_list

ROOT = Path(__file__).parents[1]
_INTRODUCTION = """# Reference

`make generated` writes this page from the code.

An option has three spellings: `--min-df` on the command line, `min_df` as a keyword, and `minDF` as
a Param, with `getMinDF` and `setMinDF`. A flag that can be repeated takes a list in Python."""


def reference() -> str:
    parsers = build_parsers()[1]
    parts = [_INTRODUCTION, "## Commands"]
    users: dict[tuple[str, str, str], list[str]] = {}
    for name, parser in parsers.items():
        parts += [f"### {name}", f"`{_usage(parser)}`", str(parser.description)]
        for group in parser._action_groups:
            for action in group._group_actions:
                if action.option_strings and action.dest != "help":
                    meaning = str(action.help).replace("%%", "%")
                    users.setdefault((str(group.title), _flag(action), meaning), []).append(name)
        flags = [f"`{a.option_strings[0]}`" for a in parser.options().values() if a.dest != "help"]
        parts.append(textwrap.fill(", ".join(flags), 100, break_on_hyphens=False))
    rows: dict[tuple[str, str], list[str]] = {}
    for (_, flag, meaning), names in users.items():
        rows.setdefault((flag, meaning), []).extend(names)
    parts += ["## Options"]
    parts.append(
        _table(
            ("Option", "Meaning", "Commands"),
            (
                (f"`{flag}`", meaning, "all" if len(names) == len(parsers) else ", ".join(names))
                for (flag, meaning), names in sorted(rows.items(), key=lambda row: row[0][0])
            ),
        )
    )
    parts.append("## Python")
    known = {action.dest.replace("_", "") for p in parsers.values() for action in p._actions}
    for name in spark_anchor.__all__:
        parts += [f"### {name}", *_described(name, getattr(spark_anchor, name), known)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _usage(parser: argparse.ArgumentParser) -> str:
    forms = {"+": "{}...", "*": "[{}...]", "?": "[{}]"}
    given = [action for action in parser._actions if not action.option_strings]
    return " ".join(
        [parser.prog, *(forms.get(str(a.nargs), "{}").format(a.metavar) for a in given)]
    )


def _flag(action: argparse.Action) -> str:
    value = "|".join(action.choices) if action.choices else action.metavar or ""
    return f"{action.option_strings[0]} {value}".strip()


def _described(name: str, value: Any, flags: set[str]) -> Iterator[str]:
    if not inspect.isclass(value):
        yield from (
            f"`{name}{_signature(value)}`",
            re.sub(r"(?m)^(?=`\w+`: )", "- ", _docstring(value)),
        )
        return
    yield _docstring(value)
    rows = [
        (f"`{member}{_signature(found) if callable(found) else ''}`", _docstring(found))
        for member, found in _members(value)
        if member != "__init__" and not _docstring(found).startswith("Internal:")
    ]
    if fields := [each for each in inspect.get_annotations(value) if not each.startswith("_")]:
        yield "Attributes: " + ", ".join(f"`{field}`" for field in fields) + "."
    if rows:
        yield _table(("Member", "Meaning"), rows)
    if params := getattr(value.__init__, "_keywords", None):
        own = [each for each in params if each.name.lower().replace("_", "") not in flags]
        shared = ", ".join(f"`{each.name}`" for each in params if each not in own)
        noun = "Params" if hasattr(value, "setParams") else "parameters"
        text = f"Its {noun} are the [options](#options) {shared}"
        yield textwrap.fill(text + (", and:" if own else "."), 100)
        if not own:
            return
        yield _table(
            ("Param", "Default", "Meaning"),
            ((f"`{n}`", "" if d is None else f"`{d!r}`", meaning) for n, d, meaning in own),
        )


def _members(owner: type) -> Iterator[tuple[str, Any]]:
    """The public methods and properties that this package defines, without those of Params."""
    ours = [each for each in owner.__mro__ if each.__module__.startswith("spark_anchor")]
    for name in sorted({name for each in ours for name in vars(each)}):
        value = getattr(owner, name, None)
        is_public = name == "__init__" or not name.startswith("_")
        is_member = inspect.isroutine(value) or isinstance(value, property | cached_property)
        if is_public and is_member and "<locals>" not in getattr(value, "__qualname__", ""):
            yield name, value


def _signature(function: Any) -> str:
    signature = inspect.signature(function)
    bare = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(bare))


def _docstring(value: Any) -> str:
    """Return a docstring as paragraphs, with its arguments and its result as sentences."""
    text = inspect.cleandoc(value.__doc__ or "").partition("Options\n-------")[0].strip()
    text = re.sub(r"(?m)^    ([*\w]+): ", r"`\1`: ", text.replace("Args:\n", ""))
    text = re.sub(r"Returns:\n    ", "Returns: ", text)
    return re.sub(r"(?m)^ +", "", text)


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = (
        " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row)
        for row in (header, ("---",) * len(header), *rows)
    )
    return "\n".join(f"| {line} |" for line in lines)


def keywords() -> str:
    classes: dict[str, Any] = {}
    for name in spark_anchor.__all__:
        value = getattr(spark_anchor, name)
        for function in dict(_members(value)).values() if inspect.isclass(value) else [value]:
            if hasattr(function, "_keywords"):
                (title,) = re.findall(r"Unpack\[keywords\.(\w+)]", function._for_editors)
                if classes.setdefault(title, function._keywords) != function._keywords:
                    raise ValueError(f"keywords.{title} stands for two sets of keywords")
    lines = [
        '"""The keywords of public functions, for editors. `make generated` writes this file."""',
        "",
        "from typing import Any, TypedDict",
    ]
    written: dict[str, Any] = {}
    for title, own in sorted(classes.items(), key=lambda item: (len(item[1]), item[0])):
        within = [name for name, others in written.items() if all(each in own for each in others)]
        base = within[-1] if within else "TypedDict"
        lines += ["", f"class {title}({base}, total=False):"]
        for name, default, meaning in [e for e in own if e not in written.get(base, ())]:
            text = meaning + f" (default: {default!r})" * (default is not None)
            lines += [f"    {name}: Any"]
            lines += [textwrap.indent(textwrap.fill(f'"""{text}"""', 96), "    ")]
        if lines[-1].startswith("class"):
            lines[-1] += " ..."
        written[title] = own
    return "\n".join(lines) + "\n"


GENERATED: dict[Path, Callable[[], str]] = {
    ROOT / "docs/reference.md": reference,
    ROOT / "spark_anchor/settings/keywords.pyi": keywords,
}

if __name__ == "__main__":
    for path, content in GENERATED.items():
        path.write_text(content())
    # Threads may change the order of this list, so its test asks only that nothing is missing.
    kernels = kernel_list.format_variants(rehearse())
    Path(kernel_list.__file__).with_name(kernel_list.FILE).write_text(kernels)
