"""Refuse a PySpark that is not of the same release as the Spark that it would drive."""

import os
import re
from pathlib import Path

import pyspark

from spark_anchor.errors import InputError


def check_spark_home() -> None:
    """Refuse another release in SPARK_HOME, before its JVM fails in ways that name no cause."""
    if home := os.environ.get("SPARK_HOME"):
        for jar in Path(home, "jars").glob("spark-core_*.jar"):
            if found := re.search(r"-(\d+\.\d+\.\d+)", jar.name):
                check_same_spark(found[1], f"SPARK_HOME ({home})")


def check_same_spark(version: str, owner: str) -> None:
    """Refuse the `owner`'s version of Spark, unless its first two numbers are PySpark's."""
    release = version.split(".")[:2]
    if release != pyspark.__version__.split(".")[:2]:
        raise InputError(
            f"{owner} has Spark {version}, but this Python has PySpark {pyspark.__version__}. Run "
            f'pip install "pyspark=={".".join(release)}.*", or start the job with the spark-submit '
            "of that Spark, or unset SPARK_HOME to use the one that came with PySpark."
        )
