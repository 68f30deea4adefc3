"""Spherical k-means on documents' vectors, and vectors for documents that have no encoder."""

import numpy as np
import scipy.sparse as sp

from spark_anchor.runtime.threads import chunks
from spark_anchor.topics.meaning import make_unit_rows, measure_idf, weigh_by_idf
from spark_anchor.topics.tables import make_selection
from spark_anchor.tuning import teaching as tuning

_CHUNK_DOCUMENTS = 8192
_POWER_STEPS = 3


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
