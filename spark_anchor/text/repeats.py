"""Signatures by which documents that are near-copies of each other are found."""

import numpy as np

from spark_anchor.runtime.compiled import kernel
from spark_anchor.text.hashes import chain, hash_runs
from spark_anchor.text.words import Words
from spark_anchor.tuning.words import BAND_ROWS, BANDS, VARIETY

_MINIMA = BANDS * BAND_ROWS
# Multiplying by an odd number permutes the 32-bit integers, so each factor is a hash function.
_FACTORS = (np.arange(1, _MINIMA + 1, dtype=np.uint64) ** 5 * 0x9E3779B1 | 1).astype(np.uint32)
_BASE = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)


def sign_texts(words: Words) -> np.ndarray:
    """Return MinHash signatures as texts x BANDS. Near-copies agree in a band that is not 0."""
    bands = np.zeros((len(words.indptr) - 1, BANDS), np.uint64)
    _sign(words.spellings.hashes, words.tokens, words.indptr, bands)
    return _make_non_negative(bands)


def hash_texts(words: Words) -> np.ndarray:
    """Return a hash of each text's words in order."""
    lengths = np.diff(words.indptr)
    hashes = hash_runs(words.spellings.hashes, words.tokens, words.indptr[:-1], lengths)
    return _make_non_negative(hashes)


def mark_later_copies(bands: np.ndarray) -> np.ndarray:
    """Return which signatures agree in some band with an earlier one."""
    is_copy = np.zeros(len(bands), bool)
    for band in bands.T:
        order = np.argsort(band, kind="stable")
        ordered = band[order]
        is_copy[order[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)]] = True
    return is_copy


def _make_non_negative(hashes: np.ndarray) -> np.ndarray:
    return (hashes >> np.uint64(1)).astype(np.int64)


@kernel
def _sign(hashes: np.ndarray, tokens: np.ndarray, indptr: np.ndarray, bands: np.ndarray) -> None:
    minima = np.empty(_MINIMA, np.uint32)
    last_text = np.full(len(hashes), -1, np.int32)  # that each spelling was seen in
    for text in range(len(indptr) - 1):
        minima[:] = 0xFFFFFFFF
        before = np.uint64(0)
        distinct = 0
        for at in range(np.uint64(indptr[text]), np.uint64(indptr[text + 1])):
            token = np.uint32(tokens[at])
            distinct += last_text[token] != text
            last_text[token] = text
            pair = np.uint32(chain(before * _BASE, hashes[token]) >> _HALF)
            before = hashes[token]
            for number in range(_MINIMA):
                minima[number] = min(minima[number], np.uint32(pair * _FACTORS[number]))
        length = float(indptr[text + 1] - indptr[text])
        if distinct and float(distinct) ** 3 >= VARIETY * length**2:
            for number in range(_MINIMA):
                band = number // BAND_ROWS
                bands[text, band] = chain(bands[text, band], np.uint64(minima[number] + number))
