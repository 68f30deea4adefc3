"""The tags that a user gave to some rows, counted and made into categories."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.errors import InputError
from spark_anchor.topics.categories import fold_category
from spark_anchor.topics.naming import LONGEST_NAME
from spark_anchor.tuning import teaching as tuning

_SHOWN = 10  # categories in a warning


@dataclass
class TagTally:
    """How many rows have each tag, as it is written."""

    rows: Counter[str] = field(default_factory=Counter)

    def add(self, tags: pa.Array) -> None:
        """Count more rows. A null or blank tag is none."""
        for tag, count in zip(*pc.value_counts(tags.drop_null()).flatten(), strict=True):
            if tag.as_py().strip():
                self.rows[tag.as_py()] += count.as_py()
        self._check()

    def merge(self, other: "TagTally") -> None:
        """Become the tally of both."""
        self.rows.update(other.rows)
        self._check()

    def name_categories(self, known: Iterable[str] = ()) -> dict[str, str]:
        """Return each tag's category: a `known` one, or the commonest way to write that tag."""
        names = {fold_category(name): name for name in known}
        for tag in sorted(self.rows, key=lambda tag: (-self.rows[tag], tag)):
            names.setdefault(fold_category(tag), " ".join(tag.split()))
        return {tag: names[fold_category(tag)] for tag in self.rows}

    def _check(self) -> None:
        is_free_text = max(map(len, self.rows), default=0) > LONGEST_NAME
        if is_free_text or len(self.rows) > 2 * tuning.MOST_TAUGHT_TOPICS:
            raise InputError(
                f"The categories have over {tuning.MOST_TAUGHT_TOPICS:,} different values, or one "
                f"of over {LONGEST_NAME} characters. Give a column with a short tag for some rows, "
                "and nothing for the rest."
            )


def warn_of_small_categories(rows: dict[str, int]) -> list[str]:
    """Return a warning that names the categories with too few usable rows, if there are any."""
    small = [f"{name!r} ({count})" for name, count in rows.items() if count < tuning.FEWEST_TAGS]
    if not small:
        return []
    more = f" and {len(small) - _SHOWN} more" if len(small) > _SHOWN else ""
    return [
        f"These categories have fewer than {tuning.FEWEST_TAGS} tagged rows with a known word, "
        f"which is too few to learn from: {', '.join(small[:_SHOWN])}{more}. Check their spelling, "
        "or tag ten rows of each."
    ]
