"""Signatures by which documents that are near-copies of each other are found."""

import numpy as np

from spark_anchor.runtime.compiled import kernel
from spark_anchor.text.hashes import chained, run_hashes
from spark_anchor.text.words import Words

# Two documents that share J of their pairs of adjacent words agree in a band with chance J^_ROWS.
BANDS, _ROWS = 8, 8
_FACTORS = (np.arange(1, BANDS * _ROWS + 1, dtype=np.uint64) ** 5 * 0x9E3779B1 | 1).astype(
    np.uint32
)
# Pairs of few words agree by chance, so a text of N tokens needs (_VARIETY N²)^(1/3) distinct ones.
_VARIETY = 8

_BASE = np.uint64(0xD6E8FEB86659FD93)
_HALF, _ONE = np.uint64(32), np.uint64(1)


def signatures(words: Words) -> np.ndarray:
    """MinHash: documents x BANDS, where near-copies agree in some band. Zeros match nothing."""
    bands = np.zeros((len(words.indptr) - 1, BANDS), np.uint64)
    _sign(words.hashes, words.tokens, words.indptr, bands)
    return (bands >> _ONE).astype(np.int64)


def text_hashes(words: Words) -> np.ndarray:
    starts, lengths = words.indptr[:-1], np.diff(words.indptr)
    return (run_hashes(words.hashes, words.tokens, starts, lengths) >> _ONE).astype(np.int64)


def later_copies(bands: np.ndarray) -> np.ndarray:
    """Which rows agree in some band with an earlier row."""
    is_copy = np.zeros(len(bands), bool)
    for band in bands.T:
        order = np.argsort(band, kind="stable")
        ordered = band[order]
        is_copy[order[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)]] = True
    return is_copy


@kernel
def _sign(hashes: np.ndarray, tokens: np.ndarray, indptr: np.ndarray, bands: np.ndarray) -> None:
    lowest, seen_in = np.empty(BANDS * _ROWS, np.uint32), np.full(len(hashes), -1, np.int32)
    for document in range(len(indptr) - 1):
        lowest[:], before, distinct = 0xFFFFFFFF, np.uint64(0), 0
        first, last = np.uint64(indptr[document]), np.uint64(indptr[document + 1])
        for at in range(first, last):
            token = np.uint32(tokens[at])
            distinct += seen_in[token] != document
            seen_in[token] = document
            pair = np.uint32(chained(before * _BASE, hashes[token]) >> _HALF)
            before = hashes[token]
            for n in range(BANDS * _ROWS):
                lowest[n] = min(lowest[n], np.uint32(pair * _FACTORS[n]))
        if distinct and float(distinct) ** 3 >= _VARIETY * float(last - first) ** 2:
            for n in range(BANDS * _ROWS):
                band = n // _ROWS
                bands[document, band] = chained(bands[document, band], np.uint64(lowest[n] + n))
