"""Learn topics from a training set: find anchors, choose a start, and make the passes."""

from dataclasses import replace

import numpy as np

from spark_anchor.runtime.progress import stage
from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.sketch.plan import plan_broad_fit
from spark_anchor.topics.anchors import NO_ANCHOR, choose_anchors
from spark_anchor.topics.document_model import MIXTURES
from spark_anchor.topics.probabilities import DenseProbabilities
from spark_anchor.topics.tables import DenseTable, SparseTable, Table, keep_above
from spark_anchor.topics.topics import share_out_alpha
from spark_anchor.train.growing import Grower
from spark_anchor.train.heldout import HeldOut
from spark_anchor.train.parting import Parter
from spark_anchor.train.passes import Constraints, PassResult, Start, Trainer
from spark_anchor.train.schedules import (
    Judge,
    plan_passes,
    plan_polish,
    plan_rotation,
    size_sample_for_topics,
)
from spark_anchor.train.spectral.finder import Recovery
from spark_anchor.train.spectral.prior import estimate_alpha, estimate_pairs
from spark_anchor.train.starts.subjects import may_have_one_topic, start_from_subjects
from spark_anchor.train.starts.surplus import start_from_surplus
from spark_anchor.train.starts.taught import Teacher
from spark_anchor.train.training_set import Learned, TrainingSet
from spark_anchor.tuning import fit as tuning


def learn_topics(data: TrainingSet, settings: FitSettings, use_held_out: bool = True) -> Learned:
    """Learn `settings.k` topics. Without `use_held_out`, those documents can still score them."""
    broad = plan_broad_fit(settings, len(data.seeds))  # These are `settings`, unless k is large.
    tries_subjects = may_have_one_topic(settings, data.corpus.census)
    with single_threaded_blas(), stage("anchors", "Finding anchors"):
        candidates = data.finder.list_candidates(settings)
        recovery = data.finder.recover(broad, data.seeds, doubled=tries_subjects)
        if settings.passes == 0:
            return _take_as_recovered(data, recovery)

    with single_threaded_blas(), stage("refine", "Refining"):
        trainer = _make_trainer(data, broad.k)
        start = _choose_start(trainer, data, recovery, settings, tries_subjects)
        trainer.document_model = start.document_model
        anchors = start.anchors
        if start.counts.k < settings.k:
            result, alpha_sum = _grow(trainer, start, data, recovery, settings, use_held_out)
            joint = start.document_model.estimate_joint(result.counts)
            alpha = share_out_alpha(alpha_sum, joint.sum_topics())
            anchors = anchors[: len(data.seeds)] + [NO_ANCHOR] * (settings.k - len(data.seeds))
        else:
            if start.taught is None:
                result = _polish(trainer, start, data, recovery, settings, use_held_out)
            else:
                result = _extend_to_corpus(trainer, start, data, settings)
            joint = start.document_model.estimate_joint(result.counts)
            alpha = estimate_alpha(joint.to_dense(), recovery.factor)
        anchors = choose_anchors(joint, anchors, candidates, len(data.seeds))
        topics = data.make_topics(result.counts, start.document_model, alpha, result.pairs, anchors)
    learned = Learned(topics, trainer.passes, recovery.factor.real_directions)
    if taxonomy := start.taxonomy:
        topics = replace(topics, categories=taxonomy.owners, calibration=taxonomy.calibration)
        learned = learned._replace(topics=topics, scorecard=taxonomy.scorecard)
    return learned


def _choose_start(
    trainer: Trainer,
    data: TrainingSet,
    recovery: Recovery,
    settings: FitSettings,
    tries_subjects: bool,
) -> Start:
    """Return the first kind of start that suits the corpus. A new kind is offered here."""
    mass = data.finder.sketch.row_sums
    tokens = mass * (data.corpus.census.tokens / mass.sum())
    teacher = data.lesson and Teacher(data.lesson, settings, tokens, data.seeds)
    if teacher and teacher.lesson.tags is not None:
        return teacher.start_from_categories()

    broad = plan_broad_fit(settings, len(data.seeds))
    start = None
    if tries_subjects:
        start = start_from_subjects(
            trainer.corpus, data.finder, recovery, tokens, broad, data.seeds
        )
    start = start or start_from_surplus(
        trainer, recovery, tokens, broad.k, broad.passes, data.seeds
    )
    if teacher and teacher.lesson.word_vectors:
        return teacher.start_from_meaning(start, tries_subjects)
    if teacher and start.document_model.uses_one_topic and not data.seeds:
        return teacher.refine_with_cues(start)
    return start


def _extend_to_corpus(
    trainer: Trainer, start: Start, data: TrainingSet, settings: FitSettings
) -> PassResult:
    """Count every document, and let only rare words move. More would undo what was taught."""
    assert start.taught is not None
    trainer.corpus = data.corpus
    trainer.held = None
    counts = start.counts
    taught = start.taught
    if settings.has_many_topics:
        counts = SparseTable(keep_above(counts.values, tuning.SPARSE_TRACE))
        taught = SparseTable(keep_above(taught.values, tuning.SPARSE_TRACE))
    schedule = plan_passes(max(1, (settings.passes or 1) - trainer.passes))
    return trainer.run(counts, schedule, Constraints(taught=taught))


def _polish(
    trainer: Trainer,
    start: Start,
    data: TrainingSet,
    recovery: Recovery,
    settings: FitSettings,
    use_held_out: bool,
) -> PassResult:
    """Make the fit's remaining passes, of which the last reads every document."""
    remaining = None if settings.passes is None else max(1, settings.passes - trainer.passes)
    judge = _make_judge(trainer.held, recovery) if trainer.held else None
    census = data.corpus.census
    schedule = None
    if remaining is None and not start.document_model.uses_one_topic:
        schedule = plan_rotation(census, settings.k)
    schedule = schedule or plan_polish(census, settings.k, start.document_model, remaining, judge)
    constraints = Constraints(data.seeds)
    result = trainer.run(start.counts, schedule, constraints)
    counts = result.counts
    if settings.passes is None and settings.k >= tuning.FEWEST_PARTED_TOPICS:
        counts = Parter.prepare(trainer, settings.k, len(data.seeds)).purify(counts)
    if counts is not result.counts:
        counts = trainer.run(counts, plan_passes(1, result.share), constraints).counts
    if result.share < 1 or counts is not result.counts:
        trainer.corpus = data.corpus  # The executors make the last pass.
        result = trainer.run(counts, plan_passes(1), constraints)
    return trainer.add_held_out(result) if use_held_out else result


def _grow(
    trainer: Trainer,
    start: Start,
    data: TrainingSet,
    recovery: Recovery,
    settings: FitSettings,
    use_held_out: bool,
) -> tuple[PassResult, float]:
    """Settle the broad topics and grow them to k. Also returns the sum of their prior."""
    # Subjects have had passes of their own, and need only meet the words that their sample lacked.
    passes = 1 if start.document_model.uses_one_topic else tuning.SETTLING_PASSES
    share = size_sample_for_topics(data.corpus.census, start.counts.k, tuning.FIRST_TOKENS)
    broad = trainer.run(start.counts, plan_passes(passes, share), Constraints(data.seeds)).counts
    alpha_sum = estimate_alpha(broad.to_dense(), recovery.factor).sum()
    trainer.corpus = data.corpus  # Passes over so many topics need the executors.
    if use_held_out:
        trainer.held = None
    grower = Grower(trainer, settings, data.finder.sketch.keys, data.seeds)
    return grower.grow(SparseTable(keep_above(broad.values, tuning.SPARSE_TRACE))), alpha_sum


def _make_trainer(data: TrainingSet, k: int) -> Trainer:
    """Return a trainer that has the samples of all passes but the last at hand, or the first's."""
    trainer = Trainer(data.corpus, data.finder.sketch.weighting, held=data.finder.held)
    sizes = tuning.MOST_TOKENS, tuning.FIRST_TOKENS
    trainer.fetch_samples([size_sample_for_topics(data.corpus.census, k, size) for size in sizes])
    return trainer


def _make_judge(held: HeldOut, recovery: Recovery) -> Judge:
    """Return a judge that scores all passes under the prior of the first that it sees."""
    alpha: np.ndarray | None = None

    def judge(counts: Table) -> float:
        nonlocal alpha
        if alpha is None:
            alpha = estimate_alpha(counts.to_dense(), recovery.factor)
        return held.measure_perplexity(counts, alpha)

    return judge


def _take_as_recovered(data: TrainingSet, recovery: Recovery) -> Learned:
    """Return the anchors' own topics, which are not smoothed."""
    mass = data.finder.sketch.row_sums
    joint = recovery.weights
    joint *= (mass / mass.sum()).astype(np.float32)[:, None]  # Bayes' rule
    counts = DenseTable(joint) * max(data.corpus.census.tokens, len(joint))
    pairs = DenseTable(estimate_pairs(joint, recovery.factor))
    alpha = estimate_alpha(joint, recovery.factor)
    topics = data.make_topics(counts, MIXTURES, alpha, pairs, recovery.anchors)
    topics = replace(topics, pinned_probabilities=DenseProbabilities.from_weights(joint))
    return Learned(topics, 0, recovery.factor.real_directions)
