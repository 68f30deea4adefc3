"""One document a line, one a file, and MALLET's lines of id, label and text."""

import io
import re

from spark_anchor.errors import InputError
from spark_anchor.readers.office import pdf_text, word_text
from spark_anchor.readers.records import Malformed, MissingExtra, Parsed, Reading, Record
from spark_anchor.text.decoding import Text, make_size_error
from spark_anchor.text.limits import DOCUMENT_BYTES


def parse_lines(reading: Reading) -> Parsed:
    for number, line in reading.filled_lines():
        fault = reading.text.find_fault(line)
        yield Malformed(number, fault, line) if fault else Record(number, {"text": line})


def parse_file(reading: Reading) -> Parsed:
    """Text, Word or PDF. Here a file is one record, which can be set aside."""
    name = reading.source.name
    try:
        is_known_large = not reading.source.member and reading.source.size > DOCUMENT_BYTES
        content = b"" if is_known_large else reading.stream.read(DOCUMENT_BYTES + 1)
        if is_known_large or len(content) > DOCUMENT_BYTES:
            raise make_size_error(name, "a size")
        if content.startswith(b"%PDF-"):
            text = pdf_text(content, name)
        elif content.startswith(b"PK\x03\x04") and b"word/" in content:
            text = word_text(content, name)
        else:
            reading.text = Text(io.BytesIO(content), name, reading.text.encoding)
            text = "".join(reading.text.read_blocks())
    except MissingExtra:
        raise
    except InputError as error:
        yield Malformed(
            0, str(error).removeprefix(name).replace(f"read {name}", "read it").strip(" ."), ""
        )
        return
    fault = reading.text.find_fault(text)
    yield Malformed(0, fault, text) if fault else Record(1, {"id": name, "text": text})


def parse_mallet(reading: Reading) -> Parsed:
    for number, line in reading.filled_lines():
        # Tabs let a label hold spaces; MALLET itself also takes spaces and commas.
        cells = line.split("\t", 2)
        if len(cells) < 3:
            cells = re.split(r"[\s,]+", line.lstrip(), maxsplit=2)
        if fault := reading.text.find_fault(line):
            yield Malformed(number, fault, line)
        elif len(cells) < 2:
            yield Malformed(number, "an id, a label and a text are expected", line)
        else:
            text = cells[2] if len(cells) > 2 else ""
            yield Record(number, {"id": cells[0], "label": cells[1], "text": text})
