"""A model as a state that passes and edits move: its words, and a list of topics.

`State.of(model)` takes a model apart, and `State.model()` puts one together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.seen_rows import SeenRows
from spark_anchor.infer.tables import (
    SparseTopics,
    Table,
    above,
    dense,
    scaled,
    selection,
    word_sums,
)
from spark_anchor.learn.fit import joint_of, sparse_topics
from spark_anchor.learn.refine import SMOOTHING
from spark_anchor.learn.start import lasting_anchors
from spark_anchor.learn.topics import strongest
from spark_anchor.model.history import History
from spark_anchor.text.pruning import prune_tokenizer
from spark_anchor.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel

UNBORN = -1  # the id of a topic that has none yet
_NOMINAL_TOKENS = 1e6  # behind topics that came from elsewhere
_TRACE = 1e-3  # tokens, below which a count is not stored
_ANCHOR_CANDIDATES = 5000


@dataclass(frozen=True)
class Topic:
    id: int
    cells: Any  # the tokens that the model remembers, with the background: one of `columns`
    alpha: float
    probabilities: np.ndarray | None = None  # (words,) as shown. None: they follow the counts
    anchor: str | None = None
    name: str | None = None
    row: int = -1  # of the state's correlations
    is_dropped: bool = False  # it still explains its words, so that no other topic has to

    @property
    def counts(self) -> np.ndarray:
        return dense(self.cells).ravel()

    @property
    def size(self) -> float:
        values = self.cells.data if sp.issparse(self.cells) else self.cells
        return float(values.sum(dtype=np.float64))


@dataclass
class State:
    source: "TopicModel"
    words: list[str]
    topics: list[Topic]
    correlations: Table
    tokenizer: Tokenizer
    history: History
    next_id: int
    seen: SeenRows
    facts: dict[str, Any] = field(default_factory=dict)  # for the summary

    @classmethod
    def of(cls, model: "TopicModel", tokens_if_unknown: float = _NOMINAL_TOKENS) -> "State":
        counts = columns(counts_of(model, tokens_if_unknown))
        topics = [
            Topic(
                int(model.topic_ids[t]),
                counts[t],
                float(model.alpha[t]),
                None if model._is_sparse else model.topic_word[t],
                model.anchors[t],
                model._names[t],
                t,
            )
            for t in range(model.k)
        ]
        for t, (number, alpha) in enumerate(model._history.dropped, model.k):
            topics.append(Topic(number, counts[t], alpha, is_dropped=True))
        history = replace(model._history, first_k=model._history.first_k or model.k)
        if history.is_fixed is None:  # format 1 does not say, but counts have no language
            history = replace(history, is_fixed=not model._tokenizer.languages)
        parts = model._correlations, model._tokenizer, history, model._next_topic_id, model._seen
        return cls(model, model.vocabulary, topics, *parts)

    @property
    def table(self) -> Table:
        """Words x topics, in tokens."""
        if self.source._is_sparse:
            rows = [sp.csr_matrix(topic.cells, dtype=np.float32) for topic in self.topics]
            return sp.vstack(rows, "csr").T.tocsr()
        return np.stack([topic.counts for topic in self.topics], axis=1).astype(np.float32)

    def set_table(self, table: Table) -> None:
        pairs = zip(self.topics, columns(table), strict=True)
        self.topics = [replace(topic, cells=cells) for topic, cells in pairs]

    def correlations_among(self, rows: np.ndarray) -> Table:
        """Two topics of one row, or of none, are not known to be correlated."""
        chosen, ones = selection(rows, self.correlations.shape[0]), sp.identity(len(rows))
        known = chosen @ self.correlations @ chosen.T
        change = ones - chosen @ chosen.T
        return known + (change if sp.issparse(known) else change.toarray())

    def new_id(self) -> int:
        self.next_id += 1
        return self.next_id - 1

    def add_words(self, words: Sequence[str]) -> None:
        self._map_words(lambda values: np.pad(values, (0, len(words))))
        self.words = [*self.words, *words]

    def keep_words(self, kept: np.ndarray) -> None:
        """Take the others out. Where callers know the words by number, they stay, with no mass."""
        if self.history.is_fixed:
            self._map_words(lambda values: values * kept)
        else:
            self._map_words(lambda values: values[kept])
            self.words = [self.words[word] for word in np.flatnonzero(kept)]

    def prune_tokenizer(self) -> None:
        """Take out of the tokeniser what it knows of words that are no terms."""
        self.tokenizer = prune_tokenizer(self.tokenizer, self.words, self.history.dropped_words)

    def record(self, edit: str, **details: Any) -> None:
        self.history = replace(self.history, edits=[*self.history.edits, {"edit": edit, **details}])

    def model(self) -> "TopicModel":
        self.topics.sort(key=lambda topic: topic.is_dropped)
        shown, table = [topic for topic in self.topics if not topic.is_dropped], self.table
        k, joint = len(shown), joint_of(table, self.source._longest)
        if self.source._is_sparse:
            topic_word: Any = sparse_topics(table, self.source._longest).take(np.arange(k))
        else:
            topic_word = np.empty((k, len(self.words)), order="F")
            for t, topic in enumerate(shown):
                if topic.probabilities is None:
                    topic_word[t] = joint[:, t] / np.float32(joint[:, t].sum(dtype=np.float64))
                else:
                    topic_word[t] = topic.probabilities
        sizes = np.array([topic.size for topic in shown]).clip(1e-9)
        rows = np.array([topic.row for topic in shown])
        dropped = [(topic.id, topic.alpha) for topic in self.topics[k:]]
        follows = self.source._is_sparse and not (dropped or self.source._longest)
        summary = {
            name: fact for name, fact in self.source.summary.items() if name in LASTING_FACTS
        }
        return self.source._with(
            topic_word=topic_word,
            vocabulary=self.words,
            alpha=np.array([topic.alpha for topic in shown]),
            anchors=self._anchors(shown, joint),
            prevalence=sizes / sizes.sum(),
            topic_correlations=strongest(self.correlations_among(rows)),
            topic_ids=np.array([topic.id for topic in shown]),
            settings=self.source.settings | ({"k": k} if self.source.settings else {}),
            summary=summary | {"words": len(self.words), "warnings": []} | self.facts,
            _names=[topic.name for topic in shown],
            _next_topic_id=self.next_id,
            _tokenizer=self.tokenizer,
            _seen=self.seen,
            _history=replace(self.history, dropped=dropped),
            _counts=None if follows else sparse_counts(table),
            _finer=None,
        )

    def _anchors(self, shown: list[Topic], joint: Table) -> list[str | None]:
        """A topic whose words are as they were keeps its anchor, if that is still a word."""
        index = {word: number for number, word in enumerate(self.words)}
        mass = word_sums(joint)
        known = [index.get(topic.anchor or "", -1) for topic in shown]
        known = [word if word >= 0 and mass[word] > 0 else -1 for word in known]
        candidates = np.argsort(-mass, kind="stable")[: max(_ANCHOR_CANDIDATES, 4 * len(shown))]
        found = lasting_anchors(joint, known, candidates, 0)
        return [
            topic.anchor
            if topic.probabilities is not None and (old >= 0 or topic.anchor is None)
            else self.words[new]
            for topic, old, new in zip(shown, known, found, strict=True)
        ]

    def _map_words(self, function: Any) -> None:
        """`function` moves the values of an array by word, and may put zeros among them."""
        if self.source._is_sparse:
            sources = function(np.arange(len(self.words)) + 1) - 1
            return self.set_table(selection(sources, len(self.words)) @ self.table)

        def mapped(topic: Topic) -> Topic:
            shown = topic.probabilities
            if shown is not None:
                total = (changed := function(shown)).sum()
                shown = changed if total >= shown.sum() else changed / total if total else None
            return replace(topic, cells=function(topic.counts), probabilities=shown)

        self.topics = list(map(mapped, self.topics))


LASTING_FACTS = (
    *("documents", "skipped_documents", "duplicate_documents", "near_duplicate_documents"),
    *("tokens", "length_cap", "refine_passes", "topics_per_document"),
)


def columns(table: Table) -> list[Any]:
    """Each topic's vector, or its sparse row."""
    return list(table.T.tocsr() if sp.issparse(table) else np.ascontiguousarray(table.T))


def counts_of(model: "TopicModel", tokens_if_unknown: float = _NOMINAL_TOKENS) -> Table:
    """Words x topics, in tokens. The dropped topics come last."""
    if model._counts is not None:
        return model._counts if model._is_sparse else model._counts.toarray()
    if isinstance(topics := model._topic_word, SparseTopics):
        return scaled(topics.cells, by_topic=1 / topics.topic_floor)
    joint = (model.topic_word.T * model.prevalence).astype(np.float32)
    smoothing = SMOOTHING if model.summary.get("refine_passes") else 0
    total = model.summary.get("tokens", tokens_if_unknown) + smoothing * np.count_nonzero(joint)
    return (joint * np.float32(total) - np.float32(smoothing)).clip(0)


def sparse_counts(table: Table) -> sp.csr_matrix:
    return above(table, _TRACE)
