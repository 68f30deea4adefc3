"""What the benchmarks share: the memory of a process tree, and counts as a DataFrame."""

import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType


class PeakMemory:
    """Resident gigabytes of this process and its descendants, sampled while in the block."""

    def __enter__(self) -> "PeakMemory":
        self.tree = 0.0
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()

    def _watch(self) -> None:
        process = psutil.Process()
        while not self._stopped.wait(0.25):
            with suppress(psutil.Error):
                sizes = [p.memory_info().rss / 1e9 for p in [process, *process.children(True)]]
                self.tree = max(self.tree, sum(sizes))


def write_vectors(counts: sp.csr_matrix, path: Path) -> None:
    """A Parquet file of sparse Vectors, in a column `features`."""
    rows = counts.shape[0]
    fields = {
        "type": np.zeros(rows, np.int8),
        "size": np.full(rows, counts.shape[1], np.int32),
        "indices": pa.ListArray.from_arrays(counts.indptr, counts.indices),
        "values": pa.ListArray.from_arrays(counts.indptr, counts.data.astype(np.float64)),
    }
    vectors = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    pq.write_table(pa.table({"features": vectors}), path, row_group_size=2000)


def read_vectors(spark: SparkSession, path: Path) -> DataFrame:
    return spark.read.schema(StructType().add("features", VectorUDT())).parquet(str(path))
