"""Small tools for arrays of words."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike

SPACE_BETWEEN = pa.scalar(" ", pa.large_string())


def as_strings(words: Iterable[str] | pa.Array) -> pa.Array:
    """Return the words as an Arrow array of large strings."""
    if isinstance(words, pa.ChunkedArray):
        words = words.combine_chunks()
    if isinstance(words, pa.Array):
        return words.cast(pa.large_string())
    return pa.array(list(words), pa.large_string())


def as_list(words: pa.Array | pa.ChunkedArray) -> list[str]:
    """Return the words as a list, several times as fast as `to_pylist` does."""
    return words.to_numpy(zero_copy_only=False).tolist()


def as_mask(flags: pa.Array) -> np.ndarray:
    """Return Arrow's booleans as NumPy's."""
    return flags.to_numpy(zero_copy_only=False)


def is_among(words: pa.Array, others: Iterable[str] | pa.Array) -> np.ndarray:
    """Return which of the words are among the others."""
    return as_mask(pc.is_in(words, as_strings(others)))


def find_places(words: pa.Array, others: pa.Array) -> np.ndarray:
    """Return each word's place among the others, or -1."""
    return pc.index_in(words, others).fill_null(-1).to_numpy()


def replace_items(lists: pa.Array, items: pa.Array) -> pa.Array:
    """Return lists of the same lengths that hold other items."""
    return type(lists).from_arrays(lists.offsets, items)


class WordMap:
    """Replaces some words, and leaves the others. As arrays, it is quick to apply and to ship."""

    def __init__(self, changes: Mapping[str, str] | None = None):
        changes = changes or {}
        old = as_strings(changes)
        new = as_strings(changes.values())
        table = pa.table({"old": old, "new": new}).filter(pc.not_equal(old, new)).sort_by("old")
        self.old = table["old"].combine_chunks()
        self.new = table["new"].combine_chunks()

    def apply(self, words: pa.Array) -> pa.Array:
        """Return the words with the changes made."""
        return pc.coalesce(self.new.take(pc.index_in(words, self.old)), words)

    def undo(self, words: pa.Array) -> pa.Array:
        """Return the words that would be changed into these."""
        return pc.coalesce(self.old.take(pc.index_in(words, self.new)), words)

    def to_dict(self) -> dict[str, str]:
        """Return the changes."""
        return dict(zip(as_list(self.old), as_list(self.new), strict=True))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WordMap) and self.old == other.old and self.new == other.new


class GrowingArray:
    """A NumPy vector that is extended in amortised constant time."""

    def __init__(self, dtype: DTypeLike):
        self._room = np.empty(256, dtype)
        self.values = self._room[:0]

    def extend(self, more: np.ndarray) -> None:
        """Add values at the end."""
        start = len(self.values)
        stop = start + len(more)
        if stop > len(self._room):
            self._room = np.empty(max(stop, 2 * start), self._room.dtype)
            self._room[:start] = self.values
        self._room[start:stop] = more
        self.values = self._room[:stop]
