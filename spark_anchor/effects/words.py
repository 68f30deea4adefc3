"""The words that each group favours within one topic.

Each token counts for the topic by its posterior. A word's rate in a group is a ratio of two sums
over documents, and its variance is taken over documents too, since words come in bursts. Copies of
a text count once in each group. A normal test is far too sure of a word that a small group happens
to use once or twice, so a word must also pass a binomial test of its count.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from scipy.special import betainc, ndtr, ndtri

from spark_anchor.corpus.packing import count_tokens
from spark_anchor.dataset.base import Arrays, Batches
from spark_anchor.effects.coding import (
    CODED,
    code_rows,
    decode_rows,
    mix_keys,
    usable_batches,
    with_keys,
)
from spark_anchor.effects.copies import Families, find_families, read_marks
from spark_anchor.effects.design import Design, plan_design
from spark_anchor.effects.regression import Sums, false_discovery_rates, summed_by
from spark_anchor.effects.tables import documents_of
from spark_anchor.errors import InputError
from spark_anchor.infer.likelihood import predict_tokens
from spark_anchor.infer.predictor import Predictor
from spark_anchor.settings.base import checked, whole
from spark_anchor.settings.comparing import CompareSettings
from spark_anchor.settings.inference import InferenceSettings
from spark_anchor.topics.model import Model
from spark_anchor.topics.naming import check_topic_number

_WORDS = 2000  # the topic's likeliest
_LEAST_TOKENS = 5  # of a word in the topic, for it to be tested
_PRIOR_TOKENS = 1.0  # for each word, shared between the two sides by their sizes
_TINY = 1e-9  # tokens, in place of none


class _Counter:
    def __init__(self, model: Model, design: Design, topic: int):
        self.design = design
        self.topic = topic
        self.solver = Predictor(model).get_solver(InferenceSettings())
        self.word_topic = model.topics.probabilities.prepare_for_solver()
        self.chances = model.topics.probabilities.get_topic(topic)
        self.words = np.argsort(-self.chances, kind="stable")[:_WORDS]

    def empty(self) -> Sums:
        """Sums of c, c^2 and c n, for a word's tokens c and the topic's n. Last comes c = n."""
        shape = self.design.shape[0], len(self.words) + 1
        return {name: np.zeros(shape) for name in ("c", "cc", "cn")}


def _key_by_family(batches: Batches, families: Families) -> Batches:
    for batch in usable_batches(batches):
        keys = mix_keys(families(read_marks(batch["marks"])), batch["cell"].to_numpy())
        yield with_keys(batch, keys)


def _one_of_each_key(batches: Batches) -> Batches:
    """Keep the row with the lowest hash of its text, so that the rows' order does not matter.

    The keys come in order. The last of a batch may go on in the next, so its row waits.
    """
    waiting: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        rows = pa.Table.from_batches([*waiting, batch]).combine_chunks().to_batches()[0]
        keys = rows["key"].to_numpy()
        order = np.lexsort((read_marks(rows["marks"])[:, 0], keys))
        chosen = rows.take(order[np.unique(keys[order], return_index=True)[1]])
        yield chosen[:-1]
        waiting = [chosen[-1:]]
    yield from waiting


def _count(batches: Batches, given: _Counter) -> Arrays:
    sums = given.empty()
    for rows in decode_rows(_one_of_each_key(batches), len(given.chances)):
        counts = rows.counts
        groups = rows.cells
        mixtures = given.solver(counts).mixtures
        own = counts.astype(np.float64)
        own.data *= np.repeat(mixtures[:, given.topic], np.diff(counts.indptr))
        own.data *= given.chances[counts.indices]
        own.data /= predict_tokens(counts, mixtures, given.word_topic)
        totals = count_tokens(own)[:, None]
        own = sp.hstack([own[:, given.words], sp.csr_matrix(totals)], "csr")
        for name, values in ("c", own), ("cc", own.multiply(own)), ("cn", own.multiply(totals)):
            sums[name] += summed_by(groups, len(sums[name]), values).toarray()  # type: ignore[attr-defined]
    return sums.items()


def favoured_words(
    model: Model, table: Any, by: str, topic: int, top: int | None, text_col: str = "text"
) -> pa.Table:
    topic = check_topic_number(topic, model.k)
    top = None if top is None else checked("top", whole(1), top)
    settings = CompareSettings(by=by)
    documents = documents_of(table, text_col, [by])
    design = plan_design(documents.rows, settings)
    if design.groups is None:
        raise InputError(f"--by {by!r} is a measure, and names no groups. Cut it into a few bands.")
    given = _Counter(model, design, topic)
    sums = given.empty()
    with code_rows(model, documents, design) as coded:
        by_family = coded.map(_key_by_family, CODED, find_families(coded)).shuffle("key")
        by_family.reduce(_count, given, sums)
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
    z = np.sign(z) * np.minimum(np.abs(z), _test_counts(own, sums)[:, words])
    numbers = {
        "tokens": own["c"][:, words],
        "rate": rates,
        "otherRate": other_rates,
        "logRatio": logs - other_logs,
        "z": z,
        "q": false_discovery_rates(2 * ndtr(-np.abs(z))),
    }
    ranked = np.argsort(-z, axis=1, kind="stable")[:, :top]
    rows = np.repeat(np.arange(len(groups)), ranked.shape[1])
    columns = ranked.ravel()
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
    size = sums["c"][:, -1:]
    squares = sums["cc"][:, -1:]
    rates = sums["c"].clip(0) / size
    smoothed = sums["c"].clip(0) + _PRIOR_TOKENS * size / overall[-1]
    scatter = sums["cc"] - 2 * rates * sums["cn"] + rates**2 * squares
    # Never surer than if the tokens were independent.
    return rates, np.log(smoothed / size), np.maximum(scatter, smoothed) / smoothed**2


def _test_counts(own: Sums, sums: Sums) -> np.ndarray:
    """Return the size of z for each group's count of each word, given the count of all groups.

    With no difference, a use of the word falls to a group with the chance of the group's share of
    the topic. Tokens come in bursts, so the counts are first divided by their dispersion.
    """
    overall = {name: values.sum(axis=0) for name, values in sums.items()}
    totals = overall["c"].clip(_TINY)
    rates = totals / totals[-1]
    chances = (own["c"][:, -1:] / totals[-1]).clip(max=1)

    def scatter(side: Sums) -> np.ndarray:
        return side["cc"] - 2 * rates * side["cn"] + rates**2 * side["cc"][..., -1:]

    in_group = scatter(own) / np.maximum(own["c"], chances * totals)
    dispersions = np.maximum(in_group, scatter(overall) / totals).clip(1)
    inside = (own["c"] / dispersions).clip(_TINY)
    outside = ((totals - own["c"]) / dispersions).clip(_TINY)
    # Of n draws with the chance p, at least x succeed with the chance I_p(x, n - x + 1).
    as_many = betainc(inside, outside + 1, chances)
    as_few = betainc(outside, inside + 1, 1 - chances)
    return (-ndtri(np.minimum(as_many, as_few))).clip(0)
