"""Rows of values as a table for a terminal, as CSV or as JSON."""

import csv
import io
import json
import re
import unicodedata
from typing import Any

Rows = list[dict[str, Any]]
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Words come from the corpus, and must not be able to send control codes to a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def as_table(rows: Rows, formats: dict[str, str]) -> str:
    """Show the columns named in `formats`, each by its format spec. "s" is text, to the left."""
    lists = (row[name] for row in rows for name in formats if isinstance(row[name], list))
    gap = ", " if any(" " in term for terms in lists for term in terms) else " "
    cells = [[_cell(row[name], spec, gap) for name, spec in formats.items()] for row in rows]
    cells.insert(0, list(formats))
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for line in cells:
        padded = []
        for cell, width, spec in zip(line, widths, formats.values(), strict=True):
            space = " " * (width - _width(cell))
            padded.append(cell + space if spec == "s" else space + cell)
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def as_csv(rows: Rows, names: list[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(names)
    for row in rows:
        writer.writerow(_spreadsheet_cell(row[name]) for name in names)
    return text.getvalue().rstrip("\n")


def as_json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=2, allow_nan=False)
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _cell(value: Any, spec: str, gap: str = " ") -> str:
    if value is None:
        return ""
    text = gap.join(value) if isinstance(value, list) else format(value, spec)
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def _spreadsheet_cell(value: Any) -> Any:
    if not isinstance(value, str | list):
        return value
    if isinstance(value, list):  # spaces part the terms, so a phrase is joined
        value = [term.replace(" ", "_") for term in value]
    text = _cell(value, "s")
    return "'" + text if text.startswith(("=", "+", "-", "@")) else text  # or it is a formula


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return len(text) + wide - sum(unicodedata.category(letter) == "Mn" for letter in text)
