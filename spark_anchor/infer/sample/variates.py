"""Random numbers from a stream that belongs to one document.

A stream is an array of one uint64, advanced by SplitMix64. It is seeded from the document's
content, so the draws cannot depend on which documents share its batch.
"""

import numpy as np

from spark_anchor.runtime.compiled import vector_inner, vector_kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def document_streams(
    seed: int, indptr: np.ndarray, indices: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Return (documents, 1) streams, each a hash of the seed and the (word, count) pairs."""
    streams = np.full((len(indptr) - 1, 1), seed % 2**64, np.uint64)
    _absorb(streams, indptr, indices, counts)
    return streams


@vector_kernel
def _absorb(streams: np.ndarray, indptr: np.ndarray, words: np.ndarray, counts: np.ndarray) -> None:
    for d in range(len(streams)):
        stream = streams[d]
        for entry in range(indptr[d], indptr[d + 1]):
            stream[0] = _bits(stream) ^ np.uint64(words[entry])
            stream[0] = _bits(stream) ^ np.uint64(counts[entry])


@vector_inner
def _bits(stream: np.ndarray) -> np.uint64:
    stream[0] += _GOLDEN
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@vector_inner
def uniform(stream: np.ndarray) -> float:
    """Never 0 or 1."""
    return np.int64((_bits(stream) >> np.uint64(11)) | np.uint64(1)) * 2.0**-53


@vector_inner
def _log_gamma(stream: np.ndarray, shape: float) -> float:
    """The log of a Gamma variate (Marsaglia and Tsang), which itself underflows at small shapes."""
    shrink = 0.0
    if shape < 1:
        shrink = np.log(uniform(stream)) / shape
        shape = shape + 1
    centre = shape - 1 / 3
    while True:
        normal = np.sqrt(-2 * np.log(uniform(stream))) * np.cos(2 * np.pi * uniform(stream))
        root = 1 + normal / np.sqrt(9 * centre)
        if root > 0:
            log_cube = 3 * np.log(root)
            if np.log(uniform(stream)) < normal**2 / 2 + centre * (1 - root**3 + log_cube):
                return np.log(centre) + log_cube + shrink


@vector_kernel
def dirichlet(stream: np.ndarray, shapes: np.ndarray, result: np.ndarray) -> None:
    peak = -np.inf
    total = 0.0
    for t in range(len(shapes)):
        result[t] = _log_gamma(stream, shapes[t])
        peak = max(peak, result[t])
    for t in range(len(shapes)):
        result[t] = np.exp(result[t] - peak)
        total += result[t]
    for t in range(len(shapes)):
        result[t] /= total


@vector_inner
def _binomial(stream: np.ndarray, trials: int, chance: float) -> int:
    """How many of `trials` uniforms fall under `chance`, halving them by drawing their median."""
    hits = 0
    while trials > 32:
        rank = (trials + 1) // 2
        odds = _log_gamma(stream, float(trials + 1 - rank)) - _log_gamma(stream, float(rank))
        median = 1 / (1 + np.exp(odds))
        if median < chance:
            hits = hits + rank
            trials = trials - rank
            chance = (chance - median) / (1 - median)
        else:
            trials = rank - 1
            chance = chance / median
    for _ in range(trials):
        hits += uniform(stream) < chance
    return hits


@vector_kernel
def split_word(
    stream: np.ndarray, psi: np.ndarray, theta: np.ndarray, count: int, shares: np.ndarray
) -> None:
    """Draw topics for a word's `count` tokens given theta, and write how many each topic got.

    `shares` is float64, since it first holds the weight of the topics up to each.
    """
    total = 0.0
    for t in range(len(theta)):
        total += psi[t] * max(theta[t], 1e-150)  # a draw of theta can underflow to 0
        shares[t] = total
    for t in range(len(theta) - 1, 0, -1):
        taken = 0
        if count > 0 and shares[t] > shares[t - 1]:
            chance = (shares[t] - shares[t - 1]) / shares[t]
            taken = _binomial(stream, count, chance) if shares[t - 1] > 0 else count
        shares[t] = taken
        count = count - taken
    shares[0] = count
