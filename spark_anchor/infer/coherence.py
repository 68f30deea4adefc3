"""Scores of topics by their top words."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_anchor.topics.ranking import find_likeliest_words
from spark_anchor.topics.topics import Topics

# These are the numbers that papers use, so that the scores can be compared with theirs.
COHERENCE_WORDS = 10
DIVERSITY_WORDS = 25


class _PairCounts(NamedTuple):
    """Documents, as topics x pairs of top words."""

    both: np.ndarray
    likelier: np.ndarray
    other: np.ndarray


def measure_diversity(topics: Topics) -> float:
    """Return the share of the topics' top words that are distinct."""
    top = np.array(find_likeliest_words(topics, DIVERSITY_WORDS))
    return len(np.unique(top)) / top.size


def count_shared_documents(counts: sp.csr_matrix, top: np.ndarray) -> np.ndarray:
    """Return (k, n, n): for each topic, how many documents hold each pair of its n top words."""
    holds = counts[:, top.ravel()].tocsc().sign().astype(np.float64)
    n = top.shape[1]
    blocks = (holds[:, start : start + n] for start in range(0, top.size, n))
    return np.array([(block.T @ block).toarray() for block in blocks])


def score_npmi(together: np.ndarray, documents: float) -> np.ndarray:
    """Return each topic's mean NPMI. A pair that never meets has -1, and one in all has 1."""
    joint, first, second = (counts / documents for counts in _list_pairs(together))
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.log(joint / (first * second)) / -np.log(joint)
    return _average_pairs(np.select([joint == 0, joint == 1], [-1.0, 1.0], scores))


def score_umass(together: np.ndarray, documents: float) -> np.ndarray:
    """Return each topic's mean log((D(both) + 1) / D(the likelier word)).

    If the likelier word is absent, the pair has the lowest possible value.
    """
    pairs = _list_pairs(together)
    holders = np.where(pairs.likelier > 0, pairs.likelier, documents)
    return _average_pairs(np.log((pairs.both + 1) / holders))


def _list_pairs(together: np.ndarray) -> _PairCounts:
    first, second = np.triu_indices(together.shape[1], 1)
    return _PairCounts(
        together[:, first, second], together[:, first, first], together[:, second, second]
    )


def _average_pairs(scores: np.ndarray) -> np.ndarray:
    return scores.sum(axis=1) / max(scores.shape[1], 1)
