"""A dataset in this process's memory, worked on in threads."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.dataset.base import (
    NOTHING,
    ORIGIN,
    Arrays,
    Batches,
    Dataset,
    Path,
    Shared,
    Total,
    Totals,
)
from spark_anchor.runtime.threads import single_threaded_blas, thread_count

Partition = Callable[[], Batches]

_MOST_BYTES, _MOST_ROWS = 32 << 20, 1 << 17  # of a partition
_FEW_BYTES = 1 << 17  # not worth a second thread
_THREADS_MEMORY = 2 << 30


class LocalDataset(Dataset):
    def __init__(self, schema: pa.Schema, partitions: list[Partition]):
        self.schema = schema
        self.slots = thread_count()
        self._partitions = partitions

    @classmethod
    def of(cls, table: pa.Table) -> "LocalDataset":
        most = min(_MOST_BYTES, max(_FEW_BYTES, table.nbytes * 2 // (3 * thread_count())))

        def rows(start: int, stop: int) -> Batches:
            ORIGIN.set((start, ""))
            return table[start:stop].combine_chunks().to_batches()

        def cut(start: int, stop: int) -> list[Partition]:
            size = stop - start
            if size <= 1 or (size <= _MOST_ROWS and table[start:stop].nbytes <= most):
                return [partial(rows, start, stop)]
            return cut(start, start + size // 2) + cut(start + size // 2, stop)

        return cls(table.schema, cut(0, len(table)))

    def _select(self, columns: Mapping[str, Path], as_text: Collection[str]) -> Dataset:
        def selected(batch: pa.RecordBatch) -> pa.RecordBatch:
            arrays = {}
            for name, (column, *fields) in columns.items():
                array = pc.struct_field(batch[column], fields) if fields else batch[column]
                arrays[name] = _text(array) if name in as_text else array
            return pa.RecordBatch.from_pydict(arrays)

        empty = selected(pa.RecordBatch.from_pylist([], self.schema))
        return self.map(lambda batches, _: map(selected, batches), empty.schema)

    def between(self, column: str, low: int, high: int) -> Dataset:
        def kept(batches: Batches, _: None) -> Batches:
            for batch in batches:
                values = batch[column].to_numpy()
                rows = np.flatnonzero((values >= low) & (values < high))
                if len(rows):
                    is_run = rows[-1] - rows[0] < len(rows)
                    yield batch[rows[0] : rows[-1] + 1] if is_run else batch.take(rows)

        return self.map(kept, self.schema)

    def between_by(self, column: str, by: str, lows: np.ndarray, highs: np.ndarray) -> Dataset:
        def kept(batches: Batches, _: None) -> Batches:
            for batch in batches:
                values = batch[column].to_numpy()
                places = batch[by].to_numpy()
                yield batch.filter((values >= lows[places]) & (values < highs[places]))

        return self.map(kept, self.schema)

    def drop(self, columns: Collection[str]) -> Dataset:
        kept = [at for at, name in enumerate(self.schema.names) if name not in columns]
        schema = pa.schema(self.schema.field(at) for at in kept)
        return self.map(lambda batches, _: (batch.select(kept) for batch in batches), schema)

    def without(self, column: str, others: Dataset) -> Dataset:
        def kept(batches: Batches, values: pa.Array) -> Batches:
            return (batch.filter(pc.invert(pc.is_in(batch[column], values))) for batch in batches)

        return self.map(kept, self.schema, others.collect()[column].combine_chunks())

    def map(
        self,
        task: Callable[[Batches, Shared], Batches],
        schema: pa.Schema,
        shared: Shared = NOTHING,
    ) -> Dataset:
        def mapped(partition: Partition) -> Batches:
            return task(partition(), shared)

        return LocalDataset(schema, [partial(mapped, each) for each in self._partitions])

    def with_columns(
        self, function: Callable[[pa.Array], pa.Table], column: str, schema: pa.Schema
    ) -> Dataset:
        self._check_new(schema.names)
        wider = pa.schema([*self.schema, *schema])

        def added(batches: Batches, _: None) -> Batches:
            for batch in filter(len, batches):
                columns = [*batch.columns, *function(batch[column]).columns]
                yield from pa.Table.from_arrays(columns, schema=wider).to_batches()

        return self.map(added, wider)

    def shuffle(self, column: str) -> Dataset:
        wide = (f.with_type(pa.large_binary()) if f.type == pa.binary() else f for f in self.schema)
        table = self.collect().cast(pa.schema(wide)).combine_chunks()
        keys = table[column].to_numpy()

        def rows(slot: int) -> Batches:
            own = np.flatnonzero(keys % self.slots == slot)
            return table.take(own[np.argsort(keys[own], kind="stable")]).to_batches()

        return LocalDataset(table.schema, [partial(rows, slot) for slot in range(self.slots)])

    def number_rows(self, column: str) -> Dataset:
        def numbered(first: int, partition: Partition) -> Batches:
            for batch in partition():
                yield batch.append_column(column, pa.array(first + np.arange(len(batch))))
                first += len(batch)

        schema = self.schema.append(pa.field(column, pa.int64()))
        partitions = enumerate(self._partitions)
        return LocalDataset(schema, [partial(numbered, at << 33, each) for at, each in partitions])

    def upload(self, table: pa.Table) -> Dataset:
        return LocalDataset.of(table)

    def cache(self) -> Dataset:
        kept = _run(list, self._partitions, self.slots)
        return LocalDataset(self.schema, [partial(iter, batches) for batches in kept])

    def release(self) -> None:
        self._partitions = []

    def reduce(
        self,
        task: Callable[[Batches, Shared], Arrays],
        shared: Shared,
        totals: Totals,
        rounds: int = 1,
        task_bytes: int = 0,
    ) -> None:
        size = max(1, task_bytes, sum(getattr(total, "nbytes", 0) for total in totals.values()))
        threads = max(1, min(self.slots, _THREADS_MEMORY // size))
        for arrays in _run(lambda rows: list(task(rows, shared)), self._joined(threads), threads):
            for name, array in arrays:
                totals[name] += array

    def merge(
        self, task: Callable[[Batches, Shared], Total], shared: Shared, total: Total
    ) -> Total:
        for part in _run(lambda rows: task(rows, shared), self._joined(self.slots), self.slots):
            total.merge(part)  # type: ignore[attr-defined]
        return total

    def batches(self) -> Iterator[pa.RecordBatch]:
        return chain.from_iterable(_run(list, self._partitions, self.slots))

    def collect(self) -> pa.Table:
        return pa.Table.from_batches(list(self.batches()), self.schema)

    def first(self, column: str) -> pa.Array:
        found = (batch[column].drop_null() for batch in self.batches())
        return next(filter(len, found), pa.array([], self.schema.field(column).type))[:1]

    def is_empty(self) -> bool:
        return not any(map(len, self.batches()))

    def _joined(self, count: int) -> list[Partition]:
        def rows(first: int) -> Batches:
            return chain.from_iterable(each() for each in self._partitions[first::count])

        return [partial(rows, first) for first in range(min(count, len(self._partitions)))]


def _run(
    work: Callable[[Batches], Total], partitions: list[Partition], threads: int
) -> Iterator[Total]:
    """The results in order. Threads stay only a little ahead of the caller."""
    if len(partitions) == 1:
        yield copy_context().run(lambda: work(partitions[0]()))
        return
    with single_threaded_blas(), ThreadPoolExecutor(threads) as pool:
        running: deque[Future] = deque()
        for partition in partitions:
            running.append(pool.submit(lambda each: work(each()), partition))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _text(array: pa.Array) -> pa.Array:
    """A time is written as Spark writes it: on its own clock, and with no idle zeros."""
    if not pa.types.is_timestamp(array.type):
        return array.cast(pa.large_string())
    local = pc.local_timestamp(array) if array.type.tz else array
    return pc.replace_substring_regex(local.cast(pa.large_string()), r"\.0+$|(\.\d*?)0+$", r"\1")
