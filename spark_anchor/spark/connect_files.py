"""File operations for a client of Spark Connect, which has no JVM and a disk of its own.

A plain path is on the client's disk. A URI is on storage that the server reaches: the server reads
inputs there, and also stored folders if PyArrow cannot. Only PyArrow can write, because no request
of Spark Connect makes or deletes a file of a given name.
"""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from itertools import chain
from typing import IO, Any
from urllib.parse import unquote, urlsplit

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from spark_anchor.errors import InputError
from spark_anchor.spark.failures import errors_unlogged, first_sentence
from spark_anchor.storage.files import ArrowFiles, Entry, RangedFile, scheme, unglobbed

_CHUNK_BYTES = 64 << 20  # a response may have 128 MiB at most
# Spark lists no name that starts with "_" or ".", so those that matter are asked for.
_TABLE_LOGS = ("_delta_log", ".hoodie")
Tree = int | dict[str, Any]  # a file's size, or what a folder holds


class ConnectFiles(ArrowFiles):
    """Offers what `spark.files.HadoopFiles` does."""

    def __init__(self, spark: SparkSession):
        self._spark = spark
        self._trees: dict[str, Tree | None] = {}

    def kind(self, path: str) -> str | None:
        if self._reaches(path):
            return super().kind(path)
        entry = self.entry(path)
        return entry and ("folder" if entry.size is None else "file")

    def names(self, folder: str) -> list[str]:
        if self._reaches(folder):
            return super().names(folder)
        return [entry.path.rpartition("/")[2] for entry in self.entries(folder)]

    def read(self, path: str, most: int | None = None) -> bytes:
        if self._reaches(path):
            return super().read(path, most)
        with self.open(path) as stream:
            return stream.read(-1 if most is None else most)

    def write(self, path: str, content: bytes | Iterable[bytes]) -> None:
        self.check_writable(path)
        super().write(path, content)

    def delete(self, path: str) -> None:
        self.check_writable(path)
        super().delete(path)

    def check_writable(self, path: str) -> None:
        if not self._reaches(path):
            raise InputError(
                f"Cannot write {path}: under Spark Connect this machine writes the outputs, and "
                f"PyArrow does not reach {scheme(path)}:// from here. Give a local path, s3:// or "
                "gs://, or run without Spark Connect."
            )

    def concatenate(self, start: bytes, parts: list[str], path: str) -> None:
        self.write(path, chain([start], *map(self._pieces, parts)))

    def is_shared(self, file: str) -> bool:
        """Whether the server sees the same file at this path. It must not be empty."""
        uri = self.qualified(file)
        try:
            found = self._ask(uri, "length", F.unix_seconds("modificationTime"))
        except OSError:
            return False
        if scheme(uri) != "file":
            return bool(found)
        status = os.stat(self._locate(file)[1])
        return list(map(tuple, found)) == [(status.st_size, int(status.st_mtime))]

    def spark_can_write(self, path: str) -> bool:
        """Whether the server can make `path`. Its folder is for scratch, and deleted afterwards."""
        self.write(f"{path}-seen", b"seen")
        if not self.is_shared(f"{path}-seen"):
            return False
        with suppress(OSError), _as_os_error(path):  # the server may run as another user
            self._spark.range(0).write.parquet(self.qualified(f"{path}-tried"))
            return True
        return False

    def entry(self, path: str) -> Entry | None:
        tree = self._tree(path)
        return None if tree is None else Entry(path, _size(tree))

    def entries(self, folder: str) -> list[Entry]:
        tree = self._tree(folder := folder.rstrip("/"))
        sizes = {name: _size(tree[name]) for name in tree} if isinstance(tree, dict) else {}
        if any(name.endswith(".parquet") or "=" in name for name in sizes):
            sizes |= {log: None for log in _TABLE_LOGS if self.entry(f"{folder}/{log}")}
        return [Entry(f"{folder}/{name}", size) for name, size in sorted(sizes.items())]

    def open(self, path: str) -> IO[bytes]:
        def read(start: int, count: int) -> bytes:
            return bytes(self._ask(path, F.substring("content", start + 1, count))[0][0])

        return io.BufferedReader(RangedFile(read, self.entry(path), _CHUNK_BYTES), 1 << 20)

    def _tree(self, path: str) -> Tree | None:
        """None if nothing is there. The server can only list a folder with all that is below it."""
        path = path.rstrip("/")
        if path not in self._trees:
            above, _, name = path.rpartition("/")
            known = self._trees.get(above)
            if isinstance(known, dict) and not name.startswith(("_", ".")):
                self._trees[path] = known.get(name)
            else:
                self._trees[path] = self._listed(path)
        return self._trees[path]

    def _listed(self, path: str) -> Tree | None:
        try:
            rows = self._ask(path, "path", "length")
        except FileNotFoundError:
            return None
        start = len(re.sub(r"^\w+:(//[^/]*)?", "", path)) + 1
        top: dict[str, Any] = {}
        for file, size in rows:
            *folders, name = unquote(urlsplit(file).path)[start:].split("/")
            reduce(lambda tree, folder: tree.setdefault(folder, {}), folders, top)[name] = size
        return top.get("", top)

    def _ask(self, uri: str, *columns: Any) -> list[Any]:
        """Have the server describe the files at `uri`."""
        reader = self._spark.read.option("recursiveFileLookup", True)
        with _as_os_error(uri):
            return reader.load(unglobbed(uri), "binaryFile").select(*columns).collect()

    def _pieces(self, path: str) -> Iterator[bytes]:
        system, inner = self._locate(path)
        with system.open_input_stream(inner, compression=None) as stream:
            yield from iter(lambda: stream.read(8 << 20), b"")

    def _reaches(self, path: str) -> bool:
        try:
            return scheme(path) in self.SCHEMES or bool(self._locate(path))
        except InputError:
            return False


def _size(tree: Tree) -> int | None:
    return tree if isinstance(tree, int) else None


@contextmanager
def _as_os_error(uri: str) -> Iterator[None]:
    try:
        with errors_unlogged():
            yield
    except PySparkException as error:
        kind = FileNotFoundError if "PATH_NOT_FOUND" in str(error) else OSError
        raise kind(f"{uri}: {first_sentence(error)}") from None
