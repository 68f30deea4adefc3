"""The part of a document that the report shows, and where each word of the model is in it."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import islice

import numpy as np
import pyarrow as pa

from spark_anchor.effects.cells import decoded
from spark_anchor.text.folding import fold
from spark_anchor.text.segmenters import HAN, KANA

LENGTH = 560  # characters
SEARCHED = 200_000  # of a long text, for its best passage
_UNSPACED = re.compile(f"[{HAN}{KANA}]")
_SENTENCE = re.compile(r"[.!?]\W? (?=\w)|[。！？]")
Span = tuple[int, int, str]  # start, end, and the model's word


def text_passage(text: str, words: list[str], length: int = LENGTH) -> str:
    """The opening, unless a later stretch has far more of `words`. An ellipsis marks each cut."""
    text = unicodedata.normalize("NFC", " ".join(text[:SEARCHED].split()))
    start = 0
    if len(text) > length:
        lowered = text.lower()
        places = np.sort(
            [at for word in words for at in islice(_places(word.lower(), lowered), 500)]
        )
        within = np.searchsorted(places, places + length // 2) - np.arange(len(places))
        if len(places) and within.max() > 2 * np.count_nonzero(places < length):
            first = min(int(places[within.argmax()]), len(text) - 1)
            earliest = max(0, first - length // 2)
            sentences = [found.end() for found in _SENTENCE.finditer(text, earliest, first + 1)]
            start = sentences[-1] if sentences else text.find(" ", earliest, first) + 1 or earliest
    end = start + length
    if end < len(text):
        end = max(text.rfind(" ", end - length // 8, end), 0) or end
    return "… " * (start > 0) + text[start:end] + " …" * (end < len(text))


def listed_passage(items: Iterable[tuple[str, int]]) -> tuple[str, list[Span]]:
    """Show the first of a document's tokens, or of its words with their counts."""
    text = ""
    spans: list[Span] = []
    for word, count in items:
        if spans and len(text) + len(word) > LENGTH:
            return text + "…", spans
        spans.append((len(text), len(text) + len(word), word))
        text += word + (f"×{count} " if count > 1 else " ")
    return text.rstrip(" "), spans


def token_items(tokens: pa.Array) -> Iterable[tuple[str, int]]:
    """Tokens that are sorted by word, as those made from counts are, are shown as counts."""
    encoded = tokens.drop_null().dictionary_encode()
    words = encoded.indices.to_numpy()
    counts = np.ones(len(encoded.dictionary), int)
    if (np.diff(words) >= 0).all():
        counts = np.bincount(words)
        words = np.argsort(-counts, kind="stable")
    return ((decoded(encoded.dictionary[word]), counts[word]) for word in words[:LENGTH].tolist())


def word_spans(
    text: str, words: Iterable[str], forms: Iterable[tuple[str, str]] = ()
) -> list[Span]:
    """Find `words`, which the tokeniser found in `text`, and their other `forms` there."""
    known = {word: word for word in words}
    written = known | {form: term for form, term in forms if term in known}
    letters = [_folded(letter) for letter in text]
    folded = "".join(letters)
    taken = np.zeros(len(text), bool)
    origin = [at for at, letter in enumerate(letters) for _ in letter] + [len(text)]
    spans = []
    for word in sorted(written, key=lambda word: (-len(word), word)):
        sought = "".join(map(_folded, word))
        for at in _places(sought, folded):
            after = at + len(sought)
            start = origin[at]
            end = max(origin[after], origin[after - 1] + 1)
            if not (_joined(folded, at) or _joined(folded, after) or taken[start:end].any()):
                taken[start:end] = True
                spans.append((start, end, written[word]))
    return sorted(spans)


def _places(word: str, text: str) -> Iterable[int]:
    at = text.find(word) if word else -1
    while at >= 0:
        yield at
        at = text.find(word, at + len(word))


@cache
def _folded(letter: str) -> str:
    """Letters whose folding depends on their neighbours or on the language are made one."""
    return fold(letter).replace("ς", "σ").replace("ı", "i")


def _joined(text: str, at: int) -> bool:
    """Whether a word goes on across the gap before text[at]."""
    pair = text[at - 1 : at + 1] if at else ""
    inside = [unicodedata.category(letter)[0] in "LMN" for letter in pair]
    return inside == [True, True] and not _UNSPACED.search(pair)
