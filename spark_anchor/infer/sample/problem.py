"""Sample theta and z given the words, lengthening a document's chains until they agree."""

from types import ModuleType

import numpy as np
import scipy.sparse as sp

from spark_anchor.errors import InputError
from spark_anchor.infer.answer import Answer
from spark_anchor.infer.inputs import arrays_of, scaled_to_peak
from spark_anchor.infer.mean import MeanProblem
from spark_anchor.infer.sample import gibbs, walk
from spark_anchor.infer.sample.chains import CHAINS, Batch
from spark_anchor.infer.sample.given import draw_around_mean, draw_word_topics
from spark_anchor.infer.sample.variates import document_streams
from spark_anchor.settings.inference import InferenceSettings

AGREED = 1.1  # chains whose R-hat is above this are run again
GROWTH = 4  # for this many times as long
LEAST_DRAWS = 5  # a chain first runs for at least this many draws, or R-hat would say little
LEAST_SWEEPS = 4  # R-hat needs two in each half
MOST_VALUES = 2**31 - 1  # that an Arrow list can hold


class SampleProblem:
    def __init__(
        self, word_topic: np.ndarray, alpha: np.ndarray, solver: str, settings: InferenceSettings
    ):
        self.alpha = alpha
        self.solver = solver
        self.settings = settings
        self.mean = MeanProblem(word_topic, alpha)
        self.psi = scaled_to_peak(word_topic)

    def __call__(self, counts: sp.csr_matrix) -> Answer:
        tokens = np.asarray(counts.astype(np.float64).sum(axis=1)).ravel()
        batch = self._batch_of(counts, tokens)
        walked = self._walked(np.diff(batch.indptr), tokens)
        self._run_chains(walk, batch, tokens, walked)
        self._run_chains(gibbs, batch, tokens, ~walked)
        unswept = np.flatnonzero(np.isnan(batch.r_hat))
        draw_around_mean(batch, unswept, self.alpha + batch.expected[unswept])
        mixtures = batch.draws.mean(axis=1)
        mixtures[tokens == 0] = self.alpha / self.alpha.sum()
        batch.r_hat[tokens == 0] = 1
        word_topics = draw_word_topics(batch)
        return Answer(mixtures, word_topics=word_topics, draws=batch.draws, r_hat=batch.r_hat)

    def _walked(self, words: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """`walk` pays for distinct words and `gibbs` for tokens, so `auto` picks by document."""
        if self.solver != "auto" or self.alpha.min() < 1:
            return np.full(len(words), self.solver == "walk")
        k = len(self.alpha)
        walk_steps = walk.SWEEPS_PER_DRAW * walk.sweep_steps(words, tokens, k)
        return walk_steps < gibbs.SWEEPS_PER_DRAW * gibbs.sweep_steps(words, tokens, k)

    def _run_chains(
        self, sampler: ModuleType, batch: Batch, tokens: np.ndarray, chosen: np.ndarray
    ) -> None:
        steps = sampler.sweep_steps(np.diff(batch.indptr), tokens, len(self.alpha))
        left = self.settings.steps / (2 * CHAINS * steps)  # in measured sweeps of a chain
        wanted = sampler.SWEEPS_PER_DRAW * max(-(-self.settings.samples // CHAINS), LEAST_DRAWS)
        least = np.where(chosen & (tokens > 0), LEAST_SWEEPS, np.inf)
        while True:
            sweeps = np.minimum(wanted, left).astype(np.int64) // 2 * 2
            rows = np.flatnonzero((sweeps >= least) & ~(batch.r_hat <= AGREED))
            if len(rows) == 0:
                return
            sampler.run_chains(batch, rows, sweeps[rows], tokens[rows])
            left[rows] -= sweeps[rows]
            least[rows] = 1.5 * sweeps[rows]
            wanted = GROWTH * wanted

    def _batch_of(self, counts: sp.csr_matrix, tokens: np.ndarray) -> Batch:
        shape = counts.shape[0], self.settings.samples, len(self.alpha)
        if shape[0] * shape[1] * shape[2] > MOST_VALUES:
            raise InputError(
                f"{shape[1]:,} draws of {shape[2]} topics for {shape[0]:,} documents at once are "
                "more than a column can hold. Lower --samples."
            )
        indptr, indices, data = arrays_of(counts)
        whole = data.astype(np.int64)
        weights = self.mean(counts).mixtures * (tokens + self.alpha.sum())[:, None]
        return Batch(
            indptr,
            indices,
            whole,
            self.psi,
            self.alpha,
            expected=np.clip(weights - self.alpha, 0, tokens[:, None]),
            streams=document_streams(self.settings.seed, indptr, indices, whole),
            draws=np.empty(shape),
            r_hat=np.full(shape[0], np.nan),
        )
