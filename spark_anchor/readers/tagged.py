"""Records that span many lines: PubMed, Web of Science, RIS and BibTeX."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from spark_anchor.errors import InputError
from spark_anchor.readers.records import Malformed, Parsed, Reading, Record, library
from spark_anchor.text.decoding import Text, make_size_error
from spark_anchor.text.limits import DOCUMENT_BYTES

MAIL_START = r"From \S+ .{0,60}\d\d:\d\d.{0,20}\d{4}"
# How each format shows near the top of a file.
SIGNS = {
    "pubmed": r"\A\s*PMID- ",
    "wos": r"\A\s*(FN .*\s+VR |PT [A-Z]\s+[A-Z]{2} |PT\tAU\t)",
    "ris": r"\A(.*\n){0,8}TY  ?- .*\s+[A-Z][A-Z0-9]  ?- ",
    "bibtex": r"\A(.*\n){0,8}\s*@\w+\s*\{[^,\n]*,\s*[\w-]+\s*=",
    "mbox": rf"\A{MAIL_START}.*\n[\w-]+:",
}
_PUBMED_NAMES = {
    **{"PMID": "id", "TI": "title", "AB": "abstract", "DP": "date", "FAU": "authors"},
    **{"JT": "journal", "LA": "language", "MH": "mesh_terms", "OT": "keywords"},
}


def parse_pubmed(reading: Reading) -> Parsed:
    medline = library("Bio.Medline", "PubMed files")

    def fields(lines: list[str]) -> dict[str, Any]:
        found = medline.read(line + "\n" for line in lines if line.strip())
        return _reference({_PUBMED_NAMES.get(tag, tag): value for tag, value in found.items()})

    return parse_records(reading, reading.text, "PMID- ", fields)


def parse_ris(reading: Reading) -> Parsed:
    """Also Web of Science, in both of its forms."""
    rispy = library("rispy", "RIS and Web of Science files")
    is_ris = reading.source.format == "ris"
    kind = rispy.RisParser if is_ris else rispy.WokParser
    names = kind.DEFAULT_MAPPING | {"UK": "unknown", "TI": "title", "T1": "title", "N2": "abstract"}
    parser = kind(mapping=names, list_tags=list(names))  # else it drops a tag that comes twice
    lists = {names.get(tag) for tag in kind.DEFAULT_LIST_TAGS}

    def fields(lines: list[str]) -> dict[str, Any]:
        lines = [
            re.sub(r"^([A-Z]\w) -( |$)", r"\1  - ", line) if is_ris else line for line in lines
        ]
        if len(found := parser.parse_lines(filter(str.strip, lines))) != 1:
            raise ValueError("the record does not end in ER, so it may be cut short")
        values = {tag or "notes": one for tag, one in found[0].pop("unknown", {}).items()}
        values |= found[0]
        spaced = (n for n, value in values.items() if n not in lists and isinstance(value, list))
        return _reference(values | {name: " ".join(dict.fromkeys(values[name])) for name in spaced})

    lines = reading.text.read_lines(any_end=True)
    first = next(filter(str.strip, lines), "")
    if is_ris or not first.startswith("PT\t"):
        yield from parse_records(
            reading, reading.text, "TY  ?-" if is_ris else "PT ", fields, chain([first], lines)
        )
        return
    columns = [names.get(tag, tag) for tag in first.split()]
    number = 0
    for line, raw in reading.filled_lines(_limited(lines, reading)):
        cells, number = raw.split("\t"), number + 1  # nothing is quoted
        fault = reading.text.find_fault(raw)
        if len(cells) < len(columns) or any(cells[len(columns) :]):
            fault = f"{len(columns)} cells are expected, and it has {len(cells)}"
        if fault:
            yield Malformed(line + 1, fault, raw, number)
        elif raw != first.rstrip("\r\n"):
            yield Record(number, _reference(dict(zip(columns, cells, strict=False))))


def parse_bibtex(reading: Reading) -> Parsed:
    bibtex = library("bibtexparser", "BibTeX files")
    latex = library("pylatexenc.latex2text", "BibTeX files").LatexNodes2Text()
    for name in ("bibtexparser", "pylatexenc"):  # their faults are reported below
        logging.getLogger(name).setLevel(logging.CRITICAL)

    def plain(value: str) -> str:
        """Exports leave % and & unescaped, and TeX would drop them and more."""
        if re.search(r"[\\{]", value):
            value = latex.latex_to_text(re.sub(r"(?<!\\)[%&#$]", r"\\\g<0>", value))
        return " ".join(value.split())

    number = 0
    lines = _limited(reading.text.read_lines(any_end=True), reading)
    for block in bibtex.parse_string("".join(lines)).blocks:
        entry = getattr(block, "ignore_error_block", None) or block  # a key that comes twice
        if isinstance(entry, bibtex.model.Entry | bibtex.model.ParsingFailedBlock):
            number += 1
            fault = reading.text.find_fault(block.raw)
            try:
                values = {field.key.lower(): plain(_unbraced(field)) for field in entry.fields}
            except Exception:
                fault = "it is not a whole BibTeX entry"
            if fault:
                yield Malformed(block.start_line + 1, fault, block.raw, number)
            else:
                own = {"id": entry.key, "entry_type": entry.entry_type}
                yield Record(number, _reference(own | values))


def parse_records(
    reading: Reading,
    text: Text,
    start: str,
    fields: Callable[[list[str]], dict[str, Any]],
    lines: Iterable[str] | None = None,
) -> Parsed:
    """Give a library one record at a time, so that a fault has a line, and costs only that one."""
    number = 0
    for line, record in _split(
        text.read_lines(any_end=True) if lines is None else lines, start, reading
    ):
        number = number + 1
        raw = "\n".join(record)
        try:
            if fault := text.find_fault(raw):
                raise ValueError(fault)
            values = fields(record)
        except Exception as error:  # each library has kinds of its own
            yield Malformed(line, repr(str(error))[1:-1][:200] or "it is damaged", raw, number)
        else:
            yield Record(number, values)
    if not number:
        raise InputError(
            f"{reading.source.name} has no {reading.source.format} record. Check --format."
        )


def _split(lines: Iterable[str], start: str, reading: Reading) -> Iterator[tuple[int, list[str]]]:
    record: list[str] = []
    first = length = 0
    for number, line in enumerate(_limited(lines, reading), 1):
        if re.match(start, line := line.lstrip("\ufeff")):
            if record:
                yield first, record
            record = []
            first = number
            length = 0
        if first:
            record.append(line.rstrip("\r\n"))
            if (length := length + len(line)) > DOCUMENT_BYTES:
                raise make_size_error(reading.source.name, "a record")
        elif line.strip():
            reading.tallies["lines above the first record"] += 1
    if record:
        yield first, record


def _limited(lines: Iterable[str], reading: Reading) -> Iterator[str]:
    length = 0
    for line in lines:
        length += len(line)
        reading.check_size(length)
        yield line


def _reference(fields: dict[str, Any]) -> dict[str, Any]:
    """The text is the title and the abstract, since many references have no abstract."""
    values = {n: ("; ".join(v) if isinstance(v, list) else v) or None for n, v in fields.items()}
    text = "\n".join(filter(None, map(values.get, ("title", "abstract"))))
    return values | {"text": text or values.get("text")}


def _unbraced(field: Any) -> str:
    return re.sub(r'(?s)^"(.*)"$', r"\1", str(field.value))
