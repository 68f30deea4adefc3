"""Hashes of words and of runs of words. Stored tokenisers hold some, so they must not change."""

import numpy as np
import pyarrow as pa

from spark_anchor.runtime.compiled import inner, kernel

BASIS, PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)  # FNV-1a
_SCRAMBLE, _HALF, _ONE = np.uint64(0x9E3779B97F4A7C15), np.uint64(32), np.uint64(1)


def bytes_of(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The content and the bounds of large strings or binaries, with no copy of the content."""
    offsets, content = np.zeros(1, np.int64), np.zeros(0, np.uint8)
    if len(texts):
        offsets = np.frombuffer(texts.buffers()[1], np.int64)[texts.offset :][: len(texts) + 1]
        content = np.frombuffer(texts.buffers()[2] or b"", np.uint8)
    content = content[offsets[0] : offsets[-1]]
    content.flags.writeable = False  # so that there is one signature to compile
    return content, offsets - offsets[0]


def string_hashes(texts: pa.Array) -> np.ndarray:
    hashes = np.empty(len(texts), np.uint64)
    _hash_strings(*bytes_of(texts), hashes)
    return hashes


def mix_bits(numbers: np.ndarray) -> np.ndarray:
    """Return a uint64 for each integer, in which every bit depends on all of the integer's."""
    bits = numbers.astype(np.uint64) + _ONE
    for _ in range(2):
        bits *= _SCRAMBLE
        bits ^= bits >> _HALF
    return bits


def hash_table(hashes: np.ndarray) -> np.ndarray:
    """Rows of a hash and its place in `hashes`, for `find`. Most searches fail, and an
    almost empty table lets the processor predict that.
    """
    table = np.zeros(
        (1 << int(max(4 * len(hashes), min(64 * len(hashes), 2**14))).bit_length(), 2), np.uint64
    )
    _fill(table, hashes)
    return table


@inner
def chained(run: np.uint64, word: np.uint64) -> np.uint64:
    """The hash of a run of words, with one more. That of no words is 0."""
    mixed = (run ^ word) * _SCRAMBLE
    return mixed ^ mixed >> _HALF


@inner
def slot_of(table: np.ndarray, code: np.uint64) -> np.uint64:
    """The row that holds this hash, or else the empty one where it belongs."""
    mask = np.uint64(len(table) - 1)
    slot = code * _SCRAMBLE >> _HALF & mask
    while table[slot, 0] != code and table[slot, 0] != 0:
        slot = slot + _ONE & mask
    return slot


@inner
def find(table: np.ndarray, code: np.uint64) -> int:
    slot = slot_of(table, code)
    return np.int64(table[slot, 1]) if table[slot, 0] else -1  # type: ignore[return-value]


@kernel
def run_hashes(
    hashes: np.ndarray, tokens: np.ndarray, starts: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """Of runs of `tokens`, which are indices into the words' `hashes`."""
    runs = np.zeros(len(starts), np.uint64)
    for n in range(len(starts)):
        for at in range(starts[n], starts[n] + lengths[n]):
            runs[n] = chained(runs[n], hashes[tokens[at]])
    return runs


@kernel
def _fill(table: np.ndarray, hashes: np.ndarray) -> None:
    for place in range(len(hashes) - 1, -1, -1):  # the first of equal ones wins
        slot = slot_of(table, hashes[place])
        table[slot, 0], table[slot, 1] = hashes[place], place


@kernel
def _hash_strings(content: np.ndarray, bounds: np.ndarray, hashes: np.ndarray) -> None:
    for n in range(len(hashes)):
        code = BASIS
        for at in range(np.uint64(bounds[n]), np.uint64(bounds[n + 1])):
            code = (code ^ content[at]) * PRIME
        hashes[n] = chained(code, _ONE)
