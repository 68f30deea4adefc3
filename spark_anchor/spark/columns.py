"""Refer to a DataFrame's columns."""

from pyspark.sql import Column
from pyspark.sql import functions as F


def named(name: str) -> Column:
    """The top-level column with exactly this name, even if it holds a dot."""
    return F.col("`" + name.replace("`", "``") + "`")
