"""Which of a document's tokens belong to some of a model's topics."""

from collections.abc import Iterable

import numpy as np
import scipy.sparse as sp

from spark_anchor.infer.likelihood import predict_tokens
from spark_anchor.infer.solver import Solver, batch_rows
from spark_anchor.runtime.threads import chunks
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.topics.document_model import MIXTURES
from spark_anchor.topics.topics import Topics


class Attribution:
    """Keeps the entries of counts that are likelier than not to be of the chosen topics."""

    def __init__(self, topics: Topics, chosen: Iterable[int]):
        """The dropped topics take part, and have the numbers from k on."""
        every = topics.restore_dropped()
        # Every token needs a topic here, so the common words stay in.
        self._word_topic = MIXTURES.estimate_probabilities(every.counts).prepare_for_solver()
        scores = every.one_topic_scores if every.document_model.uses_one_topic else None
        self._solver = Solver(self._word_topic, every.alpha, InferenceSettings(), None, scores)
        self._is_chosen = np.isin(np.arange(every.k), list(chosen))

    def __call__(self, counts: sp.csr_matrix) -> sp.csr_matrix:
        most_rows = batch_rows(len(self._is_chosen))
        if counts.shape[0] > most_rows:
            parts = [self(counts[rows]) for rows in chunks(counts.shape[0], most_rows)]
            return sp.vstack(parts, "csr")
        mixtures = self._solver(counts).mixtures
        by_chosen = predict_tokens(counts, mixtures * self._is_chosen, self._word_topic)
        by_all = predict_tokens(counts, mixtures, self._word_topic)
        own = counts.copy()
        own.data[2 * by_chosen <= by_all] = 0
        own.eliminate_zeros()
        return own
