"""Merge surplus topics, the most redundant pair first.

Merging two topics can lose at most the entropy of the choice between them, times their tokens. It
loses little of that if they use the same words, or if they occur in the same documents.
"""

import numpy as np
import scipy.sparse as sp
from scipy.special import xlogy

from spark_anchor.runtime.threads import chunks
from spark_anchor.topics.tables import Table, keep_above
from spark_anchor.tuning import fit as tuning
from spark_anchor.tuning.fit import SURPLUS_STAKES, Stakes


def merge_dense_topics(
    counts: np.ndarray, pairs: np.ndarray, k: int, seeded: int
) -> list[list[int]]:
    """Group the topics of words x topics into k, one merge at a time.

    A group starts with its main topic. The first `seeded` topics stay apart, in their places.
    """
    counts = np.array(counts.T, np.float32, order="C")
    pairs = pairs.copy()
    sizes = counts.sum(axis=1, dtype=np.float64).clip(1e-12)
    roots = np.sqrt(counts / sizes[:, None].astype(np.float32))
    overlaps = (roots @ roots.T).astype(np.float64)  # Bhattacharyya's coefficient
    groups = {topic: [topic] for topic in range(len(counts))}
    while len(groups) > k:
        alive = np.array(list(groups))
        among = np.ix_(alive, alive)
        losses = _compute_all_losses(sizes[alive], overlaps[among], pairs[among], seeded)
        kept, gone = sorted(alive[list(np.unravel_index(losses.argmin(), losses.shape))])
        joining = groups.pop(gone)
        if kept < seeded or sizes[kept] >= sizes[gone]:
            groups[kept] = groups[kept] + joining
        else:
            groups[kept] = joining + groups[kept]
        for matrix in (counts, sizes, pairs, pairs.T):
            matrix[kept] += matrix[gone]
        roots[kept] = np.sqrt(counts[kept] / sizes[kept])
        overlaps[kept] = overlaps[:, kept] = roots @ roots[kept]
    return list(groups.values())


def pair_redundant_topics(
    counts: Table, pairs: sp.csr_matrix, k: int, seeded: int, stakes: Stakes = SURPLUS_STAKES
) -> np.ndarray:
    """Return each topic's group, after one round of merging many topics in pairs, toward k.

    A topic joins only a larger one. Otherwise all that are like no other would choose the smallest,
    and a round would merge one pair. One that is all but empty goes first. Seeded topics stay.
    """
    sizes = counts.sum_topics().clip(1e-6)
    probabilities = counts.scale(by_topic=1 / sizes).values
    roots = keep_above(probabilities.T, tuning.FAINT_PROBABILITY).sqrt()
    columns = roots.T.tocsr()
    norms = np.sqrt(pairs.diagonal().clip(1e-20))
    ranks = np.argsort(np.argsort(sizes, kind="stable"))
    partners = np.empty(counts.k, int)
    losses = np.empty(counts.k)
    for some in chunks(counts.k, 256):
        together = pairs[some].toarray() / norms[some, None] / norms
        overlaps = (roots[some] @ columns).toarray()
        options = _compute_losses(sizes[some, None], sizes, overlaps, together, stakes)
        options[:, :seeded] = np.inf
        options[ranks <= ranks[some, None]] = np.inf
        partners[some] = options.argmin(axis=1)
        losses[some] = options.min(axis=1)
    losses[:seeded] = np.inf
    losses *= (sizes / (stakes.empty_size * np.median(sizes))).clip(max=1)

    groups = np.arange(counts.k)
    is_used = np.arange(counts.k) < seeded
    for topic in np.argsort(losses, kind="stable")[: counts.k - k]:
        partner = partners[topic]
        if not is_used[topic] and groups[partner] == partner:
            groups[topic] = partner
            is_used[[topic, partner]] = True
    return np.unique(groups, return_inverse=True)[1]


def _compute_losses(
    some_sizes: np.ndarray,
    sizes: np.ndarray,
    overlaps: np.ndarray,
    together: np.ndarray,
    stakes: Stakes = SURPLUS_STAKES,
) -> np.ndarray:
    most = _compute_entropy(some_sizes, sizes) + stakes.fixed * sizes.mean()
    return most * (1 - overlaps) * (1 - together).clip(0)


def _compute_entropy(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return xlogy(one + other, one + other) - xlogy(one, one) - xlogy(other, other)


def _compute_all_losses(
    sizes: np.ndarray, overlaps: np.ndarray, pairs: np.ndarray, seeded: int
) -> np.ndarray:
    """Return the loss of each merge above the diagonal, and infinity for those ruled out."""
    norms = np.sqrt(pairs.diagonal().clip(1e-30))
    losses = _compute_losses(sizes[:, None], sizes, overlaps, pairs / np.outer(norms, norms))
    is_swallowed = (sizes > sizes[:seeded, None]) & (
        overlaps[:seeded] < tuning.SAME_SUBJECT_OVERLAP
    )
    losses[:seeded][is_swallowed] += _compute_entropy(sizes[:, None], sizes).sum()
    losses[:seeded, :seeded] = np.inf
    losses[np.tril_indices(len(sizes))] = np.inf
    return losses
