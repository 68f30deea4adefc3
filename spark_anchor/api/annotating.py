"""Put tags, embeddings and dates beside the documents, as columns."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.documents import Documents
from spark_anchor.dataset.local import LocalDataset
from spark_anchor.errors import InputError

# A row for each document, or the rows of some by their positions.
EmbeddingsLike: TypeAlias = Iterable[object] | Mapping[int, object]


def annotate(
    documents: Documents | None,
    categories: Iterable[object] | None,
    embeddings: EmbeddingsLike | None = None,
    dates: Iterable[object] | None = None,
) -> Documents | None:
    """Return the documents with a column for each of the three that is given."""
    if categories is None and embeddings is None and dates is None:
        return documents
    if documents is None:
        raise InputError("Categories, embeddings and dates belong to documents. Give those too.")
    table = documents.rows.select({"document": documents.column}).collect()
    if categories is not None:
        tags = [_write_tag(tag) for tag in _list_by_row(categories, len(table), "categories")]
        table = table.append_column("category", pa.array(tags, pa.string()))
    if embeddings is not None:
        rows = _list_by_row(embeddings, len(table), "embeddings")
        table = table.append_column("embedding", _make_lists(rows))
    if dates is not None:
        cells = map(_write_tag, _list_by_row(dates, len(table), "dates"))
        table = table.append_column("dates", pa.array(cells, pa.string()))
    return replace(
        documents,
        rows=LocalDataset.of(table),
        column="document",
        category_column=None if categories is None else "category",
        embedding_column=None if embeddings is None else "embedding",
        date_column=None if dates is None else "dates",
    )


def name_annotations(
    documents: Documents, category_col: str | None, embedding_col: str | None = None
) -> Documents:
    """Return the documents with those of their own columns that hold tags and embeddings."""
    rows = documents.rows
    for name, option in ((category_col, "--category-col"), (embedding_col, "--embedding-col")):
        if name is not None and rows.find(name, option)[0] == (documents.column,):
            raise InputError(f"{option} names {name!r}, which holds the documents. Name another.")
    if category_col is not None:
        path, kind = rows.find(category_col, "--category-col")
        if pa.types.is_floating(kind) and len(path) == 1:  # Each engine has its way to write these.
            category_col = "__category"
            rows = rows.with_columns(_write_tags, path[0], pa.schema({category_col: pa.string()}))
    return replace(
        documents, rows=rows, category_column=category_col, embedding_column=embedding_col
    )


def _write_tags(tags: pa.Array) -> pa.Table:
    return pa.table({"tag": pa.array(map(_write_tag, tags.to_pylist()), pa.string())})


def _list_by_row(given: object, rows: int, name: str) -> list[object]:
    if isinstance(given, Mapping):
        if not all(isinstance(row, int | np.integer) and 0 <= row < rows for row in given):
            raise InputError(f"The keys of `{name}` must be positions from 0 to {rows - 1:,}.")
        return [given.get(row) for row in range(rows)]
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(
            f"`{name}` must be a list with an item for each document, not {given!r:.40}."
        )
    if isinstance(given, pa.Array | pa.ChunkedArray):
        items = given.to_pylist()
    else:
        items = list(np.asarray(given) if hasattr(given, "columns") else given)
    if len(items) != rows:
        raise InputError(
            f"There are {rows:,} documents, but `{name}` has {len(items):,} items. Give one for "
            "each document, with None where there is none."
        )
    return items


def _write_tag(tag: object) -> str | None:
    import pandas as pd

    if isinstance(tag, Iterable) and not isinstance(tag, str):
        raise InputError(f"A document has the categories {tag!r:.40}. Give each one tag at most.")
    if pd.isna(tag):
        return None
    # pandas makes floats of whole numbers as soon as one is missing.
    return str(int(tag)) if isinstance(tag, float) and tag.is_integer() else str(tag)


def _make_lists(rows: list[object]) -> pa.Array:
    try:
        vectors = [np.asarray(row, np.float32) if np.ndim(row) else None for row in rows]  # type: ignore[arg-type]
        return pa.array(vectors, pa.large_list(pa.float32()))
    except (TypeError, ValueError):
        raise InputError(
            "`embeddings` must have a vector of numbers, or None, for each document."
        ) from None
