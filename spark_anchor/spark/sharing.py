"""Find the executors that have a folder of their own where this process has an output."""

import os
import socket
import tempfile
from collections.abc import Callable

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from spark_anchor.spark.context import is_local, spark_context, task_slots
from spark_anchor.spark.executors import check_executors


def find_hosts_apart(spark: SparkSession, folder: str) -> list[str]:
    """Return the hosts whose executors do not see a file that is put in this local folder.

    A task for each slot reaches every executor that is running and idle. One that comes later
    shows in the count of rows, before the output is published.
    """
    context = spark_context(spark)
    if context and is_local(context.master or ""):
        return []
    check_executors(spark)
    os.makedirs(folder, exist_ok=True)
    with tempfile.NamedTemporaryFile(prefix=".spark-anchor-probe-", dir=folder) as probe:
        look = F.udf(_make_looker(probe.name), "string", useArrow=False)
        tasks = task_slots(spark)
        rows = spark.range(0, tasks, 1, tasks).select(look("id")).collect()
    return sorted({host for (host,) in rows if host})


def _make_looker(path: str) -> Callable[[int], str | None]:
    def name_host_unless_seen(_: int) -> str | None:
        return None if os.path.exists(path) else socket.gethostname()

    return name_host_unless_seen
