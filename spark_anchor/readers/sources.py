"""From the paths that a user gives to the files that they mean."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from spark_anchor.errors import InputError, suggestion
from spark_anchor.readers.streams import PACKED_SUFFIXES, damage_named, decompressed, opened_zip
from spark_anchor.readers.table_folders import (
    DATA_FILE,
    refuse_packed_table,
    refuse_parts_of_tables,
    table_format,
)
from spark_anchor.storage.files import ArrowFiles, Entry, Files, scheme

# What operating systems, editors and Hadoop leave beside data. Other names that start with
# "_" or "." are read, though Spark would skip them.
_LITTER = re.compile(
    r"_SUCCESS|_SPARK_ANCHOR|_(common_)?metadata|_(started|committed)_.*|_temporary|__MACOSX"
    r"|_spark_metadata|\..*\.(crc|swp)|\._.*|\.DS_Store|\.git.*|\.~lock.*|~\$.*|.*\._COPYING_"
    r"|Thumbs\.db|desktop\.ini|.*_\$folder\$"
)


@dataclass(slots=True)
class Source:
    """A file, a member of a zip archive, or the folder of a table with its own log."""

    path: str
    size: int  # a member has an equal share of its archive's
    origin: int  # which of the user's inputs gave it
    in_folder: bool = False
    member: str | None = None
    folder: str = ""  # the outermost folder that it was found in
    name: str = ""  # relative to what all inputs share; in ids and messages
    format: str = ""
    encoding: str | None = None  # that of its start, for the pieces of a file that is cut
    shape: tuple[int, int, int] | None = None  # a sparse matrix's rows, columns and entries
    columns: dict[str, str] | None = None  # what its place in an export says, such as its split
    is_about_export: bool = False  # it describes an export, and is known to hold no documents

    @property
    def file_name(self) -> str:
        return (self.member or self.path).rpartition("/")[2]

    @property
    def weight(self) -> int:
        """Roughly its size when it is unpacked."""
        is_packed = self.path.lower().endswith((*PACKED_SUFFIXES, ".zip"))
        return self.size * (4 if is_packed or self.format in ("xlsx", "parquet", "orc") else 1)

    @property
    def partition(self) -> dict[str, str | None]:
        """The key=value folders right above the file."""
        folders = reversed(self.path.split("/")[:-1])
        pairs = [part.split("=", 1) for part in takewhile(re.compile(r"\w+=").match, folders)]
        return {
            key: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for key, value in reversed(pairs)
        }


class Storage:
    """Reaches local files directly, and all others by `files`. A plain path is a local one."""

    def __init__(self, files: Files):
        self.files = files
        self._is_local_by_default = scheme(files.qualified("/")) == "file"

    def absolute(self, path: str) -> str:
        if scheme(path) == "file":
            path = re.sub("^file:(//(localhost)?)?", "", unquote(path))
        elif scheme(path) or not self._is_local_by_default:
            return self.files.qualified(path).rstrip("/")
        return os.path.abspath(os.path.expanduser(path)).replace(os.sep, "/")

    def of(self, path: str) -> Files:
        return self.files if scheme(path) else ArrowFiles()

    def entry(self, path: str) -> Entry | None:
        entry = self.of(path).entry(path)
        if entry is None and os.path.exists(path):
            raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
        return entry

    def entries(self, folder: str) -> list[Entry]:
        return self.of(folder).entries(folder)

    def matches(self, pattern: str) -> list[Entry]:
        """The path itself if it exists; else what it matches with *, **, ?, [a-z] and {a,b}."""
        if found := self.entry(pattern):
            return [found]
        if choice := re.search(r"\{([^{}]*)\}", pattern):
            before = pattern[: choice.start()]
            after = pattern[choice.end() :]
            return [e for one in choice[1].split(",") for e in self.matches(before + one + after)]
        return _globbed(self, pattern) if re.search(r"[*?\[]", pattern) else []

    def open(self, path: str) -> IO[bytes]:
        return self.of(path).open(path)

    @contextmanager
    def opened(self, source: Source) -> Iterator[IO[bytes]]:
        """The whole content of one source, unpacked."""
        with damage_named(source.name), self.open(source.path) as stream:
            if source.member:
                stream = opened_zip(stream, source.path).open(source.member)
            yield decompressed(stream, source.name)

    def first_bytes(self, source: Source, count: int = 256 << 10) -> bytes:
        with self.opened(source) as stream:
            return stream.read(count)


def _globbed(storage: Storage, pattern: str) -> list[Entry]:
    from fsspec import AbstractFileSystem

    class Listing(AbstractFileSystem):
        cachable = False

        def ls(self, path: str, *_: Any, **__: Any) -> list[dict[str, Any]]:
            return [
                {"name": e.path, "size": e.size, "type": "directory" if e.size is None else "file"}
                for e in storage.entries(path)
                if (name := e.path.rpartition("/")[2])[0] != "." or f"/{name}" in pattern
            ]

        def info(self, path: str, **_: Any) -> dict[str, Any]:
            return {"name": path, "size": None, "type": "directory"}

    return [Entry(path, it["size"]) for path, it in Listing().glob(pattern, detail=True).items()]


def partition_columns(sources: list[Source]) -> dict[str, pa.Array]:
    """Each key=value folder's value for each source.

    Beside Parquet and ORC it has the type that Spark gives it. Beside text, whose cells stay as
    they are written, it is a number only if nothing is lost by that.
    """
    partitions = [source.partition | (source.columns or {}) for source in sources]
    columns = {}
    for key in dict.fromkeys(key for partition in partitions for key in partition):
        texts = columns[key] = pa.array([one.get(key) for one in partitions], pa.string())
        is_typed = sources[0].format in ("parquet", "orc")
        for kind in ("int32", "int64", "double", "date32") if is_typed else ("int64",):
            with suppress(pa.ArrowInvalid):
                if is_typed or texts.cast(kind).cast("string") == texts:
                    columns[key] = texts.cast(kind)
                    break
    return columns


def _missing(storage: Storage, given: str) -> InputError:
    folder, _, name = storage.absolute(given).rpartition("/")
    try:
        hint = suggestion(name, [e.path.rpartition("/")[2] for e in storage.entries(folder)])
    except OSError:
        hint = ""
    if not hint and re.fullmatch(r"\w+(\.\w+){0,2}", given):
        hint = " Check the path, or add --format table if it names a table of the catalog."
    problem = "matches no file" if re.search(r"[*?]", given) else "does not exist"
    return InputError(f"The input {given} {problem}.{hint or ' Check the path.'}")


def list_sources(storage: Storage, inputs: list[str]) -> list[Source]:
    """In the order given, and by name within a folder. A file that comes twice is read once."""
    sources: dict[tuple[str, str | None], Source] = {}
    roots = []
    for origin, given in enumerate(inputs):
        try:
            path = storage.absolute(given)
            entries = storage.matches(path)
            if not entries:
                raise _missing(storage, given)
            if entries[0].path != path:
                entries = [entry for entry in entries if not _is_litter(entry)]
                roots.append(re.sub(r"/[^/]*[*?\[{].*", "", path))
            else:
                roots.append(path if entries[0].size is None else path.rpartition("/")[0])
            found = []
            for entry in entries:
                for source in _within(storage, entry, origin, ()):
                    source.folder = entry.path if entry.size is None else ""
                    found.append(source)
            refuse_parts_of_tables(storage.of, _bare_data(found))
        except OSError as error:
            raise InputError(f"Cannot read {given} ({error}). Check the path.") from None
        if not found:
            raise InputError(f"The input {given} holds no files. Check the path.")
        for source in found:
            sources.setdefault((source.path, source.member), source)

    levels = zip(*(root.split("/") for root in roots), strict=False)
    shared = len("/".join(same[0] for same in takewhile(lambda on: len(set(on)) == 1, levels)))
    one_archive = len({source.path for source in sources.values()}) == 1
    for source in sources.values():
        name = source.path[shared:].lstrip("/") or source.file_name
        if source.member:
            name = source.member if one_archive else f"{name}/{source.member}"
        source.name = name.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return list(sources.values())


def _bare_data(sources: list[Source]) -> Iterator[str]:
    """Yield the files that could be a table's data. One stands for each remote folder."""
    folders = set()
    for source in sources:
        if source.format or not DATA_FILE.fullmatch(source.file_name):
            continue
        if not scheme(source.path):
            yield os.path.realpath(source.path)  # a link may lead into a table
        elif not source.folder or source.folder not in folders:
            folders.add(source.folder)
            yield source.path


def _within(
    storage: Storage, entry: Entry, origin: int, above: tuple[str, ...]
) -> Iterator[Source]:
    if entry.size is None:
        real = entry.path if scheme(entry.path) else os.path.realpath(entry.path)
        if real in above:  # a link to a folder that is already being read
            return
        entries = storage.entries(entry.path)
        folders = [inner.path.rpartition("/")[2] for inner in entries if inner.size is None]
        if table := table_format(storage.of(entry.path), entry.path, folders):
            yield Source(entry.path, 0, origin, format=table)
            return
        for inner in entries:
            if not _is_litter(inner):
                yield from _within(storage, inner, origin, (*above, real))
    elif entry.path.lower().endswith(".zip"):
        with storage.open(entry.path) as stream:
            names = sorted(n for n in opened_zip(stream, entry.path).namelist() if n[-1:] != "/")
        refuse_packed_table(entry.path, names)
        names = [name for name in names if not any(map(_LITTER.fullmatch, name.split("/")))]
        for name in names:
            yield Source(entry.path, entry.size // len(names), origin, len(names) > 1, name)
    else:
        yield Source(entry.path, entry.size, origin, bool(above))


def _is_litter(entry: Entry) -> bool:
    name = entry.path.rpartition("/")[2]
    return bool(_LITTER.fullmatch(name)) or (entry.size is None and name.startswith("."))
