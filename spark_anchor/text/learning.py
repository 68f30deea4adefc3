"""What tokeniser 2 learns from a sample of the text: boilerplate, forms, phrases and spellings.

Learning only ever adds, so the terms that a model or a sketch has keep their meaning.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import log
from spark_anchor.text.boilerplate import judge_passages
from spark_anchor.text.folding import fold_words
from spark_anchor.text.hashes import run_hashes, string_hashes
from spark_anchor.text.lemmas import is_known, lemmas
from spark_anchor.text.phrases import find_phrases, has_order
from spark_anchor.text.repeats import later_copies, signatures
from spark_anchor.text.scanning import HYPHEN, SENTENCE
from spark_anchor.text.terms import (
    IN_BOILERPLATE,
    Terms,
    Units,
    WordMap,
    add_hashes,
    listed,
    parse_hashes,
    strings,
)
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.words import Words, read_words

_OPENING = 0.01  # the weight of a spelling that opens a sentence, or lies inside a phrase
_PUNCTUATED = re.compile(r"(?<=[a-z])[.-](?=[a-z]|$)")


def learned(
    tokenizer: Tokenizer,
    texts: pa.Array,
    words: Words,
    known: Mapping[str, float],
    learns: Collection[str],
) -> tuple[Tokenizer, Words]:
    """Add what the `words` of these texts show, of the kinds that `learns` names.

    The `known` terms, which are given with the tokens that a model remembers, stay as they are.
    Also returns the words without boilerplate and near-copies.
    """
    assert tokenizer.terms
    fixed = set(tokenizer.keys(strings(known)).to_pylist())
    is_prose = has_order(words)
    if "boilerplate" in learns and is_prose:
        tokenizer, words = _learn_boilerplate(tokenizer, texts, words, known)
        words = words.without(later_copies(signatures(words))[words.documents])
    assert tokenizer.terms
    own = _own_phrases(tokenizer)
    if "forms" in learns:
        spelt = _commonest(words.folded, words.spellings, _weights(words, np.s_[:]))
        named = [word for phrase in (*own, *tokenizer.terms.drop_words) for word in phrase.split()]
        tokenizer = with_forms(tokenizer, dict(zip(named, named, strict=True)) | spelt, fixed)
    assert tokenizer.terms
    keys = tokenizer.terms.key_of(own).to_pylist()
    tokenizer = _with_phrases(tokenizer, keys)
    if "phrases" in learns and is_prose and tokenizer.terms:
        tokenizer = _with_phrases(
            tokenizer, find_phrases(words, tokenizer.terms, tokenizer.stop_words)
        )
    assert tokenizer.terms
    terms = tokenizer.terms
    literals = fold_words(strings(terms.literals), tokenizer.languages).to_pylist()
    spellings = dict(zip(keys, own.values(), strict=True))
    spellings |= _spellings(words, terms, terms.units(words, tokenizer.stop_words))
    spellings |= dict(zip(literals, terms.literals, strict=True))
    return _with_spellings(tokenizer, spellings, fixed), words


def with_rare_forms(
    tokenizer: Tokenizer, frequencies: pa.Table, seen: pa.Array
) -> tuple[Tokenizer, WordMap]:
    """Join the forms among these (word, df), most frequent first, that the sample had not `seen`.

    Also returns the term that each of those now belongs to.
    """
    if not tokenizer.terms or "forms" not in tokenizer.terms.learns:
        return tokenizer, WordMap()
    words = frequencies.filter(frequencies["df"].to_numpy() > 1)["word"].combine_chunks()
    words = words.filter(pc.invert(pc.or_(pc.is_in(words, seen), pc.match_substring(words, " "))))
    words = words.filter(pc.equal(words, tokenizer.keys(words)))
    rare, fixed = listed(words), set(listed(tokenizer.keys(seen)))
    tokenizer = with_forms(tokenizer, dict(zip(rare, rare, strict=True)), fixed)
    assert tokenizer.terms
    keys = tokenizer.terms.forms(words)
    is_moved = pc.not_equal(keys, words)
    is_joined = pc.is_in(keys, keys.filter(is_moved))
    words, keys = words.filter(is_joined), keys.filter(is_joined)
    firsts = dict(zip(listed(keys)[::-1], listed(words)[::-1], strict=True))
    tokenizer = _with_spellings(tokenizer, firsts, fixed)
    assert tokenizer.terms
    terms = listed(tokenizer.terms.spellings(keys))
    return tokenizer, WordMap(dict(zip(listed(words), terms, strict=True)))


def with_forms(tokenizer: Tokenizer, spelt: Mapping[str, str], fixed: set[str]) -> Tokenizer:
    """`spelt` has each folded word's usual spelling. The `fixed` keys stay words of their own."""
    terms = tokenizer.terms
    assert terms
    forms, everyone = terms.forms.to_dict(), fixed.union(spelt)
    stops = set(tokenizer.stop_words)
    phrased = {word for phrase in terms.phrases for word in phrase.split()}
    settled = stops.union(fixed, forms, phrased, terms.keep_words, listed(terms.spellings.old))
    waiting = [word for word in spelt if word not in settled]
    for language in tokenizer.languages:
        # A word belongs to the first language that knows it, or else to the last.
        is_last = language == tokenizer.languages[-1]
        own = waiting if is_last else [w for w in waiting if is_known(spelt[w], language)]
        found = lemmas([spelt[word] for word in own], own, language, everyone)
        barred = stops.union(terms.stop_lists.get(language, ()))
        forms |= {w: key for w, key in found.items() if w not in barred and key not in barred}
        taken = set(() if is_last else own)
        waiting = [] if is_last else [w for w in waiting if w not in taken]
    for word in spelt:  # e-mail and email, U.K. and UK
        if not word.isalnum() and word not in settled:
            plain = _PUNCTUATED.sub("", word)
            if plain != word and plain in everyone and plain not in stops and len(plain) > 1:
                forms[word] = forms.get(plain, plain)
    return tokenizer.with_terms(forms=WordMap(forms))


def for_vocabulary(tokenizer: Tokenizer, vocabulary: list[str]) -> Tokenizer:
    """Count these terms as they are spelt, and learn nothing."""
    folded = fold_words(strings(vocabulary), tokenizer.languages).to_pylist()
    pairs = sorted(zip(folded, vocabulary, strict=True), key=lambda pair: pair[0] == pair[1])
    phrases = tuple(dict.fromkeys(key for key in folded if " " in key))
    return tokenizer.with_terms(learns=(), phrases=phrases, spellings=WordMap(dict(pairs)))


def _learn_boilerplate(
    tokenizer: Tokenizer, texts: pa.Array, words: Words, known: Mapping[str, float]
) -> tuple[Tokenizer, Words]:
    """Return a tokeniser that leaves out these texts' boilerplate, and the words that are left."""
    assert tokenizer.terms
    terms = tokenizer.terms
    is_stop = terms.stop_masks(words, tokenizer.stop_words) != 0
    keys = pc.if_else(is_stop, pa.scalar(None, pa.large_string()), terms.forms(words.folded))
    remembered: Counter[str] = Counter()
    for key, tokens in zip(listed(tokenizer.keys(strings(known))), known.values(), strict=True):
        remembered.update(dict.fromkeys(key.split(), tokens))
    verdict = judge_passages(texts, words, keys, parse_hashes(terms.repeated_content), remembered)
    terms = replace(
        terms,
        boilerplate=add_hashes(terms.boilerplate, verdict.boilerplate),
        repeated_content=add_hashes(terms.repeated_content, verdict.content),
        spared_words=terms.keep_words,
    )
    is_boilerplate = terms.mark_boilerplate(words)
    if is_boilerplate.any():
        share = len(np.unique(words.documents[is_boilerplate])) / len(texts)
        log.info(f"  Repeated passages, such as footers, are left out of {share:.1%} of the texts")
        inside = words.folded.take(np.unique(words.tokens[is_boilerplate]))
        outside = words.folded.take(np.unique(words.tokens[~is_boilerplate]))
        if lost := listed(inside.filter(pc.invert(pc.is_in(inside, outside))).unique()):
            cause = f"{IN_BOILERPLATE}, such as a footer"
            terms = replace(terms, dropped=terms.dropped | {cause: "\n".join(lost)})
    return replace(tokenizer, terms=terms), words.without(is_boilerplate)


def _own_phrases(tokenizer: Tokenizer) -> dict[str, str]:
    """The user's phrases, also those to be dropped: their folded words, and how they were given."""
    terms = tokenizer.terms
    assert terms
    given = [*terms.own_phrases, *(phrase for phrase in terms.drop_words if " " in phrase)]
    words = read_words(strings(given), tokenizer.languages, (), terms.literals)
    folded, found = words.folded.take(words.tokens).to_pylist(), {}
    for phrase, start, end in zip(given, words.indptr, words.indptr[1:], strict=False):
        if end - start > 1 and end - start < 256 and (words.gaps[start + 1 : end] <= HYPHEN).all():
            found[" ".join(folded[start:end])] = phrase
        elif phrase in terms.own_phrases:
            raise InputError(
                f"--phrases holds {phrase!r}, which is not several words with spaces or hyphens "
                "between. Give one word, or a term with other symbols, to --keep-words; end the "
                "name of a file with .txt."
            )
    return found


def _with_phrases(tokenizer: Tokenizer, keys: Collection[str]) -> Tokenizer:
    assert tokenizer.terms
    return tokenizer.with_terms(phrases=tuple(sorted({*tokenizer.terms.phrases, *keys})))


def _with_spellings(tokenizer: Tokenizer, more: Mapping[str, str], fixed: set[str]) -> Tokenizer:
    assert tokenizer.terms
    spellings = tokenizer.terms.spellings.to_dict()
    taken = fixed.difference(spellings).union(spellings.values())
    for key, spelling in more.items():
        if key not in fixed and key not in spellings and spelling not in taken:
            spellings[key] = spelling
            taken.add(spelling)
    return tokenizer.with_terms(spellings=WordMap(spellings))


def _weights(words: Words, at: np.ndarray | slice) -> np.ndarray:
    """For each spelling, how much these tokens speak for it."""
    weights = np.where(words.gaps[at] == SENTENCE, _OPENING, 1)
    return np.bincount(words.tokens[at], weights, len(words.spellings))


def _commonest(keys: pa.Array, spellings: pa.Array, weights: np.ndarray) -> dict[str, str]:
    table = pa.table({"key": keys, "spelling": spellings, "weight": weights}).filter(weights > 0)
    table = table.group_by(["key", "spelling"], use_threads=False).aggregate([("weight", "sum")])
    # On a tie, the shortest wins, and then the one in lower case.
    table = table.append_column("length", pc.utf8_length(table["spelling"]))
    order = [("weight_sum", "descending"), ("length", "ascending"), ("spelling", "descending")]
    table = table.sort_by(order)
    codes = table["key"].combine_chunks().dictionary_encode().indices.to_numpy()
    table = table.take(np.unique(codes, return_index=True)[1])  # most frequent first
    return dict(zip(listed(table["key"]), listed(table["spelling"]), strict=True))


def _spellings(words: Words, terms: Terms, units: Units) -> dict[str, str]:
    alone = units.starts[units.lengths == 1]
    weights = _weights(words, alone) + _OPENING**2 * _weights(words, np.s_[:])
    weights[terms.stop_masks(words, ()) & 1 == 1] = 0
    found = _commonest(terms.forms(words.folded), words.spellings, weights)

    at = np.flatnonzero(units.lengths > 1)
    starts, lengths = units.starts[at].astype(np.int64), units.lengths[at].astype(np.int64)
    written = run_hashes(string_hashes(words.spellings), words.tokens, starts, lengths)
    written += words.gaps[starts + 1]
    _, first, which = np.unique(written, return_index=True, return_inverse=True)
    weights = np.bincount(which, np.where(words.gaps[starts] == SENTENCE, _OPENING, 1))
    shown = words.written(starts[first], lengths[first])
    return found | _commonest(units.keys.take(units.terms[at[first]]), strings(shown), weights)
