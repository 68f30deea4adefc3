"""How alike topics are, and which of two sets of topics are about the same things."""

import numpy as np
import scipy.sparse as sp

from spark_anchor.runtime.threads import chunks
from spark_anchor.settings.fitting import DENSE_TOPICS
from spark_anchor.topics.tables import Index, Matrix, Table
from spark_anchor.tuning import answers as tuning
from spark_anchor.tuning.update import PROFILE_WORDS

_CONTENDERS = 32  # Of many topics, all but so many share too little to matter.


def compare_to_topics(counts: np.ndarray, table: Table) -> np.ndarray:
    """Return the similarity of one topic's counts to each topic of a table."""
    sizes = table.sum_topics().clip(1e-30)
    chosen: Index = slice(None)
    if table.k > DENSE_TOPICS:
        shared = (counts / table.sum_words().clip(1)) @ table.values / sizes
        chosen = np.argsort(-shared)[:_CONTENDERS]
    similarities = np.zeros(table.k)
    similarities[chosen] = _compare(counts, table, sizes, chosen)
    return similarities


def compare_to_topic(counts: np.ndarray, table: Table, topic: int) -> float:
    """Return the similarity of one topic's counts to one topic of a table."""
    return float(_compare(counts, table, table.sum_topics().clip(1e-30), [topic])[0])


def match_topics(similarity: np.ndarray) -> list[tuple[int, int]]:
    """Pair rows with columns, each once at most, so that they pass SAME_TOPIC by most in all."""
    gains = (similarity - tuning.SAME_TOPIC).clip(0)
    pairs = zip(*_assign(gains), strict=True)
    return [(int(row), int(column)) for row, column in pairs if gains[row, column] > 0]


def measure_matches(similarity: np.ndarray) -> np.ndarray:
    """Return each row's similarity to its column in the best pairing, or 0 if it gets none."""
    rows, columns = _assign(similarity)
    found = np.zeros(len(similarity))
    found[rows] = similarity[rows, columns]
    return found


def compute_cosines(one: Matrix, other: Matrix) -> np.ndarray:
    """Return the cosines between the rows of two matrices of topics x words."""
    first = _make_unit_rows(one).tocsc()
    second = _make_unit_rows(other).tocsc()
    products = np.zeros((first.shape[0], second.shape[0]), np.float32)
    for words in chunks(first.shape[1], 4096):
        products += first[:, words].toarray() @ second[:, words].toarray().T
    return products.clip(0, 1)


def _compare(counts: np.ndarray, table: Table, sizes: np.ndarray, chosen: Index) -> np.ndarray:
    """Return inner products of profiles, as `Probabilities.make_profiles` defines them.

    Each topic is cut to its top words, so that one of few tokens can match one of many.
    """
    both = np.column_stack([counts, table.take_topics(chosen).to_dense()])
    top = min(PROFILE_WORDS, len(both))
    is_top = (both >= np.partition(both, -top, axis=0)[-top]) & (both > 0)
    words = np.flatnonzero(is_top.any(axis=1))
    totals = both.sum(axis=0, dtype=np.float64).clip(1e-30)
    shares = np.where(is_top[words], both[words], 0) / totals
    in_all_topics = table.values[words] @ (1 / sizes) + shares[:, 0]
    weights = shares**2 / in_all_topics.clip(1e-30)[:, None]
    roots = np.sqrt(weights / weights.sum(axis=0).clip(1e-300))
    return roots[:, 0] @ roots[:, 1:]


def _assign(gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.optimize import linear_sum_assignment  # It is slow to import, and seldom needed.

    return linear_sum_assignment(gains, maximize=True)


def _make_unit_rows(matrix: Matrix) -> sp.csr_matrix:
    rows = sp.csr_matrix(matrix, dtype=np.float32)
    lengths = np.sqrt(np.ravel(rows.multiply(rows).sum(axis=1))).clip(1e-30)
    return sp.diags(1 / lengths) @ rows
