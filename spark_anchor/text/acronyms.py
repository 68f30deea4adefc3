"""Find the acronyms that are spelt like a stop word, such as WHO and IT.

A word in capitals among small letters is an acronym or an emphasis. An emphasis keeps the
neighbours that the word has in small letters ("do NOT open"), and an acronym has others, as in
"the WHO".
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from spark_anchor.text.arrays import WordMap, as_list, as_mask, is_among
from spark_anchor.text.cutting import HYPHEN
from spark_anchor.text.negations import NEGATORS
from spark_anchor.text.term_table import find_stop_words
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.words import Words
from spark_anchor.tuning import words as tuning

# Where a corpus seldom has these in small letters, there is nothing to compare, and they are taken
# for emphasis.
_OFTEN_STRESSED = """all and any are be both but can did do does each ever had has have is just
many more most much must my now once only or said same so such that the them then they this too
very was were what when why will yes yet you your"""
_NEVER_ACRONYMS = "ok okay oh am re"  # It is usual to write these in capitals.


def find_acronyms(words: Words, tokenizer: Tokenizer) -> list[str]:
    """Return the stop words in capitals that these texts use as acronyms."""
    spellings = words.spellings
    is_upper = as_mask(pc.utf8_is_upper(spellings.written))
    is_candidate = is_upper & _may_be_acronyms(words, tokenizer)
    places = np.flatnonzero(is_candidate[words.tokens])
    places = places[_is_among_small_letters(words, is_upper, places)]
    encoded = spellings.folded.dictionary_encode()
    folded = encoded.indices.to_numpy()[words.tokens]
    holders = words.count_holders(places, folded[places], len(encoded.dictionary))
    common = np.flatnonzero(holders >= tuning.ACRONYM_DOCUMENTS)
    if len(common) == 0:
        return []

    uses = np.bincount(folded)
    is_common = np.zeros(len(holders), bool)
    is_common[common] = True
    all_plain = np.flatnonzero(is_common[folded] & ~is_upper[words.tokens])
    plain_words = folded[all_plain]
    found = []
    for word, name in zip(common, as_list(encoded.dictionary.take(common)), strict=True):
        capitals = places[folded[places] == word]
        plain = all_plain[plain_words == word]
        if len(plain) < len(capitals):
            is_acronym = name not in _OFTEN_STRESSED.split()
        else:
            likeness = _measure_likeness(words, folded, uses, capitals, plain)
            is_acronym = likeness < tuning.ACRONYM_LIKENESS
        if is_acronym:
            found.append(spellings.written[words.tokens[capitals[0]]].as_py())
    return found


def add_acronyms(tokenizer: Tokenizer, more: Iterable[str]) -> Tokenizer:
    """Return a tokeniser that counts these acronyms too, and shows them in capitals."""
    acronyms = sorted({*tokenizer.acronyms, *more})
    if not acronyms:
        return tokenizer
    spellings = tokenizer.spellings.to_dict()
    for key, acronym in zip(as_list(tokenizer.fold(acronyms)), acronyms, strict=True):
        # With a list for each language, the key may be a term already, in another language.
        if key in tokenizer.stop_words:
            spellings[key] = acronym
    return replace(tokenizer, acronyms=tuple(acronyms), spellings=WordMap(spellings))


def _may_be_acronyms(words: Words, tokenizer: Tokenizer) -> np.ndarray:
    """Return which spellings are short stop words that nobody has asked to be left out."""
    folded = words.spellings.folded
    barred = " ".join([_NEVER_ACRONYMS, *NEGATORS.values()]).split()
    is_short = pc.utf8_length(folded).to_numpy() <= tuning.LONGEST_ACRONYM
    is_shaped = is_short & words.spellings.is_word & as_mask(pc.utf8_is_alpha(folded))
    is_barred = is_among(folded, barred)
    is_barred |= is_among(tokenizer.forms.apply(folded), tokenizer.dropped_keys)
    return is_shaped & ~is_barred & (find_stop_words(words, tokenizer) != 0)


def _is_among_small_letters(words: Words, is_upper: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return which of these tokens have a neighbour with small letters, and none in capitals."""
    has_lower = np.zeros(len(places), bool)
    has_upper = np.zeros(len(places), bool)
    for step in (-1, 1):
        beside = (places + step).clip(0, len(words.tokens) - 1)
        neighbours = words.tokens[beside]
        counts = (beside != places) & (words.documents[beside] == words.documents[places])
        counts &= words.spellings.is_word[neighbours]
        has_lower |= counts & ~is_upper[neighbours]
        has_upper |= counts & is_upper[neighbours]
    return has_lower & ~has_upper


def _measure_likeness(
    words: Words, folded: np.ndarray, uses: np.ndarray, capitals: np.ndarray, plain: np.ndarray
) -> float:
    """Return how much the neighbours of the `capitals` favour the `plain` uses, as a mean log.

    It is 0 if those neighbours stand beside the plain word as often as chance would have it.
    """
    total = 0.0
    for step in (-1, 1):
        theirs = _list_neighbours(words, folded, plain, step)
        ours = _list_neighbours(words, folded, capitals, step)
        observed = np.bincount(theirs, minlength=len(uses))[ours]
        expected = uses[ours] * len(theirs) / len(folded)
        total += np.log((observed + 1) / (expected + 1)).sum()
    return total / len(capitals)


def _list_neighbours(words: Words, folded: np.ndarray, places: np.ndarray, step: int) -> np.ndarray:
    """Return the words just before or after these tokens, with no punctuation between."""
    later = places + max(step, 0)
    later = later[(later > 0) & (later < len(folded))]
    later = later[words.gaps[later] <= HYPHEN]
    return folded[later + min(step, 0)]
