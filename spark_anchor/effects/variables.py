"""A column of text cells as a variable: categories, or numbers."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.effects.cells import (
    MISSING,
    canonical,
    choose_spellings,
    distinct_labels,
    fold,
    label,
)
from spark_anchor.effects.ordering import sort_names

MOST_CATEGORIES = 1000
_MOST_SPELLINGS = 10 * MOST_CATEGORIES
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?$"
_NO_NUMBER = r"(?i)^(|na|n/a|nan|null|none|\.|[+-]?inf(inity)?)$"  # as programs write it


def numbers(cells: pa.Array) -> np.ndarray:
    """NaN where a cell is no number."""
    cells = pc.ascii_trim_whitespace(cells)
    found = pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, None)
    return found.cast(pa.float64()).to_numpy(zero_copy_only=False)


@dataclass
class ColumnCensus:
    """What a column holds. Its size is bounded."""

    sizes: Counter[str] = field(default_factory=Counter)  # by spelling, until it has too many
    sums: np.ndarray = field(default_factory=lambda: np.zeros(3))  # numbers, their sum, fractions
    word: str | None = None  # a value that is no number
    is_cut_short: bool = False  # `sizes` lacks some spellings

    def add(self, cells: pa.Array) -> None:
        part = ColumnCensus()
        values = numbers(cells)
        found = values[~np.isnan(values)]
        part.sums += len(found), found.sum(), np.count_nonzero(found % 1)
        others = pc.ascii_trim_whitespace(cells.filter(np.isnan(values)).drop_null())
        words = others.filter(pc.invert(pc.match_substring_regex(others, _NO_NUMBER)))
        part.word = label(pc.min(words)) if len(words) else None
        if not self.is_cut_short:
            entries = cells.drop_null().value_counts()
            part.is_cut_short = len(entries) > _MOST_SPELLINGS
            for entry in entries[:_MOST_SPELLINGS]:
                part.sizes[canonical(label(entry["values"]))] += entry["counts"].as_py()
            del part.sizes[""]
        self.merge(part)

    def merge(self, other: "ColumnCensus") -> None:
        self.sums += other.sums
        self.word = min(filter(None, [self.word, other.word]), default=None)
        self.is_cut_short |= other.is_cut_short or len(self.sizes) > _MOST_SPELLINGS
        if len(self.sizes) <= _MOST_SPELLINGS:
            self.sizes.update(other.sizes)

    def has_over(self, most: int) -> bool:
        """Whether it has more categories than that."""
        return self.is_cut_short or len(choose_spellings(self.sizes)) > most

    @property
    def is_numeric(self) -> bool:
        return self.word is None and self.sums[0] > 0

    def categories(self, are_periods: bool = False) -> "Categories":
        """In sort order, which for numbers is by value."""
        names = sort_names(list(choose_spellings(self.sizes).values()), naturally=are_periods)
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
        place = {fold(name): at for at, name in enumerate(self.names)}
        return np.array([place.get(fold(name), len(place)) for name in found], int)[places]

    @property
    def labels(self) -> list[str]:
        return [*self.names, MISSING]
