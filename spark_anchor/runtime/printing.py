"""Make text from a corpus or a model safe to print."""

import re

# Apart from tabs and line feeds; with the marks that reorder the text around them.
_CONTROL_CODE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the control codes, which a terminal would obey."""
    return _CONTROL_CODE.sub(lambda found: ascii(found[0])[1:-1], text)
