"""Place an update's new words beside the known words that an encoder finds most like them."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from spark_anchor.dataset.base import Dataset
from spark_anchor.runtime.progress import log, stage
from spark_anchor.runtime.threads import chunks
from spark_anchor.settings.teaching import Encoder
from spark_anchor.topics.meaning import WordVectors, make_unit_rows
from spark_anchor.topics.tables import SparseTable, Table
from spark_anchor.train.teaching.encoding import encode_texts
from spark_anchor.tuning import teaching as tuning

_CHUNK_WORDS = 2000


@dataclass(frozen=True)
class Placement:
    """Where the new words lie. Its arrays cover the known words too, with zeros."""

    neighbours: sp.csr_matrix  # words x words. The row of a word that has a place sums to 1.
    is_synonym: np.ndarray  # It only says anew what a known word says.
    tokens: np.ndarray  # in the input

    def deal_tokens(self, counts: Table) -> Table:
        """Return a few tokens of each placed word, in the topics that its neighbours have."""
        shares = counts.scale(by_word=1 / counts.sum_words().clip(1e-9))
        placed = counts.convert(self.neighbours @ shares.values)
        return placed.scale(by_word=self.tokens.clip(max=tuning.PLACED_TOKENS))

    def extend_vectors(self, vectors: WordVectors) -> WordVectors:
        """Give each placed word the mean vector of its neighbours."""
        neighbours = self.neighbours.copy()
        neighbours.resize(len(vectors.idf), len(vectors.idf))
        rows = vectors.vectors + neighbours @ vectors.vectors
        return replace(vectors, vectors=rows, idf=vectors.idf + neighbours @ vectors.idf)


def place_new_words(
    engine: Dataset,
    encoder: Encoder,
    vocabulary: list[str],
    remembered: np.ndarray,
    tokens: np.ndarray,
) -> Placement | None:
    """Place any words that have `tokens` in the input and no `remembered` ones."""
    new = _find_commonest(tokens * (remembered == 0), tuning.ENCODED_WORDS)
    known = _find_commonest(remembered, tuning.NEIGHBOUR_WORDS)
    if len(new) == 0:
        return None
    with stage("encode", "Encoding"):
        words = [vocabulary[word] for word in (*known, *new)]
        rows = make_unit_rows(encode_texts(engine, encoder, words, "words"))
    rows = make_unit_rows(rows - rows[: len(known)].mean(axis=0))

    parts = chunks(len(new), _CHUNK_WORDS)
    nearest = sp.vstack(
        [_keep_nearest(rows[len(known) :][some], rows[: len(known)]) for some in parts]
    )
    nearest = nearest.tocoo()
    shape = len(vocabulary), len(vocabulary)
    cosines = sp.csr_matrix((nearest.data, (new[nearest.row], known[nearest.col])), shape)
    is_synonym = cosines.max(axis=1).toarray().ravel() >= tuning.SYNONYM_COSINE
    weights = SparseTable(cosines.power(tuning.NEIGHBOUR_POWER))
    totals = weights.sum_words()
    log.info(f"  {np.count_nonzero(totals):,} of {len(new):,} new words are like known ones")
    return Placement(weights.scale(by_word=1 / totals.clip(1e-30)).to_sparse(), is_synonym, tokens)


def _find_commonest(tokens: np.ndarray, most: int) -> np.ndarray:
    return np.argsort(-tokens, kind="stable")[: min(most, np.count_nonzero(tokens))]


def _keep_nearest(new: np.ndarray, known: np.ndarray) -> sp.csr_matrix:
    """Return new x known, with the cosines of each new word's near neighbours."""
    cosines = new @ known.T
    rank = min(tuning.NEIGHBOURS, len(known))
    least = np.partition(cosines, -rank, axis=1)[:, [-rank]].clip(tuning.NEIGHBOUR_COSINE)
    return sp.csr_matrix(np.where(cosines >= least, cosines, 0))
