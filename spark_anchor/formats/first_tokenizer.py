"""The rules of tokeniser 1. Stored models and sketches depend on them, so they must not change."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.text.arrays import as_mask, as_strings, replace_items
from spark_anchor.text.folding import APOSTROPHES, CLITICS, OPTIONAL, fold
from spark_anchor.text.limits import WORD_LENGTH
from spark_anchor.text.orthography import Orthography, decode_lines
from spark_anchor.text.segmenters import HAN, KANA, segment_runs

_SEPARATOR = r"[^\p{L}\p{M}\p{Nd}'\x{200c}\n]+|''+"
_EDGES = r"^[\p{M}'\x{200c}]+|['\x{200c}]+$"
_WORD = rf"\p{{L}}.|.\p{{L}}|[{HAN}{KANA}]"


@dataclass(frozen=True)
class FirstOrthography(Orthography):
    """Words are folded as they are split, and have no symbols, forms or phrases."""

    version = 1
    joins_symbols = False
    can_learn = False

    def prepare(self, chunks: pa.Array, languages: tuple[str, ...]) -> pa.Array:
        if "tr" in languages:  # I is the capital of a dotless letter, unless a mark follows it.
            chunks = pc.replace_substring(chunks, b"I", "ı".encode())
            chunks = pc.replace_substring(chunks, "ı".encode() + b"\xcc", b"i\xcc")
        return pc.ascii_lower(chunks.view(pa.large_string())).view(pa.large_binary())

    def split(
        self, chunks: pa.Array, languages: tuple[str, ...], segmenters: tuple[str, ...]
    ) -> pa.Array:
        # Symbols go before folding, which would make letters of ™, and after, as it makes some.
        text = _separate(APOSTROPHES.sub("'", OPTIONAL.sub("", decode_lines(chunks))))
        text = segment_runs(_separate(fold(text)), segmenters)
        lists = pc.ascii_split_whitespace(as_strings(text.split("\n")))
        words = pc.replace_substring_regex(lists.values, _EDGES, "")
        # Turkish writes a name's endings after an apostrophe.
        clitics = "'.*" if "tr" in languages else CLITICS
        return replace_items(lists, pc.replace_substring_regex(words, clitics, ""))

    def fold_spellings(self, spellings: pa.Array, languages: tuple[str, ...]) -> pa.Array:
        return spellings

    def fold_given(self, words: pa.Array, languages: tuple[str, ...]) -> pa.Array:
        return as_strings(map(fold, words.to_pylist()))

    def is_word(self, folded: pa.Array) -> np.ndarray:
        is_shaped = as_mask(pc.match_substring_regex(folded, _WORD))
        return is_shaped & (pc.utf8_length(folded).to_numpy() <= WORD_LENGTH)


def _separate(text: str) -> str:
    return pc.replace_substring_regex(pa.scalar(text, pa.large_string()), _SEPARATOR, " ").as_py()
