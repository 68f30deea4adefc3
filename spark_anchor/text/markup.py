"""Blank out what is no prose: HTML, URLs and e-mail addresses."""

import html
import re
from html.entities import html5

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.errors import InputError
from spark_anchor.runtime.compiled import inner, kernel
from spark_anchor.text.arrays import as_mask
from spark_anchor.text.hashes import view_bytes
from spark_anchor.text.limits import DOCUMENT_BYTES, format_size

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
_HTML = rf"{_ENTITY}|<(?:!--|/(?i:script|style)>)"
# Each search stops at the next opening, so that unclosed ones take linear time.
_HIDDEN = re.compile(
    r"<(script|style)\b[^<>]*>(?:(?!<\1).)*?</\1>|<!--(?:(?!<!--).)*?-->", re.DOTALL | re.IGNORECASE
)


# A kernel finds the few texts that need those patterns, some fifty times as fast as they run.
_MAY_BE_HTML = 1
_MAY_NOT_BE_PROSE = 2
_IS_SIGN = np.array([chr(byte) in "<&@:.\x1b" for byte in range(256)])
_PACKED_DOMAINS = np.array([int.from_bytes(name.encode(), "big") for name in _DOMAINS.split("|")])
_LOWER_CASE_BIT = 32


def remove_markup(texts: pa.Array) -> pa.Array:
    """Return the texts as large binaries with no nulls and no markup."""
    if texts.type != pa.large_binary():
        texts = texts.cast(pa.large_binary())
    if texts.null_count:
        texts = texts.fill_null(b"")
    content, bounds = view_bytes(texts)
    if len(content) > DOCUMENT_BYTES and (largest := np.diff(bounds).max()) > DOCUMENT_BYTES:
        raise InputError(
            f"A document has {largest:,} bytes, over the limit of {format_size(DOCUMENT_BYTES)}. "
            "Split it into parts, such as chapters, or leave it out."
        )
    signs = _find_signs(content, bounds)
    if not signs.any():
        return texts

    is_html = signs & _MAY_BE_HTML != 0
    if is_html.any():
        is_html[is_html] = as_mask(pc.match_substring_regex(texts.filter(is_html), _HTML))
    if is_html.any():
        pages = (page.decode(errors="replace") for page in texts.filter(is_html).to_pylist())
        plain = pa.array([decode_html(page).encode() for page in pages], pa.large_binary())
        texts = _replace_texts(texts, is_html, plain)
        signs[is_html] = _find_signs(*view_bytes(plain))

    is_suspect = signs & _MAY_NOT_BE_PROSE != 0
    if is_suspect.any():
        prose = pc.replace_substring_regex(texts.filter(is_suspect), NOT_PROSE, " ")
        texts = _replace_texts(texts, is_suspect, prose)
    return texts


def decode_html(page: str) -> str:
    """Turn entities into their characters, and drop scripts, styles and comments."""
    return _HIDDEN.sub(" ", re.sub(_ENTITY, _decode_entity, page))


def _decode_entity(entity: re.Match[str]) -> str:
    name = entity[1]
    if name.startswith("#"):
        return html.unescape(f"&{name};")
    return html5.get(f"{name};") or html5.get(f"{name.lower()};") or f" {name} "


def _replace_texts(texts: pa.Array, chosen: np.ndarray, others: pa.Array) -> pa.Array:
    # Arrow's replace_with_mask copies text by text, which is slower for a few among many.
    if 4 * len(others) > len(texts):
        return pc.replace_with_mask(texts, chosen, others)
    pieces = []
    start = 0
    for number, at in enumerate(np.flatnonzero(chosen).tolist()):
        pieces += [texts[start:at], others[number : number + 1]]
        start = at + 1
    return pa.concat_arrays([*pieces, texts[start:]])


@kernel
def _find_signs(content: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return, for each text, the bits that say which patterns could match in it."""
    signs = np.zeros(len(bounds) - 1, np.uint8)
    for text in range(len(signs)):
        end = bounds[text + 1]
        for at in range(np.uint64(bounds[text]), np.uint64(end)):
            if _IS_SIGN[content[at]]:
                signs[text] |= _read_sign(content, np.int64(at), end)  # type: ignore[arg-type]
    return signs


@inner
def _read_sign(content: np.ndarray, at: int, end: int) -> int:
    byte = content[at]
    after = content[at + 1] if at + 1 < end else 0
    if byte == ord("&"):
        return _MAY_BE_HTML if after == ord("#") or _is_letter(after) else 0
    if byte == ord("<"):
        if after == ord("!") or after == ord("/"):
            return _MAY_BE_HTML | _MAY_NOT_BE_PROSE
        return _MAY_NOT_BE_PROSE if after == ord("?") or _is_letter(after) else 0
    if byte == ord(":"):
        return _MAY_NOT_BE_PROSE if after == ord("/") else 0
    if byte != ord("."):
        return _MAY_NOT_BE_PROSE
    if at > 1 and content[at - 1] | _LOWER_CASE_BIT == content[at - 2] | _LOWER_CASE_BIT == ord(
        "w"
    ):
        return _MAY_NOT_BE_PROSE
    name = 0
    for place in range(at + 1, min(at + 5, end)):
        if not _is_letter(content[place]):
            break
        name = name << 8 | content[place] | _LOWER_CASE_BIT
    for domain in _PACKED_DOMAINS:
        if name == domain:
            return _MAY_NOT_BE_PROSE
    return 0


@inner
def _is_letter(byte: int) -> bool:
    return ord("a") <= byte | _LOWER_CASE_BIT <= ord("z")
