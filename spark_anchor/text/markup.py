"""Blank out what is no prose: HTML, URLs and e-mail addresses."""

import html
import re
from functools import reduce
from html.entities import html5

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.errors import InputError
from spark_anchor.text.limits import DOCUMENT_BYTES, size

# The patterns read bytes, which is faster and survives invalid UTF-8. An address may hold
# two-byte letters (Latin, Greek, Cyrillic) but no wider ones, as Chinese follows with no space.
_LETTER = r"[\xc3-\xdf][\x80-\xbf]"
_REST_OF_URL = rf"(?:[!#-;=?-~]|{_LETTER})*"
_LABEL = rf"(?:[a-z0-9-]|{_LETTER})+"
_DOMAINS = "com|org|edu|gov|io|co|ly|be|me|uk|de|fr|cn|jp"
_NAME = r"[a-z][a-z0-9:_-]*"
_VALUE = r"""(?:"[^"<]*"|'[^'<]*'|[^\s<>"']+)"""
NOT_PROSE = "(?i)" + "|".join(
    [
        # A tag's first attribute must have a value, or "a <b and c> d" would be one.
        rf"</?{_NAME}(?:\s+{_NAME}\s*=\s*{_VALUE}(?:\s*{_NAME}(?:\s*=\s*{_VALUE})?)*)?\s*/?>",
        r"<(?:!doctype|\?xml)[^<>]*>",
        rf"(?:\b[a-z][a-z0-9]*://|\bwww\.){_REST_OF_URL}",
        rf"(?:mailto:)?(?:[\w.%+-]|{_LETTER})+@{_LABEL}(?:\.{_LABEL})+",
        rf"(?:{_LABEL}\.)+(?:{_DOMAINS})/{_REST_OF_URL}",
        r"\.(?:com|org|edu|gov)\b",  # "Amazon.com" is Amazon
        r"\x1b\[[0-9;]*[a-z]",  # a terminal's colour codes, in text from logs
    ]
)
_ENTITY = r"&(?:amp;)*(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});"
# Signs that a text needs a closer look. Each starts with fixed bytes, which RE2 finds some fifty
# times faster than it runs NOT_PROSE.
_SIGNS_OF_HTML = _ENTITY, r"<(?:!--|/(?i:script|style)>)"
_SIGNS_OF_NOT_PROSE = "<[/!?a-zA-Z]", "://", "@", r"\x1b", r"(?i:www)\.", rf"\.(?i:{_DOMAINS})\b"
SIGNS = re.compile("|".join([*_SIGNS_OF_HTML, *_SIGNS_OF_NOT_PROSE]).encode())
# Each search stops at the next opening, so that unclosed ones take linear time.
_HIDDEN = re.compile(
    r"<(script|style)\b[^<>]*>(?:(?!<\1).)*?</\1>|<!--(?:(?!<!--).)*?-->", re.DOTALL | re.IGNORECASE
)


def prose(texts: pa.Array) -> pa.Array:
    """Strings as large_binary with no nulls and no markup."""
    raw = texts.cast(pa.large_binary()).fill_null(b"")
    largest = pc.max(pc.binary_length(raw)).as_py() or 0
    if largest > DOCUMENT_BYTES:
        raise InputError(
            f"A document has {largest:,} bytes, over the limit of {size(DOCUMENT_BYTES)}. Split "
            "it into parts, such as chapters, or leave it out."
        )
    return without_markup(raw)


def without_markup(texts: pa.Array) -> pa.Array:
    """Takes and returns large_binary with no nulls."""
    if (chosen := _showing(texts, _SIGNS_OF_HTML)).true_count:
        pages = (page.decode(errors="replace") for page in texts.filter(chosen).to_pylist())
        plain = pa.array([decoded_html(page).encode() for page in pages], pa.large_binary())
        texts = _replaced(texts, chosen, plain)
    if (chosen := _showing(texts, _SIGNS_OF_NOT_PROSE)).true_count:
        prose = pc.replace_substring_regex(texts.filter(chosen), NOT_PROSE, " ")
        texts = _replaced(texts, chosen, prose)
    return texts


def _replaced(texts: pa.Array, chosen: pa.Array, others: pa.Array) -> pa.Array:
    """Arrow's replace_with_mask copies text by text, which is slower for a few among many."""
    if 4 * len(others) > len(texts):
        return pc.replace_with_mask(texts, chosen, others)
    pieces, start = [], 0
    for number, at in enumerate(np.flatnonzero(chosen.to_numpy(zero_copy_only=False)).tolist()):
        pieces += [texts[start:at], others[number : number + 1]]
        start = at + 1
    return pa.concat_arrays([*pieces, texts[start:]])


def _showing(texts: pa.Array, signs: tuple[str, ...]) -> pa.Array:
    return reduce(pc.or_, (pc.match_substring_regex(texts, sign) for sign in signs))


def decoded_html(page: str) -> str:
    """Turn entities into their characters, and drop scripts, styles and comments."""
    return _HIDDEN.sub(" ", re.sub(_ENTITY, _character, page))


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    if name.startswith("#"):
        return html.unescape(f"&{name};")
    return html5.get(f"{name};") or html5.get(f"{name.lower()};") or f" {name} "
