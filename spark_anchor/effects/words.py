"""The words that each group favours within one topic.

Each token counts for the topic by its posterior. A word's rate in a group is a ratio of two sums
over documents, and its variance is taken over documents too, since words come in bursts.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from scipy.special import ndtr

from spark_anchor.corpus.counts import lengths_of
from spark_anchor.corpus.documents import Documents
from spark_anchor.dataset.base import Arrays, Batches
from spark_anchor.effects.design import Design, plan_design
from spark_anchor.effects.regression import Sums, false_discovery_rates, summed_by
from spark_anchor.effects.tables import documents_of
from spark_anchor.errors import InputError
from spark_anchor.learn.heldout import token_probabilities
from spark_anchor.model.inference import WordCounter, solver_of
from spark_anchor.model.naming import topic_number
from spark_anchor.settings.base import checked, whole
from spark_anchor.settings.comparing import CompareSettings
from spark_anchor.settings.inference import InferenceSettings

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel

_WORDS = 2000  # the topic's likeliest
_LEAST_TOKENS = 5  # of a word in the topic, for it to be tested
_PRIOR_TOKENS = 1.0  # for each word, shared between the two sides by their sizes


class _Counter:
    def __init__(self, model: "TopicModel", documents: Documents, design: Design, topic: int):
        self.counter, self.design, self.topic = WordCounter(model, documents), design, topic
        self.solver = solver_of(model, InferenceSettings())
        self.word_topic = model._word_topic
        self.chances = model._topic_word[topic]
        self.words = np.argsort(-self.chances, kind="stable")[:_WORDS]

    def empty(self) -> Sums:
        """Sums of c, c^2 and c n, for a word's tokens c and the topic's n. Last comes c = n."""
        shape = self.design.shape[0], len(self.words) + 1
        return {name: np.zeros(shape) for name in ("c", "cc", "cn")}


def _count(batches: Batches, given: _Counter) -> Arrays:
    sums = given.empty()
    for piece, rows in given.counter.pieces(batches):
        counts, groups = given.counter(piece)[0], given.design(rows)[0]
        mixtures, own = given.solver(counts).mixtures, counts.astype(np.float64)
        own.data *= np.repeat(mixtures[:, given.topic], np.diff(counts.indptr))
        own.data *= given.chances[counts.indices]
        own.data /= token_probabilities(counts, mixtures, given.word_topic)
        totals = lengths_of(own)[:, None]
        own = sp.hstack([own[:, given.words], sp.csr_matrix(totals)], "csr")
        for name, values in ("c", own), ("cc", own.multiply(own)), ("cn", own.multiply(totals)):
            sums[name] += summed_by(groups, len(sums[name]), values).toarray()  # type: ignore[attr-defined]
    return sums.items()


def favoured_words(
    model: "TopicModel", table: Any, by: str, topic: int, top: int | None, text_col: str = "text"
) -> pa.Table:
    topic = topic_number(topic, model.k)
    top = None if top is None else checked("top", whole(1), top)
    settings = CompareSettings(by=by)
    documents = documents_of(table, text_col, [by])
    design = plan_design(documents.rows, settings)
    if design.groups is None:
        raise InputError(f"--by {by!r} is a measure, and names no groups. Cut it into a few bands.")
    given = _Counter(model, documents, design, topic)
    documents.for_pass(**design.paths).reduce(_count, given, sums := given.empty())
    groups = np.flatnonzero(sums["c"][:, -1] >= 1)
    if len(groups) < 2:
        raise InputError(
            f"Fewer than two groups of {by!r} have any text of topic {topic}, so there is nothing "
            "to compare. Check --by and --text-col, or choose another topic."
        )
    words = np.flatnonzero(sums["c"].sum(axis=0)[:-1] >= _LEAST_TOKENS)
    own = {name: values[groups] for name, values in sums.items()}
    rest = {name: values.sum(axis=0) - values[groups] for name, values in sums.items()}
    overall = sums["c"].sum(axis=0)
    (rates, logs, variances), (other_rates, other_logs, other_variances) = (
        (values[:, words] for values in _rates(side, overall)) for side in (own, rest)
    )
    z = (logs - other_logs) / np.sqrt(variances + other_variances)
    numbers = {
        "tokens": own["c"][:, words],
        "rate": rates,
        "otherRate": other_rates,
        "logRatio": logs - other_logs,
        "z": z,
        "q": false_discovery_rates(2 * ndtr(-np.abs(z))),
    }
    ranked = np.argsort(-z, axis=1, kind="stable")[:, :top]
    rows, columns = np.repeat(np.arange(len(groups)), ranked.shape[1]), ranked.ravel()
    if top is not None:
        rows, columns = (places[z[rows, columns] > 0] for places in (rows, columns))
    return pa.table(
        {
            "topic": pa.array(np.full(len(rows), topic), pa.int32()),
            "group": pa.array(design.groups.labels).take(groups[rows]),
            "word": pa.array(model.vocabulary).take(given.words[words[columns]]),
            **{name: values[rows, columns] for name, values in numbers.items()},
        }
    )


def _rates(sums: Sums, overall: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's rate, its smoothed logarithm, and the variance of that."""
    size, squares = sums["c"][:, -1:], sums["cc"][:, -1:]
    rates = sums["c"].clip(0) / size
    smoothed = sums["c"].clip(0) + _PRIOR_TOKENS * size / overall[-1]
    scatter = sums["cc"] - 2 * rates * sums["cn"] + rates**2 * squares
    # Never surer than if the tokens were independent.
    return rates, np.log(smoothed / size), np.maximum(scatter, smoothed) / smoothed**2
