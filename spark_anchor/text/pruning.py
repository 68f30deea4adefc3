"""Fit a tokeniser to a vocabulary, so that it holds no other text and makes no other phrase.

A tokeniser learns from all of a sample, before the vocabulary is chosen. What it has learned of
other words must then go, for two reasons. People share models, and a rare word may be a name or a
password. And a phrase that is no term would swallow words that are terms.
"""

from collections.abc import Iterable
from dataclasses import replace

from spark_anchor.text.arrays import WordMap, as_list
from spark_anchor.text.tokenizer import TOO_COMMON, Tokenizer


def prune_tokenizer(
    tokenizer: Tokenizer, vocabulary: Iterable[str], ignored: Iterable[str] = ()
) -> Tokenizer:
    """Keep only the phrases, forms and spellings of a vocabulary's terms.

    The `ignored` terms were dropped on purpose, as were those that are too common. They are still
    recognised, so that none comes back in another form or as its parts.
    """
    names = {*vocabulary, *ignored, *tokenizer.list_dropped(TOO_COMMON)}
    keys = set(as_list(tokenizer.find_keys(names)))
    keys.update(as_list(tokenizer.dropped_keys), as_list(tokenizer.lemmatize(tokenizer.keep_words)))
    phrases = tuple(phrase for phrase in tokenizer.phrases if phrase in keys)
    needed = keys.union(names, *(phrase.split() for phrase in phrases))
    return replace(
        tokenizer,
        phrases=phrases,
        acronyms=tuple(acronym for acronym in tokenizer.acronyms if acronym in names),
        forms=_keep_touching(tokenizer.forms, needed),
        spellings=_keep_touching(tokenizer.spellings, keys | names),
    )


def _keep_touching(changes: WordMap, words: set[str]) -> WordMap:
    """Keep the changes that lead to one of these words, or away from one."""
    pairs = changes.to_dict().items()
    return WordMap({old: new for old, new in pairs if old in words or new in words})
