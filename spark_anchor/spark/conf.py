"""Read and change a session's settings. A serverless Spark hides most of them, and fixes more."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from spark_anchor.spark.failures import errors_unlogged


def get_setting(spark: SparkSession, name: str, default: str = "") -> str:
    """Return a setting, or the default if it was not set or is hidden."""
    with errors_unlogged(), suppress(PySparkException):
        return spark.conf.get(name, None) or default
    return default


def change_setting(spark: SparkSession, name: str, value: object) -> bool:
    """Change a setting, and say whether Spark allowed it."""
    with errors_unlogged(), suppress(PySparkException):
        spark.conf.set(name, str(value))
        return True
    return False


@contextmanager
def setting_changed(spark: SparkSession, name: str, value: object) -> Iterator[bool]:
    """Change a setting while the block lasts. It yields whether Spark allowed that."""
    before = get_setting(spark, name)
    is_changed = change_setting(spark, name, value)
    try:
        yield is_changed
    finally:
        if is_changed and before:
            spark.conf.set(name, before)
        elif is_changed:
            spark.conf.unset(name)
