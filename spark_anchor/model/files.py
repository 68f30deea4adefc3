"""The few file operations that storage needs, and their implementation without a JVM."""

import os
from contextlib import suppress
from typing import Protocol
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.fs

from spark_anchor.errors import InputError


class Files(Protocol):
    """Paths are plain paths or URIs, joined with "/". Failures raise OSError."""

    def kind(self, path: str) -> str | None:
        """Return "file", "folder", or None if nothing is there."""

    def names(self, folder: str) -> list[str]: ...

    def read(self, path: str) -> bytes: ...

    def write(self, path: str, content: bytes) -> None:
        """Create or replace a file, and the folders above it."""

    def delete(self, path: str) -> None:
        """Remove a file or a whole folder, if it is there."""


def scheme(path: str) -> str:
    """The scheme of a URI, or "" for a plain path. One letter is a Windows drive."""
    found = urlsplit(path).scheme if ":/" in path else ""
    return found if len(found) > 1 else ""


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

    def read(self, path: str) -> bytes:
        system, inner = self._locate(path)
        with system.open_input_stream(inner, compression=None) as stream:
            return stream.read()

    def write(self, path: str, content: bytes) -> None:
        system, inner = self._locate(path)
        system.create_dir(inner.rpartition("/")[0] or "/")
        self._drop_checksum(system, inner)
        with system.open_output_stream(inner, compression=None) as stream:
            stream.write(content)

    def delete(self, path: str) -> None:
        system, inner = self._locate(path)
        kind = self.kind(path)
        if kind == "folder":
            system.delete_dir(inner)
        elif kind == "file":
            system.delete_file(inner)
            self._drop_checksum(system, inner)

    @staticmethod
    def _drop_checksum(system: pa.fs.FileSystem, inner: str) -> None:
        # Hadoop keeps a checksum beside each local file, and a stale one fails Spark's next read.
        folder, _, name = inner.rpartition("/")
        with suppress(FileNotFoundError):
            system.delete_file(f"{folder}/.{name}.crc")

    @staticmethod
    def _locate(path: str) -> tuple[pa.fs.FileSystem, str]:
        if not scheme(path):
            return pa.fs.LocalFileSystem(), os.path.abspath(path).replace(os.sep, "/")
        try:
            return pa.fs.FileSystem.from_uri(path.replace(" ", "%20"))
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                f"Cannot reach {path} without Spark ({error}). "
                "Use AnchorLDAModel, which reads and writes any Hadoop file system."
            ) from None
