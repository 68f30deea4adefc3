"""The whole update: passes that start from a model's topics, and add to its memory."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.counts import Part
from spark_anchor.corpus.documents import Documents
from spark_anchor.dataset.base import Dataset
from spark_anchor.dataset.local import LocalDataset
from spark_anchor.errors import InputError
from spark_anchor.runtime.ahead import compile_ahead
from spark_anchor.runtime.progress import log, stage, timing
from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.settings.updating import UpdateSettings
from spark_anchor.sketch.mergeable import MergeableSketch
from spark_anchor.text.new_languages import describe_new_languages
from spark_anchor.text.reader import Reader
from spark_anchor.topics.anchors import refresh_anchors
from spark_anchor.topics.correlations import correlate, round_for_storing, select_correlations
from spark_anchor.topics.edits import keep_words
from spark_anchor.topics.history import History, Surge
from spark_anchor.topics.model import AnyModel, Model, Summary, derive_model, refresh_captions
from spark_anchor.topics.tables import Table
from spark_anchor.topics.topics import Topics
from spark_anchor.train.forgetting import Weights, choose_weights
from spark_anchor.train.intake import Intake, take_in
from spark_anchor.train.lifetimes import Lifetimes, Movement, make_profile
from spark_anchor.train.new_rows import AlreadySeen, leave_out_seen_rows
from spark_anchor.train.novelty import find_new_subjects
from spark_anchor.train.passes import Constraints, Trainer
from spark_anchor.train.schedules import plan_passes
from spark_anchor.train.surges import Surges
from spark_anchor.train.teaching.corrections import apply_corrections
from spark_anchor.train.teaching.cue_rates import refresh_cues
from spark_anchor.train.teaching.encoding import check_encoder
from spark_anchor.train.teaching.gathering import Supplied, count_supplied
from spark_anchor.train.teaching.placing import Placement, place_new_words
from spark_anchor.tuning import update as tuning
from spark_anchor.tuning.answers import TRACE_TOKENS
from spark_anchor.tuning.words import VOCABULARY_SIZE


def update_model(
    model: AnyModel,
    documents: Documents | None,
    sketch: MergeableSketch | None,
    settings: UpdateSettings,
) -> AnyModel:
    """Return the model that has also seen this input. Its summary lists any "warnings"."""
    if documents is None and sketch is None:
        raise InputError("There is nothing to update with. Give documents, or --sketch.")
    compile_ahead("update")
    with timing() as seconds:
        supplied = _check_teaching(documents, settings)
        try:
            updated = _learn_from_input(model, documents, sketch, settings)
        except AlreadySeen as seen:
            if not supplied.tags.rows:
                raise
            log.info("  The model has counted these rows before, and takes only their tags")
            updated = derive_model(model, model.topics, model.history, model.reader)
            updated.summary.update(_summarize_nothing(), seen_documents=seen.rows)
        if documents and supplied.tags.rows:
            updated = apply_corrections(updated, documents, supplied)
    updated.summary.update(seconds=seconds)
    return updated


def _check_teaching(documents: Documents | None, settings: UpdateSettings) -> Supplied:
    """Refuse a faulty encoder or faulty tags before any work, and return the tags' tally."""
    if settings.encoder:
        with stage("encode", "Loading the encoder"):
            check_encoder(_choose_engine(documents), settings.encoder)
    return count_supplied(documents) if documents else Supplied()


def _choose_engine(documents: Documents | None) -> Dataset:
    return documents.rows if documents else LocalDataset(pa.schema([]), [])


def _learn_from_input(
    model: AnyModel,
    documents: Documents | None,
    sketch: MergeableSketch | None,
    settings: UpdateSettings,
) -> AnyModel:
    rows = leave_out_seen_rows(model, documents, sketch, settings.remember)
    size = rows.size if sketch is None else sketch.summary["documents"]
    weights = choose_weights(model, settings.remember, size, rows.documents)
    settings = replace(settings, remember=weights.memory, time_col=None, time_format=None)
    with take_in(model, rows.documents, sketch, weights.memory, rows.sample) as intake:
        history = _record_input(model.history, intake, weights)
        placement = _place_words(intake, _choose_engine(documents), settings)
        with single_threaded_blas(), stage("update", "Updating the topics"):
            movement, surges = _move_topics(model, intake, placement, settings, weights.input)
            lifetimes = Lifetimes(intake.topics, intake.reader.vocabulary, history, settings)
            topics, history, warnings = lifetimes.settle(movement)

    if placement and topics.vectors:
        topics = replace(topics, vectors=placement.extend_vectors(topics.vectors))
    if topics.cues and rows.sample and documents and documents.kind == "text":
        texts = rows.sample.texts
        topics = refresh_cues(
            topics, intake.reader, texts, intake.total_tokens, model.topics.next_id
        )
    topics, vocabulary = _forget_words(model, topics, intake.reader.vocabulary)
    topics = refresh_anchors(topics, vocabulary, changed=np.ones(topics.k, bool))
    history = replace(history, surges=_round_surges(surges, vocabulary))
    reader = Reader.for_vocabulary(intake.reader.tokenizer, vocabulary, history.dropped_words)
    seen = model.seen.fade(weights.memory).plus(rows.seen)
    updated = replace(derive_model(model, topics, history, reader), seen=seen)
    updated = refresh_captions(updated, intake.sampled_texts)
    updated.summary.update(_summarize(model, updated, intake, weights))
    warnings += describe_new_languages(model.reader.tokenizer, reader.tokenizer)
    updated.summary.update(
        seen_documents=rows.repeats, refine_passes=movement.passes, warnings=warnings
    )
    return updated


def _place_words(intake: Intake, engine: Dataset, settings: UpdateSettings) -> Placement | None:
    if not settings.encoder:
        return None
    remembered = intake.topics.restore_dropped().counts.sum_words()
    tokens = intake.corpus.count_words().tokens if intake.tokens is None else intake.tokens
    return place_new_words(engine, settings.encoder, intake.reader.vocabulary, remembered, tokens)


def count_update_passes(input_share: float, has_new_topics: bool) -> int:
    """Return the number of passes. The larger the input is beside the memory, the more it needs."""
    fewest = tuning.PASSES_WITH_NEW_TOPICS if has_new_topics else 1
    return min(max(int(tuning.PASSES_PER_SHARE * input_share), fewest), tuning.MOST_PASSES)


def reserve_later_ids(model: AnyModel, others: Sequence[Model]) -> AnyModel:
    """Return a model that takes the further topics of later models for retired ones of its own."""
    retired = dict(model.history.retired)
    for other in others:
        for topic, topic_id in enumerate(other.topic_ids.tolist()):
            if topic_id >= model.topics.next_id and topic_id not in retired:
                chances = other.topics.probabilities.get_topic(topic)
                retired[topic_id] = make_profile(chances, other.vocabulary)
    next_id = max([model.topics.next_id, *(other.topics.next_id for other in others)])
    history = replace(model.history, retired=list(retired.items()))
    return replace(model, history=history, topics=replace(model.topics, next_id=next_id))


def _move_topics(
    model: Model,
    intake: Intake,
    placement: Placement | None,
    settings: UpdateSettings,
    input_weight: float,
) -> tuple[Movement, dict[str, Surge]]:
    """Make the passes, and return their outcome with the surges that no topic has taken up.

    Dropped topics take part, and new subjects join after the first pass. `before` is what the
    model remembers, and `found` what the latest pass found in the input.
    """
    remember = settings.remember
    topics = intake.topics.restore_dropped()
    input_tokens = intake.total_tokens
    before = topics.counts
    if "tokens" not in model.summary:  # Topics from elsewhere weigh as much as the input.
        before = before * (input_tokens / before.sum())
    sizes = before.sum_topics().clip(1e-9)
    all_tokens = input_weight * input_tokens + remember * sizes.sum()
    faded_size = tuning.FADED_SIZE * all_tokens / model.history.first_k
    trainer = Trainer(intake.corpus, intake.weighting, topics.document_model)
    constraints = Constraints(
        word_tokens=intake.tokens, earlier_tokens=intake.admission.earlier_tokens
    )

    # The first pass deals the input to the topics as they were.
    start = before * (remember or input_tokens / sizes.sum())
    start = start.spread(np.where(before.sum_words() == 0, tuning.NEW_WORD_TOKENS, 0))
    placed = placement.deal_tokens(before) if placement else None
    start = start if placed is None else start + placed
    found = trainer.run(start, plan_passes(1), constraints).counts

    # The later ones are guided by the memory, in which no topic is smaller than a faded one.
    # Otherwise another subject would take it over.
    memory = before * remember
    guide = before.scale(by_topic=np.maximum(remember, (faded_size / sizes).clip(max=1)))
    known = before
    if placement and placed is not None:
        guide = guide + placed
        # A synonym is taken to have been said all along, so that it does not seem to surge.
        usual = placement.is_synonym * placement.tokens * (sizes.sum() / input_tokens)
        known = before + placed.scale(by_word=usual / placed.sum_words().clip(1e-9))
    subjects, earlier, surges = _find_subjects(model, intake, topics.ids, known, found, settings)
    if subjects.size:
        # What the old topics took of a subject before it was proven goes to its own topic.
        stays = 1 - earlier.sum(axis=1) / before.sum_words().clip(1e-9)
        memory = memory.scale(by_word=stays.clip(0, 1)).append(earlier * np.float32(remember))
        guide = guide.scale(by_word=stays.clip(0, 1)).append(earlier * np.float32(remember))
        left = 1 - subjects.sum(axis=1) / found.sum_words().clip(1e-9)
        found = found.scale(by_word=left.clip(tuning.LEAST_LEFT_TO_OLD_TOPICS, 1)).append(subjects)
    input_share = input_weight * input_tokens / all_tokens
    schedule = plan_passes(count_update_passes(input_share, has_new_topics=subjects.size > 0))
    result = trainer.run(guide + found, schedule, replace(constraints, fixed_counts=guide))

    found = result.counts * input_weight
    movement = Movement(
        before=before,
        found=found,
        after=memory + found,
        guided=guide + found,
        correlations=_blend_correlations(model.k, topics, correlate(result.pairs), input_share),
        faded_size=faded_size,
        input_share=input_share,
        passes=trainer.passes,
    )
    return movement, surges


def _find_subjects(
    model: Model,
    intake: Intake,
    ids: np.ndarray,
    before: Table,
    found: Table,
    settings: UpdateSettings,
) -> tuple[np.ndarray, np.ndarray, dict[str, Surge]]:
    """Return words x new subjects in tokens of the input, those of the memory, and the surges."""
    now = [np.empty((before.shape[0], 0), np.float32)]
    earlier = list(now)
    if settings.new_topics == 0:
        return now[0], earlier[0], {}
    share = min(1, tuning.NOVELTY_TOKENS / intake.corpus.census.tokens)
    sample = intake.corpus.collect(Part(0, share))
    vocabulary = intake.reader.vocabulary
    stored = model.history.surges
    followed = {at: Surge(*stored[word]) for at, word in enumerate(vocabulary) if word in stored}
    surges = Surges(sample, before.sum_words(), intake.admission.expected_tokens, followed)
    lives = model.history.lives
    young = np.flatnonzero([str(each) in lives and lives[str(each)]["youth"] > 0 for each in ids])
    subjects = find_new_subjects(sample, vocabulary, surges, before, found, young)
    for subject in islice(subjects, settings.new_topics or _count_most_new_topics(before.k)):
        now.append(subject.tokens)
        earlier.append(subject.earlier_tokens)
    lasting = surges.list_lasting(settings.remember)
    return (
        np.column_stack(now),
        np.column_stack(earlier),
        {vocabulary[at]: lasting[at] for at in lasting},
    )


def _count_most_new_topics(k: int) -> int:
    return max(tuning.MOST_NEW_TOPICS, k // 10)


def _round_surges(surges: dict[str, Surge], vocabulary: list[str]) -> dict[str, list[float]]:
    """Return the surges of the words that stay, as they are stored."""
    words = filter(surges.__contains__, vocabulary)
    return {word: [float(f"{each:.4g}") for each in surges[word]] for word in words}


def _blend_correlations(shown: int, topics: Topics, now: Table, input_share: float) -> Table:
    """Average the old and the new correlations, among the `shown` topics that had any."""
    sources = np.where(np.arange(now.k) < shown, np.arange(now.k), -1)
    is_known = sp.diags((sources >= 0).astype(float))
    change = (
        is_known
        @ (select_correlations(topics.correlations, sources).values - now.values)
        @ is_known
    )
    return round_for_storing(now.convert(now.values + (1 - input_share) * change))


def _record_input(history: History, intake: Intake, weights: Weights) -> History:
    """Fade the earlier inputs and add this one, unless the model still remembers it."""
    faded = {mark: weight * weights.memory for mark, weight in history.inputs.items()}
    inputs = {mark: weight for mark, weight in faded.items() if weight >= tuning.FORGOTTEN_WEIGHT}
    if not inputs.keys().isdisjoint(intake.fingerprints):
        raise AlreadySeen(intake.summary["documents"])
    inputs |= dict.fromkeys(intake.fingerprints, 1.0)
    return replace(history, inputs=inputs, waiting=intake.admission.waiting, day=weights.day)


def _forget_words(model: Model, topics: Topics, vocabulary: list[str]) -> tuple[Topics, list[str]]:
    """Drop the traces, the words that have faded, and the rarest of too many words.

    A small `vocab_size` limits only the fit. If it held here, no new word could enter.
    """
    topics = replace(topics, counts=topics.counts.drop_traces(TRACE_TOKENS))
    if model.history.is_fixed:
        return topics, vocabulary
    tokens = topics.restore_dropped().counts.sum_words()
    size = max(model.settings.get("vocab_size") or 0, VOCABULARY_SIZE)
    least = max(tuning.FADED_WORD_TOKENS, np.sort(tokens)[-size] if len(tokens) > size else 0)
    is_kept = tokens >= least
    # A word that the fit never met has not faded.
    is_kept[: len(model.vocabulary)] |= model.topics.restore_dropped().counts.sum_words() == 0
    return keep_words(topics, vocabulary, is_kept, is_fixed=False)


def _summarize(old: Model, new: Model, intake: Intake, weights: Weights) -> Summary:
    documents = intake.summary["documents"]
    tokens = intake.total_tokens
    remember = weights.memory
    born = sorted(set(new.topic_ids.tolist()) - set(old.topic_ids.tolist()))
    return {
        "documents": round(weights.input * documents + remember * old.summary.get("documents", 0)),
        "skipped_documents": intake.corpus.census.skipped,
        "duplicate_documents": intake.corpus.census.duplicates,
        "near_duplicate_documents": intake.summary.get("near_duplicate_documents", 0),
        "tokens": round(weights.input * tokens + remember * old.summary.get("tokens", tokens)),
        "updated_documents": documents,
        "new_words": len(set(new.vocabulary) - set(old.vocabulary)),
        "new_topic_ids": [each for each in born if each >= old.topics.next_id],
        "returned_topic_ids": [each for each in born if each < old.topics.next_id],
        "vanished_topic_ids": sorted(set(old.topic_ids.tolist()) - set(new.topic_ids.tolist())),
    }


def _summarize_nothing() -> Summary:
    counts = dict.fromkeys(("updated_documents", "new_words", "refine_passes"), 0)
    return counts | {f"{kind}_topic_ids": [] for kind in ("new", "returned", "vanished")}
