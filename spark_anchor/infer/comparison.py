"""Is a model clearly worse than another on the same documents?"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spark_anchor.infer.tables import SparseTopics, scaled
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
    own_words, other_words = _common_words(model, other)
    if not own_words.any():
        return Comparison(None, None, *known, tolerance, known[0] >= known[1])
    own = scores if _is_all(model, own_words) else score(_only(model, own_words))
    others = others if _is_all(other, other_words) else score(_only(other, other_words))
    passed = own.perplexity <= (1 + tolerance + 1e-9) * others.perplexity
    passed &= known[0] >= (1 - tolerance) * known[1]
    return Comparison(own.perplexity, others.perplexity, *known, tolerance, passed)


def _common_words(model: TopicModel, other: TopicModel) -> tuple[np.ndarray, np.ndarray]:
    """For each model, which of its words both can produce, however each spells them."""
    found = [np.zeros(len(one.vocabulary), bool) for one in (model, other)]
    for side, (one, two) in enumerate([(model, other), (other, model)]):
        places = two._tokenizer.places(one.vocabulary, two.vocabulary)
        shared = (places >= 0) & one._topic_word.any(axis=0) & two._topic_word.any(axis=0)[places]
        found[side] |= shared
        found[1 - side][places[shared]] = True
    return found[0], found[1]


def _is_all(model: TopicModel, kept: np.ndarray) -> bool:
    return np.array_equal(kept, model._topic_word.any(axis=0))


def _only(model: TopicModel, kept: np.ndarray) -> TopicModel:
    if isinstance(topics := model._topic_word, SparseTopics):
        scales = (1 / (topics @ kept)).astype(np.float32)
        floors = topics.word_floor * kept, topics.topic_floor * scales
        return model._with(topic_word=SparseTopics(scaled(topics.cells, kept, scales), *floors))
    topic_word = (topics + 1e-30) * kept
    return model._with(topic_word=topic_word / topic_word.sum(axis=1, keepdims=True), _finer=None)
