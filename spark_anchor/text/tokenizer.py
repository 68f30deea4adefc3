"""From documents to bags of terms, as a model or a sketch reads them."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.text.bags import Bags
from spark_anchor.text.first_version import count_words
from spark_anchor.text.folding import fold as fold
from spark_anchor.text.folding import fold_words
from spark_anchor.text.limits import GIVEN_TOKEN_LENGTH
from spark_anchor.text.segmenters import SEGMENTED, dictionary_version
from spark_anchor.text.terms import Terms, among, strings
from spark_anchor.text.words import Words, read_words

# Models store this. Any change to the words that a text gives needs a new version beside the old.
VERSION = 2


@dataclass(frozen=True)
class Tokenizer:
    stop_words: tuple[str, ...] = ()  # left out of every document
    languages: tuple[str, ...] = ()  # ISO 639-1 codes
    terms: Terms | None = None  # None in version 1

    def __call__(self, documents: pa.Array) -> Bags:
        """Count the terms of strings, or of token lists, whose tokens are not cut or joined."""
        if not (pa.types.is_string(documents.type) or pa.types.is_large_string(documents.type)):
            return self.named(_given(documents))
        if self.terms is None:
            return count_words(documents, self.own_rules, self.stop_words)
        return self.count(self.words(documents))

    def words(self, texts: pa.Array) -> Words:
        """The first stage of version 2: words in order, without boilerplate."""
        terms = self.terms or Terms()
        words = read_words(texts, self.languages, terms.segmenters, terms.literals)
        return words.without(terms.mark_boilerplate(words))

    def count(self, words: Words) -> Bags:
        """The second stage."""
        terms = self.terms or Terms()
        bags = terms.units(words, self.stop_words).bags()
        spelt = Bags(terms.spellings(bags.words), bags.counts)
        is_used = np.bincount(bags.counts.indices, minlength=len(bags.words)) > 0
        return spelt.keeping(pc.and_not(is_used, self.stops(spelt.words)))

    def written(self, texts: list[str]) -> list[list[tuple[str, str]]]:
        """Each occurrence of a term in each text: how it is written there, and the term."""
        if self.terms is None:
            return [[] for _ in texts]
        words = self.words(strings(texts))
        units = self.terms.units(words, self.stop_words)
        terms = self.terms.spellings(units.keys.take(units.terms)).to_pylist()
        found = list(zip(words.written(units.starts, units.lengths), terms, strict=True))
        return [found[start:end] for start, end in pairwise(units.indptr.tolist())]

    def named(self, bags: Bags) -> Bags:
        """Counts of tokens, or of words from elsewhere, as counts of this tokeniser's terms."""
        if self.terms and self.terms.from_text:
            bags = bags.renamed(self.terms_of(bags.words))
        is_stop = self.stops(bags.words)
        return bags.keeping(pc.invert(is_stop)) if is_stop.true_count else bags

    def stops(self, terms: pa.Array) -> pa.Array:
        is_stop = pc.is_in(terms, pa.array(self.stop_words, terms.type))
        if self.terms and self.terms.drop_words:
            return pc.or_(is_stop, pc.is_in(self.keys(terms), self.terms.dropped_keys))
        return is_stop

    def keys(self, terms: pa.Array) -> pa.Array:
        """What stays the same when another corpus spells a term in another way."""
        return self.terms.spellings.undo(terms.cast(pa.large_string())) if self.terms else terms

    def terms_of(self, words: pa.Array | Iterable[str]) -> pa.Array:
        """The term that each word or phrase is a known form of, or else its folded self."""
        words = words.cast(pa.large_string()) if isinstance(words, pa.Array) else strings(words)
        if self.terms is None:
            return strings(map(fold, words.to_pylist()))
        terms = self.terms
        folded = fold_words(words, self.languages)
        parts = pc.split_pattern_regex(folded, "[ _-]+")
        lemmas = type(parts).from_arrays(parts.offsets, terms.forms(parts.values))
        joined = pc.binary_join(lemmas, pa.scalar(" ", pa.large_string()))
        is_phrase = among(joined, terms.phrases) & ~among(folded, terms.keep_words)
        found = terms.spellings(pc.if_else(is_phrase, joined, terms.forms(folded)))
        return pc.if_else(pc.is_in(words, terms.spellings.new), words, found)

    def places(self, words: Iterable[str], vocabulary: Iterable[str]) -> np.ndarray:
        """Where words from elsewhere are in a vocabulary of this tokeniser's terms, or else -1."""
        words, vocabulary = strings(words), strings(vocabulary)
        found = pc.index_in(words, vocabulary)
        if self.terms and self.terms.from_text:
            found = pc.coalesce(found, pc.index_in(self.terms_of(words), vocabulary))
        return found.fill_null(-1).to_numpy()

    def with_terms(self, **changes: Any) -> "Tokenizer":
        return replace(self, terms=replace(self.terms, **changes)) if self.terms else self

    @property
    def segmenters(self) -> tuple[str, ...]:
        if self.terms:
            return self.terms.segmenters
        return tuple(code for code in SEGMENTED if code in self.languages)

    @property
    def own_rules(self) -> tuple[str, ...]:
        """Those of the languages that change how text is cut into words."""
        return (*self.segmenters, *({"tr"} & set(self.languages)))

    def to_json(self) -> dict[str, Any]:
        return {
            "version": VERSION if self.terms else 1,
            "languages": list(self.languages),
            "segmenters": {code: dictionary_version(code) for code in self.segmenters},
            "stop_words": list(self.stop_words),
            **({"terms": self.terms.to_json()} if self.terms else {}),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Tokenizer":
        if stored["version"] not in (1, VERSION):
            raise InputError(
                f"The model reads text with tokeniser version {stored['version']}, which this "
                "release does not have. Upgrade spark-anchor."
            )
        for code, fitted in stored["segmenters"].items():
            if fitted and (installed := dictionary_version(code)) not in ("", fitted):
                warnings.warn(
                    f"The model's text was segmented by {fitted}, but {installed} is installed, "
                    "which may cut some words differently. Install the model's version.",
                    TopicWarning,
                    stacklevel=2,
                )
        terms = Terms.from_json(stored["terms"]) if stored["version"] > 1 else None
        return cls(tuple(stored["stop_words"]), tuple(stored["languages"]), terms)


def _given(tokens: pa.Array) -> Bags:
    bags = Bags.from_lists(tokens)
    longest = pc.max(pc.utf8_length(bags.words)).as_py() or 0
    if longest > GIVEN_TOKEN_LENGTH:
        raise InputError(
            f"A token has {longest:,} characters, over the limit of {GIVEN_TOKEN_LENGTH:,}. Each "
            "item of a list is taken as one word; to have text cut into words, give it as a string."
        )
    return bags
