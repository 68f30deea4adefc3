"""Put each row into one of the largest groups, or into a remainder."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.frequencies import CELLS, PartialSums, SummedFrequencies, count_buckets
from spark_anchor.dataset.base import Batches, Dataset
from spark_anchor.effects.cells import MISSING, canonical, choose_spellings, distinct_labels, fold
from spark_anchor.effects.ordering import sort_names
from spark_anchor.effects.variables import numbers

MOST_GROUPS = 50
REMAINDERS = "(other groups)", MISSING


@dataclass(frozen=True)
class Groups:
    names: list[str]  # in the order of `compare`, whose baseline is the first

    def __len__(self) -> int:
        return len(self.labels)

    def __call__(self, cells: pa.Array) -> np.ndarray:
        """Each cell's place in `labels`."""
        found, places = distinct_labels(cells)
        size = len(self.names)
        place = {fold(name): n for n, name in enumerate(self.names)} | {"": size + 1}
        return np.array([place.get(fold(name), size) for name in found], np.int64)[places]

    @property
    def labels(self) -> list[str]:
        return [*self.names, *REMAINDERS]


def find_largest_groups(rows: Dataset) -> Groups:
    """Return the largest groups of the column "group"."""
    buckets = count_buckets(rows)
    cells = rows.select(["group"]).map(_count_rows, CELLS, buckets).cache()
    try:
        with SummedFrequencies(cells, buckets, MOST_GROUPS) as sizes:
            largest = sizes.top["word"].to_pylist()
    finally:
        cells.release()
    spellings = rows.select(["group"]).merge(_count_spellings, set(largest), _Spellings())
    chosen = choose_spellings(spellings)
    names = sort_names([chosen[name] for name in largest], naturally=False)
    values = numbers(pa.array(names, pa.string()))
    if not np.isnan(values).any():
        names = [names[place] for place in np.argsort(values, kind="stable")]
    return Groups(names)


class _Spellings(Counter[str]):
    def merge(self, other: "_Spellings") -> None:
        self.update(other)


def _count_spellings(batches: Batches, wanted: set[str]) -> _Spellings:
    spellings = _Spellings()
    for batch in batches:
        found, places = distinct_labels(batch["group"])
        for name, size in zip(found, np.bincount(places).tolist(), strict=True):
            if fold(name) in wanted:
                spellings[canonical(name)] += size
    return spellings


def _count_rows(batches: Batches, buckets: int) -> Batches:
    sums = PartialSums(buckets)
    for batch in batches:
        found, places = distinct_labels(batch["group"])
        sizes = np.bincount(places, minlength=len(found))
        folded = pa.array([fold(name) for name in found], pa.large_string())
        table = pa.table({"word": folded, "df": sizes})
        yield from sums.add(table.filter(pc.not_equal(table["word"], "")), len(batch))
    yield from sums.flush()
