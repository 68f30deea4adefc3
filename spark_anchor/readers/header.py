"""Find the header of a CSV file or a sheet: the first row, unless there is evidence against it.

The evidence is how a row's cells compare with those below them. A word above numbers or dates is a
name, and a number above numbers is data.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from spark_anchor.errors import InputError
from spark_anchor.readers.records import Reading, distinct_names
from spark_anchor.settings.inputs import InputSettings

TEXT_NAMES = (
    *("text", "body", "content", "contents", "document", "article", "abstract", "message"),
    *("comment", "review", "description", "tweet", "full_text", "tokens", "words"),
)
_USUAL_NAMES = {*TEXT_NAMES, "id", "title", "date", "label", "url", "name"}
_VALUE = re.compile(  # a number, a date, a URL or an address
    r"[-+$€£]?\d([\d.,:/ +%TZ-]|[AP]M|GMT|UTC){0,40}|https?://\S+|[^\s@]+@[\w-]+\.[\w.-]+"
)
_MISSING = {"", "-", "na", "n/a", "nan", "null", "none"}
_QUESTION = re.compile(r"(?i)[?？]|:$|^q\d|\b(please|you|your)\b")
_MOST_TITLE_ROWS, _LONGEST_LABEL = 30, 5  # in words; a longer name is a survey's question

Row = Sequence[str]


class Header(NamedTuple):
    names: list[str]
    titles: int  # rows above it, blank or not
    is_written: bool  # if not, the names are made up and no row is passed over
    more: int = 0  # further rows of a survey tool's header
    verdict: str = "names"  # or "assumed" with no evidence, "data", or "doubt"

    @property
    def is_sure(self) -> bool:
        return self.verdict in ("names", "assumed")

    @property
    def rows(self) -> int:
        return self.titles + self.is_written + self.more


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if filled(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def usual_names(row: Row, asked: Sequence[str] = ()) -> int:
    """How many cells are common names of columns. One that the user named counts twice."""
    cells = {cell.strip().lower() for cell in row}
    return len(cells & _USUAL_NAMES) + 2 * len(cells & set(map(str.lower, asked)))


def asked_names(settings: InputSettings) -> list[str]:
    return [*(settings.text_col or ()), *filter(None, [settings.id_col])]


def find_header(rows: Sequence[Row], asked: Sequence[str] = (), given: Any = None) -> Header:
    """`rows` must have some cell filled. `asked` are names that the user gave, `given` --header."""
    rows = [[cell.strip() for cell in row] for row in rows]
    at = int(given) - 1 if given and given.isdigit() else _below_titles(rows, asked)
    verdict = {None: None, "no": "data"}.get(given, "names") or _verdict(rows, at, asked)
    if verdict == "data":  # with no header, there is no telling a title from a short row
        return Header(distinct_names([""] * usual_width(rows)), 0, False, 0, verdict)
    if not any(map(filled, rows[at : at + 1])):
        raise InputError(f"--header {given} names a row that is empty or past the first rows.")
    return Header(distinct_names(rows[at]), at, True, _further_rows(rows[at:]), verdict)


def settled_header(reading: Reading, rows: Sequence[Row]) -> Header:
    """Stop if it is in doubt, and else note every row that is not read as data."""
    header = find_header(rows, asked_names(reading.settings), reading.settings.header)
    shown = repr(", ".join(rows[header.titles])[:60])
    if header.verdict == "doubt":
        raise InputError(
            f"Cannot tell whether row {header.titles + 1} of {reading.source.name}, {shown}, names "
            "the columns or is data. Add --header yes or --header no."
        )
    if titles := [row for row in rows[: header.titles] if filled(row)]:
        first = " ".join(titles[0]).strip()[:40]
        reading.note(f"header in row {header.titles + 1}, below the title {first!r}")
    if header.verdict == "assumed":
        reading.note(f"{shown} taken for the header (if it is data, pass --header no)")
    if header.more:
        reading.tallies["further header rows of a survey tool"] += header.more
    if not header.is_written:
        reading.note("no header, so columns are column_1, column_2 and so on (see --header)")
    return header


def _verdict(rows: Sequence[Row], at: int, asked: Sequence[str]) -> str:
    row = rows[at]
    below = rows[at + 1 + _further_rows(rows[at:]) :][:100]
    usual = usual_names(row, asked)
    cells = [cell for cell in row if cell]
    signs = Counter(
        _sign(cell, [other[place] for other in below if other[place:] and other != row])
        for place, cell in enumerate(row)
        if cell.lower() not in _MISSING
    )
    if (usual > 1 and not signs["prose"]) or cells == list(map(str, range(max(2, len(cells))))):
        return "names"  # the numbers are pandas's names
    for_it = signs["name"] + usual
    if signs["value"]:
        return (
            "names"
            if for_it > signs["value"] or usual_names(cells[:1])
            else ("doubt" if for_it else "data")
        )
    if for_it:
        return "names" if signs["name"] or not (signs["prose"] and signs["recurs"]) else "doubt"
    if signs["prose"] and (signs["recurs"] or signs["prose"] == len(cells)):
        return "data"
    return "doubt" if signs["prose"] or signs["recurs"] else "assumed"


def _sign(cell: str, under: list[str]) -> str | None:
    """What one cell shows. Only "name" and "value" are strong."""
    under = [other for other in under if other.lower() not in _MISSING]
    counts = Counter(under)
    most = 0.8 * len(under)
    if _VALUE.fullmatch(cell):
        is_year = re.compile(r"(19|20)\d\d").fullmatch  # a table's columns may be years
        return None if is_year(cell) and under and not any(map(is_year, under)) else "value"
    if not under:
        return None
    if sum(bool(_VALUE.fullmatch(other)) for other in under) >= most:
        return "name"
    if len(cell.split()) > _LONGEST_LABEL or len(cell) > 100:
        is_question = (
            _QUESTION.search(cell) and sum(map(bool, map(_QUESTION.search, under))) < most / 4
        )
        return None if is_question else "prose"
    shapes = [re.sub(r"\d+", "0", other) for other in (cell, *under)]  # doc1 above doc2 and doc3
    if sum("0" in shape and shape.count(" ") < 4 for shape in shapes[1:]) >= most:
        is_alike = shapes[0] in shapes[1:] or {len(other) for other in under} == {len(cell)}
        return "name" if "0" not in shapes[0] else "value" if is_alike else None
    if counts[cell]:  # a column of ticks holds only its own name, and any other may by chance
        return "recurs" if len(counts) > 1 and counts[cell] * 10 > len(under) else None
    return "name" if len(under) > 5 and list(counts.values()).count(1) * 20 < len(under) else None


def _below_titles(rows: Sequence[Row], asked: Sequence[str]) -> int:
    width = usual_width(rows)
    fullest = max(filled(row) for row in rows if len(row) == width)
    top = [at for at, row in enumerate(rows) if filled(row)][:_MOST_TITLE_ROWS]

    def is_narrow(at: int) -> bool:
        """A title fills a cell or two. pandas and R leave only the first name empty."""
        row = rows[at]
        if len(row) == width and filled(row) == len(row[1:]) and not row[0]:
            return False
        return filled(row) < fullest and (filled(row) <= 2 or len(row) != width)

    def may_be_title(at: int) -> bool:
        """As "Sales, 2024" or "Exported;2024-01-31", which are as wide as a narrow table."""
        first = rows[at][0]
        is_apart = not any(map(filled, rows[at + 1 : at + 2]))
        is_marked = re.match(r"# ?\w+ |.*:$", first) or any(map(_VALUE.fullmatch, rows[at]))
        is_unlike = is_narrow(at) or len(rows[at]) != width or (width == 1 and " " in first)
        return bool(is_apart or is_marked or is_unlike) and usual_names(rows[at], asked) < min(
            2, width
        )

    first = next((at for at in top if filled(rows[at]) > 1 or not is_narrow(at)), top[0])
    later = next((at for at in top if at >= first and not may_be_title(at)), first)
    above = [at for at in top if first <= at < later]
    if not above:
        return first
    verdict = _verdict(rows, later, asked)
    is_usual = usual_names(rows[later], asked) >= min(2, width)
    if all(map(is_narrow, above)):
        is_plain = verdict == "assumed" and _verdict(rows, first, asked) != "names"
        return later if verdict == "names" or is_plain else first
    is_sure = is_usual or (verdict == "names" and width > 1 and not filled(rows[later - 1]))
    return later if verdict == "names" and is_sure and len(above) < 8 else first


def _further_rows(rows: Sequence[Row]) -> int:
    """Qualtrics adds a row of questions and one of JSON, and SurveyMonkey one of choices."""
    for at, row in enumerate(rows[1:3], 1):
        if row and all(cell.startswith('{"ImportId"') for cell in row):
            return at
    names = rows[0]
    row = rows[1] if rows[1:] else []
    below = rows[2:12]
    if len(row) != len(names) or row == names or not (names[0] and below):
        return 0
    if not all(other and other[0] for other in below if filled(other)):
        return 0
    if not row[0]:
        pairs = zip(names[:-1], row, strict=False)
        has_choices = any(cell and not name for name, cell in pairs)
        return int(has_choices or "Open-Ended Response" in row or "Response" in row)
    # Without its JSON, Qualtrics's second row shows by "Start Date" below "StartDate".
    return int(" " in row[0] and row[0].replace(" ", "") == names[0])
