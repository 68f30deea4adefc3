"""The text of a Word or PDF file."""

import io
import logging

from spark_anchor.errors import InputError
from spark_anchor.readers.records import library
from spark_anchor.readers.streams import damage_named, opened_zip
from spark_anchor.text.limits import PDF_PAGES


def word_text(content: bytes, name: str) -> str:
    """The paragraphs of the body, with those in tables and text boxes."""
    docx = library("docx", "Word files")
    opened_zip(io.BytesIO(content), name)  # checks its size
    with damage_named(name, Exception):
        body = docx.Document(io.BytesIO(content)).element.body
        # Runs, unlike a paragraph's own text, include tracked insertions. A box is saved twice.
        paragraphs = body.xpath(".//w:p[not(ancestor::*[local-name() = 'Fallback'])]")
        return "\n".join(
            "".join(run.text for run in p.xpath("w:r | */w:r | */*/w:r")) for p in paragraphs
        )


def pdf_text(content: bytes, name: str) -> str:
    pypdf = library("pypdf", "PDF files")
    logging.getLogger("pypdf").setLevel(logging.ERROR)  # it warns of every oddity that it mends
    with damage_named(name, Exception):
        pages = pypdf.PdfReader(io.BytesIO(content)).pages
        if len(pages) > PDF_PAGES:
            raise InputError(f"{name} has over the limit of {PDF_PAGES:,} pages. Split it.")
        text = "\n".join(page.extract_text() for page in pages)
    if not text.strip():
        raise InputError(f"{name} has no text. If it is a scan, run it through OCR first.")
    return text
