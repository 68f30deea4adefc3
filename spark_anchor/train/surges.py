"""Follow the words that are more frequent than the memory predicts, from update to update.

A word in g documents, where its earlier rate predicts e, scores g log(g / e) - g + e. Both are
summed from the update in which the word began to surge, so the size of the updates hardly matters.
A surge holds a word of the vocabulary and five sums, and so nothing of any one document.
"""

import numpy as np
import scipy.sparse as sp

from spark_anchor.topics.history import Surge
from spark_anchor.tuning import update as tuning


def sum_tokens(counts: sp.csr_matrix) -> np.ndarray:
    """Return each word's tokens in some documents."""
    return np.bincount(counts.indices, counts.data, counts.shape[1])


def count_holders(counts: sp.csr_matrix) -> np.ndarray:
    """Return how many of some documents hold each word."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


class Surges:
    """Each word's evidence, up to and with a sample of the input. All arrays are by word."""

    def __init__(
        self,
        counts: sp.csr_matrix,
        remembered: np.ndarray,
        further_tokens: np.ndarray,
        earlier: dict[int, Surge],
    ):
        """Add an input to the surges so far.

        Args:
            counts: A sample of the new documents.
            remembered: Each word's tokens in the topics.
            further_tokens: What the remembered text had of each word, beyond those.
            earlier: The surges so far, by word.
        """
        sums = np.zeros((len(remembered), len(Surge._fields)))
        sums[list(earlier)] = np.reshape(list(earlier.values()), (-1, sums.shape[1]))
        documents, tokens, expected, span, most = sums.T

        # The topics have counted the surge so far, which is no part of the word's usual rate.
        self.excess = np.clip(tokens - expected, 0, remembered)
        self.usual_tokens = remembered - self.excess + further_tokens + 1
        self.rates = self.usual_tokens / self.usual_tokens.sum()
        self.holders_now = count_holders(counts)
        self.tokens_now = sum_tokens(counts)
        expected_now = self.rates * self.tokens_now.sum()
        self.scores_now = _score(self.holders_now, self.tokens_now / expected_now)

        # A surge starts afresh if this input alone shows more than it does with the earlier ones.
        ratios = (tokens + self.tokens_now) / (expected + expected_now)
        goes_on = _score(documents + self.holders_now, ratios) >= self.scores_now
        self.excess *= goes_on
        self.holders = goes_on * documents + self.holders_now
        self._tokens = goes_on * tokens + self.tokens_now
        self._expected = goes_on * expected + expected_now
        self.span = goes_on * span + counts.shape[0]
        self.most_at_once = np.maximum(goes_on * most, self.holders_now)
        self.ratios = self._tokens / self._expected
        self.scores = _score(self.holders, self.ratios)

    def end(self, words: np.ndarray) -> None:
        """Stop following these words, as a topic has them."""
        self.span[words] = np.inf

    def list_lasting(self, remember: float) -> dict[int, Surge]:
        """Return the strongest of the surges that go on, by word. They fade as the topics do."""
        goes_on = (remember * self.scores > 0) & (self.holders >= tuning.LASTING_SHARE * self.span)
        words = np.flatnonzero(goes_on)
        words = words[np.argsort(-self.scores[words], kind="stable")[: tuning.MOST_SURGES]]
        sums = self.holders, self._tokens, self._expected, self.span, self.most_at_once
        rows = (remember * np.column_stack(sums)[words]).tolist()
        return {word: Surge(*row) for word, row in zip(words.tolist(), rows, strict=True)}


def _score(holders: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    ratios = ratios.clip(1e-9)
    return np.where(ratios > tuning.SURGE_RATIO, holders * (np.log(ratios) - 1 + 1 / ratios), 0)
