"""Documents with their other columns, from the table that a Python caller passes."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from spark_anchor.corpus.documents import Documents, as_column
from spark_anchor.dataset.base import Dataset, Path
from spark_anchor.dataset.local import LocalDataset
from spark_anchor.dataset.pandas_types import plain_values
from spark_anchor.errors import InputError, suggestion

Table = pd.DataFrame | pa.Table | Mapping


def documents_of(table: Any, text_col: str, wanted: Iterable[str]) -> Documents:
    """With those of the `wanted` columns that it has. The others are kept as names, for errors."""
    if isinstance(table, Documents):
        return table
    if hasattr(table, "to_documents") and hasattr(table, "table"):  # from `read_table`
        return table.to_documents()
    if not isinstance(table, Table):
        raise InputError(
            f"Give a pandas or Arrow table of the documents and their columns, not a "
            f"{type(table).__name__}. For a Spark DataFrame, use AnchorLDAModel."
        )
    documents = as_column(column_of(table, text_col, "text"))
    used = {part for name in wanted for part in (name.lower(), name.lower().partition(".")[0])}
    columns = {
        str(name): read_column(table, name) if str(name).lower() in used else None
        for name in names_of(table)
    }
    for name, values in columns.items():
        if values is not None and len(values) != len(documents):
            raise InputError(
                f"Column {name!r} has {len(values):,} values for {len(documents):,} documents."
            )
    nothing = pa.nulls(len(documents))
    columns = {name: nothing if values is None else values for name, values in columns.items()}
    return Documents(LocalDataset.of(pa.table(columns | {"__document": documents})), "__document")


def names_of(table: Any) -> list[Any]:
    return table.column_names if isinstance(table, pa.Table) else list(table)


def column_of(table: Any, given: Any, role: str) -> Any:
    if not isinstance(given, str):
        return given
    names = [str(name) for name in names_of(table)]
    if given not in names:
        fix = f"Its columns are {', '.join(names)}." if names else "Give a table, or the values."
        raise InputError(
            f"{role}_col names {given!r}, which the input lacks.{suggestion(given, names)} {fix}"
        )
    return table[given] if role == "text" else read_column(table, given)


def read_column(table: Any, name: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(table, pa.Table):
        return plain_values(table[name], table.field(name))
    return arrow_values(table[name])


def arrow_values(values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return plain_values(values)
    if not isinstance(values, pd.Series):
        values = list(values) if isinstance(values, Iterable) else [values]
    try:
        return plain_values(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError):  # such as mixed types
        return pa.array([None if pd.isna(v) is True else str(v) for v in values])


def plain_column(rows: Dataset, name: str, option: str) -> Path:
    path, kind = rows.find(name, option)
    if pa.types.is_nested(kind) and option != "--id-col":
        raise InputError(
            f"{option} {name!r} is of type {str(kind)[:80]}. Choose a column with one plain value "
            "in each row."
        )
    return path
