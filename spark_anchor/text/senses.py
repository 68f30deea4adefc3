"""Keep apart the forms that a corpus uses for different things, such as Windows and window.

There are two kinds of evidence: one form has a capital inside sentences and the other has none, and
the terms around a use tell which of the two forms it is. Either will do if it holds nearly every
time, and both together if each mostly holds.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.runtime.compiled import inner, kernel
from spark_anchor.text.arrays import WordMap, as_list, as_mask, find_places, is_among
from spark_anchor.text.casing import find_capitalized, mark_free_case
from spark_anchor.text.term_table import Units, find_distinct_units
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.words import Words
from spark_anchor.tuning import words as tuning


def separate_senses(
    tokenizer: Tokenizer, words: Words, settled_forms: pa.Array, settled_keys: Collection[str]
) -> Tokenizer:
    """Undo the joins that these texts speak against, except of the settled forms and keys."""
    units, _ = find_distinct_units(words, replace(tokenizer, phrases=(), unknown_phrases=()))
    encoded = words.spellings.folded.dictionary_encode()
    names = encoded.dictionary
    unit_forms = encoded.indices.to_numpy()[words.tokens[units.starts]]
    uses = np.bincount(unit_forms, minlength=len(names))

    keys = tokenizer.forms.apply(names)
    is_open = as_mask(pc.not_equal(keys, names)) & as_mask(pc.utf8_is_alpha(names))
    is_open &= ~is_among(names, settled_forms) & ~is_among(keys, settled_keys)
    rivals = _choose_rivals(names, keys, uses)
    forms = np.flatnonzero(is_open & (uses >= tuning.SENSE_DOCUMENTS) & (rivals >= 0))
    if len(forms) == 0:
        return tokenizer
    capitals = _compare_capitals(words, units, unit_forms, forms, rivals[forms])
    contexts = _compare_contexts(words, units, unit_forms, forms, rivals[forms])
    is_apart = (capitals >= tuning.SURE_CAPITALS) | (contexts >= tuning.SURE_CONTEXTS)
    is_apart |= (capitals >= tuning.LIKELY_CAPITALS) & (contexts >= tuning.LIKELY_CONTEXTS)
    return _undo_joins(tokenizer, as_list(names.take(forms[is_apart])), settled_forms)


def _choose_rivals(names: pa.Array, keys: pa.Array, uses: np.ndarray) -> np.ndarray:
    """Return, for each form, the one to compare it with, or -1.

    That is its lemma, or if the lemma is rare the commonest other form.
    """
    groups = keys.dictionary_encode().indices.to_numpy()
    is_common_lemma = as_mask(pc.equal(keys, names)) & (uses >= tuning.SENSE_DOCUMENTS)
    alphabetical = pc.rank(names, tiebreaker="first").to_numpy()
    order = np.lexsort((alphabetical, -uses, ~is_common_lemma, groups))
    first = np.searchsorted(groups[order], groups)
    best = order[first]
    second = order[np.minimum(first + 1, len(order) - 1)]
    own = np.arange(len(names))
    rivals = np.where(best == own, second, best)
    return np.where((groups[rivals] == groups) & (rivals != own) & (uses[rivals] > 0), rivals, -1)


def _compare_capitals(
    words: Words, units: Units, unit_forms: np.ndarray, forms: np.ndarray, rivals: np.ndarray
) -> np.ndarray:
    """Return how consistently one of each pair has a capital and the other none, from 0 to 1."""
    is_free = mark_free_case(words)[units.starts]
    has_capital = is_free & find_capitalized(words)[words.tokens[units.starts]]
    size = unit_forms.max() + 1
    free = np.bincount(unit_forms[is_free], minlength=size)
    capitals = np.bincount(unit_forms[has_capital], minlength=size)
    holders = words.count_holders(units.starts[has_capital], unit_forms[has_capital], size)
    share = capitals / np.maximum(free, 1)
    as_name = np.where(holders >= tuning.SENSE_DOCUMENTS, share, 0)
    as_plain = np.where(free - capitals >= tuning.SENSE_SMALL_USES, 1 - share, 0)
    form_is_name = np.minimum(as_name[forms], as_plain[rivals])
    rival_is_name = np.minimum(as_plain[forms], as_name[rivals])
    return np.maximum(form_is_name, rival_is_name)


def _compare_contexts(
    words: Words, units: Units, unit_forms: np.ndarray, forms: np.ndarray, rivals: np.ndarray
) -> np.ndarray:
    """Return how well the terms around them tell each pair apart, or 0 if chance may do as well."""
    # A document gives one use of a form, since its uses are no independent evidence.
    is_needed = np.zeros(unit_forms.max() + 1, bool)
    is_needed[forms] = True
    is_needed[rivals] = True
    needed = np.flatnonzero(is_needed[unit_forms])
    documents = words.documents[units.starts[needed]]
    codes = unit_forms[needed].astype(np.int64) << 32 | documents
    codes, first = np.unique(codes, return_index=True)
    centres = needed[first]
    starts = np.maximum(centres - tuning.SENSE_WINDOW, units.indptr[documents[first]])
    ends = np.minimum(centres + tuning.SENSE_WINDOW + 1, units.indptr[documents[first] + 1])
    windows = np.stack([starts, centres, ends], axis=1)

    bounds = np.searchsorted(codes >> 32, np.arange(len(is_needed) + 1))
    sizes = np.minimum(np.diff(bounds), tuning.SENSE_USES)
    tested = np.flatnonzero(np.minimum(sizes[forms], sizes[rivals]) >= tuning.SENSE_DOCUMENTS)
    pairs = np.stack([forms[tested], rivals[tested]], axis=1)
    rates = np.bincount(units.keys) * np.mean(ends - starts) / len(units.keys)
    areas = measure_separation(units.keys, rates, windows, bounds[pairs], sizes[pairs])
    ours, theirs = sizes[pairs].T
    chance_error = np.sqrt((ours + theirs + 1) / (12 * ours * theirs))  # as in Mann and Whitney
    separation = np.zeros(len(forms))
    separation[tested] = np.where(areas >= 0.5 + tuning.SENSE_SCORE * chance_error, areas, 0)
    return separation


def _undo_joins(tokenizer: Tokenizer, apart: list[str], settled_forms: pa.Array) -> Tokenizer:
    """Make these forms keys. A form that extends one goes with it, as buildings with building."""
    forms = tokenizer.forms.to_dict()
    stems: dict[str, list[str]] = {}
    for form in sorted(apart, key=len):
        stems.setdefault(forms[form], []).append(form)
    old = tokenizer.forms.old
    may_move = is_among(tokenizer.forms.new, stems) & (find_places(old, settled_forms) < 0)
    for form in as_list(old.filter(may_move)):
        key = forms[form]
        forms[form] = next((stem for stem in stems[key] if form.startswith(stem)), key)
    return replace(tokenizer, forms=WordMap(forms))


@kernel
def measure_separation(
    keys: np.ndarray, rates: np.ndarray, windows: np.ndarray, firsts: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Return, for each pair of forms, the area under the ROC curve of telling them by context.

    Each use is scored by the terms around it, with their counts around all the other uses.

    Args:
        keys: The key of each unit.
        rates: How often a window holds each key by chance.
        windows: A row for each use, with its window's first unit, its own unit, and the end.
        firsts: A row for each pair, with the first window of each of its two forms.
        sizes: Likewise, the numbers of their windows.
    """
    areas = np.empty(len(firsts))
    counts = np.zeros((len(rates), 2), np.int32)
    for pair in range(len(firsts)):
        size = sizes[pair]
        scores = np.zeros((2, max(size[0], size[1])))
        for side in range(2):
            for use in range(size[side]):
                _count_window(counts, keys, windows[firsts[pair, side] + use], side, 1)
        floor = 1 / min(size[0], size[1])
        for side in range(2):
            our_weight = 1 / (size[0] - (side == 0))
            their_weight = 1 / (size[1] - (side == 1))
            for use in range(size[side]):
                window = windows[firsts[pair, side] + use]
                _count_window(counts, keys, window, side, -1)
                for unit in range(window[0], window[2]):
                    ours = counts[keys[unit], 0] * our_weight
                    theirs = counts[keys[unit], 1] * their_weight
                    smoothed = ours + theirs + rates[keys[unit]] + floor
                    scores[side, use] += (ours - theirs) / smoothed
                _count_window(counts, keys, window, side, 1)
        wins = 0
        for use in range(size[0]):
            for other in range(size[1]):
                wins += (scores[0, use] > scores[1, other]) + (scores[0, use] >= scores[1, other])
        areas[pair] = wins / (2 * size[0] * size[1])
        for side in range(2):
            for use in range(size[side]):
                _count_window(counts, keys, windows[firsts[pair, side] + use], side, -1)
    return areas


@inner
def _count_window(
    counts: np.ndarray, keys: np.ndarray, window: np.ndarray, side: int, step: int
) -> None:
    """Add a window's terms to one form's counts, or take them off. Its own key is not counted."""
    own = keys[window[1]]
    for unit in range(window[0], window[2]):
        if keys[unit] != own:
            counts[keys[unit], side] += step
