"""Cells of text, as they come from a column of dates, groups or ids."""

import numpy as np
import pyarrow as pa

MISSING = "(missing)"
_LONGEST = 200


def decoded(cell: pa.Scalar) -> str:
    """Spark does not validate UTF-8, so bad bytes become U+FFFD."""
    return cell.as_buffer().to_pybytes().decode(errors="replace") if cell.is_valid else ""


def label(cell: pa.Scalar) -> str:
    text = decoded(cell).strip()
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "…"


def distinct_labels(cells: pa.Array) -> tuple[list[str], np.ndarray]:
    """The labels of the distinct cells, and each cell's place among them. Null is ""."""
    encoded = cells.fill_null("").dictionary_encode()
    return [label(cell) for cell in encoded.dictionary], encoded.indices.to_numpy()
