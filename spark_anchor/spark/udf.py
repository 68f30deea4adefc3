"""A function of Arrow arrays as a UDF. Before Spark 4.1, they must pass through pandas."""

import gc
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from spark_anchor.corpus.vectors import VECTOR
from spark_anchor.dataset.base import ORIGIN
from spark_anchor.spark.context import broadcast_once, get_release
from spark_anchor.spark.executors import check_executors


def arrow_udf(
    spark: SparkSession, function: Callable[[pa.Array], pa.Table], schema: pa.Schema
) -> Any:
    """From a column of text, lists or Vectors to a struct. `function` is broadcast."""
    check_executors(spark)
    shared = broadcast_once(spark, function)

    def apply(batches: Iterable[pa.Array]) -> Iterator[pa.Table]:
        spare_the_collector()
        row = 0
        for batch in batches:
            note_origin(row)
            yield shared.value(batch).rename_columns(schema.names)
            row += len(batch)

    def with_arrow(batches: Iterator[pa.Array]) -> Iterator[pa.Array]:
        for table in apply(map(_as_one_array, batches)):
            columns = [column.combine_chunks() for column in table.columns]
            yield pa.StructArray.from_arrays(columns, schema.names)

    def with_pandas(batches: Iterator[pd.Series]) -> Iterator[pd.DataFrame]:
        for table in apply(map(_as_arrow, batches)):
            yield table.to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get)

    if _has_arrow_udfs(spark):
        return F.arrow_udf(with_arrow, from_arrow_schema(schema))  # type: ignore[call-overload]
    return F.pandas_udf(with_pandas, from_arrow_schema(schema))  # type: ignore[call-overload]


def _has_arrow_udfs(spark: SparkSession) -> bool:
    """Say whether both this PySpark and the server, which under Connect may be older, have them."""
    return hasattr(F, "arrow_udf") and get_release(spark) >= (4, 1)


def _as_one_array(batch: pa.Array | pa.ChunkedArray) -> pa.Array:
    return batch.combine_chunks() if isinstance(batch, pa.ChunkedArray) else batch


@cache
def spare_the_collector() -> None:
    """Spark collects garbage after each task, which takes 0.1 s among our libraries' objects."""
    gc.freeze()


def note_origin(row: int = 0) -> None:
    task = TaskContext.get()
    ORIGIN.set((row, f" of partition {task.partitionId()}" if task else ""))


def _as_arrow(batch: pd.Series | pd.DataFrame) -> pa.Array:
    if isinstance(batch, pd.DataFrame):  # Vectors in their SQL form
        fields = [pa.array(batch[f.name], f.type, from_pandas=True) for f in VECTOR]
        return pa.StructArray.from_arrays(fields, fields=list(VECTOR))
    if batch.notna().any() and hasattr(batch[batch.first_valid_index()], "toArray"):
        return pa.array([_sql_form(vector) for vector in batch], VECTOR)
    return _as_one_array(pa.array(list(batch), from_pandas=True))


def _sql_form(vector: Any) -> tuple | None:
    if hasattr(vector, "indices"):
        return 0, vector.size, vector.indices, vector.values
    return None if vector is None else (1, None, None, vector.values)
