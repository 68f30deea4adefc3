"""Each topic's most typical documents: mostly about it, of some length, and unlike each other."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.infer.predictor import Predictor
from spark_anchor.report.colouring import find_word_topics
from spark_anchor.report.passages import Span, word_spans
from spark_anchor.topics.model import Model
from spark_anchor.topics.probabilities import Probabilities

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
        probabilities: Probabilities,
        make_example: Callable[[int, Key, float, float], Example],
    ) -> None:
        """Offer more documents. `make_example` is given a row, its key, its score and its share."""
        distinct = np.diff(counts.indptr)
        trust = distinct / (distinct + _HALF_TRUSTED)
        eligible = (mixtures >= LEAST_SHARE) & (distinct >= FEWEST_WORDS)[:, None]
        for topic in np.flatnonzero(eligible.any(axis=0)).tolist():
            rows = np.flatnonzero(eligible[:, topic])
            kept = self.topics[topic]
            chances = probabilities.get_topic(topic)
            scores = mixtures[rows, topic] * trust[rows]
            floor = min(e.score for e in kept.values()) if len(kept) == CANDIDATES else 0
            found: dict[Key, Example] = {}
            for place in np.argsort(-scores):
                row = int(rows[place])
                score = float(scores[place])
                if score < floor:
                    break
                key = _find_key(counts, row, chances)
                if all(key not in held or score >= held[key].score for held in (found, kept)):
                    _keep(found, key, make_example(row, key, score, float(mixtures[row, topic])))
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


def choose_examples(shortlist: Shortlist, model: Model) -> list[list[Example]]:
    """Return each topic's examples to show, with a topic for each word of their passages."""
    candidates = [
        (topic, example)
        for topic, kept in enumerate(shortlist.topics)
        for example in kept.values()
        if example.share >= _NEAR_THE_BEST * next(iter(kept.values())).share
    ]
    chosen: list[list[Example]] = [[] for _ in shortlist.topics]
    if not candidates:
        return chosen
    predictor = Predictor(model)
    counts = predictor.counter.count(_list_passages([example for _, example in candidates])).known
    shown = _pass_over_copies([topic for topic, _ in candidates], counts)
    word_topics = find_word_topics(predictor, counts[shown])
    written = model.reader.find_occurrences([candidates[row][1].text for row in shown])
    for row, topics, terms in zip(shown, word_topics, written, strict=True):
        topic, example = candidates[row]
        spans = word_spans(example.text, topics, terms) if example.spans is None else example.spans
        known = [span for span in spans if span[2] in topics]
        chosen[topic].append(replace(example, spans=known, word_topics=topics))
    return [sorted(examples, key=lambda example: -example.share) for examples in chosen]


def _pass_over_copies(topics: list[int], counts: sp.csr_matrix) -> list[int]:
    """Return the first SHOWN rows of each topic that are unlike its earlier ones."""
    taken: dict[int, list[set[int]]] = {topic: [] for topic in topics}
    rows = []
    for row, indices in enumerate(np.split(counts.indices, counts.indptr[1:-1])):
        words = set(indices.tolist())
        earlier = taken[topics[row]]
        if len(earlier) < SHOWN and not any(_are_alike(words, other) for other in earlier):
            earlier.append(words)
            rows.append(row)
    return rows


def _find_key(counts: sp.csr_matrix, row: int, chances: np.ndarray) -> Key:
    entries = slice(counts.indptr[row], counts.indptr[row + 1])
    words = counts.indices[entries]
    heaviest = np.argsort(-counts.data[entries] * chances[words], kind="stable")[:_KEY_WORDS]
    return tuple(sorted(words[heaviest].tolist()))


def _keep(kept: dict[Key, Example], key: Key, example: Example) -> None:
    if key not in kept or example.rank < kept[key].rank:
        kept[key] = example


def _list_passages(examples: list[Example]) -> pa.Array:
    if examples[0].spans is None:
        return pa.array([example.text for example in examples], pa.large_string())
    return pa.array([[word for *_, word in example.spans or []] for example in examples])


def _are_alike(one: set[int], other: set[int]) -> bool:
    return len(one & other) > _COPY_OVERLAP * min(len(one), len(other))
