"""The flag of a topic that looks like no subject. `flagging` decides which topics get one."""

from collections import Counter
from typing import NamedTuple

import numpy as np

FILLER = "filler"
KINDS = FILLER, "boilerplate", "language", "code", "spam"
ANY_JUNK = "junk"


class Junk(NamedTuple):
    """What a topic looks like, and why."""

    kind: str  # one of KINDS
    reason: str


def mark_filler(flags: list[Junk | None]) -> np.ndarray:
    """Return which topics are never a label. If all are filler, there is nothing better."""
    is_filler = np.array([flag is not None and flag.kind == FILLER for flag in flags])
    return np.zeros(len(flags), bool) if is_filler.all() else is_filler


def group_junk(
    flags: list[Junk | None], groups: np.ndarray, shares: np.ndarray, ids: np.ndarray
) -> dict[int, Junk]:
    """Return, by the groups' `ids`, the flags of the groups whose members are all junk.

    Such a group takes the flag of its largest member. One subject among them clears a group, so
    that no subject is dropped or denied a label along with junk.
    """
    subjects = Counter(
        group for group, flag in zip(groups.tolist(), flags, strict=True) if not flag
    )
    grouped = {}
    for topic in np.argsort(shares, kind="stable"):
        if (flag := flags[topic]) and not subjects[groups[topic]]:
            grouped[int(ids[groups[topic]])] = flag
    return grouped
