"""What a search compares of two documents: their own words, their mixtures and their vectors."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.corpus.documents import Documents, Piece, is_matrix
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.infer.predictor import Predictor
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.text.bags import Bags
from spark_anchor.text.reader import Reader


class Features(NamedTuple):
    """Some documents, as a search sees them."""

    words: Bags  # single words in their base forms, whether the vocabulary has them or not
    is_known: np.ndarray  # which documents have a term of the model
    roots: np.ndarray  # (documents, k) the square roots of the mixtures, or zeros if not known
    vectors: np.ndarray | None  # (documents, directions), if an encoder taught the model


class FeatureReader:
    """Reads documents of any kind for a search. Spark broadcasts it."""

    def __init__(
        self, predictor: Predictor, settings: InferenceSettings, documents: Documents | None = None
    ):
        self.counter = predictor.counter.adapt_to(documents)
        self._solve = predictor.get_solver(settings)
        self._vectors = predictor.model.topics.vectors

    def split(self, documents: pa.Array) -> Iterator[Piece]:
        """Yield a column of documents in pieces that are small enough to read."""
        for piece, _ in self.counter.split([pa.record_batch([documents], ["document"])]):
            yield piece

    def read(self, documents: Piece) -> Features:
        """Return all the features."""
        counts = self.counter.count(documents)
        is_known = count_tokens(counts.known) > 0
        roots = np.sqrt(self._solve(counts.known, counts.cues).mixtures)
        roots[~is_known] = 0  # The prior's mixture says nothing of a document.
        vectors = self._vectors.embed(counts.with_cues) if self._vectors else None
        return Features(self.read_words(documents), is_known, roots, vectors)

    def read_words(self, documents: Piece) -> Bags:
        """Count single words, so that "card" is found in "credit card", and numbers are too."""
        reader = self.counter.reader
        if is_matrix(documents) or pa.types.is_large_list(documents.type):
            terms = self.counter.read_bags(documents)
            parts = split_terms(reader, terms.words)
            return Bags(parts.words, terms.counts @ parts.counts)
        with reader.read(documents) as reading:
            words = reading.words
            spelled = pa.array(words.tokens).dictionary_encode()
            folded = words.spellings.folded.take(spelled.dictionary)
        entries = np.ones(len(spelled), np.float32), spelled.indices.to_numpy(), words.indptr
        counts = sp.csr_matrix(entries, (len(documents), len(folded)), copy=True)
        counts.sum_duplicates()
        return Bags(folded, counts).rename(reader.tokenizer.forms.apply(folded))


def split_terms(reader: Reader, terms: pa.Array) -> Bags:
    """Return each term as a bag of the base forms of its words."""
    tokenizer = reader.tokenizer
    parts = Bags.from_lists(pc.split_pattern(tokenizer.find_keys(terms), " "))
    return parts.rename(tokenizer.fold(parts.words))
