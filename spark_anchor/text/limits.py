"""The limits on input. They lie far above real use, and make a runaway file fail quickly."""

DOCUMENT_BYTES = 64 << 20  # also of one line or cell. War and Peace has 3 MiB
WORD_LENGTH = 64  # a longer run of letters in a text is encoded data, and no word
GIVEN_TOKEN_LENGTH = 1_000
# An archive may expand to the larger of these. Text compresses about 3 to 20 times.
ARCHIVE_BYTES = 256 << 20
ARCHIVE_RATIO = 200
# Of one file, which is one task. Those that are held whole have a document's limit.
FILE_BYTES = dict.fromkeys(("pubmed", "wos", "ris"), 1 << 30) | {"mbox": 16 << 30}
FILE_BYTES |= dict.fromkeys(("bibtex", "xls", "html"), DOCUMENT_BYTES) | {"stata": 1 << 30}
PDF_PAGES = 5_000
NESTING = 100  # levels of lists and objects in a record
MAIL_CONTAINERS = 200  # parts of a message that hold other parts, which also bounds their depth
SPANNED_CELLS = 1_000_000  # that the merged cells of an HTML page cover


def format_size(count: int) -> str:
    """Return a number of bytes as a message shows it."""
    return f"{count / (1 << 20):,.0f} MiB"
