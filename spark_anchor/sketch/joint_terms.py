"""One tokeniser for sketches that each learned their own, and their words in its terms.

A sketch is linear in its words. So forms that another day joined are added up, and a phrase that
other days did not count is taken apart again.
"""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.sketches.corpus_sketch import CorpusSketch
from spark_anchor.text.bags import Bags
from spark_anchor.text.folding import fold_words
from spark_anchor.text.languages import NAMES, common_words, function_words
from spark_anchor.text.learning import with_rare_forms
from spark_anchor.text.segmenters import HAN
from spark_anchor.text.terms import WordMap, among, strings
from spark_anchor.text.tokenizer import Tokenizer

_MOST_MISSED = 0.2  # of a phrase's uses, on days that did not count it


def own_stop_words(tokenizer: Tokenizer) -> tuple[bool, set[str]]:
    """Whether it has its languages' lists, and what else it leaves out, in either version."""
    codes = {*tokenizer.languages} & NAMES.keys()
    usual = {"the", "of", "and"}.union(*map(common_words, codes), *map(function_words, codes))
    stops = {*tokenizer.stop_words, *(tokenizer.terms.drop_words if tokenizer.terms else ())}
    stops, usual = (set(fold_words(strings(each)).to_pylist()) for each in (stops, usual))
    return "the" in stops, {word for word in stops - usual if not re.match(f"[{HAN}]", word)}


def joint_tokenizer(sketches: list[CorpusSketch], is_fixed: bool) -> Tokenizer:
    """Where they disagree on a form or a spelling, the largest sketch decides."""
    ordered = sorted(sketches, key=lambda one: (one.summary["tokens"], one._fingerprints))
    every = [sketch._tokenizer for sketch in ordered]
    newer = [one for one in every if one.terms] or every
    languages = [*newer[-1].languages, *sorted(code for one in every for code in one.languages)]
    stop_words = sorted({word for one in newer for word in one.stop_words})
    joint = replace(newer[-1], stop_words=tuple(stop_words), languages=(*dict.fromkeys(languages),))
    learned = [one.terms for one in newer if one.terms]
    if not learned or is_fixed:
        return joint

    forms: dict[str, str] = {}
    spellings: dict[str, str] = {}
    lists: dict[str, list[str]] = {}
    for sketch in ordered:
        if terms := sketch._tokenizer.terms:
            words = sketch._body.words["word"].combine_chunks()
            keys = sketch._tokenizer.keys(words).to_pylist()
            forms |= terms.forms.to_dict()
            spellings |= terms.spellings.to_dict() | dict(zip(keys, words.to_pylist(), strict=True))
            lists |= terms.stop_lists
    if lists:  # then a day in one language no longer has its list applied to all documents
        several = [one for one in newer if one.terms and one.terms.stop_lists]
        joint = replace(joint, stop_words=several[-1].stop_words)
        lists = {code: lists[code] for code in joint.languages if code in lists}
    # A spelling must lead back to its key, which another day's forms may have changed.
    folded = fold_words(strings(spellings.values()), joint.languages).to_pylist()
    spellings = {
        key: spelling
        for (key, spelling), word in zip(spellings.items(), folded, strict=True)
        if " " in key or forms.get(word, word) == key
    }
    spellings = {key: spelling for spelling, key in {s: k for k, s in spellings.items()}.items()}
    united = {
        name: tuple(sorted({each for terms in learned for each in getattr(terms, name)}))
        for name in ("segmenters", "keep_words", "drop_words", "literals", "boilerplate", "phrases")
    }
    joint = joint.with_terms(
        forms=WordMap(forms), spellings=WordMap(spellings), stop_lists=lists, dropped={}, **united
    )
    for sketch in ordered:
        if sketch._tokenizer.terms is None:
            known = pa.concat_arrays([strings(spellings.values()), strings(forms)])
            joint = with_rare_forms(joint, sketch._body.words.select(["word", "df"]), known)[0]
    return joint.with_terms(phrases=_agreed_phrases(ordered, joint))


def translated(sketch: CorpusSketch, joint: Tokenizer, is_fixed: bool) -> Bags:
    """A row for each of the sketch's words, with the joint terms that it stands for."""
    words = sketch._body.words["word"].combine_chunks().cast(pa.large_string())
    same = Bags(words, sp.identity(len(words), np.float32, "csr"))
    own = sketch._tokenizer.terms
    if is_fixed or not (joint.terms and joint.terms.from_text):
        return same
    keys = sketch._tokenizer.keys(words)
    is_phrase = among(keys, own.phrases if own else ())
    if not is_phrase.any():
        return same.renamed(joint.terms_of(words))
    plain = joint.with_terms(boilerplate=())
    parts, single = plain(words.filter(is_phrase)), joint.terms_of(words.filter(~is_phrase))
    blocks = sp.block_diag([sp.identity(len(single), np.float32), parts.counts], "csr")
    rows = np.argsort(np.argsort(is_phrase, kind="stable"))
    names = pa.concat_arrays([single, parts.words])
    return Bags(names, blocks[rows]).renamed(names)


def _agreed_phrases(sketches: list[CorpusSketch], joint: Tokenizer) -> tuple[str, ...]:
    """A day that lacks a phrase used it no more often than the rarest of its words."""
    assert joint.terms
    phrases = joint.terms.phrases
    if not phrases:
        return ()
    parts = joint.with_terms(phrases=(), boilerplate=())(joint.terms.spellings(strings(phrases)))
    counted: Counter[str] = Counter()
    missed = np.zeros(len(phrases))
    for sketch in sketches:
        table, terms = sketch._body.words, sketch._tokenizer.terms
        words, tokens = table["word"].combine_chunks(), table["tokens"].to_numpy()
        own = terms.phrases if terms else ()
        keys = sketch._tokenizer.keys(words)
        counted.update(dict(zip(keys.to_pylist(), tokens.tolist(), strict=True)) if own else {})
        lacks = ~among(strings(phrases), own)
        if lacks.any():
            apart = translated(sketch, joint.with_terms(phrases=()), False)
            uses = np.r_[apart.counts.T @ tokens, 0]
            uses = uses[pc.index_in(parts.words, apart.words).fill_null(-1).to_numpy()]
            starts = parts.counts.indptr[:-1]
            missed += lacks * np.minimum.reduceat(np.r_[uses[parts.counts.indices], np.inf], starts)
    agreed = zip(phrases, missed, strict=True)
    return tuple(phrase for phrase, lost in agreed if lost <= _MOST_MISSED * counted[phrase])
