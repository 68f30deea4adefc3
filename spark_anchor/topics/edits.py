"""Correct a model's topics. Each edit leaves the other topics' words, ids and names as they are."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from spark_anchor.corpus.counts import Corpus, word_totals
from spark_anchor.corpus.documents import Documents
from spark_anchor.errors import InputError
from spark_anchor.infer.tables import column, dense, scaled, side_by_side
from spark_anchor.learn.fit import learned
from spark_anchor.learn.plan import held_out_share
from spark_anchor.learn.refine import Refiner, with_unknown
from spark_anchor.learn.start import AnchorFinder
from spark_anchor.model.attribution import Attribution
from spark_anchor.model.intake import taken_in
from spark_anchor.model.naming import checked_name, topic_number, word_indices
from spark_anchor.model.state import UNBORN, State, Topic
from spark_anchor.runtime.progress import stage
from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.settings.base import checked, strings, whole
from spark_anchor.settings.fitting import FitSettings

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel

_FEWEST_DOCUMENTS = 5  # for each part of a split
_ADDING_PASSES = 5


def merged(model: "TopicModel", topics: Any) -> "TopicModel":
    state, numbers = State.of(model), _numbers(model, topics)
    if len(numbers) < 2:
        raise InputError("A merge needs two or more different topics, as in 3,7.")
    parts = [state.topics[number] for number in numbers]
    words = [model._topic_word[number] for number in numbers]
    state.topics[numbers[0]] = replace(
        parts[0],
        cells=np.sum([part.counts for part in parts], axis=0),
        alpha=sum(part.alpha for part in parts),
        probabilities=np.average(words, 0, model.prevalence[numbers]),
        name=next((part.name for part in parts if part.name), None),
        row=max(parts, key=lambda part: part.size).row,
    )
    state.topics = [each for t, each in enumerate(state.topics) if t not in numbers[1:]]
    state.record("merge", topic_ids=[part.id for part in parts])
    return state.model()


def without_topics(model: "TopicModel", topics: Any) -> "TopicModel":
    state, numbers = State.of(model), _numbers(model, topics)
    if not 0 < len(numbers) < model.k:
        raise InputError(f"Drop at least one topic, and fewer than all {model.k}.")
    for number in numbers:
        state.topics[number] = replace(state.topics[number], is_dropped=True)
    state.record("drop", topic_ids=[state.topics[number].id for number in numbers])
    return state.model()


def without_words(model: "TopicModel", words: Any) -> "TopicModel":
    state = State.of(model)
    indices = word_indices(model.vocabulary, _words(words), model._tokenizer)
    kept = ~np.isin(np.arange(len(state.words)), indices)
    if (emptied := np.flatnonzero(model._topic_word @ kept == 0)).size:
        raise InputError(f"Topic {emptied[0]} would have no word left. Drop the topic instead.")
    state.record("drop words", words=[state.words[word] for word in dict.fromkeys(indices)])
    state.keep_words(kept)
    return state.model()


def split(model: "TopicModel", topic: Any, documents: Documents, parts: Any) -> "TopicModel":
    """Fit the topic's own tokens. The parts then share out what the topic remembered."""
    number, parts = topic_number(topic, model.k), checked("parts", whole(2, 1000), parts)
    scratch = State.of(model)
    with taken_in(scratch, documents) as intake:
        attribution = Attribution(scratch.model(), [number])
        with intake.corpus.mapped(attribution, intake.keys) as own:
            joint = _fitted(own, scratch.words, parts, model, number)[: len(model.vocabulary)]
    state = State.of(model)
    whole_topic, sizes = state.topics[number], joint.sum(axis=0)
    shares = joint + 1e-6 * joint.mean() * sizes / sizes.sum()
    shares /= shares.sum(axis=1, keepdims=True)
    shares = shares[:, np.argsort(-(whole_topic.counts @ shares), kind="stable")]
    children: list[Topic] = []
    for share in shares.T:
        counts = (whole_topic.counts * share).astype(np.float32)
        alpha = whole_topic.alpha * max(counts.sum() / whole_topic.size, 1e-6)
        shown = model._topic_word[number] * share
        child = Topic(UNBORN, counts, alpha, shown / shown.sum(), "", row=whole_topic.row)
        children.append(replace(child, id=state.new_id() if children else whole_topic.id))
    state.topics[number] = replace(children[0], name=whole_topic.name)
    state.topics += children[1:]
    state.record("split", topic_ids=[child.id for child in children])
    return state.model()


def with_topic(model: "TopicModel", words: Any, documents: Documents, name: Any) -> "TopicModel":
    """Passes in which only the new topic moves. It learns from the documents that hold a seed."""
    state, words = State.of(model), _words(words)
    name = None if name is None else checked_name(name, model.k)
    if name and name in model._names:
        raise InputError(
            f"Topic {model._names.index(name)} is named {name!r}. Choose another name."
        )
    history, size = state.history, len(state.words)
    if terms := state.tokenizer.terms:  # a seed of several words may become a phrase
        phrases = [word for word in words if " " in word and word.replace(" ", "").isalnum()]
        state.tokenizer = state.tokenizer.with_terms(own_phrases=(*terms.own_phrases, *phrases))
    with taken_in(state, documents) as intake, single_threaded_blas():
        seeds = np.unique(word_indices(state.words, words, state.tokenizer))
        corpus, table = intake.corpus, state.table
        tokens = word_totals(corpus)[1]
        if not tokens[seeds].any():
            raise InputError(
                f"None of the documents holds {' or '.join(words)}. Give documents on the subject."
            )
        scale = np.float32(tokens.sum() / table.sum())
        words_of = np.arange(len(tokens))
        own, is_seed = tokens * (tokens[seeds].sum() / tokens.sum()), np.isin(words_of, seeds)
        own[seeds] += tokens[seeds]
        others = with_unknown(table * scale, 0.1 * tokens * (words_of >= size))
        others = scaled(others, np.where(is_seed, 0.1, 1))
        refiner = Refiner(corpus, intake.weighting, None, [seeds], longest=model._longest)
        with stage("add", "Learning the topic"):
            for _ in range(_ADDING_PASSES):
                own = column(refiner.sweep(side_by_side([own, others])).counts, 0)
    # The documents may be only those on the subject.
    counts = own / scale * min(1.0, float(scale) ** 0.5)
    alpha = sum(topic.alpha for topic in state.topics) * max(counts.sum() / table.sum(), 1e-6)
    anchor = state.words[word_indices(state.words, words[0], state.tokenizer)[0]]
    added = Topic(state.new_id(), counts, alpha, counts / counts.sum(dtype=float), anchor, name)
    state.topics.append(added)
    kept = (words_of < size) | is_seed | (2 * own > tokens)
    state.history = replace(history, is_fixed=False)  # only new words go, and none is known yet
    state.keep_words(kept)
    state.history = history
    state.prune_tokenizer()
    state.record("add", topic_ids=[added.id], words=list(words))
    return state.model()


def _fitted(
    corpus: Corpus, words: list[str], parts: int, model: "TopicModel", number: int
) -> np.ndarray:
    if corpus.census.documents < _FEWEST_DOCUMENTS * parts:
        raise InputError(
            f"Only {corpus.census.documents:,} of the documents are about topic {number}, which "
            f"is too few for {parts} parts. Give more documents, or fewer parts."
        )
    settings = FitSettings(
        k=parts,
        seed=model.settings.get("seed", 0),
        topics_per_document="one" if model._longest else "several",
    )
    with stage("sketch", "Sketching the topic's tokens"):
        share = held_out_share(corpus.census, 0.05)
        finder = AnchorFinder.sketching(corpus, words, settings, share)
    return dense(learned(finder, corpus, settings).joint)


def _numbers(model: "TopicModel", topics: Any) -> list[int]:
    given = topics if isinstance(topics, Iterable) and not isinstance(topics, str) else [topics]
    return list(dict.fromkeys(topic_number(topic, model.k) for topic in given))


def _words(words: Any) -> tuple[str, ...]:
    if not (listed := checked("words", strings, words)):
        raise InputError("There are no words. Give at least one.")
    return listed
