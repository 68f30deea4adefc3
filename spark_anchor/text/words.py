"""Texts as their words in order."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from spark_anchor.text.arrays import GrowingArray, as_strings
from spark_anchor.text.cutting import PUNCTUATION
from spark_anchor.text.hashes import hash_strings
from spark_anchor.text.tokenizer import Tokenizer

_MOST_PARTS = 1000  # Each request may add an array, which is larger than its few words.


class Spellings:
    """The spellings that have been met, numbered in that order. A few may be repeated."""

    def __init__(self, tokenizer: Tokenizer):
        self._tokenizer = tokenizer
        self._written = [as_strings([])]
        self._folded = [as_strings([])]
        self._hashes = GrowingArray(np.uint64)
        self._is_word = GrowingArray(bool)

    def __len__(self) -> int:
        return len(self.hashes)

    def extend(self, written: pa.Array) -> None:
        """Fold more spellings, and add them."""
        orthography = self._tokenizer.orthography
        folded = orthography.fold_spellings(written, self._tokenizer.languages)
        self._written.append(written)
        self._folded.append(folded)
        self._hashes.extend(hash_strings(folded))
        self._is_word.extend(orthography.is_word(folded))
        if len(self._written) > _MOST_PARTS:
            _join_in_place(self._written)
            _join_in_place(self._folded)

    @property
    def written(self) -> pa.Array:
        """Each spelling as the text has it."""
        return _join_in_place(self._written)

    def list_written(self, start: int) -> pa.Array:
        """Return `written` from number `start` on. The latest spellings cost no copy."""
        skipped = start - (len(self) - len(self._written[-1]))
        return self._written[-1][skipped:] if skipped >= 0 else self.written[start:]

    @property
    def folded(self) -> pa.Array:
        """Each spelling without case and variants."""
        return _join_in_place(self._folded)

    @property
    def hashes(self) -> np.ndarray:
        """The hash of each folded spelling."""
        return self._hashes.values

    @property
    def is_word(self) -> np.ndarray:
        """Which spellings are words, and not numbers or single letters."""
        return self._is_word.values


@dataclass(frozen=True)
class Words:
    """A batch of texts as tokens in order."""

    spellings: Spellings
    tokens: np.ndarray  # int32: the number of each token's spelling
    gaps: np.ndarray  # uint8: what lies before each token, as `cutting` names it
    indptr: np.ndarray  # Text d has the tokens from indptr[d] to indptr[d + 1].

    @cached_property
    def documents(self) -> np.ndarray:
        """The number of each token's text."""
        return np.repeat(np.arange(len(self.indptr) - 1, dtype=np.int32), np.diff(self.indptr))

    def count_holders(self, places: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
        """Return how many texts hold each of `size` groups, given the group of some tokens."""
        holders = np.unique(groups.astype(np.int64) << 32 | self.documents[places]) >> 32
        return np.bincount(holders, minlength=size)

    def write_runs(self, starts: np.ndarray, lengths: np.ndarray) -> list[str]:
        """Return these runs of tokens as written, with the spaces or hyphens between them."""
        written = self.spellings.written.to_numpy(zero_copy_only=False)
        runs = []
        for start, length in zip(starts.tolist(), lengths.tolist(), strict=True):
            run = written[self.tokens[start]]
            for at in range(start + 1, start + length):
                run += " -"[self.gaps[at]] + written[self.tokens[at]]
            runs.append(run)
        return runs

    def remove(self, unwanted: np.ndarray) -> "Words":
        """Return the words without the marked tokens. No phrase leads across where they were."""
        if not unwanted.any():
            return self
        removed = np.flatnonzero(unwanted)
        gaps = self.gaps.copy()
        after = removed[removed < len(gaps) - 1] + 1
        gaps[after] = np.maximum(gaps[after], PUNCTUATION)
        indptr = self.indptr - np.searchsorted(removed, self.indptr)
        return replace(self, tokens=self.tokens[~unwanted], gaps=gaps[~unwanted], indptr=indptr)

    def refold(self, tokenizer: Tokenizer) -> "Words":
        """Return the words as another tokeniser folds them. It must cut text in the same way."""
        spellings = Spellings(tokenizer)
        spellings.extend(self.spellings.written)
        return replace(self, spellings=spellings)


def _join_in_place(parts: list[pa.Array]) -> pa.Array:
    if len(parts) > 1:
        parts[:] = [pa.concat_arrays(parts)]
    return parts[0]
