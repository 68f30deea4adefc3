"""Is a model clearly worse than another on the same documents?"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from spark_anchor.model.evaluation import Evaluation
from spark_anchor.model.topic_model import TopicModel


@dataclass(frozen=True)
class Comparison:
    perplexity: float | None  # on the words that both models know, if there are any
    other_perplexity: float | None
    known_tokens: int
    other_known_tokens: int
    tolerance: float
    passed: bool


def compare(
    model: TopicModel,
    scores: Evaluation,
    other: TopicModel,
    score: Callable[[TopicModel], Evaluation],
    tolerance: float,
) -> Comparison:
    """A smaller vocabulary lowers perplexity by itself, so both are scored on their common words.

    That hides what a model does not know, so it must also know nearly as many of the tokens.
    """
    others = score(other)
    known = scores.known_tokens, others.known_tokens
    own_words, other_words = _possible_words(model), _possible_words(other)
    common = own_words & other_words
    if not common:
        return Comparison(None, None, *known, tolerance, known[0] >= known[1])
    own = scores if own_words == common else score(_only(model, common))
    others = others if other_words == common else score(_only(other, common))
    passed = own.perplexity <= (1 + tolerance + 1e-9) * others.perplexity
    passed &= known[0] >= (1 - tolerance) * known[1]
    return Comparison(own.perplexity, others.perplexity, *known, tolerance, passed)


def _possible_words(model: TopicModel) -> set[str]:
    return {model.vocabulary[word] for word in np.flatnonzero(model.topic_word.any(axis=0))}


def _only(model: TopicModel, words: set[str]) -> TopicModel:
    kept = np.array([word in words for word in model.vocabulary])
    topic_word = (model.topic_word + 1e-30) * kept
    return replace(model, topic_word=topic_word / topic_word.sum(axis=1, keepdims=True))
