"""Read the dates of an update's documents, by the rules of `compare` and the report."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.documents import Documents
from spark_anchor.effects.conventions import Convention, choose_convention
from spark_anchor.effects.dates import read_dates
from spark_anchor.effects.timeline import take_date_census
from spark_anchor.errors import InputError, TopicWarning

_DAY = pa.schema({"__day": pa.int64()})


def read_days(documents: Documents, time_format: str | None) -> Documents:
    """Return documents whose `date_column` holds ordinals, or null where there is no date."""
    assert documents.date_column is not None
    rows = documents.rows
    path, _ = rows.find(documents.date_column, "--time-col")
    column = f"Column {documents.date_column!r}"
    census = take_date_census(rows, path, time_format)
    convention = choose_convention(census, column, time_format)
    days, _ = convention.resolve(list(census.rows))
    undated = int(np.array(list(census.rows.values()), int)[days <= 0].sum())
    if undated and not (days > 0).any():
        raise InputError(
            f"{column} holds no date that can be read. Give their pattern with --time-format, as "
            "in %d.%m.%Y."
        )
    if undated:
        message = f"{undated:,} rows have no date that can be read, and weigh as the others do."
        warnings.warn(message, TopicWarning, stacklevel=3)
    own = {name: name for name in rows.schema.names}
    rows = rows.select({**own, "__time": path}, ["__time"])
    rows = rows.with_columns(partial(_find_days, convention), "__time", _DAY)
    return replace(documents, rows=rows, date_column=_DAY.names[0])


def _find_days(convention: Convention, cells: pa.Array) -> pa.Table:
    _, readings, places = read_dates(cells, convention.time_format)
    days = convention.resolve(readings)[0][places]
    return pa.table([pa.array(days, mask=days <= 0)], schema=_DAY)
