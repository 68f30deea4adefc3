"""One label for each document, and how sure it is."""

import warnings

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.documents import Documents, Piece
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.dataset.base import Dataset
from spark_anchor.errors import TopicWarning
from spark_anchor.infer.predictor import Predictor
from spark_anchor.settings.updating import LabelSettings
from spark_anchor.topics.tables import make_grouping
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
        self._solve = finest.mixture_solver
        self._substance = predictor.substance
        self._names = pa.array(model.topic_names, pa.string())
        self._ids = model.topic_ids

    def __call__(self, documents: pa.Array) -> pa.Table:
        pieces = self._counter.split([pa.record_batch([documents], ["document"])])
        return pa.concat_tables([self._label(piece) for piece, _ in pieces])

    def _label(self, documents: Piece) -> pa.Table:
        counts, lengths = self._counter.count(documents, dropped_are_unknown=True)
        known = count_tokens(counts)
        damped = counts.copy()
        damped.data = np.log2(1 + damped.data)  # Words come in bursts.
        posteriors = self._sum_members(self._scores.compute_posteriors(damped))
        top = posteriors.argmax(axis=1)
        clarity = posteriors[np.arange(len(top)), top]
        # A long document's posterior is always sure, so its mixture tells whether it is torn.
        long = np.flatnonzero(~self._scores.document_model.has_one_topic(known))
        if len(long):
            clarity[long] = self._measure_dominance(counts[long], top[long])
        familiarity = (known / lengths.clip(1) / tuning.USUAL_KNOWN_SHARE).clip(max=1) ** 2
        confidence = clarity * familiarity

        is_unsure = (confidence < self._least_confidence) | (known == 0)
        topics = pa.array(top, pa.int32(), mask=is_unsure)
        ids = pa.array(self._ids[top], pa.int32(), mask=is_unsure)
        return pa.table([self._names.take(topics), topics, ids, confidence], schema=LABELS)

    def _measure_dominance(self, counts: sp.csr_matrix, topics: np.ndarray) -> np.ndarray:
        """Return how far each document's mixture, apart from filler, is its one topic."""
        weights = (self._sum_members(self._solve(counts).mixtures) * self._substance) ** 2
        return weights[np.arange(len(topics)), topics] / weights.sum(axis=1)

    def _sum_members(self, shares: np.ndarray) -> np.ndarray:
        return shares if self._members is None else shares @ self._members


def add_labels(
    predictor: Predictor, documents: Documents, settings: LabelSettings, prefix: str = ""
) -> Dataset:
    """Return the documents' rows, and then the columns of LABELS."""
    taken = set(map(str.lower, documents.rows.schema.names))
    added = []
    for field in LABELS:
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
