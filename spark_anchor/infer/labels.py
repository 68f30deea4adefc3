"""One label for each document, and how sure it is."""

import warnings
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.corpus.documents import Documents, Piece
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.dataset.base import Dataset
from spark_anchor.errors import TopicWarning
from spark_anchor.infer.predictor import Predictor
from spark_anchor.settings.fitting import DENSE_TOPICS
from spark_anchor.settings.updating import LabelSettings
from spark_anchor.text.reader import Counts
from spark_anchor.topics.categories import Calibration, choose_categories, group_by_category
from spark_anchor.topics.junk import mark_filler
from spark_anchor.topics.meaning import damp_counts
from spark_anchor.topics.model import Model
from spark_anchor.topics.tables import make_grouping
from spark_anchor.topics.tree import find_finest
from spark_anchor.tuning import answers as tuning

LABELS = pa.schema(
    {
        "label": pa.string(),
        "topTopic": pa.int32(),
        "topicId": pa.int32(),
        "confidence": pa.float64(),
    }
)
_PREFIX = "predicted_"
_MOST_ROWS = 1 << 17


def find_label_schema(model: Model) -> pa.Schema:
    """Return the columns of LABELS, and then `category` if the model has categories."""
    if find_finest(model).model.topics.has_categories:
        return LABELS.append(pa.field("category", pa.string()))
    return LABELS


class _CategoryChooser:
    """Gives each document its likeliest category, by the finest topics that a model has."""

    def __init__(self, model: Model):
        finest = find_finest(model)
        topics = finest.model.topics
        self._shown_as = finest.groups
        self._scores = topics.one_topic_scores
        self._groups = group_by_category(topics.categories)
        self._categories = pa.array(topics.categories, pa.string())
        self._calibration = topics.calibration or Calibration()

    def __call__(self, evidence: sp.csr_matrix) -> tuple[pa.Array, np.ndarray, np.ndarray]:
        """Return the categories, each one's likeliest topic, and the chances of being right."""
        choice = choose_categories(self._scores, evidence, self._groups)
        chances = self._calibration.apply(choice.log_odds)
        return self._categories.take(choice.topics), self._shown_as[choice.topics], chances


class Labeller:
    """Labels a document with the topic that it would have if it had only one. It is broadcast."""

    def __init__(
        self, predictor: Predictor, settings: LabelSettings, documents: Documents | None = None
    ):
        model = predictor.model
        finest = predictor.finest or predictor
        self._counter = predictor.counter.adapt_to(documents)
        self._least_confidence = settings.min_confidence
        self._members = make_grouping(model.finer.groups) if model.finer else None
        self._scores = finest.model.topics.one_topic_scores
        self._solve = finest.rough_solver
        self._substance = predictor.substance
        self._is_filler = mark_filler(model.topic_junk)
        self._names = pa.array(model.topic_names, pa.string())
        self._ids = model.topic_ids
        has_categories = finest.model.topics.has_categories
        self._choose_category = _CategoryChooser(model) if has_categories else None
        # With only the likeliest topic to find, there is no table of documents x topics to fit in.
        is_direct = not (model.finer or has_categories) and model.k <= DENSE_TOPICS
        self._most_rows = _MOST_ROWS if is_direct else None
        self.schema = find_label_schema(model)

    def __call__(self, documents: pa.Array) -> pa.Table:
        return pa.concat_tables(self.label(self.count(piece)) for piece in self.split(documents))

    def split(self, documents: pa.Array) -> Iterator[Piece]:
        """Yield a column of documents in pieces that are small enough to label at once."""
        batch = pa.record_batch([documents], ["document"])
        return (piece for piece, _ in self._counter.split([batch], self._most_rows))

    def count(self, documents: Piece) -> Counts:
        """Return the counts that `label` needs."""
        return self._counter.count(documents, dropped_are_unknown=True, in_order=False)

    def label(self, counts: Counts) -> pa.Table:
        """Return the columns of `schema`."""
        known = count_tokens(counts.known)
        is_short = self._scores.document_model.has_one_topic(known)
        evidence = _damp(counts.keep_cues(is_short))
        familiarity = (known / counts.lengths.clip(1) / tuning.USUAL_KNOWN_SHARE).clip(max=1) ** 2
        is_sorted = np.zeros(len(known), bool)
        if self._choose_category:
            categories, top, chances = self._choose_category(evidence.with_cues)
            is_sorted = categories.is_valid().to_numpy(zero_copy_only=False)
            posteriors = self._compute_posteriors(evidence)[np.arange(len(top)), top]
            confidence = np.where(is_sorted, chances, posteriors)
        elif self._members is not None:
            posteriors = self._compute_posteriors(evidence)
            top = posteriors.argmax(axis=1)
            confidence = posteriors.max(axis=1)
        else:
            top, confidence = self._scores.find_likeliest(evidence)
        # The likeliest subject stands in for filler. A short text is then seldom sure enough of it.
        vague = np.flatnonzero(self._is_filler[top] & ~is_sorted)
        if len(vague):
            top[vague], confidence[vague] = self._find_subjects(evidence.with_cues[vague])
        # A long document's posterior is always sure, so its mixture tells whether it is torn.
        long = np.flatnonzero(~is_short & ~is_sorted)
        if len(long):
            own = counts.known if len(long) == len(top) else counts.known[long]
            confidence[long] = self._measure_dominance(own, top[long])
        # Calibration has allowed for as many unknown words as tagged rows have, but for no more.
        familiarity[is_sorted] /= tuning.FAMILIAR_ENOUGH
        confidence *= familiarity.clip(max=1)

        is_unsure = (confidence < self._least_confidence) | (known == 0)
        topics = pa.array(top, pa.int32(), mask=is_unsure)
        ids = pa.array(self._ids[top], pa.int32(), mask=is_unsure)
        columns = [self._names.take(topics), topics, ids, confidence]
        if self._choose_category:
            columns.append(pc.if_else(is_unsure, None, categories))
        return pa.table(columns, schema=self.schema)

    def _compute_posteriors(self, evidence: Counts) -> np.ndarray:
        return self._sum_members(self._scores.compute_posteriors(evidence.with_cues))

    def _find_subjects(self, evidence: sp.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
        """Return each document's likeliest topic that is no filler, and that topic's posterior."""
        posteriors = self._sum_members(self._scores.compute_posteriors(evidence))
        # Beside filler, every posterior of a long document may round to 0, so they are tempered.
        tempered = self._scores.compute_posteriors(evidence, count_tokens(evidence).clip(1))
        is_tied = posteriors[:, ~self._is_filler].max(axis=1) == 0
        ranking = np.where(is_tied[:, None], self._sum_members(tempered), posteriors)
        top = np.where(self._is_filler, -1, ranking).argmax(axis=1)
        return top, posteriors[np.arange(len(top)), top]

    def _measure_dominance(self, counts: sp.csr_matrix, topics: np.ndarray) -> np.ndarray:
        """Return how far each document's mixture, apart from filler, is its one topic."""
        weights = (self._sum_members(self._solve(counts).mixtures) * self._substance) ** 2
        return weights[np.arange(len(topics)), topics] / weights.sum(axis=1)

    def _sum_members(self, shares: np.ndarray) -> np.ndarray:
        return shares if self._members is None else shares @ self._members


def _damp(counts: Counts) -> Counts:
    cues = None if counts.cues is None else damp_counts(counts.cues)
    return Counts(damp_counts(counts.known), counts.lengths, cues)


def add_labels(
    predictor: Predictor, documents: Documents, settings: LabelSettings, prefix: str = ""
) -> Dataset:
    """Return the documents' rows, and then the columns of `find_label_schema`."""
    taken = set(map(str.lower, documents.rows.schema.names))
    added = []
    for field in find_label_schema(predictor.model):
        name = prefix + field.name
        # Many tables have a "label" of their own, which must be neither lost nor refused.
        if not prefix and name.lower() in taken:
            name = _PREFIX + name
            warnings.warn(
                f"The input has a column {field.name!r}, so the new one is {name!r}.",
                TopicWarning,
                stacklevel=2,
            )
        added.append(field.with_name(name))
    labeller = Labeller(predictor, settings, documents)
    return documents.rows.with_columns(labeller, documents.column, pa.schema(added))
