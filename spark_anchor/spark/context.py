"""Everything that needs a SparkContext, which Spark Connect lacks."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from spark_anchor.runtime.threads import limit_threads
from spark_anchor.spark.failures import errors_unlogged
from spark_anchor.spark.shipping import broadcasts_of, ship

if TYPE_CHECKING:  # The package pyspark-client has no SparkContext.
    from pyspark import SparkContext

# The serialised level keeps blocks in chunks of just over 1 MB. In a heap of up to 2 GB, the JVM
# gives each of them 2 MB, so a full cache takes twice what Spark counts, and the executor dies.
CACHED = StorageLevel.MEMORY_AND_DISK_DESER


def spark_context(spark: SparkSession) -> "SparkContext | None":
    """The one way to the SparkContext. None under Spark Connect."""
    if ".connect." in type(spark).__module__:
        return None
    context = spark.sparkContext
    # Left alone, local workers take the first python3 on PATH, which may not have this package.
    unchosen = context.pythonExec == "python3" and "PYSPARK_PYTHON" not in os.environ
    if unchosen and str(context.master).startswith("local"):
        context.pythonExec = sys.executable
    limit_threads(int(context._conf.get("spark.driver.cores", "0")))
    return context


def cluster_context(spark: SparkSession) -> "SparkContext | None":
    """Return the SparkContext, if there is one and its executors are processes of their own."""
    context = spark_context(spark)
    return None if context is None or is_local(str(context.master)) else context


def runs_locally(spark: SparkSession) -> bool:
    """Say whether the tasks are known to run in the driver's own JVM."""
    return bool(spark_context(spark)) and not cluster_context(spark)


def get_release(spark: SparkSession) -> tuple[int, ...]:
    """Return the first two numbers of Spark's version. Under Spark Connect it is the server's."""
    if "_spark_anchor_release" not in vars(spark):
        vars(spark)["_spark_anchor_release"] = tuple(map(int, spark.version.split(".")[:2]))
    return vars(spark)["_spark_anchor_release"]


def is_local(master: str) -> bool:
    """Whether tasks run in the driver's own JVM, which they do not under local-cluster."""
    return bool(re.fullmatch(r"local(\[.*\])?", master))


def broadcast(spark: SparkSession, value: object) -> Any:
    """Return a handle whose `.value` executors can read, until `.destroy()` or its last use."""
    context = spark_context(spark)
    return broadcasts_of(context).new(context, value) if context else ship(spark, value)


def broadcast_once(spark: SparkSession, value: object) -> Any:
    """For a value that is likely to be sent again, as a model is. Never destroy the handle."""
    context = spark_context(spark)
    return broadcasts_of(context).reused(context, value) if context else ship(spark, value)


def kept(frame: DataFrame, level: StorageLevel = CACHED) -> DataFrame:
    """A serverless Spark refuses to keep rows, and then works them out for each pass."""
    with errors_unlogged(), suppress(PySparkException):
        return frame.persist(level)
    return frame


def released(frame: DataFrame) -> None:
    with errors_unlogged(), suppress(PySparkException):
        frame.unpersist()


def task_slots(spark: SparkSession) -> int:
    """How many tasks can run at once. On a cluster that changes as executors come and go."""
    if context := spark_context(spark):
        return context.defaultParallelism
    # A range is cut into that many partitions.
    numbers = spark.range(1 << 16).select(F.spark_partition_id().alias("partition"))
    return numbers.agg(F.max("partition")).collect()[0][0] + 1


def result_bytes(spark: SparkSession) -> int:
    """A safe size for what `collected` brings. The JVMs hold several copies of it."""
    context: Any = spark_context(spark)
    if context is None:
        return 64 << 20
    heap = context._jvm.java.lang.Runtime.getRuntime().maxMemory()
    size = context._jsc.sc().conf().getSizeAsBytes
    if not is_local(context.master):
        heap = min(heap, size("spark.executor.memory", "1g"))
    limit = size("spark.driver.maxResultSize", "1g") or heap
    return min(heap // 12, limit // 2, 512 << 20)


def collected(frame: DataFrame) -> list[pa.RecordBatch]:
    """All rows, as Arrow. Binary cells come several times faster so than by `collect`."""
    if hasattr(type(frame), "toArrow"):
        return frame.toArrow().to_batches()
    if spark_context(frame.sparkSession):  # Spark 3.5
        return frame._collect_as_arrow()  # type: ignore[operator]
    return [pa.RecordBatch.from_pandas(frame.toPandas())]


def streamed(frame: DataFrame) -> Iterator[Any]:
    """The rows, with two partitions at most on the driver at a time."""
    # In Spark 4.3 a DataFrame's own iterator keeps every partition in the driver's heap.
    source = frame.rdd if spark_context(frame.sparkSession) else frame
    return source.toLocalIterator(prefetchPartitions=True)


def small_frame(table: pa.Table) -> DataFrame:
    return SparkSession.active().createDataFrame(table.to_pylist(), from_arrow_schema(table.schema))
