"""What each kind of reader gives back."""

from dataclasses import dataclass, field

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

# Columns of our own, which are never written out.
POSITION = "__position"  # sorts rows into the order of the input
PLACE = "__place"  # the id of a row that has none
DOCUMENT = "__document"  # what is modelled, where that is no column of the input
HIDDEN = POSITION, PLACE, DOCUMENT


@dataclass(frozen=True)
class Part:
    """Rows that one reader gave, already filtered, with POSITION and PLACE."""

    frame: DataFrame
    name: str
    size: float  # in bytes; infinite if it is not known
    layouts: dict[frozenset[str], str] = field(default_factory=dict)  # columns -> a file with them
    words: int | None = None  # the size of the Vectors in DOCUMENT, for a bag-of-words file


def position(part: int, file: Column, start: Column, row: Column) -> Column:
    fields = F.lit(part), file.cast("string"), start.cast("long"), row.cast("long")
    names = "part", "file", "start", "row"
    return F.struct(*(f.alias(n) for f, n in zip(fields, names, strict=True))).alias(POSITION)
