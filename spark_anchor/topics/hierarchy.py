"""Join topics into a tree, by Ward's method.

Most topics share no word, so they cannot be compared directly. They form a graph, whose edges are
shared words and shared documents. Two topics are alike if short random walks from them end in the
same places.
"""

import numpy as np
import scipy.sparse as sp

from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.topics.probabilities import Probabilities
from spark_anchor.topics.tables import SparseTable, Table, keep_above, multiply_rows
from spark_anchor.tuning import answers as tuning


def order_merges(probabilities: Probabilities, correlations: Table) -> np.ndarray:
    """Return a row for each merge, in order, with a topic from each of the two groups it joins."""
    from scipy.cluster.hierarchy import linkage  # It is slow to import, and seldom needed.

    if correlations.k < 2:
        return np.empty((0, 2), int)
    with single_threaded_blas():
        cosines = _compare_walks(_build_graph(probabilities, correlations))
    pairs = np.concatenate([row[at + 1 :] for at, row in enumerate(cosines)])
    del cosines  # At 10,000 topics it has 400 MB.
    joins = linkage(np.sqrt((1 - pairs).clip(0)), "ward")[:, :2].astype(int)
    leaves = list(range(correlations.k))
    for first, _ in joins:
        leaves.append(leaves[first])
    return np.array(leaves)[joins]


def _build_graph(probabilities: Probabilities, correlations: Table) -> sp.csr_matrix:
    """Return the chance of a step from each topic to each other one."""
    profiles = probabilities.make_profiles()
    similarity = multiply_rows(profiles, profiles)
    count = min(tuning.WALK_NEIGHBOURS + 1, correlations.k)
    for row in similarity:
        row[row < np.partition(row, -count)[-count]] = 0
    edges = sp.csr_matrix(similarity**2) + keep_above(correlations.values, 0)
    edges.setdiag(0)
    edges = edges + edges.T
    return SparseTable(edges).scale(by_word=1 / np.ravel(edges.sum(axis=1)).clip(1e-9)).values


def _compare_walks(steps: sp.csr_matrix) -> np.ndarray:
    """Return Bhattacharyya's coefficient between the ends of the walks from each two topics."""
    k = steps.shape[0]
    reach = np.eye(k, dtype=np.float32)
    for _ in range(int(np.clip(np.log10(k), 1, tuning.WALK_STEPS))):
        moved = steps @ reach
        reach *= tuning.WALK_STAYING / (1 - tuning.WALK_STAYING)
        reach += moved
    del moved
    np.sqrt(reach, out=reach)
    reach /= np.linalg.norm(reach, axis=1, keepdims=True)
    return reach @ reach.T
