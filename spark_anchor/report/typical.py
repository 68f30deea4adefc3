"""Each topic's most typical documents: mostly about it, of some length, and unlike each other."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.infer.predictor import Predictor
from spark_anchor.report.passages import Span, word_spans
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.text.reader import Counts
from spark_anchor.topics.model import Model

SHOWN = 5
CANDIDATES = 20
FEWEST_WORDS = 3
LEAST_SHARE = 0.1
_HALF_TRUSTED = 8  # the share of a document of so many distinct words counts half
_KEY_WORDS = 3
_COPY_OVERLAP = 0.6  # of the shorter passage's words
_NEAR_THE_BEST = 2 / 3  # of the best one's share; fewer examples are better than poor ones


@dataclass(frozen=True)
class Example:
    score: float
    share: float
    about: dict[str, str]  # its id, and perhaps its time and group
    text: str
    spans: list[Span] | None  # for text, they are found only once the example is chosen
    word_topics: dict[str, int] = field(default_factory=dict)

    @property
    def rank(self) -> tuple[float, str, str]:
        return -self.score, self.text, self.about["id"]


Key = tuple[int, ...]


class Shortlist:
    """For each topic, the best document of each key; of those, the best CANDIDATES in order.

    A key is the words that tie a document most to the topic. Near-copies share it, so that a flood
    of them takes one place. The result depends on neither the order nor the batches.
    """

    def __init__(self, k: int):
        self.topics: list[dict[Key, Example]] = [{} for _ in range(k)]

    def add(
        self,
        counts: sp.csr_matrix,
        mixtures: np.ndarray,
        topic_word: np.ndarray,
        example: Callable[[int, Key, float, float], Example],
    ) -> None:
        """`example` is given a row, its key, its score and its share."""
        distinct = np.diff(counts.indptr)
        trust = distinct / (distinct + _HALF_TRUSTED)
        eligible = (mixtures >= LEAST_SHARE) & (distinct >= FEWEST_WORDS)[:, None]
        for topic in np.flatnonzero(eligible.any(axis=0)).tolist():
            rows = np.flatnonzero(eligible[:, topic])
            kept = self.topics[topic]
            scores = mixtures[rows, topic] * trust[rows]
            floor = min(e.score for e in kept.values()) if len(kept) == CANDIDATES else 0
            found: dict[Key, Example] = {}
            for place in np.argsort(-scores):
                row = int(rows[place])
                score = float(scores[place])
                if score < floor:
                    break
                key = _key(counts, row, topic_word[topic])
                if all(key not in held or score >= held[key].score for held in (found, kept)):
                    _keep(found, key, example(row, key, score, float(mixtures[row, topic])))
                if len(found) == CANDIDATES:
                    floor = score
            self._absorb(topic, found)

    def merge(self, other: "Shortlist") -> None:
        for topic, found in enumerate(other.topics):
            self._absorb(topic, found)

    def _absorb(self, topic: int, found: dict[Key, Example]) -> None:
        kept = self.topics[topic]
        for key, example in found.items():
            _keep(kept, key, example)
        self.topics[topic] = dict(sorted(kept.items(), key=lambda item: item[1].rank)[:CANDIDATES])


def chosen_examples(shortlist: Shortlist, model: Model) -> list[list[Example]]:
    """The examples to show, with the topic that `assign` gives each word of their passages."""
    assign = Predictor(model).prepare(
        InferenceSettings(inference="assign", solver="local", budget=20)
    )
    candidates = [
        (topic, example)
        for topic, kept in enumerate(shortlist.topics)
        for example in kept.values()
        if example.share >= _NEAR_THE_BEST * next(iter(kept.values())).share
    ]
    chosen: list[list[Example]] = [[] for _ in shortlist.topics]
    if not candidates:
        return chosen
    counts = assign.counter.count(_passages([example for _, example in candidates]))[0]
    rows: list[list[int]] = [[] for _ in shortlist.topics]
    words = [set(row.tolist()) for row in np.split(counts.indices, counts.indptr[1:-1])]
    for row, (topic, _) in enumerate(candidates):
        if len(rows[topic]) < SHOWN and not any(_alike(words[row], words[r]) for r in rows[topic]):
            rows[topic].append(row)
    shown = [row for own in rows for row in own]
    assigned = assign.answer(Counts(counts[shown], np.zeros(len(shown))))
    written = model.reader.find_occurrences([candidates[row][1].text for row in shown])
    for row, triples, terms in zip(shown, assigned["wordTopics"].to_pylist(), written, strict=True):
        topic, example = candidates[row]
        topics = {triple["word"]: triple["topic"] for triple in triples}
        spans = word_spans(example.text, topics, terms) if example.spans is None else example.spans
        known = [span for span in spans if span[2] in topics]
        chosen[topic].append(replace(example, spans=known, word_topics=topics))
    return [sorted(examples, key=lambda example: -example.share) for examples in chosen]


def _key(counts: sp.csr_matrix, row: int, topic: np.ndarray) -> Key:
    entries = slice(counts.indptr[row], counts.indptr[row + 1])
    words = counts.indices[entries]
    heaviest = np.argsort(-counts.data[entries] * topic[words], kind="stable")[:_KEY_WORDS]
    return tuple(sorted(words[heaviest].tolist()))


def _keep(kept: dict[Key, Example], key: Key, example: Example) -> None:
    if key not in kept or example.rank < kept[key].rank:
        kept[key] = example


def _passages(examples: list[Example]) -> pa.Array:
    if examples[0].spans is None:
        return pa.array([example.text for example in examples], pa.large_string())
    return pa.array([[word for *_, word in example.spans or []] for example in examples])


def _alike(one: set[int], other: set[int]) -> bool:
    return len(one & other) > _COPY_OVERLAP * min(len(one), len(other))
