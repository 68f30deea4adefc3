"""Plain text: one document a line, one a file, and MALLET's lines of id, label and text."""

import re

from spark_anchor.errors import InputError
from spark_anchor.readers.records import Malformed, Parsed, Reading, Record
from spark_anchor.text.decoding import too_large
from spark_anchor.text.limits import DOCUMENT_BYTES


def parse_lines(reading: Reading) -> Parsed:
    for number, line in reading.filled_lines():
        fault = reading.text.fault(line)
        yield Malformed(number, fault, line) if fault else Record(number, {"text": line})


def parse_file(reading: Reading) -> Parsed:
    name, blocks, length = reading.source.name, [], 0
    try:
        for block in reading.text.blocks():
            blocks.append(block)
            length += len(block)
            if length > DOCUMENT_BYTES:
                raise too_large(name, "a text")
    except InputError as error:  # here a file is one record, which can be set aside
        yield Malformed(0, str(error).removeprefix(name).strip(" ."), "")
        return
    text = "".join(blocks)
    fault = reading.text.fault(text)
    yield Malformed(0, fault, text) if fault else Record(1, {"id": name, "text": text})


def parse_mallet(reading: Reading) -> Parsed:
    for number, line in reading.filled_lines():
        # Tabs let a label hold spaces; MALLET itself also takes spaces and commas.
        cells = line.split("\t", 2)
        if len(cells) < 3:
            cells = re.split(r"[\s,]+", line.lstrip(), maxsplit=2)
        if fault := reading.text.fault(line):
            yield Malformed(number, fault, line)
        elif len(cells) < 2:
            yield Malformed(number, "an id, a label and a text are expected", line)
        else:
            text = cells[2] if len(cells) > 2 else ""
            yield Record(number, {"id": cells[0], "label": cells[1], "text": text})
