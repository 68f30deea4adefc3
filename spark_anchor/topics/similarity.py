"""Which topics of two models are about the same thing."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment

from spark_anchor.infer.tables import (
    SparseTopics,
    Table,
    above,
    dense,
    scaled,
    topic_sums,
    word_sums,
)

# On real corpora, two fits of different documents gave one subject 0.43 or more, and unrelated
# subjects 0.32 or less.
SAME_TOPIC = 0.35
DRIFTED = 0.6  # below this, a name that fitted one of them may not fit the other
_FAINT = 0.005  # part of a sparse profile, which is left out
_CONTENDERS = 32


def profiles(topic_word: Any) -> Table:
    """Unit rows, whose inner products run from 0 for unrelated topics to 1 for equal ones.

    All topics share the common words, so a word weighs by the topic's part in it as well.
    """
    totals = topic_word.sum(axis=0).clip(1e-30)
    if isinstance(topic_word, SparseTopics):
        rows = scaled(topic_word.by_topic, by_topic=totals**-0.5)
        rows = scaled(rows, word_sums(rows.power(2)).clip(1e-30) ** -0.5)
        return above(rows, _FAINT)
    weights = topic_word**2 / totals
    return np.sqrt(weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def similarities_to(
    counts: np.ndarray, table: Table, top: int = 50, only: int | None = None
) -> np.ndarray:
    """Of one topic's counts to each column of `table`, or to `only` one, as `profiles` has it.

    Each is cut to its `top` words, so that a topic of few tokens can match one of many.
    """
    sizes = topic_sums(table).clip(1e-30)
    chosen: Any = slice(None) if only is None else [only]
    if only is None and sp.issparse(table):  # the others share too little to matter
        chosen = np.argsort(-(counts / word_sums(table).clip(1)) @ table / sizes)[:_CONTENDERS]
    both = np.column_stack([counts, dense(table[:, chosen])])
    least = np.partition(both, -min(top, len(both)), axis=0)[-min(top, len(both))]
    words = np.flatnonzero(((both >= least) & (both > 0)).any(axis=1))
    shares = both[words] * (both[words] >= least) / both.sum(axis=0, dtype=np.float64).clip(1e-30)
    weights = shares**2 / (table[words] @ (1 / sizes) + shares[:, 0]).clip(1e-30)[:, None]
    roots = np.sqrt(weights / weights.sum(axis=0).clip(1e-300))
    found = np.zeros(len(sizes))
    found[chosen] = roots[:, 0] @ roots[:, 1:]
    return found if only is None else found[chosen]


def matches(similarity: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of a row and a column, each used once at most, that pass SAME_TOPIC by most in all."""
    gain = (similarity - SAME_TOPIC).clip(0)
    pairs = zip(*linear_sum_assignment(gain, maximize=True), strict=True)
    return [(int(row), int(column)) for row, column in pairs if gain[row, column] > 0]
