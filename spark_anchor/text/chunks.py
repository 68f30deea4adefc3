"""Cut bytes at ASCII spaces and punctuation, and count each document's chunks, in one pass."""

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.runtime.compiled import kernel
from spark_anchor.text.bags import Bags
from spark_anchor.text.hashes import bytes_of

# Lowers ASCII letters, keeps digits, apostrophes and all that is not ASCII; 0 ends a chunk.
_BYTE_TABLE = np.array(
    [
        byte if byte > 127 or byte == 39 else ord(chr(byte).lower()) * chr(byte).isalnum()
        for byte in range(256)
    ],
    np.uint8,
)
# An entry of the hash table: a chunk's code and number, and its latest place in the counts.
_SLOT = np.dtype([("code", np.uint64), ("chunk", np.uint32), ("entry", np.int32)])
_ONE, _BYTE, _HALF = np.uint64(1), np.uint64(8), np.uint64(32)
_RUN = np.uint64(256)
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


def count_chunks(texts: pa.Array) -> Bags:
    """`texts` is large_binary with no nulls, under 4 GB. The chunks need not be valid UTF-8."""
    content, offsets = bytes_of(texts)
    bounds = offsets.astype(np.uint64)
    # Pages that are never written cost no memory, so these can have their largest sizes.
    most = (len(content) + len(texts)) // 2 + 2
    letters, ends = np.empty(len(content), np.uint8), np.zeros(most + 1, np.uint64)
    indices, counts = np.empty(most, np.int32), np.empty(most, np.float32)
    indptr = np.zeros(len(texts) + 1, np.int64)
    size, distinct = 1 << int(16 + 64 * len(content) ** 0.5).bit_length(), -1
    while distinct < 0:
        slots = np.zeros(size, _SLOT)
        distinct = _count(content, bounds, slots, letters, ends, indptr, indices, counts)
        size *= 4

    words = (
        pa.py_buffer(ends[: distinct + 1].copy()),
        pa.py_buffer(letters[: ends[distinct]].copy()),
    )
    arrays = counts[: indptr[-1]], indices[: indptr[-1]], indptr
    return Bags(
        pa.LargeStringArray.from_buffers(distinct, *words),
        sp.csr_matrix(arrays, shape=(len(texts), distinct)),
    )


@kernel
def _count(
    content: np.ndarray,
    bounds: np.ndarray,
    slots: np.ndarray,
    letters: np.ndarray,
    ends: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Return the number of distinct chunks, or -1 if they need more slots.

    Positions are unsigned, which spares a test for negative indices.
    """
    mask, distinct, entries = np.uint64(len(slots) - 1), 0, 0
    work = np.empty((4, np.int64(_RUN) + 1), np.uint64)
    codes, stops, lengths, places = work[0], work[1], work[2], work[3]
    for document in range(len(bounds) - 1):
        at, end, first_entry = bounds[document], bounds[document + 1], entries
        while at < end:
            found, at = _scan(content, at, end, codes, stops, lengths)
            for n in range(found):
                if lengths[n] > _BYTE:  # a hash that ends in a zero byte, as no short code does
                    code = codes[n]
                    for position in range(stops[n] - lengths[n], stops[n] - _BYTE):
                        code = (code ^ _BYTE_TABLE[content[position]]) * _SCRAMBLE
                    codes[n] = (code | _ONE) << _BYTE
            for n in range(found):  # a loop of its own, so that the cache misses overlap
                place = (codes[n] ^ codes[n] >> _HALF) * _SCRAMBLE >> _HALF & mask
                first = slots[place].code
                places[n] = place + np.uint64((first != codes[n]) & (first != 0)) & mask

            for n in range(found):
                code, length, start, place = codes[n], lengths[n], stops[n] - lengths[n], places[n]
                while slots[place].code:
                    if slots[place].code == code:
                        if length <= _BYTE:
                            break
                        stored = ends[slots[place].chunk]
                        same = ends[slots[place].chunk + _ONE] - stored == length
                        for step in range(length if same else length - length):
                            same &= letters[stored + step] == _BYTE_TABLE[content[start + step]]
                        if same:
                            break
                    place = place + _ONE & mask
                slot = slots[place]
                if not slot.code:
                    if 3 * distinct > 2 * len(slots):
                        return -1
                    for step in range(length):
                        letters[ends[distinct] + step] = _BYTE_TABLE[content[start + step]]
                    ends[distinct + 1] = ends[distinct] + length
                    slot.code, slot.chunk, slot.entry = code, distinct, -1
                    distinct += 1
                # With no branch, since whether a word is new to its document cannot be predicted.
                is_new = slot.entry < first_entry
                slot.entry += is_new * (entries - slot.entry)
                indices[entries], counts[entries] = slot.chunk, 0
                counts[np.uint64(slot.entry)] += 1
                entries += is_new
        indptr[document + 1] = entries
    return distinct


@kernel
def _scan(
    content: np.ndarray,
    at: np.uint64,
    end: np.uint64,
    codes: np.ndarray,
    stops: np.ndarray,
    lengths: np.ndarray,
) -> tuple[np.uint64, np.uint64]:
    """Find up to _RUN chunks, with no branch on the text. Return how many, and where it stopped.

    A chunk's code is its last eight bytes, so most are known without comparing letters.
    """
    found = code = length = np.uint64(0)
    while at < end and found < _RUN:
        letter = _BYTE_TABLE[content[at]]
        inside = np.uint64(letter != 0)
        codes[found], stops[found], lengths[found] = code, at, length
        found += np.uint64(length != 0) & (inside ^ _ONE)
        code, length = (code << _BYTE | letter) * inside, (length + _ONE) * inside
        at += _ONE
    codes[found], stops[found], lengths[found] = code, at, length
    return found + np.uint64(length != 0), at
