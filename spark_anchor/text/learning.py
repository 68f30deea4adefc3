"""Teach a tokeniser from a sample of text: boilerplate, acronyms, forms, phrases and spellings.

Learning only ever adds, so the terms that a model or a sketch has keep their meaning.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import log
from spark_anchor.text.acronyms import add_acronyms, find_acronyms
from spark_anchor.text.arrays import WordMap, as_list, as_strings, is_among
from spark_anchor.text.attachments import find_attachments
from spark_anchor.text.boilerplate import judge_passages
from spark_anchor.text.cutting import HYPHEN, SENTENCE
from spark_anchor.text.forms import add_forms, add_spellings
from spark_anchor.text.hashes import add_hashes, hash_runs, hash_strings, parse_hashes
from spark_anchor.text.negations import add_negators, find_negated_terms, mark_inversions
from spark_anchor.text.phrases import find_phrases, has_order
from spark_anchor.text.repeats import mark_later_copies, sign_texts
from spark_anchor.text.scanner import scan_words
from spark_anchor.text.senses import separate_senses
from spark_anchor.text.term_table import (
    STOP_EVERYWHERE,
    TermTable,
    find_distinct_units,
    find_stop_words,
)
from spark_anchor.text.tokenizer import IN_BOILERPLATE, Tokenizer
from spark_anchor.text.words import Words
from spark_anchor.tuning import words as tuning

_LONGEST_OWN_PHRASE = 255  # The length of a unit is one byte.


def teach_tokenizer(
    tokenizer: Tokenizer,
    texts: pa.Array,
    words: Words,
    known: Mapping[str, float],
    lessons: Collection[str],
) -> tuple[Tokenizer, Words]:
    """Add to a tokeniser what some texts show.

    Args:
        tokenizer: What is known so far.
        texts: A sample of the corpus.
        words: The words of those texts, without the boilerplate that is known.
        known: The terms that must stay as they are, with the tokens that a model remembers.
        lessons: Which of "boilerplate", "acronyms", "forms" and "phrases" to learn.

    Returns:
        The new tokeniser, and the words without boilerplate and near-copies.
    """
    fixed_keys = set(as_list(tokenizer.find_keys(known)))
    is_prose = has_order(words)
    if "boilerplate" in lessons and is_prose:
        tokenizer, words = _learn_boilerplate(tokenizer, texts, words, known)
        words = words.remove(mark_later_copies(sign_texts(words))[words.documents])

    if "acronyms" in lessons and is_prose:
        tokenizer = add_acronyms(tokenizer, find_acronyms(words, tokenizer))

    own_phrases = _fold_own_phrases(tokenizer)
    if "forms" in lessons:
        named = " ".join([*own_phrases, *tokenizer.drop_words]).split()
        weights = _weigh_spellings(words, np.s_[:])
        usual = _choose_commonest(words.spellings.folded, words.spellings.written, weights)
        old_forms = tokenizer.forms.old
        tokenizer = add_forms(tokenizer, {word: word for word in named} | usual, fixed_keys)
        named_keys = as_list(tokenizer.lemmatize(named))
        tokenizer = separate_senses(tokenizer, words, old_forms, named_keys)

    own_keys = as_list(tokenizer.lemmatize(own_phrases))
    tokenizer = _add_phrases(tokenizer, own_keys)
    if "phrases" in lessons and is_prose:
        tokenizer = add_negators(tokenizer, words)
        for find_more in (find_attachments, find_phrases, find_negated_terms):
            tokenizer = _add_phrases(tokenizer, find_more(words, tokenizer))

    spellings = dict(zip(own_keys, own_phrases.values(), strict=True))
    spellings |= _find_spellings(words, tokenizer)
    as_written = [*tokenizer.acronyms, *tokenizer.literals]
    spellings |= dict(zip(as_list(tokenizer.fold(as_written)), as_written, strict=True))
    return add_spellings(tokenizer, spellings, fixed_keys), words


def teach_vocabulary(tokenizer: Tokenizer, vocabulary: list[str]) -> Tokenizer:
    """Return a tokeniser that counts these terms as they are spelt, and learns nothing."""
    folded = as_list(tokenizer.fold(vocabulary))
    # Of two terms that fold alike, the one that is folded already wins.
    pairs = sorted(zip(folded, vocabulary, strict=True), key=lambda pair: pair[0] == pair[1])
    phrases = tuple(dict.fromkeys(key for key in folded if " " in key))
    spellings = dict(pairs)
    stop_words = set(tokenizer.stop_words).union(*tokenizer.stop_lists.values())
    acronyms = [term for key, term in spellings.items() if key in stop_words and term.isupper()]
    return replace(
        tokenizer,
        learns=(),
        phrases=phrases,
        acronyms=tuple(sorted(term for term in acronyms if len(term) > 1)),
        spellings=WordMap(spellings),
    )


def mark_boilerplate(words: Words, tokenizer: Tokenizer) -> np.ndarray:
    """Return which tokens the tokeniser takes for boilerplate."""
    table = TermTable(tokenizer)
    return table.mark_boilerplate(words, table.describe(words.spellings))


def _learn_boilerplate(
    tokenizer: Tokenizer, texts: pa.Array, words: Words, known: Mapping[str, float]
) -> tuple[Tokenizer, Words]:
    """Return a tokeniser that leaves out these texts' boilerplate, and the words that are left."""
    folded = words.spellings.folded
    is_stop = find_stop_words(words, tokenizer) != 0
    keys = pc.if_else(is_stop, pa.scalar(None, pa.large_string()), tokenizer.forms.apply(folded))
    remembered: Counter[str] = Counter()
    for key, tokens in zip(as_list(tokenizer.find_keys(known)), known.values(), strict=True):
        remembered.update(dict.fromkeys(key.split(), tokens))
    known_content = parse_hashes(tokenizer.repeated_content)
    verdict = judge_passages(texts, words, keys, known_content, remembered)
    tokenizer = replace(
        tokenizer,
        boilerplate=add_hashes(tokenizer.boilerplate, verdict.boilerplate),
        repeated_content=add_hashes(tokenizer.repeated_content, verdict.content),
        spared_words=tokenizer.keep_words,
    )
    if not tokenizer.boilerplate:
        return tokenizer, words

    is_boilerplate = mark_boilerplate(words, tokenizer)
    if is_boilerplate.any():
        share = len(np.unique(words.documents[is_boilerplate])) / len(texts)
        log.info(f"  Repeated passages, such as footers, are left out of {share:.1%} of the texts")
        inside = folded.take(np.unique(words.tokens[is_boilerplate]))
        outside = folded.take(np.unique(words.tokens[~is_boilerplate]))
        if lost := as_list(inside.filter(~is_among(inside, outside)).unique()):
            cause = f"{IN_BOILERPLATE}, such as a footer"
            tokenizer = replace(tokenizer, dropped=tokenizer.dropped | {cause: "\n".join(lost)})
    return tokenizer, words.remove(is_boilerplate)


def _fold_own_phrases(tokenizer: Tokenizer) -> dict[str, str]:
    """Return the user's phrases, also those to be dropped, as given and by their folded words."""
    given = [*tokenizer.own_phrases, *(words for words in tokenizer.drop_words if " " in words)]
    if not given:
        return {}
    words = scan_words(given, replace(tokenizer, segmenters=()))
    folded = as_list(words.spellings.folded.take(words.tokens))
    found = {}
    for phrase, start, end in zip(given, words.indptr, words.indptr[1:], strict=False):
        is_unbroken = (words.gaps[start + 1 : end] <= HYPHEN).all()
        if 1 < end - start <= _LONGEST_OWN_PHRASE and is_unbroken:
            found[" ".join(folded[start:end])] = phrase
        elif phrase in tokenizer.own_phrases:
            raise InputError(
                f"--phrases holds {phrase!r}, which is not several words with spaces or hyphens "
                "between. Give one word, or a term with other symbols, to --keep-words; end the "
                "name of a file with .txt."
            )
    return found


def _add_phrases(tokenizer: Tokenizer, keys: Collection[str]) -> Tokenizer:
    return replace(tokenizer, phrases=tuple(sorted({*tokenizer.phrases, *keys})))


def _find_spellings(words: Words, tokenizer: Tokenizer) -> dict[str, str]:
    """Return the commonest spelling of each key in these words."""
    units, keys = find_distinct_units(words, tokenizer)
    spellings = words.spellings
    # A word's uses inside phrases count only if it has no others.
    weights = _weigh_spellings(words, units.starts[units.lengths == 1])
    weights += tuning.OPENING_WEIGHT**2 * _weigh_spellings(words, np.s_[:])
    never_counted = find_stop_words(words, replace(tokenizer, stop_words=())) & STOP_EVERYWHERE
    weights[never_counted != 0] = 0
    found = _choose_commonest(tokenizer.forms.apply(spellings.folded), spellings.written, weights)

    phrases = np.flatnonzero(units.lengths > 1)
    starts = units.starts[phrases].astype(np.int64)
    lengths = units.lengths[phrases].astype(np.int64)
    # The gap tells "high tech" from "high-tech".
    wordings = hash_runs(hash_strings(spellings.written), words.tokens, starts, lengths)
    wordings += words.gaps[starts + 1]
    _, first, which = np.unique(wordings, return_index=True, return_inverse=True)
    weights = _weigh_tokens(words.gaps[starts])
    weights[mark_inversions(words, tokenizer, starts)] = tuning.OPENING_WEIGHT
    weights = np.bincount(which, weights)
    written = as_strings(words.write_runs(starts[first], lengths[first]))
    return found | _choose_commonest(keys.take(units.keys[phrases[first]]), written, weights)


def _weigh_tokens(gaps: np.ndarray) -> np.ndarray:
    return np.where(gaps == SENTENCE, tuning.OPENING_WEIGHT, 1)


def _weigh_spellings(words: Words, tokens: np.ndarray | slice) -> np.ndarray:
    """Return, for each spelling, how much these tokens speak for it."""
    weights = _weigh_tokens(words.gaps[tokens])
    return np.bincount(words.tokens[tokens], weights, len(words.spellings)).astype(float)


def _choose_commonest(keys: pa.Array, spellings: pa.Array, weights: np.ndarray) -> dict[str, str]:
    """Return each key's spelling of most weight, with the most frequent keys first."""
    table = pa.table({"key": keys, "spelling": spellings, "weight": weights}).filter(weights > 0)
    table = table.group_by(["key", "spelling"], use_threads=False).aggregate([("weight", "sum")])
    # On a tie, the shortest wins, and then the one in lower case.
    table = table.append_column("length", pc.utf8_length(table["spelling"]))
    order = [("weight_sum", "descending"), ("length", "ascending"), ("spelling", "descending")]
    table = table.sort_by(order)
    codes = table["key"].combine_chunks().dictionary_encode().indices.to_numpy()
    table = table.take(np.unique(codes, return_index=True)[1])
    return dict(zip(as_list(table["key"]), as_list(table["spelling"]), strict=True))
