"""One tokeniser for sketches that each learned their own, and their words in its terms.

A sketch is linear in its words. So forms that another day joined are added up, and a phrase that
other days did not count is taken apart again.
"""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.sketch.mergeable import MergeableSketch
from spark_anchor.text.acronyms import add_acronyms
from spark_anchor.text.arrays import WordMap, as_list, as_strings, find_places, is_among
from spark_anchor.text.bags import Bags
from spark_anchor.text.folding import fold_words
from spark_anchor.text.forms import add_rare_forms
from spark_anchor.text.languages import NAMES, load_common_words, load_function_words
from spark_anchor.text.loose_phrases import read_phrases
from spark_anchor.text.segmenters import HAN
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.tuning import words as tuning

_UNITED = (
    "segmenters",
    "keep_words",
    "drop_words",
    "literals",
    "boilerplate",
    "phrases",
    "clause_words",
)


def describe_stop_words(tokenizer: Tokenizer) -> tuple[bool, set[str]]:
    """Return whether a tokeniser has its languages' lists, and what else it leaves out.

    The published lists change between releases, so they are not compared word by word.
    """
    codes = {*tokenizer.languages} & NAMES.keys()
    lists = [*map(load_common_words, codes), *map(load_function_words, codes)]
    usual = set(as_list(fold_words(as_strings({"the", "of", "and"}.union(*lists)))))
    own = set(as_list(fold_words(as_strings([*tokenizer.stop_words, *tokenizer.drop_words]))))
    return "the" in own, {word for word in own - usual if not re.match(f"[{HAN}]", word)}


def unite_tokenizers(sketches: list[MergeableSketch], is_fixed: bool) -> Tokenizer:
    """Return a tokeniser for all the sketches. Where they disagree, the largest one decides."""
    ordered = sorted(sketches, key=lambda sketch: (sketch.summary["tokens"], sketch.fingerprints))
    taught = [sketch for sketch in ordered if sketch.tokenizer.can_learn]
    tokenizers = [sketch.tokenizer for sketch in taught or ordered]
    others = sorted(code for sketch in ordered for code in sketch.tokenizer.languages)
    joint = replace(
        tokenizers[-1],
        stop_words=tuple(sorted({word for each in tokenizers for word in each.stop_words})),
        languages=tuple(dict.fromkeys([*tokenizers[-1].languages, *others])),
    )
    if not taught or is_fixed:
        return joint

    forms: dict[str, str] = {}
    lists: dict[str, list[str]] = {}
    for tokenizer in tokenizers:
        forms |= tokenizer.forms.to_dict()
        lists |= tokenizer.stop_lists
        if (
            tokenizer.stop_lists
        ):  # A day in one language then no longer has its list applied to all.
            joint = replace(joint, stop_words=tokenizer.stop_words)
    forms = _keep_senses_apart(taught, forms)
    spellings = _unite_spellings(taught, forms, joint)
    united = {
        name: tuple(sorted({item for each in tokenizers for item in getattr(each, name)}))
        for name in _UNITED
    }
    negators = [word for each in reversed(tokenizers) for word in each.negators]
    joint = replace(
        joint,
        negators=tuple(dict.fromkeys(negators)),
        forms=WordMap(forms),
        spellings=WordMap(spellings),
        stop_lists={code: lists[code] for code in joint.languages if code in lists},
        dropped={},
        **united,  # type: ignore[arg-type]
    )
    joint = add_acronyms(joint, (acronym for each in tokenizers for acronym in each.acronyms))
    for sketch in ordered:
        if sketch not in taught:
            known = as_strings([*spellings.values(), *forms])
            joint = add_rare_forms(joint, sketch.body.words.select(["word", "df"]), known)[0]
    return replace(joint, phrases=_agree_on_phrases(ordered, joint))


def translate_words(sketch: MergeableSketch, joint: Tokenizer, is_fixed: bool) -> Bags:
    """Return a row for each of the sketch's words, with the joint terms that it stands for."""
    words = as_strings(sketch.body.words["word"])
    same = Bags.from_words(words)
    if is_fixed or not joint.from_text:
        return same
    is_phrase = is_among(sketch.tokenizer.find_keys(words), sketch.tokenizer.phrases)
    if not is_phrase.any():
        return same.rename(joint.find_terms(words))
    single = joint.find_terms(words.filter(~is_phrase))
    parts = read_phrases(words.filter(is_phrase), joint)
    blocks = sp.block_diag([sp.identity(len(single), np.float32), parts.counts], "csr")
    original_order = np.argsort(np.argsort(is_phrase, kind="stable"))
    names = pa.concat_arrays([single, parts.words])
    return Bags(names, blocks[original_order]).rename(names)


def _keep_senses_apart(sketches: list[MergeableSketch], forms: dict[str, str]) -> dict[str, str]:
    """Return the forms without those that the largest sketch with a view keeps from their lemma."""
    is_apart: dict[str, bool] = {}
    for sketch in sketches:
        if "forms" not in sketch.tokenizer.learns:
            continue
        keys = sketch.tokenizer.find_keys(sketch.vocabulary)
        own = set(as_list(keys))
        common = keys.filter(sketch.body.words["df"].to_numpy() >= tuning.SENSE_DOCUMENTS)
        is_apart |= dict.fromkeys(as_list(sketch.tokenizer.forms.old), False)
        is_apart |= {key: True for key in as_list(common) if forms.get(key) in own}
    return {form: key for form, key in forms.items() if not is_apart.get(form)}


def _unite_spellings(
    sketches: list[MergeableSketch], forms: dict[str, str], joint: Tokenizer
) -> dict[str, str]:
    spellings: dict[str, str] = {}
    for sketch in sketches:
        keys = as_list(sketch.tokenizer.find_keys(sketch.vocabulary))
        spellings |= sketch.tokenizer.spellings.to_dict()
        spellings |= dict(zip(keys, sketch.vocabulary, strict=True))
    # A spelling must lead back to one key, which another day's forms may have changed.
    folded = as_list(joint.fold(spellings.values()))
    owners = {
        spelling: key
        for (key, spelling), word in zip(spellings.items(), folded, strict=True)
        if " " in key or forms.get(word, word) == key
    }
    return {key: spelling for spelling, key in owners.items()}


def _agree_on_phrases(sketches: list[MergeableSketch], joint: Tokenizer) -> tuple[str, ...]:
    """Return the phrases whose uses were nearly all counted.

    A day that lacks a phrase used it no more often than the rarest of its words.
    """
    if not joint.phrases:
        return ()
    phrases = as_strings(joint.phrases)
    apart = replace(joint, phrases=())
    parts = read_phrases(joint.spellings.apply(phrases), apart)
    counted: Counter[str] = Counter()
    missed = np.zeros(len(phrases))
    for sketch in sketches:
        tokens = sketch.body.words["tokens"].to_numpy()
        if sketch.tokenizer.phrases:
            keys = as_list(sketch.tokenizer.find_keys(sketch.vocabulary))
            counted.update(dict(zip(keys, tokens.tolist(), strict=True)))
        is_lacking = ~is_among(phrases, sketch.tokenizer.phrases)
        if is_lacking.any():
            words = translate_words(sketch, apart, is_fixed=False)
            uses = np.append(words.counts.T @ tokens, 0)[find_places(parts.words, words.words)]
            uses = np.append(uses[parts.counts.indices], np.inf)
            missed[is_lacking] += np.minimum.reduceat(uses, parts.counts.indptr[:-1])[is_lacking]
    return tuple(
        phrase
        for phrase, lost in zip(joint.phrases, missed, strict=True)
        if lost <= tuning.MOST_MISSED * counted[phrase]
    )
