"""Bound the Arrow batches that Spark 3.5 hands to Python.

Spark 4 closes a batch at a size in bytes. Spark 3.5 does so only at 10,000 rows, and fails once a
column has 2 GB. So there the number of rows is set by their size.
"""

from contextlib import AbstractContextManager, nullcontext

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_anchor.spark.columns import named
from spark_anchor.spark.conf import change_setting, get_setting, setting_changed
from spark_anchor.spark.context import get_release

ROWS_SETTING = "spark.sql.execution.arrow.maxRecordsPerBatch"
_BATCH_BYTES = 32 << 20
_MEASURED_ROWS = 100
_MOST_ROWS = 4096  # If later documents are far longer than the first, they may still have 500 kB.
_MOST_CELLS = 16  # A cell holds a whole table, of up to some megabytes.


def fit_batches_to(frame: DataFrame) -> None:
    """Lower the session's rows in a batch, if need be, to suit the frame's first rows.

    The setting stays, since the job may be one that the user starts later.
    """
    spark = frame.sparkSession
    if bounds_bytes(spark):
        return
    rows = _MOST_ROWS
    if not frame.isStreaming:
        row = F.concat_ws("", *(named(name).cast("string") for name in frame.columns))
        sizes = [size for (size,) in frame.select(F.octet_length(row)).take(_MEASURED_ROWS)]
        rows = min(rows, 1 + _BATCH_BYTES * len(sizes) // max(1, sum(sizes))) if sizes else rows
    if not 0 < int(get_setting(spark, ROWS_SETTING, "0")) <= rows:  # With 0 there is no limit.
        change_setting(spark, ROWS_SETTING, rows)


def batches_of_cells(spark: SparkSession) -> AbstractContextManager[object]:
    """Return a context for a job in which Python reads cells."""
    if bounds_bytes(spark):
        return nullcontext()
    return setting_changed(spark, ROWS_SETTING, _MOST_CELLS)


def bounds_bytes(spark: SparkSession) -> bool:
    """Say whether this Spark closes a batch at a size in bytes."""
    return get_release(spark) >= (4, 0)
