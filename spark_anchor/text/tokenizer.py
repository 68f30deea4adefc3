"""From strings to bags of words, with no Python loop over tokens.

A compiled pass over the bytes cuts the text into chunks, which is all that plain ASCII needs.
The Unicode rules then run once for each distinct chunk, and a sparse product carries the result
back to the documents.
"""

import re
import unicodedata
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.text.bags import Bags
from spark_anchor.text.chunks import count_chunks
from spark_anchor.text.limits import DOCUMENT_BYTES, GIVEN_TOKEN_LENGTH, WORD_LENGTH, size
from spark_anchor.text.markup import without_markup
from spark_anchor.text.segmenters import HAN, KANA, SEGMENTED, dictionary_version, segmented

# Models store this. Any change to the words that a text gives needs a new version beside the old.
VERSION = 1

# Soft hyphens, joiners, direction marks and variation selectors; then what Hebrew and Arabic
# writers may add to a word or leave out: vowel points and the stretching stroke.
_OPTIONAL = re.compile(
    "[\xad\u200d-\u200f\u2060\ufeff\ufe00-\ufe0f\U000e0100-\U000e01ef"
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u0652\u0670]"
)
_APOSTROPHES = re.compile("[’ʼ＇]")
_SEPARATOR = r"[^\p{L}\p{M}\p{Nd}'\x{200c}\n]+|''+"
_EDGES = r"^[\p{M}'\x{200c}]+|['\x{200c}]+$"
# The elided articles and pronouns of French, Italian and Catalan, and the English possessive.
_CLITICS = (
    r"^(?:(?:[cdjlmnst]|(?:jus|lors|puis|quoi)?qu|(?:a|co|da|de|ne|que|su)ll|un|quest|anch)')+|'s$"
)


@dataclass(frozen=True)
class Tokenizer:
    stop_words: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()  # ISO 639-1 codes

    def __call__(self, documents: pa.Array) -> Bags:
        """Count the words of strings, or of token lists, whose tokens are taken as given."""
        is_text = pa.types.is_string(documents.type) or pa.types.is_large_string(documents.type)
        if is_text:
            return _words(documents, self)
        bags = _given(documents)
        return bags.keeping(pc.invert(self.stops(bags.words))) if self.stop_words else bags

    def stops(self, words: pa.Array) -> pa.Array:
        return pc.is_in(words, pa.array(self.stop_words, words.type))

    @property
    def own_rules(self) -> tuple[str, ...]:
        """Those of the languages that change how text is cut into words."""
        return tuple(code for code in (*SEGMENTED, "tr") if code in self.languages)

    def to_json(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "languages": list(self.languages),
            "segmenters": {
                code: dictionary_version(code) for code in SEGMENTED if code in self.languages
            },
            "stop_words": list(self.stop_words),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Tokenizer":
        if stored["version"] != VERSION:
            raise InputError(
                f"The model reads text with tokeniser version {stored['version']}, which this "
                "release does not have. Upgrade spark-anchor."
            )
        for code, fitted in stored["segmenters"].items():
            if fitted and (installed := dictionary_version(code)) not in ("", fitted):
                warnings.warn(
                    f"The model's text was segmented by {fitted}, but {installed} is installed, "
                    "which may cut some words differently. Install the model's version.",
                    TopicWarning,
                    stacklevel=2,
                )
        return cls(tuple(stored["stop_words"]), tuple(stored["languages"]))


def fold(text: str) -> str:
    """One spelling for all the ways to write a word: case and composition go, accents stay."""
    plain = _OPTIONAL.sub("", unicodedata.normalize("NFKC", _OPTIONAL.sub("", text)))
    folded = unicodedata.normalize("NFC", plain.casefold().replace("i\u0307", "i"))
    return re.sub(r"σ\b", "ς", _APOSTROPHES.sub("'", folded))


def _given(tokens: pa.Array) -> Bags:
    bags = Bags.from_lists(tokens)
    longest = pc.max(pc.utf8_length(bags.words)).as_py() or 0
    if longest > GIVEN_TOKEN_LENGTH:
        raise InputError(
            f"A token has {longest:,} characters, over the limit of {GIVEN_TOKEN_LENGTH:,}. Each "
            "item of a list is taken as one word; to have text cut into words, give it as a string."
        )
    return bags


def _words(texts: pa.Array, tokenizer: Tokenizer) -> Bags:
    languages = tokenizer.own_rules
    raw = texts.cast(pa.large_binary()).fill_null(b"")
    largest = pc.max(pc.binary_length(raw)).as_py() or 0
    if largest > DOCUMENT_BYTES:
        raise InputError(
            f"A document has {largest:,} bytes, over the limit of {size(DOCUMENT_BYTES)}. Split "
            "it into parts, such as chapters, or leave it out."
        )
    raw = without_markup(raw)
    if "tr" in languages:  # I is the capital of a dotless letter, unless a mark follows it
        raw = pc.replace_substring(raw, b"I", "ı".encode())
        raw = pc.replace_substring(raw, "ı".encode() + b"\xcc", b"i\xcc")
    chunks = count_chunks(raw)
    simple = pc.ascii_is_alnum(chunks.words)
    others = Bags.from_lists(_unicode_words(chunks.words.filter(pc.invert(simple)), languages))

    words = pa.concat_arrays([chunks.words.filter(simple), others.words]).dictionary_encode()
    position = words.indices.to_numpy()
    mask = simple.to_numpy(zero_copy_only=False)
    parts = others.counts.tocoo()
    rows = np.r_[np.flatnonzero(mask), np.flatnonzero(~mask)[parts.row]]
    columns = np.r_[position[: mask.sum()], position[mask.sum() + parts.col]]
    values = np.r_[np.ones(mask.sum(), np.float32), parts.data]
    shape = len(mask), len(words.dictionary)
    chunk_words = sp.csr_matrix((values, (rows, columns)), shape=shape)

    # A word has a letter and at least two characters, except in Chinese and Japanese.
    found = words.dictionary
    is_word = pc.match_substring_regex(found, rf"\p{{L}}.|.\p{{L}}|[{HAN}{KANA}]")
    is_word = pc.and_(is_word, pc.less_equal(pc.utf8_length(found), WORD_LENGTH))
    kept = Bags(found, chunk_words).keeping(pc.and_not(is_word, tokenizer.stops(found)))
    return Bags(kept.words, chunks.counts @ kept.counts)


def _unicode_words(chunks: pa.Array, languages: tuple[str, ...]) -> pa.Array:
    """Split chunks that hold an apostrophe or a non-ASCII byte into lists of folded words."""
    if len(chunks) == 0:
        return pa.array([], pa.list_(pa.string()))
    # Spark does not validate UTF-8. Bad bytes become U+FFFD, which separates words.
    text = b"\n".join(chunks.cast(pa.large_binary()).to_pylist()).decode(errors="replace")
    # Symbols go before folding, which would make letters of ™, and after, as it also makes some.
    text = _separated(_APOSTROPHES.sub("'", _OPTIONAL.sub("", text)))
    text = segmented(_separated(fold(text)), languages)
    lists = pc.ascii_split_whitespace(pa.array(text.split("\n"), pa.large_string()))
    words = pc.replace_substring_regex(lists.values, _EDGES, "")
    # Turkish writes a name's endings after an apostrophe.
    words = pc.replace_substring_regex(words, "'.*" if "tr" in languages else _CLITICS, "")
    return type(lists).from_arrays(lists.offsets, words)


def _separated(text: str) -> str:
    return pc.replace_substring_regex(pa.scalar(text, pa.large_string()), _SEPARATOR, " ").as_py()
