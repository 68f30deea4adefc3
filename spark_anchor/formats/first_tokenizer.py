"""How tokeniser 1 reads text. Stored models and sketches depend on it, so it must not change.

A compiled pass over the bytes cuts the text into chunks, which is all that plain ASCII needs.
The Unicode rules then run once for each distinct chunk, and a sparse product carries the result
back to the documents.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.text.bags import Bags
from spark_anchor.text.chunks import count_chunks
from spark_anchor.text.folding import APOSTROPHES, CLITICS, OPTIONAL, fold
from spark_anchor.text.limits import WORD_LENGTH
from spark_anchor.text.markup import prose
from spark_anchor.text.segmenters import HAN, KANA, segmented

_SEPARATOR = r"[^\p{L}\p{M}\p{Nd}'\x{200c}\n]+|''+"
_EDGES = r"^[\p{M}'\x{200c}]+|['\x{200c}]+$"


def count_words(texts: pa.Array, languages: tuple[str, ...], stop_words: tuple[str, ...]) -> Bags:
    raw = prose(texts)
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
    kept = Bags(found, chunk_words).keeping(
        pc.and_not(is_word, pc.is_in(found, pa.array(stop_words, found.type)))
    )
    return Bags(kept.words, chunks.counts @ kept.counts)


def _unicode_words(chunks: pa.Array, languages: tuple[str, ...]) -> pa.Array:
    """Split chunks that hold an apostrophe or a non-ASCII byte into lists of folded words."""
    if len(chunks) == 0:
        return pa.array([], pa.list_(pa.string()))
    # Spark does not validate UTF-8. Bad bytes become U+FFFD, which separates words.
    text = b"\n".join(chunks.cast(pa.large_binary()).to_pylist()).decode(errors="replace")
    # Symbols go before folding, which would make letters of ™, and after, as it also makes some.
    text = _separated(APOSTROPHES.sub("'", OPTIONAL.sub("", text)))
    text = segmented(_separated(fold(text)), languages)
    lists = pc.ascii_split_whitespace(pa.array(text.split("\n"), pa.large_string()))
    words = pc.replace_substring_regex(lists.values, _EDGES, "")
    # Turkish writes a name's endings after an apostrophe.
    words = pc.replace_substring_regex(words, "'.*" if "tr" in languages else CLITICS, "")
    return type(lists).from_arrays(lists.offsets, words)


def _separated(text: str) -> str:
    return pc.replace_substring_regex(pa.scalar(text, pa.large_string()), _SEPARATOR, " ").as_py()
