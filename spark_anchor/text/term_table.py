"""From words in order to terms: the second stage of reading.

A tokeniser is compiled into hash tables. They give a few facts about each spelling, once, and a
kernel then needs only those facts to join phrases and to leave out stop words.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.runtime.compiled import borrowing, inner, kernel
from spark_anchor.text.arrays import as_list, as_mask, as_strings, is_among
from spark_anchor.text.cutting import HYPHEN
from spark_anchor.text.hashes import (
    build_hash_table,
    chain,
    find,
    find_all,
    hash_runs,
    hash_strings,
    parse_hashes,
)
from spark_anchor.text.passages import mark_windows
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.words import Spellings, Words

# The facts about a spelling lie side by side, so that a token costs one look into memory.
FACTS = np.dtype(
    [("key_hash", np.uint64), ("key", np.int32), ("stop_lists", np.uint32), ("roles", np.uint8)],
    align=True,
)
STOP_EVERYWHERE = 1  # Each higher bit says that a word is on one language's stop list.
# The roles, which are bits too.
OPENS_A_PHRASE = 1
NEGATOR = 2
BRIDGE = 4  # It may stand between a negator and its term.
ACRONYM = 8
IN_CAPITALS = 16  # Only a tokeniser with acronyms notes a word's case.
IN_SMALL_LETTERS = 32

# Stored models depend on these.
BRIDGE_WORDS = 3  # A negator reaches across so many stop words.
_SHOUTED_WORDS = 2  # So many tokens on each side of an acronym show whether it is shouted.
_LONGEST_UNIT = 255  # Its length is one byte.
_FEWEST_HITS = 3  # of a second stop list in one text


class Units(NamedTuple):
    """The occurrences of terms in some texts."""

    keys: np.ndarray  # the number of each one's key
    starts: np.ndarray  # its first token
    lengths: np.ndarray  # in tokens
    indptr: np.ndarray  # Text d has the units from indptr[d] to indptr[d + 1].

    def mark_phrases(self, tokens: int) -> np.ndarray:
        """Return which of the texts' tokens are part of a unit of several."""
        is_phrase = self.lengths > 1
        steps = np.zeros(tokens + 1, np.int8)
        steps[self.starts[is_phrase]] += 1
        steps[(self.starts + self.lengths)[is_phrase]] -= 1
        return steps[:-1].cumsum(dtype=np.int8) > 0


class TermTable:
    """A compiled tokeniser. It does not change, so threads may share it.

    The keys that the tokeniser or the vocabulary knows are numbered first, with the phrases at
    their head. Any other spelling is a key by itself, and has its own number after those.
    """

    def __init__(self, tokenizer: Tokenizer, vocabulary: pa.Array | None = None):
        self._tokenizer = tokenizer
        phrases = as_strings([*tokenizer.phrases, *tokenizer.unknown_phrases])
        self._phrase_count = len(phrases)
        self._phrase_table, self._opening_table = _compile_phrases(phrases, len(tokenizer.phrases))
        self._boilerplate = build_hash_table(parse_hashes(tokenizer.boilerplate))
        self._spared_hashes = hash_strings(tokenizer.lemmatize(tokenizer.spared_words))
        # A kept IT is not every "it".
        self._capitals = [word for word in tokenizer.literals if word.isupper() and word.isalpha()]
        acronyms = as_strings(tokenizer.acronyms)
        self._acronyms = acronyms.filter(~is_among(tokenizer.fold(acronyms), tokenizer.drop_words))
        self._acronym_table = build_hash_table(hash_strings(self._acronyms))
        kept = set(tokenizer.keep_words).difference(map(str.lower, self._capitals))

        words = _list_known_words(tokenizer, vocabulary)
        word_keys = tokenizer.forms.apply(words)
        encoded = pa.concat_arrays([phrases, word_keys]).dictionary_encode()
        self.known_keys: pa.Array = encoded.dictionary
        self._word_table = build_hash_table(hash_strings(words))
        # A last row stands for the words that are not found.
        self._facts = np.zeros(len(words) + 1, FACTS)
        self._facts["key_hash"][:-1] = hash_strings(word_keys)
        self._facts["key"][:-1] = encoded.indices.to_numpy()[len(phrases) :]
        self._facts["stop_lists"][:-1] = _find_stop_lists(tokenizer, words, word_keys)
        if tokenizer.negators:
            self._facts["roles"][:-1][is_among(words, tokenizer.negators)] = NEGATOR
            self._facts["roles"][:-1][is_among(words, tokenizer.bridges)] = BRIDGE
        self._negation = hash_strings(as_strings(tokenizer.negators[:1] or [""]))[0]
        self._is_kept = np.append(is_among(words, kept), False)

    def describe(self, spellings: Spellings, start: int = 0) -> np.ndarray:
        """Return the FACTS of each spelling from number `start` on."""
        hashes = spellings.hashes[start:]
        places = find_all(self._word_table, hashes)
        facts = self._facts[places]
        unknown = np.flatnonzero(places < 0)
        facts["key_hash"][unknown] = hashes[unknown]
        facts["key"][unknown] = len(self.known_keys) + start + unknown
        stop_lists = facts["stop_lists"]
        roles = facts["roles"]
        stop_lists[~spellings.is_word[start:]] |= STOP_EVERYWHERE
        is_kept = self._is_kept[places]
        if self._capitals:
            is_kept |= is_among(spellings.list_written(start), self._capitals)
        stop_lists[is_kept] = 0
        roles[is_kept] = 0
        if len(self._acronyms):
            written = spellings.list_written(start)
            is_acronym = (find_all(self._acronym_table, hash_strings(written)) >= 0) & ~is_kept
            stop_lists[is_acronym] = 0
            roles[is_acronym] = ACRONYM
            is_upper = as_mask(pc.utf8_is_upper(written))
            roles[is_upper & spellings.is_word[start:]] |= IN_CAPITALS
            roles[~is_upper & spellings.is_word[start:]] |= IN_SMALL_LETTERS
        roles[find_all(self._opening_table, facts["key_hash"].copy()) >= 0] |= OPENS_A_PHRASE
        return facts

    def list_keys(self, spellings: Spellings) -> pa.Array:
        """Return the key that has each number. Spellings that fold alike repeat a key."""
        return pa.concat_arrays([self.known_keys, spellings.folded])

    def mark_boilerplate(self, words: Words, facts: np.ndarray) -> np.ndarray:
        """Return which tokens are boilerplate. A document that has nothing else keeps it."""
        if not self._tokenizer.boilerplate:
            return np.zeros(len(words.tokens), bool)
        marks = mark_windows(words, self._boilerplate, spare_whole_documents=True)
        if len(self._spared_hashes):
            marks[marks] = ~np.isin(facts["key_hash"][words.tokens[marks]], self._spared_hashes)
        return marks

    def find_units(self, words: Words, facts: np.ndarray) -> Units:
        """Join phrases, the longest from left to right, and leave out the other stop words."""
        texts = words.tokens, words.gaps, words.indptr
        languages = len(self._tokenizer.stop_lists)
        phrases = self._phrase_table, self._phrase_count, self._negation
        return Units(*_find_units(texts, facts, phrases, languages))


def find_stop_words(words: Words, tokenizer: Tokenizer) -> np.ndarray:
    """Return the flags of the stop lists that each spelling is on."""
    return TermTable(tokenizer).describe(words.spellings)["stop_lists"]


def find_distinct_units(words: Words, tokenizer: Tokenizer) -> tuple[Units, pa.Array]:
    """Return the units with one number for each key, and those keys, with the phrases first."""
    table = TermTable(tokenizer)
    units = table.find_units(words, table.describe(words.spellings))
    encoded = table.list_keys(words.spellings).dictionary_encode()
    return units._replace(keys=encoded.indices.to_numpy()[units.keys]), encoded.dictionary


def _list_known_words(tokenizer: Tokenizer, vocabulary: pa.Array | None) -> pa.Array:
    """Return the folded words about which there is anything to know."""
    listed = [tokenizer.stop_words, tokenizer.keep_words, *tokenizer.stop_lists.values()]
    listed.append(tokenizer.negators)
    parts = [tokenizer.forms.old, tokenizer.spellings.old, tokenizer.dropped_keys]
    parts += map(as_strings, listed)
    if vocabulary is not None:
        parts.append(vocabulary)
    return pa.concat_arrays(parts).unique()


def _find_stop_lists(tokenizer: Tokenizer, words: pa.Array, keys: pa.Array) -> np.ndarray:
    is_stop = is_among(words, tokenizer.stop_words) | is_among(keys, tokenizer.dropped_keys)
    flags = np.where(is_stop, STOP_EVERYWHERE, 0)
    for bit, stop_list in enumerate(tokenizer.stop_lists.values(), 1):
        flags[is_among(words, stop_list)] |= 1 << bit
    return flags


def _compile_phrases(phrases: pa.Array, spelt_out: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a hash table of the phrases and then of their prefixes, and one of their first words.

    The first phrases are `spelt_out`, and the others are given as hashes.
    """
    lists = pc.split_pattern(phrases, " ")
    bounds = lists.offsets.to_numpy().astype(np.int64)
    hashed = parse_hashes(as_list(lists.values[bounds[spelt_out] :]))
    codes = np.concatenate([hash_strings(lists.values[: bounds[spelt_out]]), hashed])
    starts = [bounds[:-1]]
    lengths = [np.diff(bounds)]
    for size in range(2, lengths[0].max(initial=0)):
        starts.append(starts[0][lengths[0] > size])
        lengths.append(np.full(len(starts[-1]), size))
    tokens = np.arange(len(codes), dtype=np.int32)
    hashes = hash_runs(codes, tokens, np.concatenate(starts), np.concatenate(lengths))
    return build_hash_table(hashes), build_hash_table(codes[starts[0]])


@kernel
def _find_units(
    texts: tuple[np.ndarray, np.ndarray, np.ndarray],
    facts: np.ndarray,
    phrases: tuple[np.ndarray, int, np.uint64],
    languages: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    tokens, _, indptr = texts
    _, _, negation = phrases
    keys = np.empty(len(tokens) + 1, np.int32)
    starts = np.empty(len(tokens) + 1, np.int32)
    lengths = np.empty(len(tokens) + 1, np.uint8)
    bounds = np.zeros(len(indptr), np.int64)
    hits = np.zeros(languages + 1, np.int64)
    count = 0
    for text in range(len(indptr) - 1):
        at = indptr[text]
        end = indptr[text + 1]
        stop_lists = STOP_EVERYWHERE
        if languages:
            stop_lists = _choose_stop_lists(tokens[at:end], facts, hits)
        while at < end:
            word = facts[np.uint32(tokens[np.uint64(at)])]
            key = np.int64(word.key)
            length = 1
            is_kept = word.stop_lists & stop_lists == 0
            if word.roles & (OPENS_A_PHRASE | NEGATOR | ACRONYM):
                place = -1
                stop = at + 1
                if word.roles & OPENS_A_PHRASE:
                    place, stop = _match_phrase(texts, facts, phrases, word.key_hash, at + 1, end)
                if word.roles & NEGATOR:
                    first = _cross_bridges(texts, facts, at + 1, end)
                    negated, further = _match_phrase(texts, facts, phrases, negation, first, end)
                    if negated >= 0 and stop < further <= at + _LONGEST_UNIT:
                        place = negated
                        stop = further
                if place >= 0:
                    key = np.int64(place)
                    length = stop - at
                    is_kept = True
                elif word.roles & ACRONYM:
                    is_kept = not _is_shouted(tokens, facts, indptr[text], at, end)
            # A stop word is written too, and then overwritten, which spares a branch.
            keys[count] = key
            starts[count] = at
            lengths[count] = length
            count += is_kept
            at += length
        bounds[text + 1] = count
    return keys[:count], starts[:count], lengths[:count], bounds


@borrowing
def _match_phrase(
    texts: tuple[np.ndarray, np.ndarray, np.ndarray],
    facts: np.ndarray,
    phrases: tuple[np.ndarray, int, np.uint64],
    opening: np.uint64,
    at: int,
    end: int,
) -> tuple[int, int]:
    """Return the place and the end of the longest phrase that goes on at `at`, or -1 and `at`."""
    tokens, gaps, _ = texts
    phrase_table, phrase_count, _ = phrases
    found = -1
    stop = at
    run = chain(np.uint64(0), opening)
    while at < end and gaps[at] <= HYPHEN:
        run = chain(run, facts[tokens[at]].key_hash)
        at += 1
        place = find(phrase_table, run)
        if place < 0:
            break
        if place < phrase_count:  # Otherwise the run is only a prefix.
            found = place
            stop = at
    return found, stop


@borrowing
def _cross_bridges(
    texts: tuple[np.ndarray, np.ndarray, np.ndarray], facts: np.ndarray, at: int, end: int
) -> int:
    """Return the first token from `at` on that a negator does not reach across."""
    tokens, gaps, _ = texts
    limit = min(end, at + BRIDGE_WORDS)
    while at < limit and gaps[at] <= HYPHEN and facts[tokens[at]].roles & BRIDGE:
        at += 1
    return at


@borrowing
def _is_shouted(tokens: np.ndarray, facts: np.ndarray, start: int, at: int, end: int) -> bool:
    """Say whether a token is beside a stop word in capitals, or among words in capitals alone."""
    nearby = 0
    for near in range(max(start, at - _SHOUTED_WORDS), min(end, at + 1 + _SHOUTED_WORDS)):
        word = facts[tokens[near]]
        if abs(near - at) == 1 and word.roles & IN_CAPITALS and word.stop_lists:
            return True
        if near != at:
            nearby |= word.roles & (IN_CAPITALS | IN_SMALL_LETTERS)
    return nearby == IN_CAPITALS


@inner
def _choose_stop_lists(tokens: np.ndarray, facts: np.ndarray, hits: np.ndarray) -> int:
    """Return the flags of the stop lists that apply to one text.

    The list with the most hits applies, or on a tie the corpus's first language's. So does one with
    a third as many hits of its own, as in a text that quotes at length.
    """
    chosen = STOP_EVERYWHERE
    most_hits = 0
    for _ in range(2):
        hits[:] = 0
        for token in tokens:
            flags = np.int64(facts[token].stop_lists)
            if not flags & chosen:
                for bit in range(1, len(hits)):
                    hits[bit] += flags >> bit & 1
        best = 1 + int(hits[1:].argmax())
        if chosen == STOP_EVERYWHERE or (
            hits[best] >= _FEWEST_HITS and 3 * hits[best] >= most_hits
        ):
            chosen |= 1 << best
            most_hits = hits[best]
    return chosen
