"""Give each word of a passage the topic in whose colour the page shows it."""

import numpy as np
import scipy.sparse as sp

from spark_anchor.infer.predictor import Predictor
from spark_anchor.runtime.threads import chunks
from spark_anchor.settings.fitting import DENSE_TOPICS
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.text.reader import Counts
from spark_anchor.topics.model import Model

_ASSIGN = InferenceSettings(inference="assign", solver="local", budget=20)
_TOPICS_OF_A_PASSAGE = 4
_PASSAGES_AT_ONCE = 256


def find_word_topics(predictor: Predictor, counts: sp.csr_matrix) -> list[dict[str, int]]:
    """Return the topic of each term of each passage.

    `assign` tries every topic for every word. With many topics that would be most of a report's
    cost, so there a word gets the likeliest of its passage's few largest topics.
    """
    if predictor.model.k <= DENSE_TOPICS:
        assigned = predictor.prepare(_ASSIGN).answer(Counts(counts, np.zeros(counts.shape[0])))
        return [
            {triple["word"]: triple["topic"] for triple in triples}
            for triples in assigned["wordTopics"].to_pylist()
        ]
    word_topics = []
    for rows in chunks(counts.shape[0], _PASSAGES_AT_ONCE):
        part = counts[rows]
        mixtures = predictor.mixture_solver(part).mixtures
        for words, mixture in zip(np.split(part.indices, part.indptr[1:-1]), mixtures, strict=True):
            word_topics.append(_choose_likeliest(predictor.model, words, mixture))
    return word_topics


def _choose_likeliest(model: Model, words: np.ndarray, mixture: np.ndarray) -> dict[str, int]:
    largest = np.argpartition(-mixture, _TOPICS_OF_A_PASSAGE)[:_TOPICS_OF_A_PASSAGE]
    probabilities = model.topics.probabilities
    joint = [mixture[topic] * probabilities.get_topic(topic, words) for topic in largest]
    topics = largest[np.argmax(joint, axis=0)]
    return {model.vocabulary[word]: int(topic) for word, topic in zip(words, topics, strict=True)}
