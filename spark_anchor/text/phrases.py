"""Find phrases: terms that stand side by side far more often than by chance."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from spark_anchor.text.arrays import as_mask, is_among
from spark_anchor.text.cutting import HYPHEN
from spark_anchor.text.hashes import hash_runs, hash_strings
from spark_anchor.text.term_table import ACRONYM, NEGATOR, TermTable, Units, find_distinct_units
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.words import Words
from spark_anchor.tuning import words as tuning

# The stop words that may stand inside a phrase, as in Bank of England.
_LINKS = """of the and de del della di da do dos das du des la le van von der den und y e al el bin
for für"""


class _Pairs(NamedTuple):
    """Distinct pairs of adjacent units, with one entry in each array for each pair."""

    examples: np.ndarray  # the left unit of one occurrence
    uses: np.ndarray
    documents: np.ndarray
    is_name: np.ndarray


def find_phrases(words: Words, tokenizer: Tokenizer) -> tuple[str, ...]:
    """Return the keys of new phrases. Pairs of terms come first, and then pairs that hold those."""
    is_name: dict[str, bool] = {}
    units, keys = find_distinct_units(words, tokenizer)
    units_before = len(units.keys)
    facts = TermTable(tokenizer).describe(words.spellings)
    for _ in range(2):
        found = _find_good_pairs(words, tokenizer, units, _mark_closed(words, units, facts))
        if not found:
            break
        is_name |= found
        wider = replace(tokenizer, phrases=(*tokenizer.phrases, *is_name))
        units, keys = find_distinct_units(words, wider)
    absorbed = 2 * (units_before - len(units.keys))
    is_formulaic = absorbed > tuning.MOST_ABSORBED * units_before
    # A part of a longer phrase may have lost nearly all its uses to it.
    uses = np.bincount(units.keys, minlength=len(keys))[len(tokenizer.phrases) :]
    return tuple(
        key
        for key, count in zip(is_name, uses, strict=False)
        if count >= tuning.PHRASE_DOCUMENTS and (is_name[key] or not is_formulaic)
    )


def is_still_a_phrase(together: float, apart: np.ndarray, total: float) -> bool:
    """Say whether a phrase of one input is a phrase of all the text that a model remembers.

    It was used so many times `together`, and each of its parts so many times `apart`, among
    `total` tokens. On a small day, two common words can meet five times by chance.
    """
    if len(apart) < 2:
        return True
    chance = (apart.min() + together) * (apart.max() + together) / total
    return bool(np.log(together / chance) >= tuning.NAME_NPMI * np.log(total / together))


def has_order(words: Words) -> bool:
    """Say whether texts are prose. A bag that was written out is sorted, or repeats its words."""
    ranks = pc.rank(words.spellings.folded, tiebreaker="dense").to_numpy().astype(np.int64)
    steps = np.diff(ranks[words.tokens])[words.gaps[1:] <= HYPHEN]
    return len(steps) > 0 and (steps == 0).mean() < 0.1 and (steps >= 0).mean() < 0.9


def _mark_closed(words: Words, units: Units, facts: np.ndarray) -> np.ndarray:
    """Return which units join no pair: acronyms, negations, and phrases such as error 404."""
    is_closed = facts["roles"][words.tokens[units.starts]] & (ACRONYM | NEGATOR) != 0
    phrases = np.flatnonzero(units.lengths > 1)
    for edges in (units.starts[phrases], units.starts[phrases] + units.lengths[phrases] - 1):
        is_closed[phrases] |= facts["stop_lists"][words.tokens[edges]] != 0
    return is_closed


def _find_good_pairs(
    words: Words, tokenizer: Tokenizer, units: Units, is_closed: np.ndarray
) -> dict[str, bool]:
    """Return the key of each pair that is a phrase, and whether it is written as a name."""
    word_keys = tokenizer.forms.apply(words.spellings.folded)
    counts = np.bincount(units.keys)
    pairs = _count_pairs(words, hash_strings(word_keys), units, counts, is_closed)
    starts = units.starts[pairs.examples]
    ends = (units.starts + units.lengths)[pairs.examples + 1]
    is_linked = units.starts[pairs.examples + 1] > starts + units.lengths[pairs.examples]
    left = units.keys[pairs.examples]
    right = units.keys[pairs.examples + 1]

    total = max(2, len(units.keys))
    chance = counts[left].astype(float) * counts[right] / total
    npmi = np.log(pairs.uses / chance) / np.log(total / pairs.uses)
    is_plain_name = pairs.is_name & ~is_linked
    least_npmi = np.where(is_plain_name, tuning.NAME_NPMI, tuning.PHRASE_NPMI)
    bound_share = np.where(is_plain_name, tuning.BOUND_SHARE_IN_NAMES, tuning.BOUND_SHARE)
    is_bound = pairs.uses / np.minimum(counts[left], counts[right]) >= bound_share
    least_npmi[is_bound] = tuning.BOUND_NPMI

    is_good = (npmi >= least_npmi) & (pairs.documents >= tuning.PHRASE_DOCUMENTS)
    is_good &= pairs.is_name | ~is_linked | (npmi > tuning.LINKED_NPMI)
    is_good &= pairs.uses > tuning.ORDER_RATIO * _count_reversed(left, right, pairs.uses)
    found = {}
    for pair in np.flatnonzero(is_good):
        tokens = words.tokens[starts[pair] : ends[pair]].tolist()
        found[" ".join(word_keys[token].as_py() for token in tokens)] = bool(pairs.is_name[pair])
    return found


def _count_pairs(
    words: Words, key_hashes: np.ndarray, units: Units, counts: np.ndarray, is_closed: np.ndarray
) -> _Pairs:
    """Count the pairs that could be phrases. `counts` has the uses of each key."""
    starts = units.starts.astype(np.int64)
    ends = starts + units.lengths
    spans = ends[1:] - starts[:-1]
    breaks = np.r_[0, np.cumsum(words.gaps > HYPHEN, dtype=np.int32)]
    is_unbroken = breaks[ends[1:]] == breaks[starts[:-1] + 1]
    is_link = np.append(is_among(words.spellings.folded, _LINKS.split())[words.tokens], False)
    is_joined = (starts[1:] == ends[:-1]) | (is_link[ends[:-1]] & is_link[starts[1:] - 1])
    is_joined &= ~is_closed[:-1] & ~is_closed[1:]
    lefts = np.flatnonzero((spans <= tuning.LONGEST_PHRASE) & is_unbroken & is_joined)
    left = units.keys[lefts]
    right = units.keys[lefts + 1]
    are_common = np.minimum(counts[left], counts[right]) >= tuning.PHRASE_DOCUMENTS
    lefts = lefts[(left != right) & are_common]

    hashes = hash_runs(key_hashes, words.tokens, starts[lefts], spans[lefts])
    # Counting by the high bits first spares sorting the rare pairs.
    buckets = (hashes >> np.uint64(42)).astype(np.int32)
    is_likely = np.bincount(buckets)[buckets] >= tuning.PHRASE_DOCUMENTS
    lefts = lefts[is_likely]
    _, first, which, uses = np.unique(
        hashes[is_likely], return_index=True, return_inverse=True, return_counts=True
    )
    holders = words.count_holders(starts[lefts], which, len(uses))

    is_capital = as_mask(pc.match_substring_regex(words.spellings.written, r"^\P{Ll}"))
    opens = is_capital[words.tokens[starts]]
    has_capitals = opens[lefts] & is_capital[words.tokens[ends[lefts + 1] - 1]]
    is_name = np.bincount(which, has_capitals, len(uses)) > tuning.NAME_CAPITALS * uses
    is_name &= opens.sum() < tuning.TITLE_CAPITALS * len(starts)
    return _Pairs(lefts[first], uses, holders, is_name)


def _count_reversed(left: np.ndarray, right: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """Return how often each pair's keys come in the other order."""
    forward = left.astype(np.int64) << 32 | right
    backward = right.astype(np.int64) << 32 | left
    order = np.argsort(forward, kind="stable")
    twins = order[np.searchsorted(forward[order], backward).clip(max=len(order) - 1)]
    return np.where(forward[twins] == backward, uses[twins], 0)
