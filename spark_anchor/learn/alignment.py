"""Which topics of two models are about the same thing."""

import numpy as np
from scipy.optimize import linear_sum_assignment

# On real corpora, two fits of different documents gave one subject 0.43 or more, and unrelated
# subjects 0.32 or less.
SAME_TOPIC = 0.35
DRIFTED = 0.6  # below this, a name that fitted one of them may not fit the other


def profiles(topic_word: np.ndarray) -> np.ndarray:
    """Unit rows, whose inner products run from 0 for unrelated topics to 1 for equal ones.

    All topics share the common words, so a word weighs by the topic's part in it as well.
    """
    weights = topic_word**2 / topic_word.sum(axis=0).clip(1e-300)
    return np.sqrt(weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def similarities_to(
    counts: np.ndarray, table: np.ndarray, top: int = 50, only: int | None = None
) -> np.ndarray:
    """Of one topic's counts to each column of `table`, or to `only` one, as `profiles` has it.

    Each is cut to its `top` words, so that a topic of few tokens can match one of many.
    """
    sizes = table.sum(axis=0, dtype=np.float64).clip(1e-30)
    columns = table if only is None else table[:, [only]]
    both = np.column_stack([counts, columns])
    least = np.partition(both, -min(top, len(both)), axis=0)[-min(top, len(both))]
    words = np.flatnonzero(((both >= least) & (both > 0)).any(axis=1))
    shares = both[words] * (both[words] >= least) / both.sum(axis=0, dtype=np.float64).clip(1e-30)
    weights = shares**2 / ((table[words] / sizes).sum(axis=1) + shares[:, 0]).clip(1e-30)[:, None]
    roots = np.sqrt(weights / weights.sum(axis=0).clip(1e-300))
    return roots[:, 0] @ roots[:, 1:]


def matches(similarity: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of a row and a column, each used once at most, that pass SAME_TOPIC by most in all."""
    gain = (similarity - SAME_TOPIC).clip(0)
    pairs = zip(*linear_sum_assignment(gain, maximize=True), strict=True)
    return [(int(row), int(column)) for row, column in pairs if gain[row, column] > 0]
