"""Text that is repeated: boilerplate inside documents, and documents that are near-copies."""

import numpy as np

from spark_anchor.runtime.compiled import kernel
from spark_anchor.text.hashes import chained, find, hash_table, run_hashes
from spark_anchor.text.words import Words

# Two documents that share J of their pairs of adjacent words agree in a band with chance J^_ROWS.
BANDS, _ROWS = 8, 8
_FACTORS = (np.arange(1, BANDS * _ROWS + 1, dtype=np.uint64) ** 5 * 0x9E3779B1 | 1).astype(
    np.uint32
)
# Pairs of few words agree by chance, so a text of N tokens needs (_VARIETY N²)^(1/3) distinct ones.
_VARIETY = 8

PASSAGE = 10  # words in a row that make boilerplate anywhere in a document
_ENDING = 4  # and at its end
_PASSAGE_SHARE, _ENDING_SHARE, _LEAST_DOCUMENTS = 0.01, 0.05, 10
# What else its documents must hold: so many words, and unless it is widespread, such a share.
_OWN_WORDS, _OWN_SHARE, _WIDESPREAD = 3, 0.3, 0.05
_BASE = np.uint64(0xD6E8FEB86659FD93)
_OLDEST = np.uint64(pow(int(_BASE), PASSAGE, 2**64))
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


def covered(words: Words, boilerplate: np.ndarray) -> np.ndarray:
    """Which tokens are boilerplate. A document that has nothing else keeps it."""
    mask = np.zeros(len(words.tokens), bool)
    if len(boilerplate):
        _cover(words.hashes, words.tokens, words.indptr, hash_table(boilerplate), mask, True)
    return mask


def find_boilerplate(words: Words, is_content: np.ndarray) -> np.ndarray:
    """The hashes of passages and endings that many documents add to text of their own.

    `is_content` says which spellings would be counted. Near-copies have no text of their own, and
    nor have documents that are put together from stock sentences.
    """
    count, lengths = len(words.indptr) - 1, np.diff(words.indptr)
    hashes, documents = _passages(words.hashes, words.tokens, words.indptr)
    found = [_frequent(hashes, documents, _PASSAGE_SHARE * count)]
    for size in range(_ENDING, PASSAGE):
        rows = np.flatnonzero(lengths > size)
        starts, sizes = words.indptr[rows + 1] - size, np.full(len(rows), size)
        hashes = run_hashes(words.hashes, words.tokens, starts, sizes)
        found.append(_frequent(hashes, rows, _ENDING_SHARE * count))
    hashes, documents = (np.concatenate(part) for part in zip(*found, strict=True))
    distinct, which, holders = np.unique(hashes, return_inverse=True, return_counts=True)
    if not len(distinct):
        return distinct

    mask, content = np.zeros(len(words.tokens), bool), is_content[words.tokens]
    _cover(words.hashes, words.tokens, words.indptr, hash_table(distinct), mask, False)
    whole = np.bincount(words.documents[content], minlength=count)
    own = np.bincount(words.documents[content & ~mask], minlength=count)
    if 2 * own.sum() < whole.sum() and holders.max() < 0.2 * count:
        return distinct[:0]
    own_words = np.bincount(which, own[documents]) / holders
    own_share = np.bincount(which, (own / np.maximum(whole, 1))[documents]) / holders
    is_added = (own_share >= _OWN_SHARE) | (holders >= _WIDESPREAD * count)
    return distinct[is_added & (own_words >= _OWN_WORDS)]


def _frequent(
    hashes: np.ndarray, documents: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of a hash and a document once, for the hashes that are in enough documents."""
    least = max(least, _LEAST_DOCUMENTS)
    buckets = (hashes >> np.uint64(44)).astype(np.int32)  # spares sorting them all
    likely = np.bincount(buckets)[buckets] >= least
    hashes, documents = hashes[likely], documents[likely]
    order = np.argsort(hashes, kind="stable")
    hashes, documents = hashes[order], documents[order]
    is_new = np.ones(len(hashes), bool)
    is_new[1:] = (hashes[1:] != hashes[:-1]) | (documents[1:] != documents[:-1])
    _, which, holders = np.unique(hashes[is_new], return_inverse=True, return_counts=True)
    kept = np.flatnonzero(is_new)[holders[which] >= least]
    return hashes[kept], documents[kept]


@kernel
def _passages(
    hashes: np.ndarray, tokens: np.ndarray, indptr: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A rolling hash of every run of PASSAGE words, and its document."""
    found, documents, count = np.empty(len(tokens), np.uint64), np.empty(len(tokens), np.int64), 0
    for document in range(len(indptr) - 1):
        first, run = indptr[document], np.uint64(0)
        varied = first  # a word that is merely repeated makes no passage
        for at in range(first, indptr[document + 1]):
            run = run * _BASE + hashes[tokens[at]]
            if at > first and tokens[at] == tokens[at - 1]:
                varied = at
            if at - first >= PASSAGE:
                run -= _OLDEST * hashes[tokens[at - PASSAGE]]
            if at - varied >= PASSAGE - 1:
                found[count], documents[count] = run, document
                count += 1
    return found[:count], documents[:count]


@kernel
def _cover(
    hashes: np.ndarray,
    tokens: np.ndarray,
    indptr: np.ndarray,
    table: np.ndarray,
    mask: np.ndarray,
    leaves_some: bool,
) -> None:
    for document in range(len(indptr) - 1):
        first, last, run = indptr[document], indptr[document + 1], np.uint64(0)
        for at in range(first, last):
            run = run * _BASE + hashes[tokens[at]]
            if at - first >= PASSAGE:
                run -= _OLDEST * hashes[tokens[at - PASSAGE]]
            if at - first >= PASSAGE - 1 and find(table, run) >= 0:
                mask[at - PASSAGE + 1 : at + 1] = True
        for size in range(_ENDING, min(PASSAGE, last - first)):
            run = np.uint64(0)
            for at in range(last - size, last):
                run = chained(run, hashes[tokens[at]])
            if find(table, run) >= 0:
                mask[last - size : last] = True
        if leaves_some and mask[first:last].all():
            mask[first:last] = False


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
