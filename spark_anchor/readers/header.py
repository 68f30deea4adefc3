"""Find the header among the first rows of a CSV file or a sheet, below any titles."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from spark_anchor.readers.records import Reading, distinct_names

TEXT_NAMES = (
    *("text", "body", "content", "contents", "document", "article", "abstract", "message"),
    *("comment", "review", "description", "tweet", "full_text", "tokens", "words"),
)
_USUAL_NAMES = {*TEXT_NAMES, "id", "title", "date", "label", "url", "name"}
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d.,:/T Z+-]*")
_MOST_TITLE_ROWS = 30

Row = Sequence[str]


class Header(NamedTuple):
    names: list[str]
    titles: int  # rows above it, blank or not
    is_written: bool  # if not, the names are made up and the data starts right after the titles

    @property
    def rows(self) -> int:
        return self.titles + self.is_written


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def has_usual_name(row: Row, asked: Sequence[str] = ()) -> bool:
    names = {cell.strip().lower() for cell in row}
    return bool(names & {*_USUAL_NAMES, *map(str.lower, asked)})


def find_header(rows: Sequence[Row], asked: Sequence[str] = ()) -> Header:
    """`rows` must have some cell filled. `asked` are columns that the user named."""
    width = usual_width(rows)
    fullest = max(filled(row) for row in rows if len(row) == width)
    top = range(min(len(rows), _MOST_TITLE_ROWS))
    names = {at for at in top if _could_be_names(rows[at], rows[at + 1 :])}
    known = [at for at in top if has_usual_name(rows[at], asked) and at in names]
    # A title fills a cell or two. pandas and R leave the first name empty.
    wide = [
        at
        for at in top
        if filled(rows[at]) > fullest / 2
        or (at in known and (filled(rows[at]) > 1 or not rows[at][0].strip()))
    ]
    at = first = wide[0] if wide else next(at for at, row in enumerate(rows) if filled(row))

    # Titles such as "Sales, 2024" or "Exported;2024-01-31" may be as wide as a narrow table.
    for later in wide[1:] if first not in known else []:
        above = [row for row in rows[first:later] if filled(row)]
        is_narrower = all(len(row) != width or filled(row) < filled(rows[later]) for row in above)
        is_set_apart = not filled(rows[later - 1]) or (len(above) < 5 and first not in names)
        is_surely_header = _usual_names(rows[later]) > 1 or width == 1
        if later in known and (
            is_narrower or is_set_apart or (is_surely_header and len(above) < 5)
        ):
            at = later
            break
        if later in names and len(rows[later]) == width and is_narrower and rows[first][0].strip():
            at = later
            break
    if at in names:
        return Header(distinct_names(rows[at]), at, True)
    # With no header there is no telling a title from a short row, so nothing is passed over.
    return Header(distinct_names([""] * width), 0, False)


def note_header(reading: Reading, header: Header, rows: Sequence[Row]) -> None:
    if titles := [row for row in rows[: header.titles] if filled(row)]:
        first = " ".join(titles[0]).strip()[:40]
        reading.note(f"header in row {header.rows}, below the title {first!r}")
    if not header.is_written:
        reading.note("no header, so columns are named column_1, column_2 and so on")


def _usual_names(row: Row) -> int:
    return len({cell.strip().lower() for cell in row} & _USUAL_NAMES)


def _could_be_names(row: Row, below: Sequence[Row]) -> bool:
    """A row is data if one of its cells is like those under it, in a way that names are not."""
    cells = {position: cell.strip() for position, cell in enumerate(row) if cell.strip()}
    # A survey's columns are named by long questions, and a table's by years.
    usual = _usual_names(row)
    if usual > 1 or (usual and next(iter(cells.values())).lower() in _USUAL_NAMES):
        return True
    for position, cell in cells.items():
        under = [other[position].strip() for other in below[:50] if len(other) > position]
        if _NUMBER_OR_DATE.fullmatch(cell):
            return False
        if len(cell.split()) > 5 and not re.search(r"\?|:$|^(please|q\d)", cell, re.IGNORECASE):
            return False
        if len(cell) > 300 or (under.count(cell) > 1 and cell.lower() not in _USUAL_NAMES):
            return False
        pattern = re.sub(r"\d+", "0", cell)  # doc1 above doc2 and doc3
        if pattern != cell and under and all(re.sub(r"\d+", "0", u) == pattern for u in under[:3]):
            return False
    return bool(cells)
