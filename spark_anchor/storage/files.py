"""The few file operations that storage needs, and their implementation without a JVM."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from fnmatch import fnmatchcase
from typing import Protocol
from urllib.parse import quote, unquote, urlsplit

import pyarrow as pa
import pyarrow.fs

from spark_anchor.errors import InputError


class Files(Protocol):
    """Paths are plain paths or URIs, joined with "/". Failures raise OSError."""

    def kind(self, path: str) -> str | None:
        """Return "file", "folder", or None if nothing is there."""

    def names(self, folder: str) -> list[str]: ...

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


@contextmanager
def explained(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{failure} ({error}). Check the path and its permissions.") from None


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
        try:
            return pa.fs.FileSystem.from_uri(re.sub("^s3a:", "s3:", path).replace(" ", "%20"))
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                f"Cannot reach {path} without Spark ({error}). "
                "Use AnchorLDAModel, which reads and writes any Hadoop file system."
            ) from None
