"""What an encoder has taught of the words. With it, documents get vectors and need no encoder."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_anchor.topics.tables import make_selection, repeat_by_row


class WordLanguages(NamedTuple):
    """How much of each term each of a corpus's languages has."""

    codes: tuple[str, ...]
    shares: np.ndarray  # (terms, languages) float32, of the term's tokens


@dataclass(frozen=True, eq=False)
class WordVectors:
    """A vector for each term and then each cue. A document's vector is their tf-idf sum."""

    vectors: np.ndarray  # (terms + cues, directions) float32
    idf: np.ndarray  # (terms + cues,) float32, and 0 for a term that has no vector
    center: np.ndarray  # (directions,) the mean of the documents' sums
    languages: WordLanguages | None = None  # if the corpus has several

    def embed(self, counts: sp.csr_matrix) -> np.ndarray:
        """Return a unit vector for each row of counts, or zeros if it has no word with a vector.

        The counts are of the terms and then the cues, as `Counts.with_cues` has them.
        """
        weighted = weigh_by_idf(counts, self.idf)
        sums = weighted @ self.vectors
        has_words = weighted @ np.ones(len(self.idf), np.float32) > 0
        sums[has_words] -= self.center
        return make_unit_rows(sums)

    def take_words(self, sources: np.ndarray, terms: int) -> "WordVectors":
        """Return the vectors in which term i is term sources[i] of the old `terms`, or has none."""
        selection = make_selection(np.r_[sources, np.arange(terms, len(self.idf))], len(self.idf))
        languages = self.languages
        if languages:
            languages = languages._replace(shares=make_selection(sources, terms) @ languages.shares)
        return WordVectors(selection @ self.vectors, selection @ self.idf, self.center, languages)


def measure_idf(counts: sp.csr_matrix) -> np.ndarray:
    """Return each word's inverse document frequency."""
    frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log((1 + counts.shape[0]) / (1 + frequencies)).astype(np.float32)


def damp_counts(counts: sp.csr_matrix) -> sp.csr_matrix:
    """Return log2(1 + n) for each count n, since words come in bursts."""
    damped = counts.copy()
    damped.data = np.log2(1 + damped.data)
    return damped


def weigh_by_idf(counts: sp.csr_matrix, idf: np.ndarray) -> sp.csr_matrix:
    """Return tf-idf rows of unit length."""
    weighted = damp_counts(counts)
    weighted.data *= idf[weighted.indices]
    squares = weighted.multiply(weighted) @ np.ones(len(idf), np.float32)
    weighted.data /= repeat_by_row(np.sqrt(squares).clip(1e-12), weighted)
    return weighted


def make_unit_rows(rows: np.ndarray) -> np.ndarray:
    """Return the rows scaled to length 1. A row of zeros stays so."""
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
