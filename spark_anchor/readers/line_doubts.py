"""Notice a text file whose lines are not documents, by their form alone."""

import re
from collections import Counter
from itertools import pairwise

_FEWEST_LINES = 6
_TAG = re.compile(r"%\w |[A-Z][A-Z0-9]{1,3} {0,2}[-:] |[A-Z][A-Z0-9] |[\w -]{1,25}:[ \t]|\s*</?\w+")
_MARKUP = re.compile(r"\s*<[/?!]?[A-Za-z][^<>]*>\s*$|\s*<([A-Za-z][\w:]*)[^<>]*>.*</\1>\s*$")
# Near the start: a time with seconds, a date with a time, or else a first word that is either.
_STAMP = re.compile(
    r".{0,45}?(\d\d:\d\d:\d\d|\d[-/.]\d\d?[-/.]\d+\W{1,3}\d\d?[:.]\d\d)"
    r"|\W{0,3}(\d\d?:\d\d|\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|1\d{9}\b| *\d+\.\d{6}\])"
)
_LEVEL = re.compile(r".{0,30}?\b(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b")
_CODE = re.compile(r".*[{};]\s*$|\s*[\w.\"'-]+ ?=|\s{2,}(- )?[\w\"-]+:( |$)")
_NO_LETTERS = re.compile(r"[\W\d]*$")
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]?(\s|$)")
_WIDEST_WRAP = 132
_AS_TABLE = "Export it as CSV or JSON with the text in a field of its own"


def explain_odd_lines(lines: list[str]) -> str | None:
    """Say why these lines, of which none is blank, seem to be no documents, and what to do."""
    if tags := _find_repeated_tags(lines):
        return (
            f"Most lines start with a tag such as {tags[0]!r} or {tags[1]!r}, so its "
            "records may span lines. Export it as RIS, BibTeX, CSV or JSON"
        )
    if len(lines) < _FEWEST_LINES:
        return None
    if _share(_MARKUP, lines) > 0.5:
        return f"Most lines are XML or HTML, whose tags are no text. {_AS_TABLE}"
    # A message or a traceback may go on for several lines, so a minority is enough.
    if _share(_STAMP, lines) > 0.25 or _share(_LEVEL, lines) > 0.5:
        return (
            "Many lines start with a time or a level, as in a chat or a log, where names and "
            f"times are no text and an entry may span lines. {_AS_TABLE}"
        )
    if _share(_CODE, lines) > 0.5:
        return f"Most lines look like code or settings. {_AS_TABLE}"
    if _share(_NO_LETTERS, lines) > 0.3:
        return f"Many lines have no letters. {_AS_TABLE}"
    if _is_wrapped(lines):
        return (
            "Lines break within sentences, at a fixed width. Put each paragraph on one line, or "
            "pass --format files to read the file as one document"
        )
    return None


def _share(pattern: re.Pattern[str], lines: list[str]) -> float:
    return sum(bool(pattern.match(line[:2000])) for line in lines) / len(lines)


def _find_repeated_tags(lines: list[str]) -> list[str]:
    """Return those that start most of the lines, if there are several."""
    counts = Counter(found[0].strip() for found in map(_TAG.match, lines) if found)
    tags = {tag: count for tag, count in counts.most_common() if count > 1}
    return list(tags) if len(tags) > 1 and 2 * sum(tags.values()) > len(lines) else []


def _is_wrapped(lines: list[str]) -> bool:
    """Wrapped prose has sentences, and most of its lines are full and stop within one."""
    width = sorted(map(len, lines))[len(lines) * 9 // 10]
    with_sentences = sum(bool(_SENTENCE_END.search(line)) for line in lines)
    if width > _WIDEST_WRAP or with_sentences < 0.15 * len(lines):
        return False
    broken = sum(
        len(line) > 0.75 * width and line[-1] not in ".!?" and following.lstrip()[:1].islower()
        for line, following in pairwise(lines)
    )
    return broken > 0.4 * len(lines)
