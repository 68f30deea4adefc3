"""Inference as an Arrow UDF, with the topics broadcast."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from spark_anchor.corpus.documents import as_documents
from spark_anchor.errors import InputError
from spark_anchor.model.inference import Inference, token_totals, warn_if_mostly_unknown
from spark_anchor.spark.batches import vectors_to_counts
from spark_anchor.spark.columns import document_column
from spark_anchor.spark.context import broadcast
from spark_anchor.spark.counting import partition_note
from spark_anchor.spark.executors import check_executors
from spark_anchor.text.bags import slices

_ROWS_TO_JUDGE = 20
_VECTOR = pa.struct(
    {
        "type": pa.int8(),
        "size": pa.int32(),
        "indices": pa.list_(pa.int32()),
        "values": pa.list_(pa.float64()),
    }
)


def inference_udf(spark: SparkSession, inference: Inference) -> Any:
    """A UDF from text, tokens or a count Vector to a struct of the inference columns."""
    check_executors(spark)
    shared, width = broadcast(spark, inference), len(inference.counter.words)

    def topics(batches: Iterator[pd.Series]) -> Iterator[pd.DataFrame]:
        row = 0
        for batch in batches:
            documents = _documents(batch, width, row)
            pieces = [documents] if sp.issparse(documents) else slices(documents)
            table = pa.concat_tables(map(shared.value, pieces))
            if row == 0 and len(batch) >= _ROWS_TO_JUDGE:  # reaches the executor's log
                warn_if_mostly_unknown(*token_totals(table))
            yield table.to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get)
            row += len(batch)

    return F.pandas_udf(topics, from_arrow_schema(inference.schema()))  # type: ignore[call-overload]


def with_inference(frame: DataFrame, column: str, udf: Any, names: dict[str, str]) -> DataFrame:
    """Add the UDF's fields as columns. `names` maps each field to its column's name."""
    taken = {name.lower() for name in frame.columns}
    if clashes := [name for name in names.values() if name.lower() in taken]:
        raise InputError(
            f"The input already has a column {clashes[0]!r}, which inference adds. "
            "Set --output-prefix to keep both."
        )
    result = udf(document_column(frame, column)[0])
    return frame.select("*", *(result[field].alias(name) for field, name in names.items()))


def _documents(batch: pd.Series | pd.DataFrame, width: int, row: int) -> pa.Array | sp.csr_matrix:
    if isinstance(batch, pd.DataFrame):  # Vectors in their SQL form
        fields = [pa.array(batch[f.name], f.type, from_pandas=True) for f in _VECTOR]
        vectors = pa.StructArray.from_arrays(fields, fields=list(_VECTOR))
    elif batch.notna().any() and hasattr(batch[batch.first_valid_index()], "toArray"):
        vectors = pa.array([_sql_form(vector) for vector in batch], _VECTOR)
    else:
        return as_documents(batch)
    return vectors_to_counts(vectors, width, row, partition_note())


def _sql_form(vector: Any) -> tuple | None:
    if hasattr(vector, "indices"):
        return 0, vector.size, vector.indices, vector.values
    return None if vector is None else (1, None, None, vector.values)
