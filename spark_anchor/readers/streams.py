"""Files as plain streams of bytes: unpacked, within the limit on their size."""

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

import pyarrow as pa

from spark_anchor.errors import InputError
from spark_anchor.text.decoding import BLOCK_BYTES
from spark_anchor.text.limits import ARCHIVE_BYTES, ARCHIVE_RATIO, DOCUMENT_BYTES, format_size


def _open_zstd(stream: IO[bytes]) -> pa.NativeFile:
    # PyArrow closes what it reads from, so it gets a stream of its own.
    packed = as_stream(iter(lambda: stream.read(64 << 10), b""))
    return pa.CompressedInputStream(packed, "zstd")


PACKED_SUFFIXES = ".gz", ".bz2", ".xz", ".zst", ".zstd"
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    # pzstd starts with a frame that is to be skipped.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _open_zstd,
}
_READ_AHEAD = 256 << 10  # more than a decompressor takes before it needs it


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]):
        self._blocks = blocks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(filter(None, self._blocks), b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count] = self._rest[:count]
        self._rest = self._rest[count:]
        return count


def as_stream(blocks: Iterator[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Blocks(blocks))


def decompressed(stream: IO[bytes], name: str) -> IO[bytes]:
    """The content of a seekable stream. Compression is told by the first bytes, not by name."""
    start = stream.read(10)
    stream.seek(0)
    opener = next((opener for magic, opener in _OPENERS.items() if re.match(magic, start)), None)
    if opener is None:
        return stream

    def blocks() -> Iterator[bytes]:
        stream.seek(0)
        content = opener(stream)
        produced = 0
        while block := content.read(BLOCK_BYTES):
            produced += len(block)
            check_expansion(produced, stream.tell(), name)
            yield block

    # Parsing up to the limit takes minutes, so a file that starts like a bomb is measured first.
    for count, _ in enumerate(blocks(), 1):
        if count * BLOCK_BYTES < ARCHIVE_RATIO * (stream.tell() - _READ_AHEAD):
            break
    return as_stream(blocks())


def opened_zip(stream: IO[bytes], name: str) -> zipfile.ZipFile:
    with damage_named(name, ValueError, NotImplementedError):
        archive = zipfile.ZipFile(stream)
    members = archive.infolist()
    # zipfile gives no more of a member than its stated size, so that size can be trusted.
    check_expansion(sum(info.file_size for info in members), stream.seek(0, io.SEEK_END), name)
    if any(info.flag_bits & 1 or info.compress_type not in (0, 8, 12, 14) for info in members):
        raise InputError(f"{name} has a password or an unusual compression. Unpack it first.")
    return archive


def whole_lines(stream: IO[bytes], start: int, end: int) -> IO[bytes]:
    """The lines that begin from byte `start` to before `end`."""

    def blocks() -> Iterator[bytes]:
        stream.seek(max(0, start - 1))
        block = b"\n"
        while start and (block := stream.readline(BLOCK_BYTES)) and not block.endswith(b"\n"):
            pass
        while stream.tell() < end and (block := stream.read(min(BLOCK_BYTES, end - stream.tell()))):
            yield block
        if block and not block.endswith(b"\n"):
            yield stream.readline(4 * DOCUMENT_BYTES + 1)  # if that is not all, it is refused

    return as_stream(blocks())


@contextmanager
def damage_named(name: str, *more: type[Exception]) -> Iterator[None]:
    """Explain what a damaged file raises. `more` are the errors of the library that reads it."""
    kinds: tuple[type[Exception], ...] = (*_DAMAGE, *more)
    try:
        yield
    except InputError:
        raise
    except kinds as error:
        if "Frame requires too much memory" in str(error):
            raise InputError(
                f"{name} was packed with a zstd window over the limit of 128 MiB. Pack it anew: "
                "`zstd -dc --long=31 OLD.zst | zstd -o NEW.zst`."
            ) from None
        why = " ".join(repr(str(error))[1:-1].split())[:200] or type(error).__name__
        raise InputError(f"Cannot read {name} ({why}). If it is damaged, get a new copy.") from None


def check_expansion(produced: int, packed: int, name: str) -> None:
    """Refuse a file whose `packed` bytes have given too many."""
    if produced > max(ARCHIVE_BYTES, ARCHIVE_RATIO * packed):
        raise InputError(
            f"{name} expands to over {format_size(ARCHIVE_BYTES)} and over {ARCHIVE_RATIO} times "
            "its size, which is the limit for an archive. If you trust it, unpack it first."
        )
