"""The limits on input. They lie far above real use, and make a runaway file fail quickly."""

DOCUMENT_BYTES = 64 << 20  # also of one line or cell. War and Peace has 3 MiB
WORD_LENGTH = 64  # a longer run of letters in a text is encoded data, and no word
GIVEN_TOKEN_LENGTH = 1_000
# An archive may expand to the larger of these. Text compresses about 3 to 20 times.
ARCHIVE_BYTES = 256 << 20
ARCHIVE_RATIO = 200
# Of one file, which is one task. BibTeX, Word and PDF files are held whole, as a document is.
FILE_BYTES = dict.fromkeys(("pubmed", "wos", "ris"), 1 << 30) | {"mbox": 16 << 30}
FILE_BYTES["bibtex"] = DOCUMENT_BYTES
PDF_PAGES = 5_000


def format_size(count: int) -> str:
    """Return a number of bytes as a message shows it."""
    return f"{count / (1 << 20):,.0f} MiB"
