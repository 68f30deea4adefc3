"""The anchor step: from a sketch to the topics that the passes start from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.hashing import word_keys
from spark_anchor.errors import InputError
from spark_anchor.infer.tables import Table, by_cell, word_sums
from spark_anchor.learn.heldout import HeldOut
from spark_anchor.learn.lowrank import Factor, Spectrum
from spark_anchor.learn.plan import (
    BROAD_TOPICS,
    CORE_WORDS,
    anchor_threshold,
    broad,
    plan_projection,
    plan_weighting,
    reads_core_only,
)
from spark_anchor.learn.rectify import rectified
from spark_anchor.learn.sketch import Sketch, sketch_corpus, sketch_sums, with_rows
from spark_anchor.learn.spectral import FactorPoints, PlainPoints, Points, anchor_weights
from spark_anchor.learn.topics import Topics, dirichlet_from_pairs, topic_pairs
from spark_anchor.settings.fitting import DENSE_TOPICS, FitSettings

MAX_SURPLUS = 150


@dataclass(frozen=True)
class Start:
    """There may be more topics than were asked for. Seeded ones come first."""

    weights: np.ndarray  # (the factor's words, topics): p(topic | word)
    anchors: list[int]
    candidates: np.ndarray
    factor: Factor

    def unrefined(self, mass: np.ndarray) -> Topics:
        joint = self.weights
        joint *= (mass / mass.sum()).astype(np.float32)[:, None]  # Bayes' rule
        pairs, real = topic_pairs(joint, self.factor), self.factor.real_directions
        return Topics(joint, self.anchors, dirichlet_from_pairs(pairs, joint), pairs, 0, real)

    def alpha(self, joint: np.ndarray) -> np.ndarray:
        """From the sketch's moments: inferred mixtures look more even than the true ones."""
        return dirichlet_from_pairs(topic_pairs(joint, self.factor), joint)


@dataclass
class AnchorFinder:
    """Holds what all values of k share."""

    sketch: Sketch  # of `documents` documents, and not of those held out
    documents: int
    words: list[str]
    held: HeldOut | None
    _spectrum: Spectrum | None = None

    @classmethod
    def sketching(
        cls,
        corpus: Corpus,
        words: list[str],
        settings: FitSettings,
        held_share: float,
        seeds: Sequence[np.ndarray] = (),
    ) -> "AnchorFinder":
        """Sketch all but a held-out slice, for any k up to `settings.k` and these seeds."""
        census, size, keys = corpus.census, len(words), word_keys(words, settings.seed)
        projection, weighting = (
            plan_projection(settings, broad(settings, len(seeds)).k, size),
            plan_weighting(settings, census),
        )
        budget, part = settings.task_memory * 10**6, (held_share, 1)
        held = HeldOut.of(corpus, held_share, keys)
        documents = census.documents - (held.counts.shape[0] if held else 0)
        core_only = settings.passes != 0 and reads_core_only(projection, size)
        if core_only or settings.min_anchor_df or settings.k > size // 10:
            # There may be too few candidates, and counting them costs far less than the sketch.
            early = cls(
                sketch_sums(corpus, keys, projection, weighting, part), documents, words, held
            )
            early.threshold(settings)
            most = (
                max(DENSE_TOPICS, len(seeds) + BROAD_TOPICS) if settings.is_sparse else settings.k
            )
            core = early.core(early.candidates(replace(settings, k=min(most, settings.k))), seeds)
            if core_only:
                return replace(early, sketch=with_rows(early.sketch, core, corpus, budget, part))
        sketch = sketch_corpus(corpus, keys, projection, weighting, budget, part)
        return cls(sketch, documents, words, held)

    def start(self, settings: FitSettings, seeds: Sequence[np.ndarray], doubled: bool) -> Start:
        candidates = self.candidates(settings)
        factor = self._factor(settings, candidates, seeds, doubled)
        points: Points = (
            PlainPoints(self.sketch)
            if settings.method == "plain"
            else FactorPoints(rectified(factor), self.sketch.row_sums)
        )
        anchors, weights = anchor_weights(
            points, factor.words, candidates, factor.rows.shape[1], settings.clean_up, seeds
        )
        return Start(weights, anchors, candidates, factor)

    def _factor(
        self,
        settings: FitSettings,
        candidates: np.ndarray,
        seeds: Sequence[np.ndarray],
        doubled: bool,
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
            rank += min(
                k,
                k if doubled else max(k * k // 50, 2 * k // 3),
                MAX_SURPLUS,
                (len(candidates) - k) // 4,
            )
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
        found = np.flatnonzero(self._frequencies()[0] >= self.threshold(settings))
        return np.array(sorted(found, key=self.words.__getitem__))

    def threshold(self, settings: FitSettings) -> int:
        return anchor_threshold(*self._frequencies(), settings.k, settings.min_anchor_df)

    def _frequencies(self) -> tuple[np.ndarray, int]:
        frequencies, documents = self.sketch.frequencies.copy(), self.documents
        if self.held:
            frequencies += np.bincount(self.held.counts.indices, minlength=len(frequencies))
            documents += self.held.counts.shape[0]
        frequencies[self.sketch.row_sums <= 0] = 0
        return frequencies, documents


def lasting_anchors(
    joint: Table, anchors: list[int], candidates: np.ndarray, seeded: int
) -> list[int]:
    """Replace each anchor that is -1, obscure or no longer its topic's own, by one that is."""

    def marks(words: np.ndarray | list[int]) -> sp.csr_matrix:
        """p(word, topic) p(topic | word)^8."""
        rows = sp.csr_matrix(joint[words])
        rows.data *= (rows.data / by_cell(word_sums(rows).clip(1e-30), rows)) ** 8
        return rows

    lasting, own, others = list(anchors), marks(anchors).diagonal(), marks(candidates).T.tocsr()
    taken = Counter(anchors)
    for topic in range(seeded, len(anchors)):
        cells = slice(*others.indptr[topic : topic + 2])
        if anchors[topic] < 0 or own[topic] < 0.3 * others.data[cells].max(initial=0):
            taken[anchors[topic]] -= 1
            best = others.indices[cells][np.argsort(-others.data[cells], kind="stable")]
            free = (word for word in chain(candidates[best], candidates) if not taken[word])
            lasting[topic] = int(next(free, candidates[0]))
            taken[lasting[topic]] += 1
    return lasting
