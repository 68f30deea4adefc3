"""Find phrases: terms that stand side by side far more often than by chance."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from spark_anchor.text.hashes import run_hashes, string_hashes
from spark_anchor.text.scanning import HYPHEN
from spark_anchor.text.terms import Terms, Units, among
from spark_anchor.text.words import Words

LONGEST = 4  # words
_LEAST_DOCUMENTS = 5
_LEAST_NPMI, _LEAST_FOR_A_NAME = 0.6, 0.5
# Less will do where one word is seldom without the other, as York is without New.
_LEAST_IF_BOUND, _BOUND, _BOUND_IN_A_NAME = 0.4, 0.7, 0.4
_MOST_ABSORBED = 0.4  # of the tokens; beyond it the text is made of formulas, and not of phrases
# The stop words that may stand inside a phrase, as in Bank of England.
_LINKS = """of the and de del della di da do dos das du des la le van von der den und y e al el bin
for für"""


def find_phrases(words: Words, terms: Terms, stop_words: tuple[str, ...]) -> tuple[str, ...]:
    """The keys of new phrases. Pairs of terms come first, and then pairs that hold those."""
    found: dict[str, bool] = {}
    units = first = terms.units(words, stop_words)
    for _ in range(2):
        if not (pairs := _pairs(words, terms, units)):
            break
        found |= pairs
        units = replace(terms, phrases=(*terms.phrases, *found)).units(words, stop_words)
    is_formulaic = 2 * (len(first.terms) - len(units.terms)) > _MOST_ABSORBED * len(first.terms)
    # A part of a longer phrase may have lost nearly all its uses to it.
    uses = np.bincount(units.terms, minlength=len(units.keys))[len(terms.phrases) :]
    return tuple(
        key
        for (key, is_name), count in zip(found.items(), uses, strict=False)
        if count >= _LEAST_DOCUMENTS and (is_name or not is_formulaic)
    )


def is_still_a_phrase(together: float, apart: np.ndarray, total: float) -> bool:
    """Say whether a phrase of one input is a phrase of all the text that a model remembers.

    It was used so many times `together`, and each of its parts so many times `apart`, among
    `total` tokens. On a small day, two common words can meet five times by chance.
    """
    if len(apart) < 2:
        return True
    chance = (apart.min() + together) * (apart.max() + together) / total
    return bool(np.log(together / chance) >= _LEAST_FOR_A_NAME * np.log(total / together))


def has_order(words: Words) -> bool:
    """A bag of words that was written out is sorted, or has each word's repeats side by side."""
    ranks = pc.rank(words.folded[:], tiebreaker="dense").to_numpy().astype(np.int64)
    steps = np.diff(ranks[words.tokens])[words.gaps[1:] <= HYPHEN]
    return len(steps) > 0 and (steps == 0).mean() < 0.1 and (steps >= 0).mean() < 0.9


def _pairs(words: Words, terms: Terms, units: Units) -> dict[str, bool]:
    """Each good pair's key, and whether it is written as a name."""
    starts, ends = units.starts.astype(np.int64), units.starts + units.lengths
    breaks = np.r_[0, np.cumsum(words.gaps > HYPHEN, dtype=np.int32)]
    spans, between = ends[1:] - starts[:-1], starts[1:] - ends[:-1]
    is_link = np.r_[among(words.folded, _LINKS.split())[words.tokens], False]
    is_linked = (between == 0) | (is_link[ends[:-1]] & is_link[starts[1:] - 1])
    is_whole = breaks[ends[1:]] == breaks[starts[:-1] + 1]
    at = np.flatnonzero((spans <= LONGEST) & is_whole & is_linked)
    counts = np.bincount(units.terms, minlength=len(units.keys))
    left, right = units.terms[at], units.terms[at + 1]
    at = at[(left != right) & (np.minimum(counts[left], counts[right]) >= _LEAST_DOCUMENTS)]

    keys = terms.forms(words.folded)
    hashes = run_hashes(string_hashes(keys), words.tokens, starts[at], spans[at].astype(np.int64))
    buckets = (hashes >> np.uint64(42)).astype(np.int32)  # spares sorting the rare ones
    likely = np.bincount(buckets)[buckets] >= _LEAST_DOCUMENTS
    at, hashes = at[likely], hashes[likely]
    _, first, which, together = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    holders = np.unique(which.astype(np.int64) << 32 | words.documents[starts[at]]) >> 32
    documents = np.bincount(holders, minlength=len(together))
    is_capital = pc.match_substring_regex(words.spellings, r"^\P{Ll}").to_numpy(
        zero_copy_only=False
    )
    capitals = is_capital[words.tokens[starts[at]]] & is_capital[words.tokens[ends[at + 1] - 1]]
    is_name = np.bincount(which, capitals, len(together)) > 0.8 * together
    # Where most words have a capital, as in many titles, it tells nothing.
    is_name &= is_capital[words.tokens[starts]].sum() < 0.6 * len(starts)

    at, total = at[first], max(2, len(units.terms))
    left, right = units.terms[at], units.terms[at + 1]
    chance = counts[left].astype(float) * counts[right] / total
    npmi = np.log(together / chance) / np.log(total / together)
    # Words that merely share a subject come in either order.
    forward = left.astype(np.int64) << 32 | right
    order = np.argsort(forward)
    backward = right.astype(np.int64) << 32 | left
    twin = order[np.searchsorted(forward[order], backward).clip(max=len(order) - 1)]
    is_good = (forward[twin] != backward) | (together > 4 * together[twin])
    is_plain_name = is_name & (between[at] == 0)
    share = together / np.minimum(counts[left], counts[right])
    least = np.where(is_plain_name, _LEAST_FOR_A_NAME, _LEAST_NPMI)
    least[share >= np.where(is_plain_name, _BOUND_IN_A_NAME, _BOUND)] = _LEAST_IF_BOUND
    is_good &= npmi >= least
    is_good &= (documents >= _LEAST_DOCUMENTS) & (is_name | (between[at] == 0) | (npmi > 0.7))
    found = {}
    for place, named in zip(at[is_good], is_name[is_good], strict=True):
        tokens = words.tokens[starts[place] : ends[place + 1]]
        found[" ".join(keys[int(token)].as_py() for token in tokens)] = bool(named)
    return found
