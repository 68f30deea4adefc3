"""From bytes to lines of text, in an encoding that is given or detected."""

import codecs
import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO

from spark_anchor.errors import InputError
from spark_anchor.readers.archives import BLOCK_BYTES
from spark_anchor.text.limits import DOCUMENT_BYTES, size

# The longer marks first: that of UTF-16 begins that of UTF-32.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_SAMPLE_BYTES = 64 << 10
_UNDECODED = re.compile("[\udc00-\udcff]")
_LETTERS = "A-Za-zÀ-ÖØ-öø-ÿŠšŽžŒœŸ"
# What other encodings look like when they are read as cp1252: whole words of accented letters,
# symbols and capitals inside words, and bytes that it does not define.
_NOT_WESTERN = re.compile(
    rf"[À-ÿ][^\x00-\x7f]{{2,}}[À-ÿ]|(?<=[a-z])[À-ÖØ-ÞŠŽŒŸ]|[\ufffdƒ‡ˆ‰]"
    rf"|(?<=[{_LETTERS}])[^\x00-\x7f{_LETTERS}’‘“”–—…\xa0\xad·´•«»®™°](?=[{_LETTERS}])"
)
_TELLTALE_PAIRS = ("ìø", "ýð")  # Czech and Turkish, whose letters fall on letters of cp1252
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def _keep_as_surrogates(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(__name__, _keep_as_surrogates)


def evident_encoding(start: bytes) -> tuple[str | None, int]:
    """The encoding that a byte-order mark or the zeros of UTF-16 show, and the mark's length."""
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding, len(mark)
    even, odd = start[0:4096:2].count(0), start[1:4096:2].count(0)
    if max(even, odd) > max(1, 10 * min(even, odd), min(len(start), 4096) // 20):
        return "utf-16-le" if odd > even else "utf-16-be", 0
    return None, 0


def is_binary(start: bytes) -> bool:
    sample = start[:4096]
    controls = len(re.findall(rb"[\x00-\x07\x0e-\x19\x1c\x1d]", sample))
    many = controls > max(2, len(sample) // 25) and not evident_encoding(start)[0]
    return many or start.startswith((b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff"))


class Text:
    """The characters of a stream. Bytes that do not decode are kept, for `fault` to find."""

    def __init__(
        self, stream: IO[bytes], name: str, encoding: str | None, note: Callable[[str], None]
    ):
        self._stream, self._name, self._note = stream, name, note
        self._encoding = encoding
        self._has_faults = False

    def blocks(self) -> Iterator[str]:
        block = self._stream.read(BLOCK_BYTES)
        evident, mark = evident_encoding(block)
        if mark or self._encoding in (None, "utf-16"):
            self._encoding = evident or self._encoding
        if self._encoding in ("utf-16", "utf-32"):
            self._encoding += "-le"
        if is_binary(block) and not (self._encoding or "").startswith(("utf-16", "utf-32")):
            raise InputError(f"{self._name} is not a text file. Convert it, or leave it out.")
        block = block[mark:]
        while self._encoding is None and block.isascii():  # nothing to decide yet
            if not block:
                return
            yield block.decode("ascii")
            block = self._stream.read(BLOCK_BYTES)
        block += self._stream.read(_SAMPLE_BYTES)
        self._encoding = self._encoding or _guess(block, self._name)
        self._note(f"encoding {self._encoding}")
        decoder = codecs.getincrementaldecoder(self._encoding)(__name__)
        for part in chain([block], iter(lambda: self._stream.read(BLOCK_BYTES), b""), [b""]):
            text = decoder.decode(part, final=not part)
            self._has_faults = self._has_faults or bool(_UNDECODED.search(text))
            yield text

    def lines(self, blocks: Iterator[str] | None = None, *, any_end: bool = False) -> Iterator[str]:
        """Lines with their ends. A lone CR ends one if `any_end`, or if most lines end so."""
        pending: list[str] = []
        for position, block in enumerate(self.blocks() if blocks is None else blocks):
            any_end = any_end or (position == 0 and block.count("\r") > 2 * block.count("\n") + 1)
            any_end = any_end or (position == 0 and "\r" in block[:-1] and "\n" not in block)
            # A CR at the very end may be half of a CRLF.
            end = max(block.rfind("\n"), block.rfind("\r", 0, -1) if any_end else -1) + 1
            if end:
                whole = "".join([*pending, block[:end]])
                pending = []
                if any_end and whole.count("\r") > whole.count("\r\n"):
                    yield from _LINE.findall(whole)
                else:
                    yield from [line + "\n" for line in whole.split("\n")[:-1]]
            pending.append(block[end:])
            if sum(map(len, pending)) > DOCUMENT_BYTES:
                raise too_large(self._name, "a line")
        rest = "".join(pending)
        yield from _LINE.findall(rest) if any_end else filter(None, [rest])

    def fault(self, text: str) -> str | None:
        """Why a piece of this text is not what the file's writer meant, if it is not."""
        if self._has_faults and (found := _UNDECODED.search(text)):
            return (
                f"byte 0x{ord(found[0]) - 0xDC00:02x} is not valid {self._encoding} (if the whole "
                "file has another encoding, name it with --encoding)"
            )
        return None


def too_large(name: str, what: str) -> InputError:
    return InputError(
        f"{name} has {what} over the limit of {size(DOCUMENT_BYTES)} for one document. Split it "
        "into smaller documents, or check --format."
    )


def _guess(block: bytes, name: str) -> str:
    first = re.search(rb"[\x80-\xff]", block)
    assert first
    start = max(0, first.start() - 100)
    sample = block[start : start + _SAMPLE_BYTES]
    as_utf8 = codecs.getincrementaldecoder("utf-8")(__name__).decode(
        sample, final=len(sample) < _SAMPLE_BYTES
    )
    invalid = len(_UNDECODED.findall(as_utf8))
    if len(re.findall(r"[^\x00-\x7f]", as_utf8)) >= 2 * invalid:
        return "utf-8"

    # Detectors often take cp1252 for a neighbour, so it is tested for itself first.
    western = sample.decode("cp1252", "replace")
    few = len(re.findall(r"[^\x00-\x7f]", western)) / 20
    strange = sum(map(len, _NOT_WESTERN.findall(western)))
    foreign = any(min(map(western.count, pair)) > max(few / 2, 2) for pair in _TELLTALE_PAIRS)
    if strange <= 2 * few and not foreign:
        return "cp1252"

    from charset_normalizer import from_bytes

    whole_lines = sample[: sample.rfind(b"\n") + 1] or sample
    found = [match.encoding for match in from_bytes(whole_lines)][:3]
    likely = f" It may be {' or '.join(found)}." if found else ""
    raise InputError(
        f"{name} is not UTF-8, UTF-16 or cp1252.{likely} Name its encoding with --encoding."
    )
