"""Spherical k-means on documents' vectors, and vectors for documents that have no encoder."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_anchor.runtime.threads import chunks
from spark_anchor.topics.meaning import make_unit_rows, measure_idf, weigh_by_idf
from spark_anchor.topics.tables import make_selection
from spark_anchor.tuning import teaching as tuning

_CHUNK_DOCUMENTS = 8192
_POWER_STEPS = 3


class Part(NamedTuple):
    """Some documents of one group."""

    group: int
    rows: np.ndarray


class _Split(NamedTuple):
    gain: float  # in the sum of the documents' cosines with their centroid
    halves: tuple[Part, Part]


def cluster_vectors(vectors: np.ndarray, k: int, random: np.random.Generator) -> sp.csr_matrix:
    """Return documents x k, with a 1 for each document's cluster. The vectors have unit length."""
    seeding = vectors[random.permutation(len(vectors))[: max(tuning.SEEDING_ROWS, 5 * k)]]
    centroids = _spread_centroids(seeding, k, random)
    for _ in range(tuning.CLUSTERING_ROUNDS):
        parts = chunks(len(vectors), _CHUNK_DOCUMENTS)
        nearest = np.concatenate([(vectors[rows] @ centroids.T).argmax(axis=1) for rows in parts])
        members = make_selection(nearest, k)
        centroids = make_unit_rows(members.T @ vectors)
    return members


def bisect_groups(
    vectors: np.ndarray,
    groups: list[np.ndarray],
    priorities: list[float],
    k: int,
    random: np.random.Generator,
) -> list[Part]:
    """Halve groups of documents until there are k parts, each time where that gains most.

    A group's gains are multiplied by its priority.
    """

    def try_split(part: Part) -> _Split:
        own = vectors[part.rows]
        if len(own) < 2:
            return _Split(-1, (part, Part(part.group, part.rows[:0])))
        members = cluster_vectors(own, 2, random)
        gain = np.linalg.norm(members.T @ own, axis=1).sum() - np.linalg.norm(own.sum(axis=0))
        first, second = (Part(part.group, part.rows[members.indices == half]) for half in (0, 1))
        return _Split(priorities[part.group] * gain, (first, second))

    parts = [Part(*each) for each in enumerate(groups)]
    splits = list(map(try_split, parts))
    while len(parts) < k:
        best = int(np.argmax([split.gain for split in splits]))
        halves = splits[best].halves
        parts[best : best + 1] = halves
        splits[best : best + 1] = map(try_split, halves)
    return parts


def analyze_latent_semantics(counts: sp.csr_matrix, random: np.random.Generator) -> np.ndarray:
    """Return unit vectors of documents, in the leading directions of their centred tf-idf rows."""
    weighted = weigh_by_idf(counts, measure_idf(counts))
    mean = np.asarray(weighted.mean(axis=0), np.float32).ravel()
    shape = counts.shape[1], min(tuning.LATENT_DIRECTIONS, counts.shape[1])
    basis = random.standard_normal(shape, np.float32)
    for _ in range(_POWER_STEPS):
        projected = weighted @ basis - mean @ basis
        basis = np.linalg.qr(weighted.T @ projected)[0]
    return make_unit_rows(weighted @ basis - mean @ basis)


def _spread_centroids(vectors: np.ndarray, k: int, random: np.random.Generator) -> np.ndarray:
    """Choose k documents by greedy k-means++: each is the best of a few that are far from all."""
    chosen = [int(random.integers(len(vectors)))]
    distances = (1 - vectors @ vectors[chosen[0]]).clip(0)
    trials = 2 + int(np.log(k))
    for _ in range(k - 1):
        chances = distances.astype(np.float64) + 1e-12
        candidates = random.choice(len(vectors), trials, p=chances / chances.sum())
        after = np.minimum(distances[:, None], (1 - vectors @ vectors[candidates].T).clip(0))
        best = after.sum(axis=0).argmin()
        chosen.append(candidates[best])
        distances = after[:, best]
    return vectors[chosen]
