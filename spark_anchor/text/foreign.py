"""Name the formats that are not read, so that a refusal can give the way out."""

import re
from typing import NamedTuple


class Foreign(NamedTuple):
    signature: bytes  # a pattern for the first bytes
    name: str
    way_out: str


_AS_TABLE = "Export its rows as Parquet or CSV."
_AS_SHEET = "Save it as .xlsx or CSV."
_AS_DOCUMENT = "Save it as .docx, PDF or plain text."
_UNPACK = "Unpack it first."
_OPEN_DOCUMENT = rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis\.opendocument\."
_FORMATS = (
    Foreign(_OPEN_DOCUMENT + b"spreadsheet", "an OpenDocument spreadsheet", _AS_SHEET),
    Foreign(_OPEN_DOCUMENT, "an OpenDocument file", _AS_DOCUMENT),
    Foreign(rb"PK\x03\x04.{26}mimetypeapplication/epub", "an EPUB book", _AS_DOCUMENT),
    Foreign(rb"PK\x03\x04.*ppt/", "a PowerPoint file", "Save it as PDF."),
    Foreign(rb"PK\x03\x04.*xl/workbook\.bin", "a binary Excel workbook", _AS_SHEET),
    Foreign(rb"PK\x03\x04.*Index/\w+\.iwa", "a Numbers or Pages file", "Export it as CSV or PDF."),
    Foreign(
        rb"\xd0\xcf\x11\xe0",
        "an old or locked Office file",
        "Save it with no password as .xlsx or .docx, or if it is a message as .eml.",
    ),
    Foreign(rb"\{\\rtf1", "an RTF document", _AS_DOCUMENT),
    Foreign(
        rb"<\?xml[^>]*>\s*<\?mso-application", "an Office XML file", "Save it as .xlsx or .docx."
    ),
    Foreign(rb"!BDN.{4}SM", "an Outlook mailbox", "Convert it to mbox, as `readpst` does."),
    Foreign(rb"\$FL[23]@\(#\)", "an SPSS file", "Save it as CSV or in Stata's format."),
    Foreign(rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB", "a SAS file", _AS_TABLE),
    Foreign(rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]", "an R data file", _AS_TABLE),
    Foreign(rb"SQLite format 3\0", "an SQLite database", _AS_TABLE),
    Foreign(rb".{8}DUCK.\0\0\0", "a DuckDB database", _AS_TABLE),
    Foreign(rb"\0\x01\0\0Standard (Jet|ACE) DB", "an Access database", _AS_TABLE),
    Foreign(rb"\x89HDF\r\n", "an HDF5 file", _AS_TABLE),
    Foreign(rb"\x93NUMPY", "a NumPy array", _AS_TABLE),
    Foreign(rb"\x80[\x04\x05]\x95|\x80[\x02\x03][c\]}(]", "a Python pickle", _AS_TABLE),
    Foreign(rb"FEA1\0", "a Feather file of version 1", _AS_TABLE),
    Foreign(rb"Obj\x01", "an Avro file", "Pass --format avro."),
    Foreign(rb".{257}ustar[\0 ][0 ][0\0]", "a tar archive", _UNPACK),
    Foreign(rb"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    Foreign(rb"Rar!\x1a", "a RAR archive", _UNPACK),
    Foreign(rb"\x04\x22\x4d\x18", "an LZ4 archive", _UNPACK),
    Foreign(
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|RIFF.{4}WEBP",
        "an image",
        "Run it through OCR, or leave it out.",
    ),
    Foreign(
        rb"ID3[\x02-\x04]|OggS\0|fLaC[\0\x80]|RIFF.{4}WAVE|\0\0\0.ftyp",
        "a recording",
        "Give its subtitles or a transcript, or leave it out.",
    ),
)
_ANY = re.compile(b"|".join(foreign.signature for foreign in _FORMATS), re.DOTALL)


def explain_foreign(start: bytes) -> str | None:
    """Say what a file with these first bytes is and what to do, if its format is not read."""
    if not _ANY.match(start):
        return None
    foreign = next(one for one in _FORMATS if re.match(one.signature, start, re.DOTALL))
    return f"is {foreign.name}, which cannot be read. {foreign.way_out}"
