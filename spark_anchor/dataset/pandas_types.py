"""Give pandas' periods and intervals a form that reads as they print.

Arrow stores a period as a count of its units since 1970, and an interval as a struct. Only the
type's name tells them from other integers and structs.
"""

import json
from typing import NamedTuple, TypeAlias

import pyarrow as pa

Values: TypeAlias = pa.Array | pa.ChunkedArray
_PERIOD = "pandas.period"
_INTERVAL = "pandas.interval"
# By frequency. Any other period, such as a week or a fiscal year, is written as its first day.
_PATTERNS = {"Y-DEC": "%Y", "A-DEC": "%Y", "Q-DEC": "%YQ%q", "M": "%Y-%m"}


class PandasType(NamedTuple):
    name: str
    settings: dict[str, str]

    def write(self, stored: Values) -> pa.Array:
        """Return the text of each value, from the integers or structs that store them."""
        if self.name == _PERIOD:
            return _write_periods(stored, self.settings["freq"])
        return _write_intervals(stored, self.settings["closed"])


def find_pandas_type(field: pa.Field) -> PandasType | None:
    """Return the field's type, if it holds periods or intervals."""
    if isinstance(field.type, pa.ExtensionType):
        name = field.type.extension_name
        settings = field.type.__arrow_ext_serialize__()
    else:  # until pandas has registered its types, a file has their names in its metadata
        metadata = field.metadata or {}
        name = metadata.get(b"ARROW:extension:name", b"").decode()
        settings = metadata.get(b"ARROW:extension:metadata", b"")
    return PandasType(name, json.loads(settings)) if name in (_PERIOD, _INTERVAL) else None


def plain_values(values: Values, field: pa.Field | None = None) -> Values:
    """Return periods and intervals as text, and other values as they are."""
    kind = values.type
    if pa.types.is_dictionary(kind) and isinstance(kind.value_type, pa.ExtensionType):
        values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        return plain_values(values.dictionary).take(values.indices)
    pandas_type = find_pandas_type(pa.field("", kind) if field is None else field)
    if pandas_type is None:
        return values
    is_wrapped = isinstance(kind, pa.ExtensionType)
    return pandas_type.write(values.cast(kind.storage_type) if is_wrapped else values)


def plain_table(table: pa.Table) -> pa.Table:
    """Return the table with its periods and intervals as text."""
    columns = list(map(plain_values, table.columns, table.schema))
    return pa.table(columns, table.column_names)


def _write_periods(counts: Values, frequency: str) -> pa.Array:
    """Write each period's start, as exactly as the period names it."""
    import pandas as pd

    missing = pd.NaT.value
    ordinals = counts.cast(pa.int64()).fill_null(missing).to_numpy()
    periods = pd.PeriodIndex(pd.arrays.PeriodArray(ordinals, pd.PeriodDtype(frequency)))
    if pattern := _PATTERNS.get(periods.freqstr.lstrip("0123456789")):
        texts = periods.strftime(pattern)
    else:
        texts = periods.asfreq("D", "start").strftime("%Y-%m-%d")
    return pa.array(texts, pa.string(), from_pandas=True)


def _write_intervals(ends: Values, closed: str) -> pa.Array:
    opening = "[" if closed in ("left", "both") else "("
    closing = "]" if closed in ("right", "both") else ")"
    texts = [
        f"{opening}{pair['left']}, {pair['right']}{closing}" if pair else None
        for pair in ends.to_pylist()
    ]
    return pa.array(texts, pa.string())
