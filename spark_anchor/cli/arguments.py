"""Flags made from the settings' fields, and the --config file that can stand in for them."""

import argparse
import sys
from dataclasses import MISSING, fields
from typing import Any, NoReturn

from spark_anchor.errors import InputError, respelled, suggestion
from spark_anchor.settings.base import Options, Settings, flag, switch
from spark_anchor.settings.words import Listed, Typed

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


class _LiteralHelp(argparse.HelpFormatter):
    """Prints each help text as it is written. argparse would take it for a % format."""

    def _get_help_string(self, action: argparse.Action) -> str:
        return (action.help or "").replace("%", "%%")


class Parser(argparse.ArgumentParser):
    """An option that was not given is None, so that the config file and the defaults can apply."""

    def __init__(self, **options: Any):
        super().__init__(allow_abbrev=False, formatter_class=_LiteralHelp, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")

    def add_settings(
        self,
        title: str,
        group: type[Settings],
        without: tuple[str, ...] = (),
        only: tuple[str, ...] = (),
    ) -> None:
        """Add a flag for each field of `group` that has none yet, to the section of this title."""
        titled = (each for each in self._action_groups if each.title == title)
        section = next(titled, None) or self.add_argument_group(title)
        for field in fields(group):
            is_wanted = field.name in only if only else field.name not in without
            if not is_wanted or field.name in self.options():
                continue
            about = field.metadata
            text = field.metadata["help"]
            if about["check"] is switch:
                section.add_argument(flag(field.name), action="store_true", default=None, help=text)
                continue
            if field.default not in (None, MISSING) and "default" not in text:
                text += f" (default: {field.default})"
            section.add_argument(
                flag(field.name),
                action="append" if about["repeat"] else "store",
                type=Typed,
                metavar=about["metavar"],
                help=text,
            )

    def add_switch(self, name: str, help: str) -> None:
        self.add_argument(name, action="store_true", default=None, help=help)

    def add_inputs(self, nargs: str = "+") -> None:
        self.add_argument("inputs", nargs=nargs, metavar="INPUT", help="files, folders or globs")

    def add_model(self, with_level: bool = False) -> None:
        self.add_argument("model", metavar="MODEL", help="a folder that `fit` wrote")
        if with_level:
            self.add_argument(
                "--level",
                metavar="K|categories",
                help="use K broader topics, from the tree, or one topic for each category",
            )

    def add_output(self, metavar: str, help: str) -> None:
        self.add_argument("--output", metavar=metavar, help=help)
        self.add_switch("--overwrite", "replace the output of an earlier run")

    def add_form(self, *forms: str) -> None:
        self.add_argument("--as", choices=forms, help=f"what to print (default: {forms[0]})")

    def options(self) -> dict[str, argparse.Action]:
        return {action.dest: action for action in self._actions if action.option_strings}


def with_flags(message: str) -> str:
    """So in messages, one word in backticks is always an option."""
    return respelled(message, flag)


def require(values: Options, name: str, example: str) -> Any:
    if values[name] in (None, ""):
        raise InputError(f"{flag(name)} is required. Add, for example, {flag(name)} {example}.")
    return values[name]


def apply_config(values: Options, content: bytes, command: str, parsers: dict[str, Parser]) -> None:
    """Fill in options that the command line left out.

    Top-level keys serve each command that has such an option; a table serves one command.
    """
    path = values["config"]
    try:
        config = tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"--config {path} is not valid TOML: {error}.") from None
    tables = {name: config.pop(name) for name in parsers if isinstance(config.get(name), dict)}
    everything = {name for parser in parsers.values() for name in parser.options()}
    options = parsers[command].options()
    # A shared `output` is meant for the commands that need one.
    if command in ("topics", "rename", "name", "changes", "edit", "compare", "sweep"):
        config.pop("output", None)
    for table, known in ((tables.get(command, {}), options), (config, everything)):
        for key, value in table.items():
            name = key.replace("-", "_")
            if name not in known or name in ("help", "config"):
                raise InputError(f"--config {path}: no option {key!r}.{suggestion(name, known)}")
            if name in options and values[name] is None:
                values[name] = _from_config(options[name], value, f"--config {path}: {key}")


def _from_config(action: argparse.Action, value: Any, where: str) -> Any:
    if action.nargs == 0 and not isinstance(value, bool):
        raise InputError(f"{where} must be true or false, not {value!r}.")
    if action.choices and value not in action.choices:
        raise InputError(f"{where} must be one of {', '.join(action.choices)}, not {value!r}.")
    if action.dest in ("output", "master", "summary", "output_prefix") and not isinstance(
        value, str
    ):
        raise InputError(f"{where} must be a string in quotes, not {value!r}.")
    if action.dest == "stop_words" and isinstance(value, list):
        return [Listed(item) if isinstance(item, str) else item for item in value]
    return value
