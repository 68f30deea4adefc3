"""The errors and the warning that callers can catch."""

from collections.abc import Iterable
from difflib import get_close_matches


class SparkAnchorError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(SparkAnchorError, ValueError):
    """A fault in the caller's data or options. The message gives the cause and the fix."""


class TopicWarning(UserWarning):
    """The work went ahead, but its result may not be what the caller wants."""


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" if some known names are close to `wrong`, else nothing."""
    close = get_close_matches(wrong, list(known), n=3)
    return f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
