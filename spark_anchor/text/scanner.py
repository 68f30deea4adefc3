"""From bytes to words in order: the first stage of reading.

A kernel cuts the text into chunks, and looks each one up by its hash. Only a chunk that the scanner
has never met goes through the orthography's slow rules, and what they give is remembered.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.runtime.compiled import kernel
from spark_anchor.runtime.simd import prefetch
from spark_anchor.text.arrays import GrowingArray, as_strings, is_among
from spark_anchor.text.cutting import PUNCTUATION, SPACE, cut_at_every_symbol, cut_keeping_symbols
from spark_anchor.text.hashes import fill_hash_table, find_first_slot, find_slot, view_bytes
from spark_anchor.text.markup import remove_markup
from spark_anchor.text.segmenters import BREAK
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.words import Spellings, Words

_STAND_IN = "zzkept{}zz"  # It takes the place of a kept word that the rules would cut up or drop.
_NO_WORD = -1  # a piece of a chunk that is punctuation
_IS_PLAIN = np.array([chr(byte).isascii() and chr(byte).isalnum() for byte in range(256)])
_AHEAD = np.uint64(8)  # The table is larger than the cache, so its rows are fetched early.
# The places of the counters in a scan's progress.
_TEXTS_DONE, _NEW_CHUNKS, _NEXT_SPELLING, _NEXT_ODD = range(4)


def scan_words(texts: pa.Array | Iterable[str], tokenizer: Tokenizer) -> Words:
    """Return the words of some texts, with only their own spellings."""
    return Scanner(tokenizer).scan(texts if isinstance(texts, pa.Array) else as_strings(texts))


class Scanner:
    """Reads batch after batch, and remembers the chunks. It serves one thread at a time."""

    def __init__(self, tokenizer: Tokenizer):
        self._tokenizer = tokenizer
        self.spellings = Spellings(tokenizer)
        # From a chunk's hash to its code. Most chunks are plain ASCII letters and digits, and their
        # code is the number of their spelling. The others are odd, and have the codes -1, -2, ...
        self._table = np.zeros((0, 2), np.uint64)
        self._chunks = 0  # in the table
        # Odd chunk c consists of the pieces from bounds[c] to bounds[c + 1], which are spellings.
        self._pieces = GrowingArray(np.int32)
        self._bounds = GrowingArray(np.int32)
        self._bounds.extend(np.zeros(1))

    def scan(self, texts: pa.Array) -> Words:
        """Return the words of strings or binaries. A null text has none."""
        content, bounds = view_bytes(self._protect_literals(remove_markup(texts)))
        # Pages that are never written cost no memory, so these can have their largest sizes.
        most = (len(content) + len(texts)) // 2 + 2
        chunks = np.empty(most, np.int32)
        gaps = np.empty(most, np.uint8)
        indptr = np.zeros(len(texts) + 1, np.int64)
        new_letters = np.empty(len(content), np.uint8)
        new_bounds = np.zeros(most + 1, np.int64)
        is_plain = np.empty(most, bool)

        known = self._chunks
        progress = np.array([0, 0, len(self.spellings), len(self._bounds.values) - 1])
        self._make_room(16 + 64 * int(len(content) ** 0.5))
        while True:
            _look_up_chunks(
                (content, bounds, self._tokenizer.orthography.joins_symbols),
                (progress, known),
                self._table,
                (new_letters, new_bounds, is_plain),
                (chunks, gaps, indptr),
            )
            if progress[_TEXTS_DONE] == len(texts):
                break
            self._make_room(2 * len(self._table))
        if new := int(progress[_NEW_CHUNKS]):
            self._chunks += new
            letters = new_letters[: new_bounds[new]].copy()
            self._add_chunks(letters, new_bounds[: new + 1].copy(), is_plain[:new])
        tokens = _expand(chunks, gaps, indptr, self._bounds.values, self._pieces.values)
        return Words(self.spellings, *tokens)

    def _make_room(self, slots: int) -> None:
        if slots > len(self._table):
            entries = self._table[self._table[:, 0] != 0]
            self._table = np.zeros((1 << (slots - 1).bit_length(), 2), np.uint64)
            fill_hash_table(self._table, entries[:, 0].copy(), entries[:, 1].copy())

    def _add_chunks(self, letters: np.ndarray, bounds: np.ndarray, is_plain: np.ndarray) -> None:
        """Make spellings of new chunks: one of each plain one, and then the odd ones' pieces."""
        tokenizer = self._tokenizer
        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(letters)]
        chunks = pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers)
        chunks = tokenizer.orthography.prepare(chunks, tokenizer.languages)
        written = chunks.view(pa.large_string())  # Only the plain ones are known to be valid.
        if not is_plain.all():
            written = written.filter(is_plain)
            lists = tokenizer.orthography.split(
                chunks.filter(~is_plain), tokenizer.languages, tokenizer.segmenters
            )
            encoded = lists.values.dictionary_encode()
            pieces = len(self.spellings) + len(written) + encoded.indices.to_numpy()
            self._bounds.extend(len(self._pieces.values) + np.diff(lists.offsets).cumsum())
            self._pieces.extend(np.where(is_among(lists.values, [BREAK, ""]), _NO_WORD, pieces))
            written = pa.concat_arrays([written, encoded.dictionary])
        self.spellings.extend(self._restore_literals(written))

    def _protect_literals(self, texts: pa.Array) -> pa.Array:
        """Put a plain stand-in wherever a literal stands alone, the longest first."""
        numbered = sorted(enumerate(self._tokenizer.literals), key=lambda each: -len(each[1]))
        for number, word in numbered:
            sought = "".join(f"\\x{byte:02x}" for byte in word.encode())
            case = "" if word.isupper() and word.isalpha() else "(?i)"
            pattern = f"{case}{_match_edge(word[0])}{sought}{_match_edge(word[-1])}"
            texts = pc.replace_substring_regex(texts, pattern, f" {_STAND_IN.format(number)} ")
        return texts

    def _restore_literals(self, written: pa.Array) -> pa.Array:
        literals = self._tokenizer.literals
        if not literals:
            return written
        stand_ins = as_strings(map(_STAND_IN.format, range(len(literals))))
        return pc.coalesce(as_strings(literals).take(pc.index_in(written, stand_ins)), written)


def _match_edge(letter: str) -> str:
    return r"\b" if letter.isascii() and letter.isalnum() else ""


@kernel
def _look_up_chunks(
    texts: tuple[np.ndarray, np.ndarray, bool],
    state: tuple[np.ndarray, int],
    table: np.ndarray,
    new_chunks: tuple[np.ndarray, np.ndarray, np.ndarray],
    found: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Write the code and the gap of each chunk, and the letters of those that are new.

    It stops early if the table is nearly full, and can then be called again with a larger one.
    `state` has the progress, which it moves on, and the number of chunks that were known before.
    """
    content, bounds, joins_symbols = texts
    progress, known = state
    letters, ends, is_plain = new_chunks
    chunks, gaps, indptr = found
    longest = 0
    for number in range(len(bounds) - 1):
        longest = max(longest, bounds[number + 1] - bounds[number])
    spans = np.empty((longest // 2 + 2, 3), np.uint64)
    for number in range(progress[_TEXTS_DONE], len(bounds) - 1):
        progress[_TEXTS_DONE] = number
        text = content[bounds[number] : bounds[number + 1]]
        first = indptr[number]
        own = chunks[first:]
        if joins_symbols:
            count = cut_keeping_symbols(text, spans, gaps[first:])
        else:
            count = cut_at_every_symbol(text, spans, gaps[first:])
        for chunk in range(count):
            ahead = spans[min(chunk + _AHEAD, count - np.uint64(1)), 0]
            prefetch(table, np.int64(2 * np.int64(find_first_slot(table, ahead))))
            slot = find_slot(table, spans[chunk, 0])
            if not table[slot, 0]:
                new = progress[_NEW_CHUNKS]
                if 3 * (known + new) > 2 * len(table):
                    return
                start = spans[chunk, 1]
                length = spans[chunk, 2] - start
                is_plain[new] = True
                for step in range(length):
                    letters[np.uint64(ends[new]) + step] = text[start + step]
                    is_plain[new] &= _IS_PLAIN[text[start + step]]
                ends[new + 1] = ends[new] + np.int64(length)
                counter = _NEXT_SPELLING if is_plain[new] else _NEXT_ODD
                table[slot, 0] = spans[chunk, 0]
                table[slot, 1] = progress[counter] if is_plain[new] else -1 - progress[counter]
                progress[counter] += 1
                progress[_NEW_CHUNKS] += 1
            own[chunk] = table[slot, 1]
        indptr[number + 1] = first + np.int64(count)
    progress[_TEXTS_DONE] = len(bounds) - 1


@kernel
def _expand(
    chunks: np.ndarray, gaps: np.ndarray, indptr: np.ndarray, bounds: np.ndarray, pieces: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Put each odd chunk's pieces in its place. Returns the tokens, gaps and bounds of `Words`."""
    most = indptr[-1]
    for at in range(np.uint64(indptr[-1])):
        if chunks[at] < 0:
            most += bounds[-chunks[at]] - bounds[-1 - chunks[at]]
    tokens = np.empty(most, np.int32)
    token_gaps = np.empty(most, np.uint8)
    token_bounds = np.zeros(len(indptr), np.int64)
    count = np.uint64(0)
    for text in range(len(indptr) - 1):
        gap = SPACE
        for at in range(np.uint64(indptr[text]), np.uint64(indptr[text + 1])):
            gap = max(gap, gaps[at])
            if chunks[at] >= 0:
                tokens[count] = chunks[at]
                token_gaps[count] = gap
                gap = SPACE
                count += np.uint64(1)
                continue
            for place in range(bounds[-1 - chunks[at]], bounds[-chunks[at]]):
                if pieces[place] == _NO_WORD:
                    gap = max(gap, PUNCTUATION)
                else:
                    tokens[count] = pieces[place]
                    token_gaps[count] = gap
                    gap = SPACE
                    count += np.uint64(1)
        token_bounds[text + 1] = count
    return tokens[:count], token_gaps[:count], token_bounds
