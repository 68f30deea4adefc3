"""Sample the rows of a table that is in this process."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from spark_anchor.corpus.documents import as_documents, is_matrix
from spark_anchor.dataset.local import LocalDataset
from spark_anchor.effects.tables import Table, documents_of, names_of
from spark_anchor.sampling.describing import name_ids
from spark_anchor.sampling.drawing import draw_sample
from spark_anchor.sampling.mix import MixLike, check_mix
from spark_anchor.settings.sampling import SampleSettings
from spark_anchor.topics.model import Model

Rows = TypeVar("Rows")  # a table, or only documents
_POSITION = "__position"


def sample_table(
    model: Model, table: Any, mix: MixLike, settings: SampleSettings, text_col: str
) -> Any:
    """Return the chosen rows, in the form of `table`."""
    checked_mix = check_mix(model, mix)
    if hasattr(table, "to_documents") and hasattr(table, "table"):  # from `read_table`
        documents = table.to_documents()
        table = table.table
    elif isinstance(table, Table):
        others = [str(name) for name in names_of(table) if name != text_col]
        ids = [name for name in others if name.lower() == "id"]
        documents = documents_of(table, text_col, ids or others)
    else:
        if isinstance(table, Iterable) and not hasattr(table, "__getitem__"):
            table = list(table)
        documents = as_documents(table)
    # As floats, the positions are not among the columns that decide between copies.
    rows = documents.rows.collect()
    rows = rows.append_column(_POSITION, pa.array(np.arange(len(rows), dtype=np.float64)))
    documents = name_ids(replace(documents, rows=LocalDataset.of(rows)))
    with draw_sample(documents, checked_mix, settings) as sample:
        positions = sample.documents.rows.select([_POSITION]).collect()[_POSITION]
    return _take(table, positions.to_numpy().astype(np.int64))


def _take(table: Any, positions: np.ndarray) -> Any:
    if isinstance(table, pd.DataFrame | pd.Series | pa.Table | pa.Array | pa.ChunkedArray):
        return table.take(positions)
    if isinstance(table, Mapping):
        return {name: _take(column, positions) for name, column in table.items()}
    if is_matrix(table):
        return table.tocsr()[positions]
    if isinstance(table, np.ndarray):
        return table[positions]
    return [table[position] for position in positions.tolist()]
