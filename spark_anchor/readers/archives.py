"""Compressed files as plain streams, within the limit on their size."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from spark_anchor.errors import InputError
from spark_anchor.text.limits import ARCHIVE_BYTES, ARCHIVE_RATIO, size

BLOCK_BYTES = 1 << 20
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_READ_AHEAD = 256 << 10  # more than a decompressor takes before it needs it


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]):
        self._blocks, self._rest = blocks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(next(filter(None, self._blocks), b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count


def as_stream(blocks: Iterator[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Blocks(blocks))


def decompressor(start: bytes) -> Callable[[IO[bytes]], Any] | None:
    return next((opener for magic, opener in _OPENERS.items() if re.match(magic, start)), None)


def decompressed(stream: IO[bytes], name: str) -> IO[bytes]:
    """The content of a seekable stream. Compression is told by the first bytes, not by name."""
    opener = decompressor(stream.read(10))
    stream.seek(0)
    if opener is None:
        return stream
    # Parsing up to the limit takes minutes, so a file that starts like a bomb is measured first.
    produced = 0
    for block in _within_limit(opener(stream), stream, name):
        produced += len(block)
        if produced < ARCHIVE_RATIO * (stream.tell() - _READ_AHEAD):
            break
    stream.seek(0)
    return as_stream(_within_limit(opener(stream), stream, name))


@contextmanager
def opened_zip(stream: IO[bytes], name: str) -> Iterator[zipfile.ZipFile]:
    try:
        archive = zipfile.ZipFile(stream)
    except (*DAMAGE, ValueError, NotImplementedError) as error:
        raise damaged(name, error) from None
    with archive:
        members = archive.infolist()
        # zipfile gives no more of a member than its stated size, so that size can be trusted.
        _check_size(sum(info.file_size for info in members), stream.seek(0, io.SEEK_END), name)
        if any(info.flag_bits & 1 or info.compress_type not in (0, 8, 12, 14) for info in members):
            raise InputError(f"{name} has a password or an unusual compression. Unpack it first.")
        yield archive


def damaged(name: str, error: BaseException) -> InputError:
    reason = " ".join(str(error).split())[:200] or type(error).__name__
    return InputError(f"Cannot read {name} ({reason}). If it is damaged, get a new copy.")


def _within_limit(content: IO[bytes], packed: IO[bytes], name: str) -> Iterator[bytes]:
    produced = 0
    while block := content.read(BLOCK_BYTES):
        produced += len(block)
        _check_size(produced, packed.tell(), name)
        yield block


def _check_size(produced: int, packed: int, name: str) -> None:
    if produced > max(ARCHIVE_BYTES, ARCHIVE_RATIO * packed):
        raise InputError(
            f"{name} expands to over {size(ARCHIVE_BYTES)} and over {ARCHIVE_RATIO} times its "
            "size, which is the limit for an archive. If you trust it, unpack it first."
        )
