"""The anchor step: from a sketch to topics, each of which has a word of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from spark_anchor.corpus.counts import Corpus, Part
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.errors import InputError
from spark_anchor.settings.fitting import DENSE_TOPICS, FitSettings
from spark_anchor.sketch.plan import (
    plan_broad_fit,
    plan_projection,
    plan_weighting,
    reads_core_only,
)
from spark_anchor.sketch.sums import Sketch, sketch_corpus, sketch_rows, sketch_sums
from spark_anchor.train.heldout import HeldOut
from spark_anchor.train.spectral.lowrank import Factor, Spectrum
from spark_anchor.train.spectral.points import FactorPoints, PlainPoints, Points, recover_topics
from spark_anchor.train.spectral.rectify import rectify
from spark_anchor.tuning import fit as tuning


@dataclass(frozen=True)
class Recovery:
    """What the anchor step finds: perhaps more topics than were asked for, seeded ones first."""

    weights: np.ndarray  # (the factor's words, topics): p(topic | word)
    anchors: list[int]
    factor: Factor


@dataclass
class AnchorFinder:
    """Holds the sketch, and what all values of k share."""

    sketch: Sketch
    documents: int  # in the sketch, which lacks those that are held out
    keys: Sequence[str]  # of the words. Their order breaks ties between anchors.
    held: HeldOut | None
    _spectrum: Spectrum | None = field(default=None, init=False)

    @classmethod
    def from_corpus(
        cls,
        corpus: Corpus,
        keys: list[str],
        settings: FitSettings,
        held_share: float,
        seeds: Sequence[np.ndarray] = (),
    ) -> "AnchorFinder":
        """Sketch all but a held-out share, for any k up to `settings.k` and these seeds."""
        hashes = hash_words(keys, settings.seed)
        projection = plan_projection(settings, plan_broad_fit(settings, len(seeds)).k, len(keys))
        weighting = plan_weighting(settings, corpus.census)
        task_bytes = settings.task_memory * 10**6
        part = Part(held_share, 1)
        held = HeldOut.collect(corpus, held_share, hashes)
        documents = corpus.census.documents - (held.counts.shape[0] if held else 0)
        is_core_enough = settings.passes != 0 and reads_core_only(projection, len(keys))
        if is_core_enough or settings.min_anchor_df or settings.k > len(keys) // 10:
            # There may be too few candidates, and counting them costs far less than the sketch.
            sums = sketch_sums(corpus, hashes, projection, weighting, part)
            early = cls(sums, documents, keys, held)
            early.choose_threshold(settings)
            if is_core_enough:
                k = settings.k
                if settings.has_many_topics:  # A sweep may also ask for any dense k.
                    k = min(k, max(DENSE_TOPICS, len(seeds) + tuning.BROAD_TOPICS))
                core = early._choose_core(early.list_candidates(replace(settings, k=k)), seeds)
                return cls(sketch_rows(sums, core, corpus, task_bytes, part), documents, keys, held)
        sketch = sketch_corpus(corpus, hashes, projection, weighting, task_bytes, part)
        return cls(sketch, documents, keys, held)

    def recover(
        self, settings: FitSettings, seeds: Sequence[np.ndarray] = (), doubled: bool = False
    ) -> Recovery:
        """Find anchors and their topics. If passes follow, there is a surplus, up to `doubled`."""
        candidates = self.list_candidates(settings)
        factor = self._factorize(settings, candidates, seeds, doubled)
        points: Points
        if settings.method == "plain":
            points = PlainPoints(self.sketch)
        else:
            points = FactorPoints(rectify(factor), self.sketch.row_sums)
        count = factor.rows.shape[1]
        most_topics = None if settings.passes == 0 else tuning.STARTING_TOPICS_PER_WORD
        anchors, weights = recover_topics(
            points, factor.words, candidates, count, settings.clean_up, seeds, most_topics
        )
        return Recovery(weights, anchors, factor)

    def list_candidates(self, settings: FitSettings) -> np.ndarray:
        """Return the words that may be anchors, sorted by key."""
        found = np.flatnonzero(self._count_documents() >= self.choose_threshold(settings))
        return np.array(sorted(found.tolist(), key=self.keys.__getitem__))

    def choose_threshold(self, settings: FitSettings) -> int:
        """Return the document frequency that a candidate needs."""
        documents = self.documents + (self.held.counts.shape[0] if self.held else 0)
        frequencies = self._count_documents()
        return choose_anchor_threshold(frequencies, documents, settings.k, settings.min_anchor_df)

    def _factorize(
        self,
        settings: FitSettings,
        candidates: np.ndarray,
        seeds: Sequence[np.ndarray],
        doubled: bool,
    ) -> Factor:
        """Return a factor with a column for each topic, and a row for each word to recover."""
        k = settings.k
        core = self._choose_core(candidates, seeds)
        if self._spectrum is None or not np.array_equal(self._spectrum.core, core):
            self._spectrum = Spectrum(self.sketch, core)
        rank = k
        if settings.method == "rectified" and (settings.passes is None or settings.passes > 1):
            # A few broad topics gain little from being split, so they get fewer than k more.
            wanted = k if doubled else min(k, max(k * k // 50, 2 * k // 3))
            room = (len(candidates) - k) // tuning.CANDIDATES_PER_TOPIC
            rank += min(wanted, room, tuning.MOST_SURPLUS)
        words = (
            np.arange(len(self.keys)) if settings.passes == 0 else core
        )  # Passes place the rest.
        factor = self._spectrum.factorize(k, rank, words)
        if not factor.rows.any():
            raise InputError(
                "The sketch shows no words that occur together. Add documents, or raise "
                "--dimensions or --density."
            )
        # Beyond the real directions, a surplus would only be noise.
        return replace(factor, rows=factor.rows[:, : max(k, factor.real_directions or rank)])

    def _choose_core(self, candidates: np.ndarray, seeds: Sequence[np.ndarray]) -> np.ndarray:
        """Return the words that choose the directions. A refined fit reads no other row."""
        frequencies = self.sketch.frequencies
        floor = max(1, np.sort(frequencies)[-min(tuning.CORE_WORDS, len(frequencies))])
        return np.unique(np.concatenate([np.flatnonzero(frequencies >= floor), candidates, *seeds]))

    def _count_documents(self) -> np.ndarray:
        """Return each word's frequency in all documents, or 0 if it meets no other word."""
        frequencies = self.sketch.frequencies.copy()
        if self.held:
            frequencies += np.bincount(self.held.counts.indices, minlength=len(frequencies))
        frequencies[self.sketch.row_sums <= 0] = 0
        return frequencies


def choose_anchor_threshold(
    frequencies: np.ndarray, documents: int, k: int, asked: int | None
) -> int:
    """Return the document frequency that a candidate needs, and refuse one that leaves too few."""
    threshold = asked
    if threshold is None:
        descending = np.sort(frequencies)[::-1]
        usual = int(np.clip(tuning.ANCHOR_SHARE * documents, *tuning.ANCHOR_DF_RANGE))
        wanted = min(tuning.CANDIDATES_PER_TOPIC * k, max(int(np.count_nonzero(frequencies)), 1))
        lowest = min(5, 1 + documents // 20)
        threshold = int(np.clip(descending[wanted - 1], lowest, usual))
        if len(frequencies) > tuning.MOST_CANDIDATES:
            threshold = max(threshold, int(descending[tuning.MOST_CANDIDATES - 1]))
    found = np.count_nonzero(frequencies >= threshold)
    if found < k:
        fix = "Lower -k or --min-anchor-df" if threshold > 1 else "Lower -k, or add documents"
        raise InputError(
            f"k={k} needs {k} anchor candidates, but only {found} words occur in {threshold:,} "
            f"or more of the {documents:,} documents. {fix}."
        )
    return threshold
