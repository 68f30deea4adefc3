"""Keep users' text from sending control codes to a terminal."""

import re

# C0, DEL, C1, and the marks that reorder the text around them. Valid in Python and in Java.
CONTROL_CODES = r"\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"


def printable(text: str) -> str:
    """One line, with each control code written as an escape."""
    return re.sub(f"[{CONTROL_CODES}\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)
