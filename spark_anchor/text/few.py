"""The terms of a few short texts, as `Tokenizer` gives them, but looked up in dictionaries.

Arrow builds its hash tables and compiles its patterns anew for each call. That is nothing to a
batch, and a hundred times the work of one document.
"""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from spark_anchor.text.first_version import count_words
from spark_anchor.text.folding import fold_words
from spark_anchor.text.hashes import string_hashes
from spark_anchor.text.limits import WORD_LENGTH
from spark_anchor.text.markup import SIGNS, prose
from spark_anchor.text.scanning import scan
from spark_anchor.text.segmenters import BREAK
from spark_anchor.text.terms import EVERYWHERE, listed, strings
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.words import Words, expanded, is_word, unicode_words

_MOST_TEXTS, _MOST_CHARACTERS = 64, 50_000
_MOST_REMEMBERED = 200_000  # chunks
_CHUNK = re.compile(rb"[A-Za-z0-9'\x80-\xff]+")  # of tokeniser 1
_SURROGATE = re.compile("[\ud800-\udfff]")

# A word of tokeniser 2: folded, its key, and whether a phrase opens with it above its stop lists.
Word = tuple[str, str, int]


def are_few(documents: Any) -> bool:
    return (
        isinstance(documents, list | tuple)
        and 0 < len(documents) <= _MOST_TEXTS
        and all(type(text) is str for text in documents)
        and sum(map(len, documents)) <= _MOST_CHARACTERS
        and all(text.isascii() or not _SURROGATE.search(text) for text in documents)
    )


class FewTexts:
    """Plain ASCII words are read here. Other chunks go through the Unicode rules, once each."""

    def __init__(self, tokenizer: Tokenizer):
        self._tokenizer, self._stops = tokenizer, set(tokenizer.stop_words)
        self._is_turkish = "tr" in tokenizer.languages
        self._remembered: dict[bytes, list] = {}
        if terms := tokenizer.terms:
            self._forms, self._spellings = terms.forms.to_dict(), terms.spellings.to_dict()
            self._dropped, self._kept = set(listed(terms.dropped_keys)), set(terms.keep_words)
            self._firsts = {phrase.partition(" ")[0] for phrase in terms.phrases}
            self._masks = Counter(dict.fromkeys(self._stops, EVERYWHERE))
            for bit, words in enumerate(terms.stop_lists.values(), 1):
                self._masks.update(dict.fromkeys(words, 1 << bit))

    def __call__(self, text: str) -> Counter[str]:
        terms = self._tokenizer.terms
        if terms and (terms.literals or terms.unknown_phrases):  # no dictionary finds these
            bags = self._tokenizer(strings([text]))
            return Counter(dict(zip(listed(bags.words), bags.counts.toarray()[0], strict=True)))
        raw = text.encode()
        raw = prose(strings([text]))[0].as_py() if SIGNS.search(raw) else raw
        if terms is None:
            found = self._read(_CHUNK.findall(raw), self._plain_first, self._others_first)
            return Counter([word for words in found for word in words])
        return self._terms(raw)

    def _read(self, chunks: list[bytes], plain: Callable, others: Callable) -> list[list]:
        """Each chunk's words."""
        if len(known := self._remembered) > _MOST_REMEMBERED:
            known = self._remembered = {}  # another thread may still be reading the old one
        waiting = []
        for chunk in set(chunks).difference(known):
            if chunk.isalnum() and chunk != b"US" and not self._is_turkish:
                word = chunk.decode().lower()
                known[chunk] = plain(word, 1 < len(word) <= WORD_LENGTH and not word.isdigit())
            else:
                waiting.append(chunk)
        if waiting:
            known.update(zip(waiting, others(pa.array(waiting, pa.large_binary())), strict=True))
        return [known[chunk] for chunk in chunks]

    def _plain_first(self, word: str, is_shaped: bool) -> list[str]:
        return [word] if is_shaped and word not in self._stops else []

    def _others_first(self, chunks: pa.Array) -> list[list[str]]:
        bags = count_words(chunks, self._tokenizer.own_rules, self._tokenizer.stop_words)
        words, counts = np.array(listed(bags.words), object), bags.counts
        tokens = np.repeat(words[counts.indices], counts.data.astype(int))
        ends = np.cumsum(np.ravel(counts.sum(axis=1)).astype(int))
        return [own.tolist() for own in np.split(tokens, ends[:-1])]

    def _plain(self, folded: str, is_shaped: bool) -> list[Word]:
        key = self._forms.get(folded, folded)
        mask = self._masks[folded] | (not is_shaped or key in self._dropped)
        return [(folded, key, (key in self._firsts) << 31 | mask * (folded not in self._kept))]

    def _others(self, chunks: pa.Array) -> list[list[Word | None]]:
        """None stands for punctuation."""
        lists = unicode_words(chunks, self._is_turkish, self._tokenizer.segmenters)
        folded = fold_words(lists.values, self._tokenizer.languages)
        found = zip(listed(lists.values), listed(folded), is_word(folded).tolist(), strict=True)
        words = [
            None if spelt in (BREAK, "") else self._plain(word, is_shaped)[0]
            for spelt, word, is_shaped in found
        ]
        bounds = lists.offsets.to_pylist()
        return [words[start:end] for start, end in pairwise(bounds)]

    def _terms(self, raw: bytes) -> Counter[str]:
        terms = self._tokenizer.terms
        assert terms
        chunks, tokens, gaps, indptr = scan(pa.array([raw], pa.large_binary()))
        lists = self._read(listed(chunks), self._plain, self._others)
        pieces = [word for words in lists for word in words]
        if not any(pieces):
            return Counter()
        places = np.array([at if word else -1 for at, word in enumerate(pieces)], np.int32)
        bounds = np.cumsum([0, *map(len, lists)])
        folded, keys, facts = zip(*(word or ("", "", 0) for word in pieces), strict=True)
        shown = strings(folded)
        words = Words(shown, shown, *expanded(tokens, gaps, indptr, bounds, places))
        words = words.without(terms.mark_boilerplate(words))

        first, about = len(terms.phrases), np.empty((len(keys), 2), np.uint64)
        about[:, 0] = string_hashes(strings(keys))
        about[:, 1] = np.arange(first, first + len(keys)) << 32 | np.array(facts)
        found = Counter[str]()
        for unit in terms.joined(words, about)[0].tolist():
            key = keys[unit - first] if unit >= first else terms.phrases[unit]
            term = self._spellings.get(key, key)
            if term not in self._stops and key not in self._dropped:
                found[term] += 1
        return found
