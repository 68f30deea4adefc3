"""Cut work into tasks, so that executors can join, leave and share it out.

Text is read in many small tasks. So a job asks for more executors, and each one caches a share of
the counts that follows its speed. A later pass sends a whole table from each task, so it has few:
each takes partitions of one host, and runs there.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_anchor.spark.conf import setting_changed
from spark_anchor.spark.context import cluster_context, spark_context, task_slots
from spark_anchor.spark.failures import errors_unlogged

_TASK_BYTES = 16 << 20  # of files. Each task sends its words' frequencies, about a megabyte.
_SHARED_TASKS = 32  # With so many, a worker at a sixth of the speed holds up a stage but little.
_TASKS_PER_SLOT = 4
_PARTITIONS_PER_TASK = 16  # Up to 2 GB of files, beside which a task's result is small.
_UNKNOWN_BYTES = 1 << 62  # Spark gives the largest number to a source whose size it cannot tell.


def count_tasks(spark: SparkSession, size: int) -> int:
    """Return the fewest tasks in which files of this size should be read."""
    slots = task_slots(spark)
    if not cluster_context(spark):
        return slots
    return max(slots, min(size // _TASK_BYTES, max(_SHARED_TASKS, _TASKS_PER_SLOT * slots)))


def use_every_core(frame: DataFrame) -> DataFrame:
    """Return the frame in enough partitions. If that takes a shuffle, the order of rows is lost."""
    spark = frame.sparkSession
    slots = task_slots(spark)
    tasks = count_tasks(spark, _measure_sources(frame)) if cluster_context(spark) else slots
    if has_few_row_groups(frame, slots):
        return frame.repartition(tasks)
    if tasks > slots:
        # Spark cuts files when a job starts. An RDD keeps the cut that is made here.
        with setting_changed(spark, "spark.sql.files.minPartitionNum", tasks):
            frame = _to_frame(_to_rdd(frame.select("*")), frame)
    if spark_context(spark):
        has_too_few = frame.rdd.getNumPartitions() < slots
    else:  # needs no column, and stops at the first row that it finds
        has_too_few = frame.where(F.spark_partition_id() >= slots - 1).isEmpty()
    return frame.repartition(tasks) if has_too_few else frame


def has_few_row_groups(frame: DataFrame, slots: int) -> bool:
    """A Parquet file of one row group has a partition for each core, and all its rows in one."""
    files = []
    with errors_unlogged(), suppress(PySparkException):  # a serverless Spark may not tell
        files = [] if frame.is_cached else frame.inputFiles()
    if not 0 < len(files) < slots or not all(file.endswith((".parquet", ".orc")) for file in files):
        return False
    return frame.select(F.spark_partition_id()).distinct().count() < slots  # reads only footers


def join_partitions(frame: DataFrame, tasks: int) -> tuple[DataFrame, int]:
    """Return the frame in about so many partitions, with no shuffle, and their greatest number.

    Spark's own `coalesce` makes equal groups, and draws their hosts at random. Only Spark Connect,
    which cannot tell where a partition lies, and local mode are left to it.
    """
    context: Any = cluster_context(frame.sparkSession)
    if context is None:
        return frame.coalesce(tasks), tasks
    rows = _to_rdd(frame)
    partitions = rows.getNumPartitions()
    tasks = max(tasks, partitions // _PARTITIONS_PER_TASK)
    if partitions <= tasks:
        return _to_frame(rows, frame), tasks
    scala = context._jsc.sc()
    places = [scala.getPreferredLocs(rows, at) for at in range(partitions)]
    hosts = [place.head().host() if place.nonEmpty() else None for place in places]

    jvm = context._jvm
    joined = jvm.java.util.ArrayList()
    for group in group_by_host(hosts, tasks):
        is_member = jvm.PythonUtils.toSeq(group).toSet()  # In Scala, a set is a predicate.
        members = jvm.org.apache.spark.rdd.PartitionPruningRDD.create(rows, is_member)
        joined.add(members.toJavaRDD().coalesce(1).rdd())
    together = scala.union(jvm.PythonUtils.toSeq(joined), rows.elementClassTag())
    return _to_frame(together, frame), len(joined)


def group_by_host(hosts: Sequence[Hashable], tasks: int) -> list[list[int]]:
    """Deal partitions into about so many groups, of which each lies on one host.

    Args:
        hosts: Where each partition lies.
        tasks: How many groups are wanted. Each host gets its share of them, and at least one.

    Returns:
        The numbers of each group's partitions.
    """
    held = defaultdict(list)
    for partition, host in enumerate(hosts):
        held[host].append(partition)
    shares = dict.fromkeys(held, 1)
    for _ in range(min(tasks, len(hosts)) - len(held)):
        busiest = max(held, key=lambda host: len(held[host]) / shares[host])
        shares[busiest] += 1
    groups = []
    for host, partitions in held.items():
        # Runs of neighbours, since a file's splits may all be empty but one.
        bounds = [len(partitions) * at // shares[host] for at in range(shares[host] + 1)]
        groups += [partitions[start:end] for start, end in pairwise(bounds)]
    return groups


def _measure_sources(frame: Any) -> int:
    """Return the bytes that the frame's sources have, as far as Spark knows."""
    leaves = frame._jdf.queryExecution().optimizedPlan().collectLeaves()
    sizes = (int(str(leaves.apply(at).stats().sizeInBytes())) for at in range(leaves.size()))
    return sum(size for size in sizes if size < _UNKNOWN_BYTES)


def _to_rdd(frame: Any) -> Any:
    """Return the JVM's RDD of the frame's rows, in Spark's own form. Shuffles before it run now."""
    return frame._jdf.queryExecution().toRdd()


def _to_frame(rows: Any, like: Any) -> DataFrame:
    spark = like.sparkSession
    is_streaming = False
    made = spark._jsparkSession.internalCreateDataFrame(rows, like._jdf.schema(), is_streaming)
    return DataFrame(made, spark)
