"""JSON Lines, a JSON array, or JSON objects one after another."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, count, islice
from typing import Any, NamedTuple

from spark_anchor.errors import InputError
from spark_anchor.readers.chats import is_slack_notice, mend_chat, mend_slack
from spark_anchor.readers.header import TEXT_NAMES
from spark_anchor.readers.json_blocks import parse_block
from spark_anchor.readers.nested import is_conversation, is_too_deep
from spark_anchor.readers.records import Malformed, Parsed, Reading, Record, Rows, distinct_names
from spark_anchor.readers.values import WrittenFloat
from spark_anchor.text.decoding import make_size_error
from spark_anchor.text.limits import DOCUMENT_BYTES, NESTING

_DECODER = json.JSONDecoder(parse_float=WrittenFloat, strict=False)  # a raw tab is no harm
_CONTAINERS = frozenset((list, dict))
_SPACE = re.compile(r"[ \t\r\n\ufeff]*")


class _Value(NamedTuple):
    number: int  # of its record
    line: int
    raw: str
    value: Any  # or the ValueError that says why there is none


def parse_json(reading: Reading) -> Parsed:
    blocks = reading.text.read_blocks()
    first = next(blocks, "")
    blocks = chain([first], blocks)
    values: Iterator[_Value | Rows]
    if not reading.start and not is_json_lines(first, reading.source.format):
        values = _stream_values(reading, blocks)
    else:
        reading.note("one record a line")
        key = None if reading.start else page_key(first, reading.settings.text_col)
        values = _page_values(reading, blocks, key) if key else _line_values(reading, blocks)
    kind: type | None = None
    for item in values:
        if isinstance(item, Rows):
            kind = kind or dict
            yield item
            continue
        number, line, raw, value = item
        fault = reading.text.find_fault(raw) or (
            str(value) if isinstance(value, ValueError) else None
        )
        if not fault and _has_containers(value) and is_too_deep(value):
            fault = f"it is nested over the limit of {NESTING} levels"
        record = None if fault else _as_record(value)
        if record is not None and type(value) is (kind := kind or type(value)):
            yield Record(number, mend_chat(record))
        else:
            reason = fault or "it is not a JSON object"
            yield Malformed(line, reason, raw, None if number == line else number)


def parse_slack(reading: Reading) -> Parsed:
    """Yield the messages that people wrote, from one day of a channel."""
    for item in parse_json(reading):
        if not isinstance(item, Record):
            yield item
        elif is_slack_notice(item.values):
            reading.tallies["notices, as of who joined a channel"] += 1
        else:
            yield Record(item.number, mend_slack(item.values))


def _has_containers(value: Any) -> bool:
    """Most records are flat, and this is far quicker than measuring their depth."""
    return not isinstance(value, dict) or not _CONTAINERS.isdisjoint(map(type, value.values()))


def is_json_lines(start: str, format: str) -> bool:
    lines = list(islice(filter(str.strip, re.split(r"[\r\n]", start)), 20))
    if not lines or lines[0].strip() == "{":
        return False
    if lines[0].lstrip().startswith("["):  # lists of tokens, or else one array
        return len(lines) > 1 and _as_record(_decoded(lines[0])) is not None
    whole = sum(line[0] in '{"' and not isinstance(_decoded(line), ValueError) for line in lines)
    return format == "jsonl" or (len(lines) > 1 and 2 * whole >= len(lines))


def page_key(start: str, asked: tuple[str, ...] | None) -> str | None:
    """Where the records are, if each line is a page of them that has no text of its own."""
    lines = islice(filter(str.strip, start.split("\n")), 20)
    pages = [page for page in map(_decoded, lines) if isinstance(page, dict)]
    own = {key.lower() for page in pages for key in page}
    if own & {name.lower().split(".")[0] for name in asked or ()} or any(map(_prose, pages)):
        return None
    # A conversation is one document, unless a field of its turns is asked for.
    if not asked and any(is_conversation(value) for page in pages for value in page.values()):
        return None
    lengths = Counter[str]()
    for key, items in (pair for page in pages for pair in page.items()):
        if isinstance(items, list) and all(isinstance(item, dict) for item in items):
            lengths[key] += sum(map(_prose, items))
    return next((key for key, length in lengths.most_common(1) if length), None)


def _prose(record: dict[str, Any], depth: int = 0) -> int:
    """How many characters of text it has, apart from those in lists."""
    return sum(
        _prose(value, depth + 1) if isinstance(value, dict) else len(value)
        for key, value in record.items()
        if (isinstance(value, dict) and depth < 8)
        or (isinstance(value, str) and (value.count(" ") > 2 or key.lower() in TEXT_NAMES))
    )


def looks_like_json(start: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"(\\.|[^"\\])*"\s*:|\s*\[\s*"[^"]*"\s*,\s*"', start))


def _decoded(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        return ValueError(_explained(error))


def _explained(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"it is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    if isinstance(error, RecursionError):
        return f"it is nested over the limit of {NESTING} levels"
    return "it has a number that is too long"


def _as_record(value: Any) -> dict[str, Any] | None:
    if isinstance(value, dict):
        names = _better_names(tuple(value))
        return dict(zip(names, value.values(), strict=True)) if names else value
    if isinstance(value, str):
        return {"text": value}
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return {"tokens": value}
    if is_conversation(value):
        return {"messages": value}
    return None


@lru_cache(maxsize=256)
def _better_names(keys: tuple[str, ...]) -> list[str] | None:
    names = distinct_names(key.encode(errors="replace").decode() for key in keys)
    return None if tuple(names) == keys else names


def _line_values(reading: Reading, blocks: Iterator[str]) -> Iterator[_Value | Rows]:
    for lines in reading.text.read_line_blocks(blocks):
        first = reading.lines_read + 1
        if reading.source.format != "slack" and (batch := parse_block(lines)):
            reading.lines_read += len(lines)
            yield Rows(first, batch)
            continue
        for number, line in reading.filled_lines(lines, first):
            yield _Value(number, number, line, _decoded(line))


def _page_values(reading: Reading, blocks: Iterator[str], key: str) -> Iterator[_Value]:
    """The records under `key` in each line, with the plain values of their page."""
    reading.note(f"records under {key!r}")
    numbers = count(1)
    for line, raw in reading.filled_lines(reading.text.read_lines(blocks)):
        value = _decoded(raw)
        if not isinstance(value, dict) or not isinstance(value.get(key) or [], list):
            yield _Value(next(numbers), line, raw, value)
            continue
        if not value.get(key):
            reading.tallies[f"lines with nothing under {key!r}"] += 1
        page = {f"parent_{n}": one for n, one in value.items() if not isinstance(one, list | dict)}
        for item in value.get(key) or ():
            yield _Value(next(numbers), line, raw, item | page if isinstance(item, dict) else item)


def _stream_values(reading: Reading, blocks: Iterator[str]) -> Iterator[_Value]:
    """The items of arrays, and values outside any, with one of them in memory at a time."""
    scanner = _Scanner(blocks, reading.source.name)
    number = 0
    while scanner.peek():
        if not scanner.take("["):
            line, raw, value = scanner.value()
            is_alone = number == 0 and not scanner.peek()
            is_sound = is_alone and not reading.text.find_fault(raw)
            records = _unwrap(value, reading) if is_sound else None
            for item in [value] if records is None else records:
                number += 1
                yield _Value(number, line, raw if records is None else "", item)
            continue
        while not scanner.take("]"):
            number += 1
            yield _Value(number, *scanner.value())
            if not scanner.take(",") and scanner.peek() != "]":
                raise scanner.broken(f"a comma or ] is expected after record {number}")


def _unwrap(value: Any, reading: Reading) -> list[Any] | None:
    """Return the records in a file's only value, unless that is one record itself."""
    if not isinstance(value, dict):
        return None
    if (key := _envelope_key(value)) is not None:
        reading.note(f"records under {key!r}")
        return value[key]
    members = list(value.values())
    if reading.source.in_folder or not members or not all(isinstance(m, dict) for m in members):
        return None
    rows = members[0].keys()
    if rows and all(map(str.isdecimal, rows)) and all(one.keys() == rows for one in members):
        reading.note("an object for each column")  # as pandas writes by default
        return [{name: column[row] for name, column in value.items()} for row in rows]
    are_alike = 2 * len(set(rows).intersection(*members)) > len(rows)
    is_asked = any(name.partition(".")[0] in value for name in reading.settings.text_col or ())
    if len(members) > 2 and are_alike and not is_asked:
        reading.note("a record under each key")
        return [{"key": key} | record for key, record in value.items()]
    return None


def _envelope_key(value: dict[str, Any]) -> str | None:
    """Where the records are in an export such as {"count": 2, "data": [{...}, {...}]}."""
    if "participants" in value and isinstance(value.get("messages"), list):
        return "messages"  # Messenger's thread may have nothing but photos
    if any(key.lower() in TEXT_NAMES[:6] and isinstance(item, str) for key, item in value.items()):
        return None
    lists = [
        key
        for key, item in value.items()
        if isinstance(item, list) and item and all(isinstance(one, dict) for one in item)
    ]
    prose = [key for key in lists if any(map(_prose, value[key][:20]))] if lists[1:] else lists
    return prose[0] if len(prose) == 1 else None


class _Scanner:
    """A window on the text, from which the json module decodes one value at a time.

    ijson would refuse the NaN that Python writes, and cannot give the line of a fault.
    """

    def __init__(self, blocks: Iterator[str], name: str):
        self._blocks = filter(None, blocks)
        self._name = name
        self._window = ""
        self._at = 0
        self._line = 1

    def peek(self) -> str:
        while True:
            space = _SPACE.match(self._window, self._at)
            self._advance(space.end() if space else self._at)
            if self._at < len(self._window) or not self._extend():
                return self._window[self._at : self._at + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def value(self) -> tuple[int, str, Any]:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._window, self._at)
            except (ValueError, RecursionError) as error:
                at = getattr(error, "pos", self._at)
                is_cut = at > len(self._window) - 16 or "Unterminated" in str(error)
                if is_cut and self._extend():
                    continue
                self._advance(at)
                raise self.broken(getattr(error, "msg", None) or _explained(error)) from None
            if end < len(self._window) or not self._extend():  # a number may go on
                line = self._line
                raw = self._window[self._at : end]
                self._advance(end)
                return line, raw, value

    def broken(self, reason: str) -> InputError:
        return InputError(
            f"{self._name}, line {self._line}: not valid JSON ({reason.removesuffix(' at')}). "
            "Mend it there; records cannot be told apart after such a fault."
        )

    def _advance(self, to: int) -> None:
        self._line += self._window.count("\n", self._at, to)
        self._at = to

    def _extend(self) -> bool:
        """Double the unread part, so that a large value is not decoded anew for every block."""
        parts = [self._window[self._at :]]
        unread = len(self._window) - self._at
        if unread > DOCUMENT_BYTES:
            raise make_size_error(self._name, "a JSON value")
        for block in self._blocks:
            parts.append(block)
            if sum(map(len, parts)) > 2 * unread:
                break
        if len(parts) > 1:
            self._window = "".join(parts)
            self._at = 0
        return len(parts) > 1
