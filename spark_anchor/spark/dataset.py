"""A DataFrame as a dataset: tasks run on the executors."""

import math
import pickle
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_type
from pyspark.sql.types import (
    ArrayType,
    DataType,
    MapType,
    StructType,
    TimestampType,
    UserDefinedType,
)

from spark_anchor.dataset.base import (
    NOTHING,
    Arrays,
    Batches,
    Dataset,
    Needs,
    Path,
    Shared,
    Total,
    Totals,
)
from spark_anchor.dataset.cells import has_cells, table_from_bytes, table_to_bytes
from spark_anchor.errors import InputError
from spark_anchor.spark.batches import batches_of_cells, bounds_bytes, fit_batches_to
from spark_anchor.spark.columns import named
from spark_anchor.spark.context import (
    broadcast,
    collected,
    kept,
    released,
    result_bytes,
    runs_locally,
    spark_context,
    streamed,
    task_slots,
)
from spark_anchor.spark.executors import check_executors
from spark_anchor.spark.jobs import running_jobs
from spark_anchor.spark.memory import check_memory
from spark_anchor.spark.reduce import sum_arrays
from spark_anchor.spark.tasks import join_partitions, use_every_core
from spark_anchor.spark.transport import uploaded
from spark_anchor.spark.udf import arrow_udf, note_origin, spare_the_collector

FAN_IN = 8  # results that one task merges
_MERGED_BY_DRIVER = 2  # Its work must not grow with the number of tasks.


class SparkDataset(Dataset):
    def __init__(self, frame: DataFrame, slots: int | None = None, reads_cells: bool = False):
        self.frame = frame
        self._slots = slots
        self._reads_cells = reads_cells  # Some task on the way to these rows reads cells.

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema(_arrow_type(self.frame.schema))

    @property
    def slots(self) -> int:  # type: ignore[override]
        slots = self._slots or task_slots(self.frame.sparkSession)
        if not spark_context(self.frame.sparkSession):  # Under Spark Connect, asking takes a job.
            self._slots = slots
        return slots

    @property
    def fetch_bytes(self) -> int:  # type: ignore[override]
        return result_bytes(self.frame.sparkSession)

    def _select(self, columns: Mapping[str, Path], as_text: Collection[str]) -> Dataset:
        def selected(name: str, path: Path) -> Column:
            return (
                self.get_column(path).cast("string") if name in as_text else self.get_column(path)
            ).alias(name)

        return self._with(self.frame.select(*(selected(*pair) for pair in columns.items())))

    def between(self, column: str, low: int, high: int) -> Dataset:
        return self._with(self.frame.where((named(column) >= low) & (named(column) < high)))

    def between_by(self, column: str, by: str, lows: np.ndarray, highs: np.ndarray) -> Dataset:
        def look_up(bounds: np.ndarray) -> Column:
            # One string is one call to the JVM, and Spark folds it into a constant array.
            listed = F.split(F.lit(",".join(map(str, bounds.tolist()))), ",").cast("array<long>")
            return F.element_at(listed, named(by) + 1)

        is_kept = (named(column) >= look_up(lows)) & (named(column) < look_up(highs))
        return self._with(self.frame.where(is_kept))

    def drop(self, columns: Collection[str]) -> Dataset:
        return self._with(self.frame.drop(*columns))

    def without(self, column: str, others: Dataset) -> Dataset:
        assert isinstance(others, SparkDataset)
        return self._with(self.frame.join(others.frame, column, "left_anti"))

    def map(
        self,
        task: Callable[[Batches, Shared], Batches],
        schema: pa.Schema,
        shared: Shared = NOTHING,
    ) -> Dataset:
        run, _ = self._bound(task, shared)
        mapped = self.frame.mapInArrow(lambda b: iter(run(b)), from_arrow_schema(schema))
        return SparkDataset(mapped, self._slots, self._reads_cells or has_cells(self.schema))

    def with_columns(
        self, function: Callable[[pa.Array], pa.Table], column: str, schema: pa.Schema
    ) -> "SparkDataset":
        self._check_new(schema.names)
        with running_jobs(self.frame.sparkSession):
            fit_batches_to(self.frame.select(self.get_column((column,)).alias("document")))
        plain = pa.schema(field.with_name(f"c{at}") for at, field in enumerate(schema))
        result = arrow_udf(self.frame.sparkSession, function, plain)(self.get_column((column,)))
        added = (result[f"c{at}"].alias(name) for at, name in enumerate(schema.names))
        return self._with(self.frame.select("*", *added))

    def shuffle(self, column: str) -> Dataset:
        return self._with(self.frame.repartition(self.slots, column).sortWithinPartitions(column))

    def number_rows(self, column: str) -> Dataset:
        return self._with(self.frame.withColumn(column, F.monotonically_increasing_id()))

    def upload(self, table: pa.Table) -> Dataset:
        return self._with(uploaded(self.frame.sparkSession, table))

    def spread(self) -> Dataset:
        with self._running():
            check_executors(self.frame.sparkSession)
            fit_batches_to(self.frame)
            return self._with(use_every_core(self.frame))

    def cache(self) -> Dataset:
        """Keep the rows until `release`.

        On Spark 3.5, all of a job's batches have the same number of rows, and cells need far fewer
        than documents do. So a cache that holds or reads cells is filled by a job of its own.
        """
        with self._running():
            cached = SparkDataset(kept(self.frame), self._slots)
        has_own_batches = self._reads_cells or has_cells(self.schema)
        if has_own_batches and not bounds_bytes(self.frame.sparkSession):
            try:
                with self._running():
                    cached.frame.count()
            except BaseException:
                cached.release()
                raise
        return cached

    def release(self) -> None:
        released(self.frame)

    def reduce(
        self,
        task: Callable[[Batches, Shared], Arrays],
        shared: Shared,
        totals: Totals,
        rounds: int = 1,
        task_bytes: int = 0,
    ) -> None:
        """Each task sends arrays as large as the result, so there are as few as can be.

        On a cluster each round is a task, which sends no more than a longer task would.
        """
        sent = self.slots * rounds
        is_one_process = runs_locally(self.frame.sparkSession)
        with self._once(task, shared) as run:
            joined, tasks = join_partitions(self.frame, self.slots if is_one_process else sent)
            sum_arrays(joined, max(tasks, sent), run, totals, task_bytes)

    def merge(
        self, task: Callable[[Batches, Shared], Total], shared: Shared, total: Total
    ) -> Total:
        with self._once(task, shared) as run:
            joined, tasks = join_partitions(self.frame, self.slots)
            parts = joined.mapInArrow(_pickling(run), "part binary")
            while tasks > _MERGED_BY_DRIVER:
                tasks = math.ceil(tasks / FAN_IN)
                parts = parts.repartition(tasks).mapInArrow(_pickling(_merged), "part binary")
            for (part,) in parts.collect():
                total.merge(pickle.loads(part))  # type: ignore[attr-defined]
        return total

    def batches(self) -> Iterator[pa.RecordBatch]:
        def cells(batches: Batches) -> Iterator[pa.RecordBatch]:
            return (pa.record_batch([[table_to_bytes(batch)]], ["cell"]) for batch in batches)

        names = self.frame.columns
        plain = self.frame.toDF(*(f"c{at}" for at in range(len(names))))  # no dot for mapInArrow
        with self._running():
            for (cell,) in streamed(plain.mapInArrow(cells, "cell binary")):
                yield from table_from_bytes(bytes(cell)).rename_columns(names).to_batches()

    def collect(self) -> pa.Table:
        with self._running():
            batches = collected(self.frame)
        return pa.Table.from_batches(batches) if batches else self.schema.empty_table()

    def first(self, column: str) -> pa.Array:
        values = self.frame.select(self.get_column((column,)).alias("value"))
        found = self._with(values.where(F.col("value").isNotNull()).limit(1)).collect()
        return found["value"].combine_chunks()

    def is_empty(self) -> bool:
        with self._running():
            return self.frame.isEmpty()

    def check_memory(self, needs: Needs, words: int) -> None:
        check_memory(self.frame.sparkSession, needs, words)

    def _with(self, frame: DataFrame) -> "SparkDataset":
        return SparkDataset(frame, self._slots, self._reads_cells)

    def get_column(self, path: Path) -> Column:
        """Return the column at a path, with a Vector in its SQL form."""
        column = reduce(lambda outer, name: outer[name], path[1:], named(path[0]))
        kind: Any = reduce(lambda outer, name: outer[name].dataType, path, self.frame.schema)  # type: ignore[arg-type, return-value]
        return F.unwrap_udt(column) if isinstance(kind, UserDefinedType) else column

    def _bound(self, task: Callable, shared: object) -> tuple[Callable[[Batches], Any], Any]:
        check_executors(self.frame.sparkSession)
        handle = None if shared is None else broadcast(self.frame.sparkSession, shared)

        def run(batches: Batches) -> Any:
            spare_the_collector()
            note_origin()
            return task(batches, handle and handle.value)

        return run, handle

    @contextmanager
    def _once(self, task: Callable, shared: object) -> Iterator[Callable[[Batches], Any]]:
        run, handle = self._bound(task, shared)
        try:
            with self._running():
                yield run
        finally:
            if handle:
                handle.destroy()

    @contextmanager
    def _running(self) -> Iterator[None]:
        if self.frame.isStreaming:
            raise InputError("A stream cannot be fitted. Fit on a batch, and transform the stream.")
        spark = self.frame.sparkSession
        batch_size = batches_of_cells(spark) if self._reads_cells else nullcontext()
        with running_jobs(spark), batch_size:
            yield


def _arrow_type(kind: DataType) -> pa.DataType:
    if isinstance(kind, UserDefinedType):
        return _arrow_type(kind.sqlType())
    if isinstance(kind, StructType):
        return pa.struct([(field.name, _arrow_type(field.dataType)) for field in kind])
    if isinstance(kind, ArrayType):
        return pa.list_(_arrow_type(kind.elementType))
    if isinstance(kind, MapType):
        return pa.map_(_arrow_type(kind.keyType), _arrow_type(kind.valueType))
    if isinstance(kind, TimestampType):
        return pa.timestamp("us", "UTC")
    with suppress(TypeError, NotImplementedError):
        return to_arrow_type(kind)
    return pa.binary()  # such a column is only ever carried along, inside the JVM


def _pickling(work: Callable[[Batches], object]) -> Callable[[Batches], Iterator[pa.RecordBatch]]:
    def emit(batches: Batches) -> Iterator[pa.RecordBatch]:
        if (part := work(batches)) is not None:
            yield pa.record_batch([[pickle.dumps(part)]], ["part"])

    return emit


def _merged(batches: Batches) -> Any:
    parts = (pickle.loads(cell.as_py()) for batch in batches for cell in batch["part"])
    first: Any = next(parts, None)
    for part in parts:
        first.merge(part)
    return first
