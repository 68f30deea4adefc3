"""A model of topics that another tool has found."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from spark_anchor.corpus.vectors import check_vocabulary
from spark_anchor.errors import InputError
from spark_anchor.infer.solver import alpha_per_topic
from spark_anchor.settings.base import checked
from spark_anchor.settings.inference import concentration
from spark_anchor.text.learning import teach_vocabulary
from spark_anchor.text.reader import Reader
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.topics.document_model import MIXTURES
from spark_anchor.topics.history import History
from spark_anchor.topics.model import AnyModel, Model
from spark_anchor.topics.probabilities import DenseProbabilities
from spark_anchor.topics.tables import DenseTable, to_array
from spark_anchor.topics.topics import Topics
from spark_anchor.tuning.update import NOMINAL_TOKENS


def import_topics(
    topic_word: ArrayLike, vocabulary: Iterable[str] | None, alpha: ArrayLike
) -> Model:
    """Return a model whose probabilities are the given weights, and whose prevalence is alpha's."""
    weights = _check_weights(topic_word)
    k, size = weights.shape
    words = check_vocabulary(vocabulary, size)
    prior = alpha_per_topic(checked("alpha", concentration, alpha), k)
    probabilities = np.asfortranarray(weights / weights.sum(axis=1, keepdims=True))
    prevalence = prior / prior.sum()
    topics = Topics(
        counts=DenseTable((probabilities.T * prevalence * NOMINAL_TOKENS).astype(np.float32)),
        document_model=MIXTURES,
        alpha=prior,
        correlations=DenseTable(np.eye(k)),
        ids=np.arange(k),
        next_id=k,
        names=[None] * k,
        anchors=[None] * k,
        categories=[None] * k,
        pinned_probabilities=DenseProbabilities(probabilities),
        pinned_prevalence=prevalence,
    )
    reader = Reader(teach_vocabulary(Tokenizer(from_text=False), words), words)
    return Model(reader=reader, topics=topics, history=History(first_k=k, is_fixed=True))


def name_words(model: AnyModel, words: Iterable[str]) -> AnyModel:
    """Return a model of counts in which the columns have other names."""
    vocabulary = check_vocabulary(words, len(model.vocabulary))
    new_names = dict(zip(model.vocabulary, vocabulary, strict=True))
    anchors = [anchor and new_names.get(anchor) for anchor in model.anchors]
    reader = Reader(model.reader.tokenizer, vocabulary)
    return replace(model, reader=reader, topics=replace(model.topics, anchors=anchors))


def _check_weights(topic_word: ArrayLike) -> np.ndarray:
    expected = "topic_word must be a k x words matrix of finite weights of at least 0"
    try:
        weights = np.array(to_array(topic_word), float)
    except (TypeError, ValueError):
        raise InputError(f"{expected}. For MLlib, pass topicsMatrix().toArray().T.") from None
    if weights.ndim != 2 or weights.size == 0:
        raise InputError(f"{expected}, but its shape is {weights.shape}.")
    is_wrong = ~(np.isfinite(weights) & (weights >= 0)).all(axis=1) | ~weights.any(axis=1)
    if is_wrong.any():
        raise InputError(
            f"{expected}, but topic {is_wrong.argmax()} has a negative or missing one, or only "
            "zeros. If these are logarithms, take their exponential."
        )
    return weights
