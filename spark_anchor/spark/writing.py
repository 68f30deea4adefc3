"""Let the executors write an output's parts, wherever they can."""

import os
from collections.abc import Callable
from typing import Any

from pyspark.sql import Column, DataFrame, Observation, SparkSession
from pyspark.sql import functions as F

from spark_anchor.readers.records import HIDDEN
from spark_anchor.spark.columns import named
from spark_anchor.spark.connect_files import ConnectFiles
from spark_anchor.spark.files import SessionFiles, for_spark, session_files
from spark_anchor.spark.jobs import running_jobs
from spark_anchor.spark.sharing import check_output_shared, find_hosts_apart
from spark_anchor.storage.files import ArrowFiles, explained, local_path
from spark_anchor.writers import TALLY, Sink, Totals, Wanted, is_workbook


class SparkSink(Sink):
    """For a SparkDataset."""

    files: SessionFiles

    def __init__(self, spark: SparkSession):
        super().__init__(session_files(spark))
        self._spark = spark
        if isinstance(self.files, ConnectFiles):  # which asks the server about inputs
            self.own_files = ArrowFiles()

    def check_reach(self, path: str) -> None:
        """A client of Spark Connect has a disk of its own, and fetches the rows instead."""
        if is_workbook(path) or isinstance(self.files, ConnectFiles):
            return
        with explained(f"Cannot write {path}"):
            if local := local_path(self.files, path):
                check_output_shared(self._spark, local, path)

    def lines(self, blocks: Any, start: bytes, path: str) -> Totals:
        files = self.files
        if not self._can_executors_write(path):
            return super().lines(blocks, start, path)

        def write(frame: DataFrame, folder: str) -> None:
            text = F.expr("cast(substring(content, 1, length(content) - 1) as string)")
            _writer(frame.select(text)).text(folder, compression="none", lineSep="\n")

        sums = {name: named(name) for name in blocks.schema.names[2:]}
        totals, parts = _written(blocks.frame, sums, write, files, f"{path}-parts")
        files.concatenate(start, parts, path)
        return totals

    def parquet(self, rows: Any, wanted: Wanted, path: str) -> Totals:
        files = self.files
        if not self._can_executors_write(path):
            return super().parquet(rows, wanted, path)
        columns = {"rows": F.lit(1)}
        kinds = dict(rows.frame.dtypes)
        for name in wanted.sums:
            is_text = kinds[name] == "string"
            columns[name] = named(name).isNotNull().cast("long") if is_text else named(name)
        frame = rows.frame.drop(*HIDDEN)
        totals, parts = _written(frame, columns, lambda f, to: _writer(f).parquet(to), files, path)
        if wanted.tallied and totals["rows"]:
            totals.unread_parts = parts
        return totals

    def finish_tally(self, totals: Totals, wanted: Wanted) -> None:
        """Spark cannot observe groups. Reading these columns back costs next to nothing."""
        if totals.unread_parts:
            written = self._spark.read.parquet(*map(for_spark, totals.unread_parts))
            for *values, count in written.groupBy(*map(named, wanted.tallied)).count().collect():
                totals.tally[tuple(values)] = count

    def _can_executors_write(self, path: str) -> bool:
        if not isinstance(self.files, ConnectFiles):
            return True  # or `check_reach` would have refused
        if not self.files.spark_can_write(path):
            return False
        local = local_path(self.files, path)
        return not (local and find_hosts_apart(self._spark, os.path.dirname(local)))


def _writer(frame: DataFrame) -> Any:
    """Tasks commit their own parts, and not the driver one by one. The folder is still hidden."""
    return frame.write.option("mapreduce.fileoutputcommitter.algorithm.version", 2)


def _written(
    frame: DataFrame,
    sums: dict[str, Column],
    write: Callable[[DataFrame, str], None],
    files: SessionFiles,
    folder: str,
) -> tuple[Totals, list[str]]:
    """The totals, and the files that Spark wrote, in order."""
    seen = Observation()
    metrics = [F.coalesce(F.sum(column), F.lit(0)).alias(name) for name, column in sums.items()]
    if TALLY in frame.columns:
        # Spark 3.5 cannot hand an observed list to Python, so the tallies travel as lines.
        metrics.append(F.concat_ws("\n", F.collect_list(TALLY)).alias(TALLY))
    with running_jobs(frame.sparkSession):
        write(frame.observe(seen, *metrics), files.qualified(folder))
    names = [name for name in files.names(folder) if name.startswith("part-")]
    names.sort(key=lambda name: (int(name.split("-")[1]), name))
    observed = dict(seen.get)
    totals = Totals()
    for tally in observed.pop(TALLY, "").splitlines():
        totals.add_encoded(tally)
    totals.update(observed)
    return totals, [f"{folder}/{name}" for name in names]
