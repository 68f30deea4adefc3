"""From texts to their words in order, as they are spelt: the first stage of tokeniser 2.

The Unicode rules run once for each distinct chunk, and a kernel carries the result to the tokens.
"""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.runtime.compiled import kernel
from spark_anchor.text.folding import CLITICS, OPTIONAL, fold_words
from spark_anchor.text.hashes import string_hashes
from spark_anchor.text.limits import WORD_LENGTH
from spark_anchor.text.markup import prose
from spark_anchor.text.scanning import PUNCTUATION, SPACE, scan
from spark_anchor.text.segmenters import BREAK, HAN, HANGUL, KANA, cut_into_words

_APOSTROPHES = re.compile("[’ʼ＇´`]")
# A chunk's ASCII symbols are those that `scanning` has joined. The middle dot is Catalan's.
_SEPARATOR = r"[^\p{L}\p{M}\p{Nd}\x{200c}\x{5f3}\x{5f4}·\n -~]+|''+"
_MAY_SEPARATE = re.compile(r"[^\n -~]|''")
_LOOSE_DOT = re.compile("(?<![lL])·|·(?![lL])")
_EDGES = r"^[\p{M}'\x{200c}_]+|['\x{200c}_]+$"
_STAND_IN = "zzkept{}zz"  # for a kept word that the rules would cut up or drop


@dataclass(frozen=True)
class Words:
    spellings: pa.Array  # large_string; a few may be repeated
    folded: pa.Array  # of each spelling
    tokens: np.ndarray  # int32, into the spellings
    gaps: np.ndarray  # uint8: what lies before each token
    indptr: np.ndarray  # each text's tokens

    @cached_property
    def hashes(self) -> np.ndarray:
        return string_hashes(self.folded)

    @cached_property
    def documents(self) -> np.ndarray:
        """Of each token."""
        return np.repeat(np.arange(len(self.indptr) - 1, dtype=np.int32), np.diff(self.indptr))

    def written(self, starts: np.ndarray, lengths: np.ndarray) -> list[str]:
        """These runs of tokens, with the spaces or hyphens between them."""
        spelt, tokens, gaps = self.spellings.to_numpy(zero_copy_only=False), self.tokens, self.gaps
        return [
            "".join(
                " -"[gaps[n]] + spelt[tokens[n]] if n > at else spelt[tokens[n]]
                for n in range(at, at + size)
            )
            for at, size in zip(starts.tolist(), lengths.tolist(), strict=True)
        ]

    def without(self, unwanted: np.ndarray) -> "Words":
        """Leave out these tokens. No phrase leads across the place where they were."""
        if not unwanted.any():
            return self
        gaps, removed = self.gaps.copy(), np.flatnonzero(unwanted)
        after = removed[removed < len(gaps) - 1] + 1
        gaps[after] = np.maximum(gaps[after], PUNCTUATION)
        indptr = self.indptr - np.searchsorted(removed, self.indptr)
        return replace(self, tokens=self.tokens[~unwanted], gaps=gaps[~unwanted], indptr=indptr)


def is_word(folded: pa.Array) -> np.ndarray:
    """A word has a letter and a second character, except where one character is a syllable."""
    lengths = pc.utf8_length(folded).to_numpy()
    is_plain = pc.ascii_is_alpha(folded).to_numpy(zero_copy_only=False)
    shaped, pattern = lengths > 1, rf"\p{{L}}.|.\p{{L}}|[{HAN}{KANA}{HANGUL}]"
    shaped[~is_plain] = pc.match_substring_regex(folded.filter(~is_plain), pattern)
    return shaped & (lengths <= WORD_LENGTH)


def read_words(
    texts: pa.Array,
    languages: tuple[str, ...] = (),
    segmenters: tuple[str, ...] = (),
    literals: tuple[str, ...] = (),
) -> Words:
    """`literals` are words wherever they stand alone, whatever symbols they hold."""
    chunks, tokens, gaps, indptr = scan(_with_stand_ins(prose(texts), literals))
    is_plain = pc.ascii_is_alnum(
        pa.LargeStringArray.from_buffers(len(chunks), *chunks.buffers()[1:])
    )
    plain = is_plain.to_numpy(zero_copy_only=False)
    spellings = chunks.filter(is_plain).cast(pa.large_string())
    if not plain.all():
        lists = unicode_words(chunks.filter(pc.invert(is_plain)), "tr" in languages, segmenters)
        encoded = lists.values.dictionary_encode()
        sizes = np.ones(len(chunks), np.int64)
        sizes[~plain] = np.diff(lists.offsets)
        pieces, from_plain = np.empty(sizes.sum(), np.int32), np.repeat(plain, sizes)
        pieces[from_plain] = np.arange(len(spellings))
        is_break = pc.is_in(lists.values, pa.array([BREAK, ""])).to_numpy(zero_copy_only=False)
        pieces[~from_plain] = np.where(is_break, -1, len(spellings) + encoded.indices.to_numpy())
        spellings = pa.concat_arrays([spellings, encoded.dictionary])
        tokens, gaps, indptr = expanded(tokens, gaps, indptr, np.r_[0, sizes.cumsum()], pieces)
    if literals:
        stand_ins = pa.array(map(_STAND_IN.format, range(len(literals))))
        meant = pa.array(literals, spellings.type).take(pc.index_in(spellings, stand_ins))
        spellings = pc.coalesce(meant, spellings)
    return Words(spellings, fold_words(spellings, languages), tokens, gaps, indptr)


def _with_stand_ins(texts: pa.Array, literals: tuple[str, ...]) -> pa.Array:
    for number, word in sorted(enumerate(literals), key=lambda each: -len(each[1])):
        sought = "".join(f"\\x{byte:02x}" for byte in word.encode())
        before, after = (r"\b" * (end.isascii() and end.isalnum()) for end in (word[0], word[-1]))
        pattern = f"{'' if word.isupper() and word.isalpha() else '(?i)'}{before}{sought}{after}"
        texts = pc.replace_substring_regex(texts, pattern, f" {_STAND_IN.format(number)} ")
    return texts


def unicode_words(chunks: pa.Array, is_turkish: bool, segmenters: tuple[str, ...]) -> pa.Array:
    """Each chunk as a list of words and breaks."""
    chunks = pc.replace_substring_regex(chunks, r"-?[\t-\r\x1c- ]+", "")  # broken over two lines
    # Spark does not validate UTF-8. Bad bytes become U+FFFD, which separates words.
    lines = pa.LargeListArray.from_arrays([0, len(chunks)], chunks)
    content = pc.binary_join(lines, pa.scalar(b"\n", chunks.type))[0].as_py()
    text = content.decode(errors="replace").replace("\xa0", " ")
    # Symbols go before normalising, which would make letters of ™, and after, as it makes some.
    text = _separated(_APOSTROPHES.sub("'", OPTIONAL.sub("", text)))
    text = _separated(OPTIONAL.sub("", unicodedata.normalize("NFKC", text)))
    text = cut_into_words(_LOOSE_DOT.sub(f" {BREAK} ", text), segmenters)
    lists = pc.ascii_split_whitespace(pa.array(map(str.strip, text.split("\n")), pa.large_string()))
    words = pc.replace_substring_regex(lists.values, _EDGES, "")
    # Turkish writes a name's endings after an apostrophe.
    words = pc.replace_substring_regex(words, "'.*" if is_turkish else f"(?i){CLITICS}", "")
    return type(lists).from_arrays(lists.offsets, words)


def _separated(text: str) -> str:
    if not _MAY_SEPARATE.search(text):  # compiling Unicode's classes takes milliseconds
        return text
    whole = pa.scalar(text, pa.large_string())
    return pc.replace_substring_regex(whole, _SEPARATOR, f" {BREAK} ").as_py()


@kernel
def expanded(
    chunks: np.ndarray, gaps: np.ndarray, indptr: np.ndarray, bounds: np.ndarray, pieces: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Put each chunk's pieces in its place. A piece of -1 is punctuation."""
    most = 0
    for chunk in chunks:
        most += bounds[np.uint32(chunk + 1)] - bounds[np.uint32(chunk)]
    tokens, new_gaps = np.empty(most, np.int32), np.empty(most, np.uint8)
    new_indptr, count = np.zeros(len(indptr), np.int64), 0
    for document in range(len(indptr) - 1):
        gap = SPACE
        for at in range(np.uint64(indptr[document]), np.uint64(indptr[document + 1])):
            gap, chunk = max(gap, gaps[at]), np.uint32(chunks[at])
            for place in range(np.uint64(bounds[chunk]), np.uint64(bounds[chunk + 1])):
                if pieces[place] < 0:
                    gap = max(gap, PUNCTUATION)
                else:
                    tokens[count], new_gaps[count], gap = pieces[place], gap, SPACE
                    count += 1
        new_indptr[document + 1] = count
    return tokens[:count], new_gaps[:count], new_indptr
