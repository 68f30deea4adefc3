"""A column of text cells as a variable: categories, or numbers."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.effects.cells import MISSING, distinct_labels, label

MOST_CATEGORIES = 1000
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?$"
_NO_NUMBER = r"(?i)^(|na|n/a|nan|null|none|\.|[+-]?inf(inity)?)$"  # as programs write it


def numbers(cells: pa.Array) -> np.ndarray:
    """NaN where a cell is no number."""
    cells = pc.ascii_trim_whitespace(cells)
    found = pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, None)
    return found.cast(pa.float64()).to_numpy(zero_copy_only=False)


def canonical(text: str) -> str:
    """Spark and Arrow write the same float differently."""
    return "" if text in ("nan", "NaN") else re.sub(r"^(-?\d+)\.0$", r"\1", text)


@dataclass
class ColumnCensus:
    """What a column holds. Its size is bounded."""

    sizes: Counter[str] = field(default_factory=Counter)  # incomplete above MOST_CATEGORIES
    sums: np.ndarray = field(default_factory=lambda: np.zeros(3))  # numbers, their sum, fractions
    word: str | None = None  # a value that is no number

    def add(self, cells: pa.Array) -> None:
        part, values = ColumnCensus(), numbers(cells)
        found = values[~np.isnan(values)]
        part.sums += len(found), found.sum(), np.count_nonzero(found % 1)
        others = pc.ascii_trim_whitespace(cells.filter(np.isnan(values)).drop_null())
        words = others.filter(pc.invert(pc.match_substring_regex(others, _NO_NUMBER)))
        part.word = label(pc.min(words)) if len(words) else None
        if not self.has_too_many:
            for entry in cells.drop_null().value_counts()[: 2 * MOST_CATEGORIES]:
                part.sizes[canonical(label(entry["values"]))] += entry["counts"].as_py()
            del part.sizes[""]
        self.merge(part)

    def merge(self, other: "ColumnCensus") -> None:
        self.sums += other.sums
        self.word = min(filter(None, [self.word, other.word]), default=None)
        if not self.has_too_many:
            self.sizes.update(other.sizes)

    @property
    def has_too_many(self) -> bool:
        return len(self.sizes) > MOST_CATEGORIES

    @property
    def is_numeric(self) -> bool:
        return self.word is None and self.sums[0] > 0

    def categories(self) -> "Categories":
        """In sort order, which for numbers is by value."""
        names = sorted(self.sizes)
        if self.is_numeric:
            values = numbers(pa.array(names, pa.string()))
            names = [names[at] for at in np.argsort(values, kind="stable")]
        return Categories(names)


@dataclass(frozen=True)
class Categories:
    names: list[str]

    def __len__(self) -> int:
        return len(self.names) + 1

    def __call__(self, cells: pa.Array) -> np.ndarray:
        """Each cell's place in `labels`."""
        found, places = distinct_labels(cells)
        place = {name: at for at, name in enumerate(self.names)}
        return np.array([place.get(canonical(name), len(place)) for name in found], int)[places]

    @property
    def labels(self) -> list[str]:
        return [*self.names, MISSING]
