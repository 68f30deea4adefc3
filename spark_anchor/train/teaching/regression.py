"""Give each word a vector, so that a document's tf-idf row times those predicts its embedding.

With A the centred rows of the embedded documents and E their embeddings, the vectors W minimise
|A W - E|^2 + ridge |W - W0|^2. W0 is the words' own embeddings, scaled to fit, or else 0.
"""

import numpy as np
import scipy.sparse as sp

from spark_anchor.topics.meaning import WordVectors, make_unit_rows, measure_idf, weigh_by_idf
from spark_anchor.tuning import teaching as tuning


def find_directions(centred: np.ndarray) -> np.ndarray:
    """Return the leading principal directions of some embeddings, as dimensions x directions."""
    directions = np.linalg.eigh((centred.T @ centred).astype(np.float64))[1]
    return directions[:, ::-1][:, : tuning.DIRECTIONS].astype(np.float32)


def fit_word_vectors(
    counts: sp.csr_matrix, embedded: np.ndarray, targets: np.ndarray, own: np.ndarray | None
) -> WordVectors:
    """Return the words' vectors.

    Args:
        counts: The whole sample, which tells how rare each word is.
        embedded: The rows of it that have an embedding.
        targets: Those embeddings, centred and in the leading directions.
        own: Each word's own embedding in those directions, or zeros where it has none.
    """
    idf = measure_idf(counts)
    weighted = weigh_by_idf(counts, idf)
    rows = weighted[embedded]
    mean = np.asarray(rows.mean(axis=0), np.float32).ravel()
    vectors = np.zeros((counts.shape[1], targets.shape[1]), np.float32)
    if own is not None:
        predicted = rows @ own - mean @ own
        vectors = own * np.float32(np.vdot(predicted, targets) / _sum_squares(predicted).sum())
    vectors += solve_ridge(rows, targets - (rows @ vectors - mean @ vectors))
    center = np.asarray(weighted.mean(axis=0), np.float32).ravel() @ vectors
    return WordVectors(vectors, idf * vectors.any(axis=1), center)


def blend_vectors(predicted: np.ndarray, embedded: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return documents' vectors, in which the true embedding has a say where it is known."""
    blended = predicted.copy()
    blended[embedded] += make_unit_rows(targets)
    return make_unit_rows(blended)


def solve_ridge(rows: sp.csr_matrix, targets: np.ndarray) -> np.ndarray:
    """Regress each column of targets on the centred rows, by preconditioned conjugate gradients."""
    mean = np.asarray(rows.mean(axis=0), np.float32).ravel()
    ridge = np.float32(tuning.RIDGE)
    diagonal = (np.bincount(rows.indices, rows.data**2, len(mean)) + ridge).astype(np.float32)
    residual = rows.T @ (targets - targets.mean(axis=0))
    solution = np.zeros_like(residual)
    direction = residual / diagonal[:, None]
    size = (residual * direction).sum(axis=0)
    for _ in range(tuning.RIDGE_STEPS):
        image = rows.T @ (rows @ direction - mean @ direction) + ridge * direction
        step = size / (direction * image).sum(axis=0).clip(1e-30)
        solution += step * direction
        residual -= step * image
        scaled = residual / diagonal[:, None]
        new_size = (residual * scaled).sum(axis=0)
        direction = scaled + new_size / size.clip(1e-30) * direction
        size = new_size
    return solution


def _sum_squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows).clip(1e-30)
