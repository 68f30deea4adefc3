"""A tokeniser: the rules by which text is read, with all that was learned from a corpus.

It is plain data, which `reader.Reader` compiles. A word takes four shapes on its way:

    spelling   as the text has it                        Rockets
    folded     without case and variants                 rockets
    key        its lemma, or a phrase's lemmas           rocket
    term       the key as the corpus mostly spells it    rocket, NASA, New York

Keys do not depend on the corpus, so sketches and models are matched by them.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import dropwhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.runtime.caching import PickledAsFields
from spark_anchor.text.arrays import (
    SPACE_BETWEEN,
    WordMap,
    as_strings,
    find_places,
    is_among,
    replace_items,
)
from spark_anchor.text.bags import Bags
from spark_anchor.text.orthography import Orthography

# How the causes in `Tokenizer.dropped` begin.
TOO_COMMON = "too common"
BEYOND_THE_SIZE = "beyond the"
IN_BOILERPLATE = "only in a repeated passage"


@dataclass(frozen=True, kw_only=True)
class Tokenizer(PickledAsFields):
    """The rules that make terms of text."""

    # What the options and the corpus's language call for.
    orthography: Orthography = field(default_factory=Orthography)
    languages: tuple[str, ...] = ()  # ISO 639-1 codes
    segmenters: tuple[str, ...] = ()
    from_text: bool = True  # If so, a token in a list is taken for a form of a term.
    learns: tuple[str, ...] = ()  # any of "forms", "phrases", "acronyms" and "boilerplate"
    stop_words: tuple[str, ...] = ()  # These are left out of every document,
    stop_lists: dict[str, list[str]] = field(default_factory=dict)  # and these by its language.
    drop_words: tuple[str, ...] = ()  # The user's, folded. All their forms are left out.
    keep_words: tuple[str, ...] = ()  # The user's, folded.
    literals: tuple[str, ...] = ()  # the kept words that the orthography would not find
    own_phrases: tuple[str, ...] = ()  # as the user wrote them

    # What was learned.
    forms: WordMap = field(default_factory=WordMap)  # from folded words to keys
    spellings: WordMap = field(default_factory=WordMap)  # from keys to terms
    phrases: tuple[str, ...] = ()  # keys
    acronyms: tuple[str, ...] = ()  # stop words that are terms when they are written so: WHO
    negators: tuple[str, ...] = ()  # Folded. The key of a negated term begins with the first.
    clause_words: tuple[str, ...] = ()  # the stop words beyond which a negator does not reach
    unknown_phrases: tuple[str, ...] = ()  # Each is one unknown token, given as its keys' hashes.
    boilerplate: tuple[str, ...] = ()  # hashes of the windows that are left out
    repeated_content: tuple[str, ...] = ()  # hashes of those that are never to be left out
    spared_words: tuple[str, ...] = ()  # Folded. They are counted even inside boilerplate.
    dropped: dict[str, str] = field(default_factory=dict)  # by cause, its words, one a line

    @property
    def can_learn(self) -> bool:
        """Whether it may hold forms, phrases and a record of the words that were left out."""
        return self.orthography.can_learn

    @property
    def cutting_languages(self) -> tuple[str, ...]:
        """Those of the languages that change how text is cut into words."""
        return (*self.segmenters, *({"tr"} & set(self.languages)))

    @cached_property
    def dropped_keys(self) -> pa.Array:
        """The keys of `drop_words`."""
        return self.lemmatize(self.drop_words)

    @cached_property
    def bridges(self) -> frozenset[str]:
        """The stop words that may stand between a negator and its term."""
        if not self.negators:
            return frozenset()
        stop_words = frozenset(self.stop_words).union(*self.stop_lists.values())
        return stop_words.difference(self.negators, self.clause_words, self.drop_words)

    def fold(self, words: Iterable[str] | pa.Array) -> pa.Array:
        """Return the folded form of each word."""
        return self.orthography.fold_given(as_strings(words), self.languages)

    def lemmatize(self, folded: Iterable[str]) -> pa.Array:
        """Return the key of each folded word, or of each phrase with single spaces."""
        return self._join_lemmas(pc.split_pattern(as_strings(folded), " "))

    def find_keys(self, terms: Iterable[str] | pa.Array) -> pa.Array:
        """Return the key of each term."""
        return self.spellings.undo(as_strings(terms))

    def find_terms(self, words: Iterable[str] | pa.Array) -> pa.Array:
        """Return the term that each word or phrase is a known form of, or else its folded self."""
        words = as_strings(words)
        folded = self.fold(words)
        joined = self._join_lemmas(pc.split_pattern_regex(folded, "[ _-]+"))
        if self.negators:
            joined = self._find_negated_keys(folded, joined)
        is_phrase = is_among(joined, self.phrases) & ~is_among(folded, self.keep_words)
        keys = pc.if_else(is_phrase, joined, self.forms.apply(folded))
        is_term = pc.is_in(words, self.spellings.new)
        terms = self.spellings.apply(keys)
        if self.acronyms:  # In small letters they are still stop words.
            terms = pc.if_else(is_among(terms, self.acronyms), folded, terms)
        return pc.if_else(is_term, words, terms)

    def locate(self, words: Iterable[str], vocabulary: Iterable[str]) -> np.ndarray:
        """Return the place of each word from elsewhere in a vocabulary of these terms, or -1."""
        given = as_strings(words)
        terms = as_strings(vocabulary)
        places = find_places(given, terms)
        if not self.from_text:
            return places
        return np.where(places >= 0, places, find_places(self.find_terms(given), terms))

    def is_stop(self, terms: pa.Array) -> np.ndarray:
        """Return which terms are left out of every document."""
        terms = as_strings(terms)
        is_stop = is_among(terms, self.stop_words)
        if self.drop_words:
            is_stop |= is_among(self.find_keys(terms), self.dropped_keys)
        return is_stop

    def translate(self, bags: Bags) -> Bags:
        """Return counts of tokens, or of words from elsewhere, as counts of these terms."""
        if self.from_text:
            bags = bags.rename(self.find_terms(bags.words))
        is_stop = self.is_stop(bags.words)
        return bags.keep(~is_stop) if is_stop.any() else bags

    def list_dropped(self, cause: str) -> list[str]:
        """Return the words that were left out for a cause that begins so."""
        lists = self.select_dropped(cause).values()
        return [word for words in lists for word in words.split("\n")]

    def select_dropped(self, *causes: str) -> dict[str, str]:
        """Return the part of `dropped` whose causes begin in one of these ways."""
        return {cause: words for cause, words in self.dropped.items() if cause.startswith(causes)}

    def _find_negated_keys(self, folded: pa.Array, keys: pa.Array) -> pa.Array:
        """Return the keys, with that of the negated term for each wording of a negation."""
        wordings = pc.split_pattern_regex(folded, "[ _-]+")
        is_negation = is_among(pc.list_element(wordings, 0), self.negators)
        is_negation &= ~is_among(keys, self.phrases)
        negated = []
        for wording in wordings.filter(is_negation).to_pylist():
            term = dropwhile(self.bridges.__contains__, wording[1:])
            negated.append(" ".join([self.negators[0], *term]))
        return pc.replace_with_mask(keys, pa.array(is_negation), self.lemmatize(negated))

    def _join_lemmas(self, parts: pa.Array) -> pa.Array:
        return pc.binary_join(replace_items(parts, self.forms.apply(parts.values)), SPACE_BETWEEN)
