"""A dataset: partitions of Arrow batches, in threads (`local`) or on executors (`spark.dataset`).

Every pass over documents is a task, written once against this class. A task gets the batches of one
partition and a shared value, which Spark broadcasts. It may be run again, so it changes nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.errors import InputError, suggestion

Batches: TypeAlias = Iterable[pa.RecordBatch]
Arrays = Iterable[tuple[str, np.ndarray]]
Path = tuple[str, ...]  # a column, and then the fields of structs
Totals: TypeAlias = dict[str, np.ndarray | sp.csr_matrix]
Shared = TypeVar("Shared")
Total = TypeVar("Total")
NOTHING: Any = None  # what a task that shares nothing is given

# How a task names a row in a message: the number of its first row, and then words such as
# " of partition 3".
ORIGIN: ContextVar[tuple[int, str]] = ContextVar("origin", default=(0, ""))


@dataclass(frozen=True)
class Needs:
    """Memory in bytes, for the driver's Python and for each task's."""

    driver: int
    task: int


class Dataset(ABC):
    """The methods that return a dataset do no work yet, apart from `cache`."""

    schema: pa.Schema
    slots: int  # how many tasks can run at once. It may change from one call to the next.
    fetch_bytes: int = 0  # the most that `collect` should bring, if the rows are elsewhere

    @abstractmethod
    def _select(self, columns: Mapping[str, Path], as_text: Collection[str]) -> "Dataset": ...

    def select(
        self, columns: Sequence[str] | Mapping[str, str | Path], as_text: Collection[str] = ()
    ) -> "Dataset":
        """These columns, or these under new names. Those named in `as_text` become strings."""
        named = columns if isinstance(columns, Mapping) else {name: name for name in columns}
        paths = {new: (old,) if isinstance(old, str) else old for new, old in named.items()}
        return self._select(paths, as_text)

    @abstractmethod
    def between(self, column: str, low: int, high: int) -> "Dataset":
        """The rows with low <= value < high. On a column of hashes, that is a random sample."""

    @abstractmethod
    def between_by(self, column: str, by: str, lows: np.ndarray, highs: np.ndarray) -> "Dataset":
        """As `between`, but a row has the bounds at the place that its column `by` gives."""

    @abstractmethod
    def drop(self, columns: Collection[str]) -> "Dataset":
        """Without these columns. Unlike `select`, it leaves the others' types as they are."""

    @abstractmethod
    def without(self, column: str, others: "Dataset") -> "Dataset":
        """The rows whose integer in this column is not in that column of `others`."""

    @abstractmethod
    def map(
        self,
        task: Callable[[Batches, Shared], Batches],
        schema: pa.Schema,
        shared: Shared = NOTHING,
    ) -> "Dataset": ...

    @abstractmethod
    def with_columns(
        self, function: Callable[[pa.Array], pa.Table], column: str, schema: pa.Schema
    ) -> "Dataset":
        """Add what `function` makes of `column`, under the names in `schema`. Rows keep their
        order, and the other columns are carried along without being read.
        """

    @abstractmethod
    def shuffle(self, column: str) -> "Dataset":
        """A partition for each slot, sorted by this column of integers. Equal values meet."""

    @abstractmethod
    def number_rows(self, column: str) -> "Dataset":
        """With a further column, in which each row has an integer of its own."""

    @abstractmethod
    def upload(self, table: pa.Table) -> "Dataset":
        """A dataset of this engine that holds a small table of this process's."""

    def spread(self) -> "Dataset":
        """With enough partitions for all slots. The order of the rows may be lost."""
        return self

    @abstractmethod
    def cache(self) -> "Dataset":
        """Keep the rows until `release`."""

    @abstractmethod
    def release(self) -> None: ...

    @abstractmethod
    def reduce(
        self,
        task: Callable[[Batches, Shared], Arrays],
        shared: Shared,
        totals: Totals,
        rounds: int = 1,
        task_bytes: int = 0,
    ) -> None:
        """Add the arrays that the tasks yield into `totals`, by name.

        A task that read one slot's share of the rows would yield each array about `rounds` times.
        It needs `task_bytes` of memory, if that is more than the size of `totals`. For sparse
        totals, that is about their size.
        """

    @abstractmethod
    def merge(
        self, task: Callable[[Batches, Shared], Total], shared: Shared, total: Total
    ) -> Total:
        """As `reduce`, for small results that are not sums and have a `merge` method."""

    @abstractmethod
    def batches(self) -> Iterator[pa.RecordBatch]:
        """All rows in order, with few of them in this process at a time."""

    @abstractmethod
    def collect(self) -> pa.Table: ...

    @abstractmethod
    def first(self, column: str) -> pa.Array:
        """One value of the column that is not null, or none if there is none."""

    @abstractmethod
    def is_empty(self) -> bool: ...

    def check_memory(self, needs: Needs, words: int) -> None:  # noqa: B027
        """Refuse work on so many words, if the engine knows that it has no room for it."""

    def find(self, name: str, option: str) -> tuple[Path, pa.DataType]:
        """The column that `option` names, in any letter case. A dot leads into a struct."""
        whole = name.lower() in map(str.lower, self.schema.names)
        path = []
        kind = pa.struct(self.schema)
        for part in [name] if whole else name.split("."):
            fields = list(kind) if pa.types.is_struct(kind) else []
            found = [f for f in fields if f.name == part] or [
                f for f in fields if f.name.lower() == part.lower()
            ]
            if not found:
                names = [own for own in self.schema.names if not own.startswith("__")]
                raise InputError(
                    f"{option} names {name!r}, which the input lacks.{suggestion(name, names)} "
                    f"Its columns are {', '.join(names[:40])}."
                )
            path.append(found[0].name)
            kind = found[0].type
        return tuple(path), kind

    def _check_new(self, names: Iterable[str]) -> None:
        taken = set(map(str.lower, self.schema.names))
        if clashes := [name for name in names if name.lower() in taken]:
            raise InputError(
                f"The input already has a column {clashes[0]!r}, which would be added. "
                "Set --output-prefix to keep both."
            )
