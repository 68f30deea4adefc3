"""List and open files from the driver: local ones directly, all others through Spark."""

import io
import os
import re
import stat
from fnmatch import fnmatchcase
from typing import IO, TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from spark_anchor.errors import InputError
from spark_anchor.storage.files import scheme, unglobbed

if TYPE_CHECKING:
    from spark_anchor.readers.sources import Source
    from spark_anchor.spark.files import SessionFiles

MOST_CARRIED = 256 << 20  # bytes of input that the driver reads and sends along


class Entry(NamedTuple):
    path: str
    size: int | None  # None for a folder


def is_local(path: str) -> bool:
    """For a path that `Storage.absolute` gave."""
    return not scheme(path)


def for_spark(path: str) -> str:
    return f"file:{unglobbed(path)}" if is_local(path) else unglobbed(path)


def too_large_to_send(name: str) -> InputError:
    return InputError(
        f"The Connect server cannot see {name} on this machine, and the input is over the "
        f"{MOST_CARRIED >> 20} MiB that can be sent to it. Give a URI that the server reaches."
    )


class Storage:
    """With no `files`, only local files can be reached."""

    def __init__(self, files: "SessionFiles | None" = None):
        self._files = files
        self._local_by_default = files is None or scheme(files.qualified("/")) == "file"
        self._shared: dict[str, bool] = {}

    def absolute(self, path: str) -> str:
        """A plain path if it is local, and otherwise a full URI."""
        if scheme(path) == "file":
            path = re.sub("^file:(//(localhost)?)?", "", unquote(path))
        elif scheme(path) or not self._local_by_default:
            return self._remote().qualified(path).rstrip("/")
        return os.path.abspath(os.path.expanduser(path)).replace(os.sep, "/")

    def entry(self, path: str) -> Entry | None:
        if not is_local(path):
            return next((Entry(path, size) for size in self._remote().sizes(path)), None)
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if stat.S_ISDIR(status.st_mode):
            return Entry(path, None)
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path} is a pipe or a device. Save its content to a file first.")
        return Entry(path, status.st_size)

    def entries(self, folder: str) -> list[Entry]:
        folder = folder.rstrip("/")
        if not is_local(folder):
            return [
                Entry(f"{folder}/{name}", size) for name, size in self._remote().listing(folder)
            ]
        entries = []
        for name in sorted(os.listdir(folder or "/")):
            path = f"{folder}/{name}"
            if os.path.isdir(path):
                entries.append(Entry(path, None))
            elif os.path.isfile(path):
                entries.append(Entry(path, os.path.getsize(path)))
            elif not os.path.exists(path):  # a broken link: opening it will fail, by name
                entries.append(Entry(path, 0))
        return entries

    def matches(self, pattern: str) -> list[Entry]:
        """The path itself if it exists; else what it matches with *, **, ?, [a-z] and {a,b}."""
        if found := self.entry(pattern):
            return [found]
        if choice := re.search(r"\{([^{}]*)\}", pattern):
            before, after = pattern[: choice.start()], pattern[choice.end() :]
            return [e for one in choice[1].split(",") for e in self.matches(before + one + after)]
        wild = re.search(r"/[^/]*[*?\[][^/]*", pattern)
        folder = wild and self.entry(pattern[: wild.start()] or "/")
        if not wild or not folder or folder.size is not None:
            return []
        return self._matches_in(folder.path, pattern[wild.start() + 1 :].split("/"))

    def is_unseen(self, source: "Source") -> bool:
        """Whether it is on a disk that Spark lacks. One file answers for its whole folder."""
        if self._files is None or not is_local(source.path):
            return False
        folder = source.folder or source.path.rpartition("/")[0]
        if not source.size or source.path.rpartition("/")[2].startswith(("_", ".")):
            return not self._files.is_shared(source.path)  # Spark lists no such file
        if folder not in self._shared:
            self._shared[folder] = self._files.is_shared(source.path)
        return not self._shared[folder]

    def reads_cheaply(self, source: "Source") -> bool:
        """False where a few bytes cost a large read: a Connect server loads the whole file."""
        is_direct = is_local(source.path) or self._remote().reads_ranges
        return is_direct or source.size <= MOST_CARRIED // 4

    def open(self, path: str) -> IO[bytes]:
        if is_local(path):
            return open(path, "rb")
        return io.BufferedReader(_RemoteFile(self._remote(), path), 1 << 20)

    def _matches_in(self, folder: str, parts: list[str]) -> list[Entry]:
        part, rest = parts[0], parts[1:]
        if part == "**" and not rest:
            return [Entry(folder, None)]
        found = self._matches_in(folder, rest) if part == "**" else []
        for entry in self.entries(folder):
            name = entry.path.rpartition("/")[2]
            if name != part and (name.startswith(".") or not fnmatchcase(name, part)):
                continue
            if not rest:
                found.append(entry)
            elif entry.size is None:
                found += self._matches_in(entry.path, parts if part == "**" else rest)
        return found

    def _remote(self) -> "SessionFiles":
        if self._files is None:
            raise OSError("only local files can be read without Spark")
        return self._files


class _RemoteFile(io.RawIOBase):
    def __init__(self, files: "SessionFiles", path: str):
        self._files, self._path, self._at = files, path, 0
        self._size = sum(filter(None, files.sizes(path)))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        count = max(0, min(len(buffer), self._size - self._at, 8 << 20))
        if count:
            buffer[:count] = self._files.read_range(self._path, self._at, count)
        self._at += count
        return count

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(min(self._size, 8 << 20)), b""))
