"""Options that say how to read the input."""

import codecs
from dataclasses import dataclass
from typing import Any

from spark_anchor.settings.base import Settings, auto_or, option, string, strings

_FORMAT_ALIASES = {
    "ndjson": "jsonl",
    "text": "lines",
    "txt": "lines",
    "folder": "files",
    "excel": "xlsx",
    "lda-c": "ldac",
    "mtx": "mm",
    "matrix-market": "mm",
    "matrixmarket": "mm",
    "svmlight": "libsvm",
    "medline": "pubmed",
    "bib": "bibtex",
    "docx": "files",
    "pdf": "files",
    "warc": "wet",
    "feather": "arrow",
    "ipc": "arrow",
    "dta": "stata",
    "srt": "subtitles",
    "vtt": "subtitles",
}
FORMATS = (
    *("parquet", "orc", "table", "csv", "tsv", "jsonl", "json", "xlsx"),
    *("lines", "files", "mallet", "uci", "ldac", "mm", "libsvm"),
    *("pubmed", "wos", "ris", "bibtex", "mbox", "eml"),
    *("arrow", "wet", "slack", "subtitles", "cues", "stata", "xls", "html"),
)
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}


def format_name(value: Any) -> str:
    """One of ours in any letter case. Other names go to Spark as they are."""
    if not string(value):
        raise ValueError("the name of a format")
    name = _FORMAT_ALIASES.get(value.lower(), value.lower())
    return name if name in FORMATS else value


def encoding_name(value: Any) -> str:
    try:
        b"\0\0\0\0".decode(string(value), "replace")  # refuses codecs that are not for text
        return codecs.lookup(value).name
    except (LookupError, ValueError):
        raise ValueError("the name of a text encoding, such as utf-8, cp1252 or gb18030") from None


def delimiter_character(value: Any) -> str:
    character = _DELIMITER_NAMES.get(string(value).lower(), value)
    if len(character) != 1 or character in '"\r\n':
        raise ValueError("one character, or the word tab")
    return character


def header_row(value: Any) -> str:
    text = {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value).lower()
    if text not in ("yes", "no") and not (text.isdecimal() and 0 < int(text) <= 200):
        raise ValueError("yes, no, or the number of a row from 1 to 200")
    return text


def sheet_name(value: Any) -> str:
    return str(value) if isinstance(value, int) else string(value)


@dataclass(frozen=True, kw_only=True)
class InputSettings(Settings):
    format: str | None = option(
        None,
        auto_or(format_name),
        "FORMAT",
        f"one of {', '.join(FORMATS)}, or any Spark data source (default: detected)",
    )
    text_col: tuple[str, ...] | None = option(
        None,
        strings,
        "COLUMN",
        "column of text, token lists or count vectors; repeat it to join columns "
        "(default: detected)",
        repeat=True,
    )
    id_col: str | None = option(
        None,
        string,
        "COLUMN",
        "column that identifies a row (default: the one named id, which is added if missing)",
    )
    where: str | None = option(None, string, "SQL", "read only the rows that meet this condition")
    vocabulary: str | None = option(
        None, string, "FILE", "the words that a bag-of-words input numbers, one a line"
    )
    encoding: str | None = option(
        None, auto_or(encoding_name), "NAME", "encoding of text files (default: detected)"
    )
    delimiter: str | None = option(
        None,
        auto_or(delimiter_character),
        "CHAR",
        "what separates the cells of a CSV file: one character, or tab (default: detected)",
    )
    header: str | int | None = option(
        None,
        auto_or(header_row),
        "yes|no|N",
        "whether a CSV file or a sheet has a header, or the number of its row from 1 "
        "(default: detected)",
    )
    sheet: str | None = option(
        None, sheet_name, "NAME", "sheet of a workbook, by name or by number from 1"
    )
    rejects: str | None = option(
        None,
        string,
        "FILE",
        "set malformed records aside in this JSON Lines file (default: stop at the first)",
    )

    @property
    def reserved_columns(self) -> list[str]:
        """The columns that have another use, and so are never taken for the documents."""
        return []


@dataclass(frozen=True, kw_only=True)
class AnnotatedInputSettings(InputSettings):
    """The options of an input that may also have tags and embeddings."""

    category_col: str | None = option(
        None,
        string,
        "COLUMN",
        "column with your own category for some rows, and nothing for the rest",
    )
    embedding_col: str | None = option(
        None,
        string,
        "COLUMN",
        "column of embeddings that you already have, for all rows or some, in place of an encoder",
    )

    @property
    def reserved_columns(self) -> list[str]:
        """The columns of the tags and of the embeddings."""
        return list(filter(None, [self.category_col, self.embedding_col]))
