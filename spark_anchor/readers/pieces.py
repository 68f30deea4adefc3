"""Cut the sources into pieces that can be parsed apart, and parse them."""

import io
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import groupby
from typing import IO, NamedTuple

from spark_anchor.readers.archives import decompressed, decompressor, opened_zip
from spark_anchor.readers.decoding import evident_encoding
from spark_anchor.readers.delimited import parse_delimited
from spark_anchor.readers.json_records import is_json_lines, parse_json
from spark_anchor.readers.opening import damage_named, first_bytes, whole_lines
from spark_anchor.readers.plain import parse_file, parse_lines, parse_mallet
from spark_anchor.readers.records import Parsed, Reading
from spark_anchor.readers.sources import Source
from spark_anchor.readers.storage import Storage, is_local
from spark_anchor.readers.word_counts import BAGS, parse_matrix, parse_pairs
from spark_anchor.readers.workbooks import parse_workbook
from spark_anchor.settings.inputs import InputSettings

PARSERS: dict[str, Callable[[Reading], Parsed]] = {
    "csv": parse_delimited,
    "tsv": parse_delimited,
    "json": parse_json,
    "jsonl": parse_json,
    "xlsx": parse_workbook,
    "lines": parse_lines,
    "files": parse_file,
    "mallet": parse_mallet,
    "ldac": parse_pairs,
    "libsvm": parse_pairs,
    "uci": parse_matrix,
    "mm": parse_matrix,
}
SMALL_BYTES = 16 << 20  # an input of up to this size is read by the driver, and sent along
PIECE_BYTES = 32 << 20
_OPENING_COST = 8 << 10


class Piece(NamedTuple):
    source: int
    start: int = 0
    end: int | None = None  # None for all of the source


# Open pieces, each with its content.
Streams = Iterable[tuple[Piece, IO[bytes]]]


@dataclass
class Plan:
    """All that an executor needs in order to parse."""

    sources: list[Source]
    settings: InputSettings
    words: int | None = None
    carried: dict[str, bytes] = field(default_factory=dict)  # files that the driver has read

    def streams(self, pieces: Iterable[Piece], content: IO[bytes] | None = None) -> Streams:
        """Open pieces of local or carried files, or of the one file whose `content` is given."""
        for path, group in groupby(pieces, lambda piece: self.sources[piece.source].path):
            with ExitStack() as closing, damage_named(path):
                if path in self.carried:
                    stream: IO[bytes] = io.BytesIO(self.carried[path])
                else:
                    stream = content or closing.enter_context(open(path, "rb"))
                archive = None
                for piece in group:
                    source = self.sources[piece.source]
                    if source.member:
                        archive = archive or closing.enter_context(opened_zip(stream, path))
                        with archive.open(source.member) as member:
                            yield piece, decompressed(member, source.name)
                    elif piece.end is None:
                        yield piece, decompressed(stream, source.name)
                    else:
                        yield piece, whole_lines(stream, piece.start, piece.end)

    def parse(self, piece: Piece, stream: IO[bytes]) -> tuple[Reading, Parsed]:
        source = self.sources[piece.source]
        reading = Reading(source, stream, self.settings, piece.start, self.words)

        def parsed() -> Parsed:
            with damage_named(source.name):
                yield from PARSERS[source.format](reading)

        return reading, parsed()


def is_small(sources: list[Source]) -> bool:
    sizes = {s.path: _weight(s) + (0 if is_local(s.path) else 1 << 16) for s in sources}
    return sum(sizes.values()) <= SMALL_BYTES


def has_plain_lines(start: bytes, source: Source, settings: InputSettings) -> bool:
    """Whether the byte 10 ends lines and does nothing else, as in ASCII."""
    encoding = evident_encoding(start)[0] or settings.encoding or ""
    is_wide = encoding.startswith(("utf-16", "utf-32", "iso2022", "utf-7"))
    return b"\n" in start and not (is_wide or source.member or source.format in ("xlsx", "files"))


def has_a_record_a_line(start: bytes, source: Source) -> bool:
    if source.format in ("json", "jsonl"):
        return is_json_lines(start.decode("utf-8-sig", "replace"), source.format)
    return source.format in ("lines", "mallet", *BAGS)  # a CSV cell may hold line ends


def local_tasks(storage: Storage, plan: Plan, chosen: list[int], slots: int) -> list[list[Piece]]:
    """Runs of pieces in input order, of about equal size."""
    members = {path: len(list(same)) for path, same in groupby(s.path for s in plan.sources)}
    weights = {at: _weight(plan.sources[at]) // members[plan.sources[at].path] for at in chosen}
    step = min(PIECE_BYTES, max(SMALL_BYTES // 4, -(-sum(weights.values()) // slots)))
    tasks: list[list[Piece]] = []
    room = 0
    for at, weight in weights.items():
        source = plan.sources[at]
        if source.size > step and _can_be_cut(storage, source, plan.settings):
            tasks += [[Piece(at, start, start + step)] for start in range(0, source.size, step)]
            room = 0
            continue
        if room <= 0:
            tasks.append([])
            room = step
        tasks[-1].append(Piece(at))
        room -= max(weight, _OPENING_COST)
    return tasks


def _can_be_cut(storage: Storage, source: Source, settings: InputSettings) -> bool:
    if source.member:
        return False
    with damage_named(source.name), storage.open(source.path) as stream:
        if decompressor(stream.read(10)):
            return False
    start = first_bytes(storage, source)
    return has_plain_lines(start, source, settings) and has_a_record_a_line(start, source)


def _weight(source: Source) -> int:
    is_packed = source.path.lower().endswith((".gz", ".bz2", ".xz", ".zip", ".xlsx"))
    return source.size * (4 if is_packed else 1)
