"""Find phrases of a word and a token that is no term by itself: hepatitis B, error 404, top up."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.text.arrays import as_list, as_mask, is_among
from spark_anchor.text.casing import find_capitalized, mark_free_case
from spark_anchor.text.cutting import HYPHEN, SENTENCE
from spark_anchor.text.term_table import ACRONYM, NEGATOR, TermTable
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.words import Words
from spark_anchor.tuning import words as tuning

_PARTICLES = "up", "down", "out", "off", "away"
_PREPOSITIONS = "in", "on", "over", "through"  # These are particles only if they lack an object.
_NO_OBJECTS = """to into with from at on in for as via using and or but so because if when again
anymore now today yet"""
_CLITIC_LETTERS = "s", "t"  # what is left of "it's" in a text without apostrophes
_AMOUNT_OR_YEAR = r"^(?:\d\d?|(?:19|20)\d\d|\d*000)$"
_MONTHS = """january february march april june july august september october november december jan
feb mar apr jun jul aug sep sept oct nov dec"""


class _Tokens(NamedTuple):
    """The tokens of some texts by their keys."""

    words: Words
    keys: pa.Array
    numbers: np.ndarray  # of each token's key
    uses: np.ndarray  # of each key
    is_head: np.ndarray  # which tokens are terms that another may attach to
    is_left_out: np.ndarray  # which are no terms


class _Pairs(NamedTuple):
    """Distinct pairs of a head and an attached token, with one entry in each array for each."""

    keys: list[str]
    which: np.ndarray  # for each occurrence, its pair
    uses: np.ndarray
    is_common: np.ndarray
    npmi: np.ndarray
    head_share: np.ndarray  # of the head's uses
    attached_share: np.ndarray

    def measure_share(self, marks: np.ndarray) -> np.ndarray:
        """Return the share of each pair's occurrences that are marked."""
        return np.bincount(self.which, marks, len(self.uses)) / self.uses

    def select(self, is_good: np.ndarray) -> list[str]:
        """Return the keys of the good pairs that enough documents have."""
        return [self.keys[pair] for pair in np.flatnonzero(is_good & self.is_common)]


def find_attachments(words: Words, tokenizer: Tokenizer) -> list[str]:
    """Return the keys of the phrases of a word with a number, a letter or a particle."""
    facts = TermTable(tokenizer).describe(words.spellings)
    word_keys = tokenizer.forms.apply(words.spellings.folded)
    is_term = facts["stop_lists"] == 0
    is_head = is_term & (facts["roles"] & (ACRONYM | NEGATOR) == 0)
    is_left_out = ~is_term & ~is_among(word_keys, tokenizer.dropped_keys)
    encoded = word_keys.dictionary_encode()
    numbers = encoded.indices.to_numpy()[words.tokens]
    tokens = _Tokens(
        words=words,
        keys=encoded.dictionary,
        numbers=numbers,
        uses=np.bincount(numbers),
        is_head=is_head[words.tokens],
        is_left_out=is_left_out[words.tokens],
    )
    found = _find_codes(tokens, tokenizer)
    if "en" in tokenizer.languages:
        found += _find_particles(tokens)
    return found


def _find_codes(tokens: _Tokens, tokenizer: Tokenizer) -> list[str]:
    """Return the pairs of a word and a number or a letter that are bound to each other."""
    words = tokens.words
    folded = words.spellings.folded
    is_number = as_mask(pc.ascii_is_decimal(folded))[words.tokens]
    is_short = (pc.utf8_length(folded).to_numpy() <= tuning.LONGEST_CODE)[words.tokens]
    is_continued = _look_ahead(is_number) & ~_mark_last(words)  # as in 3.1, 10,000 and 12:30
    is_letter = _mark_letters(words, tokenizer)
    is_code = (is_letter | (is_number & is_short & ~is_continued)) & tokens.is_left_out
    code_uses = np.bincount(tokens.numbers[is_code | is_number], minlength=len(tokens.uses))
    is_head = tokens.is_head & ~is_among(folded, _MONTHS.split())[words.tokens]
    is_joined = words.gaps <= HYPHEN

    follows_head = is_code & is_joined & _look_back(is_head)
    places = np.flatnonzero(follows_head)
    after = _count_pairs(tokens, places - 1, places, code_uses)
    is_bound = np.maximum(after.head_share, after.attached_share) >= tuning.CODE_BOUND_SHARE
    least_npmi = np.where(is_bound, tuning.BOUND_NPMI, tuning.PHRASE_NPMI)
    found = after.select(after.npmi >= least_npmi)

    # A number before a word is mostly an amount or a year, so "404 error" needs more.
    is_amount = as_mask(pc.match_substring_regex(folded, _AMOUNT_OR_YEAR))[words.tokens]
    may_lead = is_code & ~follows_head & ~is_amount & ~_look_back(is_number)
    places = np.flatnonzero(may_lead & _look_ahead(is_joined & is_head))
    before = _count_pairs(tokens, places + 1, places, code_uses)
    is_good = (before.attached_share >= tuning.CODE_BOUND_SHARE) & (before.npmi >= tuning.NAME_NPMI)
    return found + [" ".join(reversed(key.split())) for key in before.select(is_good)]


def _mark_letters(words: Words, tokenizer: Tokenizer) -> np.ndarray:
    """Return which tokens are single letters, other than initials and words such as "a"."""
    folded = words.spellings.folded
    is_letter = (pc.utf8_length(folded).to_numpy() == 1) & as_mask(pc.utf8_is_lower(folded))
    listed = chain(tokenizer.stop_words, _CLITIC_LETTERS, *tokenizer.stop_lists.values())
    is_wordlike = is_among(folded, listed)[words.tokens]
    has_capital = find_capitalized(words)[words.tokens]
    is_chosen_capital = has_capital & mark_free_case(words)
    precedes_a_point = _look_ahead(words.gaps == SENTENCE) & ~_mark_last(words)
    is_initial = precedes_a_point & _look_ahead(has_capital) & _look_back(has_capital)
    return is_letter[words.tokens] & (is_chosen_capital | ~is_wordlike) & ~is_initial


def _find_particles(tokens: _Tokens) -> list[str]:
    """Return the pairs of an English verb and a particle that often follows it."""
    words = tokens.words
    folded = words.spellings.folded
    is_particle = is_among(folded, _PARTICLES + _PREPOSITIONS)[words.tokens] & tokens.is_left_out
    is_joined = words.gaps <= HYPHEN
    places = np.flatnonzero(is_particle & is_joined & _look_back(tokens.is_head))
    pairs = _count_pairs(tokens, places - 1, places, tokens.uses)

    may_be_object = is_joined & ~is_among(folded, _NO_OBJECTS.split())[words.tokens]
    needs_no_object = is_among(folded, _PARTICLES)[words.tokens[places]]
    stands_alone = needs_no_object | ~_look_ahead(may_be_object)[places]
    stands_alone |= words.gaps[places] == HYPHEN
    is_good = pairs.measure_share(stands_alone) >= tuning.PARTICLE_WITHOUT_OBJECT
    is_good &= pairs.head_share >= tuning.PARTICLE_SHARE
    return pairs.select(is_good & (pairs.npmi >= tuning.PARTICLE_NPMI))


def _count_pairs(
    tokens: _Tokens, heads: np.ndarray, attached: np.ndarray, attached_uses: np.ndarray
) -> _Pairs:
    """Count the pairs of these tokens. `attached_uses` says how often each key could attach."""
    codes = tokens.numbers[heads].astype(np.int64) << 32 | tokens.numbers[attached]
    distinct, which, uses = np.unique(codes, return_inverse=True, return_counts=True)
    head_keys = distinct >> 32
    attached_keys = distinct & 0xFFFFFFFF
    head_share = uses / tokens.uses[head_keys]
    attached_share = uses / attached_uses[attached_keys]
    total = len(tokens.numbers)
    npmi = np.log(head_share * attached_share * total / uses) / np.log(total / uses)
    parts = as_list(tokens.keys.take(head_keys)), as_list(tokens.keys.take(attached_keys))
    return _Pairs(
        keys=[" ".join(pair) for pair in zip(*parts, strict=True)],
        which=which,
        uses=uses,
        is_common=tokens.words.count_holders(heads, which, len(uses)) >= tuning.PHRASE_DOCUMENTS,
        npmi=npmi,
        head_share=head_share,
        attached_share=attached_share,
    )


def _look_ahead(marks: np.ndarray) -> np.ndarray:
    """Return, for each token, whether the next one is marked."""
    return np.append(marks[1:], False)


def _look_back(marks: np.ndarray) -> np.ndarray:
    """Return, for each token, whether the one before it is marked."""
    return np.append(False, marks[:-1])


def _mark_last(words: Words) -> np.ndarray:
    """Return which tokens end a text."""
    return np.append(words.documents[1:] != words.documents[:-1], True)
