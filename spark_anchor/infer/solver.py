"""One inference request, checked once and then run over any number of batches."""

import warnings
from collections.abc import Callable
from math import comb

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.packing import count_tokens
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.infer.answer import Answer, WordTopics
from spark_anchor.infer.correlated import CorrelatedMeanProblem, topic_lift
from spark_anchor.infer.mean import MeanProblem, NarrowedMeanProblem
from spark_anchor.settings.base import flag
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.text.reader import Counts
from spark_anchor.topics.one_topic import OneTopicScores
from spark_anchor.topics.probabilities import SparseProbabilities
from spark_anchor.topics.tables import Table

FEW_SUPPORTS = 15  # `auto` tries every set of topics if there are this few, or only single topics
ALPHA_RANGE = 1e-300, 1e12  # beyond it, float64 loses either alpha or the counts beside it
MOST_DENSE_CELLS = 1 << 29
READ_BY = {"epsilon": ("map",), "samples": ("sample",), "budget": ("map", "assign", "sample")}


def alpha_per_topic(alpha: tuple[float, ...], k: int) -> np.ndarray:
    if len(alpha) not in (1, k):
        raise InputError(
            f"--alpha has {len(alpha)} values, but there are {k} topics. "
            "Give one number, or one for each topic."
        )
    return np.full(k, alpha, np.float64)


def chosen_alpha(of_model: np.ndarray, settings: InferenceSettings) -> np.ndarray:
    return alpha_per_topic(settings.alpha or tuple(of_model), len(of_model))


class Solver:
    """Built on the driver, where it refuses a request that cannot be right, and then broadcast."""

    def __init__(
        self,
        word_topic: np.ndarray | SparseProbabilities,
        alpha: np.ndarray,
        settings: InferenceSettings,
        correlations: Table | None = None,
        one_topic: OneTopicScores | None = None,
        is_rough: bool = False,
    ):
        """`word_topic` is (V, k) float64 or sparse, p(word | topic); the prior is the model's."""
        self.settings = settings
        self._is_rough = is_rough
        is_default = settings.inference == "mean" and settings.solver == "auto"
        self._one_topic = one_topic if is_default and settings.alpha is None else None
        self.alpha = chosen_alpha(alpha, settings)
        self.name = (
            _automatic(self.alpha, settings) if settings.solver == "auto" else settings.solver
        )
        _check_alpha(self.name, self.alpha)
        if settings.inference == "map":
            _check_map(self.name, self.alpha, settings)
        _warn_of_unread_options(settings)
        self._solve: Callable[[sp.csr_matrix], Answer]
        if is_default and isinstance(word_topic, SparseProbabilities):
            self._solve = NarrowedMeanProblem(word_topic, alpha, self.alpha)
        elif self.name == "correlated" and correlations is not None:
            word_topic = in_full(word_topic)
            lift = topic_lift(correlations.to_dense(), alpha)
            self._solve = CorrelatedMeanProblem(word_topic, self.alpha, lift)
        else:
            self._solve = self._prepared(in_full(word_topic))

    def __call__(self, counts: sp.csr_matrix, cues: sp.csr_matrix | None = None) -> Answer:
        """Solve each row of `counts`: whole float32 numbers, sorted int32 indices, maybe none.

        Words that no topic can produce have already been taken out. The counts of `cues` matter
        only to documents that have one topic.
        """
        if counts.shape[0] == 0:
            return self._no_documents()
        if not counts.data.all():
            counts = counts.copy()
            counts.eliminate_zeros()
        if self._one_topic is None:
            return self._solve(counts)
        lengths = count_tokens(counts)
        others = np.flatnonzero(
            (lengths == 0) | ~self._one_topic.document_model.has_one_topic(lengths)
        )
        if len(others) == len(lengths):
            return self._solve(counts)
        mixtures = self._one_topic.compute_posteriors(Counts(counts, lengths, cues).with_cues)
        if len(others):
            mixtures[others] = self._solve(counts[others]).mixtures
        return Answer(mixtures)

    def _no_documents(self) -> Answer:
        """Spark's driver asks for this to learn the columns, and should not wait for a compiler."""
        problem = self.settings.inference
        k = len(self.alpha)
        optimises = problem in ("map", "assign")
        samples = problem == "sample"
        triples = WordTopics(np.zeros(1, np.int64), *np.zeros((3, 0), np.int64))
        return Answer(
            mixtures=np.zeros((0, k)),
            objective=np.zeros(0) if optimises else None,
            optimal=np.zeros(0, bool) if optimises else None,
            word_topics=triples if problem in ("assign", "sample") else None,
            draws=np.zeros((0, self.settings.samples, k)) if samples else None,
            r_hat=np.zeros(0) if samples else None,
        )

    def _prepared(self, word_topic: np.ndarray) -> Callable[[sp.csr_matrix], Answer]:
        # Imported here, so that a worker loads only the kernels that it runs.
        if self.settings.inference == "map":
            from spark_anchor.infer.map.problem import MapProblem

            return MapProblem(word_topic, self.alpha, self.name, self.settings)
        if self.settings.inference == "assign":
            from spark_anchor.infer.assign.problem import AssignProblem

            return AssignProblem(word_topic, self.alpha, self.name, self.settings)
        if self.settings.inference == "sample":
            from spark_anchor.infer.sample.problem import SampleProblem

            return SampleProblem(word_topic, self.alpha, self.name, self.settings)
        return MeanProblem(word_topic, self.alpha, self._is_rough)


def batch_rows(k: int) -> int:
    """How many documents to solve at once, so that their mixtures take 64 MB at most."""
    return min(20_000, 1 + (1 << 23) // k)


def in_full(word_topic: np.ndarray | SparseProbabilities) -> np.ndarray:
    """(V, k), for the methods that weigh every topic for every word."""
    if isinstance(word_topic, SparseProbabilities):
        if (cells := np.prod(word_topic.shape)) > MOST_DENSE_CELLS:
            raise InputError(
                f"This needs all {word_topic.shape[0]:,} topics in a dense table of "
                f"{8e-9 * cells:.0f} GB. Use the default inference, or broader topics from the "
                "model's tree."
            )
        word_topic = word_topic.to_array().T
    return np.ascontiguousarray(word_topic)


def _automatic(alpha: np.ndarray, settings: InferenceSettings) -> str:
    k = len(alpha)
    limit = settings.topic_limit(k)
    few = limit == 1 or sum(comb(k, size + 1) for size in range(limit)) <= FEW_SUPPORTS
    if settings.inference == "map":
        if alpha.min() >= 1 and limit == k:
            return "eg"
        return "enumerate" if few else "greedy"
    if settings.inference == "assign":
        return "exact" if few else "local"
    return "auto"  # mean's own, or the one that sample picks for each document


def _check_alpha(solver: str, alpha: np.ndarray) -> None:
    low, high = ALPHA_RANGE
    if not low <= alpha.min() <= alpha.max() <= high:
        raise InputError(
            f"alpha runs from {alpha.min():g} to {alpha.max():g}, which is too extreme to compute "
            f"with. Give --alpha from {low:g} to {high:g}."
        )
    if solver in ("eg", "walk") and alpha.min() < 1:
        others = "greedy or cccp" if solver == "eg" else "gibbs"
        raise InputError(
            f"--solver {solver} needs a log-concave posterior, so alpha >= 1 for every topic, but "
            f"topic {alpha.argmin()} has {alpha.min():.6g}. Use --solver {others}, or --alpha 1."
        )


def _check_map(solver: str, alpha: np.ndarray, settings: InferenceSettings) -> None:
    k = len(alpha)
    epsilon = settings.epsilon
    limited = settings.topic_limit(k) < k
    if k * epsilon > 1:
        raise InputError(
            f"--epsilon {epsilon:g} for each of {k} topics adds up to {k * epsilon:.6g}, but a "
            f"mixture sums to 1. Lower --epsilon to 1/{k} or less."
        )
    if epsilon == 0 and (alpha.min() < 1 or limited):
        cause = "--max-topics" if limited else "an alpha below 1"
        raise InputError(
            f"With --epsilon 0 and {cause}, a topic with no share can make the objective infinite. "
            "Give an --epsilon above 0, such as 1e-6."
        )
    if solver == "eg" and limited:
        raise InputError(
            "--solver eg needs a convex set of mixtures, which --max-topics takes away. "
            "Use --solver greedy or enumerate, or leave out --max-topics."
        )


def _warn_of_unread_options(settings: InferenceSettings) -> None:
    defaults = InferenceSettings()
    for name, readers in READ_BY.items():
        if settings.inference not in readers and getattr(settings, name) != getattr(defaults, name):
            warnings.warn(
                f"{flag(name)} has no effect on --inference {settings.inference}; "
                f"it is for {' or '.join(readers)}.",
                TopicWarning,
                stacklevel=4,
            )
