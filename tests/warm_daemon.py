"""Spark's daemon, which first imports the libraries that every worker that it forks will need.

A failed task or a limit ends its worker, and a new one would take seconds over these imports.
spark-anchor is not among them, so workers still have to find it.
"""

from importlib import import_module

import numba
from pyspark import daemon

LIBRARIES = (
    *("pandas", "pyarrow.compute", "pyarrow.parquet", "scipy.optimize", "scipy.sparse"),
    *("pyspark.ml", "pyspark.sql.pandas.types"),
)

if __name__ == "__main__":
    for name in LIBRARIES:
        import_module(name)
    numba.njit(lambda: 0)()  # numba loads most of itself only now.
    daemon.manager()
