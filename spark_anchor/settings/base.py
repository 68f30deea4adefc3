"""How an option is declared and checked.

The command line's flags, the keyword arguments and the pyspark.ml Params are all made from the
fields of `Settings` subclasses. A check takes a Python value or the text typed after a flag, and
returns the value in its one canonical form.
"""

import json
import math
import numbers
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields
from typing import Any, TypeVar

from spark_anchor.errors import InputError, suggestion

# Raises ValueError holding what the value must be, such as "a whole number of at least 2".
Check = Callable[[Any], Any]
Options = dict[str, Any]  # Values by option, as a caller gives them or as JSON holds them.
Self = TypeVar("Self", bound="Settings")


def option(default: Any, check: Check, metavar: str, help: str, *, repeat: bool = False) -> Any:
    """Declare a field. A default of None means "chosen from the data"; `help` says how."""
    return field(
        default=default,
        metadata={"check": check, "metavar": metavar, "help": help, "repeat": repeat},
    )


def flag(name: str) -> str:
    return "-k" if name == "k" else "--" + name.replace("_", "-")


def checked(name: str, check: Check, value: Any) -> Any:
    try:
        return check(value)
    except InputError:
        raise
    except ValueError as expected:
        raise InputError(f"{flag(name)} must be {expected}, not {value!r}.") from None


@dataclass(frozen=True, kw_only=True)
class Settings:
    def __post_init__(self) -> None:
        for declared in fields(self):
            value = getattr(self, declared.name)
            if value is None and declared.default is not MISSING:
                value = declared.default
            else:
                value = checked(declared.name, declared.metadata["check"], value)
            object.__setattr__(self, declared.name, value)

    def to_json(self) -> Options:
        """Return the values as they will be read back from a stored model or sketch."""
        return json.loads(json.dumps(asdict(self)))

    @classmethod
    def names(cls) -> list[str]:
        return [declared.name for declared in fields(cls)]

    @classmethod
    def from_keywords(cls: type[Self], keywords: Mapping[str, Any]) -> Self:
        """Build from a caller's keyword arguments, refusing any that are unknown."""
        for name in keywords.keys() - cls.names():
            hint = suggestion(name, cls.names()) or f" The options are {', '.join(cls.names())}."
            raise InputError(f"There is no option {name!r}.{hint}")
        return cls(**keywords)

    @classmethod
    def picked_from(cls: type[Self], values: Mapping[str, Any]) -> Self:
        """Build from a mapping that also holds other groups' options."""
        return cls(**{name: values[name] for name in cls.names() if name in values})


def number(value: object) -> int | float:
    """Read a number, keeping the difference between 1 and 1.0. Anything else gives NaN."""
    if isinstance(value, str):
        for kind in (int, float):
            try:
                return kind(value)
            except ValueError:
                continue
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return math.nan
    return int(value) if isinstance(value, numbers.Integral) else float(value)


def whole(low: int, high: float = math.inf) -> Check:
    def check(value: object) -> int:
        read = number(value)
        if not (low <= read <= high and read % 1 == 0):
            span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
            raise ValueError(f"a whole number {span}")
        return int(read)

    return check


def positive(high: float = math.inf) -> Check:
    def check(value: object) -> float:
        read = number(value)
        if not (0 < read <= high and math.isfinite(read)):
            raise ValueError(
                "a number above 0" + (f" and at most {high}" if high < math.inf else "")
            )
        return float(read)

    return check


def one_of(*choices: str) -> Check:
    def check(value: Any) -> str:
        if not isinstance(value, str) or value not in choices:
            raise ValueError("one of " + ", ".join(choices))
        return value

    return check


def auto_or(other: Check) -> Check:
    """Accept "auto", stored as None, or whatever `other` accepts."""

    def check(value: Any) -> Any:
        try:
            return None if isinstance(value, str) and value == "auto" else other(value)
        except ValueError as expected:
            raise ValueError(f"auto or {expected}") from None

    return check


def switch(value: object) -> bool:
    """The check of a flag that takes no value."""
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def string(value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError("a string")
    return os.fspath(value)


def strings(value: object) -> tuple[str, ...]:
    if isinstance(value, str | os.PathLike):
        value = [value]
    items: list[Any] = list(value) if isinstance(value, Iterable) else [None]
    if not all(isinstance(item, str | os.PathLike) for item in items):
        raise ValueError("a string or a list of strings")
    return tuple(str(os.fspath(item)) for item in items)


def seed_option() -> Any:
    return option(0, whole(-(2**63), 2**63 - 1), "N", "seed of every random choice")
