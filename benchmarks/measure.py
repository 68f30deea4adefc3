"""What the benchmarks share: the memory of a process tree, and counts as a DataFrame."""

import os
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

from spark_anchor.corpus.counting import count_documents
from spark_anchor.corpus.documents import as_documents
from spark_anchor.settings.fitting import SketchSettings


class PeakMemory:
    """Resident gigabytes while in the block: of the process tree, and of the largest of a kind."""

    def __enter__(self) -> "PeakMemory":
        self.peaks: dict[str, float] = {}
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()

    def _watch(self) -> None:
        root = psutil.Process()
        while not self._stopped.wait(0.25):
            with suppress(psutil.Error):
                tree = [root, *root.children(recursive=True)]
                sizes = [(_kind(process), process.memory_info().rss / 1e9) for process in tree]
                for kind, size in [("tree", sum(size for _, size in sizes)), *sizes]:
                    self.peaks[kind] = max(self.peaks.get(kind, 0), size)


def _kind(process: psutil.Process) -> str:
    if process.pid == os.getpid():
        return "driver's Python"
    if process.name() != "java":
        return "task's Python"
    return "driver's JVM" if process.ppid() == os.getpid() else "executor's JVM"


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


def count_texts(texts: pa.ChunkedArray, **options: int) -> tuple[list[str], sp.csr_matrix]:
    """The default vocabulary, and the counts of every text in its order."""
    with count_documents(as_documents(texts), SketchSettings(**options)) as (lexicon, _):
        reader = lexicon.reader
    return reader.vocabulary, reader.count(texts.cast(pa.large_string()).combine_chunks()).known
