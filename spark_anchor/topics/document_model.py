"""Whether a document has one topic or a mixture, and how counts become probabilities under each."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from spark_anchor.topics.probabilities import DenseProbabilities, Probabilities, SparseProbabilities
from spark_anchor.topics.tables import DenseTable, SparseTable, Table, repeat_by_row
from spark_anchor.tuning import answers as tuning
from spark_anchor.tuning.fit import SHORT_TOKENS, SMOOTHING


@dataclass(frozen=True, order=True)
class DocumentModel:
    """A document of up to `one_topic_length` tokens has one topic, and a longer one a mixture."""

    one_topic_length: float

    @property
    def uses_one_topic(self) -> bool:
        """Whether any document has one topic."""
        return self.one_topic_length > 0

    @property
    def option(self) -> str:
        """The value of `topics_per_document` that leads to this model."""
        return {MIXTURES: "several", ONE_TOPIC: "one"}.get(self, "auto")

    def has_one_topic(self, lengths: np.ndarray) -> np.ndarray:
        """Return which documents of these lengths have one topic."""
        return lengths <= self.one_topic_length

    def estimate_joint(self, counts: Table) -> Table:
        """Return p(word, topic) as a model shows it. A sparse table is not smoothed."""
        shown = self._remove_background(counts)
        if isinstance(counts, DenseTable):
            smoothing = tuning.ONE_TOPIC_SMOOTHING if self.uses_one_topic else SMOOTHING
            # A word that no document has stays impossible.
            added = np.float32(smoothing) * counts.sum_words().clip(max=1)
            shown = DenseTable(shown.values + added[:, None])
        return shown * (1 / shown.sum())

    def estimate_probabilities(self, counts: Table) -> Probabilities:
        """Return p(word | topic) as a model shows it, rounded to the float32 that is stored."""
        if isinstance(counts, SparseTable):
            tokens = counts.sum_words()
            smoothing = tuning.SPARSE_FLOOR * tokens.clip(max=1)
            if self.uses_one_topic:
                smoothing += tuning.SPARSE_BACKGROUND * tokens / counts.k
            return SparseProbabilities.from_counts(
                self._remove_background(counts).values, smoothing
            )
        return DenseProbabilities.from_weights(self.estimate_joint(counts).to_dense())

    def choose_additive_table(self, counts: Table, probabilities: Probabilities) -> Table:
        """Return weights of words x topics, such that a mixture of the topics gives the text.

        The probabilities that are shown for short texts lack the common words, so they cannot.
        """
        if isinstance(counts, DenseTable) and not self.uses_one_topic:
            return DenseTable(probabilities.to_array().T)
        return counts

    def _remove_background(self, counts: Table) -> Table:
        """Take the corpus's own rate of each common word out of every topic, down to a floor.

        When a document has one topic, that topic gets all its filler, which would head every list
        of words. Half of what is taken, on a log scale, goes back to the topics that still have
        the word, so that the topics alone remain a good model of the text.
        """
        if not self.uses_one_topic:
            return counts
        cells: sp.csr_matrix = counts.to_sparse()
        tokens = SparseTable(cells).sum_words()
        rates = tokens / tokens.sum()
        sizes = SparseTable(cells).sum_topics().astype(np.float32)[cells.indices]
        background = repeat_by_row(rates**2 / (rates + tuning.HALF_COMMON), cells) * sizes
        floor = np.minimum(cells.data, tuning.BACKGROUND_FLOOR * sizes)
        left = SparseTable(cells.copy())
        left.values.data = np.maximum(cells.data - background, floor)
        restored = left.scale(by_word=np.sqrt(tokens / left.sum_words().clip(1e-30)))
        return counts.convert(restored.values)


MIXTURES = DocumentModel(0)
ONE_TOPIC_IF_SHORT = DocumentModel(SHORT_TOKENS)
ONE_TOPIC = DocumentModel(np.inf)
