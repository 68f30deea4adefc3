"""What every parser takes and gives."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib import import_module
from typing import IO, Any, NamedTuple

import pyarrow as pa

from spark_anchor.errors import InputError
from spark_anchor.readers.sources import Source
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.text.decoding import BLOCK_BYTES, Text
from spark_anchor.text.limits import FILE_BYTES, format_size


class Record(NamedTuple):
    number: int  # from 1 in its piece: the line, or the row of a table or an array
    values: dict[str, Any]


class Rows(NamedTuple):
    """Many records at once, from a format whose columns have types."""

    number: int  # of the first
    batch: pa.RecordBatch


class Malformed(NamedTuple):
    line: int  # from 1 in its piece; 0 for a whole file
    reason: str
    raw: str
    record: int | None = None  # where records are not lines


Parsed = Iterator[Record | Rows | Malformed]

# Columns of our own, which are never written out.
SOURCE, NUMBER = "__source", "__number"  # of a row's file, and of the row in it
POSITION = "__position"  # on Spark, sorts rows into the order of the input
PLACE = "__place"  # the id of a row that has none
DOCUMENT = "__document"  # what is modelled, where that is no column of the input
TYPED_CELLS = "__typed_cells"  # of a sheet's row: JSON of a TypedCell by lower-case column name
HIDDEN = SOURCE, NUMBER, POSITION, PLACE, DOCUMENT, TYPED_CELLS


class TypedCell(NamedTuple):
    """A number, date or truth value. It is read as text, and written to a sheet as it was."""

    text: str
    value: bool | int | float  # as in Excel, a date or a time is a number of days
    number_format: str


@dataclass
class Reading:
    """One piece of one source: all of it, or a range of whole lines."""

    source: Source
    stream: IO[bytes]
    settings: InputSettings
    start: int = 0  # in bytes
    words: int | None = None  # the size of the vocabulary, if one is given
    lines_read: int = 0
    entries: int = 0  # of a sparse matrix, to check against its header
    notes: dict[str, None] = field(default_factory=dict)  # what was detected, in order
    tallies: Counter[str] = field(default_factory=Counter)  # what was passed over

    def __post_init__(self) -> None:
        encoding = self.settings.encoding or self.source.encoding
        self.text = Text(self.stream, self.source.name, encoding)

    def note(self, finding: str) -> None:
        self.notes[finding] = None

    def check_size(self, bytes_read: int) -> None:
        """Refuse a file that is past the limit of its format."""
        source = self.source
        if max(source.size, bytes_read) > (most := FILE_BYTES[source.format]):
            raise InputError(
                f"{source.name} is over the limit of {format_size(most)} for one {source.format} "
                "file. Split it into several."
            )

    def read_whole(self) -> bytes:
        """Return all the bytes, for a library that cannot take a stream."""
        content = bytearray()
        while block := self.stream.read(BLOCK_BYTES):
            content += block
            self.check_size(len(content))
        return bytes(content)

    def filled_lines(
        self, lines: Iterable[str] | None = None, first: int = 1
    ) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, numbered from `first`, and without their ends."""
        for number, line in enumerate(self.text.read_lines() if lines is None else lines, first):
            self.lines_read = number
            if line.strip("\ufeff\x1a").strip():  # what joined files and DOS leave behind
                yield number, line.rstrip("\r\n").lstrip("\ufeff")
            else:
                self.tallies["blank lines"] += 1


class MissingExtra(InputError):
    """No fault of one record, so it is never set aside."""


def library(module: str, what: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise MissingExtra(
            f'To read {what}, install the formats extra: `pip install "spark-anchor[formats]"`, '
            'or `pip install ".[formats]"` in a clone.'
        ) from None


def distinct_names(names: Iterable[str]) -> list[str]:
    """Column names that are not empty, and differ in more than letter case, as Spark needs."""
    distinct: dict[str, str] = {}
    for position, written in enumerate(names, 1):
        name = first = written.strip() or f"column_{position}"
        count = 1
        while name.lower() in distinct:
            count += 1
            name = f"{first}_{count}"
        distinct[name.lower()] = name
    return list(distinct.values())
