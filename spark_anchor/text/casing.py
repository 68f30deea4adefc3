"""What capitals say about a word, in the places where its writer had a choice."""

import numpy as np
import pyarrow.compute as pc

from spark_anchor.text.arrays import as_mask
from spark_anchor.text.cutting import SENTENCE
from spark_anchor.text.words import Words
from spark_anchor.tuning import words as tuning


def find_capitalized(words: Words) -> np.ndarray:
    """Return which spellings begin with a capital."""
    return as_mask(pc.utf8_is_upper(pc.utf8_slice_codeunits(words.spellings.written, 0, 1)))


def mark_free_case(words: Words) -> np.ndarray:
    """Return which tokens stand inside a sentence, in a text that is not a title or shouted."""
    is_inside = words.gaps != SENTENCE
    is_word = is_inside & words.spellings.is_word[words.tokens]
    has_capital = is_word & find_capitalized(words)[words.tokens]
    capitals = _sum_by_text(words, has_capital)
    is_plain = capitals <= tuning.TITLE_CAPITALS * _sum_by_text(words, is_word)
    return is_inside & np.repeat(is_plain, np.diff(words.indptr))


def _sum_by_text(words: Words, marks: np.ndarray) -> np.ndarray:
    return np.diff(np.append(np.int32(0), np.cumsum(marks, dtype=np.int32))[words.indptr])
