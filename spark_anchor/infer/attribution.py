"""Which of a document's tokens belong to some of a model's topics."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from spark_anchor.infer.one_topic import OneTopic
from spark_anchor.infer.solver import Solver, batch_rows
from spark_anchor.learn.fit import sparse_topics
from spark_anchor.learn.heldout import token_probabilities
from spark_anchor.learn.refine import SMOOTHING
from spark_anchor.model.state import counts_of
from spark_anchor.runtime.threads import chunks
from spark_anchor.settings.inference import InferenceSettings

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel


class Attribution:
    def __init__(self, model: "TopicModel", topics: Sequence[int]):
        """The dropped topics take part, and have the numbers from k on."""
        counts = counts_of(model)
        if sp.issparse(counts):
            self._word_topic: Any = sparse_topics(counts, 0)
        else:
            self._word_topic = counts.astype(np.float64) + SMOOTHING
            self._word_topic /= self._word_topic.sum(axis=0)
        alpha = np.r_[model.alpha, [alpha for _, alpha in model._history.dropped]]
        one_topic = OneTopic.of(counts, model._longest) if model._longest else None
        self._solver = Solver(self._word_topic, alpha, InferenceSettings(), None, one_topic)
        self._chosen = np.isin(np.arange(len(alpha)), topics)

    def __call__(self, counts: sp.csr_matrix) -> sp.csr_matrix:
        """The entries that are likelier to be theirs than not."""
        if counts.shape[0] > (rows := batch_rows(len(self._chosen))):
            return sp.vstack([self(counts[some]) for some in chunks(counts.shape[0], rows)], "csr")
        mixtures = self._solver(counts).mixtures
        theirs, every = (
            token_probabilities(counts, shares, self._word_topic)
            for shares in (mixtures * self._chosen, mixtures)
        )
        own = counts.copy()
        own.data *= 2 * theirs > every
        own.eliminate_zeros()
        return own
