"""The Unicode rules that make words of chunks. They are slow, so each chunk meets them once.

Stored models depend on these rules. Any change to the words that a text gives needs a new version,
and the old rules then move to `formats/`, whose loader supplies them.
"""

import re
import unicodedata
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.text.arrays import as_mask, as_strings, replace_items
from spark_anchor.text.folding import CLITICS, OPTIONAL, fold_words
from spark_anchor.text.hashes import view_bytes
from spark_anchor.text.limits import WORD_LENGTH
from spark_anchor.text.segmenters import BREAK, HAN, HANGUL, KANA, cut_into_words

_APOSTROPHES = re.compile("[’ʼ＇´`]")
# A chunk's ASCII symbols are those that the cutter has joined. The middle dot is Catalan's.
_SEPARATOR = r"[^\p{L}\p{M}\p{Nd}\x{200c}\x{5f3}\x{5f4}·\n -~]+|''+"
_MAY_SEPARATE = re.compile(r"[^\n -~]|''")
_LOOSE_DOT = re.compile("(?<![lL])·|·(?![lL])")
_EDGES = r"^[\p{M}'\x{200c}_]+|['\x{200c}_]+$"
_LINE_BREAK = r"-?[\t-\r\x1c- ]+"
_WORD = rf"\p{{L}}.|.\p{{L}}|[{HAN}{KANA}{HANGUL}]"


@dataclass(frozen=True)
class Orthography:
    """The current rules. A subclass stands for another version of the tokeniser."""

    version: ClassVar[int] = 3
    joins_symbols: ClassVar[bool] = True  # It chooses one of the cutters in `cutting`.
    can_learn: ClassVar[bool] = True  # A tokeniser with these rules may hold forms and phrases.

    def prepare(self, chunks: pa.Array, languages: tuple[str, ...]) -> pa.Array:
        """Return the chunks as they are to be split."""
        return chunks

    def split(
        self, chunks: pa.Array, languages: tuple[str, ...], segmenters: tuple[str, ...]
    ) -> pa.Array:
        """Return a list of spellings and breaks for each chunk that is not plain ASCII."""
        chunks = pc.replace_substring_regex(chunks, _LINE_BREAK, "")
        text = decode_lines(chunks).replace("\xa0", " ")
        # Symbols go before normalising, which would make letters of ™, and after, as it makes some.
        text = _separate(_APOSTROPHES.sub("'", OPTIONAL.sub("", text)))
        text = _separate(OPTIONAL.sub("", unicodedata.normalize("NFKC", text)))
        text = cut_into_words(_LOOSE_DOT.sub(f" {BREAK} ", text), segmenters)
        lists = pc.ascii_split_whitespace(as_strings(map(str.strip, text.split("\n"))))
        words = pc.replace_substring_regex(lists.values, _EDGES, "")
        # Turkish writes a name's endings after an apostrophe.
        clitics = "'.*" if "tr" in languages else f"(?i){CLITICS}"
        return replace_items(lists, pc.replace_substring_regex(words, clitics, ""))

    def fold_spellings(self, spellings: pa.Array, languages: tuple[str, ...]) -> pa.Array:
        """Return the folded form of each spelling that was read from a text."""
        return fold_words(spellings, languages)

    def fold_given(self, words: pa.Array, languages: tuple[str, ...]) -> pa.Array:
        """Return the folded form of each word that a user or another model gave."""
        return fold_words(words, languages)

    def is_word(self, folded: pa.Array) -> np.ndarray:
        """Return which are words: a letter and a second character, or one whole syllable."""
        lengths = np.diff(view_bytes(folded)[1])
        is_shaped = (lengths > 1) & ~as_mask(pc.ascii_is_decimal(folded))
        is_odd = ~as_mask(pc.ascii_is_alnum(folded))
        if is_odd.any():  # Compiling Unicode's classes takes a millisecond.
            odd = folded.filter(is_odd)
            is_shaped[is_odd] = as_mask(pc.match_substring_regex(odd, _WORD))
            lengths[is_odd] = pc.utf8_length(odd).to_numpy()
        return is_shaped & (lengths <= WORD_LENGTH)


def decode_lines(chunks: pa.Array) -> str:
    """Return one text with a line for each chunk.

    Spark does not validate UTF-8. Bad bytes become U+FFFD, which separates words.
    """
    lines = pa.LargeListArray.from_arrays([0, len(chunks)], chunks)
    content = pc.binary_join(lines, pa.scalar(b"\n", chunks.type))[0].as_py()
    return content.decode(errors="replace")


def _separate(text: str) -> str:
    """Put a break in the place of each symbol."""
    if not _MAY_SEPARATE.search(text):  # Compiling Unicode's classes takes milliseconds.
        return text
    whole = pa.scalar(text, pa.large_string())
    return pc.replace_substring_regex(whole, _SEPARATOR, f" {BREAK} ").as_py()
