"""What a model remembers beside its topics. All of it is stored as JSON."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from spark_anchor.text.hashes import string_hashes
from spark_anchor.text.terms import strings

Words = dict[str, float]  # a topic's likeliest words, with their probabilities


def hash_waiting(keys: Iterable[str]) -> list[str]:
    """Return 32 bits of each key's hash: enough to count words, and too few to recover one."""
    return [f"{code >> 32:x}" for code in string_hashes(strings(keys)).tolist()]


@dataclass(frozen=True)
class History:
    first_k: int | None = None  # updates keep the number of topics near it
    is_fixed: bool | None = None  # callers know the words by number, so none may move
    # The fingerprints of each input, with the weight that it still has.
    inputs: dict[str, float] = field(default_factory=dict)
    # The documents so far of each word that is still too rare, by `hash_waiting` of its key.
    waiting: dict[str, float] = field(default_factory=dict)
    born: list[list[int]] = field(default_factory=list)  # the new ids of the last few updates
    peaks: dict[str, float] = field(default_factory=dict)  # by id, a topic's highest prevalence
    retired: list[tuple[int, Words]] = field(default_factory=list)  # by id, the oldest first
    named: dict[str, Words] = field(default_factory=dict)  # by "id name", as when it was named
    dropped: list[tuple[int, float]] = field(default_factory=list)  # each one's id and alpha
    edits: list[dict[str, Any]] = field(default_factory=list)

    @property
    def dropped_words(self) -> list[str]:
        return [word for e in self.edits if e["edit"] == "drop words" for word in e["words"]]
