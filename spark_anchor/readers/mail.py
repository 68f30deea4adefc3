"""Mailboxes and single messages, by the standard `email` package."""

import codecs
import email
import email.policy
import re
from contextlib import suppress
from itertools import chain
from typing import IO, Any

from spark_anchor.readers.records import Malformed, Parsed, Reading, Record
from spark_anchor.readers.replies import remove_quotations, write_as_plain
from spark_anchor.readers.streams import as_stream
from spark_anchor.readers.tagged import MAIL_START, parse_records
from spark_anchor.text.decoding import BLOCK_BYTES, Text, decode_file, detect_encoding
from spark_anchor.text.limits import DOCUMENT_BYTES, MAIL_CONTAINERS, format_size

_HEADERS = "date", "from", "to", "cc", "subject", "message-id", "in-reply-to"
_MARKS = codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
_UNNAMED = None, "us-ascii", "unknown-8bit"
# The package leaves a body encoded if white space follows the name of its encoding.
_PADDED_ENCODING = re.compile(rb"(?im)^(content-transfer-encoding:[ \t]*[\w-]+)[ \t]+")
_CONTAINER = re.compile(rb"(?im)^content-type:\s*(multipart|message)/")


def parse_mbox(reading: Reading) -> Parsed:
    """Yield a record for each message of a mailbox."""

    def read_fields(lines: list[str]) -> dict[str, Any]:
        content = re.sub(r"(?m)^>(>*From )", r"\1", "\n".join(lines[1:]))
        return _read_message(content.encode("latin-1"), reading.source.name)

    # Each message names its own encoding, so the bytes pass through unchanged.
    text = Text(_without_mark(reading), reading.source.name, "latin-1")
    return parse_records(reading, text, MAIL_START, read_fields)


def parse_eml(reading: Reading) -> Parsed:
    """Yield the one message of a file. It is one record, which can be set aside."""
    name = reading.source.name
    content = _without_mark(reading).read(DOCUMENT_BYTES + 1)
    try:
        if len(content) > DOCUMENT_BYTES:
            raise ValueError(f"it is over the limit of {format_size(DOCUMENT_BYTES)} for a message")
        content = content.lstrip()
        if not re.match(rb"From |[!-9;-~]+:", content):
            raise ValueError("it does not start with the headers of a message")
        values = _read_message(content, name)
    except Exception as error:  # the package raises many kinds
        yield Malformed(0, repr(str(error))[1:-1][:200].rstrip(".") or "it is damaged", "")
    else:
        yield Record(1, {"id": name} | values)


def _without_mark(reading: Reading) -> IO[bytes]:
    """Return the bytes, in UTF-8 if an editor has saved them with a mark or as UTF-16."""
    start = reading.stream.read(4)
    rest = iter(lambda: reading.stream.read(BLOCK_BYTES), b"")
    stream = as_stream(chain([start], rest))
    if not start.startswith(_MARKS) and b"\0" not in start:
        return stream
    blocks = Text(stream, reading.source.name).read_blocks()
    return as_stream(block.encode(errors="replace") for block in blocks)


def _read_message(content: bytes, name: str) -> dict[str, Any]:
    if len(_CONTAINER.findall(content)) > MAIL_CONTAINERS:
        raise ValueError(f"it has over the limit of {MAIL_CONTAINERS} parts that hold others")
    content = _PADDED_ENCODING.sub(rb"\1", content)
    message: Any = email.message_from_bytes(content, policy=email.policy.default)
    values = {key.replace("-", "_"): message[key] and str(message[key]) for key in _HEADERS}
    part = message.get_body(("plain", "html"))
    if part is None:
        return values | {"text": None, "body": None}
    body = re.sub(r"\r\n?", "\n", _decode_part(part, name)).strip()
    plain = write_as_plain(body) if part.get_content_subtype() == "html" else body
    return values | {"text": remove_quotations(plain), "body": body}


def _decode_part(part: Any, name: str) -> str:
    """Many messages name no encoding, or a wrong one. Then it is detected, as for a file."""
    content = part.get_payload(decode=True)
    with suppress(UnicodeError, LookupError):
        return content.decode(part.get_content_charset() or "ascii")
    if part.get_content_charset() in _UNNAMED:
        return decode_file(content, name)
    return content.decode(detect_encoding(content) or "ascii", "replace")
