"""Cross-validate a way to learn categories: how often it is right, and what its odds are worth."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from spark_anchor.topics.categories import Calibration
from spark_anchor.topics.scorecard import Scorecard
from spark_anchor.tuning import teaching as tuning


class Predictions(NamedTuple):
    """The categories that some documents get."""

    categories: np.ndarray  # numbers, or -1 for none
    log_odds: np.ndarray


# It learns from the tags that are not -1, and predicts the documents with the given numbers.
Learner = Callable[[np.ndarray, np.ndarray], Predictions]


def cross_validate(
    learn: Learner, tags: np.ndarray, categories: list[str]
) -> tuple[Calibration, Scorecard]:
    """Return what a learner's odds are worth on tags that it has not seen, and its scorecard."""
    held_out = predict_held_out(learn, tags)
    truth = tags[tags >= 0]
    names = [*categories, None]
    scorecard = Scorecard()
    scorecard.add([names[tag] for tag in truth], [names[tag] for tag in held_out.categories])
    return calibrate(held_out, truth), scorecard


def predict_held_out(learn: Learner, tags: np.ndarray) -> Predictions:
    """Predict each tagged document from the folds that lack it. The documents are in random order.

    Each fold has its share of every category.
    """
    tagged = np.flatnonzero(tags >= 0)
    folds = np.empty(len(tagged), int)
    folds[np.argsort(tags[tagged], kind="stable")] = np.arange(len(tagged)) % tuning.FOLDS
    found = Predictions(np.empty(len(tagged), int), np.empty(len(tagged)))
    for fold in np.unique(folds):
        is_held = folds == fold
        shown = tags.copy()
        shown[tagged[is_held]] = -1
        found.categories[is_held], found.log_odds[is_held] = learn(shown, tagged[is_held])
    return found


def calibrate(predictions: Predictions, tags: np.ndarray) -> Calibration:
    """Fit Platt's scaling to the predictions that gave a category."""
    from scipy.optimize import minimize  # late, for a quick start

    is_given = predictions.categories >= 0
    log_odds = predictions.log_odds[is_given]
    is_right = (predictions.categories == tags)[is_given]
    # Platt's targets fall short of 0 and 1, so that a few right answers do not promise certainty.
    right = is_right.sum()
    targets = np.where(is_right, (right + 1) / (right + 2), 1 / (len(is_right) - right + 2))

    def measure_loss(values: np.ndarray) -> float:
        logits = values[0] * log_odds + values[1]
        loss = -(targets @ log_expit(logits) + (1 - targets) @ log_expit(-logits))
        return float(loss + tuning.CALIBRATION_PENALTY * values[1] ** 2)

    fitted = minimize(measure_loss, [0.5, 0], bounds=[(tuning.LEAST_SLOPE, 10), (None, None)])
    return Calibration(*(round(float(value), 4) for value in fitted.x))
