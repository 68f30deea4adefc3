"""Maximise sum_t (alpha_t - 1) log theta_t + sum_i log sum_t theta_t psi_it, theta >= epsilon."""

import numpy as np
import scipy.sparse as sp

from spark_anchor.infer.answer import Answer
from spark_anchor.infer.inputs import arrays_of, block_space, log_peaks, scaled_to_peak
from spark_anchor.infer.map.cccp import SCRATCH_ROWS, climb_all
from spark_anchor.infer.map.certificate import certify_all
from spark_anchor.infer.map.document import Batch
from spark_anchor.infer.map.eg import ascend
from spark_anchor.infer.map.greedy import grow
from spark_anchor.infer.map.supports import try_supports
from spark_anchor.infer.mean import MeanProblem
from spark_anchor.runtime.compiled import vector_kernel
from spark_anchor.settings.inference import SMALLEST_EPSILON, InferenceSettings

SMOOTHING = 0.01  # the least alpha of the mean that a concave problem starts from


class MapProblem:
    def __init__(
        self, word_topic: np.ndarray, alpha: np.ndarray, solver: str, settings: InferenceSettings
    ):
        self.alpha = alpha
        self.solver = solver
        self.settings = settings
        self.floor = max(settings.epsilon, SMALLEST_EPSILON)
        self.limit = settings.topic_limit(len(alpha))
        self.concave = bool(alpha.min() >= 1) and self.limit == len(alpha)
        self.psi = scaled_to_peak(word_topic)
        self.log_peaks = log_peaks(word_topic)
        # The mean under alpha - 1 is the mode under alpha, but for the floor and for float32.
        self.start = MeanProblem(
            word_topic, np.maximum(alpha - 1, SMOOTHING) if self.concave else alpha
        )

    def __call__(self, counts: sp.csr_matrix) -> Answer:
        k = len(self.alpha)
        worded = np.diff(counts.indptr) > 0
        batch = self.batch_of(counts)
        mixtures = np.tile(self.alpha / self.alpha.sum(), (len(worded), 1))
        optimal = np.zeros(len(worded), bool)
        if k == 1 or k * self.floor > 1 - 1e-12:  # there is only one mixture
            mixtures[worded] = 1 / k
            optimal[worded] = True
        elif worded.any():
            mixtures[worded], optimal[worded] = self._solve(counts[worded])
        objective = (np.log(mixtures) * batch.prior).sum(axis=1) + counts @ self.log_peaks
        _add_likelihoods(batch, mixtures, objective)
        return Answer(mixtures, objective, optimal)

    def _solve(self, counts: sp.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
        batch = self.batch_of(counts)
        means = self.start(counts).mixtures
        k = len(self.alpha)
        mixtures = means.copy()
        if self.solver == "eg":
            tokens = np.add.reduceat(batch.counts, batch.indptr[:-1])[:, None]
            mixtures[(self.alpha == 1) & (means * tokens < 10 * SMOOTHING) & (means < 0.5 / k)] = 0
            return mixtures, ascend(batch, mixtures)
        if self.limit < k:
            unlikely = np.argsort(-means, axis=1, kind="stable")[:, self.limit :]
            np.put_along_axis(mixtures, unlikely, 0, axis=1)
        if self.solver == "cccp":
            climb_all(batch, mixtures, self.limit, np.zeros((SCRATCH_ROWS, k)))
        else:
            grow(batch, mixtures, means, self.limit)
        proven = np.zeros(len(mixtures), bool)
        if self.solver == "enumerate":  # what greedy found lets it rule out most supports
            proven = try_supports(batch, mixtures, self.limit)
        if self.alpha.min() >= 1:
            certify_all(batch, mixtures, np.zeros(k), proven)
        return mixtures, proven

    def batch_of(self, counts: sp.csr_matrix) -> Batch:
        return Batch(
            *arrays_of(counts),
            psi=self.psi,
            prior=self.alpha - 1,
            floor=self.floor,
            budgets=np.full(counts.shape[0], self.settings.steps),
            space=block_space(counts, len(self.alpha)),
            word_space=np.empty((3, np.diff(counts.indptr).max(initial=0))),
        )


@vector_kernel
def _add_likelihoods(batch: Batch, mixtures: np.ndarray, objective: np.ndarray) -> None:
    psi = batch.psi
    for d in range(len(mixtures)):
        for entry in range(batch.indptr[d], batch.indptr[d + 1]):
            word = batch.indices[entry]
            mixed = 0.0
            for t in range(psi.shape[1]):
                mixed += mixtures[d, t] * psi[word, t]
            objective[d] += batch.counts[entry] * np.log(mixed)
