"""The edits that read documents. Each leaves the other topics' words, ids and names alone."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.documents import Documents
from spark_anchor.errors import InputError
from spark_anchor.infer.attribution import Attribution
from spark_anchor.runtime.progress import stage
from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.settings.base import checked, whole
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.text.lookup import require_words
from spark_anchor.text.reader import Reader
from spark_anchor.topics.anchors import refresh_anchors
from spark_anchor.topics.captioning import forget_captions
from spark_anchor.topics.edits import check_words, keep_words
from spark_anchor.topics.flagging import flag_junk
from spark_anchor.topics.history import Edit
from spark_anchor.topics.model import AnyModel, Model, add_captions, derive_model
from spark_anchor.topics.naming import check_name, check_topic_number
from spark_anchor.train.intake import Intake, take_in
from spark_anchor.train.learning import learn_topics
from spark_anchor.train.passes import Constraints, Trainer
from spark_anchor.train.schedules import plan_passes
from spark_anchor.train.training_set import TrainingSet
from spark_anchor.tuning import update as tuning
from spark_anchor.tuning.answers import TRACE_TOKENS

_LEAST_SHARE = 1e-6  # It keeps a prior, or a word's share, above zero.


def split_topic(model: AnyModel, topic: int, documents: Documents, parts: int) -> AnyModel:
    """Fit a topic's own tokens, and let the parts share out what the topic remembered."""
    topic = check_topic_number(topic, model.k)
    parts = checked("parts", whole(2, 1000), parts)
    with take_in(model, documents) as intake:
        attribution = Attribution(intake.topics, [topic])
        with intake.corpus.map(attribution, intake.word_keys) as own:
            joint = _fit_parts(model, topic, own, intake.reader, parts)[: len(model.vocabulary)]

    old = model.topics
    whole_counts = old.counts.get_topic(topic)
    sizes = joint.sum(axis=0)
    shares = joint + _LEAST_SHARE * joint.mean() * sizes / sizes.sum()  # p(part | word)
    shares /= shares.sum(axis=1, keepdims=True)
    shares = shares[:, np.argsort(-(whole_counts @ shares), kind="stable")]
    counts = whole_counts[:, None] * shares
    alpha = old.alpha[topic] * (counts.sum(axis=0) / whole_counts.sum()).clip(_LEAST_SHARE)
    probabilities = old.probabilities.get_topic(topic) * shares.T
    probabilities /= probabilities.sum(axis=1, keepdims=True)

    # The largest part takes the topic's place, id and name, and the others follow all topics.
    order = np.r_[np.arange(old.k), np.arange(old.k + 1, old.k + parts)]
    order[topic] = old.k
    topics = replace(
        old.append(counts, alpha, probabilities, like=topic).select(order),
        ids=np.r_[old.ids, old.next_id + np.arange(parts - 1)],
        next_id=old.next_id + parts - 1,
        names=old.names + [None] * (parts - 1),
    )
    is_part = order >= old.k
    topics = replace(topics, counts=topics.counts.drop_traces(TRACE_TOKENS))
    topics = refresh_anchors(topics, model.vocabulary, changed=is_part)
    topics = flag_junk(topics, model.reader, [topic])  # The other parts are new, and judged so.
    history = model.history.record(Edit(edit="split", topic_ids=topics.ids[is_part].tolist()))
    captions = forget_captions(model.captions, [old.ids[topic]])
    split = derive_model(model, topics, history, model.reader, captions)
    return add_captions(split, intake.sampled_texts)


def add_topic(
    model: AnyModel, words: str | Iterable[str], documents: Documents, name: str | None
) -> AnyModel:
    """Learn one more topic from the documents that hold a seed word."""
    words = check_words(words)
    name = None if name is None else check_name(name, model.k)
    if name and name in model.topics.names:
        number = model.topics.names.index(name)
        raise InputError(f"Topic {number} is named {name!r}. Choose another name.")
    with take_in(_prepare_for_seeds(model, words), documents) as intake, single_threaded_blas():
        seeds = require_words(intake.reader, words)
        tokens = intake.corpus.count_words().tokens
        if not tokens[seeds].any():
            raise InputError(
                f"None of the documents holds {' or '.join(words)}. Give documents on the subject."
            )
        own = _learn_seeded_topic(intake, np.unique(seeds), tokens, len(model.vocabulary))

    # The documents may be a sample of the corpus, or only those on the subject. If they are
    # fewer than the model remembers, the topic's size is a compromise between the two.
    every = intake.topics.restore_dropped()
    ratio = tokens.sum() / every.counts.sum()
    counts = own / ratio * min(1.0, ratio**0.5)
    counts[counts <= TRACE_TOKENS] = 0
    alpha = every.alpha.sum() * max(counts.sum() / every.counts.sum(), _LEAST_SHARE)
    probabilities = counts / counts.sum(dtype=float)
    topics = intake.topics.append(counts[:, None], np.array([alpha]), probabilities[None])
    topics = replace(
        topics,
        names=[*model.topics.names, name],
        anchors=[*model.anchors, intake.reader.vocabulary[seeds[0]]],
    )
    is_kept = 2 * own > tokens  # A new word enters only if it is mostly the new topic's.
    is_kept[: len(model.vocabulary)] = True
    is_kept[seeds] = True
    topics, vocabulary = keep_words(topics, intake.reader.vocabulary, is_kept, is_fixed=False)
    history = model.history.record(
        Edit(edit="add", topic_ids=[int(topics.ids[-1])], words=[*words])
    )
    reader = Reader.for_vocabulary(intake.reader.tokenizer, vocabulary, history.dropped_words)
    return add_captions(derive_model(model, topics, history, reader), intake.sampled_texts)


def _fit_parts(model: Model, topic: int, corpus: Corpus, reader: Reader, parts: int) -> np.ndarray:
    """Return p(word, part) for the corpus of one topic's tokens."""
    if corpus.census.documents < tuning.FEWEST_DOCUMENTS_PER_PART * parts:
        raise InputError(
            f"Only {corpus.census.documents:,} of the documents are about topic {topic}, which "
            f"is too few for {parts} parts. Give more documents, or fewer parts."
        )
    # The corpus has only one topic's tokens, so its lengths no longer tell which texts were short.
    settings = FitSettings(
        k=parts,
        seed=model.settings.get("seed", 0),
        topics_per_document="one" if model.topics.document_model.uses_one_topic else "several",
    )
    topics = learn_topics(TrainingSet.sketch(corpus, reader, settings), settings).topics
    return topics.document_model.estimate_joint(topics.counts).to_dense()


def _prepare_for_seeds(model: Model, words: tuple[str, ...]) -> Model:
    """Pin the topics, and let a seed of several words become a phrase."""
    tokenizer = model.reader.tokenizer
    phrases = [word for word in words if " " in word and word.replace(" ", "").isalnum()]
    tokenizer = replace(tokenizer, own_phrases=(*tokenizer.own_phrases, *phrases))
    return replace(model, reader=Reader(tokenizer, model.vocabulary), topics=model.topics.pin())


def _learn_seeded_topic(
    intake: Intake, seeds: np.ndarray, tokens: np.ndarray, old_words: int
) -> np.ndarray:
    """Return the new topic's tokens, from passes in which only it moves."""
    # It starts as a small copy of the input, with all the tokens of its seeds.
    own = tokens * (tokens[seeds].sum() / tokens.sum())
    own[seeds] += tokens[seeds]
    others = intake.topics.restore_dropped().counts
    others = others * (tokens.sum() / others.sum())
    others = others.spread(
        np.where(np.arange(len(tokens)) < old_words, 0, tuning.NEW_WORD_SHARE * tokens)
    )
    kept_shares = np.ones(len(tokens))
    kept_shares[seeds] = tuning.RIVAL_SEED_SHARE
    others = others.scale(by_word=kept_shares)

    start = others.convert(own[:, None]).append(others.values)  # A seeded topic comes first.
    is_new = np.arange(start.k) == 0
    constraints = Constraints([seeds], fixed_counts=start.scale(by_topic=~is_new), is_moving=is_new)
    trainer = Trainer(intake.corpus, intake.weighting, intake.topics.document_model)
    with stage("add", "Learning the topic"):
        return trainer.run(start, plan_passes(tuning.ADDING_PASSES), constraints).counts.get_topic(
            0
        )
