"""Bags of words: a document a line (LDA-C, LIBSVM), or an entry a line (UCI, Matrix Market)."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from spark_anchor.errors import InputError
from spark_anchor.readers.records import Malformed, Parsed, Reading, Record

MATRICES = ("uci", "mm")
BAGS = (*MATRICES, "ldac", "libsvm")
_LARGEST = 2**31 - 2  # Spark's Vectors have 32-bit indices
_PAIR = re.compile(r"([0-9]{1,10}):(\S{1,40})")
_BLOCK_LINES = 100_000


def parse_pairs(reading: Reading) -> Parsed:
    """Indices stay as they are written: whether LIBSVM's start at 0 or 1 shows only in the end."""
    is_ldac = reading.source.format == "ldac"
    highest = _LARGEST if reading.words is None else reading.words - is_ldac
    for number, line in reading.filled_lines():
        items = [item for item in line.partition("#")[0].split() if not item.startswith("qid:")]
        if not items:
            continue
        try:
            if fault := reading.text.fault(line):
                raise ValueError(fault)
            if is_ldac and items[0] != str(len(items) - 1):
                raise ValueError(f"it starts with {items[0][:20]!r} but has {len(items) - 1} pairs")
            if ":" in items[0]:
                raise ValueError("it does not start with a label")
            pairs = [_pair(item, highest) for item in items[1:]]
        except ValueError as error:
            yield Malformed(number, str(error), line)
            continue
        counts = {"indices": [pair[0] for pair in pairs], "counts": [pair[1] for pair in pairs]}
        yield Record(number, counts if is_ldac else {"label": items[0], **counts})


def parse_matrix(reading: Reading) -> Parsed:
    """A record holds a row's entries within a block of lines. More may be anywhere else."""
    lines = reading.filled_lines()
    shape = reading.source.shape if reading.start else matrix_shape(reading, lines)
    assert shape
    is_mm = reading.source.format == "mm"
    while block := list(islice(lines, _BLOCK_LINES)):
        block = [(number, line) for number, line in block if not line.startswith("%")]
        entries = None
        with suppress(ValueError), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about an empty block
            entries = _entries([line for _, line in block], shape, is_mm)
        if entries is None:
            sound = [np.empty((0, 3))]
            for number, line in block:
                try:
                    sound.append(_entries([line], shape, is_mm))
                except ValueError as error:
                    yield Malformed(number, str(error), line)
            entries = np.concatenate(sound)
        reading.entries += len(block)
        entries = entries[np.argsort(entries[:, 0], kind="stable")]
        for row in np.split(entries, np.flatnonzero(np.diff(entries[:, 0])) + 1):
            if len(row):
                indices, counts = row[:, 1].astype(int).tolist(), row[:, 2].tolist()
                yield Record(1, {"row": int(row[0, 0]), "indices": indices, "counts": counts})


def matrix_shape(reading: Reading, lines: Iterator[tuple[int, str]]) -> tuple[int, int, int]:
    """Read the header: the numbers of rows, columns and entries."""
    name = reading.source.name
    if reading.source.format == "uci":
        numbers = [line.strip() for _, line in islice(lines, 3)]
        expected = "three lines with the numbers of documents, words and entries"
    else:
        banner = " ".join(next(lines, (0, ""))[1].lower().split())
        if not re.fullmatch(
            r"%%matrixmarket matrix coordinate (real|integer|pattern) general", banner
        ):
            raise InputError(
                f"{name} must start with '%%MatrixMarket matrix coordinate integer general' (or "
                "real, or pattern). Save the counts as a sparse matrix, or check --format."
            )
        numbers = next((line for _, line in lines if not line.startswith("%")), "").split()
        expected = "a line with the numbers of rows, columns and entries"
    if len(numbers) == 3 and all(re.fullmatch("[0-9]{1,15}", number) for number in numbers):
        rows, columns, entries = map(int, numbers)
        if max(rows, columns) <= _LARGEST:
            return rows, columns, entries
    raise InputError(f"The header of {name} must have {expected}. Mend it, or check --format.")


def _pair(item: str, highest: int) -> tuple[int, float]:
    found = _PAIR.fullmatch(item)
    if not found:
        raise ValueError(f"{item[:40]!r} is not of the form word:count")
    if int(found[1]) > highest:
        raise ValueError(f"word {found[1]} is beyond the end of the vocabulary")
    with suppress(ValueError):
        if 0 <= (count := float(found[2])) <= _LARGEST and count % 1 == 0:
            return int(found[1]), count
    raise ValueError(f"counts are needed, and {found[2]!r} is not a whole number of 0 or more")


def _entries(lines: list[str], shape: tuple[int, int, int], may_be_pattern: bool) -> np.ndarray:
    try:
        entries = np.loadtxt(lines, ndmin=2, comments=None)
    except ValueError:
        entries = np.empty((0, 0))
    if may_be_pattern and entries.shape[1] == 2:
        entries = np.c_[entries, np.ones(len(entries))]
    if entries.shape != (len(lines), 3):
        raise ValueError("three numbers are expected: document, word and count")
    is_sound = (entries >= (1, 1, 0)) & (entries <= (*shape[:2], _LARGEST))
    is_sound &= entries == np.floor(entries)
    if not is_sound[:, :2].all():
        raise ValueError(f"it lies outside the header's {shape[0]:,} by {shape[1]:,}, from 1")
    if not is_sound.all():
        raise ValueError("counts are needed, and this is not a whole number of 0 or more")
    return entries
