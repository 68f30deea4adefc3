"""Bags of words: a document a line (LDA-C, LIBSVM), or an entry a line (UCI, Matrix Market)."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.corpus.vectors import MOST_UNNAMED_WORDS, counts_to_vectors
from spark_anchor.errors import InputError
from spark_anchor.readers.records import (
    DOCUMENT,
    NUMBER,
    SOURCE,
    Malformed,
    Parsed,
    Reading,
    Record,
)
from spark_anchor.readers.sources import Source, Storage
from spark_anchor.runtime.progress import log
from spark_anchor.text.decoding import Text

MATRICES = ("uci", "mm")
BAGS = (*MATRICES, "ldac", "libsvm")
_LARGEST = 2**31 - 2  # Spark's Vectors have 32-bit indices
_SPARE_WORDS = 0.001  # published vocabularies may end in a stray line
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
            if fault := reading.text.find_fault(line):
                raise ValueError(fault)
            if is_ldac and items[0] != str(len(items) - 1):
                raise ValueError(f"it starts with {items[0][:20]!r} but has {len(items) - 1} pairs")
            if ":" in items[0]:
                raise ValueError("it does not start with a label")
            pairs = [_pair(item, highest) for item in items[1:]]
        except ValueError as error:
            yield Malformed(number, str(error), line)
            continue
        bag = np.array(pairs, np.int32).reshape(-1, 2)
        yield Record(number, {DOCUMENT: bag} if is_ldac else {"label": items[0], DOCUMENT: bag})


def parse_matrix(reading: Reading) -> Parsed:
    """A record holds some of a document's entries. `gathered` joins those of one number."""
    lines = reading.filled_lines()
    shape = reading.source.shape if reading.start else matrix_shape(reading, lines)
    assert shape
    is_mm = reading.source.format == "mm"
    side = _is_turned(reading.source, reading.words)
    if side:
        reading.note("rows are words and columns are documents, by the size of the vocabulary")
    nothing = {DOCUMENT: np.empty((0, 2), np.int32)}  # a document with no entry is a row too
    yield from (Record(at + 1, nothing) for at in range(0 if reading.start else shape[side]))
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
        entries = entries.astype(np.int32)[:, [1, 0, 2] if side else [0, 1, 2]]
        entries = entries[np.argsort(entries[:, 0], kind="stable")]
        for row in filter(len, np.split(entries, np.flatnonzero(np.diff(entries[:, 0])) + 1)):
            yield Record(int(row[0, 0]), {DOCUMENT: row[:, 1:]})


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
    if len(numbers) != 3 or not all(re.fullmatch("[0-9]{1,30}", number) for number in numbers):
        raise InputError(f"The header of {name} must have {expected}. Mend it, or check --format.")
    rows, columns, entries = map(int, numbers)
    documents = columns if reading.words == rows else rows
    if documents > min(_LARGEST, max(1 << 18, reading.source.weight)):
        raise InputError(
            f"The header of {name} claims {documents:,} documents, which is more than the file "
            "has bytes. If it was cut short, get a new copy; else mend the header."
        )
    return rows, columns, entries


def numbering(
    sources: list[Source], words: int | None, indices: set[int], entries: Counter[int]
) -> tuple[int, int]:
    """The number of the first word, and how many there are, checked against the vocabulary."""
    name = sources[0].name
    format = sources[0].format
    first = int(format in MATRICES or (format == "libsvm" and 0 not in indices))
    needed = max(indices, default=0) + 1 - first
    for at, source in enumerate(sources if format in MATRICES else ()):
        assert source.shape
        needed = max(needed, source.shape[not _is_turned(source, words)])
        if entries[at] != source.shape[2]:
            raise InputError(
                f"{source.name} has {entries[at]:,} entries, but its header says "
                f"{source.shape[2]:,}. If it was cut short, get a new copy; else mend the header."
            )
    if format == "libsvm":
        log.info(f"  Words are numbered from {first}")
    if words is None and needed > MOST_UNNAMED_WORDS:
        raise InputError(
            f"{name} numbers its words up to {needed:,}, over the limit of "
            f"{MOST_UNNAMED_WORDS:,}. Number them without gaps, and give --vocabulary."
        )
    if words and (needed > words or (format in MATRICES and words > needed * (1 + _SPARE_WORDS))):
        raise InputError(
            f"{name} has {needed:,} words, but the vocabulary has {words:,}. Give --vocabulary "
            "the file that belongs to it."
        )
    return first, needed if format in MATRICES else words or needed


def as_vectors(bags: list[np.ndarray], first: int, width: int) -> pa.Array:
    """Each bag has rows of a word's number and its count."""
    rows = np.repeat(range(len(bags)), list(map(len, bags)))
    (words, counts) = np.vstack(bags).T
    return _summed(counts, rows, words - first, (len(bags), width))


def gathered(parts: pa.Table, width: int) -> pa.Table:
    """One row for each document of a matrix, in order."""
    keys = parts[SOURCE].to_numpy() << 32 | parts[NUMBER].to_numpy()
    _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
    _, _, words, counts = parts[DOCUMENT].flatten()
    rows = np.repeat(rows, pc.list_value_length(counts).to_numpy())
    words = pc.list_flatten(words).to_numpy()
    counts = pc.list_flatten(counts).to_numpy()
    vectors = _summed(counts, rows, words, (len(firsts), width))
    return parts.take(firsts).set_column(parts.column_names.index(DOCUMENT), DOCUMENT, vectors)


def read_vocabulary(storage: Storage, path: str, encoding: str | None) -> list[str]:
    """One word a line, in the order of their numbers."""
    entry = storage.entry(storage.absolute(path))
    if entry is None or entry.size is None:
        raise InputError(f"--vocabulary {path} is not a file. Check the path.")
    with storage.opened(Source(entry.path, entry.size, 0, name=path)) as stream:
        text = Text(stream, path, encoding)
        words = [line.strip(" \t\r\n") for line in text.read_lines()]
    while words and not words[-1]:
        words.pop()
    if not words:
        raise InputError(f"--vocabulary {path} is empty. Give one word a line.")
    seen: dict[str, int] = {}
    for line, word in enumerate(words, 1):
        fault = text.find_fault(word)
        if not word:
            fault = "it is blank, so the numbers of later words are in doubt"
        elif "\t" in word:
            fault = "it has several columns"
        elif seen.setdefault(word, line) != line:
            fault = f"{word!r} is also on line {seen[word]:,}"
        if fault:
            raise InputError(
                f"--vocabulary {path}, line {line:,}: {fault}. Give each word once, one a line."
            )
    return words


def _is_turned(source: Source, words: int | None) -> int:
    """R's tm writes a row for each word."""
    rows, columns, _ = source.shape or (0, 0, 0)
    return int(source.format == "mm" and words == rows != columns)


def _summed(counts: Any, rows: Any, words: Any, shape: tuple[int, int]) -> pa.Array:
    matrix = sp.csr_matrix((counts, (rows, words)), shape, np.float64)
    matrix.eliminate_zeros()
    return counts_to_vectors(matrix)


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
    is_sound = (entries >= (1, 1, 0)) & (
        entries <= (*np.minimum(np.array(shape[:2], float), _LARGEST), _LARGEST)
    )
    is_sound &= entries == np.floor(entries)
    if not is_sound[:, :2].all():
        raise ValueError(f"it lies outside the header's {shape[0]:,} by {shape[1]:,}, from 1")
    if not is_sound.all():
        raise ValueError("counts are needed, and this is not a whole number of 0 or more")
    return entries
