"""Columns by their exact names."""

from pyspark.sql import Column
from pyspark.sql import functions as F


def column(name: str) -> Column:
    """Spark would read a dot in a bare name as a field of a struct."""
    return F.col("`" + name.replace("`", "``") + "`")
