"""The text records of a web crawl in WET or WARC form, by warcio."""

import codecs
from collections.abc import Iterator
from typing import Any

from spark_anchor.errors import InputError
from spark_anchor.readers.records import Malformed, Parsed, Reading, Record, library
from spark_anchor.readers.streams import as_stream, damage_named
from spark_anchor.text.decoding import BLOCK_BYTES, make_size_error
from spark_anchor.text.limits import DOCUMENT_BYTES, format_size

SIGN = r"\AWARC/\d\.\d+\s"
_COLUMNS = {
    "url": "WARC-Target-URI",
    "date": "WARC-Date",
    "language": "WARC-Identified-Content-Language",
    "record_id": "WARC-Record-ID",
}


def parse_wet(reading: Reading) -> Parsed:
    """Yield a record for each page that the crawler converted to text."""
    name = reading.source.name
    stream = as_stream(_read_blocks(reading))
    records = library("warcio.archiveiterator", "WET and WARC files").WARCIterator(stream)
    records.INC_RECORD = ""  # It would print this of a wrong length, and go on.
    number = 0
    has_pages = False
    with damage_named(name, Exception):
        for record in records:
            if record.rec_type != "conversion":
                reading.tallies[f"WARC records of type {record.rec_type!r}"] += 1
                has_pages = has_pages or record.rec_type == "response"
                continue
            number += 1
            content = record.raw_stream.read(DOCUMENT_BYTES + 1)
            records.read_to_end()
            if records.err_count or len(content) < min(record.length, DOCUMENT_BYTES + 1):
                raise InputError(
                    f"{name}, record {number:,}: its Content-Length is wrong, so the file was cut "
                    "short or saved by an editor. Get a new copy."
                )
            yield _read_page(number, record.rec_headers, content, reading)
    if has_pages and not number:
        raise InputError(
            f"{name} is a WARC file of raw pages, with no records of text. Give the crawl's WET "
            "files, or extract the text first, as trafilatura does."
        )


def _read_blocks(reading: Reading) -> Iterator[bytes]:
    """Yield the bytes without a mark at their start. warcio itself has no limit on a line."""
    block = reading.stream.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
    if b"\0" in block[:4]:
        raise InputError(f"{reading.source.name} is not in UTF-8, as WARC must be. Get a new copy.")
    line_length = 0
    while block:
        line_length = 0 if b"\n" in block else line_length + len(block)
        if line_length > DOCUMENT_BYTES:
            raise make_size_error(reading.source.name, "a line")
        yield block
        block = reading.stream.read(BLOCK_BYTES)


def _read_page(number: int, headers: Any, content: bytes, reading: Reading) -> Record | Malformed:
    values = {column: headers.get_header(header) for column, header in _COLUMNS.items()}
    place = f"record {number:,} ({values['url']!r})"
    if len(content) > DOCUMENT_BYTES:
        return Malformed(0, f"{place} is over the limit of {format_size(DOCUMENT_BYTES)}", "")
    encoding = reading.settings.encoding or "utf-8"
    try:
        return Record(number, values | {"text": content.decode(encoding).strip()})
    except UnicodeDecodeError as error:
        reason = f"in {place}, byte 0x{content[error.start]:02x} is not valid {encoding}"
        return Malformed(0, reason, content.decode(encoding, "backslashreplace"))
