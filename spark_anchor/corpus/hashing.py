"""Random numbers that depend on a word's text, never on its position or on a library's version."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
import scipy.sparse as sp

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def hash_words(words: Iterable[str], seed: int) -> np.ndarray:
    """Return a key for each word: a uint64 that depends on the word and the seed."""
    salt = seed.to_bytes(8, "little", signed=True)
    digests = (blake2b(word.encode(), digest_size=8, salt=salt).digest() for word in words)
    return np.frombuffer(b"".join(digests), "<u8")


def draw_bits(keys: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return output number `steps` of SplitMix64 when seeded by `keys`. The two broadcast."""
    bits = keys + (steps.astype(np.uint64) + np.uint64(1)) * _GOLDEN
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def make_uniform(bits: np.ndarray) -> np.ndarray:
    """Map random uint64 into (0, 1), by their high 52 bits."""
    return ((bits >> np.uint64(12)) + 0.5) * 2.0**-52


def hash_documents(counts: sp.csr_matrix, keys: np.ndarray) -> np.ndarray:
    """Return a non-negative int64 for each document, from its words' `keys` and their counts."""
    running = np.zeros(counts.nnz + 1, np.uint64)
    np.cumsum(draw_bits(keys[counts.indices], counts.data), out=running[1:])
    return (np.diff(running[counts.indptr]) >> np.uint64(1)).astype(np.int64)
