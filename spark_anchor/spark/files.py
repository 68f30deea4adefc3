"""File operations on any file system that the session's Hadoop configuration reaches."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from spark_anchor.errors import SparkAnchorError
from spark_anchor.model.files import scheme
from spark_anchor.spark.context import spark_context

_CHUNK_BYTES = 8 << 20  # py4j holds several copies of each message in the JVM


class HadoopFiles:
    """Implements `model.files.Files`."""

    def __init__(self, spark: SparkSession):
        context: Any = spark_context(spark)
        if context is None:
            raise SparkAnchorError("Reading and writing files needs a classic Spark session.")
        self._jvm = context._jvm
        self._configuration = spark._jsparkSession.sessionState().newHadoopConf()
        self._is_local_by_default = self._configuration.get("fs.defaultFS", "file:").startswith(
            "file:"
        )

    def kind(self, path: str) -> str | None:
        with self._located(path) as (system, inner):
            if not system.exists(inner):
                return None
            return "folder" if system.getFileStatus(inner).isDirectory() else "file"

    def names(self, folder: str) -> list[str]:
        with self._located(folder) as (system, inner):
            return sorted(status.getPath().getName() for status in system.listStatus(inner))

    def read(self, path: str) -> bytes:
        with self._located(path) as (system, inner):
            size = system.getFileStatus(inner).getLen()
            read = self._jvm.org.apache.commons.io.IOUtils.readFully
            stream = system.open(inner)
            try:
                starts = range(0, size, _CHUNK_BYTES)
                return b"".join(read(stream, min(_CHUNK_BYTES, size - start)) for start in starts)
            finally:
                stream.close()

    def write(self, path: str, content: bytes) -> None:
        self.write_pieces(path, [content])

    def write_pieces(self, path: str, pieces: Iterable[bytes]) -> None:
        with self._located(path) as (system, inner):
            stream = system.create(inner, True)
        try:
            for piece in pieces:
                with self._located(path):
                    for start in range(0, len(piece), _CHUNK_BYTES):
                        stream.write(piece[start : start + _CHUNK_BYTES])
        finally:
            with self._located(path):
                stream.close()

    def delete(self, path: str) -> None:
        with self._located(path) as (system, inner):
            system.delete(inner, True)

    def sizes(self, path: str) -> list[int | None]:
        """Empty if nothing is there; else the file's size, or None for a folder."""
        with self._located(path) as (system, inner):
            return [_size(system.getFileStatus(inner))] if system.exists(inner) else []

    def listing(self, folder: str) -> list[tuple[str, int | None]]:
        with self._located(folder) as (system, inner):
            return sorted((s.getPath().getName(), _size(s)) for s in system.listStatus(inner))

    def read_range(self, path: str, start: int, count: int) -> bytes:
        with self._located(path) as (system, inner), closing(system.open(inner)) as stream:
            stream.seek(start)
            return self._jvm.org.apache.commons.io.IOUtils.readFully(stream, count)

    def make_folder(self, path: str) -> None:
        with self._located(path) as (system, inner):
            if not system.mkdirs(inner):
                raise OSError(f"{path}: cannot make this folder")

    def rename(self, path: str, new_path: str) -> None:
        with self._located(path) as (system, inner), self._located(new_path) as (_, target):
            if not system.rename(inner, target):
                raise OSError(f"{path}: cannot rename it to {new_path}")

    def concatenate(self, start: bytes, parts: list[str], path: str) -> None:
        """Write `start` and then each part. No checksum file is left: users edit such a file."""
        copy = self._jvm.org.apache.commons.io.IOUtils.copyLarge
        with self._located(path) as (system, inner), closing(system.create(inner, True)) as target:
            target.write(start)
            for part in parts:
                with self._located(part) as (_, source), closing(system.open(source)) as stream:
                    copy(stream, target)
        folder, _, name = path.rpartition("/")
        self.delete(f"{folder}/.{name}.crc")

    def overlapping(self, path: str, others: Iterable[str]) -> str | None:
        """The first of `others`, which may be globs, that is `path`, holds it or lies inside it."""

        def real(name: str) -> list[str]:
            name = self.qualified(name)
            if scheme(name) == "file":
                name = "file:" + os.path.realpath(name.removeprefix("file:"))
            return name.rstrip("/").split("/")

        def same(part: str, pattern: str) -> bool:
            return part == pattern or fnmatchcase(part, pattern)

        parts = real(path)
        return next((other for other in others if all(map(same, parts, real(other)))), None)

    def qualified(self, path: str) -> str:
        """The absolute form of a path, with its scheme, as Spark's readers and writers take it."""
        with self._located(path) as (system, inner):
            return system.makeQualified(inner).toString()

    @contextmanager
    def _located(self, path: str) -> Iterator[tuple[Any, Any]]:
        """Yield Hadoop's FileSystem and Path, and turn Java's exceptions into OSError."""
        try:
            if self._is_local_by_default and not scheme(path):
                path = os.path.abspath(path)  # the JVM does not follow os.chdir
            # Hadoop takes "%20" literally, where Path.as_uri() and PyArrow mean a space.
            inner = self._jvm.org.apache.hadoop.fs.Path(
                unquote(path) if scheme(path) == "file" else path
            )
            yield inner.getFileSystem(self._configuration), inner
        except Py4JJavaError as error:
            raise OSError(f"{path}: {error.java_exception.getMessage()}") from None
        except PySparkException as error:
            raise OSError(f"{path}: {str(error).splitlines()[0]}") from None


def _size(status: Any) -> int | None:
    return None if status.isDirectory() else status.getLen()
