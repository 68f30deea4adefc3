"""Add forms and spellings to a tokeniser, without changing the terms that it has."""

import re
from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.text.arrays import WordMap, as_list
from spark_anchor.text.lemmas import find_lemmas, is_known
from spark_anchor.text.tokenizer import Tokenizer

_INNER_PUNCTUATION = re.compile(r"(?<=[a-z])[.-](?=[a-z]|$)")


def add_forms(tokenizer: Tokenizer, usual: Mapping[str, str], fixed_keys: set[str]) -> Tokenizer:
    """Join words to their lemmas.

    Args:
        tokenizer: The forms that are known so far.
        usual: Each folded word's usual spelling, with the most frequent first.
        fixed_keys: Keys that stay words of their own.
    """
    forms = tokenizer.forms.to_dict()
    corpus_words = fixed_keys.union(usual)
    stop_words = set(tokenizer.stop_words)
    in_phrases = {word for phrase in tokenizer.phrases for word in phrase.split()}
    settled = stop_words.union(
        fixed_keys, forms, in_phrases, tokenizer.keep_words, as_list(tokenizer.spellings.old)
    )
    waiting = [word for word in usual if word not in settled]
    for language in tokenizer.languages:
        # A word belongs to the first language that knows it, or else to the last.
        own = waiting
        if language != tokenizer.languages[-1]:
            own = [word for word in waiting if is_known(usual[word], language)]
            taken = set(own)
            waiting = [word for word in waiting if word not in taken]
        lemmas = find_lemmas([usual[word] for word in own], own, language, corpus_words)
        barred = stop_words.union(tokenizer.stop_lists.get(language, ()))
        forms |= {word: key for word, key in lemmas.items() if barred.isdisjoint((word, key))}
    for word in usual:  # e-mail and email, U.K. and UK
        if not word.isalnum() and word not in settled:
            plain = _INNER_PUNCTUATION.sub("", word)
            is_word = plain in corpus_words and plain not in stop_words and len(plain) > 1
            if plain != word and is_word:
                forms[word] = forms.get(plain, plain)
    return replace(tokenizer, forms=WordMap(forms))


def add_spellings(tokenizer: Tokenizer, more: Mapping[str, str], fixed_keys: set[str]) -> Tokenizer:
    """Give spellings to keys that have none and are not fixed. No two keys get the same one."""
    spellings = tokenizer.spellings.to_dict()
    taken = fixed_keys.difference(spellings).union(spellings.values())
    for key, spelling in more.items():
        if key not in fixed_keys and key not in spellings and spelling not in taken:
            spellings[key] = spelling
            taken.add(spelling)
    return replace(tokenizer, spellings=WordMap(spellings))


def add_rare_forms(
    tokenizer: Tokenizer, frequencies: pa.Table, sampled: pa.Array
) -> tuple[Tokenizer, WordMap]:
    """Join the forms of words that the whole corpus has and its sample lacked.

    Args:
        tokenizer: What the sample has taught.
        frequencies: The corpus's `word` and `df`, with the most frequent first.
        sampled: The terms of the sample.

    Returns:
        The new tokeniser, and the term that each of the joined words now belongs to.
    """
    if "forms" not in tokenizer.learns:
        return tokenizer, WordMap()
    words = frequencies.filter(frequencies["df"].to_numpy() > 1)["word"].combine_chunks()
    is_settled = pc.or_(pc.is_in(words, sampled), pc.match_substring(words, " "))
    words = words.filter(pc.invert(is_settled))
    words = words.filter(pc.equal(words, tokenizer.find_keys(words)))
    fixed_keys = set(as_list(tokenizer.find_keys(sampled)))
    tokenizer = add_forms(tokenizer, {word: word for word in as_list(words)}, fixed_keys)

    keys = tokenizer.forms.apply(words)
    is_joined = pc.is_in(keys, keys.filter(pc.not_equal(keys, words)))
    joined = as_list(words.filter(is_joined))
    keys = keys.filter(is_joined)
    commonest = dict(zip(reversed(as_list(keys)), reversed(joined), strict=True))
    tokenizer = add_spellings(tokenizer, commonest, fixed_keys)
    terms = as_list(tokenizer.spellings.apply(keys))
    return tokenizer, WordMap(dict(zip(joined, terms, strict=True)))
