"""From streams of bytes to Arrow batches, for the formats that Python parses.

Parsing gives chunks of values and a survey: the columns' types, the faults and each piece's length.
Only the whole survey tells how a chunk becomes a batch. The local engine keeps the chunks until
then. Spark parses twice, so that a fault stops the run before any heavy work, and rows are numbered
however the input is cut.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.vectors import VECTOR
from spark_anchor.errors import InputError
from spark_anchor.readers import (
    bags,
    crawls,
    delimited,
    grids,
    json_records,
    mail,
    plain,
    subtitles,
    tagged,
    typed,
    workbooks,
)
from spark_anchor.readers.records import (
    DOCUMENT,
    NUMBER,
    PLACE,
    Malformed,
    Parsed,
    Reading,
    Record,
    Rows,
)
from spark_anchor.readers.sources import Source
from spark_anchor.readers.streams import damage_named, decompressed, opened_zip, whole_lines
from spark_anchor.readers.values import as_array, find_json_paths, storable, type_of, wider
from spark_anchor.settings.inputs import InputSettings

PARSERS: dict[str, Callable[[Reading], Parsed]] = {
    **dict.fromkeys(("csv", "tsv"), delimited.parse_delimited),
    **dict.fromkeys(("json", "jsonl"), json_records.parse_json),
    **dict.fromkeys(("ldac", "libsvm"), bags.parse_pairs),
    **dict.fromkeys(bags.MATRICES, bags.parse_matrix),
    **dict.fromkeys(("ris", "wos"), tagged.parse_ris),
    "pubmed": tagged.parse_pubmed,
    "bibtex": tagged.parse_bibtex,
    "slack": json_records.parse_slack,
    "mbox": mail.parse_mbox,
    "eml": mail.parse_eml,
    "wet": crawls.parse_wet,
    "cues": subtitles.parse_cues,
    "subtitles": subtitles.parse_subtitles,
    "arrow": typed.parse_arrow,
    "stata": typed.parse_stata,
    "xls": grids.parse_xls,
    "html": grids.parse_html_table,
    "xlsx": workbooks.parse_workbook,
    "lines": plain.parse_lines,
    "files": plain.parse_file,
    "mallet": plain.parse_mallet,
}
# Their parsers need a file's bytes exactly as they are, or all at once.
READ_WHOLE = "xlsx", "xls", "html", "files", "eml", "wet", "arrow", "stata", "subtitles"
_CHUNK_ROWS = 5_000
_CHUNK_CHARACTERS = 8 << 20
_MOST_COLUMNS = 16_384  # as in Excel


class Piece(NamedTuple):
    """All of a source, or its lines that begin in a range of bytes."""

    source: int
    start: int = 0
    end: int | None = None


Streams = Iterable[tuple[Piece, IO[bytes]]]
Offsets = dict[Piece, int]  # lines before each piece


class Chunk(NamedTuple):
    pieces: list[Piece]  # of each row
    numbers: list[int]
    columns: dict[str, list[Any] | pa.Array]  # by lower-case name


@dataclass
class Survey:
    columns: dict[str, tuple[str, pa.DataType]] = field(default_factory=dict)  # by lower-case name
    faults: list[tuple[Piece, Malformed]] = field(default_factory=list)
    rejected: int = 0
    whole_sources: int = 0  # a check that none was skipped
    lengths: Offsets = field(default_factory=dict)  # lines in each piece of a source that was cut
    layouts: dict[frozenset[str], int] = field(default_factory=dict)  # header -> a source with it
    notes: dict[str, None] = field(default_factory=dict)
    tallies: Counter[str] = field(default_factory=Counter)
    entries: Counter[int] = field(default_factory=Counter)  # of each matrix
    indices: set[int] = field(default_factory=set)  # among them the lowest and the highest word

    def add(self, later: "Survey") -> None:
        """Keeps only the first fault."""
        for name, kind in later.columns.values():
            self.add_column(name, kind)
        self.faults = sorted(self.faults + later.faults, key=lambda fault: fault[0][:2])[:1]
        self.rejected += later.rejected
        self.whole_sources += later.whole_sources
        self.lengths |= later.lengths
        self.layouts = later.layouts | self.layouts
        self.notes |= later.notes
        self.tallies += later.tallies
        self.entries += later.entries
        self.indices |= later.indices

    def add_column(self, name: str, kind: pa.DataType) -> None:
        name, known = self.columns.get(name.lower(), (name, pa.null()))
        self.columns[name.lower()] = name, wider(known, kind)
        if len(self.columns) > _MOST_COLUMNS:
            raise InputError(
                f"The input has over {_MOST_COLUMNS:,} columns. It must have a record for each "
                "document, all with the same few fields."
            )

    def offsets(self) -> Offsets:
        offsets = {}
        passed = Counter[int]()
        for piece, lines in sorted(self.lengths.items()):
            offsets[piece] = passed[piece.source]
            passed[piece.source] += lines
        return offsets


@dataclass
class Plan:
    """All that is needed in order to parse, here or on an executor."""

    sources: list[Source]
    settings: InputSettings
    words: int | None = None  # the size of the vocabulary, if one is given

    def streams(self, pieces: Iterable[Piece], opened: Callable[[str], IO[bytes]]) -> Streams:
        for path, group in groupby(pieces, lambda piece: self.sources[piece.source].path):
            with damage_named(path), opened(path) as stream:
                archive = None
                for piece in group:
                    source = self.sources[piece.source]
                    if source.member:
                        archive = archive or opened_zip(stream, path)
                        yield piece, decompressed(archive.open(source.member), source.name)
                    elif piece.end is None:
                        yield piece, decompressed(stream, source.name)
                    else:
                        yield piece, whole_lines(stream, piece.start, piece.end)

    def chunks(self, streams: Streams, survey: Survey) -> Iterator[Chunk]:
        """Parse, and add to `survey`. Without --rejects, the first fault is the end."""
        records: list[tuple[Piece, int, dict]] = []
        length = 0
        for piece, item in self._records(streams, survey):
            if isinstance(item, Rows):
                if records:
                    yield _chunk(records, survey)
                    records = []
                yield _chunk_rows(piece, item, survey)
                continue
            records.append((piece, *item))
            for value in item.values.values():
                if type(value) in (str, list, dict, np.ndarray):
                    length += len(value) * (1 if type(value) is str else 32)
            if len(records) == _CHUNK_ROWS or length > _CHUNK_CHARACTERS:
                yield _chunk(records, survey)
                records = []
                length = 0
        if records:
            yield _chunk(records, survey)

    def rejects(self, survey: Survey, offsets: Offsets) -> Iterator[str]:
        """A line of JSON for each malformed record. Bytes that did not decode become \\udcXX."""
        for piece, fault in survey.faults:
            line = fault.line + offsets.get(piece, 0) if fault.line else None
            place = {"file": self.sources[piece.source].name, "line": line}
            yield json.dumps(place | {"reason": fault.reason, "record": fault.raw}) + "\n"

    def first_fault(self, survey: Survey) -> str:
        piece, (line, reason, raw, record) = survey.faults[0]
        place = self.sources[piece.source].name
        if not line:
            return f"{place}: {reason}."
        line += survey.offsets().get(piece, 0)
        place += f", record {record:,} (line {line:,})" if record else f", line {line:,}"
        return f"{place}: {reason}. It starts {raw[:60]!r}."

    def _records(self, streams: Streams, survey: Survey) -> Iterator[tuple[Piece, Record | Rows]]:
        for piece, stream in streams:
            source = self.sources[piece.source]
            names = set[str]()
            reading = Reading(source, stream, self.settings, piece.start, self.words)
            if piece.end is not None:
                survey.lengths[piece] = 0  # so that a faulty one has an offset too
            with damage_named(source.name):
                for item in PARSERS[source.format](reading):
                    if isinstance(item, Malformed):
                        survey.faults.append((piece, item))
                        survey.rejected += 1
                        if not self.settings.rejects:
                            return
                    else:
                        names.update(
                            item.values if isinstance(item, Record) else item.batch.schema.names
                        )
                        yield piece, item
            survey.whole_sources += piece.start == 0
            if piece.end is not None:
                survey.lengths[piece] = reading.lines_read
            if names and piece.start == 0:
                survey.layouts.setdefault(frozenset(map(str.lower, names)), piece.source)
            if reading.text.encoding:
                reading.note(f"encoding {reading.text.encoding}")
            if len(survey.notes) < 20:
                survey.notes |= reading.notes
            survey.tallies += reading.tallies
            survey.entries += Counter({piece.source: reading.entries})


def _chunk(records: list[tuple[Piece, int, dict]], survey: Survey) -> Chunk:
    pieces, numbers, rows = map(list, zip(*records, strict=True))
    columns: dict[str, list[Any]] = {}
    for name in dict.fromkeys(chain.from_iterable(rows)):
        others = columns.get(name.lower()) or [None] * len(rows)  # under another letter case
        values = columns[name.lower()] = list(map(dict.get, rows, [name] * len(rows), others))
        if not isinstance(values[0], np.ndarray):
            survey.add_column(name, type_of(values))
        elif len(words := np.vstack(values)[:, 0]):
            survey.indices |= {int(words.min()), int(words.max())}
    return Chunk(pieces, numbers, columns)


def _chunk_rows(piece: Piece, rows: Rows, survey: Survey) -> Chunk:
    batch = rows.batch
    for column in batch.schema:
        survey.add_column(column.name, column.type)
    columns = {name.lower(): batch[name] for name in batch.schema.names}
    return Chunk([piece] * len(batch), list(range(rows.number, rows.number + len(batch))), columns)


class Layout:
    """Makes batches of one schema from the chunks of a surveyed input."""

    def __init__(self, plan: Plan, survey: Survey, facts: pa.RecordBatch):
        """`facts` has a row for each source, which joins that source's rows."""
        format = plan.sources[0].format
        id_column = (plan.settings.id_col or "id").lower()
        self.is_matrix = format in bags.MATRICES  # whose records are numbered as its documents
        self._offsets = survey.offsets()
        self._first = 0
        self.width = 0
        self._own = {
            name: pa.string() if (key, kind) == (id_column, pa.float64()) else storable(kind)
            for key, (name, kind) in survey.columns.items()
            if (kind != pa.null() or not key.startswith("column_")) and key != DOCUMENT
        }
        self.json_paths = {
            path
            for name, kind in survey.columns.values()
            for path in find_json_paths((name,), kind)
        }
        self._facts = {n: facts[n] for n in facts.schema.names if n.lower() not in survey.columns}
        fields = self._own | {name: values.type for name, values in self._facts.items()}
        if format in bags.BAGS:
            counted = plan.sources, plan.words, survey.indices, survey.entries
            self._first, self.width = bags.numbering(*counted)
            fields[DOCUMENT] = VECTOR
        self.schema = pa.schema(fields | {NUMBER: pa.int64()})

    def batch(self, chunk: Chunk) -> pa.RecordBatch:
        nothing = [None] * len(chunk.pieces)
        made = {n: as_array(chunk.columns.get(n.lower(), nothing), t) for n, t in self._own.items()}
        before = [self._offsets[p] if p.start and not self.is_matrix else 0 for p in chunk.pieces]
        made[NUMBER] = pa.array(np.add(chunk.numbers, before), pa.int64())
        sources = pa.array([piece.source for piece in chunk.pieces])
        made |= {name: values.take(sources) for name, values in self._facts.items()}
        made[PLACE] = pc.binary_join_element_wise(made[PLACE], made[NUMBER].cast("string"), "")
        if DOCUMENT in self.schema.names:
            made[DOCUMENT] = bags.as_vectors(chunk.columns[DOCUMENT], self._first, self.width)
        return pa.RecordBatch.from_pydict(made, self.schema)
