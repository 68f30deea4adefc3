"""Old Excel workbooks, and the HTML tables that many programs export under their suffix."""

import datetime
import io
import re
from collections import defaultdict
from math import prod
from typing import Any

from spark_anchor.errors import InputError
from spark_anchor.readers.header import filled, settled_header
from spark_anchor.readers.records import Parsed, Reading, Record, library
from spark_anchor.readers.streams import damage_named
from spark_anchor.readers.workbooks import choose_sheet
from spark_anchor.text.decoding import Text
from spark_anchor.text.limits import SPANNED_CELLS

Grid = list[list[str]]
_HEADER_SAMPLE_ROWS = 2_000
_CELL = re.compile(r"(?i)<t[dh]\s[^<>]*>")
_SPAN = re.compile(r"(?i)(?:col|row)span\s*=\W*0*(\d{1,9})")


def parse_xls(reading: Reading) -> Parsed:
    """Yield the rows of one sheet of a workbook in the format of Excel 97 to 2003."""
    import pandas as pd

    xlrd = library("xlrd", "old Excel files")
    content = reading.read_whole()
    with damage_named(reading.source.name, Exception):
        book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO())
        hidden = {sheet.name for sheet in book.sheets() if sheet.visibility}
        frames = pd.read_excel(book, None, header=None, dtype=object, na_filter=False)
    grids = {sheet: _write_cells(frame.to_numpy()) for sheet, frame in frames.items()}
    return _parse_grids(reading, grids, hidden)


def parse_html_table(reading: Reading) -> Parsed:
    """Yield the rows of one table of a page. Its tables count as sheets, numbered from 1."""
    import pandas as pd

    library("lxml", "HTML tables")
    name = reading.source.name
    reading.text = Text(io.BytesIO(reading.read_whole()), name, reading.text.encoding)
    page = "".join(reading.text.read_blocks())
    if fault := reading.text.find_fault(page):
        raise InputError(f"{name}: {fault}.")
    if not re.search("(?i)<table", page):
        raise InputError(f"{name} has no HTML table. To read it as a page, pass --format files.")
    if _count_spanned(page) > SPANNED_CELLS:
        raise InputError(
            f"{name} has merged cells over the limit of {SPANNED_CELLS:,} places. Save it as CSV."
        )
    with damage_named(name, Exception):
        frames = pd.read_html(
            io.BytesIO(page.encode()),
            flavor="lxml",
            encoding="utf-8",
            converters=defaultdict(lambda: str),
            keep_default_na=False,
            thousands=None,
        )
    grids = {}
    for number, frame in enumerate(frames, 1):
        names = [
            [re.sub(r"^Unnamed: \d+.*", "", str(n)) for n in frame.columns.get_level_values(-1)]
        ]
        has_names = not pd.api.types.is_integer_dtype(frame.columns)
        grids[str(number)] = (names if has_names else []) + _write_cells(
            frame.fillna("").to_numpy()
        )
    return _parse_grids(reading, grids, set())


def _count_spanned(page: str) -> int:
    """pandas copies a merged cell to every place that it covers."""
    spans = (_SPAN.findall(cell)[:2] for cell in _CELL.findall(page))
    return sum(prod(max(1, int(span)) for span in pair) - 1 for pair in spans)


def _parse_grids(reading: Reading, grids: dict[str, Grid], hidden: set[str]) -> Parsed:
    states = {sheet: "hidden" if sheet in hidden else "visible" for sheet in grids}
    sheet = choose_sheet(reading, states, grids.__getitem__)
    grid = grids[sheet]
    if not any(map(filled, grid)):
        return
    if not any(map(filled, grid[:_HEADER_SAMPLE_ROWS])):
        raise InputError(
            f"Sheet {sheet!r} starts with {_HEADER_SAMPLE_ROWS:,} empty rows. Remove them."
        )
    header = settled_header(reading, grid[:_HEADER_SAMPLE_ROWS])
    for number, row in enumerate(filter(filled, grid[header.rows :]), 1):
        yield Record(number, {n: cell or None for n, cell in zip(header.names, row, strict=True)})


def _write_cells(rows: Any) -> Grid:
    return [list(map(_write_cell, row)) for row in rows]


def _write_cell(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value).upper() if isinstance(value, bool) else str(value)
