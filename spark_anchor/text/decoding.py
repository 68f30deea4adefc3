"""From bytes to lines of text, in an encoding that is given or that chardet names."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

from spark_anchor.errors import InputError
from spark_anchor.text.foreign import explain_foreign
from spark_anchor.text.limits import DOCUMENT_BYTES, format_size

BLOCK_BYTES = 1 << 20
# One bad byte among those that chardet sees rules the true encoding out. So it sees no more than
# it needs, and a bad byte further on is a fault of its own record.
_EVIDENCE_BYTES = 8 << 10
_SURE_CONTINUATION_BYTES = 16
_ASCII = bytes(range(0x80))
_UNDECODED = re.compile("[\udc00-\udcff]")
_CONTROL_CODE = re.compile("[\x00-\x07\x0e-\x19\x1c\x1d]")


def _keep_as_surrogates(error: UnicodeError) -> tuple[str, int]:
    """Keep bad bytes as "surrogateescape" does, which does not serve UTF-16."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(__name__, _keep_as_surrogates)


def detect_encoding(sample: bytes) -> str | None:
    """Return a sample's encoding, or None for ASCII, which leaves the rest of a file open."""
    if sample.isascii() and b"\0" not in sample:
        return None
    if _is_plainly_utf8(sample):
        return "utf-8"
    import chardet  # With its models, this takes 0.2 s.

    plain = len(sample) - len(sample.lstrip(_ASCII))
    found = chardet.detect(sample, max_bytes=plain + _EVIDENCE_BYTES, prefer_superset=True)
    return codecs.lookup(found["encoding"] or "utf-8").name


def _is_plainly_utf8(sample: bytes) -> bool:
    """Say whether a sample is valid UTF-8 with no mark, and has enough to rule chance out."""
    if b"\0" in sample or sample.startswith(codecs.BOM_UTF8):
        return False
    try:
        text, used = codecs.utf_8_decode(sample, "strict", False)  # It may end inside a character.
    except UnicodeDecodeError:
        return False
    return used - len(text) >= _SURE_CONTINUATION_BYTES


def decode_file(content: bytes, name: str) -> str:
    """Return the text of a small file."""
    text = Text(io.BytesIO(content), name)
    whole = "".join(text.read_blocks())
    if text.find_fault(whole):
        raise InputError(f"{name} is not valid {text.encoding}. Save it again as UTF-8.")
    return whole


class Text:
    """The characters of a stream. Bytes that do not decode are kept, for `find_fault`."""

    def __init__(self, stream: IO[bytes], name: str, encoding: str | None = None):
        self._stream = stream
        self._name = name
        self.encoding = encoding
        self._has_faults = False

    def read_blocks(self) -> Iterator[str]:
        """Yield the text in blocks of about a megabyte."""
        decoder = None
        is_first = True
        while True:
            block = self._stream.read(BLOCK_BYTES)
            if is_first and (foreign := explain_foreign(block)):
                raise InputError(f"{self._name} {foreign}")
            if self.encoding is None and not block.isascii():  # a few bytes tell too little
                block += self._stream.read(64 << 10)
            if decoder is None and (encoding := self.encoding or detect_encoding(block)):
                if encoding in ("utf-16", "utf-32") and b"\xfe" not in block[:4]:  # no mark
                    encoding += "-le"
                self.encoding = encoding
                decoder = codecs.getincrementaldecoder(encoding)(__name__)
            text = decoder.decode(block, final=not block) if decoder else block.decode("ascii")
            if is_first and _is_binary(block, text[:4096]):
                raise InputError(f"{self._name} is not a text file. Convert it, or leave it out.")
            self._has_faults = self._has_faults or bool(decoder and _UNDECODED.search(text))
            yield text.removeprefix("\ufeff") if is_first else text
            if not block:
                return
            is_first = False

    def read_lines(
        self, blocks: Iterator[str] | None = None, *, any_end: bool = False
    ) -> Iterator[str]:
        """Yield lines with their ends. A lone CR ends one if `any_end`, or if most end so."""
        return chain.from_iterable(self.read_line_blocks(blocks, any_end=any_end))

    def read_line_blocks(
        self, blocks: Iterator[str] | None = None, *, any_end: bool = False
    ) -> Iterator[list[str]]:
        """Yield the same lines as `read_lines`, in a list for each block."""
        pending: list[str] = []
        for position, block in enumerate(self.read_blocks() if blocks is None else blocks):
            if position == 0 and block.count("\r", 0, -1) > 2 * block.count("\n"):
                any_end = True
            # A CR at the very end may be half of a CRLF.
            if end := max(block.rfind("\n"), block.rfind("\r", 0, -1) if any_end else -1) + 1:
                yield list(io.StringIO("".join([*pending, block[:end]]), "" if any_end else "\n"))
                pending = []
            pending.append(block[end:])
            if sum(map(len, pending)) > DOCUMENT_BYTES:
                raise make_size_error(self._name, "a line")
        yield list(io.StringIO("".join(pending), "" if any_end else "\n"))

    def find_fault(self, text: str) -> str | None:
        """Say why a piece of this text is not what the file's writer meant, if it is not."""
        if self._has_faults and (found := _UNDECODED.search(text)):
            return (
                f"byte 0x{ord(found[0]) - 0xDC00:02x} is not valid {self.encoding} (if the whole "
                "file has another encoding, name it with --encoding)"
            )
        return None


def make_size_error(name: str, what: str) -> InputError:
    """Return the error for a part of a file that is too large to be one document."""
    return InputError(
        f"{name} has {what} over the limit of {format_size(DOCUMENT_BYTES)} for one document. "
        "Split it into smaller documents, or check --format."
    )


def _is_binary(block: bytes, start: str) -> bool:
    many = len(_CONTROL_CODE.findall(start)) > max(2, len(start) // 25)
    return many or block.startswith((b"%PDF-", b"PK\x03\x04"))
