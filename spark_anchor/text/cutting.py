"""Cut bytes into chunks: the rules of reading that need only ASCII.

A chunk is a run of letters, digits, apostrophes and bytes beyond ASCII, with the symbols that are
part of a term. Runs of encoded data give none. Stored models depend on these rules, so a change to
them needs a new version of the tokeniser.

A cutter writes a row of `spans` for each chunk, with its hash, start and end, and the gap before
it. Positions are unsigned, which spares numba a test for negative indices.
"""

import numpy as np

from spark_anchor.runtime.compiled import borrowing
from spark_anchor.text.hashes import FNV_BASIS, FNV_PRIME

# The gaps that may lie before a word. A phrase goes on across the first two.
SPACE = 0
HYPHEN = 1
PUNCTUATION = 2
SENTENCE = 3

# The kinds of byte. A chunk holds those from _OTHER on.
_BLANK, _MARK, _JOINER, _OTHER, _DIGIT, _UPPER, _LOWER = range(7)
_LONG_RUN = 24  # A shorter run of bytes with no space is never taken for encoded data.
_SOFT_HYPHEN = 0xAD  # Its first byte in UTF-8 is 0xC2.
_HEBREW = 0xD7  # The first byte of a Hebrew letter.
_ONE = np.uint64(1)


def _classify(letter: str) -> int:
    if not letter.isascii() or letter == "'":
        return _OTHER
    if letter.isdigit():
        return _DIGIT
    if letter.isalpha():
        return _UPPER if letter.isupper() else _LOWER
    if letter.isspace():
        return _BLANK
    return _JOINER if letter in '-._&+#`"' else _MARK


_KINDS = np.array([_classify(chr(byte)) for byte in range(256)], np.uint8)
_GAPS = np.where(_KINDS == _BLANK, SPACE, PUNCTUATION).astype(np.uint8)
_GAPS[ord("-")] = HYPHEN
_GAPS[list(b".!?:")] = SENTENCE


@borrowing
def cut_at_every_symbol(text: np.ndarray, spans: np.ndarray, gaps: np.ndarray) -> np.uint64:
    """Cut a text so that no ASCII symbol is part of a chunk. Return the number of chunks."""
    at = np.uint64(0)
    count = np.uint64(0)
    end = np.uint64(len(text))
    while at < end:
        start = at
        code = FNV_BASIS
        while at < end and _KINDS[text[at]] >= _OTHER:
            code = (code ^ text[at]) * FNV_PRIME
            at += _ONE
        if at > start:
            _write_span(spans, count, code, start, at)
            gaps[count] = SPACE
            count += _ONE
        at += _ONE
    return count


@borrowing
def cut_keeping_symbols(text: np.ndarray, spans: np.ndarray, gaps: np.ndarray) -> np.uint64:
    """Cut a text so that C++ and U.S. stay whole. Return the number of chunks."""
    at = np.uint64(0)
    count = np.uint64(0)
    end = np.uint64(len(text))
    gap = SENTENCE
    # Encoded data is known only at the end of its run or its line, and is then taken back.
    run_start = np.uint64(0)
    count_before_run = np.uint64(0)
    line_start = np.uint64(0)
    count_before_line = np.uint64(0)
    is_in_block = False
    while True:
        byte = text[at] if at < end else np.uint8(ord(" "))
        kind = _KINDS[byte]
        if kind == _BLANK:
            if at - run_start >= _LONG_RUN and _is_encoded(text[run_start:at]):
                count = count_before_run
                gap = SENTENCE
            if byte == ord("\n"):
                may_be_block = is_in_block or (at + _ONE < end and text[at + _ONE] == ord("M"))
                is_in_block = may_be_block and _is_uuencoded(text[line_start:at])  # type: ignore[assignment]
                if is_in_block:
                    count = count_before_line
                    gap = SENTENCE
                line_start = at + _ONE
                count_before_line = count
            if at >= end:
                return count
            at += _ONE
            run_start = at
            count_before_run = count
            gap += gap == HYPHEN  # A hyphen before a space is a dash.
            continue
        if kind < _OTHER and not (
            byte == ord(".") and at == run_start and _names_a_library(text[at:], 0)
        ):
            is_dash = byte == ord("-") and (gap == HYPHEN or at == run_start)
            gap = max(gap, _GAPS[byte] + is_dash)
            at += _ONE
            continue

        start = at
        code = (FNV_BASIS ^ byte) * FNV_PRIME
        at += _ONE
        while at < end:
            byte = text[at]
            if _KINDS[byte] >= _OTHER:
                code = (code ^ byte) * FNV_PRIME
                at += _ONE
            elif _KINDS[byte] == _JOINER or (
                _KINDS[byte] == _BLANK and text[at - _ONE] == _SOFT_HYPHEN
            ):
                joined = _count_joined_bytes(text[start:], np.int64(at - start))  # type: ignore[arg-type]
                if not joined:
                    break
                for _ in range(joined):
                    code = (code ^ text[at]) * FNV_PRIME
                    at += _ONE
            else:
                break
        _write_span(spans, count, code, start, at)
        gaps[count] = gap
        gap = SPACE
        count += _ONE
        if at + _ONE < end and byte == ord(" ") and at - run_start < _LONG_RUN:  # the usual case
            at += _ONE
            run_start = at
            count_before_run = count


@borrowing
def _write_span(
    spans: np.ndarray, number: np.uint64, code: np.uint64, start: np.uint64, end: np.uint64
) -> None:
    spans[number, 0] = code | _ONE << np.uint64(63)  # A hash of 0 would mean an empty slot.
    spans[number, 1] = start
    spans[number, 2] = end


@borrowing
def _get_byte(text: np.ndarray, at: int) -> int:
    """Return a byte of the text, or a space beyond its ends."""
    return text[at] if 0 <= at < len(text) else np.uint8(ord(" "))  # type: ignore[return-value]


@borrowing
def _opens_two_byte_letter(byte: int) -> bool:
    return 0xC3 <= byte <= 0xDF


@borrowing
def _count_letters(text: np.ndarray, at: int, step: int) -> int:
    """Count the ASCII letters that run from `at`, in the direction of `step`."""
    count = 0
    while _KINDS[_get_byte(text, at + count * step)] >= _UPPER:
        count += 1
    return count


@borrowing
def _count_joined_bytes(text: np.ndarray, at: int) -> int:
    """Count the bytes from `at` that belong to the chunk that starts the text."""
    byte = text[at]
    after = _get_byte(text, at + 1)
    two_before = _get_byte(text, at - 2)
    is_soft = text[at - 1] == _SOFT_HYPHEN and two_before == 0xC2
    if byte == ord("-") or is_soft:  # The word may be broken over two lines.
        first_blank = at + (byte == ord("-"))
        stop = first_blank
        lines = 0
        while stop < len(text) and _KINDS[text[stop]] == _BLANK:
            lines += text[stop] == ord("\n")
            stop += 1
        if stop > first_blank:
            next_byte = _get_byte(text, stop)
            goes_on = _KINDS[next_byte] == _LOWER or _opens_two_byte_letter(next_byte)
            is_word = _KINDS[text[at - 1]] != _DIGIT
            return stop - at if lines == 1 and (is_soft or (goes_on and is_word)) else 0

    left = _count_letters(text, at - 1, -1)
    right = _count_letters(text, at + 1, 1)
    follows_accent = _opens_two_byte_letter(_get_byte(text, at - left - 2))
    if follows_accent or _KINDS[_get_byte(text, at - left - 1)] == _DIGIT:
        left += 9  # The word is longer than these letters, so it is no abbreviation.
    is_single = left == 1 and two_before != ord("'")
    two_after = _get_byte(text, at + 2)
    if byte == ord("-"):  # T-cell, IL-6
        digits = 0
        while _KINDS[_get_byte(text, at + 1 + digits)] == _DIGIT:
            digits += 1
        return (is_single and right > 1) or (0 < left < 9 and 0 < digits < 4)
    if byte == ord("."):  # U.S., Node.js
        is_initials = is_single and (at == 1 or two_before == ord(".") or two_before > 127)
        is_next = right == 1 and _KINDS[two_after] != _DIGIT
        is_last = two_before == ord(".") and _KINDS[after] < _OTHER
        return (is_initials and (is_next or is_last)) or (left > 0 and _names_a_library(text, at))
    if byte == ord("&"):  # R&D
        return 0 < left < 4 and 0 < right < 4
    if byte == ord("+"):  # C++
        is_last = _KINDS[two_after] < _UPPER and two_after != ord("+")
        return 2 if left > 0 and after == ord("+") and is_last else 0
    if byte == ord("#"):  # C#
        return is_single and right == 0 and after != ord("#")
    if byte == ord("`"):  # don`t
        return left > 0 and right > 0
    if byte == ord('"'):  # a Hebrew abbreviation
        return two_before == _HEBREW and after == _HEBREW
    return byte == ord("_") and _KINDS[after] >= _OTHER and after != ord("'")


@borrowing
def _names_a_library(text: np.ndarray, dot: int) -> bool:
    """Say whether "net" or "js" follows the dot, in any case."""
    name = 0
    for at in range(dot + 1, dot + 1 + min(4, _count_letters(text, dot + 1, 1))):
        name = name << 8 | _get_byte(text, at) | 32
    return name == 0x6E6574 or name == 0x6A73


@borrowing
def _is_encoded(run: np.ndarray) -> bool:
    """Say whether a run is Base64 or hex, which have few letters in stretches like words."""
    alphanumeric = 0
    in_words = 0
    stretch = 0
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


@borrowing
def _is_uuencoded(line: np.ndarray) -> bool:
    """Say whether a line is uuencoded: it starts with M, and has symbols and no small letters."""
    if not 20 < len(line) < 64 or line[0] != ord("M"):
        return False
    symbols = 0
    for byte in line:
        if byte >= ord("a"):
            return False
        symbols += _BLANK < int(_KINDS[byte]) < _DIGIT
    return 5 * symbols > len(line)
