"""From words in order to terms: the second stage of tokeniser 2, and all that it has learned.

A term is a word with its other forms, or a phrase. Its key is its folded lemma, or those of its
words with spaces between, and does not depend on the corpus. It goes by its commonest spelling.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.runtime.compiled import kernel
from spark_anchor.text.bags import Bags
from spark_anchor.text.hashes import chained, find, hash_table, run_hashes, string_hashes
from spark_anchor.text.passages import mark_windows
from spark_anchor.text.scanning import HYPHEN
from spark_anchor.text.words import Words, is_word

EVERYWHERE = 1  # the lowest bit of a word's mask of stop lists; each language has a higher one
# How the causes in `Terms.dropped` begin.
TOO_COMMON = "too common"
BEYOND_THE_SIZE = "beyond the"
IN_BOILERPLATE = "only in a repeated passage"


def strings(words: Iterable[str]) -> pa.Array:
    return pa.array(list(words), pa.large_string())


def listed(words: pa.Array | pa.ChunkedArray) -> list[Any]:
    return words.to_numpy(zero_copy_only=False).tolist()  # several times as fast as to_pylist


def among(words: pa.Array, others: Iterable[str]) -> np.ndarray:
    return pc.is_in(words, strings(others)).to_numpy(zero_copy_only=False)


def parse_hashes(texts: Iterable[str]) -> np.ndarray:
    return np.array([int(text, 16) for text in texts], np.uint64)


def add_hashes(texts: Iterable[str], more: np.ndarray) -> tuple[str, ...]:
    """Return hashes in their stored form, with more of them."""
    return tuple(sorted({*texts, *(f"{code:x}" for code in more.tolist())}))


class WordMap:
    """Replaces some words, and leaves the others. As arrays, it is quick to apply and to ship."""

    def __init__(self, changes: Mapping[str, str] | None = None):
        old, new = strings(changes or ()), strings((changes or {}).values())
        table = pa.table({"old": old, "new": new}).filter(pc.not_equal(old, new)).sort_by("old")
        self.old, self.new = (column.combine_chunks() for column in table.columns)

    def __call__(self, words: pa.Array) -> pa.Array:
        return pc.coalesce(self.new.take(pc.index_in(words, self.old)), words)

    def undo(self, words: pa.Array) -> pa.Array:
        return pc.coalesce(self.old.take(pc.index_in(words, self.new)), words)

    def to_dict(self) -> dict[str, str]:
        return dict(zip(listed(self.old), listed(self.new), strict=True))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WordMap) and (self.old, self.new) == (other.old, other.new)


class Units(NamedTuple):
    """Each occurrence of a term."""

    keys: pa.Array  # distinct
    terms: np.ndarray  # into the keys
    starts: np.ndarray  # its first token
    lengths: np.ndarray  # in tokens
    indptr: np.ndarray  # each text's units

    def bags(self) -> Bags:
        counts = _counts(self.terms, self.indptr, len(self.keys))
        return Bags(self.keys, sp.csr_matrix(counts, (len(self.indptr) - 1, len(self.keys))))


@dataclass(frozen=True, kw_only=True)
class Terms:
    from_text: bool = True  # if so, a token in a list is taken for a form of a term
    learns: tuple[str, ...] = ()  # of "forms", "phrases" and "boilerplate"
    segmenters: tuple[str, ...] = ()
    stop_lists: dict[str, list[str]] = field(default_factory=dict)  # by language, if several
    keep_words: tuple[str, ...] = ()  # folded
    drop_words: tuple[str, ...] = ()  # the user's, folded; all their forms are left out
    literals: tuple[str, ...] = ()  # those kept words that the rules would not find
    forms: WordMap = field(default_factory=WordMap)  # folded word: key
    spellings: WordMap = field(default_factory=WordMap)  # key: term
    phrases: tuple[str, ...] = ()  # keys
    own_phrases: tuple[str, ...] = ()  # as the user wrote them
    unknown_phrases: tuple[str, ...] = ()  # each is one unknown token; its keys' hashes, in hex
    boilerplate: tuple[str, ...] = ()  # hashes of windows, in hex
    repeated_content: tuple[str, ...] = ()  # likewise, of those that are never to be boilerplate
    spared_words: tuple[str, ...] = ()  # folded; they are counted even inside boilerplate
    dropped: dict[str, str] = field(default_factory=dict)  # cause: its words, one a line

    def to_json(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {n: v.to_dict() if isinstance(v, WordMap) else v for n, v in values.items()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Terms":
        values: Any = {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
        maps = {name: WordMap(stored[name]) for name in ("forms", "spellings")}
        return cls(**values | maps)

    def list_dropped(self, cause: str) -> list[str]:
        """Return the words that were left out for a cause that begins so."""
        lists = (words for full, words in self.dropped.items() if full.startswith(cause))
        return [word for words in lists for word in words.split("\n")]

    def keep_dropped(self, *causes: str) -> dict[str, str]:
        """Return the part of `dropped` whose causes begin in one of these ways."""
        return {cause: words for cause, words in self.dropped.items() if cause.startswith(causes)}

    def mark_boilerplate(self, words: Words) -> np.ndarray:
        """Return which tokens are boilerplate. A document that has nothing else keeps it."""
        marks = mark_windows(words, self._boilerplate_hashes, spare_whole_documents=True)
        if self.spared_words and marks.any():
            spared = self.key_of(self.spared_words)
            marks &= ~among(self.forms(words.folded), listed(spared))[words.tokens]
        return marks

    @cached_property
    def _boilerplate_hashes(self) -> np.ndarray:
        return parse_hashes(self.boilerplate)

    @cached_property
    def dropped_keys(self) -> pa.Array:
        return self.key_of(self.drop_words)

    def key_of(self, folded: Iterable[str]) -> pa.Array:
        """Of words, and of phrases with single spaces."""
        parts = pc.split_pattern(strings(folded), " ")
        lemmas = type(parts).from_arrays(parts.offsets, self.forms(parts.values))
        return pc.binary_join(lemmas, pa.scalar(" ", pa.large_string()))

    def stop_masks(self, words: Words, stop_words: Iterable[str]) -> np.ndarray:
        """For each spelling, the lists that it is on. What is no word is on all."""
        masks = (among(words.folded, stop_words) | ~is_word(words.folded)).astype(np.int64)
        if self.drop_words:
            masks |= among(self.forms(words.folded), self.dropped_keys.to_pylist())
        for bit, listed in enumerate(self.stop_lists.values(), 1):
            masks |= among(words.folded, listed).astype(np.int64) << bit
        # A kept IT is not every "it".
        capitals = [word for word in self.literals if word.isupper() and word.isalpha()]
        kept = among(words.folded, set(self.keep_words) - set(map(str.lower, capitals)))
        masks[kept | among(words.spellings, capitals)] = 0
        return masks

    def units(self, words: Words, stop_words: Iterable[str]) -> Units:
        """The longest phrase wins, from left to right. Stop words count only inside phrases."""
        word_keys, masks = self.forms(words.folded), self.stop_masks(words, stop_words)
        phrases, firsts, _ = self._phrase_table
        encoded = pa.concat_arrays([phrases, word_keys]).dictionary_encode()
        columns = encoded.indices.to_numpy()[len(phrases) :]
        # One row for each spelling, so that a token costs one look into memory.
        about = np.empty((len(columns), 2), np.uint64)
        about[:, 0] = string_hashes(word_keys)
        opens = np.isin(about[:, 0], firsts)
        about[:, 1] = columns.astype(np.int64) << 32 | opens.astype(np.int64) << 31 | masks
        return Units(encoded.dictionary, *self.joined(words, about))

    def joined(self, words: Words, about: np.ndarray) -> tuple[np.ndarray, ...]:
        """The arrays of `Units`. The phrases are the first terms."""
        text, table = (words.tokens, words.gaps, words.indptr), self._phrase_table[2]
        return _units(*text, about, table, len(self._phrase_table[0]), len(self.stop_lists))

    @cached_property
    def _phrase_table(self) -> tuple[pa.Array, np.ndarray, np.ndarray]:
        """The phrases, their first words' hashes, and a table of their own and their prefixes'."""
        phrases = strings([*self.phrases, *self.unknown_phrases])
        lists = pc.split_pattern(phrases, " ")
        known = lists.offsets[len(self.phrases)].as_py()
        codes = np.r_[
            string_hashes(lists.values[:known]), parse_hashes(listed(lists.values[known:]))
        ]
        bounds = lists.offsets.to_numpy().astype(np.int64)
        starts, lengths = bounds[:-1], np.diff(bounds)
        parts = [(starts, lengths)]
        for size in range(2, lengths.max(initial=0)):
            parts.append((starts[lengths > size], np.full((lengths > size).sum(), size)))
        tokens = np.arange(len(lists.values), dtype=np.int32)
        spans = (np.concatenate(part) for part in zip(*parts, strict=True))
        hashes = run_hashes(codes, tokens, *spans)
        return phrases, codes[starts], hash_table(hashes)


_LISTS, _OPENS, _HALF = np.uint64(2**31 - 1), np.uint64(2**31), np.uint64(32)


@kernel
def _units(
    tokens: np.ndarray,
    gaps: np.ndarray,
    indptr: np.ndarray,
    about: np.ndarray,
    table: np.ndarray,
    phrases: int,
    languages: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    terms, starts = np.empty(len(tokens) + 1, np.int32), np.empty(len(tokens) + 1, np.int32)
    lengths, bounds = np.empty(len(tokens) + 1, np.uint8), np.zeros(len(indptr), np.int64)
    hits, count = np.zeros(languages + 1, np.int64), 0
    for document in range(len(indptr) - 1):
        at, end, lists = indptr[document], indptr[document + 1], EVERYWHERE
        if languages:
            # The list with the most hits applies, or on a tie the corpus's first language's. So
            # does one with a third as many that are its own, as in a text that quotes at length.
            best = 0
            for _ in range(2):
                hits[:] = 0
                for token in tokens[at:end]:
                    mask = np.int64(about[token, 1] & _LISTS)
                    for bit in range(1, languages + 1 if not mask & lists else 0):
                        hits[bit] += mask >> bit & 1
                bit = 1 + int(hits[1:].argmax())
                if lists == EVERYWHERE or (hits[bit] >= 3 and 3 * hits[bit] >= best):
                    lists, best = lists | 1 << bit, hits[bit]
        while at < end:
            token = np.uint32(tokens[np.uint64(at)])
            facts, length = about[token, 1], 1
            term, is_kept = int(np.int64(facts >> _HALF)), facts & np.uint64(lists) == 0
            if facts & _OPENS:
                run, last = chained(np.uint64(0), about[token, 0]), at + 1
                while last < end and gaps[last] <= HYPHEN:
                    run = chained(run, about[tokens[last], 0])
                    last += 1
                    place = find(table, run)
                    if place < 0:
                        break
                    if place < phrases:
                        term, length, is_kept = place, last - at, True
            terms[count], starts[count], lengths[count] = term, at, length
            count += is_kept
            at += length
        bounds[document + 1] = count
    return terms[:count], starts[:count], lengths[:count], bounds


@kernel
def _counts(
    terms: np.ndarray, indptr: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    values, indices = np.empty(len(terms) + 1, np.float32), np.empty(len(terms) + 1, np.int32)
    bounds, latest, entries = np.zeros(len(indptr), np.int32), np.full(width, -1, np.int32), 0
    for document in range(len(indptr) - 1):
        first = entries
        for at in range(np.uint64(indptr[document]), np.uint64(indptr[document + 1])):
            # With no branch, since whether a term is new to its document cannot be predicted.
            term = np.uint32(terms[at])
            is_new = latest[term] < first
            latest[term] += is_new * (entries - latest[term])
            indices[entries], values[entries] = term, 0
            values[np.uint32(latest[term])] += 1
            entries += is_new
        bounds[document + 1] = entries
    return values[:entries], indices[:entries], bounds
