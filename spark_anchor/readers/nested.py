"""Gather the text of a nested value, such as a conversation or a list of paragraphs."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from spark_anchor.errors import InputError
from spark_anchor.text.limits import NESTING
from spark_anchor.text.segmenters import HAN, KANA

JSON_START = re.compile(r'\s*(\[\s*)*\{\s*"(\\.|[^"\\])*"\s*:|\s*(\[\s*)+"(\\.|[^"\\])*"\s*[,\]]')
_TEXT_KEYS = {"text", "content", "value", "parts", "body", "message", "utterance"}
_TITLE_KEYS = {"title", "heading", "subject"}
_SPEAKER_KEYS = "role", "from", "speaker", "sender", "author"
# A prompt is the same in many conversations, and a tool's output is nobody's words.
_MACHINERY = {"system", "developer", "tool", "function", "function_call", "observation"}
_ROLES = {"user", "human", "assistant", "gpt", "bot", "model", *_MACHINERY}
_PROSE = re.compile(rf"\S\s+\S+\s+\S|[{HAN}{KANA}\u0e00-\u0e7f]{{5}}")


def gather_texts(values: Iterable[Any]) -> pa.Array:
    """Return the text of each value. A string that spells JSON stands for what it spells."""
    return pa.array(map(gather_text, values), pa.string())


def gather_text(value: Any) -> str | None:
    """Return the passages of a value in their order, one a line, without its keys and labels."""
    text = "\n".join(_find_passages(value, is_text=True, depth=0))
    # JSON can spell half of an emoji, which is no character.
    return text.encode(errors="replace").decode() or None


def is_conversation(value: Any) -> bool:
    """Say whether a value is a list of turns between a person and a language model."""
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(turn, dict) and _find_role(turn) in _ROLES for turn in value[:2])


def is_too_deep(value: Any) -> bool:
    """Say whether lists and objects lie inside each other beyond the limit."""
    level = [value]
    for _ in range(NESTING + 1):
        containers = [one for one in level if isinstance(one, list | dict)]
        if not containers:
            return False
        level = [item for one in containers for item in _list_items(one)]
    return True


def _list_items(container: list[Any] | dict[str, Any]) -> Iterable[Any]:
    return container.values() if isinstance(container, dict) else container


def _find_role(turn: dict[str, Any]) -> str | None:
    for key in _SPEAKER_KEYS:
        speaker = turn.get(key)
        if isinstance(speaker, dict):
            speaker = speaker.get("role")
        if isinstance(speaker, str):
            return speaker.lower()
    return None


def _find_passages(value: Any, is_text: bool, depth: int) -> Iterator[str]:
    """Yield strings: all if their place says that they are text, and else those of prose."""
    if depth > NESTING:
        raise InputError(
            f"A document is nested over the limit of {NESTING} levels. Give its text as a string."
        )
    if isinstance(value, str):
        value = _decode(value)
    if isinstance(value, list) and value and isinstance(value[0], tuple):  # Arrow's form of a map
        value = {str(key): item for key, item in value}
    if isinstance(value, dict):
        yield from _find_in_record(value, depth)
    elif isinstance(value, list):
        for item in value:
            yield from _find_passages(item, is_text, depth + 1)
    elif isinstance(value, str) and value and (is_text or _PROSE.search(value)):
        yield value


def _find_in_record(record: dict[str, Any], depth: int) -> Iterator[str]:
    if _find_role(record) in _MACHINERY:
        return
    names_its_text = any(value and key.lower() in _TEXT_KEYS for key, value in record.items())
    fields = []
    for key, value in record.items():
        is_text = key.lower() in _TEXT_KEYS or key.lower() in _TITLE_KEYS
        # Beside a named text, other strings describe it. A list may hold its replies.
        if is_text or not names_its_text or isinstance(value, list):
            fields.append("\n".join(_find_passages(value, is_text, depth + 1)))
    # Some exports give a message twice, whole and in parts.
    yield from filter(None, dict.fromkeys(fields))


def _decode(text: str) -> Any:
    if not JSON_START.match(text) and text not in ("[]", "{}"):
        return text
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return text
