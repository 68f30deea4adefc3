"""Give pandas' periods and intervals a form that reads as they print.

Arrow stores a period as a count of its units since 1970, and an interval as a struct. Only the
type's name tells them from other integers and structs.
"""

import json

import pyarrow as pa

_NAME, _SETTINGS = b"ARROW:extension:name", b"ARROW:extension:metadata"
_PATTERNS = {"Y": "%Y", "A": "%Y", "M": "%Y-%m"}  # by a frequency's unit; the default is a day


def plain_values(
    values: pa.Array | pa.ChunkedArray, field: pa.Field | None = None
) -> pa.Array | pa.ChunkedArray:
    """Return periods and intervals as text, and other values as they are.

    Until pandas has registered its types, a file's `field` holds their names in its metadata.
    """
    kind = values.type
    if pa.types.is_dictionary(kind) and isinstance(kind.value_type, pa.BaseExtensionType):
        values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        return plain_values(values.dictionary).take(values.indices)
    if isinstance(kind, pa.ExtensionType):
        name = kind.extension_name
        settings = kind.__arrow_ext_serialize__()
        stored = kind.storage_type
    else:
        metadata = (field.metadata if field is not None else None) or {}
        name = metadata.get(_NAME, b"").decode()
        settings = metadata.get(_SETTINGS, b"")
        stored = kind
    if name == "pandas.period":
        return write_periods(values.cast(stored), json.loads(settings)["freq"])
    if name == "pandas.interval":
        return _write_intervals(values.cast(stored), json.loads(settings)["closed"])
    return values


def write_periods(counts: pa.Array | pa.ChunkedArray, frequency: str) -> pa.Array:
    """Write each period's start, as exactly as the period names it."""
    import pandas as pd

    missing = pd.NaT.value  # type: ignore[attr-defined]
    ordinals = counts.fill_null(missing).to_numpy()
    periods = pd.PeriodIndex(pd.arrays.PeriodArray(ordinals, pd.PeriodDtype(frequency)))
    unit = periods.freqstr.lstrip("0123456789")
    if unit == "Q-DEC":
        texts = periods.strftime("%YQ%q")
    elif unit in ("Y-DEC", "A-DEC", "M"):
        texts = periods.strftime(_PATTERNS[unit[0]])
    else:  # a fiscal year or quarter, a week, a day or less
        texts = periods.asfreq("D", "start").strftime("%Y-%m-%d")
    return pa.array(texts, pa.string(), from_pandas=True)


def _write_intervals(ends: pa.Array | pa.ChunkedArray, closed: str) -> pa.Array:
    opening = "[" if closed in ("left", "both") else "("
    closing = "]" if closed in ("right", "both") else ")"
    texts = [
        f"{opening}{pair['left']}, {pair['right']}{closing}" if pair else None
        for pair in ends.to_pylist()
    ]
    return pa.array(texts, pa.string())
