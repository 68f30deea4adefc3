"""Cut bytes into chunks, in order: the rules of tokeniser 2 that need only ASCII.

A chunk is a run of letters, digits, apostrophes and bytes beyond ASCII, with the symbols that are
part of a term. Runs of encoded data give none.
"""

from typing import Any

import numba
import numpy as np
import pyarrow as pa

from spark_anchor.runtime.compiled import kernel
from spark_anchor.text.hashes import BASIS, PRIME, bytes_of

# What lies before a word. A phrase goes on across the first two.
SPACE, HYPHEN, PUNCTUATION, SENTENCE = range(4)

_BLANK, _MARK, _JOINER, _OTHER, _DIGIT, _UPPER, _LOWER = range(7)  # a chunk holds _OTHER and above


def _kind(letter: str) -> int:
    if not letter.isascii() or letter == "'":
        return _OTHER
    if letter.isalnum():
        return _DIGIT if letter.isdigit() else _UPPER if letter.isupper() else _LOWER
    return _BLANK if letter.isspace() else _JOINER if letter in '-._&+#`"' else _MARK


_KINDS = np.array([_kind(chr(byte)) for byte in range(256)], np.uint8)
_GAPS = np.where(_KINDS == _BLANK, SPACE, PUNCTUATION).astype(np.uint8)
_GAPS[ord("-")], _GAPS[list(b".!?:")] = HYPHEN, SENTENCE
_LONG_RUN = 24  # bytes with no space; a shorter run is never taken for encoded data
_ONE, _HALF, _SCRAMBLE = np.uint64(1), np.uint64(32), np.uint64(0x9E3779B97F4A7C15)
# As `inner`, for functions that allocate nothing. Counting references to slices took a third of the
# scan's time.
_borrowing: Any = numba.njit(error_model="numpy", no_cpython_wrapper=True, _nrt=False)  # type: ignore[call-overload]


def scan(texts: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray, np.ndarray]:
    """The distinct chunks of large binaries; each token's chunk and gap; each text's bounds."""
    content, bounds = bytes_of(texts)
    # Pages that are never written cost no memory, so these can have their largest sizes.
    most = (len(content) + len(texts)) // 2 + 2
    letters, ends = np.empty(len(content), np.uint8), np.zeros(most + 1, np.int64)
    tokens, gaps = np.empty(most, np.int32), np.empty(most, np.uint8)
    indptr = np.zeros(len(texts) + 1, np.int64)
    spans = np.empty((np.diff(bounds).max(initial=0) // 2 + 2, 3), np.uint64)
    size, distinct = 1 << int(16 + 64 * len(content) ** 0.5).bit_length(), -1
    while distinct < 0:
        table = np.zeros((size, 2), np.uint64)
        distinct = _scan(content, bounds, spans, table, letters, ends, tokens, gaps, indptr)
        size *= 4
    buffers = ends[: distinct + 1].copy(), letters[: ends[distinct]].copy()
    chunks = pa.Array.from_buffers(pa.large_binary(), distinct, [None, *map(pa.py_buffer, buffers)])
    return chunks, tokens[: indptr[-1]], gaps[: indptr[-1]], indptr


@kernel
def _scan(
    content: np.ndarray,
    bounds: np.ndarray,
    spans: np.ndarray,
    table: np.ndarray,
    letters: np.ndarray,
    ends: np.ndarray,
    tokens: np.ndarray,
    gaps: np.ndarray,
    indptr: np.ndarray,
) -> int:
    """Return the number of distinct chunks, or -1 if they need a larger table."""
    distinct, mask = 0, np.uint64(len(table) - 1)
    for document in range(len(bounds) - 1):
        text, first = content[bounds[document] : bounds[document + 1]], indptr[document]
        count, own = _cut(text, spans, gaps[first:]), tokens[first:]
        for n in range(count):  # a loop of its own, so that the cache misses overlap
            code = spans[n, 0]
            slot = code >> _HALF & mask
            while table[slot, 0] != code and table[slot, 0] != 0:
                slot = slot + _ONE & mask
            if not table[slot, 0]:
                if 3 * distinct > 2 * len(table):
                    return -1
                start, length = spans[n, 1], spans[n, 2] - spans[n, 1]
                ends[distinct + 1] = ends[distinct] + np.int64(length)
                for step in range(length):
                    letters[np.uint64(ends[distinct]) + step] = text[start + step]
                table[slot, 0], table[slot, 1] = code, distinct
                distinct += 1
            own[n] = table[slot, 1]
        indptr[document + 1] = first + np.int64(count)
    return distinct


@_borrowing
def _cut(text: np.ndarray, spans: np.ndarray, gaps: np.ndarray) -> np.uint64:
    """Write each chunk's hash, start, end and gap, and return how many there are.

    Positions are unsigned, which spares a test for negative indices.
    """
    at = count = run_start = before_run = line_start = before_line = np.uint64(0)
    end, gap, in_block = np.uint64(len(text)), SENTENCE, False
    while True:
        byte = text[at] if at < end else np.uint8(32)
        kind = _KINDS[byte]
        if kind == _BLANK:
            if at - run_start >= _LONG_RUN and _is_encoded(text[run_start:at]):
                count, gap = before_run, SENTENCE
            if byte == 10:
                is_amid: Any = in_block or (at + _ONE < end and text[at + _ONE] == 77)
                in_block = is_amid and _is_uuencoded(text[line_start:at])
                if in_block:
                    count, gap = before_line, SENTENCE
                line_start, before_line = at + _ONE, count
            if at >= end:
                return count
            at += _ONE
            run_start, before_run = at, count
            gap += gap == HYPHEN  # a dash
            continue
        if kind < _OTHER and not (
            byte == 46 and at == run_start and _names_a_library(text[at:], 0)
        ):
            is_dash = byte == 45 and (gap == HYPHEN or at == run_start)
            gap = max(gap, _GAPS[byte] + is_dash)
            at += _ONE
            continue

        start, code = at, (BASIS ^ byte) * PRIME
        at += _ONE
        while at < end:
            byte = text[at]
            if _KINDS[byte] >= _OTHER:
                code = (code ^ byte) * PRIME
                at += _ONE
            elif _KINDS[byte] == _JOINER or (_KINDS[byte] == _BLANK and text[at - _ONE] == 0xAD):
                joined = _joined(text[start:], np.int64(at - start))
                if not joined:
                    break
                for _ in range(joined):
                    code = (code ^ text[at]) * PRIME
                    at += _ONE
            else:
                break
        spans[count, 0], spans[count, 1], spans[count, 2] = code * _SCRAMBLE | _ONE, start, at
        gaps[count], gap = gap, SPACE
        count += _ONE
        if at + _ONE < end and byte == 32 and at - run_start < _LONG_RUN:  # the usual case
            at += _ONE
            run_start, before_run = at, count


@_borrowing
def _byte(text: np.ndarray, at: int) -> int:
    return text[at] if 0 <= at < len(text) else np.uint8(32)  # type: ignore[return-value]


@_borrowing
def _letters(text: np.ndarray, at: int, step: int) -> int:
    """How many ASCII letters run from `at`, in one direction."""
    count = 0
    while _KINDS[_byte(text, at + count * step)] >= _UPPER:
        count += 1
    return count


@_borrowing
def _joined(text: np.ndarray, at: int) -> int:
    """How many bytes from `at` belong to the chunk that starts the text, though it could end."""
    byte, after = text[at], _byte(text, at + 1)
    is_soft = text[at - 1] == 0xAD and _byte(text, at - 2) == 0xC2
    if byte == 45 or is_soft:  # a word that is broken over two lines
        first = stop = at + (byte == 45)
        lines = 0
        while stop < len(text) and _KINDS[text[stop]] == _BLANK:
            lines += text[stop] == 10
            stop += 1
        goes_on = _KINDS[_byte(text, stop)] == _LOWER or 0xC3 <= _byte(text, stop) <= 0xDF
        if stop > first:
            is_word = _KINDS[text[at - 1]] != _DIGIT
            return stop - at if lines == 1 and (is_soft or (goes_on and is_word)) else 0
    left, right = _letters(text, at - 1, -1), _letters(text, at + 1, 1)
    if 0xC3 <= _byte(text, at - left - 2) <= 0xDF or _KINDS[_byte(text, at - left - 1)] == _DIGIT:
        left += 9  # the word is longer than these letters
    is_single = left == 1 and _byte(text, at - 2) != 39
    if byte == 45:  # T-cell, IL-6
        digits = 0
        while _KINDS[_byte(text, at + 1 + digits)] == _DIGIT:
            digits += 1
        return (is_single and right > 1) or (0 < left < 9 and 0 < digits < 4)
    if byte == 46:  # U.S., Node.js
        is_initials = is_single and (at == 1 or _byte(text, at - 2) == 46 or text[at - 2] > 127)
        is_next = right == 1 and _KINDS[_byte(text, at + 2)] != _DIGIT
        is_last = _byte(text, at - 2) == 46 and _KINDS[after] < _OTHER
        return (is_initials and (is_next or is_last)) or (left > 0 and _names_a_library(text, at))
    if byte == 38:  # R&D
        return 0 < left < 4 and 0 < right < 4
    if byte == 43:  # C++
        is_last = _KINDS[_byte(text, at + 2)] < _UPPER
        return 2 if left > 0 and after == 43 and is_last and _byte(text, at + 2) != 43 else 0
    if byte == 35:  # C#
        return is_single and right == 0 and after != 35
    if byte == 96:  # don`t
        return left > 0 and right > 0
    if byte == 34:  # a Hebrew abbreviation
        return _byte(text, at - 2) == 0xD7 and after == 0xD7
    return byte == 95 and _KINDS[after] >= _OTHER and after != 39


@_borrowing
def _names_a_library(text: np.ndarray, dot: int) -> bool:
    name = 0
    for at in range(dot + 1, dot + 1 + min(4, _letters(text, dot + 1, 1))):
        name = name << 8 | _byte(text, at) | 32
    return name == 0x6E6574 or name == 0x6A73  # .net, .js


@_borrowing
def _is_encoded(run: np.ndarray) -> bool:
    """Base64, uuencode and hex have few letters in stretches that could be words."""
    alphanumeric = in_words = stretch = 0
    last = _MARK
    for byte in run:
        kind = int(_KINDS[byte])
        if byte > 127:
            return False
        goes_on = kind == last or (kind == _LOWER and last == _UPPER and stretch == 1)
        stretch = stretch + 1 if goes_on and kind >= _UPPER else 1
        in_words += 4 if stretch == 4 else stretch > 4
        alphanumeric += kind >= _DIGIT
        last = kind
    return 2 * in_words < alphanumeric and (alphanumeric >= _LONG_RUN or len(run) >= 2 * _LONG_RUN)


@_borrowing
def _is_uuencoded(line: np.ndarray) -> bool:
    """Its old form has spaces in it. Each line starts with M, and has no small letters."""
    if not 20 < len(line) < 64 or line[0] != 77:
        return False
    symbols = 0
    for byte in line:
        if byte > 96:
            return False
        symbols += _BLANK < int(_KINDS[byte]) < _DIGIT
    return 5 * symbols > len(line)
