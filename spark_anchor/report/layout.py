"""Places for the topics on a plane, near those that share their words or their documents."""

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial.distance import cdist

_NEIGHBOURS, _ROUNDS = 2, 200  # neighbours of each kind: by words and documents, and by documents


def word_overlaps(topic_word: np.ndarray) -> np.ndarray:
    """(k, k) Bhattacharyya coefficients, from 0 for no word in common to 1."""
    roots = np.sqrt(topic_word, dtype=np.float32)
    return roots @ roots.T


def topic_places(overlaps: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """(k, 2), each coordinate from 0 to 1.

    Nearly all pairs of topics are about equally far apart, so scaling their distances gives a
    heap. This keeps only each topic's links to its nearest, and lays out that graph by stress.
    """
    k = len(overlaps)
    if k < 3:
        return np.column_stack([(np.arange(k) + 0.5) / k, np.full(k, 0.5)])
    lengths = 1.5 - (overlaps + correlations.clip(0)).clip(max=1)
    np.fill_diagonal(lengths, np.inf)
    linked = minimum_spanning_tree(np.triu(lengths, 1)).toarray() > 0
    np.put_along_axis(linked, np.argsort(lengths)[:, :_NEIGHBOURS], True, axis=1)
    apart = -correlations + 3 * np.eye(k)
    linked |= (apart <= np.sort(apart)[:, [_NEIGHBOURS - 1]]) & (apart < 0)
    distances = shortest_path(np.where(linked, lengths, 0), directed=False)
    places = _relaxed(_scaled(distances), distances)
    places -= places.mean(axis=0)
    places = places @ np.linalg.svd(places, full_matrices=False)[2].T  # the long side across
    places *= np.where(places[0] > 0, -1, 1)
    return (places - places.min(axis=0)) / np.ptp(places, axis=0).clip(1e-9)


def _scaled(distances: np.ndarray) -> np.ndarray:
    """Classical scaling, with a nudge to part topics that it puts on one spot."""
    centring = np.eye(len(distances)) - 1 / len(distances)
    values, vectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    nudge = np.random.default_rng(0).normal(0, 0.01, (len(distances), 2))
    return vectors[:, -2:] * np.sqrt(values[-2:].clip(0)) + nudge


def _relaxed(places: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Stress majorisation (Gansner, Koren and North 2004), which weights short distances most."""
    weights = np.divide(1, distances**2, out=np.zeros_like(distances), where=distances > 0)
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True, rcond=1e-10)
    for _ in range(_ROUNDS):
        pull = weights * distances / cdist(places, places).clip(1e-9)
        places = inverse @ (pull.sum(axis=1)[:, None] * places - pull @ places)
    return places
