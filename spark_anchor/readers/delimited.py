"""CSV and its relatives, parsed strictly by Python's csv module."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from spark_anchor.readers.header import (
    asked_names,
    filled,
    find_header,
    settled_header,
    usual_names,
    usual_width,
)
from spark_anchor.readers.records import Malformed, Parsed, Reading, Record
from spark_anchor.text.limits import DOCUMENT_BYTES, format_size

DELIMITERS = ",\t;|"
_ONE_COLUMN = "\ufdd0"  # a noncharacter, so it splits nothing
_SAMPLE_CHARACTERS = 1 << 20
_SAMPLE_ROWS = 200


class _Row(NamedTuple):
    line: int
    cells: list[str]
    raw: str
    fault: str | None = None


def parse_delimited(reading: Reading) -> Parsed:
    lines = reading.text.read_lines(any_end=True)
    sample = _sample(lines)
    asked = asked_names(reading.settings)
    delimiter = reading.settings.delimiter
    if sample and (hint := re.fullmatch(r'"?sep=([^"\s]|\t)"?\s*', sample[0])):  # Excel's own hint
        delimiter = delimiter or hint[1]
        sample[0] = "\n"
    if not delimiter:
        prefers_tabs = reading.source.format == "tsv"
        delimiter = find_delimiter(sample, "\t,;|" if prefers_tabs else DELIMITERS, asked)
    reading.note(f"delimiter {delimiter!r}" if delimiter else "one column")
    delimiter = delimiter or _ONE_COLUMN

    top = _first_rows(sample, delimiter)
    if not any(map(filled, top)):
        top = [[line] for line in sample]  # the first rows are blank
        if not any(map(filled, top)):
            return
    header = settled_header(reading, top)
    names = header.names
    written = top[header.titles] if header.is_written else None
    least = max(at for at, cell in enumerate(written, 1) if cell.strip()) if written else len(names)

    rows = _rows(chain(sample, lines), delimiter, _is_padded(sample, delimiter), len(names))
    for row in islice(rows, header.rows):
        if fault := reading.text.find_fault(row.raw):
            yield Malformed(row.line, fault, row.raw)
            return
    number = 0
    for line, cells, raw, fault in rows:
        if not fault and not "".join(cells).strip("\x1a").strip():
            reading.tallies["blank lines"] += 1
        elif cells == written and len(cells) > 1:
            reading.tallies["repeated headers"] += 1
        else:
            number += 1
            if not fault and (len(cells) < least or filled(cells[len(names) :])):
                fault = f"{len(names)} cells are expected, and it has {len(cells)}"
            if fault := fault or reading.text.find_fault(raw):
                yield Malformed(line, fault, raw.rstrip("\r\n"), number)
            else:
                yield Record(
                    number, {name: cell or None for name, cell in zip(names, cells, strict=False)}
                )


def _sample(lines: Iterator[str]) -> list[str]:
    sample = []
    length = 0
    for line in lines:
        sample.append(line)
        length += len(line)
        if length > _SAMPLE_CHARACTERS and len(sample) > 10:
            break
    return sample


def find_delimiter(sample: list[str], candidates: str, asked: Sequence[str] = ()) -> str | None:
    """The one that gives a header and the most rows of its width. None for a single column."""
    best = None
    best_score = (False, False, 0.0, 0)
    for delimiter in candidates:
        rows = [row for row in _first_rows(sample, delimiter) if filled(row)]
        if not rows:
            continue
        header = find_header(rows, asked)
        width = len(header.names)
        body = rows[header.rows :]
        known = header.is_written and usual_names(rows[header.titles], asked) > 0
        body_width = usual_width(body)
        fitting = sum(len(row) == body_width > 1 for row in body)
        share = (fitting + header.is_written) / len(rows)
        # Commas in one column of prose are followed by spaces, and their number varies.
        is_prose = 2 * sum(all(cell[:1] == " " for cell in row[1:]) for row in body) > len(body)
        is_table = known or (len(rows[0]) > 1 and header.is_sure and not header.titles)
        is_table = is_table or (fitting >= 0.7 * len(body) and not is_prose)
        is_exact = header.is_sure and all(len(row) == width for row in rows)
        if width > 1 and is_table and (is_exact, known, share, width) > best_score:
            best = delimiter
            best_score = (is_exact, known, share, width)
    return best


def has_named_columns(sample: list[str], candidates: str, asked: Sequence[str]) -> bool:
    """Whether text of an unknown format is surely a table: it has a header, and rows to match."""
    delimiter = find_delimiter(sample, candidates, asked)
    if delimiter is None:
        return False
    rows = [row for row in _first_rows(sample, delimiter) if filled(row)]
    header = find_header(rows, asked)
    fitting = sum(len(row) == len(header.names) for row in rows)
    if header.is_written and usual_names(header.names, asked):
        return fitting > 0.6 * (len(rows) - header.titles)
    is_prose = any(cell.startswith(" ") for cell in rows[0])
    return header.is_sure and fitting == len(rows) > 3 and not is_prose


def _first_rows(sample: list[str], delimiter: str) -> list[list[str]]:
    rows = _rows(iter(sample), delimiter, _is_padded(sample, delimiter), None)
    return [[row.raw] if row.fault else row.cells for row in islice(rows, _SAMPLE_ROWS)]


def _is_padded(sample: list[str], delimiter: str) -> bool:
    """Whether a space follows every delimiter, as in a file typed by hand."""
    line = next((line for line in sample[:_SAMPLE_ROWS] if delimiter in line), "")
    spaced = line.count(delimiter + " ") == line.count(delimiter) > 0
    return spaced and usual_names(line.replace('"', "").split(delimiter)) > 0


def _rows(lines: Iterator[str], delimiter: str, padded: bool, width: int | None) -> Iterator[_Row]:
    """After a fault in quoting, go on from the next line: one open quote must not eat the file."""
    csv.field_size_limit(max(csv.field_size_limit(), DOCUMENT_BYTES))
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    def reader(escape: str | None = None) -> Iterator[list[str]]:
        return csv.reader(
            feed(), delimiter=delimiter, escapechar=escape, skipinitialspace=padded, strict=True
        )

    def rewind(keep: int) -> None:
        again.extendleft(reversed(taken[keep:]))
        del taken[keep:]

    def fits(cells: list[str]) -> bool:
        return width in (None, len(cells))

    standard = reader()
    line = 1
    while True:
        cells = []
        fault = None
        try:
            cells = next(standard)
        except StopIteration:
            return
        except csv.Error as error:
            fault = _explained(error)
        if fault or len(taken) > 1 or not fits(cells):
            # Spark escapes quotes with a backslash, unless it is told otherwise.
            if (fault or not fits(cells)) and any('\\"' in part for part in taken):
                count = len(taken)
                rewind(0)
                with suppress(csv.Error):
                    if fits(escaped := next(reader("\\"))):
                        cells = escaped
                        fault = None
                        count = len(taken)
                list(islice(feed(), max(0, count - len(taken))))
                rewind(count)
            # Many TSV files quote nothing, and a text may start with a quotation mark.
            if delimiter in ("\t", _ONE_COLUMN):
                bare = [part.rstrip("\r\n").split(delimiter) for part in taken]
                are_rows = len(bare) > 1 and all(len(part) == len(bare[0]) > 1 for part in bare)
                is_closed = delimiter == "\t" or taken[0].count('"') % 2 == 0
                if fits(bare[0]) and is_closed and (fault or are_rows):
                    cells = bare[0]
                    fault = None
                    rewind(1)
            if fault:
                rewind(1)
            standard = reader()
        yield _Row(line, cells, "".join(taken), fault)
        line += len(taken)
        taken.clear()


def _explained(error: csv.Error) -> str:
    if "field limit" in str(error):
        limit = format_size(DOCUMENT_BYTES)
        return f"a cell is over the limit of {limit}, or its quote is never closed"
    if "NUL" in str(error):
        return "it holds a zero byte"
    return 'a quoted cell is not closed, or holds a quote that is not doubled ("")'
