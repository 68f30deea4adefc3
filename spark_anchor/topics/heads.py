"""The head of a topic: its likeliest terms, with how well each would do in a name."""

import re
from typing import NamedTuple

import numpy as np

from spark_anchor.text.folding import fold
from spark_anchor.topics.ranking import find_likeliest_words
from spark_anchor.topics.topics import Topics
from spark_anchor.tuning import naming as tuning

_SHORTHAND = re.compile("[b-df-hj-np-tv-xz]{2,4}")


class Head(NamedTuple):
    """A topic's likeliest terms, first to last."""

    columns: np.ndarray
    terms: list[str]
    chances: np.ndarray  # p(term | topic)
    shares: np.ndarray  # p(topic | term)

    def take_first(self, count: int) -> "Head":
        """Return the head with only its first terms."""
        return Head(
            self.columns[:count], self.terms[:count], self.chances[:count], self.shares[:count]
        )

    @property
    def scores(self) -> np.ndarray:
        """Each term's score, which is high if it is likely in the topic and rare outside it."""
        return self.chances * self.shares**tuning.EXCLUSIVITY

    @property
    def legibility(self) -> np.ndarray:
        """A factor for each term's score, which is below 1 for shorthand such as "mln"."""
        is_shorthand = [_SHORTHAND.fullmatch(term) is not None for term in self.terms]
        return np.where(is_shorthand, tuning.SHORTHAND_PENALTY, 1)


def list_heads(topics: Topics, vocabulary: list[str]) -> list[Head]:
    """Return the head of each topic."""
    overall = np.maximum(topics.probabilities.mix(topics.prevalence), 1e-300)
    heads = []
    for topic, columns in enumerate(find_likeliest_words(topics, tuning.HEAD_TERMS)):
        chances = topics.probabilities.get_topic(topic, columns)
        shares = chances * topics.prevalence[topic] / overall[columns]
        heads.append(Head(columns, [vocabulary[word] for word in columns], chances, shares))
    return heads


def are_akin(term: str, others: list[str], letters: int = tuning.STEM_LETTERS) -> bool:
    """Say whether a term would repeat a word of the others, judged by its first letters."""
    return not _find_stems([term], letters).isdisjoint(_find_stems(others, letters))


def _find_stems(terms: list[str], letters: int) -> set[str]:
    return {word[:letters] for term in terms for word in fold(term).replace("-", " ").split()}
