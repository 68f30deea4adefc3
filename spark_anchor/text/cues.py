"""Cues: function words, which are no terms but still tell what a short text is about.

"Why was I charged" and "how am I charged" differ in nothing else. Cues count toward the topic of a
document that has only one, and are never shown.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.text.arrays import as_list, as_mask, as_strings, is_among
from spark_anchor.text.bags import Bags
from spark_anchor.text.hashes import build_hash_table, find_all, hash_strings
from spark_anchor.text.term_table import Units
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.words import Words
from spark_anchor.tuning import teaching as tuning


class CueTable:
    """Finds some folded words among the words of texts."""

    def __init__(self, cues: Sequence[str]):
        self.cues = as_strings(cues)
        self._table = build_hash_table(hash_strings(self.cues))

    def find_columns(self, words: Words) -> tuple[np.ndarray, np.ndarray]:
        """Return a key for each token, and the number of the cue that each key is, or -1."""
        tokens = words.tokens
        hashes = words.spellings.hashes
        if len(tokens) < len(hashes):  # A few texts have few of the spellings that are known.
            hashes = hashes[tokens]
            tokens = np.arange(len(tokens), dtype=np.int32)
        return tokens, find_all(self._table, hashes).astype(np.int32)

    def count_in(self, bags: Bags, tokenizer: Tokenizer) -> sp.csr_matrix:
        """Return documents x cues, for bags of tokens as a user gave them."""
        return bags.rename(tokenizer.fold(bags.words)).count_in(self.cues)


def choose_cues(words: Words, units: Units, tokenizer: Tokenizer, min_df: int) -> list[str]:
    """Return the words that the tokeniser leaves out of many of these texts, in order of frequency.

    Numbers are no cues, and nor is a word that the user has dropped.
    """
    changes = np.bincount(units.starts, minlength=len(words.tokens) + 1)
    changes -= np.bincount(units.starts + units.lengths, minlength=len(changes))
    is_left_out = np.cumsum(changes)[:-1] == 0
    encoded = words.spellings.folded.dictionary_encode()
    folded = encoded.dictionary
    columns = encoded.indices.to_numpy()[words.tokens[is_left_out]]
    entries = np.unique(words.documents[is_left_out].astype(np.int64) << 32 | columns)
    frequencies = np.bincount(entries & 0xFFFFFFFF, minlength=len(folded))

    is_cue = frequencies >= max(min_df, tuning.FEWEST_CUE_DOCUMENTS)
    is_cue &= ~as_mask(pc.match_substring_regex(folded, r"\pN"))
    is_cue &= ~is_among(tokenizer.forms.apply(folded), tokenizer.dropped_keys)
    table = pa.table({"cue": folded, "df": frequencies}).filter(is_cue)
    table = table.sort_by([("df", "descending"), ("cue", "ascending")])
    return as_list(table["cue"].combine_chunks()[: tuning.MOST_CUES])
