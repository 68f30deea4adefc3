"""Everything that needs a SparkContext, which Spark Connect lacks."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pyspark import SparkContext
from pyspark.sql import DataFrame, SparkSession

Value = TypeVar("Value")


def spark_context(spark: SparkSession) -> SparkContext | None:
    """The one way to the SparkContext. None under Spark Connect."""
    if ".connect." in type(spark).__module__:
        return None
    context = spark.sparkContext
    # Left alone, local workers take the first python3 on PATH, which may not have this package.
    unchosen = context.pythonExec == "python3" and "PYSPARK_PYTHON" not in os.environ
    if unchosen and str(context.master).startswith("local"):
        context.pythonExec = sys.executable
    return context


@dataclass
class _InClosure(Generic[Value]):
    """Stands in for a broadcast by travelling with the function that uses it."""

    value: Value

    def destroy(self) -> None:
        pass


def broadcast(spark: SparkSession, value: Any) -> Any:
    """Return a handle whose `.value` executors can read, until `.destroy()`."""
    context = spark_context(spark)
    return context.broadcast(value) if context else _InClosure(value)


def task_slots(spark: SparkSession) -> int:
    """How many tasks can run at once."""
    context = spark_context(spark)
    return context.defaultParallelism if context else 8


def result_bytes(spark: SparkSession) -> int:
    """A safe size for one result. The driver's JVM holds many copies of it on its way to Python."""
    context: Any = spark_context(spark)
    if context is None:
        return 12 << 20
    heap = context._jvm.java.lang.Runtime.getRuntime().maxMemory()
    limit = context._jsc.sc().conf().getSizeAsBytes("spark.driver.maxResultSize", "1g") or heap
    return min(heap // 80, limit // 4, 48 << 20)


def streamed(frame: DataFrame) -> Iterator[Any]:
    """The rows, with two partitions at most on the driver at a time."""
    # In Spark 4.3 a DataFrame's own iterator keeps every partition in the driver's heap.
    source = frame.rdd if spark_context(frame.sparkSession) else frame
    return source.toLocalIterator(prefetchPartitions=True)


def use_every_core(frame: DataFrame) -> DataFrame:
    """Spread a frame of too few partitions over all task slots. The order of rows is lost."""
    slots = task_slots(frame.sparkSession)
    if spark_context(frame.sparkSession) and frame.rdd.getNumPartitions() < slots:
        return frame.repartition(slots)
    return frame


def running_tasks(spark: SparkSession) -> tuple[int, int]:
    """Tasks finished, and tasks in all, of the stages that are running."""
    context = spark_context(spark)
    if context is None:
        return 0, 0
    tracker = context.statusTracker()
    stages = [s for s in map(tracker.getStageInfo, tracker.getActiveStageIds()) if s]
    return sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)
