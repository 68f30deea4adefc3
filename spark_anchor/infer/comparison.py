"""Is a model clearly worse than another on the same documents?"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from spark_anchor.infer.evaluation import Evaluation
from spark_anchor.topics.model import AnyModel, Model


@dataclass(frozen=True)
class Comparison:
    """The outcome, and the figures behind it."""

    perplexity: float | None  # on the words that both models know, if there are any
    other_perplexity: float | None
    known_tokens: int
    other_known_tokens: int
    tolerance: float
    passed: bool


def compare_models(
    model: AnyModel,
    scores: Evaluation,
    other: AnyModel,
    score: Callable[[AnyModel], Evaluation],
    tolerance: float,
) -> Comparison:
    """Compare a model, whose `scores` are known, with another.

    A smaller vocabulary lowers perplexity by itself, so both are scored on their common words. That
    hides what a model does not know, so it must also know nearly as many of the tokens.
    """
    other_scores = score(other)
    known = scores.known_tokens
    other_known = other_scores.known_tokens
    own_words, other_words = _find_common_words(model, other)
    if not own_words.any():
        return Comparison(None, None, known, other_known, tolerance, known >= other_known)
    if not np.array_equal(own_words, _find_possible_words(model)):
        scores = score(_restrict(model, own_words))
    if not np.array_equal(other_words, _find_possible_words(other)):
        other_scores = score(_restrict(other, other_words))
    predicts_well = scores.perplexity <= (1 + tolerance + 1e-9) * other_scores.perplexity
    passed = predicts_well and known >= (1 - tolerance) * other_known
    return Comparison(
        scores.perplexity, other_scores.perplexity, known, other_known, tolerance, passed
    )


def _find_possible_words(model: Model) -> np.ndarray:
    return model.topics.probabilities.sum_words() > 0


def _find_common_words(model: Model, other: Model) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each model, which of its words both can produce, however each spells them."""
    found = [np.zeros(len(each.vocabulary), bool) for each in (model, other)]
    for side, (one, two) in enumerate([(model, other), (other, model)]):
        places = two.reader.tokenizer.locate(one.vocabulary, two.vocabulary)
        is_shared = (places >= 0) & _find_possible_words(one) & _find_possible_words(two)[places]
        found[side] |= is_shared
        found[1 - side][places[is_shared]] = True
    return found[0], found[1]


def _restrict(model: AnyModel, is_kept: np.ndarray) -> AnyModel:
    """Return a model that can produce only these words."""
    sources = np.where(is_kept, np.arange(len(is_kept)), -1)
    probabilities = model.topics.probabilities.take_words(sources)
    return replace(
        model, topics=replace(model.topics, pinned_probabilities=probabilities), finer=None
    )
