"""Maximise sum_t log Gamma(n_t + alpha_t) + sum_i log psi[i, z_i] over the words' topics z."""

import numpy as np
import scipy.sparse as sp
from scipy.special import gammaln

from spark_anchor.infer.answer import Answer, WordTopics
from spark_anchor.infer.assign.document import IMPOSSIBLE, Batch, log_table, reward_table
from spark_anchor.infer.assign.exact import search_exactly
from spark_anchor.infer.assign.local import search_locally
from spark_anchor.infer.inputs import arrays_of, block_space, log_peaks
from spark_anchor.infer.mean import MeanProblem
from spark_anchor.settings.inference import InferenceSettings


class AssignProblem:
    def __init__(
        self, word_topic: np.ndarray, alpha: np.ndarray, solver: str, settings: InferenceSettings
    ):
        self.alpha = alpha
        self.solver = solver
        self.settings = settings
        self.mean = MeanProblem(word_topic, alpha)
        self.logs = log_table(word_topic)
        self.log_peaks = log_peaks(word_topic)
        self.rewards = reward_table(alpha)

    def __call__(self, counts: sp.csr_matrix) -> Answer:
        documents = counts.shape[0]
        k = len(self.alpha)
        batch = self.batch_of(counts)
        means = self.mean(counts).mixtures
        limit = self.settings.topic_limit(k)
        topics, optimal = search_locally(batch, means, limit)
        if self.solver == "exact":
            optimal |= search_exactly(batch, limit, topics)

        owner = np.repeat(np.arange(documents), np.diff(batch.indptr))
        uncovered = np.zeros(documents, bool)
        uncovered[owner[self.logs[batch.indices, topics] == IMPOSSIBLE]] = True
        if uncovered.any():
            # No word is left with a topic that cannot produce it: these go over the limit.
            again = self.batch_of(counts[uncovered])
            topics[uncovered[owner]] = search_locally(again, means[uncovered], k)[0]

        sizes = np.bincount(owner * k + topics, batch.counts, documents * k).reshape(documents, k)
        logs = self.logs[batch.indices, topics] + self.log_peaks[batch.indices]
        weights = sizes + self.alpha
        objective = gammaln(weights).sum(axis=1) + np.bincount(
            owner, batch.counts * logs, documents
        )
        over_limit = np.count_nonzero(sizes, axis=1) > limit
        return Answer(
            mixtures=weights / weights.sum(axis=1, keepdims=True),
            objective=np.where(over_limit, np.nan, objective),
            optimal=optimal & ~uncovered,
            word_topics=WordTopics(batch.indptr, batch.indices, topics, batch.counts),
        )

    def batch_of(self, counts: sp.csr_matrix) -> Batch:
        indptr, indices, data = arrays_of(counts)
        budgets = np.full(counts.shape[0], self.settings.steps)
        space = block_space(counts, len(self.alpha))
        whole = data.astype(np.int64)
        return Batch(indptr, indices, whole, self.logs, self.rewards, self.alpha, budgets, space)
