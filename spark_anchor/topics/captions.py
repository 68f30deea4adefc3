"""The name that a topic or a branch goes by until the user gives it one."""

from collections.abc import Mapping
from typing import NamedTuple


class Caption(NamedTuple):
    """A default name."""

    text: str
    terms: tuple[str, ...]  # The name lasts while these are among the topic's likeliest terms.
    author: str | None = None  # the language model that wrote it, if one did


Members = tuple[int, ...]  # The id of a topic, or the sorted ids of a branch's topics.
Captions = Mapping[Members, Caption]
