"""From a sketch, and passes over its corpus, to topics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spark_anchor.corpus.counts import Corpus
from spark_anchor.errors import InputError
from spark_anchor.learn.heldout import HeldOut
from spark_anchor.learn.lowrank import Factor, Spectrum
from spark_anchor.learn.plan import CORE_WORDS, anchor_threshold
from spark_anchor.learn.rectify import rectified
from spark_anchor.learn.refine import SMOOTHING, SURPLUS_PASSES, Refiner
from spark_anchor.learn.sketch import Sketch
from spark_anchor.learn.spectral import FactorPoints, PlainPoints, Points, anchor_weights
from spark_anchor.learn.topics import Topics, dirichlet_from_pairs, topic_pairs
from spark_anchor.runtime.progress import Stages
from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.settings.fitting import FitSettings

MAX_SURPLUS = 150


@dataclass
class Learner:
    """Holds what all values of k share."""

    sketch: Sketch  # of `documents` documents, and not of those held out
    documents: int
    words: list[str]
    corpus: Corpus
    held: HeldOut | None
    stages: Stages
    _spectrum: Spectrum | None = None

    def topics(
        self, settings: FitSettings, seeds: Sequence[np.ndarray] = (), use_held_out: bool = True
    ) -> Topics:
        """Seeded topics come first. Without `use_held_out`, the slice can still score them."""
        k, passes, mass = settings.k, settings.passes, self.sketch.row_sums
        with single_threaded_blas(), self.stages("anchors", "Finding anchors"):
            candidates = self.candidates(settings)
            factor = self._factor(settings, candidates, seeds)
            count, real = factor.rows.shape[1], factor.real_directions
            points: Points = (
                PlainPoints(self.sketch)
                if settings.method == "plain"
                else FactorPoints(rectified(factor), mass)
            )
            anchors, weights = anchor_weights(
                points, factor.words, candidates, count, settings.clean_up, seeds
            )
            del points  # as large as the topics
            if passes == 0:
                weights *= (mass / mass.sum()).astype(np.float32)[:, None]  # Bayes' rule
                pairs = topic_pairs(weights, factor)
                alpha = dirichlet_from_pairs(pairs, weights)
                return Topics(weights, anchors, alpha, pairs, 0, real)

        with single_threaded_blas(), self.stages("refine", "Refining"):
            refiner = Refiner(self.corpus, self.sketch.weighting, self.held, seeds)
            early = min(SURPLUS_PASSES, (passes or 2 * SURPLUS_PASSES) // 2) if count > k else 0
            tokens = mass * (self.corpus.census.tokens / mass.sum())
            table, origins = refiner.reduce_surplus(weights, factor.words, tokens, k, early)
            done = refiner.polish(table, passes and passes - early, lambda t: _alpha(t, factor))
            if use_held_out:
                done = refiner.with_held_out(done)
            joint = done.counts + np.float32(SMOOTHING) * done.counts.any(axis=1, keepdims=True)
            joint /= np.float32(joint.sum(dtype=np.float64))
            anchors = _lasting_anchors(joint, [anchors[i] for i in origins], candidates, len(seeds))
            pairs = done.pairs / done.pairs.sum()
            return Topics(joint, anchors, _alpha(joint, factor), pairs, refiner.passes, real)

    def _factor(
        self, settings: FitSettings, candidates: np.ndarray, seeds: Sequence[np.ndarray]
    ) -> Factor:
        """With a column for each topic to start from, and a row for each word to recover.

        When passes follow, they merge a surplus of topics, and they place the rare words.
        """
        k, passes, core = settings.k, settings.passes, self.core(candidates, seeds)
        if self._spectrum is None or not np.array_equal(self._spectrum.core, core):
            self._spectrum = Spectrum(self.sketch, core)
        rank = k
        if settings.method == "rectified" and (passes is None or passes > 1):
            # A few broad topics gain little from being split, so they get less than k more.
            rank += min(k, k * k // 50, MAX_SURPLUS, (len(candidates) - k) // 4)
        factor = self._spectrum.factor(k, rank, np.arange(len(self.words)) if passes == 0 else core)
        if not factor.rows.any():
            raise InputError(
                "The sketch shows no words that occur together. Add documents, or raise "
                "--dimensions or --density."
            )
        # Beyond the real directions, a surplus would only be noise.
        return replace(factor, rows=factor.rows[:, : max(k, factor.real_directions or rank)])

    def core(self, candidates: np.ndarray, seeds: Sequence[np.ndarray]) -> np.ndarray:
        """The words that choose the directions. A refined fit reads no other row of the sketch."""
        frequencies = self.sketch.frequencies
        floor = max(1, np.sort(frequencies)[-min(CORE_WORDS, len(frequencies))])
        return np.unique(np.concatenate([np.flatnonzero(frequencies >= floor), candidates, *seeds]))

    def candidates(self, settings: FitSettings) -> np.ndarray:
        """Sorted by word, which is how ties between anchors are broken."""
        frequencies, documents = self.sketch.frequencies.copy(), self.documents
        if self.held:
            frequencies += np.bincount(self.held.counts.indices, minlength=len(frequencies))
            documents += self.held.counts.shape[0]
        frequencies[self.sketch.row_sums <= 0] = 0
        threshold = anchor_threshold(frequencies, documents, settings.k, settings.min_anchor_df)
        return np.array(
            sorted(np.flatnonzero(frequencies >= threshold), key=self.words.__getitem__)
        )


def _alpha(joint: np.ndarray, factor: Factor) -> np.ndarray:
    # From the sketch's moments: inferred mixtures look more even than the true ones.
    return dirichlet_from_pairs(topic_pairs(joint, factor), joint)


def _lasting_anchors(
    joint: np.ndarray, anchors: list[int], candidates: np.ndarray, seeded: int
) -> list[int]:
    """Replace each anchor that is no longer its topic's own, or is obscure, by one that is."""

    def marks(words: np.ndarray | list[int]) -> np.ndarray:
        """p(word, topic) p(topic | word)^8."""
        rows = joint[words]
        return rows * (rows / rows.sum(axis=1, keepdims=True).clip(1e-30)) ** 8

    lasting, own, others = list(anchors), marks(anchors).diagonal(), marks(candidates)
    for topic in range(seeded, len(anchors)):
        if own[topic] < 0.3 * others[:, topic].max():
            taken = np.isin(candidates, lasting[:topic] + lasting[topic + 1 :])
            lasting[topic] = int(candidates[np.argmax(np.where(taken, -1, others[:, topic]))])
    return lasting
