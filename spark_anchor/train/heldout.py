"""Documents that a fit sets aside, to tell how well its topics predict text they have not seen."""

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.census import Census
from spark_anchor.corpus.counts import Corpus, Part
from spark_anchor.infer.likelihood import compute_log_likelihood, mix_in_unigram, split_tokens
from spark_anchor.infer.mean import mean_mixtures, relative_likelihoods
from spark_anchor.topics.tables import Table
from spark_anchor.tuning import fit as tuning

_ENOUGH_DOCUMENTS = 50  # However long they are, so many are held out if the share allows.


class HeldOut:
    """The documents of lowest key, which are kept out of the sketch and the passes."""

    def __init__(self, counts: sp.csr_matrix, share: float, word_keys: np.ndarray):
        self.counts = counts
        self.share = share
        self.word_keys = word_keys
        self._words = np.unique(counts.indices)
        given, hidden = split_tokens(counts, word_keys)
        self._given = given[:, self._words]
        self._hidden = hidden[:, self._words]

    @classmethod
    def collect(cls, corpus: Corpus, share: float, word_keys: np.ndarray) -> "HeldOut | None":
        """Bring this share of a corpus to the driver, unless it is 0."""
        return cls(corpus.collect(Part(0, share)), share, word_keys) if share else None

    def measure_perplexity(self, weights: Table, alpha: np.ndarray) -> float:
        """Return the perplexity of half of each document, given the other half.

        `weights` is words x topics, in any unit.
        """
        sizes = weights.sum_topics()
        rows = weights.take_words(self._words).to_dense()
        # A word that only these documents hold is as surprising under every model.
        unigram = rows.sum(axis=1).clip(1e-9 * sizes.sum()) / sizes.sum()
        word_topic = mix_in_unigram(rows / sizes.clip(1e-30), unigram)
        mixtures = mean_mixtures(self._given, relative_likelihoods(word_topic), alpha)
        total = compute_log_likelihood(self._hidden, mixtures, word_topic)
        return float(np.exp(-total / max(self._hidden.data.sum(dtype=np.float64), 1)))


def choose_held_share(census: Census, most: float = tuning.HELD_OUT_SHARE) -> float:
    """Return a share of bounded size, or 0 where it would be too small to tell anything."""
    census.require_documents()
    enough = max(tuning.HELD_OUT_TOKENS / census.tokens, _ENOUGH_DOCUMENTS / census.documents)
    share = min(most, enough)
    has_documents = share * census.documents >= tuning.FEWEST_JUDGES
    return share if has_documents and share * census.tokens >= tuning.FEWEST_JUDGED_TOKENS else 0
