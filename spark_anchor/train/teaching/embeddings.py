"""Read a column of embeddings that the user already has."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.vectors import get_vector_sizes, is_vector
from spark_anchor.errors import InputError

EMBEDDING = pa.list_(pa.float32())
_EXPECTED = "Give a list of numbers or a Vector for some rows, and nothing for the rest."


def mark_embedded(column: pa.Array) -> np.ndarray:
    """Return which rows have an embedding. An empty list, or one of NaNs, is none."""
    if _is_text(column.type):
        is_filled = pc.match_substring_regex(column, r"\d").fill_null(False)
        return is_filled.to_numpy(zero_copy_only=False)
    lists = read_embeddings(column)
    is_number = np.isfinite(pc.list_flatten(lists).to_numpy(zero_copy_only=False))
    rows = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0).to_numpy())
    return np.bincount(rows[is_number], minlength=len(lists)) > 0


def read_embeddings(column: pa.Array) -> pa.Array:
    """Return lists of float32, from lists, Spark's Vectors, or text such as "[0.1, 0.2]"."""
    try:
        if is_vector(column.type):
            return _spell_out_vectors(column)
        if _is_text(column.type):
            cells = [json.loads(cell) if cell else None for cell in column.to_pylist()]
            return pa.array(cells, EMBEDDING)
        return column.cast(EMBEDDING)
    except (pa.ArrowException, ValueError):
        raise InputError(
            f"The embeddings are of type {column.type}, and hold no lists of numbers. {_EXPECTED}"
        ) from None


def stack_embeddings(lists: pa.Array) -> np.ndarray:
    """Return lists that are not null as the rows of an array."""
    sizes = np.unique(pc.list_value_length(lists).to_numpy())
    if len(sizes) > 1 or sizes[0] < 2:
        raise InputError(
            f"The embeddings have {' or '.join(map(str, sizes[:3]))} numbers each. They must all "
            "come from one encoder, and have two or more."
        )
    rows = pc.list_flatten(lists).to_numpy(zero_copy_only=False).reshape(len(lists), -1)
    if not np.isfinite(rows).all():
        raise InputError(f"An embedding has a missing or infinite number. {_EXPECTED}")
    return rows


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def _spell_out_vectors(vectors: pa.Array) -> pa.Array:
    _, _, indices, values = vectors.flatten()
    if indices.null_count == len(indices):
        return values.cast(EMBEDDING)
    rows = values.to_pylist()
    sizes = get_vector_sizes(vectors).to_pylist()
    for row, places in enumerate(indices.to_pylist()):
        if places is not None:
            whole = np.zeros(sizes[row])
            whole[places] = rows[row]
            rows[row] = whole.tolist()
    return pa.array(rows, EMBEDDING)
