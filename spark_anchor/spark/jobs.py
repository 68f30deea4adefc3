"""What surrounds every Spark job that this package starts."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pyspark.sql import SparkSession

from spark_anchor.runtime.progress import get_activity
from spark_anchor.spark.context import spark_context
from spark_anchor.spark.failures import input_errors_unwrapped
from spark_anchor.spark.status import watching_executors

_DESCRIPTION = "spark.job.description"


@contextmanager
def running_jobs(spark: SparkSession) -> Iterator[None]:
    """Name the block's jobs after the step, watch the executors, and make failures readable."""
    with _jobs_named(spark), watching_executors(spark), input_errors_unwrapped():
        yield


@contextmanager
def _jobs_named(spark: SparkSession) -> Iterator[None]:
    """Spark Connect has no descriptions of jobs."""
    context = spark_context(spark)
    activity = get_activity()
    if context is None or not activity:
        yield
        return
    before = context.getLocalProperty(_DESCRIPTION)
    context.setLocalProperty(_DESCRIPTION, f"spark-anchor: {activity}")
    try:
        yield
    finally:
        with suppress(Exception):  # A JVM that has died must not hide the job's own error.
            context.setLocalProperty(_DESCRIPTION, before)  # type: ignore[arg-type]
