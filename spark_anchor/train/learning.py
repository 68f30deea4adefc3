"""From a sketch, and passes over its corpus, to topics."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.counts import Corpus
from spark_anchor.infer.tables import SparseTopics, Table, above, topic_sums, word_sums
from spark_anchor.learn.heldout import HeldOut
from spark_anchor.learn.many import many_topics
from spark_anchor.learn.plan import broad
from spark_anchor.learn.refine import (
    FIRST_TOKENS,
    SMOOTHING,
    SURPLUS_PASSES,
    Refiner,
    core_table,
)
from spark_anchor.learn.start import AnchorFinder, Start, lasting_anchors
from spark_anchor.learn.subjects import (
    SHORT,
    has_short_documents,
    prefers_one_topic,
    sample_of,
    subjects,
    without_background,
)
from spark_anchor.learn.topics import Topics
from spark_anchor.runtime.progress import log, stage
from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.settings.fitting import FitSettings

_BROAD_PASSES, _TRACE = 2, 0.05  # before a split; tokens
_SPARSE_FLOOR = 0.002  # tokens. Small topics would drown in the smoothing of large ones
_SPARSE_BACKGROUND = 0.05  # share of a mean topic that follows the corpus, if documents have one
_FEWEST_JUDGED = 20  # documents
_ONE_TOPIC_SMOOTHING = 0.05  # more than for mixtures, as a word's tokens fall into fewer topics


def learned(
    finder: AnchorFinder,
    corpus: Corpus,
    settings: FitSettings,
    seeds: Sequence[np.ndarray] = (),
    use_held_out: bool = True,
) -> Topics:
    """Seeded topics come first. Without `use_held_out`, the slice can still score them."""
    first, mass = broad(settings, len(seeds)), finder.sketch.row_sums
    k, passes, asked = first.k, first.passes, settings.topics_per_document
    may_be_one = asked == "one" or (asked is None and has_short_documents(corpus.census))
    with single_threaded_blas(), stage("anchors", "Finding anchors"):
        candidates = finder.candidates(settings)
        start = finder.start(first, seeds, doubled=may_be_one)
        if passes == 0:
            return start.unrefined(mass)
    with single_threaded_blas(), stage("refine", "Refining"):
        refiner = Refiner(corpus, finder.sketch.weighting, finder.held, seeds)
        refiner.keep_near(k)
        tokens = mass * (corpus.census.tokens / mass.sum())
        found = may_be_one and _from_subjects(refiner, finder, start, tokens, first)
        if found:
            table, origins = found
        else:
            has_surplus = len(start.anchors) > k
            early = min(SURPLUS_PASSES, (passes or 2 * SURPLUS_PASSES) // 2) if has_surplus else 0
            core = start.factor.words
            table, origins = refiner.reduce_surplus(start.weights, core, tokens, k, early)
        anchors = [start.anchors[origin] for origin in origins]
        if settings.is_sparse:
            for _ in range(1 if found else _BROAD_PASSES):
                table = refiner.sweep(table, share=refiner.sized(k, FIRST_TOKENS)).counts
            total = start.alpha(table).sum()
            refiner = replace(refiner, corpus=corpus, held=None if use_held_out else finder.held)
            done = many_topics(refiner, above(table, _TRACE), finder.sketch.keys, settings)
            anchors = anchors[: len(seeds)] + [-1] * (settings.k - len(seeds))
            joint = joint_of(done.counts, refiner.longest)
            alpha = total * (0.999 * topic_sums(joint) + 0.001 / settings.k)
        else:
            done = refiner.polish(table, passes and passes - refiner.passes, start.alpha)
            done = refiner.with_held_out(done) if use_held_out else done
            alpha = start.alpha(joint := joint_of(done.counts, refiner.longest))
        return Topics(
            joint,
            lasting_anchors(joint, anchors, candidates, len(seeds)),
            alpha,
            done.pairs / max(done.pairs.sum(), 1e-30),
            refiner.passes,
            start.factor.real_directions,
            refiner.longest,
            done.counts if refiner.longest or settings.is_sparse else None,
        )


def sparse_topics(counts: sp.csr_matrix, longest: float) -> SparseTopics:
    """p(word | topic) as a model shows it."""
    tokens = word_sums(counts)
    smoothing = _SPARSE_FLOOR * tokens.clip(max=1)
    if longest:
        smoothing += _SPARSE_BACKGROUND * tokens / counts.shape[1]
    return SparseTopics.of(without_background(counts) if longest else counts, smoothing)


def joint_of(counts: Table, longest: float) -> Table:
    """p(word, topic) as a model shows it."""
    if sp.issparse(counts):
        shown = without_background(counts) if longest else counts
        return shown / np.float32(shown.data.sum(dtype=np.float64))
    smoothing = np.float32(_ONE_TOPIC_SMOOTHING if longest else SMOOTHING)
    joint = smoothing * counts.sum(axis=1, keepdims=True).clip(max=1)
    joint = joint + (without_background(counts) if longest else counts)
    return joint / np.float32(joint.sum(dtype=np.float64))


def _from_subjects(
    refiner: Refiner, finder: AnchorFinder, start: Start, tokens: np.ndarray, settings: FitSettings
) -> tuple[np.ndarray, list[int]] | None:
    """A table of k subjects and their origins, if that suits the corpus. Sets `refiner.longest`."""
    judge, keys = finder.held, finder.sketch.keys
    counts = sample_of(refiner.corpus, len(start.anchors), judge.share if judge else 0)
    if judge is None and settings.topics_per_document is None:
        judged = counts.shape[0] // 10
        if judged < _FEWEST_JUDGED:
            return None
        judge, counts = HeldOut(counts[:judged], 0, keys), counts[judged:]
    sample = Corpus.of(counts, keys, drop_duplicates=False)
    longest = np.inf if settings.topics_per_document == "one" else SHORT
    trial = Refiner(sample, refiner.weighting, None, refiner.seeds, 0, longest, logging.DEBUG)
    anchored, slots = core_table(start.weights, start.factor.words, tokens)
    sampled = np.bincount(counts.indices, counts.data, len(tokens)).astype(np.float32)[:, None]

    def by_word(table: np.ndarray) -> np.ndarray:
        return (table / table.sum(axis=1, keepdims=True).clip(1e-30))[slots] * sampled

    table = by_word(trial.sweep(anchored, slots).counts)
    table, origins = subjects(trial, table, settings.k)
    rival = by_word(anchored[:, origins])
    if longest == SHORT and not (judge and prefers_one_topic(trial, table, rival, judge)):
        return None
    refiner.longest = longest
    log.info("  Short documents have one topic each")
    return table * np.float32(tokens.sum() / table.sum()), origins.tolist()
