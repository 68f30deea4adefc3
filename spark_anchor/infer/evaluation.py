"""Scores of a model on a corpus. All come from sums over documents, so one pass gives them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.dataset.base import Arrays, Batches
from spark_anchor.errors import InputError
from spark_anchor.infer.checking import CheckedScores, check_categories
from spark_anchor.infer.coherence import (
    COHERENCE_WORDS,
    count_shared_documents,
    measure_diversity,
    score_npmi,
    score_umass,
)
from spark_anchor.infer.counter import WordCounter, warn_if_mostly_unknown
from spark_anchor.infer.likelihood import (
    compute_evidence_bound,
    compute_log_likelihood,
    mix_in_unigram,
    split_tokens,
)
from spark_anchor.infer.solver import Solver, in_full
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.text.reader import Counts
from spark_anchor.topics.describing import list_top_words
from spark_anchor.topics.model import Model
from spark_anchor.topics.ranking import find_likeliest_words

Sums = dict[str, np.ndarray]


@dataclass(frozen=True)
class Evaluation:
    """A model's scores, which docs/fitting.md defines. Coherence is the mean over the topics."""

    documents: int
    known_tokens: int
    unknown_tokens: int
    perplexity: float
    npmi: float
    umass: float
    exclusivity: float
    diversity: float
    topics: pa.Table  # topic, name, prevalence, npmi, umass, exclusivity, terms
    categories: CheckedScores | None = None  # if tags were given

    def to_dict(self) -> dict[str, object]:
        """Return the scores as plain values that JSON can hold."""
        scores = {name: value for name, value in vars(self).items() if value is not None}
        return scores | {"topics": self.topics.to_pylist()}


class _Scorer(ABC):
    """Sums something over documents. Spark broadcasts it."""

    def __init__(self, model: Model, documents: Documents):
        probabilities = model.topics.probabilities
        self.counter = WordCounter(model).adapt_to(documents)
        self.alpha = model.alpha
        self.word_topic = probabilities.prepare_for_solver()
        self.unigram: np.ndarray | None = probabilities.mix(model.prevalence)
        # A sparse table has no zero, and would not stay sparse. The unigram is mixed in later.
        if isinstance(self.word_topic, np.ndarray):
            self.word_topic = mix_in_unigram(self.word_topic, self.unigram)
            self.unigram = None
        self._solver = Solver(self.word_topic, self.alpha, InferenceSettings())

    @abstractmethod
    def make_zeros(self) -> Sums:
        """Return the sums of no documents."""

    @abstractmethod
    def score(self, counts: Counts) -> Sums:
        """Return the sums of one batch."""

    def add_up(self, documents: Documents) -> Sums:
        """Return the sums of all the documents."""
        totals = self.make_zeros()
        documents.prepare_for_pass().reduce(_score_partition, self, totals)
        return totals

    def infer(self, counts: sp.csr_matrix) -> np.ndarray:
        """Return the documents' mixtures."""
        return self._solver(counts).mixtures


class BoundScorer(_Scorer):
    """Sums the `bound` and the `tokens` of MLlib's logLikelihood and logPerplexity."""

    def make_zeros(self) -> Sums:
        return {"bound": np.zeros(1), "tokens": np.zeros(1)}

    def score(self, counts: Counts) -> Sums:
        known = counts.known
        bound = compute_evidence_bound(
            known, self.infer(known), in_full(self.word_topic), self.alpha
        )
        return {"bound": np.array([bound]), "tokens": count_tokens(known).sum(keepdims=True)}


class QualityScorer(_Scorer):
    """Sums what `evaluate_model` needs."""

    def __init__(self, model: Model, documents: Documents):
        super().__init__(model, documents)
        self._word_keys = hash_words(model.vocabulary, 0)
        self.top_words = np.array(find_likeliest_words(model.topics, COHERENCE_WORDS))

    def make_zeros(self) -> Sums:
        k, top = self.top_words.shape
        return {"corpus": np.zeros(5), "tokens": np.zeros(k), "together": np.zeros((k, top, top))}

    def score(self, counts: Counts) -> Sums:
        given, hidden = split_tokens(counts.known, self._word_keys)
        known = count_tokens(counts.known)
        predicted = compute_log_likelihood(hidden, self.infer(given), self.word_topic, self.unigram)
        corpus = (
            len(known),
            known.sum(),
            counts.lengths.sum(),
            count_tokens(hidden).sum(),
            predicted,
        )
        # The posterior mean is (tokens in the topic + alpha) / (length + the sum of alpha).
        tokens = self.infer(counts.known) * (known + self.alpha.sum())[:, None] - self.alpha
        return {
            "corpus": np.array(corpus),
            "tokens": tokens.clip(0).sum(axis=0),
            "together": count_shared_documents(counts.known, self.top_words),
        }


def evaluate_model(model: Model, documents: Documents) -> Evaluation:
    """Score a model on documents that it should not have seen."""
    categories = check_categories(model, documents) if documents.category_column else None
    scorer = QualityScorer(model, documents)
    totals = scorer.add_up(documents)
    rows, known, tokens, hidden, predicted = totals["corpus"]
    if hidden == 0:
        raise InputError(
            f"There is nothing to score: the {rows:,.0f} documents hold {known:,.0f} "
            "tokens that the model knows. Give more documents, like those it was fitted on."
        )
    warn_if_mostly_unknown(known, tokens - known)
    probabilities = model.topics.probabilities
    own = np.array([probabilities.get_topic(*pair) for pair in enumerate(scorer.top_words)])
    scores = {
        "npmi": score_npmi(totals["together"], rows),
        "umass": score_umass(totals["together"], rows),
        "exclusivity": (own / probabilities.sum_words()[scorer.top_words].clip(1e-300)).mean(1),
    }
    table = {
        "topic": pa.array(range(model.k), pa.int32()),
        "name": model.topic_names,
        "prevalence": totals["tokens"] / totals["tokens"].sum(),
        **scores,
        "terms": list_top_words(model, COHERENCE_WORDS),
    }
    return Evaluation(
        documents=int(rows),
        known_tokens=int(known),
        unknown_tokens=int(tokens - known),
        perplexity=float(np.exp(-predicted / hidden)),
        **{name: float(values.mean()) for name, values in scores.items()},
        diversity=measure_diversity(model.topics),
        topics=pa.table(table),
        categories=categories,
    )


def _score_partition(batches: Batches, scorer: _Scorer) -> Arrays:
    totals = scorer.make_zeros()
    for piece, _ in scorer.counter.split(batches):
        for name, sums in scorer.score(scorer.counter.count(piece)).items():
            totals[name] += sums
    return totals.items()
