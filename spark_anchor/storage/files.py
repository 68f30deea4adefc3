"""The few file operations that storage needs, and their implementation without a JVM."""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import IO, Any, NamedTuple, Protocol, TypeVar
from urllib.parse import quote, unquote, urlencode, urlsplit

import pyarrow as pa
import pyarrow.fs

from spark_anchor.errors import InputError

FULL_DISK = "The disk is full: free some space, or write to another."


class Entry(NamedTuple):
    path: str
    size: int | None  # None for a folder


class Files(Protocol):
    """Paths are plain paths or URIs, joined with "/". Failures raise OSError."""

    def kind(self, path: str) -> str | None:
        """Return "file", "folder", or None if nothing is there."""

    def names(self, folder: str) -> list[str]: ...

    def entry(self, path: str) -> Entry | None:
        """This and the next two serve inputs, which under Spark Connect the server reaches."""

    def entries(self, folder: str) -> list[Entry]:
        """In the order of their names."""

    def open(self, path: str) -> IO[bytes]:
        """A seekable stream."""

    def read(self, path: str, most: int | None = None) -> bytes:
        """The whole file, or its first `most` bytes."""

    def write(self, path: str, content: bytes | Iterable[bytes]) -> None:
        """Create or replace a file, and the folders above it."""

    def delete(self, path: str) -> None:
        """Remove a file or a whole folder, if it is there."""

    def move(self, path: str, new_path: str) -> None:
        """A file replaces any that is there, in one step. A folder needs `renames_at_once`."""

    def renames_at_once(self, path: str) -> bool:
        """False on an object store, where to rename is to copy and delete."""

    def qualified(self, path: str) -> str:
        """The absolute form of a path, with its scheme, as Spark's readers and writers take it."""


_files_for: ContextVar[Callable[[str], Files] | None] = ContextVar("files_for", default=None)


def current_files() -> Callable[[str], Files]:
    return _files_for.get() or (lambda path: ArrowFiles())


def files_for(path: str) -> Files:
    """The way to reach a path: PyArrow, unless the caller is inside `reaching`."""
    return current_files()(path)


def read_file(path: str) -> bytes:
    return files_for(path).read(path)


@contextmanager
def reaching(chosen: Callable[[str], Files]) -> Iterator[None]:
    token = _files_for.set(chosen)
    try:
        yield
    finally:
        _files_for.reset(token)


def scheme(path: str) -> str:
    """The scheme of a URI, or "" for a plain path. One letter is a Windows drive."""
    found = urlsplit(path).scheme if ":/" in path else ""
    return found if len(found) > 1 else ""


def unglobbed(path: str) -> str:
    """Spark takes every path as a glob, so that a[1].csv would read a1.csv."""
    return re.sub(r"[\\\[\]{}*?]", r"\\\g<0>", path)


def local_path(files: Files, path: str) -> str | None:
    """The plain path without links, if it is on this machine's disk."""
    uri = files.qualified(path)
    if scheme(uri) != "file":
        return None
    return os.path.realpath(re.sub(r"^file:(/(?=\w:))?", "", uri)).replace(os.sep, "/")


def resolved(files: Files, path: str) -> str:
    """The absolute form of a path, without links, as `files` takes it."""
    local = local_path(files, path)
    if local is None:
        return files.qualified(path).rstrip("/")
    return f"file:/{quote(local.lstrip('/'), '/:')}" if scheme(path) else local


def overlapping(
    files: Files, path: str, others: Iterable[str], *, may_lie_inside: bool = False
) -> str | None:
    """The first of `others`, which may be globs, that is `path`, lies inside it or holds it."""

    def levels(name: str) -> list[str]:
        with suppress(OSError):  # such as the address of a database
            name = local_path(files, name) or files.qualified(name)
        return name.rstrip("/").split("/")

    def same(level: str, pattern: str) -> bool:
        return level == pattern or fnmatchcase(level, pattern)

    own = levels(path)
    for other in others:
        theirs = levels(other)
        if all(map(same, own, theirs)) and not (may_lie_inside and len(own) > len(theirs)):
            return other
    return None


Item = TypeVar("Item")
Reply = TypeVar("Reply")


def at_once(request: Callable[[Item], Reply], items: list[Item]) -> list[Reply]:
    """A request to remote storage mostly waits, so many are made at a time."""
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(request, items))


@contextmanager
def explained(failure: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        reason = " ".join(str(error).split())
        fix = FULL_DISK if is_full_disk(reason) else "Check the path and its permissions."
        raise InputError(f"{failure} ({reason}). {fix}") from None


def is_full_disk(message: str) -> bool:
    """Told by the words, since Java and PyArrow pass on no error number."""
    return bool(re.search(r"No space left on device|[Qq]uota.{0,200}[Ee]xceeded", message))


class RangedFile(io.RawIOBase):
    """A file that is read by asking for (start, count) bytes, and never for more than `most`."""

    def __init__(self, read: Callable[[int, int], bytes], entry: Entry | None, most: int):
        if entry is None:
            raise FileNotFoundError("there is no such file")
        self._read = read
        self._size = entry.size or 0
        self._most = most
        self._at = 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        if count := max(0, min(len(buffer), self._size - self._at, self._most)):
            buffer[:count] = self._read(self._at, count)
        self._at += count
        return count

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(min(self._size, self._most)), b""))


@lru_cache(maxsize=16)
def _file_system(root: str, settings: frozenset, _process: int) -> tuple[pa.fs.FileSystem, str]:
    """Kept, since making one looks up the credentials and the bucket's region."""
    named = dict(settings)
    endpoint = named.get("AWS_ENDPOINT_URL_S3") or named.get("AWS_ENDPOINT_URL")
    is_own = root.startswith("s3:") and endpoint  # then Amazon is not asked about the bucket
    query = "?" + urlencode({"endpoint_override": endpoint}) if is_own else ""
    return pa.fs.FileSystem.from_uri(f"{root}/{query}")


class ArrowFiles:
    """Local files and the object stores that PyArrow reaches."""

    SCHEMES = ("", "file", "s3", "gs")

    def kind(self, path: str) -> str | None:
        system, inner = self._locate(path)
        kinds = {pa.fs.FileType.File: "file", pa.fs.FileType.Directory: "folder"}
        return kinds.get(system.get_file_info(inner).type)

    def names(self, folder: str) -> list[str]:
        system, inner = self._locate(folder)
        return sorted(info.base_name for info in system.get_file_info(pa.fs.FileSelector(inner)))

    def entry(self, path: str) -> Entry | None:
        if not scheme(path):  # PyArrow takes no name that is not UTF-8
            if os.path.isfile(path):
                return Entry(path, os.path.getsize(path))
            return Entry(path, None) if os.path.isdir(path) else None
        system, inner = self._locate(path)
        info = system.get_file_info(inner)
        return None if info.type == pa.fs.FileType.NotFound else Entry(path, info.size)

    def entries(self, folder: str) -> list[Entry]:
        folder = folder.rstrip("/")
        if not scheme(folder):
            paths = (f"{folder}/{name}" for name in sorted(os.listdir(folder or "/")))
            # A broken link stays, so that opening it fails by name. Pipes and devices do not.
            found = (self.entry(p) if os.path.exists(p) else Entry(p, 0) for p in paths)
            return list(filter(None, found))
        system, inner = self._locate(folder)
        infos = sorted(system.get_file_info(pa.fs.FileSelector(inner)), key=lambda one: one.path)
        return [Entry(f"{folder}/{info.base_name}", info.size) for info in infos]

    def open(self, path: str) -> IO[bytes]:
        if not scheme(path):
            return open(path, "rb")
        system, inner = self._locate(path)
        return io.BufferedReader(system.open_input_file(inner), 1 << 20)

    def read(self, path: str, most: int | None = None) -> bytes:
        system, inner = self._locate(path)
        with system.open_input_stream(inner, compression=None) as stream:
            return stream.read(most)

    def write(self, path: str, content: bytes | Iterable[bytes]) -> None:
        system, inner = self._prepared(path)
        with system.open_output_stream(inner, compression=None) as stream:
            for piece in [content] if isinstance(content, bytes | bytearray) else content:
                stream.write(piece)

    def delete(self, path: str) -> None:
        system, inner = self._locate(path)
        kind = self.kind(path)
        if kind == "folder":
            system.delete_dir(inner)
        elif kind == "file":
            system.delete_file(inner)
            if scheme(path) in ("", "file"):
                self._drop_checksum(system, inner)

    def move(self, path: str, new_path: str) -> None:
        system, target = self._prepared(new_path)
        system.move(self._locate(path)[1], target)

    def renames_at_once(self, path: str) -> bool:
        return scheme(path) in ("", "file")

    def qualified(self, path: str) -> str:
        if scheme(path) not in ("", "file"):
            return path
        return "file:/" + self._locate(path)[1].lstrip("/")

    def _prepared(self, path: str) -> tuple[pa.fs.FileSystem, str]:
        system, inner = self._locate(path)
        # An object store has no folders, and keys that are limited to a prefix may not ask for any.
        if scheme(path) not in ("s3", "s3a", "gs"):
            system.create_dir(inner.rpartition("/")[0] or "/")
            self._drop_checksum(system, inner)
        return system, inner

    @staticmethod
    def _drop_checksum(system: pa.fs.FileSystem, inner: str) -> None:
        # Hadoop keeps a checksum beside each local file, and a stale one fails Spark's next read.
        folder, _, name = inner.rpartition("/")
        with suppress(FileNotFoundError):
            system.delete_file(f"{folder}/.{name}.crc")

    @staticmethod
    def _locate(path: str) -> tuple[pa.fs.FileSystem, str]:
        if scheme(path) in ("", "file"):
            if scheme(path):
                path = re.sub(r"^file:(//(localhost)?)?(/(?=\w:))?", "", unquote(path))
            return pa.fs.LocalFileSystem(), os.path.abspath(path).replace(os.sep, "/")
        # As in Hadoop, what follows the host is taken literally: # and %3A are part of a key.
        root, key = re.findall(r"(?s)^([^:]+:(?://[^/]*)?)(.*)", re.sub("^s3a:", "s3:", path))[0]
        try:
            settings = frozenset(pair for pair in os.environ.items() if pair[0].startswith("AWS_"))
            system, bucket = _file_system(root, settings, os.getpid())
            return system, "/".join([bucket.rstrip("/"), *filter(None, key.split("/"))])
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                f"Cannot reach {path} without Spark ({error}). "
                "Use AnchorLDAModel, which reads and writes any Hadoop file system."
            ) from None
