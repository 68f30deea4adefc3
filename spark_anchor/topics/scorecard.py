"""How the categories that rows were given compare with their tags."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypedDict

_CONFUSIONS = 5


class CategoryScore(TypedDict):
    """The figures of one category."""

    category: str
    rows: int  # that have its tag
    recall: float
    precision: float | None  # None if no row was given it


class Confusion(TypedDict):
    """So many rows with one tag were given another category."""

    category: str
    mistaken_for: str
    rows: int


class Scores(TypedDict):
    """All figures, as a summary holds them."""

    tagged_rows: int
    accuracy: float  # A row that was given no category counts as wrong.
    unsorted: float  # the share of such rows
    confused: list[Confusion]  # the commonest first
    by_category: list[CategoryScore]


@dataclass
class Scorecard:
    """The rows for each pair of a tag and the category that was given."""

    pairs: Counter[tuple[str, str | None]] = field(default_factory=Counter)

    def add(self, tags: Iterable[str | None], given: Iterable[str | None]) -> None:
        """Count more rows. Those with no tag are passed over."""
        self.pairs.update((tag, own) for tag, own in zip(tags, given, strict=True) if tag)

    def merge(self, other: "Scorecard") -> None:
        """Add the other's rows."""
        self.pairs.update(other.pairs)

    def summarize(self) -> Scores:
        """Return the figures. There must be a row."""
        tagged: Counter[str] = Counter()
        given: Counter[str | None] = Counter()
        mistakes = []
        for (tag, category), rows in self.pairs.items():
            tagged[tag] += rows
            given[category] += rows
            if category and category != tag:
                mistakes.append((-rows, tag, category))
        total = tagged.total()
        return Scores(
            tagged_rows=total,
            accuracy=round(sum(self.pairs[tag, tag] for tag in tagged) / total, 4),
            unsorted=round(given[None] / total, 4),
            confused=[
                Confusion(category=tag, mistaken_for=category, rows=-rows)
                for rows, tag, category in sorted(mistakes)[:_CONFUSIONS]
            ],
            by_category=[
                CategoryScore(
                    category=tag,
                    rows=rows,
                    recall=round(self.pairs[tag, tag] / rows, 4),
                    precision=round(self.pairs[tag, tag] / given[tag], 4) if given[tag] else None,
                )
                for tag, rows in sorted(tagged.items())
            ],
        )
