"""Move a model on by more documents: passes that start from its topics, and add to its memory."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.seen_rows import FORGOTTEN
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.infer.tables import Table, scaled, side_by_side, topic_sums, word_sums
from spark_anchor.learn.novelty import new_subjects
from spark_anchor.learn.refine import Pass, Refiner, with_unknown
from spark_anchor.learn.topics import correlations_of, strongest
from spark_anchor.model.intake import Intake, taken_in
from spark_anchor.model.lifetimes import profile, settle
from spark_anchor.model.new_rows import ALREADY_SEEN, leave_out_seen_rows
from spark_anchor.model.state import UNBORN, State, Topic, columns
from spark_anchor.runtime.progress import stage, timing
from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.settings.updating import UpdateSettings
from spark_anchor.sketches.corpus_sketch import CorpusSketch
from spark_anchor.text.vocabulary import DEFAULT_SIZE

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel


_FADED = 0.1  # of a mean topic's size, in the memory and in the input
_SAMPLE_TOKENS = 2_000_000  # in which new subjects are sought
_MOST_NEW = 5
_YOUNG = 21  # updates
_FADED_WORD = 0.2  # tokens


def updated(
    model: "TopicModel",
    documents: Documents | None,
    sketch: CorpusSketch | None,
    settings: UpdateSettings,
) -> "TopicModel":
    if documents is None and sketch is None:
        raise InputError("There is nothing to update with. Give documents, or --sketch.")
    state, remember = State.of(model), settings.remember
    with timing() as seconds:
        new = leave_out_seen_rows(state, documents, sketch, remember)
        with taken_in(state, new.documents, sketch, remember, new.sample) as intake:
            _note_inputs(state, intake.fingerprints, remember)
            with single_threaded_blas(), stage("update", "Updating the topics"):
                found = _move(state, intake, settings)
    _forget_words(state)
    state.prune_tokenizer()
    ids = {topic.id for topic in state.topics if not topic.is_dropped}
    census, born = intake.corpus.census, sorted(ids - set(model.topic_ids.tolist()))
    state.history = replace(state.history, born=[*state.history.born, born][-_YOUNG:])
    state.facts |= {
        "documents": round(intake.documents + remember * model.summary.get("documents", 0)),
        "skipped_documents": census.skipped,
        "duplicate_documents": census.duplicates,
        "near_duplicate_documents": intake.near_duplicates,
        "seen_documents": new.repeats,
        "tokens": round(sum(topic.size for topic in state.topics)),
        "updated_documents": intake.documents,
        "new_words": len(set(state.words) - set(model.vocabulary)),
        "new_topic_ids": [number for number in born if number >= model._next_topic_id],
        "returned_topic_ids": [number for number in born if number < model._next_topic_id],
        "vanished_topic_ids": sorted(set(model.topic_ids.tolist()) - ids),
        "seconds": seconds,
        "warnings": [str(warning) for warning in found],
    }
    for warning in found:
        warnings.warn(warning, stacklevel=3)
    return state.model()


def knowing(model: "TopicModel", others: "list[TopicModel]") -> "TopicModel":
    """A copy that takes the further topics of `others` for retired ones of its own."""
    retired, first = dict(model._history.retired), model._next_topic_id
    for other in others:
        for number, words in zip(other.topic_ids.tolist(), other._topic_word, strict=True):
            if number >= model._next_topic_id:
                retired.setdefault(number, profile(words, other.vocabulary))
        first = max(first, other._next_topic_id)
    history = replace(model._history, retired=list(retired.items()))
    return model._with(_history=history, _next_topic_id=first)


def _note_inputs(state: State, fingerprints: list[str], remember: float) -> None:
    inputs = {mark: weight * remember for mark, weight in state.history.inputs.items()}
    inputs = {mark: weight for mark, weight in inputs.items() if weight >= FORGOTTEN}
    if not inputs.keys().isdisjoint(fingerprints):
        raise InputError(ALREADY_SEEN)
    state.history = replace(state.history, inputs=inputs | dict.fromkeys(fingerprints, 1.0))


def _move(state: State, intake: Intake, settings: UpdateSettings) -> list[TopicWarning]:
    corpus, remember, before = intake.corpus, settings.remember, state.table
    total = corpus.census.tokens if intake.tokens is None else intake.tokens.sum()
    if "tokens" not in state.source.summary and state.source._counts is None:
        before *= total / before.sum()  # topics from elsewhere weigh as much as the input
    refiner = Refiner(corpus, intake.weighting, None, (), longest=state.source._longest)
    sizes = topic_sums(before).clip(1e-9)
    faded = _FADED * (remember * sizes.sum() + total) / (state.history.first_k or 1)

    def swept(table: Table) -> tuple[Pass, Table]:
        """The input's counts, with each word's true tokens if the pass read only a sample."""
        done = refiner.sweep(table)
        counts = done.counts
        if intake.tokens is not None:
            unread = word_sums(counts) <= 0
            shares = counts + scaled(with_unknown(table, 1e-9 * unread), unread)
            counts = scaled(shares, intake.tokens / word_sums(shares).clip(1e-9))
        # A word's tokens from before it entered are dealt as those of now are.
        return done, scaled(counts, 1 + intake.earlier / word_sums(counts).clip(1e-9))

    # A new word is in every topic alike at first. No topic starts smaller than a faded one, or
    # another subject would take it over.
    start = before * np.float32(remember or total / sizes.sum())
    done, today = swept(with_unknown(start, 0.1 * (word_sums(before) == 0)))
    memory = before * np.float32(remember)
    guide = scaled(before, by_topic=np.maximum(remember, (faded / sizes).clip(max=1)))
    births = _births(state, intake, before, today, settings)
    if births:
        born = np.column_stack(births)
        memory, guide = (side_by_side([each, 0 * born]) for each in (memory, guide))
        left = 1 - born.sum(axis=1) / word_sums(today).clip(1e-9)
        today = side_by_side([scaled(today, left.clip(0.02, 1)), born])
    news = total / (total + remember * sizes.sum())
    for _ in range(int(np.clip(10 * news, 1 + 2 * bool(births), 6))):
        done, today = swept(guide + today)

    old, table = list(state.topics), columns(memory + today)
    now = correlations_of(done.pairs / max(done.pairs.sum(), 1e-30))
    rows = np.array([topic.row for topic in old] + [-1] * len(births))
    known = sp.diags(1.0 * (rows >= 0))
    change = known @ (state.correlations_among(rows) - now) @ known
    state.correlations = strongest(now + (1 - news) * change)
    state.topics = [
        replace(topic, cells=table[t], probabilities=None, row=t) for t, topic in enumerate(old)
    ]
    state.topics += [Topic(UNBORN, table[t], 0, row=t) for t in range(len(old), len(table))]
    share_now = topic_sums(today) / today.sum() * (state.history.first_k or 1)
    found = settle(state, before, guide + today, faded, share_now < 2 * _FADED, settings)
    _share_out_alpha(state, old)
    state.facts["refine_passes"] = refiner.passes
    return found


def _births(
    state: State, intake: Intake, before: Table, today: Table, settings: UpdateSettings
) -> list[np.ndarray]:
    if settings.new_topics == 0:
        return []
    census = intake.corpus.census
    sample = intake.corpus.collect((0, min(1, _SAMPLE_TOKENS / census.tokens)))
    scale = np.float32(today.sum() / sample.sum())
    recent = {number for ids in state.history.born for number in ids}
    young = [t for t, topic in enumerate(state.topics) if topic.id in recent]
    found = new_subjects(sample, before, intake.expected, young)
    most = range(settings.new_topics or max(_MOST_NEW, before.shape[1] // 10))
    return [subject * scale for subject, _ in zip(found, most, strict=False)]


def _share_out_alpha(state: State, old: list[Topic]) -> None:
    """Its sum stays, and follows the topics' sizes as in a fit. One value for all stays so."""
    alphas, sizes = np.array([t.alpha for t in old]), np.array([t.size for t in state.topics])
    shares = 0.999 * sizes / sizes.sum() + 0.001 / len(sizes)
    values = np.full(len(sizes), alphas[0]) if np.ptp(alphas) == 0 else alphas.sum() * shares
    state.topics = [replace(t, alpha=float(a)) for t, a in zip(state.topics, values, strict=True)]


def _forget_words(state: State) -> None:
    if state.history.is_fixed:
        return
    tokens = word_sums(state.table)
    most = max(state.source.settings.get("vocab_size") or 0, DEFAULT_SIZE)
    least = max(_FADED_WORD, np.sort(tokens)[-most] if len(tokens) > most else 0)
    was_empty = np.pad(
        ~state.source._topic_word.any(axis=0), (0, len(tokens) - len(state.source.vocabulary))
    )
    state.keep_words((tokens >= least) | was_empty)
