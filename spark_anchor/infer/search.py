"""Score documents against a query, from 0 to 1.

A score is a weighted mean of BM25 over the query's own words, of whether a document has them all,
of the overlap of the two mixtures, and for a taught model of the cosine of their vectors. A word
that the vocabulary lacks, such as a name or a code, has no part in the last two. So it takes its
share of the score for itself, and a document that has it comes early whatever it is about.

BM25 needs to know how common the query's words are, so a search makes two passes.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.corpus.documents import Documents, as_column, is_matrix
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.dataset.base import Arrays, Batches
from spark_anchor.errors import InputError
from spark_anchor.infer.features import FeatureReader, Features, split_terms
from spark_anchor.infer.predictor import Predictor
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.text.arrays import is_among
from spark_anchor.text.bags import Bags
from spark_anchor.text.reader import Reader
from spark_anchor.topics.tables import repeat_by_row
from spark_anchor.tuning import answers as tuning

NOT_ONE_DOCUMENT = (
    "The query must be one document, with a word in it. Give a text, a token list, a row of "
    "counts, or one of the documents."
)
NO_MATCH = -1.0  # the score of a document of which nothing can be said


@dataclass
class WordCensus:
    """What BM25 needs to know of the documents that are searched."""

    frequencies: np.ndarray  # for each word of the query, the documents that have it
    sizes: np.ndarray  # the documents, and their words

    @classmethod
    def take(cls, bags: Bags, words: pa.Array) -> "WordCensus":
        """Return the census of these words in some documents."""
        frequencies = np.bincount(bags.count_in(words).indices, minlength=len(words))
        sizes = np.array([bags.counts.shape[0], count_tokens(bags.counts).sum()], np.float64)
        return cls(frequencies.astype(np.float64), sizes)


class Ranker:
    """Scores documents against one query. Spark broadcasts it."""

    def __init__(self, features: FeatureReader, query: Features, census: WordCensus):
        self.features = features
        self._query = query
        words = query.words.words
        reader = features.counter.reader
        is_unknown = ~is_among(words, split_terms(reader, reader.terms).words)
        is_minor = _mark_minor_words(reader, words, is_unknown)
        self._is_needed = ~is_minor | is_minor.all()
        self.needed_words: list[str] = words.filter(self._is_needed).to_pylist()

        documents, tokens = census.sizes
        frequencies = census.frequencies
        if not query.is_known[0] and not frequencies[self._is_needed].any():
            raise InputError(
                "The query has no word that the model knows, and none that a document has, so "
                "nothing is like it. Check its spelling, or try other words."
            )
        self._mean_length = max(tokens, 1) / max(documents, 1)
        idf = np.log1p((documents - frequencies + 0.5) / (frequencies + 0.5))
        weights = query.words.counts.toarray()[0] * np.where(frequencies > 0, idf, 0)
        weights[is_minor] *= tuning.SEARCH_STOP_WORD_WEIGHT
        self._weights = weights / max(weights.sum(), 1e-30)
        self._unknown_weights = np.where(is_unknown & ~is_minor, self._weights, 0)
        self._unknown_weights *= tuning.SEARCH_MOST_UNKNOWN_SHARE
        self._own_bm25 = max(self._compute_bm25(query.words.counts, query.words)[0], 1e-30)

    def __call__(self, documents: pa.Array) -> pa.Table:
        """Return the `distance` of each document: 1 less its score, or null for NO_MATCH."""
        pieces = self.features.split(documents)
        scores = np.concatenate([self.score(self.features.read(piece)) for piece in pieces])
        return pa.table({"distance": pa.array(1 - scores, mask=scores == NO_MATCH)})

    def score(self, documents: Features) -> np.ndarray:
        """Return each document's score, or NO_MATCH."""
        query = self._query
        counts = documents.words.count_in(query.words.words)
        has_word = counts.sign()
        needed = has_word @ self._is_needed.astype(np.float64)
        bm25 = self._compute_bm25(counts, documents.words) / self._own_bm25
        parts = [
            (tuning.SEARCH_WORDS_WEIGHT, bm25),
            (tuning.SEARCH_ALL_WORDS_WEIGHT, needed == self._is_needed.sum()),
        ]
        can_compare = needed > 0
        if query.is_known[0]:
            can_compare |= documents.is_known
            parts.append((tuning.SEARCH_MIXTURE_WEIGHT, documents.roots @ query.roots[0]))
            if query.vectors is not None and documents.vectors is not None and query.vectors.any():
                parts.append((tuning.SEARCH_VECTOR_WEIGHT, documents.vectors @ query.vectors[0]))
        weights, values = zip(*parts, strict=True)
        blend = np.average(np.array(values, np.float64).clip(0, 1), axis=0, weights=weights)
        scores = (1 - self._unknown_weights.sum()) * blend + has_word @ self._unknown_weights
        return np.where(can_compare, scores.clip(0, 1), NO_MATCH)

    def _compute_bm25(self, counts: sp.csr_matrix, whole: Bags) -> np.ndarray:
        """Return BM25, from the counts of the query's words in documents and from the `whole`."""
        lengths = count_tokens(whole.counts) / self._mean_length
        halves = tuning.BM25_SATURATION * (1 + tuning.BM25_LENGTH_WEIGHT * (lengths - 1))
        saturated = counts.astype(np.float64)
        saturated.data /= saturated.data + repeat_by_row(halves, counts)
        return saturated @ self._weights


def prepare_search(
    predictor: Predictor, documents: Documents, query: Features, settings: InferenceSettings
) -> Ranker:
    """Count the query's words in the documents, in one pass, and return what scores them."""
    features = FeatureReader(predictor, settings, documents)
    words = query.words.words
    census = WordCensus(np.zeros(len(words)), np.zeros(2))
    documents.prepare_for_pass().reduce(_count_partition, (features, words), vars(census))
    return Ranker(features, query, census)


def read_query(features: FeatureReader, query: object) -> Features:
    """Return the features of a text, a token list, a row of counts, or a column with one row."""
    column = query if isinstance(query, pa.Array) else as_column(wrap_query(query))
    if len(column) != 1:
        raise InputError(NOT_ONE_DOCUMENT)
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    found = features.read(next(features.split(column)))
    words = found.words.keep(found.words.counts.toarray()[0] > 0)
    if len(words.words) == 0:
        raise InputError(NOT_ONE_DOCUMENT)
    return found._replace(words=words)


def wrap_query(query: object) -> list[object] | np.ndarray | sp.spmatrix:
    """Return a query as documents, of which there should be one."""
    if isinstance(query, np.ndarray) and query.dtype.kind in "iuf":
        return np.atleast_2d(query)
    return query if is_matrix(query) else [query]


def _mark_minor_words(reader: Reader, words: pa.Array, is_unknown: np.ndarray) -> np.ndarray:
    """Return which words say little: stop words, and single letters and small numbers."""
    tokenizer = reader.tokenizer
    listed = [word for stop_list in tokenizer.stop_lists.values() for word in stop_list]
    is_short = pc.binary_length(words).to_numpy() < tuning.SEARCH_SHORTEST_CODE
    is_stop = is_among(words, tokenizer.lemmatize([*tokenizer.stop_words, *listed]))
    return is_stop | tokenizer.is_stop(words) | (is_short & is_unknown)


def _count_partition(batches: Batches, given: tuple[FeatureReader, pa.Array]) -> Arrays:
    features, words = given
    total = WordCensus(np.zeros(len(words)), np.zeros(2))
    for piece, _ in features.counter.split(filter(len, batches)):
        census = WordCensus.take(features.read_words(piece), words)
        total.frequencies += census.frequencies
        total.sizes += census.sizes
    return vars(total).items()
