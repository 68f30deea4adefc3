"""Open sources for their parsers."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from spark_anchor.readers.archives import (
    BLOCK_BYTES,
    DAMAGE,
    as_stream,
    damaged,
    decompressed,
    opened_zip,
)
from spark_anchor.readers.sources import Source
from spark_anchor.readers.storage import Storage
from spark_anchor.text.limits import DOCUMENT_BYTES


@contextmanager
def opened(storage: Storage, source: Source) -> Iterator[IO[bytes]]:
    """The whole content of one source, decompressed."""
    with damage_named(source.name), ExitStack() as closing:
        stream = closing.enter_context(storage.open(source.path))
        if source.member:
            archive = closing.enter_context(opened_zip(stream, source.path))
            stream = closing.enter_context(archive.open(source.member))
        yield decompressed(stream, source.name)


def first_bytes(storage: Storage, source: Source) -> bytes:
    with opened(storage, source) as stream:
        return stream.read(256 << 10)


@contextmanager
def damage_named(name: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise damaged(name, error) from None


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
