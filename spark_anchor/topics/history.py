"""What a model remembers of its past, beside its topics. All of it is stored as JSON."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TypedDict

from spark_anchor.text.arrays import as_strings
from spark_anchor.text.hashes import hash_strings

Profile = dict[str, float]  # a topic's likeliest words, with their probabilities


class Edit(TypedDict, total=False):
    """The record of one edit."""

    edit: str  # its kind
    topic_ids: list[int]
    words: list[str]


@dataclass(frozen=True)
class History:
    """The inputs, updates and edits so far."""

    first_k: int  # Updates keep the number of topics near it.
    is_fixed: bool  # Callers know the words by number, so none may move.
    # The fingerprints of each input, with the weight that it still has.
    inputs: dict[str, float] = field(default_factory=dict)
    # The documents so far of each word that is still too rare, by `hash_waiting` of its key.
    waiting: dict[str, float] = field(default_factory=dict)
    born: list[list[int]] = field(default_factory=list)  # the new ids of the last few updates
    peaks: dict[str, float] = field(default_factory=dict)  # by id, a topic's highest prevalence
    retired: list[tuple[int, Profile]] = field(default_factory=list)  # by id, the oldest first
    named: dict[str, Profile] = field(default_factory=dict)  # by "id name", as when it was named
    edits: list[Edit] = field(default_factory=list)

    @property
    def dropped_words(self) -> list[str]:
        """The words that edits have taken out."""
        drops = (edit for edit in self.edits if edit["edit"] == "drop words")
        return [word for edit in drops for word in edit["words"]]

    def record(self, edit: Edit) -> "History":
        """Return the history with one more edit."""
        return replace(self, edits=[*self.edits, edit])


def hash_waiting(keys: Iterable[str]) -> list[str]:
    """Return 32 bits of each key's hash: enough to count words, and too few to recover one."""
    return [f"{code >> 32:x}" for code in hash_strings(as_strings(keys)).tolist()]
