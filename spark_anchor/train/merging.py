"""Merge surplus topics, the most redundant pair first."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import xlogy

from spark_anchor.infer.tables import above, dense, scaled, topic_sums
from spark_anchor.runtime.threads import chunks

_FIXED_STAKE = 0.4  # of a mean topic's tokens
_SAME_SUBJECT = 0.6  # overlap of words
_FAINT = 3e-4  # a word's probability, below which it is left out of a sparse overlap
_EMPTY = 0.1  # of the median size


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


def redundant_groups(
    counts: sp.csr_matrix, pairs: sp.csr_matrix, k: int, seeded: int
) -> np.ndarray:
    """Each topic's group, after merging pairs of many topics, as far down to k as one round goes.

    A topic joins only a larger one. Otherwise all that are like no other would choose the smallest,
    and a round would merge one pair. One that is all but empty goes first. Seeded topics stay.
    """
    mass, size = topic_sums(counts).clip(1e-6), counts.shape[1]
    roots = above(scaled(counts, by_topic=1 / mass).T, _FAINT).sqrt()
    lengths, others = np.sqrt(pairs.diagonal().clip(1e-20)), roots.T.tocsr()
    partners, losses = np.empty(size, int), np.empty(size)
    ranks = np.argsort(np.argsort(mass, kind="stable"))
    for some in chunks(size, 256):
        together = dense(pairs[some]) / lengths[some, None] / lengths
        loss = _loss(mass[some, None], mass, dense(roots[some] @ others), together)
        loss[:, :seeded] = loss[ranks <= ranks[some, None]] = np.inf
        partners[some], losses[some] = loss.argmin(axis=1), loss.min(axis=1)
    losses[:seeded] = np.inf
    losses *= (mass / (_EMPTY * np.median(mass))).clip(max=1)
    groups, is_used = np.arange(size), np.arange(size) < seeded
    for topic in np.argsort(losses, kind="stable")[: size - k]:
        if not is_used[topic] and groups[partner := partners[topic]] == partner:
            groups[topic], is_used[[topic, partner]] = partner, True
    return np.unique(groups, return_inverse=True)[1]


def _loss(one: np.ndarray, mass: np.ndarray, overlap: np.ndarray, together: np.ndarray) -> Any:
    # Without a fixed part, two small topics would be the cheapest pair however unrelated they are.
    stake = _entropy(one, mass) + _FIXED_STAKE * mass.mean()
    return stake * (1 - overlap) * (1 - together).clip(0)


def _entropy(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return xlogy(one + other, one + other) - xlogy(one, one) - xlogy(other, other)


def _losses(mass: np.ndarray, overlap: np.ndarray, pairs: np.ndarray, seeded: int) -> np.ndarray:
    length = np.sqrt(pairs.diagonal().clip(1e-30))
    loss = _loss(mass[:, None], mass, overlap, pairs / np.outer(length, length))
    # A small seeded topic must not be swallowed by a larger one on another subject.
    swallowed = (mass > mass[:seeded, None]) & (overlap[:seeded] < _SAME_SUBJECT)
    loss[:seeded] += swallowed * _entropy(mass[:, None], mass).sum()
    loss[:seeded, :seeded] = np.inf
    loss[np.tril_indices(len(mass))] = np.inf
    return loss
