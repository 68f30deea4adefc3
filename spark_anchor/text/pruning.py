"""Fit a tokeniser to a vocabulary, so that it holds no other text and makes no other phrase.

A tokeniser learns from all of a sample, before the vocabulary is chosen. What it has learned of
other words must then go, for two reasons. People share models, and a rare word may be a name or a
password. And a phrase that is no term would swallow words that are terms.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import product

import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.text.bags import Bags
from spark_anchor.text.hashes import string_hashes
from spark_anchor.text.terms import TOO_COMMON, Terms, WordMap, listed, strings
from spark_anchor.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class LoosePhrases:
    """Phrases that were counted but did not become terms, and the terms that they consist of."""

    phrases: pa.Array
    parts: Bags  # a row for each phrase

    def count_in(self, bags: Bags, vocabulary: pa.Array) -> sp.csr_matrix:
        """Return documents x vocabulary, with each loose phrase counted as its parts."""
        counts = bags.counts_in(vocabulary)
        if len(self.phrases):
            counts = counts + bags.counts_in(self.phrases) @ self.parts.counts_in(vocabulary)
            counts.sort_indices()
        return counts


def find_loose_phrases(wide: Tokenizer, pruned: Tokenizer) -> LoosePhrases:
    """Find the phrases that `wide` makes and `pruned` does not, and read them with `pruned`."""
    if not (wide.terms and pruned.terms):
        return LoosePhrases(strings([]), Bags.of_words([]))
    keys = sorted(set(wide.terms.phrases) - set(pruned.terms.phrases))
    parts = pruned.with_terms(boilerplate=())(strings(keys))
    return LoosePhrases(wide.terms.spellings(strings(keys)), parts)


def prune_tokenizer(
    tokenizer: Tokenizer, vocabulary: Iterable[str], ignored: Iterable[str] = ()
) -> Tokenizer:
    """Keep only the phrases, forms and spellings of a vocabulary's terms.

    The `ignored` terms were dropped on purpose, as were those that are too common. They are still
    recognised, so that none comes back in another form or as its parts.
    """
    if tokenizer.terms is None:
        return tokenizer
    terms = tokenizer.terms
    names = {*vocabulary, *ignored, *terms.list_dropped(TOO_COMMON)}
    keys = _find_keys(tokenizer, terms, names)
    phrases = tuple(phrase for phrase in terms.phrases if phrase in keys)
    needed = keys.union(names, *(phrase.split() for phrase in phrases))
    return tokenizer.with_terms(
        phrases=phrases,
        forms=_keep_touching(terms.forms, needed),
        spellings=_keep_touching(terms.spellings, keys | names),
    )


def prune_reading_alike(
    tokenizer: Tokenizer, vocabulary: Iterable[str], ignored: Iterable[str] = ()
) -> Tokenizer:
    """Prune a tokeniser that must go on reading text as it did.

    Its phrases that are no terms stay as hashes, and each is still read as one unknown token.
    """
    pruned = prune_tokenizer(tokenizer, vocabulary, ignored)
    if not (tokenizer.terms and pruned.terms):
        return pruned
    kept_forms = pruned.terms.forms.to_dict()
    lost_forms: dict[str, list[str]] = {}
    for form, key in tokenizer.terms.forms.to_dict().items():
        if form not in kept_forms:
            lost_forms.setdefault(key, []).append(form)
    unknown = set(pruned.terms.unknown_phrases)
    for phrase in set(tokenizer.terms.phrases) - set(pruned.terms.phrases):
        choices = [[key, *lost_forms.get(key, ())] for key in phrase.split()]
        for wording in product(*choices):
            unknown.add(" ".join(f"{code:x}" for code in string_hashes(strings(wording)).tolist()))
    return pruned.with_terms(unknown_phrases=tuple(sorted(unknown)))


def _find_keys(tokenizer: Tokenizer, terms: Terms, names: Collection[str]) -> set[str]:
    """Return the keys of these terms, and of the words that the user keeps or drops."""
    keys = set(listed(tokenizer.keys(strings(names))))
    return keys.union(listed(terms.dropped_keys), listed(terms.key_of(terms.keep_words)))


def _keep_touching(changes: WordMap, words: set[str]) -> WordMap:
    """Keep the changes that lead to one of these words, or away from one."""
    pairs = changes.to_dict().items()
    return WordMap({old: new for old, new in pairs if old in words or new in words})
