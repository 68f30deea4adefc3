"""File operations on any file system that the session's Hadoop configuration reaches."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import IO, Any
from urllib.parse import unquote

import pyspark
from pyspark.sql import SparkSession

from spark_anchor.spark.connect_files import ConnectFiles
from spark_anchor.spark.context import spark_context
from spark_anchor.spark.failures import SPARK_ERRORS
from spark_anchor.storage.files import ArrowFiles, Entry, RangedFile, scheme, unglobbed

_CHUNK_BYTES = 8 << 20  # py4j holds several copies of each message in the JVM
LOCAL_SCHEMES = ("file",)
HDFS_SCHEMES = ("hdfs", "webhdfs", "swebhdfs")
_OBJECT_STORES = "s3", "s3a", "gs"


def session_files(spark: SparkSession) -> "SessionFiles":
    """Hadoop's file systems wherever this process has a JVM."""
    has_jvm = spark_context(spark) or "SPARK_LOCAL_REMOTE" in os.environ
    return HadoopFiles(spark) if has_jvm else ConnectFiles(spark)


def for_spark(path: str) -> str:
    """A plain path is local here."""
    return unglobbed(path) if scheme(path) else f"file:{unglobbed(path)}"


class HadoopFiles:
    """Implements `storage.files.Files`, and what readers and writers need beyond it."""

    def __init__(self, spark: SparkSession):
        context: Any = spark_context(spark)
        if context:
            self._configuration = spark._jsparkSession.sessionState().newHadoopConf()
        else:  # a Connect server that this process started
            context = pyspark.SparkContext._active_spark_context
            self._configuration = context._jsc.hadoopConfiguration()
        self._jvm = context._jvm
        self._gateway = context._gateway
        self._is_local_by_default = self._configuration.get("fs.defaultFS", "file:").startswith(
            "file:"
        )

    def kind(self, path: str) -> str | None:
        entry = self.entry(path)
        return entry and ("folder" if entry.size is None else "file")

    def names(self, folder: str) -> list[str]:
        with self._located(folder) as (system, inner):
            return sorted(status.getPath().getName() for status in system.listStatus(inner))

    def read(self, path: str, most: int | None = None) -> bytes:
        with self.open(path) as stream:
            return stream.read(-1 if most is None else most)

    def write(self, path: str, content: bytes | Iterable[bytes]) -> None:
        with self._located(path) as (system, inner):
            stream = system.create(inner, True)
        try:
            for piece in [content] if isinstance(content, bytes | bytearray) else content:
                with self._located(path):
                    for start in range(0, len(piece), _CHUNK_BYTES):
                        stream.write(piece[start : start + _CHUNK_BYTES])
        finally:
            with self._located(path):
                stream.close()

    def delete(self, path: str) -> None:
        with self._located(path) as (system, inner):
            system.delete(inner, True)

    def entry(self, path: str) -> Entry | None:
        with suppress(FileNotFoundError), self._located(path) as (system, inner):
            return Entry(path, _size(system.getFileStatus(inner)))
        return None

    def entries(self, folder: str) -> list[Entry]:
        with self._located(folder) as (system, inner):
            found = sorted((s.getPath().getName(), _size(s)) for s in system.listStatus(inner))
        return [Entry(f"{folder.rstrip('/')}/{name}", size) for name, size in found]

    def open(self, path: str) -> IO[bytes]:
        def read(start: int, count: int) -> bytes:
            with self._located(path) as (system, inner), closing(system.open(inner)) as stream:
                stream.seek(start)
                return self._jvm.org.apache.commons.io.IOUtils.readFully(stream, count)

        return io.BufferedReader(RangedFile(read, self.entry(path), _CHUNK_BYTES), 1 << 20)

    def move(self, path: str, new_path: str) -> None:
        hadoop = self._jvm.org.apache.hadoop.fs
        with self._located(path) as (system, inner), self._located(new_path) as (_, target):
            source = inner
            place = target
            if scheme(path) not in _OBJECT_STORES:  # where each of these steps is several requests
                system.mkdirs(target.getParent())
                source = system.resolvePath(inner)  # past the mount points of viewfs
                place = hadoop.Path(system.resolvePath(target.getParent()), target.getName())
            if source.toUri().getScheme() in LOCAL_SCHEMES:
                # This drops the checksum, since users edit such a file.
                ArrowFiles().move(source.toUri().getPath(), place.toUri().getPath())
            elif source.toUri().getScheme() in HDFS_SCHEMES:
                self._rename_over(source, place)
            elif not system.exists(target):
                is_moved = system.rename(inner, target)  # some connectors need the folder first
                if not (
                    is_moved or (system.mkdirs(target.getParent()) and system.rename(inner, target))
                ):
                    raise OSError(f"{path}: cannot rename it to {new_path}")
            else:  # an object store shows an upload only once it is closed, so a failed one is not
                with closing(system.open(inner)) as stream:
                    upload = system.create(target, True)
                    self._jvm.org.apache.commons.io.IOUtils.copyLarge(stream, upload)
                upload.close()
                system.delete(inner, False)

    def renames_at_once(self, path: str) -> bool:
        if scheme(path) in _OBJECT_STORES:
            return False
        with self._located(path) as (system, inner):
            return system.resolvePath(inner).toUri().getScheme() in LOCAL_SCHEMES + HDFS_SCHEMES

    def concatenate(self, start: bytes, parts: list[str], path: str) -> None:
        """Write `start` and then each part."""
        copy = self._jvm.org.apache.commons.io.IOUtils.copyLarge
        with self._located(path) as (system, inner), closing(system.create(inner, True)) as target:
            target.write(start)
            for part in parts:
                with self._located(part) as (_, source), closing(system.open(source)) as stream:
                    copy(stream, target)

    def is_shared(self, file: str) -> bool:
        """Whether Spark sees the same file at this path."""
        return True

    def qualified(self, path: str) -> str:
        with self._located(path) as (system, inner):
            return system.makeQualified(inner).toString()

    def _rename_over(self, source: Any, target: Any) -> None:
        """On HDFS, FileSystem.rename refuses a target that exists."""
        hadoop = self._jvm.org.apache.hadoop.fs
        options = self._gateway.new_array(hadoop.Options.Rename, 1)
        options[0] = hadoop.Options.Rename.OVERWRITE
        context = hadoop.FileContext.getFileContext(source.toUri(), self._configuration)
        context.rename(source, target, options)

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
        except SPARK_ERRORS as error:
            cause = getattr(error, "java_exception", None)
            if cause is None:
                raise OSError(f"{path}: {str(error).splitlines()[0]}") from None
            is_missing = cause.getClass().getSimpleName() == "FileNotFoundException"
            kind = FileNotFoundError if is_missing else OSError
            raise kind(f"{path}: {cause.getMessage()}") from None


SessionFiles = HadoopFiles | ConnectFiles


def _size(status: Any) -> int | None:
    return None if status.isDirectory() else status.getLen()
