"""Excel workbooks, with each cell as text."""

import datetime
import io
import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, zip_longest
from typing import TYPE_CHECKING, Any

from spark_anchor.errors import InputError
from spark_anchor.readers.header import filled, settled_header
from spark_anchor.readers.records import TYPED_CELLS, Parsed, Reading, Record, TypedCell
from spark_anchor.readers.streams import damage_named, opened_zip
from spark_anchor.text.foreign import explain_foreign

if TYPE_CHECKING:
    from openpyxl.cell.read_only import ReadOnlyCell

RowReader = Callable[[str], Iterable[list[str]]]  # from the name of a sheet
# Excel writes a control code such as CR as _x000D_, and an underscore that would start one so too.
_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f]|005[Ff])_")
_TIMES = datetime.date, datetime.time, datetime.timedelta
_SAMPLE_ROWS = 200
_CLEAR_LEAD = 5  # a sheet with this many times the text of any other is the data


def parse_workbook(reading: Reading) -> Parsed:
    workbook = _Workbook(reading.stream.read(), reading.source.name)
    sheet = choose_sheet(reading, workbook.sheets, workbook.rows)
    top = list(islice(filter(filled, workbook.rows(sheet)), _SAMPLE_ROWS))
    if not top:
        return
    width = max(map(len, top))
    top = [
        row + [""] * (width - len(row)) for row in islice(workbook.rows(sheet), 10 * _SAMPLE_ROWS)
    ]
    if not any(map(filled, top)):
        raise InputError(f"Sheet {sheet!r} starts with {len(top):,} empty rows. Remove them.")
    header = settled_header(reading, top)
    names = header.names
    below = islice(workbook.cells(sheet), header.rows, None)
    number = 0
    for cells in below:
        row = list(map(_text, cells))
        if not filled(row):
            continue
        number += 1
        names += [f"column_{position + 1}" for position in range(len(names), len(row))]
        values = {name: text or None for name, text in zip_longest(names, row)}
        typed_cells = {
            name.lower(): typed
            for name, cell, text in zip(names, cells, row, strict=False)
            if (typed := _typed(cell, text))
        }
        if typed_cells:
            values[TYPED_CELLS] = json.dumps(typed_cells)
        yield Record(number, values)


class _Workbook:
    def __init__(self, content: bytes, name: str):
        self._content = content
        self._name = name
        if b"xl/workbook.xml" not in content and (foreign := explain_foreign(content)):
            raise InputError(f"{name} {foreign}")
        opened_zip(io.BytesIO(content), name)  # checks its size
        self._book = self._load(results=False)
        self._results: Any = None
        self.sheets = {sheet.title: sheet.sheet_state for sheet in self._book.worksheets}

    def rows(self, sheet: str) -> Iterator[list[str]]:
        return (list(map(_text, cells)) for cells in self.cells(sheet))

    def cells(self, sheet: str) -> Iterator[list["ReadOnlyCell"]]:
        """A formula gives its saved result, or its own text if it was never calculated."""
        results = None
        passed = 0
        with damage_named(self._name, Exception):  # openpyxl raises a dozen kinds
            for at, cells in enumerate(self._cells(self._book, sheet)):
                if any(cell.data_type == "f" for cell in cells):
                    self._results = self._results or self._load(results=True)
                    results = results or self._cells(self._results, sheet)
                    saved = next(islice(results, at - passed, None))
                    passed = at + 1
                    cells = [
                        result if result.value is not None or result.data_type == "str" else cell
                        for result, cell in zip(saved, cells, strict=True)
                    ]
                yield list(cells)

    def _load(self, results: bool) -> Any:
        import openpyxl

        with damage_named(self._name, Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            stream = io.BytesIO(self._content)
            return openpyxl.load_workbook(stream, read_only=True, data_only=results)

    @staticmethod
    def _cells(book: Any, sheet: str) -> Iterator[Any]:
        book[sheet].reset_dimensions()  # some programs state a wrong size, which would hide rows
        return iter(book[sheet].iter_rows())


def choose_sheet(reading: Reading, states: dict[str, str], read_rows: RowReader) -> str:
    """Return the sheet that was asked for, or else the visible one with by far the most text."""
    sheet = _find_sheet(states, read_rows, reading.settings.sheet, reading.source.name)
    reading.note(f"sheet {sheet!r}")
    return sheet


def _find_sheet(states: dict[str, str], read_rows: RowReader, asked: str | None, name: str) -> str:
    sheets = list(states)
    if asked is not None:
        by_number = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
        if found := (by_number | {sheet.lower(): sheet for sheet in sheets}).get(asked.lower()):
            return found
        raise InputError(f"{name} has no sheet {asked!r}. Give --sheet one of {_listed(sheets)}.")
    visible = [sheet for sheet in sheets if states[sheet] == "visible"] or sheets
    if len(visible) == 1:
        return visible[0]
    lengths = {
        sheet: sum(len(cell) for row in islice(read_rows(sheet), _SAMPLE_ROWS) for cell in row)
        for sheet in visible
    }
    rivals = [sheet for sheet in visible if lengths[sheet] * _CLEAR_LEAD > max(lengths.values())]
    if len(rivals) == 1:
        return rivals[0]
    raise InputError(f"{name} has the sheets {_listed(visible)}. Choose one with --sheet.")


def _listed(sheets: list[str]) -> str:
    return ", ".join(map(repr, sheets))


def _typed(cell: "ReadOnlyCell", text: str) -> TypedCell | None:
    if isinstance(cell.value, _TIMES):
        from openpyxl.utils.datetime import to_excel

        # A cell that spells out its date needs no format, but a number of days does.
        is_plain = _number_format(cell) == "General"
        shown = "yyyy-mm-dd h:mm:ss" if is_plain else _number_format(cell)
        return TypedCell(text, to_excel(cell.value), shown)
    if isinstance(cell.value, int | float):
        return TypedCell(text, cell.value, _number_format(cell))
    return None


def _number_format(cell: "ReadOnlyCell") -> str:
    try:
        return cell.number_format or "General"
    except IndexError:  # some programs name a style that they do not write
        return "General"


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, int | float) and value % 1 == 0 and abs(value) < 1e18:
        zeros = _number_format(cell) if re.fullmatch("0+", _number_format(cell)) else ""
        return str(int(value)).zfill(len(zeros))  # 7 shown as 007 is the id 007
    return str(getattr(value, "text", value))  # an array formula is an object
