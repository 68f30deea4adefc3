"""Places for the topics on a plane, near those that share their words or their documents."""

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial.distance import cdist

from spark_anchor.topics.probabilities import Probabilities, SparseProbabilities
from spark_anchor.topics.tables import multiply_rows

_NEIGHBOURS = 2  # of each kind: by words and documents, and by documents alone
_MOST_ROUNDS = 200
_MOST_PAIRS = 200_000_000  # over all rounds, so that a map of many topics gets fewer of them


def measure_overlaps(probabilities: Probabilities) -> np.ndarray:
    """Return (k, k) Bhattacharyya coefficients, from 0 for no word in common to 1."""
    if isinstance(probabilities, SparseProbabilities):  # Their floor is only smoothing.
        roots = probabilities.cells.T.tocsr().sqrt()
    else:
        roots = np.sqrt(probabilities.to_array(), dtype=np.float32)
    return multiply_rows(roots, roots)


def place_topics(overlaps: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """Return (k, 2) places, with each coordinate from 0 to 1.

    Nearly all pairs of topics are about equally far apart, so scaling their distances gives a
    heap. This keeps only each topic's links to its nearest, and lays out that graph by stress.
    """
    k = len(overlaps)
    if k < 3:
        return np.column_stack([(np.arange(k) + 0.5) / k, np.full(k, 0.5)])
    distances = shortest_path(_link_nearest(overlaps, correlations), directed=False)
    places = _reduce_stress(_scale_classically(distances), distances)
    places -= places.mean(axis=0)
    places = places @ np.linalg.svd(places, full_matrices=False)[2].T  # the long side across
    places *= np.where(places[0] > 0, -1, 1)
    return (places - places.min(axis=0)) / np.ptp(places, axis=0).clip(1e-9)


def _link_nearest(overlaps: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """Return the lengths of the links of a connected graph, and 0 where there is no link."""
    lengths = 1.5 - (overlaps + correlations.clip(0)).clip(max=1)
    np.fill_diagonal(lengths, np.inf)
    is_linked = minimum_spanning_tree(np.triu(lengths, 1)).toarray() > 0
    np.put_along_axis(is_linked, np.argsort(lengths)[:, :_NEIGHBOURS], True, axis=1)
    apart = -correlations
    np.fill_diagonal(apart, np.inf)
    is_linked |= (apart <= np.sort(apart)[:, [_NEIGHBOURS - 1]]) & (apart < 0)
    return np.where(is_linked, lengths, 0)


def _scale_classically(distances: np.ndarray) -> np.ndarray:
    """Return first places, with a nudge to part topics that would be on one spot."""
    k = len(distances)
    products = -(distances**2) / 2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = eigh(products, subset_by_index=[k - 2, k - 1])
    nudge = np.random.default_rng(0).normal(0, 0.01, (k, 2))
    return vectors * np.sqrt(values.clip(0)) + nudge


def _reduce_stress(places: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Majorise the stress (Gansner, Koren and North 2004), which weights short distances most."""
    k = len(distances)
    nearness = np.divide(1, distances, out=np.zeros_like(distances), where=distances > 0)
    weights = nearness**2
    laplacian = np.diag(weights.sum(axis=1)) - weights
    inverse = np.linalg.inv(laplacian + 1 / k)  # The constant fixes where the centre is.
    for _ in range(min(_MOST_ROUNDS, _MOST_PAIRS // k**2)):
        forces = nearness / cdist(places, places).clip(1e-9)
        places = inverse @ (forces.sum(axis=1)[:, None] * places - forces @ places)
    return places
