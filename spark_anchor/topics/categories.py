"""The user's own categories: their names, and how sure a document's category is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.packing import count_tokens
from spark_anchor.text.folding import fold
from spark_anchor.topics.one_topic import OneTopicScores
from spark_anchor.topics.tables import make_grouping
from spark_anchor.tuning.teaching import JUDGED_TOKENS

_MOST_LOG_ODDS = 25  # Beyond this, a larger margin says no more.


class Calibration(NamedTuple):
    """Platt's scaling, from a category's log odds to the chance that it is right."""

    slope: float = 1
    intercept: float = 0

    def apply(self, log_odds: np.ndarray) -> np.ndarray:
        """Return the chances."""
        return 0.5 + 0.5 * np.tanh((self.slope * log_odds + self.intercept) / 2)


class Choice(NamedTuple):
    """Each document's likeliest category, and its likeliest topic within that."""

    topics: np.ndarray
    log_odds: np.ndarray


def fold_category(tag: str) -> str:
    """Return what all the ways to write a tag have in common: no case, and no spaces."""
    return "".join(fold(tag).split())


def list_categories(owners: Sequence[str | None]) -> list[str]:
    """Return the distinct categories of some topics, in the order in which they first come."""
    return [name for name in dict.fromkeys(owners) if name is not None]


def group_by_category(owners: Sequence[str | None]) -> np.ndarray:
    """Return each topic's group: the number of its category, or after those one of its own."""
    numbers = {name: number for number, name in enumerate(list_categories(owners))}
    groups = np.array([-1 if name is None else numbers[name] for name in owners])
    groups[groups < 0] = len(numbers) + np.arange(np.count_nonzero(groups < 0))
    return groups


def choose_categories(scores: OneTopicScores, counts: sp.csr_matrix, groups: np.ndarray) -> Choice:
    """Sum the documents' posteriors over each of the topics' `groups`, and take the best.

    The counts are damped, and are of the terms and then any cues.
    """
    temperatures = (count_tokens(counts) / JUDGED_TOKENS).clip(1)
    posteriors = scores.compute_posteriors(counts, temperatures)
    sums = posteriors @ make_grouping(groups)
    best = sums.argmax(axis=1)
    topics = np.where(groups == best[:, None], posteriors, -1).argmax(axis=1)
    chances = sums[np.arange(len(best)), best].astype(np.float64)
    log_odds = np.log(chances.clip(1e-30)) - np.log((1 - chances).clip(1e-30))
    return Choice(topics, log_odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS))
