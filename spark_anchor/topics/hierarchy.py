"""Join topics into a tree, by Ward's method on what they say and where they occur."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.cluster.hierarchy import linkage

from spark_anchor.infer.tables import Table, above, inner_products, scaled
from spark_anchor.learn.alignment import profiles
from spark_anchor.runtime.threads import single_threaded_blas

_STEPS, _STAYING = 3, 0.25  # of the walk between topics; the share that stays at each step
_NEIGHBOURS = 20


def merge_order(topic_word: Any, correlations: Table) -> np.ndarray:
    """(k - 1, 2): a topic from each of the two groups that each merge joins, the first first."""
    if (k := len(topic_word)) < 2:
        return np.empty((0, 2), int)
    with single_threaded_blas():
        own = profiles(topic_word)
        alike = _nearest(inner_products(own, own)) + above(correlations, 0)
        # Most topics share no word, so they are compared by where a short walk from each leads.
        alike.setdiag(0)
        alike = alike + alike.T
        walk = scaled(alike, 1 / np.ravel(alike.sum(axis=1)).clip(1e-9))
        reach = np.eye(k, dtype=np.float32)
        for _ in range(int(np.clip(np.log10(k), 1, _STEPS))):
            moved = walk @ reach
            reach *= _STAYING / (1 - _STAYING)
            reach += moved
        del moved
        reach = np.sqrt(reach, out=reach)
        reach /= np.linalg.norm(reach, axis=1, keepdims=True)
        cosines = reach @ reach.T
    del reach
    distances = np.concatenate([row[at + 1 :] for at, row in enumerate(cosines)])
    del cosines
    joins = linkage(np.sqrt((1 - distances).clip(0)), "ward")[:, :2].astype(int)
    leaves = list(range(k))
    for first, _ in joins:
        leaves.append(leaves[first])
    return np.array(leaves)[joins]


def _nearest(similarity: np.ndarray) -> sp.csr_matrix:
    count = min(_NEIGHBOURS + 1, len(similarity))
    for row in similarity:
        row[row < np.partition(row, -count)[-count]] = 0
    return sp.csr_matrix(similarity**2)
