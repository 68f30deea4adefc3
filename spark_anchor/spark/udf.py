"""A function of Arrow arrays as a UDF. Spark 3.5 offers only pandas for that."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from spark_anchor.corpus.vectors import VECTOR
from spark_anchor.dataset.base import ORIGIN
from spark_anchor.spark.context import broadcast_once
from spark_anchor.spark.executors import check_executors


def arrow_udf(
    spark: SparkSession, function: Callable[[pa.Array], pa.Table], schema: pa.Schema
) -> Any:
    """From a column of text, lists or Vectors to a struct. `function` is broadcast."""
    check_executors(spark)
    shared = broadcast_once(spark, function)

    def topics(batches: Iterator[pd.Series]) -> Iterator[pd.DataFrame]:
        row = 0
        for batch in batches:
            note_origin(row)
            table = shared.value(_as_arrow(batch)).rename_columns(schema.names)
            yield table.to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get)
            row += len(batch)

    return F.pandas_udf(topics, from_arrow_schema(schema))  # type: ignore[call-overload]


def note_origin(row: int = 0) -> None:
    task = TaskContext.get()
    ORIGIN.set((row, f" of partition {task.partitionId()}" if task else ""))


def _as_arrow(batch: pd.Series | pd.DataFrame) -> pa.Array:
    if isinstance(batch, pd.DataFrame):  # Vectors in their SQL form
        fields = [pa.array(batch[f.name], f.type, from_pandas=True) for f in VECTOR]
        return pa.StructArray.from_arrays(fields, fields=list(VECTOR))
    if batch.notna().any() and hasattr(batch[batch.first_valid_index()], "toArray"):
        return pa.array([_sql_form(vector) for vector in batch], VECTOR)
    array = pa.array(list(batch), from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _sql_form(vector: Any) -> tuple | None:
    if hasattr(vector, "indices"):
        return 0, vector.size, vector.indices, vector.values
    return None if vector is None else (1, None, None, vector.values)
