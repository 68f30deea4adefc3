"""Give the records of ChatGPT, Messenger and Slack exports their plain text."""

import html
import json
import re
from contextlib import suppress
from typing import Any

from spark_anchor.readers.nested import gather_text

_SLACK_LINK = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_SLACK_EMOJI = re.compile(r"(?<!\w):[a-z+-][a-z0-9_+-]{0,60}:")
_SLACK_NOTICE = re.compile(r"(channel|group)_\w+|bot_(add|remove)|(un)?pinned_item")


def mend_chat(record: dict[str, Any]) -> dict[str, Any]:
    """Mend a conversation of ChatGPT or a message of Messenger. Leave other records alone."""
    if "mapping" in record and "text" not in record and _is_tree(record["mapping"]):
        text = gather_text([node.get("message") for node in _follow_branch(record)])
        # Its keys are ids, which would each become a column.
        return record | {"mapping": json.dumps(record["mapping"], ensure_ascii=False), "text": text}
    if "sender_name" in record and "timestamp_ms" in record:
        return {"content": None} | _join_bytes(record)
    return record


def is_slack_notice(record: dict[str, Any]) -> bool:
    """Say whether Slack wrote a message itself, as when someone joins a channel."""
    return bool(_SLACK_NOTICE.fullmatch(str(record.get("subtype"))))


def mend_slack(record: dict[str, Any]) -> dict[str, Any]:
    """Take mentions and the names of emoji out of `text`, and keep the original as `body`."""
    body = record.get("text")
    if not isinstance(body, str):
        return {"text": None} | record
    text = _SLACK_LINK.sub(_write_link, body)
    text = _SLACK_EMOJI.sub("", text)
    return record | {"text": html.unescape(text).strip(), "body": body}


def _write_link(link: re.Match[str]) -> str:
    target, label = link.groups()
    if target.startswith(("@", "!", "#")):
        return ""
    return label or target


def _is_tree(mapping: Any) -> bool:
    if not isinstance(mapping, dict) or not all(isinstance(n, dict) for n in mapping.values()):
        return False
    return any("message" in node for node in mapping.values())


def _follow_branch(conversation: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the nodes that the user last saw. The others are answers that were made anew."""
    nodes = conversation["mapping"]
    branch = {}
    key = str(conversation.get("current_node"))
    while key in nodes and key not in branch:
        branch[key] = nodes[key]
        key = str(nodes[key].get("parent"))
    return list(reversed(branch.values())) or list(nodes.values())


def _join_bytes(value: Any) -> Any:
    """Meta writes each byte of UTF-8 as a character of its own."""
    if isinstance(value, dict):
        return {key: _join_bytes(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_join_bytes, value))
    if isinstance(value, str):
        with suppress(UnicodeError):  # then it was written properly
            return value.encode("latin-1").decode()
    return value
