"""`enumerate`: climb within every support of at most `limit` topics, smallest first.

Most supports are ruled out by a bound. At a maximum with two or more topics above the floor, each
has alpha_t - 1 + r_t > 0, where r is the expected topic counts. By Jensen's inequality, which is
tight there, the value is at most that of the impossible mixture with theta_t = 1 for all of them.
"""

import numpy as np

from spark_anchor.infer.map.cccp import FINE, SCRATCH_ROWS, climb
from spark_anchor.infer.map.certificate import duality_gap, proof_tolerance
from spark_anchor.infer.map.document import (
    Batch,
    Document,
    copy,
    document_of,
    pull_on,
    spread,
    value_of,
)
from spark_anchor.runtime.compiled import inner, kernel

ROUGH = 1e-3  # a gain under this ends the first climb in a support
CONTENDER = 3.0  # a support that comes this close to the record is climbed from more starts
LEAN = 30.0  # those starts give one topic this many times the weight of each other, or the inverse


def try_supports(batch: Batch, mixtures: np.ndarray, limit: int) -> np.ndarray:
    """Improve `mixtures`, which must keep to the limit. Returns which are proven optimal."""
    proven = np.zeros(len(mixtures), bool)
    k = mixtures.shape[1]
    scratch = np.zeros((SCRATCH_ROWS + 1, k))
    _try_all(batch, mixtures, np.zeros(limit, np.int64), scratch, proven)
    return proven


@kernel
def _try_all(
    batch: Batch, mixtures: np.ndarray, topics: np.ndarray, scratch: np.ndarray, proven: np.ndarray
) -> None:
    k = mixtures.shape[1]
    theta = scratch[-1]
    for d in range(len(mixtures)):
        document = document_of(batch, d)
        best = mixtures[d]
        record = value_of(document, best)
        ceiling = -np.inf
        size = 1
        topics[0] = 0
        while size <= len(topics) and document.budget[0] > 0:
            support = topics[:size]
            _weigh(theta, support, batch.floor)
            if size == 1:
                theta[support[0]] = 1 - batch.floor * (k - 1)  # the only mixture, so its own bound
            bound = value_of(document, theta)
            if bound > record:
                record, bound = _climb_within(document, support, bound, best, record, scratch)
            ceiling = max(ceiling, bound)
            size = _next_support(topics, size, k)
        proven[d] = size > len(topics) and ceiling <= record + proof_tolerance(document)


@inner
def _climb_within(
    document: Document,
    support: np.ndarray,
    bound: float,
    best: np.ndarray,
    record: float,
    scratch: np.ndarray,
) -> tuple[float, float]:
    """Write into `best` any mixture that beats `record`. Returns the new record and bound.

    With alpha < 1 a support can hold several local maxima, hence the starts.
    """
    theta = scratch[-1]
    for start in range(-1, 2 * len(support)):
        _weigh(theta, support, 0.0)
        if start >= 0:
            theta[support[start // 2]] = LEAN if start % 2 else 1 / LEAN
        spread(theta, document.floor)
        value = climb(document, theta, ROUGH, scratch)
        contends = value >= record - CONTENDER
        if contends:
            value = climb(document, theta, FINE, scratch)
        if value > record:
            record = value
            copy(theta, best)
        concave_bound = _concave_bound(document, support, theta, value, scratch)
        if concave_bound < np.inf or (start < 0 and not contends):
            return record, min(bound, concave_bound)
    return record, bound


@inner
def _concave_bound(
    document: Document, support: np.ndarray, theta: np.ndarray, value: float, scratch: np.ndarray
) -> float:
    """Bound the support by the duality gap at `theta`: infinite if one of its alphas is under 1."""
    pull = scratch[0]
    members = scratch[1]
    _weigh(members, support, 0.0)
    pull_on(document, members, 0.0, pull)
    return value + duality_gap(document, theta, pull, members)[0]


@inner
def _weigh(weights: np.ndarray, support: np.ndarray, elsewhere: float) -> None:
    for t in range(len(weights)):
        weights[t] = elsewhere
    for t in support:
        weights[t] = 1


@inner
def _next_support(topics: np.ndarray, size: int, k: int) -> int:
    """Step topics[:size] to the next set in order of size and then of topics; return its size."""
    place = size - 1
    while place >= 0 and topics[place] == k - size + place:
        place -= 1
    if place < 0:
        size = size + 1
        place = 0
        topics[0] = -1
    topics[place] += 1
    for later in range(place + 1, min(size, len(topics))):
        topics[later] = topics[later - 1] + 1
    return size
