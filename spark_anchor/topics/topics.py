"""Topics: a table of counts, with the views that are derived from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_anchor.runtime.caching import PickledAsFields
from spark_anchor.topics.captions import Captions
from spark_anchor.topics.categories import Calibration
from spark_anchor.topics.correlations import group_correlations, select_correlations
from spark_anchor.topics.cues import Cues
from spark_anchor.topics.document_model import DocumentModel
from spark_anchor.topics.hierarchy import order_merges
from spark_anchor.topics.junk import Junk, group_junk
from spark_anchor.topics.meaning import WordVectors
from spark_anchor.topics.one_topic import OneTopicScores
from spark_anchor.topics.probabilities import DenseProbabilities, Probabilities
from spark_anchor.topics.tables import DenseTable, SparseTable, Table, make_grouping
from spark_anchor.tuning import answers as tuning

NO_ID = -1  # of a topic that is about to be given one


class Dropped(NamedTuple):
    """Topics that the user has dropped. They still explain their words, so no other has to."""

    counts: Table
    ids: np.ndarray
    alpha: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class Topics(PickledAsFields):
    """k topics. A topic's number is its place here, and its id lasts through updates and edits.

    The probabilities and the prevalence follow from the counts, unless they are pinned. They are
    pinned where they must not move: in a model that was loaded or imported, and through an edit.
    """

    counts: Table  # words x topics, in tokens
    document_model: DocumentModel
    alpha: np.ndarray  # (k,) the Dirichlet prior of a document's mixture
    correlations: Table  # (k, k) of the topics' shares, across documents
    ids: np.ndarray  # (k,)
    next_id: int  # the lowest that no topic has had
    names: list[str | None]  # those that the user gave
    anchors: list[str | None]  # None where a topic came from elsewhere
    categories: list[str | None]  # the user's category that owns each topic, if one does
    junk: Mapping[int, Junk] = field(default_factory=dict)  # by id, of the topics that look so
    captions: Captions = field(default_factory=dict)  # the default names
    calibration: Calibration | None = None  # of the confidence in a category
    cues: Cues | None = None
    vectors: WordVectors | None = None  # if an encoder has taught the words
    dropped: Dropped | None = None
    pinned_probabilities: Probabilities | None = None
    pinned_prevalence: np.ndarray | None = None

    @property
    def k(self) -> int:
        """The number of topics, without the dropped ones."""
        return len(self.ids)

    @property
    def has_categories(self) -> bool:
        """Whether a category owns any topic."""
        return any(name is not None for name in self.categories)

    @cached_property
    def probabilities(self) -> Probabilities:
        """p(word | topic)."""
        if self.pinned_probabilities is not None:
            return self.pinned_probabilities
        if self.dropped is None:
            return self.document_model.estimate_probabilities(self.counts)
        return self.restore_dropped().probabilities.take_topics(np.arange(self.k))

    @cached_property
    def prevalence(self) -> np.ndarray:
        """Each topic's share of the text."""
        if self.pinned_prevalence is not None:
            return self.pinned_prevalence
        sizes = self.counts.sum_topics().clip(1e-9)
        return sizes / sizes.sum()

    @cached_property
    def one_topic_scores(self) -> OneTopicScores:
        """The scores by which a document is given a single topic, such as its label."""
        counts = self.cues.stack_under(self.counts) if self.cues else self.counts
        return OneTopicScores.from_counts(counts, self.document_model)

    @cached_property
    def merges(self) -> np.ndarray:
        """The topics' tree, as `order_merges` gives it."""
        return order_merges(self.probabilities, self.correlations)

    def list_junk(self) -> list[Junk | None]:
        """Return the kind of junk that each topic looks like and why, or None for a subject."""
        return list(map(self.junk.get, self.ids.tolist()))

    def pin(self) -> "Topics":
        """Return topics whose probabilities stay as they are now, whatever happens to others."""
        return replace(self, pinned_probabilities=self.probabilities)

    def select(self, numbers: Sequence[int] | np.ndarray) -> "Topics":
        """Return these topics, in this order."""
        chosen = np.asarray(numbers, int)
        probabilities = self.pinned_probabilities
        prevalence = self.pinned_prevalence
        return replace(
            self,
            counts=self.counts.take_topics(chosen),
            alpha=self.alpha[chosen],
            correlations=select_correlations(self.correlations, chosen),
            ids=self.ids[chosen],
            names=[self.names[number] for number in chosen],
            anchors=[self.anchors[number] for number in chosen],
            categories=[self.categories[number] for number in chosen],
            cues=self.select_cues(chosen),
            pinned_probabilities=probabilities and probabilities.take_topics(chosen),
            pinned_prevalence=None if prevalence is None else _normalize(prevalence[chosen]),
        )

    def append(
        self, counts: np.ndarray, alpha: np.ndarray, probabilities: np.ndarray, like: int = -1
    ) -> "Topics":
        """Return pinned topics with more at the end, which get new ids and no names or anchors.

        Args:
            counts: Words x new topics.
            alpha: The new topics' prior.
            probabilities: New topics x words.
            like: The topic whose correlations, cues and category the new ones have, if any.
        """
        added = len(alpha)
        sources = np.r_[np.arange(self.k), np.full(added, like)]
        return replace(
            self,
            counts=self.counts.append(counts),
            alpha=np.r_[self.alpha, alpha],
            correlations=select_correlations(self.correlations, sources),
            ids=np.r_[self.ids, self.next_id + np.arange(added)],
            next_id=self.next_id + added,
            names=self.names + [None] * added,
            anchors=self.anchors + [None] * added,
            categories=self.categories + [None if like < 0 else self.categories[like]] * added,
            cues=self.select_cues(sources),
            pinned_probabilities=self.probabilities.append(probabilities),
            pinned_prevalence=None,
        )

    def group(self, groups: np.ndarray, leaders: np.ndarray) -> "Topics":
        """Return a pinned topic for each group, which has its leader's id, names and category."""
        members = make_grouping(groups)
        shares = self.prevalence.clip(1e-12)
        totals = np.bincount(groups, shares)
        weights = sp.diags(shares / totals[groups]) @ members
        return replace(
            self,
            counts=self.counts.combine(members),
            alpha=np.bincount(groups, self.alpha),
            correlations=group_correlations(self.correlations, shares, members),
            ids=self.ids[leaders],
            names=[self.names[number] for number in leaders],
            anchors=[self.anchors[number] for number in leaders],
            categories=[self.categories[number] for number in leaders],
            junk=group_junk(self.list_junk(), groups, shares, self.ids[leaders]),
            cues=self.cues and self.cues.combine(weights),
            pinned_probabilities=self.probabilities.combine(weights),
            pinned_prevalence=_normalize(totals),
        )

    def take_words(self, sources: np.ndarray) -> "Topics":
        """Return topics whose word i is word sources[i], or has no tokens where that is -1."""
        dropped = self.dropped
        probabilities = self.pinned_probabilities
        return replace(
            self,
            counts=self.counts.take_words(sources),
            vectors=self.vectors and self.vectors.take_words(sources, self.counts.shape[0]),
            dropped=dropped and dropped._replace(counts=dropped.counts.take_words(sources)),
            pinned_probabilities=probabilities and probabilities.take_words(sources),
            pinned_prevalence=None,
        )

    def drop(self, is_dropped: np.ndarray) -> "Topics":
        """Return the topics with the marked ones set aside."""
        if not is_dropped.any():
            return self
        going = self.select(np.flatnonzero(is_dropped))
        dropped = Dropped(going.counts, going.ids, going.alpha)
        if earlier := self.dropped:
            counts = going.counts.append(earlier.counts.values)
            dropped = Dropped(
                counts, np.r_[going.ids, earlier.ids], np.r_[going.alpha, earlier.alpha]
            )
        return replace(self.select(np.flatnonzero(~is_dropped)), dropped=dropped)

    def restore_dropped(self) -> "Topics":
        """Return unpinned topics in which the dropped ones are ordinary, from number k on."""
        topics = replace(self, dropped=None, pinned_probabilities=None, pinned_prevalence=None)
        if self.dropped is None:
            return topics
        added = len(self.dropped.ids)
        sources = np.r_[np.arange(self.k), np.full(added, -1)]
        return replace(
            topics,
            counts=self.counts.append(self.dropped.counts.values),
            alpha=np.r_[self.alpha, self.dropped.alpha],
            correlations=select_correlations(self.correlations, sources),
            ids=np.r_[self.ids, self.dropped.ids],
            names=self.names + [None] * added,
            anchors=self.anchors + [None] * added,
            categories=self.categories + [None] * added,
            cues=self.select_cues(sources),
        )

    def select_cues(self, sources: np.ndarray) -> Cues | None:
        """Return the cues of topics that come from these, or from none where a source is -1."""
        return self.cues and self.cues.select(sources, self.counts.sum_topics())

    def to_dense(self) -> "Topics":
        """Return the same topics, pinned, with dense tables."""
        kind = DenseTable(np.empty((0, 0)))
        return self._convert(kind, DenseProbabilities(self.probabilities.to_array()))

    def to_sparse(self) -> "Topics":
        """Return the same topics, pinned, with sparse tables."""
        return self._convert(SparseTable(sp.csr_matrix((0, 0))), self.probabilities.to_sparse())

    def _convert(self, kind: Table, probabilities: Probabilities) -> "Topics":
        dropped = self.dropped
        return replace(
            self,
            counts=kind.convert(self.counts.values),
            correlations=kind.convert(self.correlations.values),
            dropped=dropped and dropped._replace(counts=kind.convert(dropped.counts.values)),
            pinned_probabilities=probabilities,
        )


def share_out_alpha(total: float, sizes: np.ndarray) -> np.ndarray:
    """Return a prior that sums to `total` and follows the topics' sizes."""
    even = tuning.EVEN_ALPHA_SHARE
    return total * ((1 - even) * _normalize(sizes) + even / len(sizes))


def _normalize(sizes: np.ndarray) -> np.ndarray:
    total = sizes.sum()
    return sizes if abs(total - 1) < 1e-12 else sizes / total  # Rounding must not move them.
