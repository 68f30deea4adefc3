"""Decide which of an input's terms enter a vocabulary: those that its fit would now keep."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_anchor.text.arrays import as_list, as_strings
from spark_anchor.text.bags import Bags
from spark_anchor.text.frequencies import are_common_words_the_subject, convert_to_documents
from spark_anchor.text.loose_phrases import read_phrases
from spark_anchor.text.phrases import is_still_a_phrase
from spark_anchor.text.tokenizer import TOO_COMMON, Tokenizer
from spark_anchor.topics.history import hash_waiting
from spark_anchor.topics.model import Model
from spark_anchor.tuning import update as tuning
from spark_anchor.tuning.words import COMMON_SHARE, MIN_DF


class InputTerms(NamedTuple):
    """How much an input has of each of its terms."""

    terms: pa.Array
    frequencies: np.ndarray
    tokens: np.ndarray
    documents: int


class Admission(NamedTuple):
    """The outcome. The arrays cover the old words, with zeros, and then the new ones."""

    words: list[str]  # that enter
    earlier_tokens: np.ndarray  # those that a word had while it waited
    expected_tokens: np.ndarray  # about how many the remembered text had, also inside other terms
    waiting: dict[str, float]  # as `History.waiting`


def admit_words(
    model: Model, tokenizer: Tokenizer, found: InputTerms, remember: float
) -> Admission:
    """Apply the fit's filters to terms that `tokenizer` made. Rare ones go on waiting."""
    terms = as_list(found.terms)
    keys = as_list(tokenizer.find_keys(found.terms))
    marks = hash_waiting(keys)
    known = set(model.vocabulary)
    barred = _list_barred_keys(model, tokenizer)
    low, high = _choose_limits(model, found, remember)
    waiting = {mark: remember * df for mark, df in model.history.waiting.items()}
    frequencies = found.frequencies.tolist()
    earlier: dict[int, float] = {}
    for term in np.flatnonzero((found.frequencies > 0) & (found.frequencies <= high)).tolist():
        if terms[term] not in known and keys[term] not in barred:
            waited = waiting.pop(marks[term], 0.0)
            if waited + frequencies[term] >= low - 0.5:
                earlier[term] = waited * found.tokens[term] / frequencies[term]
            else:
                waiting[marks[term]] = waited + frequencies[term]
    nearest = sorted(waiting.items(), key=lambda item: -item[1])[: tuning.MOST_WAITING_WORDS]
    waiting = {mark: round(df, 2) for mark, df in nearest if df >= tuning.LEAST_WAITING_DF}

    new_phrases = set(tokenizer.phrases) - set(model.reader.tokenizer.phrases)
    phrases = {term: tokens for term, tokens in earlier.items() if keys[term] in new_phrases}
    expected = {term: tokens for term, tokens in earlier.items() if term not in phrases}
    expected |= _judge_phrases(model, tokenizer, found, phrases, remember)
    entering = [term for term in earlier if term in expected]
    old = np.zeros(len(model.vocabulary))
    return Admission(
        words=[terms[term] for term in entering],
        earlier_tokens=np.r_[old, [earlier[term] for term in entering]],
        expected_tokens=np.r_[old, [expected[term] for term in entering]],
        waiting=waiting,
    )


def _list_barred_keys(model: Model, tokenizer: Tokenizer) -> set[str]:
    """Return the keys of the words that an edit dropped, or that the fit found too common.

    So are those of a language that is new, since a sketch may have counted its function words.
    """
    dropped = model.history.dropped_words
    terms = [*as_list(tokenizer.find_terms(dropped)), *tokenizer.list_dropped(TOO_COMMON)]
    old = model.reader.tokenizer
    for code in tokenizer.stop_lists.keys() - {*old.languages, *old.stop_lists}:
        terms += as_list(tokenizer.find_terms(tokenizer.stop_lists[code]))
    return {*dropped, *as_list(tokenizer.find_keys(terms))}


def _choose_limits(model: Model, found: InputTerms, remember: float) -> tuple[float, float]:
    """Return the lowest df in all remembered text, and the highest in this input."""
    remembered = found.documents + remember * model.summary.get("documents", 0)
    low = convert_to_documents(model.settings.get("min_df") or MIN_DF, int(remembered))
    high = convert_to_documents(model.settings.get("max_df") or COMMON_SHARE, found.documents)
    # If the fit has recorded which words were too common, one that is common today is the news.
    has_record = model.reader.tokenizer.can_learn and model.settings
    if has_record or are_common_words_the_subject(found.frequencies, low, high):
        high = found.documents
    return low, high


def _judge_phrases(
    model: Model,
    tokenizer: Tokenizer,
    found: InputTerms,
    earlier: dict[int, float],
    remember: float,
) -> dict[int, float]:
    """Return the expected tokens of each new phrase that is one in the remembered text too.

    `earlier` gives the new phrases, with the tokens that each had while it waited.
    """
    if not earlier:
        return {}
    phrases = found.terms.take(list(earlier))
    apart = replace(tokenizer, phrases=model.reader.tokenizer.phrases)
    parts = read_phrases(tokenizer.find_keys(phrases), apart)
    memory = remember * model.topics.restore_dropped().counts.sum_words()
    remembered_uses = Bags.from_words(model.reader.terms).count_in(parts.words).T @ memory
    uses = remembered_uses + Bags.from_words(found.terms).count_in(parts.words).T @ found.tokens
    total = memory.sum() + found.tokens.sum()
    own = set(as_list(tokenizer.find_terms(as_strings(tokenizer.own_phrases))))
    expected = {}
    for row, (term, phrase) in enumerate(zip(earlier, as_list(phrases), strict=True)):
        words = parts.counts[row].indices
        if phrase in own or is_still_a_phrase(
            found.tokens[term] + earlier[term], uses[words], total
        ):
            expected[term] = earlier[term]
            if len(words):
                # A phrase may be new though its subject is old. It was no commoner than its words.
                at_this_rate = found.tokens[term] * memory.sum() / found.tokens.sum()
                expected[term] = min(at_this_rate, remembered_uses[words].min() / 2)
    return expected
