"""The errors and the warning that callers can catch.

Messages are written with flags, as in "Raise --min-df". They are raised with the keyword, as in
"Raise `min_df`", and the command line and pyspark.ml turn that into their own spelling.
"""

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches

_QUOTED = r"""(?<!\w)'[^']*'(?!\w)|"[^"]*\""""  # a value of the user's, which is left alone
_FLAG = re.compile(rf"{_QUOTED}|`[^`]*`|(?<![^\s(])(?:--([a-z][a-z-]*[a-z])|-(k))(?![\w/-])")
_KEYWORD = re.compile(rf"{_QUOTED}|`([a-z][a-z_]*)`")
_OTHER_FLAGS = {"packages", "py-files", "archives", "master", "config", "verbose", "help", "engine"}


class _Message(Exception):
    def __init__(self, message: object = "", *more: object):
        super().__init__(
            _FLAG.sub(_keyword, message) if isinstance(message, str) else message, *more
        )


class SparkAnchorError(_Message):
    """Base of every error that this package raises on purpose."""


class InputError(SparkAnchorError, ValueError):
    """A fault in the caller's data or options. The message gives the cause and the fix."""


class NothingToLearn(InputError):
    """The documents are sound, but none of them is both new and of any use."""


class TopicWarning(_Message, UserWarning):
    """The work went ahead, but its result may not be what the caller wants."""


def respelled(message: str, spellings: Callable[[str], str]) -> str:
    """Give each keyword another spelling."""
    return _KEYWORD.sub(lambda found: spellings(found[1]) if found[1] else found[0], message)


def _keyword(found: re.Match[str]) -> str:
    name = found[1] or found[2]
    return f"`{name.replace('-', '_')}`" if name and name not in _OTHER_FLAGS else found[0]


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" if some known names are close to `wrong`, else nothing."""
    close = get_close_matches(wrong, list(known), n=3)
    return f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
