"""Phrases that were counted, but did not enter the vocabulary, count as their words."""

from dataclasses import dataclass, replace

import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.text.arrays import as_strings
from spark_anchor.text.bags import Bags
from spark_anchor.text.reader import Reader
from spark_anchor.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class LoosePhrases:
    """Such phrases, and the terms that they consist of."""

    phrases: pa.Array
    parts: Bags  # a row for each phrase

    @classmethod
    def find(cls, wide: Tokenizer, pruned: Tokenizer) -> "LoosePhrases":
        """Find the phrases that `wide` makes and `pruned` does not, and read them with `pruned`."""
        keys = as_strings(sorted(set(wide.phrases) - set(pruned.phrases)))
        return cls(wide.spellings.apply(keys), read_phrases(keys, pruned))

    def count_in(self, bags: Bags, vocabulary: pa.Array) -> sp.csr_matrix:
        """Return documents x vocabulary, with each loose phrase counted as its parts."""
        counts = bags.count_in(vocabulary)
        if len(self.phrases):
            counts = counts + bags.count_in(self.phrases) @ self.parts.count_in(vocabulary)
            counts.sort_indices()
        return counts


def read_phrases(phrases: pa.Array, tokenizer: Tokenizer) -> Bags:
    """Return the terms that each phrase is read as. None is taken for boilerplate."""
    if len(phrases) == 0:
        return Bags.from_words([])
    return Reader(replace(tokenizer, boilerplate=())).read_bags(phrases)
