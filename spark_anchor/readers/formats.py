"""Tell each file's format from its name and its first bytes."""

import io
import re
from collections import Counter
from contextlib import suppress
from itertools import groupby, islice

from spark_anchor.errors import InputError
from spark_anchor.readers import crawls, subtitles
from spark_anchor.readers.delimited import DELIMITERS, has_named_columns
from spark_anchor.readers.exports import select_exported
from spark_anchor.readers.json_records import looks_like_json
from spark_anchor.readers.line_doubts import explain_odd_lines
from spark_anchor.readers.sources import Source, Storage
from spark_anchor.readers.streams import PACKED_SUFFIXES
from spark_anchor.readers.tagged import SIGNS
from spark_anchor.readers.typed import ARROW_STARTS
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.text.decoding import Text

_SUFFIXES = {
    suffix: format
    for format, suffixes in {
        "parquet": "parquet parq pq",
        "orc": "orc",
        "avro": "avro",
        "csv": "csv psv",
        "tsv": "tsv tab",
        "jsonl": "jsonl ndjson jl",
        "json": "json",
        "xlsx": "xlsx xlsm xls",
        "mm": "mm mtx",
        "ldac": "ldac lda-c",
        "libsvm": "libsvm svm svmlight",
        "files": "md markdown rst html htm docx pdf",
        "pubmed": "nbib",
        "wos": "ciw",
        "ris": "ris",
        "bibtex": "bib bibtex",
        "mbox": "mbox mbx",
        "eml": "eml",
        "wet": "wet warc",
        "arrow": "arrow arrows feather ipc",
        "stata": "dta",
        "subtitles": "srt vtt",
    }.items()
    for suffix in suffixes.split()
}
_FAMILIES = {
    "tsv": "csv",
    **dict.fromkeys(("jsonl", "slack"), "json"),
    **dict.fromkeys(("xls", "html"), "xlsx"),
    "cues": "subtitles",
}
_TEXT_FILES = "", "lines", "mallet", "files"
_DOCUMENT_FILES = "eml", "subtitles"  # a folder may hold these among its text files
_SIGNS = SIGNS | {
    "wet": crawls.SIGN,
    "subtitles": subtitles.SIGN,
    "eml": r"(?i)\A(?=([\w-]+:.*\n([ \t].*\n)*)*(mime-version|received|return-path|message-id):)"
    r"([\w-]+:.*\n([ \t].*\n)*){3}",
}
_UNREAD = r".*\.(tar|tgz|7z|rar|zip|lz4|snappy|deflate)"
_ABOUT_THE_DATA = r"(readme|licen[cs]e|citation|copying)(\.\w+)?"
_PART = r"part-.*|\d{6}_\d+"  # a piece of one data set, from Spark or Hive
_IN_BULK = ("parquet", "orc", "jsonl", "uci", "arrow", "stata", *_SIGNS)  # these are not plain text
_MANY_FILES = 20
_OLD_EXCEL = b"\xd0\xcf\x11\xe0", b"\t\0\x04\0", b"\t\x02\x06\0", b"\t\x04\x06\0", b"\t\x08"


def assign_formats(
    storage: Storage, sources: list[Source], settings: InputSettings
) -> list[Source]:
    """Set each source's format, and return those that are to be read."""
    kept = []
    for _, group in groupby(sources, lambda source: source.origin):
        kept += _of_one_input(storage, list(group), settings.format)
    for source in kept:  # Web of Science's tabs are no CSV: its quotes are text
        is_tsv = source.format in ("csv", "tsv") and not settings.format and len(kept) < _MANY_FILES
        if is_tsv and b"PT\tAU\t" in storage.first_bytes(source, 20).replace(b"\0", b""):
            source.format = "wos"
        if not settings.format and _unpacked_name(source).endswith(".xls"):
            source.format = _sniff_xls(storage.first_bytes(source), source, settings)
    plain = [source for source in kept if not source.format]
    loose = [source for source in plain if not source.in_folder]
    # Files in bulk are told by the first of them; a few named ones are each looked at.
    bulks = [list(group) for _, group in groupby(plain, lambda s: s.origin if s.in_folder else -1)]
    for bulk in bulks:
        if not bulk[0].in_folder and len(loose) < _MANY_FILES:
            for source in bulk:
                source.format = sniff(storage.first_bytes(source), source, settings)
            continue
        first = next((source for source in bulk if source.size), bulk[0])
        format = "files"
        with suppress(InputError):  # if it is one odd document, that is reported later
            format = sniff(storage.first_bytes(first), first, settings)
        is_parts = all(re.fullmatch(_PART, source.file_name) for source in bulk)
        is_data = is_parts or format in _IN_BULK or settings.delimiter
        for source in bulk:
            source.format = format if is_data else "files"
    # As with plain text, a few named files hold many documents, and those of a folder one each.
    for source in kept if not settings.format and len(kept) < _MANY_FILES else ():
        if source.format == "subtitles" and not source.in_folder:
            source.format = "cues"
    return kept


def _sniff_xls(start: bytes, source: Source, settings: InputSettings) -> str:
    """Programs give this suffix to whatever Excel opens."""
    if start.startswith(b"PK"):
        return "xlsx"
    if start.startswith(_OLD_EXCEL):
        return "xls"
    text = next(Text(io.BytesIO(start), source.name, settings.encoding).read_blocks())
    return "html" if text.lstrip().startswith("<") else "tsv"


def sniff(start: bytes, source: Source, settings: InputSettings) -> str:
    name = source.file_name.lower()
    if start.startswith(b"PAR1\x15") or (start.startswith(b"ORC") and b"\x00" in start[:4096]):
        return "parquet" if start.startswith(b"PAR1") else "orc"
    if start.startswith(ARROW_STARTS):
        return "arrow"
    if start.startswith(b"<stata_dta>"):
        return "stata"
    if start.startswith(b"PK\x03\x04") and b"xl/" in start:
        return "xlsx"
    if start.startswith((b"%PDF-", b"PK\x03\x04")):
        return "files"
    text = Text(io.BytesIO(start), source.name, settings.encoding)
    written = list(islice(text.read_lines(), 200))
    if len(start) > 200_000 and len(written) > 1:
        written.pop()  # it may be cut short
    lines = [line.rstrip("\r\n") for line in written if line.strip()]
    if not lines:
        return "lines"
    if settings.delimiter:
        return "csv"
    if tagged := [name for name, sign in _SIGNS.items() if re.match(sign, "\n".join(lines[:20]))]:
        return tagged[0]
    if lines[0].lower().startswith("%%matrixmarket"):
        return "mm"
    if looks_like_json("".join(written)):
        return "jsonl" if len(lines) > 1 and lines[0].rstrip().endswith("}") else "json"
    if len(lines) > 3 and _most(r"\d+", lines[:3], 1) and _most(r"\d+\s+\d+\s+\S+", lines[3:]):
        return "uci"
    pairs = [line.partition("#")[0] for line in lines if not line.startswith("#")]
    if _most(r"[-+\d.,]+(\s+(\d+|qid):[-+\d.eE]+)*", pairs) and any(":" in line for line in pairs):
        counted = sum(line.split()[:1] == [str(line.count(":"))] for line in pairs)
        return "ldac" if counted >= 0.8 * len(pairs) else "libsvm"
    if "mallet" in name:
        return "mallet"
    if settings.header or has_named_columns(written, DELIMITERS, settings.text_col or ()):
        return "csv"
    if _most(r"\S+\t[^\t]{0,40}\t[^\t]*", lines) and len(lines) > 1:
        return "mallet"
    tabs = Counter(line.strip().count("\t") for line in lines).most_common(1)[0]
    return "tsv" if tabs[0] and tabs[1] > max(1, 0.9 * len(lines)) else "lines"


def doubt_about_lines(start: bytes, source: Source, settings: InputSettings) -> str | None:
    """A warning, if the lines of a file that is read as a document a line seem to be none."""
    lines = islice(Text(io.BytesIO(start), source.name, settings.encoding).read_lines(), 300)
    doubt = explain_odd_lines([line.rstrip() for line in lines if line.strip()])
    if settings.format or not doubt:
        return None
    return (
        f"Each line of {source.name} is read as a document, but that seems wrong. {doubt}, "
        "or pass --format lines if this is right."
    )


def _of_one_input(storage: Storage, sources: list[Source], asked: str | None) -> list[Source]:
    tables = [source for source in sources if source.format]
    if wrong := [table for table in tables if asked not in (None, table.format)]:
        raise InputError(
            f"{wrong[0].path} is a {wrong[0].format.title()} table, and read as {asked} it would "
            "give deleted rows too. Leave out --format."
        )
    if not tables and asked in (None, "arrow", "slack"):
        sources = select_exported(storage, sources)
    by_name = [(source, source.format or _by_suffix(source)) for source in sources]
    if any(format not in ("", "files") for _, format in by_name) and len(sources) > 1:
        by_name = [p for p in by_name if not re.fullmatch(_ABOUT_THE_DATA, p[0].file_name.lower())]
    if asked:
        # In a folder, the format chooses among the files. One that is named is read as asked.
        matching = [source for source, format in by_name if _is_chosen(format, asked)]
        by_name = [
            (source, asked)
            for source, format in by_name
            if not source.in_folder or _is_chosen(format, asked) or not matching
        ]
    for source, format in by_name:
        if format in ("", "files", asked) and re.fullmatch(_UNREAD, _unpacked_name(source)):
            raise InputError(f"{source.name} is an archive that cannot be read. Unpack it first.")
        source.format = format
    families = {_family(format): source.name for source, format in by_name if source.in_folder}
    if len(families) > 1 and not families.keys() <= {"files", *_DOCUMENT_FILES}:
        kinds = ", ".join(f"{family} ({name})" for family, name in families.items())
        raise InputError(
            f"One input holds files of several formats: {kinds}. Choose one with --format, or "
            "give a glob such as 'folder/**/*.txt'."
        )
    return [source for source, _ in by_name]


def _unpacked_name(source: Source) -> str:
    """Return the file's name in lower case, without a suffix of compression."""
    name = source.file_name.lower()
    return name.rpartition(".")[0] if name.endswith(PACKED_SUFFIXES) else name


def _by_suffix(source: Source) -> str:
    stem, _, suffix = _unpacked_name(source).rpartition(".")
    return _SUFFIXES.get(suffix, "") if stem else ""


def _is_chosen(format: str, asked: str) -> bool:
    """Say whether --format takes in a file whose suffix suggests `format`."""
    is_text = _family(asked) == "files" and format in _DOCUMENT_FILES
    return is_text or _family(format) == _family(asked)


def _family(format: str) -> str:
    return "files" if format in _TEXT_FILES else _FAMILIES.get(format, format)


def _most(pattern: str, lines: list[str], share: float = 0.8) -> bool:
    """A few lines may be malformed, and must not hide the format."""
    fitting = sum(bool(re.fullmatch(pattern, line.strip(" "))) for line in lines)
    return bool(lines) and fitting >= share * len(lines)
