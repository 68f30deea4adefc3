"""Hashes of words and of runs of words. Stored tokenisers hold some, so they must not change."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from spark_anchor.runtime.compiled import inner, kernel

FNV_BASIS = np.uint64(0xCBF29CE484222325)
FNV_PRIME = np.uint64(0x100000001B3)
SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_ONE = np.uint64(1)


def view_bytes(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the content and the bounds of large strings or binaries, with no copy of the text."""
    offsets = np.zeros(1, np.int64)
    content = np.zeros(0, np.uint8)
    if len(texts):
        _, offset_bytes, content_bytes = texts.buffers()
        offsets = np.frombuffer(offset_bytes, np.int64)[texts.offset :][: len(texts) + 1]
        content = np.frombuffer(content_bytes or b"", np.uint8)
    content = content[offsets[0] : offsets[-1]]
    content.flags.writeable = False  # Kernels then have one signature to compile.
    return content, offsets - offsets[0]


def hash_strings(texts: pa.Array) -> np.ndarray:
    """Return a uint64 for each of the large strings or binaries."""
    hashes = np.empty(len(texts), np.uint64)
    _hash_strings(*view_bytes(texts), hashes)
    return hashes


def parse_hashes(texts: Iterable[str]) -> np.ndarray:
    """Return the hashes that `add_hashes` wrote."""
    return np.array([int(text, 16) for text in texts], np.uint64)


def add_hashes(texts: Iterable[str], more: np.ndarray) -> tuple[str, ...]:
    """Return hashes in their stored form, which is hexadecimal, with more of them."""
    return tuple(sorted({*texts, *(f"{code:x}" for code in more.tolist())}))


def mix_bits(numbers: np.ndarray) -> np.ndarray:
    """Return a uint64 for each integer, in which every bit depends on all of the integer's."""
    bits = numbers.astype(np.uint64) + _ONE
    for _ in range(2):
        bits *= SCRAMBLE
        bits ^= bits >> _HALF
    return bits


def build_hash_table(hashes: np.ndarray) -> np.ndarray:
    """Return rows of a hash and its place in `hashes`, for `find`.

    Most searches fail, and an almost empty table lets the processor predict that.
    """
    room = max(2 * len(hashes), min(64 * len(hashes), 2**14))
    table = np.zeros((1 << room.bit_length(), 2), np.uint64)
    fill_hash_table(table, hashes, np.arange(len(hashes), dtype=np.uint64))
    return table


@inner
def chain(run: np.uint64, word: np.uint64) -> np.uint64:
    """Return the hash of a run of words, with one more. The hash of no words is 0."""
    mixed = (run ^ word) * SCRAMBLE
    return mixed ^ mixed >> _HALF


@inner
def find_first_slot(table: np.ndarray, code: np.uint64) -> np.uint64:
    """Return the row at which the search for a hash begins."""
    return code * SCRAMBLE >> _HALF & np.uint64(len(table) - 1)


@inner
def find_slot(table: np.ndarray, code: np.uint64) -> np.uint64:
    """Return the row that holds this hash, or else the empty one where it belongs."""
    mask = np.uint64(len(table) - 1)
    slot = find_first_slot(table, code)
    while table[slot, 0] != code and table[slot, 0] != 0:
        slot = slot + _ONE & mask
    return slot


@inner
def find(table: np.ndarray, code: np.uint64) -> int:
    """Return the place that the table has for a hash, or -1."""
    slot = find_slot(table, code)
    return np.int64(table[slot, 1]) if table[slot, 0] else -1  # type: ignore[return-value]


@kernel
def find_all(table: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Return the place that the table has for each hash, or -1."""
    places = np.empty(len(hashes), np.int64)
    for number in range(len(hashes)):
        places[number] = find(table, hashes[number])
    return places


@kernel
def fill_hash_table(table: np.ndarray, hashes: np.ndarray, places: np.ndarray) -> None:
    """Enter each hash with its place. Of equal hashes, the first wins."""
    for number in range(len(hashes) - 1, -1, -1):
        slot = find_slot(table, hashes[number])
        table[slot, 0] = hashes[number]
        table[slot, 1] = places[number]


@kernel
def hash_runs(
    hashes: np.ndarray, tokens: np.ndarray, starts: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """Return a hash of each run of `tokens`, which are indices into the words' `hashes`."""
    runs = np.zeros(len(starts), np.uint64)
    for number in range(len(starts)):
        for at in range(starts[number], starts[number] + lengths[number]):
            runs[number] = chain(runs[number], hashes[tokens[at]])
    return runs


@kernel
def _hash_strings(content: np.ndarray, bounds: np.ndarray, hashes: np.ndarray) -> None:
    for number in range(len(hashes)):
        code = FNV_BASIS
        for at in range(np.uint64(bounds[number]), np.uint64(bounds[number + 1])):
            code = (code ^ content[at]) * FNV_PRIME
        hashes[number] = chain(code, _ONE)
