"""A batch of documents as counts of its own distinct words, before any vocabulary is chosen."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

SLICE_BYTES = 32 << 20  # of the text that is tokenised at once, which bounds the memory


@dataclass(frozen=True)
class Bags:
    words: pa.Array  # distinct, large_string
    counts: sp.csr_matrix  # documents x words, float32, no repeated entry

    @classmethod
    def from_lists(cls, tokens: pa.Array) -> "Bags":
        """Count a list<string> array. A null list is empty, and a null token is no token."""
        encoded = pc.list_flatten(tokens).cast(pa.large_string()).fill_null("").dictionary_encode()
        lengths = pc.list_value_length(tokens).fill_null(0).to_numpy()
        columns = encoded.indices.to_numpy()
        repeated = sp.csr_matrix(
            (np.ones(len(columns), np.float32), columns, np.r_[0, np.cumsum(lengths)]),
            shape=(len(tokens), len(encoded.dictionary)),
        )
        return cls(encoded.dictionary, repeated).keeping(pc.not_equal(encoded.dictionary, ""))

    @classmethod
    def of_words(cls, words: list[str]) -> "Bags":
        """A document for each word."""
        return cls(pa.array(words, pa.large_string()), sp.identity(len(words), np.float32, "csr"))

    def keeping(self, wanted: pa.Array) -> "Bags":
        """Drop the words where the boolean array `wanted` is false."""
        mask = wanted.to_numpy(zero_copy_only=False)
        position = np.where(mask, np.cumsum(mask) - 1, -1)
        return Bags(self.words.filter(wanted), moved(self.counts, position, int(mask.sum())))

    def renamed(self, names: pa.Array) -> "Bags":
        """Words that get the same name are added up."""
        encoded = names.dictionary_encode()
        if len(encoded.dictionary) == len(names):
            return Bags(names, self.counts)
        places = encoded.indices.to_numpy()
        return Bags(encoded.dictionary, moved(self.counts, places, len(encoded.dictionary)))

    def counts_in(self, vocabulary: pa.Array) -> sp.csr_matrix:
        """Counts as documents x vocabulary, with sorted indices. Other words are left out."""
        position = pc.index_in(self.words, vocabulary).fill_null(-1).to_numpy()
        counts = moved(self.counts, position, len(vocabulary))
        if counts.nnz > len(vocabulary):  # then two transposes are faster than a sort of each row
            return counts.tocsc().tocsr()
        counts.sort_indices()
        return counts

    def document_frequencies(self) -> pa.Table:
        frequencies = np.bincount(self.counts.indices, minlength=len(self.words))
        return pa.table({"word": self.words, "df": frequencies.astype(np.int64)})


def moved(counts: sp.csr_matrix, position: np.ndarray, width: int) -> sp.csr_matrix:
    """Add column j into column position[j] of a new matrix, or drop it if that is negative."""
    kept = position >= 0
    mapping = sp.csr_matrix(
        (np.ones(kept.sum(), np.float32), position[kept], np.r_[0, np.cumsum(kept)]),
        shape=(len(position), width),
    )
    return counts @ mapping
