"""Apply the file of names, merges and drops that a report's page downloads.

It names topics by their lasting ids, so it also suits an updated model. Any fit has such ids, so
each comes with the topic's words, which must still be its own.
"""

import json
from typing import TypedDict

from spark_anchor.errors import InputError
from spark_anchor.storage.files import Files
from spark_anchor.topics.describing import list_top_words
from spark_anchor.topics.edits import drop_topics, merge_topics, rename_topics
from spark_anchor.topics.model import AnyModel, Model

FORMAT = "spark-anchor edits"
_TOP_WORDS = 20  # Among so many of a topic's words
_LEAST_SHARED = 0.5  # must be this share of those that the file gives for it.
_FIELDS = {"topicId": int, "words": list, "name": str, "mergeInto": int, "drop": bool}
_AGAIN = "Download it again from the Edits tab of this model's report."


class _Entry(TypedDict, total=False):
    """What the file says of one topic."""

    topicId: int
    words: list[str]
    name: str
    mergeInto: int
    drop: bool


def apply_edits(model: AnyModel, files: Files, path: str) -> AnyModel:
    """Return the model with the edits in the file at `path`."""
    entries = _read_entries(files, path)
    _check_topics(model, entries, path)
    merges: dict[int, list[int]] = {}  # Each list starts with the id that remains, its key.
    for own in entries:
        if (target := _follow_merges(own, entries, path)) != own:
            merges.setdefault(target, [target]).append(own)
    names = {own: entry["name"] for own, entry in entries.items() if "name" in entry}
    for target, ids in merges.items():
        if entries.get(target, {}).get("drop"):
            raise InputError(
                f"In {path}, the topic with id {ids[1]} merges into that with id {target}, which "
                "is dropped. Keep that one, or drop both."
            )
        if name := _choose_merged_name(ids, names, path):
            names[target] = name

    numbers = _find_numbers(model, list(names))
    model = rename_topics(model, dict(zip(numbers, names.values(), strict=True)))
    for ids in merges.values():
        model = merge_topics(model, _find_numbers(model, ids))
    if drops := [own for own, entry in entries.items() if entry.get("drop")]:
        model = drop_topics(model, _find_numbers(model, drops))
    return model


def _choose_merged_name(ids: list[int], names: dict[int, str], path: str) -> str | None:
    """Return the name that the file gives to any of these topics. It names the merged topic."""
    given = sorted({" ".join(names.get(own, "").split()) for own in ids} - {""})
    if len(given) > 1:
        raise InputError(
            f"In {path}, topics that are merged have two new names, {given[0]!r} and {given[1]!r}. "
            "Keep one of them."
        )
    return given[0] if given else None


def _find_numbers(model: Model, ids: list[int]) -> list[int]:
    return list(map(model.topic_ids.tolist().index, ids))


def _read_entries(files: Files, path: str) -> dict[int, _Entry]:
    try:
        content = json.loads(files.read(path))
    except OSError:
        raise InputError(f"Cannot read the edits in {path}. Check the path.") from None
    except ValueError:
        content = None
    is_ours = isinstance(content, dict) and content.get("format") == FORMAT
    if not is_ours or not isinstance(content.get("topics"), list) or not content["topics"]:
        raise InputError(f"{path} is not a file of edits, or has none. {_AGAIN}")
    entries: dict[int, _Entry] = {}
    for entry in content["topics"]:
        if (
            not isinstance(entry, dict)
            or any(type(value) is not _FIELDS.get(name) for name, value in entry.items())
            or entry.get("topicId") in (None, *entries)
            or (entry.get("drop") and "mergeInto" in entry)
        ):
            raise InputError(
                f"{path} has an entry that cannot be applied: {json.dumps(entry)[:200]}. A topic "
                "has one entry, with its topicId, and any of words, name, and mergeInto or drop."
            )
        entries[entry["topicId"]] = _Entry(**entry)
    return entries


def _check_topics(model: Model, entries: dict[int, _Entry], path: str) -> None:
    tops = dict(zip(model.topic_ids.tolist(), list_top_words(model, _TOP_WORDS), strict=True))
    for own, entry in entries.items():
        if missing := {own, entry.get("mergeInto", own)} - tops.keys():
            raise InputError(
                f"{path} names the topic with id {missing.pop()}, which the model lacks. The edits "
                f"have been applied already, or are for another model. {_AGAIN}"
            )
        words = list(map(str, entry.get("words", [])))
        if sum(word in tops[own] for word in words) < _LEAST_SHARED * len(words):
            raise InputError(
                f"{path} is for another model: its topic with id {own} is {' '.join(words[:5])!r}, "
                f"and this model's is {' '.join(tops[own][:5])!r}. {_AGAIN}"
            )


def _follow_merges(own: int, entries: dict[int, _Entry], path: str) -> int:
    for _ in range(len(entries) + 1):
        if "mergeInto" not in entries.get(own, {}):
            return own
        own = entries[own]["mergeInto"]
    raise InputError(f"In {path}, the topic with id {own} merges into itself. Keep one as it is.")
