"""Scores of a model on a corpus. All come from sums over documents, so one pass gives them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.counts import lengths_of
from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.hashing import word_keys
from spark_anchor.dataset.base import Arrays, Batches
from spark_anchor.errors import InputError
from spark_anchor.infer.solver import Solver, in_full
from spark_anchor.learn.heldout import evidence_bound, halves, log_likelihood, smoothed
from spark_anchor.model.inference import WordCounter, warn_if_mostly_unknown
from spark_anchor.settings.inference import InferenceSettings

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel

COHERENCE_WORDS, DIVERSITY_WORDS = 10, 25
Sums = list[tuple[str, np.ndarray]]


@dataclass(frozen=True)
class Evaluation:
    """docs/fitting.md defines each score. Those of the whole model are means over topics."""

    documents: int
    known_tokens: int
    unknown_tokens: int
    perplexity: float
    npmi: float
    umass: float
    exclusivity: float
    diversity: float
    topics: pa.Table  # topic, name, prevalence, npmi, umass, exclusivity, terms

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "topics": self.topics.to_pylist()}


class _Predictor(ABC):
    def __init__(self, model: "TopicModel", documents: Documents):
        self.counter = WordCounter(model, documents)
        self.unigram, self.alpha = model.prevalence @ model._topic_word, model.alpha
        self.word_topic = model._word_topic
        if not model._is_sparse:  # a sparse table has no zero, and would not stay sparse
            self.word_topic, self.unigram = smoothed(self.word_topic, self.unigram), None
        self._mean = Solver(self.word_topic, self.alpha, InferenceSettings())

    def mixtures(self, counts: sp.csr_matrix) -> np.ndarray:
        return self._mean(counts).mixtures

    @abstractmethod
    def empty_totals(self) -> dict[str, np.ndarray]: ...

    @abstractmethod
    def __call__(self, counts: sp.csr_matrix, lengths: np.ndarray) -> Sums: ...

    def summed(self, documents: Documents) -> dict[str, np.ndarray]:
        documents.for_pass().reduce(_scores, self, totals := self.empty_totals())
        return totals


def _scores(batches: Batches, scorer: _Predictor) -> Arrays:
    totals = scorer.empty_totals()
    for piece, _ in scorer.counter.pieces(batches):
        for name, array in scorer(*scorer.counter(piece)):
            totals[name] += array
    return totals.items()


class BoundScorer(_Predictor):
    """Sums for MLlib's logLikelihood and logPerplexity."""

    def empty_totals(self) -> dict[str, np.ndarray]:
        return {"bound and tokens": np.zeros(2)}

    def __call__(self, counts: sp.csr_matrix, lengths: np.ndarray) -> Sums:
        bound = evidence_bound(counts, self.mixtures(counts), in_full(self.word_topic), self.alpha)
        return [("bound and tokens", np.array([bound, lengths_of(counts).sum()]))]


class Scorer(_Predictor):
    def __init__(self, model: "TopicModel", documents: Documents):
        super().__init__(model, documents)
        self._keys = word_keys(model.vocabulary, 0)
        self._top = np.array(model._ranked(COHERENCE_WORDS, {}))

    def empty_totals(self) -> dict[str, np.ndarray]:
        k, top = self._top.shape
        return {"corpus": np.zeros(5), "tokens": np.zeros(k), "together": np.zeros((k, top, top))}

    def __call__(self, counts: sp.csr_matrix, lengths: np.ndarray) -> Sums:
        """`lengths` also counts the tokens that the model does not know."""
        given, hidden = halves(counts, self._keys)
        known = lengths_of(counts)
        completion = log_likelihood(hidden, self.mixtures(given), self.word_topic, self.unigram)
        corpus = [len(known), known.sum(), lengths.sum(), lengths_of(hidden).sum(), completion]
        expected = self.mixtures(counts) * (known + self.alpha.sum())[:, None] - self.alpha
        return [
            ("corpus", np.array(corpus)),
            ("tokens", expected.clip(0).sum(axis=0)),
            ("together", documents_in_common(counts, self._top)),
        ]

    def evaluation(self, model: "TopicModel", totals: dict[str, np.ndarray]) -> Evaluation:
        documents, known, tokens, hidden, completion = totals["corpus"]
        if hidden == 0:
            raise InputError(
                f"There is nothing to score: the {documents:,.0f} documents hold {known:,.0f} "
                "tokens that the model knows. Give more documents, like those it was fitted on."
            )
        warn_if_mostly_unknown(known, tokens - known)
        own = np.array([model._topic_word[pair] for pair in enumerate(self._top)])
        scores = {
            "npmi": npmi(totals["together"], documents),
            "umass": _umass(totals["together"], documents),
            "exclusivity": (own / model._topic_word.sum(axis=0)[self._top].clip(1e-300)).mean(1),
        }
        described = model.describe_topics(COHERENCE_WORDS)
        table = {
            "topic": described["topic"],
            "name": described["name"],
            "prevalence": totals["tokens"] / totals["tokens"].sum(),
            **scores,
            "terms": described["terms"],
        }
        return Evaluation(
            documents=int(documents),
            known_tokens=int(known),
            unknown_tokens=int(tokens - known),
            perplexity=float(np.exp(-completion / hidden)),
            **{name: float(values.mean()) for name, values in scores.items()},
            diversity=diversity(model),
            topics=pa.table(table),
        )


def diversity(model: "TopicModel") -> float:
    top = np.array(model._ranked(DIVERSITY_WORDS, {}))
    return len(np.unique(top)) / top.size


def documents_in_common(counts: sp.csr_matrix, top: np.ndarray) -> np.ndarray:
    """(k, n, n): for each topic, how many documents hold each pair of its n top words."""
    present = counts[:, top.ravel()].tocsc().sign().astype(np.float64)
    n = top.shape[1]
    blocks = (present[:, start : start + n] for start in range(0, top.size, n))
    return np.array([(block.T @ block).toarray() for block in blocks])


def npmi(together: np.ndarray, documents: float) -> np.ndarray:
    """A pair that never meets scores -1, and one that is in every document scores 1."""
    joint, first, second = (values / documents for values in _pairs(together))
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.log(joint / (first * second)) / -np.log(joint)
    return _mean_of_pairs(np.select([joint == 0, joint == 1], [-1.0, 1.0], scores))


def _umass(together: np.ndarray, documents: float) -> np.ndarray:
    """log (D(both) + 1) / D(the likelier word). If that word is absent, the lowest value."""
    joint, likelier, _ = _pairs(together)
    return _mean_of_pairs(np.log((joint + 1) / np.where(likelier > 0, likelier, documents)))


def _pairs(together: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    first, second = np.triu_indices(together.shape[1], 1)
    return together[:, first, second], together[:, first, first], together[:, second, second]


def _mean_of_pairs(scores: np.ndarray) -> np.ndarray:
    return scores.sum(axis=1) / max(scores.shape[1], 1)
