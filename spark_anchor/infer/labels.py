"""One label for each document, and how sure it is."""

import warnings
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.counts import lengths_of
from spark_anchor.corpus.documents import Documents, Piece
from spark_anchor.dataset.base import Dataset
from spark_anchor.errors import TopicWarning
from spark_anchor.infer.one_topic import word_weights
from spark_anchor.infer.tables import grouping
from spark_anchor.model.inference import WordCounter, mean_of, one_topic_of
from spark_anchor.model.state import counts_of
from spark_anchor.settings.updating import LabelSettings

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel

LABELS = pa.schema(
    {
        "label": pa.string(),
        "topTopic": pa.int32(),
        "topicId": pa.int32(),
        "confidence": pa.float64(),
    }
)
_PREFIX = "predicted_"
_USUAL_KNOWN = 0.8  # share of the tokens of a document that is like the corpus


class Labeller:
    """The label is the topic that a document would have if it had only one."""

    def __init__(
        self, model: "TopicModel", settings: LabelSettings, documents: Documents | None = None
    ):
        self._counter, self._least = WordCounter(model, documents), settings.min_confidence
        fine = model._finer.model if model._finer else model
        self._members = grouping(model._finer.groups) if model._finer else None
        self._one_topic, self._mean = one_topic_of(fine), mean_of(fine)
        weights = model._kept("weights", lambda: word_weights(counts_of(model)[:, : model.k]))
        self._substance = model._topic_word @ weights + 1e-9  # low for filler
        self._names, self._ids = pa.array(model.topic_names, pa.string()), model.topic_ids

    def __call__(self, documents: pa.Array) -> pa.Table:
        found = self._counter.pieces([pa.record_batch([documents], ["document"])])
        return pa.concat_tables([self._labelled(piece) for piece, _ in found])

    def _summed(self, shares: np.ndarray) -> np.ndarray:
        return shares if self._members is None else shares @ self._members

    def _labelled(self, documents: Piece) -> pa.Table:
        counts, lengths = self._counter(documents, dropped_are_unknown=True)
        known, rows, damped = lengths_of(counts), np.arange(len(lengths)), counts.copy()
        damped.data = np.log2(1 + damped.data)  # words come in bursts
        posterior = self._summed(self._one_topic(damped))
        top = posterior.argmax(axis=1)
        # A long document's posterior is always sure, so its mixture tells whether it is torn.
        clear, long = posterior[rows, top], np.flatnonzero(known > self._one_topic.longest)
        if len(long):
            shares = (self._summed(self._mean(counts[long]).mixtures) * self._substance) ** 2
            clear[long] = shares[np.arange(len(long)), top[long]] / shares.sum(axis=1)
        familiar = (known / lengths.clip(1) / _USUAL_KNOWN).clip(max=1) ** 2
        confidence = clear * familiar
        unsure = (confidence < self._least) | (known == 0)
        topics = pa.array(top, pa.int32(), mask=unsure)
        ids = pa.array(self._ids[top], pa.int32(), mask=unsure)
        return pa.table([self._names.take(topics), topics, ids, confidence], schema=LABELS)


def with_labels(
    model: "TopicModel", documents: Documents, settings: LabelSettings, prefix: str = ""
) -> Dataset:
    """The documents' rows, and then the columns of LABELS."""
    names = [prefix + name for name in LABELS.names]
    if not prefix:  # many tables have a "label" of their own, which must not be lost or refused
        taken = set(map(str.lower, documents.rows.schema.names))
        for at in (at for at, name in enumerate(LABELS.names) if name.lower() in taken):
            names[at] = _PREFIX + names[at]
            warnings.warn(
                f"The input has a column {LABELS.names[at]!r}, so the new one is {names[at]!r}.",
                TopicWarning,
                stacklevel=2,
            )
    added = pa.schema(zip(names, LABELS.types, strict=True))
    return documents.rows.with_columns(
        Labeller(model, settings, documents), documents.column, added
    )
