"""Order a topic's words, and a word's topics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from spark_anchor.errors import InputError
from spark_anchor.settings.ranking import RankSettings
from spark_anchor.text.languages import find_language_code
from spark_anchor.topics.probabilities import Probabilities
from spark_anchor.topics.topics import Topics

_RELEVANCE_WEIGHT = 0.6  # Sievert and Shirley's choice
_FREX_WEIGHT = 0.5
_FREX_CORE = 0.9  # of a topic's probability
_FEW_CONTENDERS = 256  # To sort so few words is quicker than to select among them.


def find_likeliest_words(topics: Topics, top: int) -> list[np.ndarray]:
    """Return each topic's likeliest words, first to last."""
    return rank_words(topics, RankSettings(top=top))


def rank_words(topics: Topics, settings: RankSettings) -> list[np.ndarray]:
    """Return each topic's best words, first to last. Impossible words come after all others."""
    if settings.language:
        own = restrict_to_language(topics, settings.language)
        return rank_words(own, replace(settings, language=None))
    probabilities = topics.probabilities
    top = min(settings.top, probabilities.shape[1])
    if settings.rank == "relevance":
        weight = _RELEVANCE_WEIGHT if settings.weight is None else settings.weight
        return [only for (only,) in rank_by_relevance(topics, [weight], top)]
    contenders = _list_contenders(probabilities, top)
    if settings.rank == "probability":
        return [words[_find_largest(chances, top)] for words, chances in contenders]
    weight = _FREX_WEIGHT if settings.weight is None else settings.weight
    totals = np.maximum(probabilities.sum_words(), 1e-300)
    return [
        words[_find_largest(_score_frex(chances, chances / totals[words], weight), top)]
        for words, chances in contenders
    ]


def rank_by_relevance(topics: Topics, weights: Sequence[float], top: int) -> list[list[np.ndarray]]:
    """Return, for each topic, its most relevant words at each of the weights."""
    # Sievert and Shirley (2014): w log p(word | topic) + (1 - w) log lift, in the same order.
    overall = np.maximum(topics.probabilities.mix(topics.prevalence), 1e-300)
    top = min(top, len(overall))
    dampings = np.array([overall ** (1 - weight) for weight in weights])
    rankings = []
    for words, chances in _list_contenders(topics.probabilities, top):
        scores = chances / dampings[:, words]
        if len(words) <= _FEW_CONTENDERS:
            rankings.append(list(words[np.argsort(-scores, kind="stable")[:, :top]]))
        else:
            rankings.append([words[_find_largest(row, top)] for row in scores])
    return rankings


def share_out_words(topics: Topics, words: np.ndarray | list[int]) -> np.ndarray:
    """Return p(topic | word) as words x topics. A word that no topic produces gets p(topic)."""
    joint = topics.probabilities.get_words(words).T * topics.prevalence
    joint[~joint.any(axis=1)] = topics.prevalence
    return joint / joint.sum(axis=1, keepdims=True)


def restrict_to_language(topics: Topics, name: str) -> Topics:
    """Return the topics with only one language's share of each word."""
    languages = topics.vectors.languages if topics.vectors else None
    if not languages:
        raise InputError(
            "The model does not tell languages apart. Leave out --language, or fit text of several "
            "languages with a multilingual --encoder."
        )
    code = find_language_code(name)
    if code not in languages.codes:
        known = ", ".join(languages.codes)
        raise InputError(f"The model has no words of {name!r}. Give one of {known}.")
    counts = topics.counts.scale(by_word=languages.shares[:, languages.codes.index(code)])
    return replace(topics, counts=counts, dropped=None, pinned_probabilities=None)


def _list_contenders(
    probabilities: Probabilities, top: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, for each topic, the words that may be its best and their probabilities."""
    for topic in range(probabilities.shape[0]):
        words = probabilities.find_contenders(topic, top)
        yield words, probabilities.get_topic(topic)[words]


def _score_frex(chances: np.ndarray, exclusivity: np.ndarray, weight: float) -> np.ndarray:
    """Return the harmonic mean of a word's ranks in probability and exclusivity (Bischof 2012).

    Ranks are taken among the words that make up most of the topic. Over a whole large vocabulary,
    every word that matters would be at the top of both.
    """
    from scipy.stats import rankdata  # It takes half a second to import.

    descending = np.sort(chances)[::-1]
    last = min(int(np.searchsorted(np.cumsum(descending), _FREX_CORE)), len(chances) - 1)
    is_core = chances >= descending[last]
    scores = chances - 1  # The other words follow, by probability.
    frequent = rankdata(chances[is_core])
    exclusive = rankdata(exclusivity[is_core])
    scores[is_core] = 1 / (weight / frequent + (1 - weight) / exclusive)
    return scores


def _find_largest(scores: np.ndarray, count: int) -> np.ndarray:
    best = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return best[np.argsort(-scores[best], kind="stable")[:count]]
