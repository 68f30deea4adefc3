"""The two passes over parsed input, neither of which needs Spark.

The first finds the columns, the faults and each piece's length, so that a fault stops the run
before any heavy work, and rows are numbered however the input is cut. The second gives the rows.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa

from spark_anchor.errors import InputError
from spark_anchor.readers.pieces import Piece, Plan, Streams
from spark_anchor.readers.records import Malformed, Record
from spark_anchor.readers.values import as_array, storable, type_of, wider
from spark_anchor.readers.word_counts import BAGS

SOURCE, NUMBER = "__source", "__number"
_BATCH_ROWS, _BATCH_CHARACTERS = 5_000, 8 << 20
_MOST_COLUMNS = 16_384  # as in Excel

Offsets = dict[tuple[int, int], int]  # (source, start) -> lines before that piece


class Fault(NamedTuple):
    source: int
    start: int
    malformed: Malformed


@dataclass
class Survey:
    columns: dict[str, tuple[str, pa.DataType]] = field(default_factory=dict)  # by lower-case name
    records: int = 0
    rejected: int = 0
    first_fault: Fault | None = None
    whole_sources: int = 0  # a check that none was skipped
    lengths: Offsets = field(default_factory=dict)  # lines in each piece of a source that was cut
    layouts: dict[frozenset[str], int] = field(default_factory=dict)  # header -> a source with it
    notes: dict[str, None] = field(default_factory=dict)
    tallies: Counter[str] = field(default_factory=Counter)
    entries: Counter[int] = field(default_factory=Counter)  # by source
    indices: set[int] = field(default_factory=set)  # the lowest and the highest word

    def add(self, later: "Survey") -> None:
        for name, kind in later.columns.values():
            self.add_column(name, kind)
        self.records += later.records
        self.rejected += later.rejected
        self.note_fault(later.first_fault)
        self.whole_sources += later.whole_sources
        self.lengths |= later.lengths
        self.layouts = later.layouts | self.layouts
        self.notes |= later.notes
        self.tallies += later.tallies
        self.entries += later.entries
        self.indices |= later.indices

    def note_fault(self, fault: Fault | None) -> None:
        faults = filter(None, [self.first_fault, fault])
        self.first_fault = min(faults, key=lambda one: one[:2], default=None)

    def add_column(self, name: str, kind: pa.DataType) -> None:
        name, known = self.columns.get(name.lower(), (name, pa.null()))
        self.columns[name.lower()] = name, wider(known, kind)
        if len(self.columns) > _MOST_COLUMNS:
            raise InputError(
                f"The input has over {_MOST_COLUMNS:,} columns. It must have a record for each "
                "document, all with the same few fields."
            )

    def offsets(self) -> Offsets:
        offsets, passed = {}, Counter[int]()
        for (source, start), lines in sorted(self.lengths.items()):
            offsets[source, start] = passed[source]
            passed[source] += lines
        return offsets

    def schema(self, id_column: str) -> pa.Schema:
        fields = []
        for key, (name, kind) in self.columns.items():
            if key == id_column.lower() and kind == pa.float64():
                kind = pa.string()
            if kind != pa.null() or not key.startswith("column_"):  # no name and no value
                fields.append((name, storable(kind)))
        return pa.schema(fields)


def take_survey(plan: Plan, streams: Streams) -> Survey:
    survey = Survey()

    def sound_records() -> Iterator[tuple[Piece, Record]]:
        for piece, stream in streams:
            reading, parsed = plan.parse(piece, stream)
            names: set[str] = set()
            for item in parsed:
                if isinstance(item, Record):
                    names.update(item.values)
                    yield piece, item
                    continue
                survey.rejected += 1
                fault = Fault(piece.source, piece.start, item._replace(raw=item.raw[:100]))
                survey.note_fault(fault)
                if not plan.settings.rejects:
                    return
            survey.whole_sources += piece.start == 0
            if piece.end is not None:
                survey.lengths[piece.source, piece.start] = reading.lines_read
            if names and piece.start == 0:
                survey.layouts.setdefault(frozenset(map(str.lower, names)), piece.source)
            if len(survey.notes) < 20:
                survey.notes |= reading.notes
            survey.tallies += reading.tallies
            survey.entries += Counter({piece.source: reading.entries})

    for batch in _batches(sound_records()):
        rows = [record.values for _, record in batch]
        survey.records += len(rows)
        is_bags = plan.sources[batch[0][0].source].format in BAGS
        for name in dict.fromkeys(chain.from_iterable(rows)):
            survey.add_column(
                name, type_of([row.get(name) for row in rows[: 1 if is_bags else None]])
            )
        if is_bags and (indices := [index for row in rows for index in row["indices"]]):
            survey.indices |= {min(indices), max(indices)}
    return survey


def rows_of(
    plan: Plan, streams: Streams, schema: pa.Schema, offsets: Offsets
) -> Iterator[pa.RecordBatch]:
    """Batches with the columns of `schema`, and then each row's source and number."""

    def records() -> Iterator[tuple[Piece, Record]]:
        for piece, stream in streams:
            for item in plan.parse(piece, stream)[1]:
                if isinstance(item, Record):
                    yield piece, item
                elif not plan.settings.rejects:
                    name = plan.sources[piece.source].name
                    raise InputError(f"{name} changed while it was read. Run again.")

    for batch in _batches(records()):
        columns: dict[str, list[Any]] = {}
        rows = [record.values for _, record in batch]
        for name in dict.fromkeys(chain.from_iterable(rows)):
            others = columns.get(name.lower()) or [None] * len(rows)
            columns[name.lower()] = list(map(dict.get, rows, [name] * len(rows), others))
        arrays = [as_array(columns.get(f.name.lower(), [None] * len(rows)), f.type) for f in schema]
        sources = pa.array([piece.source for piece, _ in batch], pa.int64())
        numbers = pa.array(
            [offsets.get(p[:2], 0) + record.number for p, record in batch], pa.int64()
        )
        yield pa.RecordBatch.from_arrays(
            [*arrays, sources, numbers], [*schema.names, SOURCE, NUMBER]
        )


def rejects_of(plan: Plan, streams: Streams, offsets: Offsets) -> Iterator[str]:
    """A line of JSON for each malformed record. Bytes that did not decode become \\udcXX."""
    for piece, stream in streams:
        for item in plan.parse(piece, stream)[1]:
            if isinstance(item, Malformed):
                line = item.line + offsets.get(piece[:2], 0) if item.line else None
                place = {"file": plan.sources[piece.source].name, "line": line}
                yield json.dumps(place | {"reason": item.reason, "record": item.raw}) + "\n"


def described(plan: Plan, survey: Survey) -> str:
    """Where the first fault is, and what is wrong."""
    assert survey.first_fault
    source, start, (line, reason, raw, record) = survey.first_fault
    place = plan.sources[source].name
    if not line:
        return f"{place}: {reason}."
    # A faulty piece has no length of its own, but all before it do.
    line += sum(n for (at, begin), n in survey.lengths.items() if at == source and begin < start)
    place += f", record {record:,} (line {line:,})" if record else f", line {line:,}"
    return f"{place}: {reason}. It starts {raw[:60]!r}."


def _batches(records: Iterator[tuple[Piece, Record]]) -> Iterator[list[tuple[Piece, Record]]]:
    batch, length = [], 0
    for pair in records:
        batch.append(pair)
        for value in pair[1].values.values():
            if type(value) is str:
                length += len(value)
            elif type(value) in (list, dict):
                length += 32 * len(value)
        if len(batch) == _BATCH_ROWS or length > _BATCH_CHARACTERS:
            yield batch
            batch, length = [], 0
    if batch:
        yield batch
