"""Tell whether some documents go on with the story of a young topic, so that one story has one."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_anchor.tuning import update as tuning


def are_akin(one: str, other: str) -> bool:
    """Say whether two terms share a word, or one holds the other as "earthquake" does "quake"."""
    shorter, longer = sorted((one.casefold(), other.casefold()), key=len)
    if len(shorter) >= tuning.SHORTEST_STEM and shorter in longer:
        return True
    shared = set(shorter.split()) & set(longer.split())
    return any(len(word) >= tuning.SHORTEST_NAME for word in shared)


class Story(NamedTuple):
    """What marks a young topic."""

    heads: np.ndarray  # the words that are likely in it and mostly found there, its name first
    shares: np.ndarray | None = None  # of each word's tokens in the input, if it has met that

    @classmethod
    def from_counts(
        cls, topic: np.ndarray, everywhere: np.ndarray, shares: np.ndarray | None = None
    ) -> "Story":
        """Find the heads of a topic, given each word's tokens in it and in all topics."""
        marks = topic * topic / everywhere
        top = np.argsort(-marks, kind="stable")[: tuning.HEAD_WORDS]
        return cls(top[marks[top] > tuning.WEAKEST_HEAD * marks.max()], shares)

    def includes(
        self, leader: int, documents: sp.csr_matrix, holders: np.ndarray, terms: list[str]
    ) -> bool:
        """Say whether a word's documents belong here. `holders` is each word's df in the input.

        The next hurricane has all the words of the last but its name, which it has displaced.
        """
        if len(self.heads) == 0:
            return False
        holds = documents[:, self.heads].toarray() > 0
        if holds[:, 0].mean() >= tuning.NAME_SHARE or are_akin(terms[leader], terms[self.heads[0]]):
            return True
        if holders[leader] > tuning.DISPLACING_RATIO * holders[self.heads[0]]:
            return False
        is_taken = self.shares is not None and self.shares[leader] >= tuning.STORY_SHARE
        return bool(is_taken or holds.any(axis=1).mean() >= tuning.STORY_SHARE)
