"""Records that are not lines: reference exports, mailboxes, and Word and PDF files."""

import io
import sys

import docx
import pypdf
import pytest
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from spark_anchor import InputError, read_table
from spark_anchor.text import limits

TEXT = "Müller's tram\nIt was 5% late, and then later."
EXPORTS = {
    "pubmed": "PMID- {n}\nTI  - Müller's tram\nAB  - It was 5% late,\n      and then later.\n"
    "FAU - A, B\nFAU - C, D\n\n",
    "ris": "TY  - JOUR\nT1  - Müller's tram\nAU  - A, B\nAU  - C, D\nAB  - It was 5% late,\n"
    "and then later.\nZZ  - {n}\nER  - \n\n",
    "wos": "PT J\nAU A, B\n   C, D\nTI Müller's\n   tram\nAB It was 5% late, and then later.\n"
    "ER\n\n",
    "bibtex": '@article{{same,\n title = {{M{{\\"u}}ller\'s {{tram}}}},\n authors = "A, B; C, D",\n'
    " abstract = {{It was 5% {{late}},\n and then later.}}\n}}\n",
}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("format", EXPORTS)
def test_a_reference_is_one_row_whatever_the_file_is_called(parse, format, end):
    content = "FN Web of Science\nVR 1.0\n" if format == "wos" else ""
    content += "".join(EXPORTS[format].format(n=n) for n in range(3))
    found = parse("a.txt", content.replace("\n", end).encode("utf-8-sig"))
    assert found.format == format
    assert [(row["text"], row["authors"]) for row in found.rows] == [(TEXT, "A, B; C, D")] * 3


@pytest.mark.parametrize("name", ["savedrecs.txt", "savedrecs.tsv"])
def test_web_of_science_with_tabs_keeps_its_quotes(parse, name):
    content = 'PT\tAU\tTI\tAB\tCR\nJ\tA\t"Late" trams\t"Why\tmany words here\t\n'
    assert parse(name, content.encode("utf-16")).rows[0]["text"] == '"Late" trams\n"Why'


@pytest.mark.parametrize("format", ["ris", "wos", "bibtex"])
def test_a_record_that_was_cut_short_is_never_dropped_in_silence(parse, format):
    whole = EXPORTS[format].format(n=1)
    with pytest.raises(InputError, match="record 2"):
        parse("a.txt", whole + whole[:-12])
    found = parse("a.txt", whole + whole[:-12], rejects="rejects.jsonl")
    assert (len(found.rows), len(found.rejects)) == (1, 1)


def test_each_message_of_a_mailbox_is_decoded_as_it_says(parse):
    start = b"From a@example.org Mon Mar  1 10:00:00 2021\nSubject: =?utf-8?q?caf=C3=A9?=\n"
    first = b"Content-Type: text/plain; charset=koi8-r\n\n\xc4\xc1\nFrom here on\n>From there\n\n"
    second = (
        b"Content-Type: multipart/mixed; boundary=x\n\n--x\nContent-Type: text/plain\n"
        b"Content-Transfer-Encoding: base64\n\naGk=\n--x\nContent-Type: image/png\n\nAAAA\n--x--\n"
    )
    rows = parse("Inbox", start + first + start + second).rows
    assert [row["text"] for row in rows] == ["да\nFrom here on\nFrom there", "hi"]
    assert rows[0]["subject"] == "café"


def pdf(text):
    writer, content = pypdf.PdfWriter(), io.BytesIO()
    page, drawing = writer.add_blank_page(200, 200), ContentStream(None, None)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(name) for key, name in font.items()})
    page["/Resources"][NameObject("/Font")] = DictionaryObject({NameObject("/F"): font})
    drawing.set_data(f"BT /F 9 Tf ({text}) Tj ET".encode())
    page.replace_contents(drawing)
    writer.write(content)
    return content.getvalue()


def test_a_folder_of_word_pdf_and_text_files(parse_paths, tmp_path, monkeypatch):
    document = docx.Document()
    document.add_paragraph("Late ").add_run("trams").bold = True
    document.add_table(1, 1).cell(0, 0).text = "in a table"
    document.save(tmp_path / "a.docx")
    (tmp_path / "b.pdf").write_bytes(pdf("More ferries"))
    (tmp_path / "c.txt").write_text("Plain")
    texts = ["Late trams\nin a table", "More ferries", "Plain"]
    assert read_table(tmp_path).table["text"].to_pylist() == texts

    (tmp_path / "scan.pdf").write_bytes(pdf(""))
    with pytest.raises(InputError, match=r"scan\.pdf: has no text.*OCR"):
        read_table(tmp_path)
    assert parse_paths(tmp_path, rejects="r").rejects[0]["file"] == "scan.pdf"
    monkeypatch.setitem(sys.modules, "pypdf", None)
    with pytest.raises(InputError, match=r"spark-anchor\[formats\]"):
        parse_paths(tmp_path, rejects="r")


@pytest.mark.parametrize("format", EXPORTS)
def test_a_file_past_its_limit_is_refused(parse, monkeypatch, format):
    monkeypatch.setitem(limits.FILE_BYTES, format, 200)
    with pytest.raises(InputError, match=f"over the limit .* for one {format} file"):
        parse("a.txt", EXPORTS[format].format(n=1) * 9)


@pytest.mark.parametrize(
    "record",
    ["%0 Article\n%T Trams\n%X Late\n", "Title: Trams\nBody: Late\n", "<a>\n<b>x</b>\n</a>\n"],
)
def test_other_tagged_files_bring_a_warning(parse, caplog, record):
    parse("a.txt", "Note: trams are late\nSo are ferries\nAnd buses\n" * 3)
    parse("a.txt", record * 3, format="lines")
    assert "WARNING" not in caplog.text
    parse("a.txt", record * 3)
    assert "records may span lines" in caplog.text
