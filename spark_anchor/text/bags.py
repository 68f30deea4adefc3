"""A batch of documents as counts of its own distinct words, before any vocabulary is chosen."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.text.arrays import as_mask, as_strings, find_places


@dataclass(frozen=True)
class Bags:
    """Documents as counts of words that the batch names itself."""

    words: pa.Array  # distinct, large_string
    counts: sp.csr_matrix  # documents x words, float32, with no repeated entry

    @classmethod
    def from_lists(cls, tokens: pa.Array) -> "Bags":
        """Count lists of tokens. A null list is empty, and a null token is no token."""
        encoded = as_strings(pc.list_flatten(tokens)).fill_null("").dictionary_encode()
        lengths = pc.list_value_length(tokens).fill_null(0).to_numpy()
        columns = encoded.indices.to_numpy()
        repeated = sp.csr_matrix(
            (np.ones(len(columns), np.float32), columns, np.r_[0, np.cumsum(lengths)]),
            shape=(len(tokens), len(encoded.dictionary)),
        )
        is_token = as_mask(pc.not_equal(encoded.dictionary, ""))
        return cls(encoded.dictionary, repeated).keep(is_token)

    @classmethod
    def from_words(cls, words: list[str] | pa.Array) -> "Bags":
        """Make a document of each word."""
        return cls(as_strings(words), sp.identity(len(words), np.float32, "csr"))

    def keep(self, wanted: np.ndarray) -> "Bags":
        """Return the bags with only the words that the mask chooses."""
        places = np.where(wanted, np.cumsum(wanted) - 1, -1)
        return Bags(self.words.filter(wanted), move_columns(self.counts, places, int(wanted.sum())))

    def rename(self, names: pa.Array) -> "Bags":
        """Give each word a new name, and add up the words that get the same one."""
        encoded = names.dictionary_encode()
        width = len(encoded.dictionary)
        if width == len(names):
            return Bags(names, self.counts)
        places = encoded.indices.to_numpy()
        return Bags(encoded.dictionary, move_columns(self.counts, places, width))

    def count_in(self, vocabulary: pa.Array) -> sp.csr_matrix:
        """Return documents x vocabulary, with sorted indices. Other words are left out."""
        places = find_places(self.words, vocabulary)
        return sort_rows(move_columns(self.counts, places, len(vocabulary)))

    def count_documents(self) -> pa.Table:
        """Return each `word` with its document frequency, `df`."""
        frequencies = np.bincount(self.counts.indices, minlength=len(self.words))
        return pa.table({"word": self.words, "df": frequencies.astype(np.int64)})


def move_columns(counts: sp.csr_matrix, places: np.ndarray, width: int) -> sp.csr_matrix:
    """Add column j into column places[j] of a new matrix, or drop it if that is negative."""
    is_kept = places >= 0
    mapping = sp.csr_matrix(
        (np.ones(is_kept.sum(), np.float32), places[is_kept], np.r_[0, np.cumsum(is_kept)]),
        shape=(len(places), width),
    )
    return counts @ mapping


def sort_rows(counts: sp.csr_matrix) -> sp.csr_matrix:
    """Return the counts with each row's indices ascending. The argument may be changed."""
    if counts.nnz > counts.shape[1]:  # Two transposes are then faster than a sort of each row.
        return counts.tocsc().tocsr()
    counts.sort_indices()
    return counts
