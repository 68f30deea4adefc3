"""From tagged rows to k topics, of which each belongs to a category or to none.

1. A classifier learns from the tags, and its opinion guides passes with a topic for each category.
2. Small clusters that should have had tagged rows, and have none, lie outside the taxonomy.
3. The categories and the outside are split where that gains most, until there are k parts.
4. More passes settle all topics together, still under the classifier's opinion.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_anchor.topics.tables import make_selection
from spark_anchor.train.study import Draft, Hints, Study
from spark_anchor.train.teaching.classifier import predict_categories
from spark_anchor.train.teaching.clusters import bisect_groups, cluster_vectors
from spark_anchor.tuning import teaching as tuning
from spark_anchor.tuning.teaching import Balance

NO_CATEGORY = -1
_RULED_OUT = -1e4  # the hint for a tagged row in another category's topic


class Sorting(NamedTuple):
    """Topics with their owners."""

    draft: Draft
    owners: np.ndarray  # each topic's category, or NO_CATEGORY


@dataclass(frozen=True)
class Sorter:
    """Sorts one sample under any tags, so that some can be held out."""

    study: Study  # Its documents have vectors, from an encoder or from their own words.
    balance: Balance  # of the passes that the tags guide. The study's own is for the clusters.
    features: np.ndarray | sp.csr_matrix  # what the classifier sees of each document
    is_random: np.ndarray  # Other documents are there only for their tag or their embedding.
    categories: int
    k: int
    small_clusters: int
    seed: int

    def sort(self, tags: np.ndarray) -> Sorting:
        """Return k topics. A document's tag is its category's number, or NO_CATEGORY."""
        study = replace(self.study, balance=self.balance)
        opinions = predict_categories(self.features, tags, self.categories)
        owners = np.arange(self.categories)
        hints = _make_hints(opinions, tags, owners, np.zeros(len(tags), bool))
        draft = study.run(study.gather(np.exp(opinions)), tuning.SORTING_PASSES, hints)
        if self.k == self.categories:
            return Sorting(draft, owners)

        found = study.find_topics(draft, hints)
        chances = np.exp(opinions)
        verdicts = [
            _weigh_outside(each, tags, found, chances, self.is_random) for each in self._clusterings
        ]
        is_outside = (np.mean(verdicts, axis=0) > 0) & (tags < 0)
        found[is_outside] = NO_CATEGORY
        members, owners = self._divide(found)
        hints = _make_hints(opinions, tags, owners, is_outside)
        return Sorting(study.run(study.gather(members), tuning.SORTING_PASSES, hints), owners)

    @cached_property
    def _clusterings(self) -> list[sp.csr_matrix]:
        """Documents x small clusters, which owe nothing to the tags. One alone would be erratic."""
        random = np.random.default_rng(self.seed)
        clusterings = []
        for _ in range(tuning.CLUSTERINGS):
            members = cluster_vectors(self.study.vectors, self.small_clusters, random)
            draft = self.study.run(self.study.gather(members), tuning.CLUSTER_PASSES)
            clusterings.append(make_selection(self.study.find_topics(draft), draft.k))
        return clusterings

    def _divide(self, found: np.ndarray) -> tuple[sp.csr_matrix, np.ndarray]:
        """Make k parts of the categories and the outside. Returns their members and owners."""
        owners = list(range(self.categories))
        if (found == NO_CATEGORY).any():
            owners.append(NO_CATEGORY)
        groups = [np.flatnonzero(found == owner) for owner in owners]
        priorities = [tuning.OUTSIDE_PRIORITY if owner == NO_CATEGORY else 1 for owner in owners]
        random = np.random.default_rng(self.seed)
        parts = bisect_groups(self.study.vectors, groups, priorities, self.k, random)
        topics = np.full(len(found), -1)
        for topic, part in enumerate(parts):
            topics[part.rows] = topic
        return make_selection(topics, self.k), np.array([owners[part.group] for part in parts])


def _weigh_outside(
    members: sp.csr_matrix,
    tags: np.ndarray,
    found: np.ndarray,
    chances: np.ndarray,
    is_random: np.ndarray,
) -> np.ndarray:
    """Return, for each document, the log odds that its small cluster is outside the taxonomy.

    Inside, a cluster's tagged rows are Poisson, at the rates of the categories `found` for its
    documents. Outside, they are a fraction of that, and the classifier has no firm opinion.
    """
    is_tagged = tags >= 0
    tagged = np.bincount(tags[is_tagged], minlength=chances.shape[1])
    rates = tagged / np.bincount(found[is_random], minlength=len(tagged)).clip(1)
    expected = members.T @ (rates[found] * is_random)
    observed = members.T @ is_tagged

    sizes = (members.T @ ~is_tagged).clip(1)
    opinions = members.T @ (chances * ~is_tagged[:, None]) / sizes[:, None]
    firmness = (opinions - tagged / tagged.sum()).max(axis=1)
    usual = max(np.average(firmness, weights=observed), 1e-6)

    log_odds = tuning.OUTSIDE_LOG_ODDS + tuning.DOUBT_WEIGHT * (1 - firmness / usual)
    log_odds += observed * np.log(tuning.STRAY_TAGS) + (1 - tuning.STRAY_TAGS) * expected
    return members @ log_odds.clip(-tuning.MOST_VERDICT, tuning.MOST_VERDICT)


def _make_hints(
    opinions: np.ndarray, tags: np.ndarray, owners: np.ndarray, is_outside: np.ndarray
) -> Hints:
    """Return hints that hold tagged rows to their category, and give the rest the opinions."""
    is_free = owners == NO_CATEGORY

    def hint(rows: slice) -> np.ndarray:
        relative = opinions[rows] - opinions[rows].max(axis=1, keepdims=True)
        hints = tuning.OPINION_WEIGHT * relative[:, owners]
        hints[:, is_free] = np.where(is_outside[rows, None], 1, -1) * tuning.OUTSIDE_HINT
        is_ruled_out = (tags[rows, None] >= 0) & (tags[rows, None] != owners)
        hints[is_ruled_out] = _RULED_OUT
        return hints

    return hint
