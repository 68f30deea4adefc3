"""Order a topic's words, and a word's topics."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from spark_anchor.infer.tables import SparseTopics
from spark_anchor.settings.ranking import RankSettings


def top_word_indices(
    topic_word: Any, prevalence: np.ndarray, settings: RankSettings
) -> list[np.ndarray]:
    """Each topic's best words, first to last. Words of probability zero come after all others."""
    top = min(settings.top, topic_word.shape[1])
    if settings.rank == "probability":
        return [words[_largest(topic, top)] for words, topic in _contenders(topic_word, top)]
    if settings.rank == "relevance":
        weight = 0.6 if settings.weight is None else settings.weight
        return [only for (only,) in relevance_rankings(topic_word, prevalence, [weight], top)]
    weight = 0.5 if settings.weight is None else settings.weight
    totals = np.maximum(topic_word.sum(axis=0), 1e-300)
    found = _contenders(topic_word, top)
    return [words[_largest(_frex(own, own / totals[words], weight), top)] for words, own in found]


def relevance_rankings(
    topic_word: Any, prevalence: np.ndarray, weights: Sequence[float], top: int
) -> list[list[np.ndarray]]:
    """For each topic, its best words at each of the weights."""
    # Sievert and Shirley (2014): w log p(word | topic) + (1 - w) log lift, in the same order.
    overall, top = np.maximum(prevalence @ topic_word, 1e-300), min(top, topic_word.shape[1])
    dampings = [overall ** (1 - weight) for weight in weights]
    return [
        [words[_largest(topic / damping[words], top)] for damping in dampings]
        for words, topic in _contenders(topic_word, top)
    ]


def _contenders(topic_word: Any, top: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each topic, the words that may be its best, and their probabilities."""
    every = np.arange(topic_word.shape[1])
    for topic in range(len(topic_word)):
        if isinstance(topic_word, SparseTopics):
            yield (words := topic_word.likeliest(topic, top)), topic_word[topic, words]
        else:
            yield every, np.ascontiguousarray(topic_word[topic])


def topics_given_words(topic_word: np.ndarray, prevalence: np.ndarray) -> np.ndarray:
    """(words, k): p(topic | word). A word that no topic produces gets p(topic)."""
    joint = topic_word.T * prevalence
    joint[~joint.any(axis=1)] = prevalence
    return joint / joint.sum(axis=1, keepdims=True)


def _frex(topic: np.ndarray, exclusivity: np.ndarray, weight: float) -> np.ndarray:
    """The harmonic mean of a word's quantiles in probability and exclusivity (Bischof 2012).

    Quantiles are taken among the words that make up 90% of the topic. Over a whole large
    vocabulary, every word that matters would be at the top of both.
    """
    descending = np.sort(topic)[::-1]
    floor = descending[min(int(np.searchsorted(np.cumsum(descending), 0.9)), len(topic) - 1)]
    core = topic >= floor
    scores = topic - 1  # the others follow, by probability
    frequent, exclusive = rankdata(topic[core]), rankdata(exclusivity[core])
    scores[core] = 1 / (weight / frequent + (1 - weight) / exclusive)
    return scores


def _largest(scores: np.ndarray, count: int) -> np.ndarray:
    best = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return best[np.argsort(-scores[best], kind="stable")[:count]]
