"""From strings to bags of words, with no Python loop over tokens.

A byte table and a split at spaces cut the text into chunks, which is all that plain ASCII needs.
The Unicode rules then run once for each distinct chunk, and a sparse product carries the result
back to the documents.
"""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.errors import InputError
from spark_anchor.text.bags import Bags

# Models store this. Any change to the words that a text gives needs a new version beside the old.
VERSION = 1
MIN_LENGTH, MAX_LENGTH = 2, 64

_BYTE_TABLE = bytes(
    byte if byte > 127 else ord(chr(byte).lower() if chr(byte).isalnum() or byte == 39 else " ")
    for byte in range(256)
)
_INVISIBLE = r"[\x{ad}\x{200d}\x{2060}\x{feff}\x{fe00}-\x{fe0f}]"
_SEPARATOR = r"[^\p{L}\p{M}\p{Nd}'\x{200c}]+|''+"


@dataclass(frozen=True)
class Tokenizer:
    stop_words: tuple[str, ...] = ()

    def __call__(self, documents: pa.Array) -> Bags:
        """Count the words of strings, or of token lists, whose tokens are taken as given."""
        is_text = pa.types.is_string(documents.type) or pa.types.is_large_string(documents.type)
        bags = _words(documents) if is_text else Bags.from_lists(documents)
        stop_words = pa.array(self.stop_words, pa.large_string())
        return bags.keeping(pc.invert(pc.is_in(bags.words, stop_words)))

    def to_json(self) -> dict[str, Any]:
        return {"version": VERSION, "stop_words": list(self.stop_words)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Tokenizer":
        if stored["version"] != VERSION:
            raise InputError(
                f"The model reads text with tokeniser version {stored['version']}, which this "
                "release does not have. Upgrade spark-anchor."
            )
        return cls(tuple(stored["stop_words"]))


def fold(text: str) -> str:
    """One spelling for all the ways to write a word: case and composition go, accents stay."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")
    return re.sub(r"σ\b", "ς", unicodedata.normalize("NFC", folded).replace("’", "'"))


def _words(texts: pa.Array) -> Bags:
    chunks = Bags.from_lists(pc.ascii_split_whitespace(_through_byte_table(texts)))
    simple = pc.ascii_is_alnum(chunks.words)
    others = Bags.from_lists(_unicode_words(chunks.words.filter(pc.invert(simple))))

    words = pa.concat_arrays([chunks.words.filter(simple), others.words]).dictionary_encode()
    position = words.indices.to_numpy()
    mask = simple.to_numpy(zero_copy_only=False)
    parts = others.counts.tocoo()
    rows = np.r_[np.flatnonzero(mask), np.flatnonzero(~mask)[parts.row]]
    columns = np.r_[position[: mask.sum()], position[mask.sum() + parts.col]]
    values = np.r_[np.ones(mask.sum(), np.float32), parts.data]
    shape = len(mask), len(words.dictionary)
    chunk_words = sp.csr_matrix((values, (rows, columns)), shape=shape)
    bags = Bags(words.dictionary, chunks.counts @ chunk_words)

    length = pc.utf8_length(bags.words)
    fits = pc.and_(pc.greater_equal(length, MIN_LENGTH), pc.less_equal(length, MAX_LENGTH))
    return bags.keeping(pc.and_(fits, pc.match_substring_regex(bags.words, r"\p{L}")))


def _through_byte_table(texts: pa.Array) -> pa.Array:
    """Lower the ASCII letters, and turn ASCII punctuation other than the apostrophe into spaces."""
    texts = texts.cast(pa.large_string()).fill_null("")
    if len(texts) == 0:
        return texts
    _, offset_bytes, content = texts.buffers()
    offsets = np.frombuffer(offset_bytes, np.int64)[texts.offset :][: len(texts) + 1]
    translated = content[offsets[0] : offsets[-1]].to_pybytes().translate(_BYTE_TABLE)
    buffers = pa.py_buffer(offsets - offsets[0]), pa.py_buffer(translated)
    return pa.LargeStringArray.from_buffers(len(texts), *buffers)


def _unicode_words(chunks: pa.Array) -> pa.Array:
    """Split chunks that hold an apostrophe or a non-ASCII byte into lists of folded words."""
    if len(chunks) == 0:
        return pa.array([], pa.list_(pa.string()))
    # Spark does not validate UTF-8. Bad bytes become U+FFFD, which separates words.
    joined = b" ".join(chunks.cast(pa.large_binary()).to_pylist()).decode(errors="replace")
    valid = pa.array(joined.replace("’", "'").split(" "), pa.large_string())
    lists = pc.split_pattern_regex(pc.replace_substring_regex(valid, _INVISIBLE, ""), _SEPARATOR)
    folded = pa.array(fold("\n".join(lists.values.to_pylist())).split("\n"), pa.large_string())
    bare = pc.replace_substring_regex(pc.utf8_trim(folded, "'\u200c"), "'s$", "")
    return type(lists).from_arrays(lists.offsets, bare)
