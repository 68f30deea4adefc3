"""Merge surplus topics, the most redundant pair first."""

import numpy as np
from scipy.special import xlogy

_FIXED_STAKE = 0.4  # of a mean topic's tokens
_SAME_SUBJECT = 0.6  # overlap of words


def merge_groups(counts: np.ndarray, pairs: np.ndarray, k: int, seeded: int) -> list[list[int]]:
    """Group the topics of `counts` (words x topics) into k. A group starts with its main topic.

    Merging two topics can lose at most the entropy of the choice between them, times their tokens.
    It loses little of that if they use the same words, or if they occur in the same documents.
    The first `seeded` topics stay apart, and keep their places.
    """
    counts, pairs = np.array(counts.T, np.float32, order="C"), pairs.copy()
    mass = counts.sum(axis=1, dtype=np.float64).clip(1e-12)
    roots = np.sqrt(counts / mass[:, None].astype(np.float32))
    overlap = (roots @ roots.T).astype(np.float64)  # Bhattacharyya's coefficient
    groups = {topic: [topic] for topic in range(len(counts))}
    while len(groups) > k:
        alive = np.array(list(groups))
        among = np.ix_(alive, alive)
        loss = _losses(mass[alive], overlap[among], pairs[among], seeded)
        kept, gone = sorted(alive[list(np.unravel_index(loss.argmin(), loss.shape))])
        main_first = kept < seeded or mass[kept] >= mass[gone]
        joining = groups.pop(gone)
        groups[kept] = groups[kept] + joining if main_first else joining + groups[kept]
        for matrix in (counts, mass, pairs, pairs.T):
            matrix[kept] += matrix[gone]
        roots[kept] = np.sqrt(counts[kept] / mass[kept])
        overlap[kept] = overlap[:, kept] = roots @ roots[kept]
    return list(groups.values())


def _losses(mass: np.ndarray, overlap: np.ndarray, pairs: np.ndarray, seeded: int) -> np.ndarray:
    both, own = mass[:, None] + mass, xlogy(mass, mass)
    entropy = xlogy(both, both) - own[:, None] - own
    length = np.sqrt(pairs.diagonal().clip(1e-30))
    # Without a fixed part, two small topics would be the cheapest pair however unrelated they are.
    stake = entropy + _FIXED_STAKE * mass.mean()
    loss = stake * (1 - overlap) * (1 - pairs / np.outer(length, length)).clip(0)
    # A small seeded topic must not be swallowed by a larger one on another subject.
    swallowed = (mass > mass[:seeded, None]) & (overlap[:seeded] < _SAME_SUBJECT)
    loss[:seeded] += swallowed * entropy.sum()
    loss[:seeded, :seeded] = np.inf
    loss[np.tril_indices(len(mass))] = np.inf
    return loss
