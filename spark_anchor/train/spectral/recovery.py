"""L2 recovery: write each word's row as the nearest convex combination of the anchors' rows."""

from collections.abc import Callable

import numpy as np

from spark_anchor.runtime.compiled import vector_inner, vector_kernel
from spark_anchor.runtime.threads import filled

_TOLERANCE = 1e-11  # on the gradient, with the Gram matrix scaled to a mean diagonal of 1


def solve_convex_weights(
    rows_of: Callable[[slice], np.ndarray],
    words: int,
    corners: np.ndarray,
    most_topics: int | None = None,
) -> np.ndarray:
    """Return C (words x k), where row i minimises |x_i - c A|^2 over the simplex.

    `rows_of` gives the x_i a chunk at a time, and A is `corners`. With `most_topics`, a row is left
    as soon as that many have joined it.
    """
    unit = max(np.einsum("ij,ij->", corners, corners) / len(corners), 1e-300)
    # Adding a constant changes nothing on the simplex, and with the ridge it makes G definite.
    gram = corners @ corners.T / unit + 1 + 1e-10 * np.eye(len(corners))
    toward = corners.T / unit

    def solve(chunk: slice) -> np.ndarray:
        rows = rows_of(chunk) @ toward
        _solve_rows(gram, rows, most_topics or len(corners))
        return rows

    return filled(solve, (words, len(corners)), 512)


@vector_kernel
def _solve_rows(gram: np.ndarray, rows: np.ndarray, most_topics: int) -> None:
    """Replace each row b by the c on the simplex that minimises c^T G c / 2 - b^T c.

    An active-set method: exact in finitely many steps, with a Cholesky factor that grows by a row
    as a topic joins the support.
    """
    k = len(gram)
    support = np.empty(k, np.int64)
    factor = np.empty((k, k))
    forward = np.empty((2, k))
    current = np.empty(k)
    trial = np.empty(k)
    gradient = np.empty(k)
    for b in rows:
        for t in range(k):
            gradient[t] = gram[t, t] / 2 - b[t]
        size = 1
        factored = 0
        support[0] = np.argmin(gradient)
        current[0] = 1
        for _ in range(10 * k):
            _extend_factor(gram, b, support, factored, size, factor, forward)
            _solve_on_support(factor, forward, size, trial)

            reach = 1.0
            blocking = -1
            for i in range(size):
                if trial[i] < 0 and current[i] < reach * (current[i] - trial[i]):
                    reach = current[i] / (current[i] - trial[i])
                    blocking = i
            for i in range(size):
                current[i] = max(current[i] + reach * (trial[i] - current[i]), 0)
            if blocking >= 0:
                size = size - 1
                factored = blocking
                for i in range(blocking, size):
                    support[i] = support[i + 1]
                    current[i] = current[i + 1]
                if reach == 0 and blocking == size:
                    break  # the topic that just joined cannot help: rounding is all that is left
                continue
            if size >= most_topics:
                break

            for t in range(k):
                gradient[t] = -b[t]
            for i in range(size):
                topic = support[i]
                weight = current[i]
                for t in range(k):
                    gradient[t] += weight * gram[topic, t]
            level = gradient[support[0]]  # equal across the support at its optimum
            for i in range(size):
                gradient[support[i]] = np.inf
            joining = np.argmin(gradient)
            if gradient[joining] > level - _TOLERANCE:
                break
            support[size] = joining
            current[size] = 0
            size, factored = size + 1, size
        b[:] = 0
        for i in range(size):
            b[support[i]] = current[i]


@vector_inner
def _extend_factor(
    gram: np.ndarray,
    b: np.ndarray,
    support: np.ndarray,
    start: int,
    size: int,
    factor: np.ndarray,
    forward: np.ndarray,
) -> None:
    """Fill rows start..size of L, where L L^T is G on the support, and of L^-1 b and L^-1 1.

    The diagonal of L is stored inverted.
    """
    for i in range(start, size):
        topic = support[i]
        pivot = gram[topic, topic]
        of_b = b[topic]
        of_one = 1.0
        for j in range(i):
            value = gram[topic, support[j]]
            for m in range(j):
                value -= factor[i, m] * factor[j, m]
            value *= factor[j, j]
            factor[i, j] = value
            pivot -= value * value
            of_b -= value * forward[0, j]
            of_one -= value * forward[1, j]
        factor[i, i] = 1 / np.sqrt(max(pivot, 1e-14))
        forward[0, i] = of_b * factor[i, i]
        forward[1, i] = of_one * factor[i, i]


@vector_inner
def _solve_on_support(factor: np.ndarray, forward: np.ndarray, size: int, c: np.ndarray) -> None:
    """c = G^-1 (b + m 1), with the multiplier m that makes c sum to 1."""
    mixed = ones = 0.0
    for i in range(size):
        mixed += forward[0, i] * forward[1, i]
        ones += forward[1, i] * forward[1, i]
    for i in range(size):
        c[i] = forward[0, i] + (1 - mixed) / ones * forward[1, i]
    for i in range(size - 1, -1, -1):
        value = c[i] * factor[i, i]
        for j in range(i):
            c[j] -= value * factor[i, j]
        c[i] = value
