"""The public names of the package on the path. Run this at each release, into VERSION.json."""

import inspect
import json
import re

import spark_anchor
from spark_anchor.cli.main import build_parsers


def surface():
    """Each name, with its arguments if it is a function. `f().x` is a member of what f returns."""
    found = {}
    for name in spark_anchor.__all__:
        _add(found, name, getattr(spark_anchor, name))
    for command, parser in build_parsers()[1].items():
        for action in parser._actions:
            for flag in action.option_strings:
                found[f"spark-anchor {command} {flag}"] = list(action.choices or [])
    return found


def _is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("spark_anchor")


def _add(found, name, value):
    found[name] = []
    if inspect.isclass(value) and _is_ours(value):
        for owner in filter(_is_ours, value.__mro__):
            assigned = re.findall(
                r"self\.([a-z]\w*)(?=[,:][^()\n]* = | = )", inspect.getsource(owner)
            )
            for member in {*vars(owner), *inspect.get_annotations(owner), *assigned}:
                if not member.startswith("_"):
                    _add(found, f"{name}.{member}", getattr(value, member, None))
    elif inspect.isroutine(value) and _is_ours(value):
        signature = inspect.signature(value)
        found[name] = [
            each.name + "=" * (each.kind == each.KEYWORD_ONLY)
            for each in signature.parameters.values()
            if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL) and each.name != "self"
        ]
        result = signature.return_annotation
        is_ours = inspect.isclass(result) and _is_ours(result)
        if is_ours and result.__name__ not in spark_anchor.__all__ and "()" not in name:
            _add(found, f"{name}()", result)


def as_json(found):
    lines = (f"{json.dumps(name)}: {json.dumps(found[name])}" for name in sorted(found))
    return "{\n" + ",\n".join(lines) + "\n}"


if __name__ == "__main__":
    print(as_json(surface()))
