"""Write cells to an xlsx sheet, so that text stays text and other values keep their types."""

import datetime
import decimal
import io
import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from spark_anchor.errors import InputError
from spark_anchor.readers.records import TypedCell
from spark_anchor.runtime.progress import log

if TYPE_CHECKING:
    from openpyxl.cell import Cell

EXCEL_COLUMNS = 16_384
EXCEL_CELL = 32_767
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_START_OF_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")  # Excel would read _x000D_ as a CR

SheetValue = str | int | float | decimal.Decimal | datetime.date | None


class Sheet:
    """A workbook of one sheet, which is filled row by row."""

    def __init__(self, names: list[str]):
        import openpyxl
        from openpyxl.cell import WriteOnlyCell

        if len(names) > EXCEL_COLUMNS:
            raise InputError(f"A sheet holds {EXCEL_COLUMNS:,} columns. End --output in .parquet.")
        self._names = names
        self._cut = Counter[str]()  # cells that were too long, by column
        self._book = openpyxl.Workbook(write_only=True)
        self._sheet = self._book.create_sheet("Sheet1")
        self._sheet.freeze_panes = "A2"
        self._new_cell = partial(WriteOnlyCell, self._sheet)
        self.append(names, None)

    def append(self, values: Sequence[SheetValue], typed_cells: str | None) -> None:
        """`typed_cells` is the row's TYPED_CELLS, if it was read from a sheet."""
        originals = {name: TypedCell(*own) for name, own in json.loads(typed_cells or "{}").items()}
        cells = []
        for value, name in zip(values, self._names, strict=True):
            original = originals.get(name.lower())
            # An added column may have the name of one that --keep-cols left out.
            if original and original.text == value and _is_exact_in_excel(original.value):
                cell = self._new_cell(original.value)
                cell.number_format = original.number_format
            elif isinstance(value, str) or not _is_exact_in_excel(value):
                cell = self._text_cell(str(value), name)
            else:
                cell = value
            cells.append(cell)
        self._sheet.append(cells)

    def finish(self) -> bytes:
        for column, count in self._cut.items():
            log.warning(
                f"Cells of {column!r} that were cut to Excel's limit of {EXCEL_CELL:,} characters: "
                f"{count:,}. The whole texts were used; CSV and Parquet would keep them."
            )
        content = io.BytesIO()
        self._book.save(content)
        return content.getvalue()

    def _text_cell(self, text: str, column: str) -> "Cell":
        text = _NOT_IN_XML.sub("\ufffd", text)
        text = _START_OF_ESCAPE.sub("_x005F_", text)
        if len(units := text.encode("utf-16-le")) > 2 * EXCEL_CELL:
            text = units[: 2 * EXCEL_CELL - 2].decode("utf-16-le", "ignore") + "…"
            self._cut[column] += 1
        cell = self._new_cell(text)
        cell.data_type = "s"  # and never a formula or an error code
        return cell


def _is_exact_in_excel(value: SheetValue) -> bool:
    """It keeps 15 digits, which would change a long id."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int | decimal.Decimal):
        return len(str(abs(value))) <= 15
    return True
