"""Cells of text, as they come from a column of dates, groups or ids."""

import re
import unicodedata
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

MISSING = "(missing)"
_LONGEST = 200
_INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"  # spaces of no width, and marks of direction


def decoded(cell: pa.Scalar) -> str:
    """Spark does not validate UTF-8, so bad bytes become U+FFFD."""
    return cell.as_buffer().to_pybytes().decode(errors="replace") if cell.is_valid else ""


def label(cell: pa.Scalar) -> str:
    text = _trim(unicodedata.normalize("NFC", decoded(cell)))
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "…"


def _trim(text: str) -> str:
    return text.strip().strip(_INVISIBLE).strip()


def canonical(text: str) -> str:
    """Spark and Arrow write the same float differently."""
    return "" if text in ("nan", "NaN") else re.sub(r"^(-?\d+)\.0$", r"\1", text)


def fold(name: str) -> str:
    """Return what is equal for names that differ only in Unicode form, case or edge spaces."""
    plain = canonical(_trim(unicodedata.normalize("NFKC", name)))
    return unicodedata.normalize("NFKC", plain.casefold())


def choose_spellings(sizes: Mapping[str, int]) -> dict[str, str]:
    """Return the most frequent spelling of each folded name, or the first in sort order."""
    chosen: dict[str, str] = {}
    for name in sorted(sizes, key=lambda name: (-sizes[name], name)):
        chosen.setdefault(fold(name), name)
    return chosen


def distinct_labels(cells: pa.Array) -> tuple[list[str], np.ndarray]:
    """The labels of the distinct cells, and each cell's place among them. Null is ""."""
    encoded = cells.fill_null("").dictionary_encode()
    return [label(cell) for cell in encoded.dictionary], encoded.indices.to_numpy()
