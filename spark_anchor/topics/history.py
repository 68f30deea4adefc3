"""What a model remembers of its past, beside its topics. All of it is stored as JSON."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypedDict

from spark_anchor.text.arrays import as_strings
from spark_anchor.text.hashes import hash_strings

Profile = dict[str, float]  # a topic's likeliest words, with their probabilities


class Edit(TypedDict, total=False):
    """The record of one edit."""

    edit: str  # its kind
    topic_ids: list[int]
    words: list[str]


class Life(TypedDict):
    """How a topic has fared in the updates so far."""

    peak: float  # its highest prevalence, or its share of the input that gave it its id
    recent: float  # its share of the latest input
    youth: float  # how much of the memory must yet be renewed before its story is an old one


class Subject(TypedDict):
    """What a named topic is about."""

    words: Profile  # as when it was named
    share: float  # the topic's share of the latest input, at that time
    recent: Profile  # the share of the latest input that the topic took of each of those
    is_held: bool  # The subject has gone quiet, and the topic has only these words.


class Surge(NamedTuple):
    """The sums for one word, since it began to be more frequent than usual."""

    documents: float
    tokens: float
    expected_tokens: float  # at its usual rate
    span: float  # all documents since then
    most_at_once: float  # its documents in its best update


@dataclass(frozen=True)
class History:
    """The inputs, updates and edits so far."""

    first_k: int  # Updates keep the number of topics near it.
    is_fixed: bool  # Callers know the words by number, so none may move.
    # The fingerprints of each input, with the weight that it still has.
    inputs: dict[str, float] = field(default_factory=dict)
    # The documents so far of each word that is still too rare, by `hash_waiting` of its key.
    waiting: dict[str, float] = field(default_factory=dict)
    surges: dict[str, list[float]] = field(default_factory=dict)  # by term, each as a `Surge`
    lives: dict[str, Life] = field(default_factory=dict)  # by id
    retired: list[tuple[int, Profile]] = field(default_factory=list)  # by id, the oldest first
    named: dict[str, Subject] = field(default_factory=dict)  # by "id name"
    edits: list[Edit] = field(default_factory=list)
    day: float | None = None  # the ordinal of the latest date, if an update has had dates
    batch: str | None = None  # the mark of the last batch that a stream gave

    @property
    def dropped_words(self) -> list[str]:
        """The words that edits have taken out."""
        drops = (edit for edit in self.edits if edit["edit"] == "drop words")
        return [word for edit in drops for word in edit["words"]]

    def record(self, edit: Edit) -> "History":
        """Return the history with one more edit. The topics that it changed start afresh."""
        changed = set(map(str, edit.get("topic_ids", ())))
        return replace(
            self,
            edits=[*self.edits, edit],
            lives={key: life for key, life in self.lives.items() if key not in changed},
            named={key: each for key, each in self.named.items() if key.split()[0] not in changed},
        )


def hash_waiting(keys: Iterable[str]) -> list[str]:
    """Return 32 bits of each key's hash: enough to count words, and too few to recover one."""
    return [f"{code >> 32:x}" for code in hash_strings(as_strings(keys)).tolist()]
