"""Blank out what is no prose: HTML, URLs and e-mail addresses."""

import html
import re
from html.entities import html5

import pyarrow as pa
import pyarrow.compute as pc

# The patterns read bytes, which is faster and survives invalid UTF-8. An address may hold
# two-byte letters (Latin, Greek, Cyrillic) but no wider ones, as Chinese follows with no space.
_LETTER = r"[\xc3-\xdf][\x80-\xbf]"
_REST_OF_URL = rf"(?:[!#-;=?-~]|{_LETTER})*"
_LABEL = rf"(?:[a-z0-9-]|{_LETTER})+"
_NAME = r"[a-z][a-z0-9:_-]*"
_VALUE = r"""(?:"[^"<]*"|'[^'<]*'|[^\s<>"']+)"""
NOT_PROSE = "(?i)" + "|".join(
    [
        # A tag's first attribute must have a value, or "a <b and c> d" would be one.
        rf"</?{_NAME}(?:\s+{_NAME}\s*=\s*{_VALUE}(?:\s*{_NAME}(?:\s*=\s*{_VALUE})?)*)?\s*/?>",
        r"<(?:!doctype|\?xml)[^<>]*>",
        rf"(?:\b[a-z][a-z0-9]*://|\bwww\.|\bmailto:){_REST_OF_URL}",
        rf"(?:[\w.%+-]|{_LETTER})+@{_LABEL}(?:\.{_LABEL})+",
        rf"(?:{_LABEL}\.)+(?:com|org|edu|gov|io|co|ly|be|me|uk|de|fr|cn|jp)/{_REST_OF_URL}",
        r"\.(?:com|org|edu|gov)\b",  # "Amazon.com" is Amazon
        r"\x1b\[[0-9;]*[a-z]",  # a terminal's colour codes, in text from logs
    ]
)
_ENTITY = r"&(?:amp;)*(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});"
# Each starts with one fixed byte, which RE2 finds several times faster than a choice of bytes.
_NEEDS_PYTHON = _ENTITY, r"<(?:!--|/(?i:script|style)>)"
# Each search stops at the next opening, so that unclosed ones take linear time.
_HIDDEN = re.compile(
    r"<(script|style)\b[^<>]*>(?:(?!<\1).)*?</\1>|<!--(?:(?!<!--).)*?-->", re.DOTALL | re.IGNORECASE
)


def without_markup(texts: pa.Array) -> pa.Array:
    """Takes and returns large_binary with no nulls."""
    is_html = pc.or_(*(pc.match_substring_regex(texts, sign) for sign in _NEEDS_PYTHON))
    if is_html.true_count:
        pages = (page.decode(errors="replace") for page in texts.filter(is_html).to_pylist())
        plain = pa.array([decoded_html(page).encode() for page in pages], pa.large_binary())
        texts = pc.replace_with_mask(texts, is_html, plain)
    return pc.replace_substring_regex(texts, NOT_PROSE, " ")


def decoded_html(page: str) -> str:
    """Turn entities into their characters, and drop scripts, styles and comments."""
    return _HIDDEN.sub(" ", re.sub(_ENTITY, _character, page))


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    if name.startswith("#"):
        return html.unescape(f"&{name};")
    return html5.get(f"{name};") or html5.get(f"{name.lower()};") or f" {name} "
