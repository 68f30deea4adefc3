"""What both samplers share: their chains' starts, when they draw, and whether they agree.

Each chain makes `sweeps` sweeps to warm up and as many again to be measured. Draw j of a document
comes from chain j mod CHAINS.
"""

from typing import NamedTuple

import numpy as np

from spark_anchor.infer.sample.variates import dirichlet
from spark_anchor.runtime.compiled import vector_inner

CHAINS = 4
SCATTER = 4  # chains start as if the document were this many times shorter


class Batch(NamedTuple):
    indptr: np.ndarray
    indices: np.ndarray
    counts: np.ndarray  # int64
    psi: np.ndarray  # (V, k), from `scaled_to_peak`
    alpha: np.ndarray
    expected: np.ndarray  # (documents, k) topic counts under the `mean` answer
    streams: np.ndarray  # (documents, 1)
    draws: np.ndarray  # (documents, samples, k), the result
    r_hat: np.ndarray  # (documents,), the result


def empty_moments(k: int) -> np.ndarray:
    """Sums of theta and of its square over each half of each chain's measured sweeps."""
    return np.zeros((2 * CHAINS, 2, k))


@vector_inner
def start_chain(batch: Batch, d: int, theta: np.ndarray) -> None:
    for t in range(len(theta)):
        theta[t] = batch.alpha[t] + batch.expected[d, t] / SCATTER
    dirichlet(batch.streams[d], theta, theta)


@vector_inner
def draws_due(samples: int, chain: int, sweep: int, sweeps: int) -> range:
    """The draws that `chain` makes after measured sweep number `sweep`, evenly spread."""
    own = (samples - chain + CHAINS - 1) // CHAINS
    first = own * sweep // sweeps
    last = own * (sweep + 1) // sweeps
    return range(chain + CHAINS * first, chain + CHAINS * last, CHAINS)


@vector_inner
def split_r_hat(moments: np.ndarray, sweeps: int) -> float:
    """Gelman and Rubin's statistic for the worst topic, with each chain split in two.

    It is the root of theta's variance over all halves to that within one. Clears `moments`.
    """
    halves = len(moments)
    worst = 0.0
    for t in range(moments.shape[2]):
        centre = within = between = 0.0
        for half in range(halves):
            centre += moments[half, 0, t] / (sweeps // 2) / halves
        for half in range(halves):
            mean = moments[half, 0, t] / (sweeps // 2)
            square = moments[half, 1, t] / (sweeps // 2)
            within += (square - mean**2) / halves
            between += (mean - centre) ** 2 / (halves - 1)
            moments[half, 0, t] = moments[half, 1, t] = 0
        worst = max(worst, between / max(within, 1e-20))
    return np.sqrt(1 + worst)
