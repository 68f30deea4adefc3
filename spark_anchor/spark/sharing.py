"""Find the executors that do not see a local path as this process does."""

import os
import socket
import tempfile
from collections.abc import Callable

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from spark_anchor.errors import InputError
from spark_anchor.spark.context import cluster_context, runs_locally, task_slots
from spark_anchor.spark.executors import check_executors
from spark_anchor.spark.jobs import running_jobs

_HOSTS_SHOWN = 3
_MOST_PATHS = 200  # of a large input, so many are looked for
_SHARED_STORAGE = (
    "Give a path on storage that all hosts share, such as hdfs://, s3a:// or a folder that each of "
    "them mounts."
)


def check_inputs_shared(spark: SparkSession, paths: list[str]) -> None:
    """Refuse local files or folders that an executor lacks, or has in another size."""
    if not paths or not cluster_context(spark):
        return
    if missing := _find_missing(spark, paths[:: 1 + len(paths) // _MOST_PATHS]):
        hosts = ", ".join(sorted(missing)[:_HOSTS_SHOWN])
        raise InputError(
            f"The driver and the executors on {hosts} do not share the input "
            f"{missing[min(missing)]}, or those cannot read it. {_SHARED_STORAGE}"
        )


def check_output_shared(spark: SparkSession, path: str, name: str) -> None:
    """Refuse a local output, which the user calls `name`, whose folder an executor does not see."""
    if hosts := find_hosts_apart(spark, os.path.dirname(path)):
        raise InputError(
            f"The driver and the executors on {', '.join(hosts[:_HOSTS_SHOWN])} do not share "
            f"--output {name}, so their rows would be lost. {_SHARED_STORAGE}"
        )


def find_hosts_apart(spark: SparkSession, folder: str) -> list[str]:
    """Return the hosts whose executors do not see a file that is put in this local folder.

    An executor that comes later shows in the count of rows, before the output is published.
    """
    if runs_locally(spark):
        return []
    os.makedirs(folder, exist_ok=True)
    with tempfile.NamedTemporaryFile(prefix=".spark-anchor-probe-", dir=folder) as probe:
        os.chmod(probe.name, 0o644)  # Executors may run as another user.
        return sorted(_find_missing(spark, [probe.name]))


def _find_missing(spark: SparkSession, paths: list[str]) -> dict[str, str]:
    """Return a path for each host that lacks one. A task a slot reaches every idle executor."""
    check_executors(spark)
    sizes = {path: os.path.getsize(path) if os.path.isfile(path) else None for path in paths}
    look = F.udf(_make_looker(sizes), "array<string>", useArrow=False)
    tasks = task_slots(spark)
    with running_jobs(spark):
        rows = spark.range(0, tasks, 1, tasks).select(look("id")).collect()
    return dict(found for (found,) in rows if found)


def _make_looker(sizes: dict[str, int | None]) -> Callable[[int], list[str] | None]:
    def find_missing_path(_: int) -> list[str] | None:
        for path, size in sizes.items():
            if not os.access(path, os.R_OK) or size not in (None, os.path.getsize(path)):
                return [socket.gethostname(), path]
        return None

    return find_missing_path
