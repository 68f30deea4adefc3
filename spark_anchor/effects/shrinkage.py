"""Bound how much fitted topics shrink a difference.

A fitted topic is seldom the true one. It is sharper, or takes in words of its neighbours, so text
that is wholly of the true topic gets a share below 1. Every share is then pulled to the average:

    estimate - average = factor * (true share - average).

The text cannot tell the factor, but it bounds it. No document has a true share over 1, so the
factor is at least (own - average) / (1 - average), where `own` is the mean estimate for the topic's
own documents: those with the most of it, as many as its share of the corpus. They are chosen by
half of their tokens and measured on the other half, since documents that are chosen and measured on
the same tokens look pure by luck. The very purest would give a tighter bound, but in real text they
are purer than the topic, and say nothing of the ordinary documents that a difference is made of.
"""

import numpy as np
import scipy.sparse as sp
from scipy.special import ndtri

from spark_anchor.corpus.hashing import draw_bits, make_uniform
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.dataset.base import Arrays, Batches, Dataset
from spark_anchor.effects.coding import CodedRows, decode_rows
from spark_anchor.effects.shares import LinearShares
from spark_anchor.infer.predictor import Predictor
from spark_anchor.topics.model import Model

_BINS = 100  # of a topic's share in the half that chooses
_FEWEST_HALVES = 30  # of a topic's own documents, so that their mean is steady
_DOCUMENTS_A_TOPIC = 300  # in the sample. That gives a mean topic's factor to about 0.02.
# Under a half, the bound says more of mixed or tiny documents than of the topic.
_LEAST_FACTOR = 0.5
_LOWEST_KEY = -(2**63)
_HIGHEST_KEY = 2**63 - 1


class _Halver:
    """This is what Spark broadcasts."""

    def __init__(self, model: Model, shares: LinearShares):
        self.solver = Predictor(model).mixture_solver
        self.shares = shares
        self.words = len(model.vocabulary)
        self.k = model.k

    def empty(self) -> dict[str, np.ndarray]:
        return {name: np.zeros((self.k, _BINS)) for name in ("halves", "shares")}


def bound_shrinkage(
    model: Model, shares: LinearShares, rows: Dataset, documents: float, average: np.ndarray
) -> np.ndarray:
    """Return each topic's least factor, from a sample of the coded `rows`.

    It is 1 for topics that were given and not fitted, since those are true by definition.
    """
    if not (model.settings or model.summary.get("tokens")):
        return np.ones(model.k)
    part = _DOCUMENTS_A_TOPIC * model.k / documents
    if part < 1:
        rows = rows.between("key", _LOWEST_KEY, _LOWEST_KEY + int(part * 2 * _HIGHEST_KEY))
    halver = _Halver(model, shares)
    sums = halver.empty()
    rows.reduce(_sum_halves, halver, sums)

    halves = sums["halves"][:, ::-1]  # the purest first
    wanted = np.maximum(average * halves.sum(axis=1), _FEWEST_HALVES)
    before = np.cumsum(halves, axis=1) - halves
    taken = (wanted[:, None] - before).clip(0, halves)
    means = sums["shares"][:, ::-1] / halves.clip(1)
    own = (taken * means).sum(axis=1) / taken.sum(axis=1).clip(1)
    factors = (own - average) / (1 - average).clip(1e-9)
    return factors.clip(_LEAST_FACTOR, 1)


def _sum_halves(batches: Batches, halver: _Halver) -> Arrays:
    sums = halver.empty()
    topics = np.arange(halver.k)
    for rows in decode_rows(batches, halver.words):
        one, other = _split_tokens(rows)
        if one.shape[0] == 0:
            continue
        for choosing, measured in (one, other), (other, one):
            mixtures = halver.solver(choosing).mixtures
            bins = (mixtures * _BINS).astype(int).clip(0, _BINS - 1)
            places = (topics * _BINS + bins).ravel()
            weights = halver.shares(measured).ravel()
            size = halver.k * _BINS
            sums["halves"] += np.bincount(places, minlength=size).reshape(-1, _BINS)
            sums["shares"] += np.bincount(places, weights, size).reshape(-1, _BINS)
    return sums.items()


def _split_tokens(rows: CodedRows) -> tuple[sp.csr_matrix, sp.csr_matrix]:
    """Deal the tokens to two halves at random. Documents with an empty half are left out.

    The draws depend on the text and the word alone, so the result is the same on any engine.
    """
    counts = rows.counts
    keys = np.repeat(rows.keys.astype(np.uint64), np.diff(counts.indptr))
    normal = ndtri(make_uniform(draw_bits(keys, counts.indices)))
    binomial = np.round((counts.data + np.sqrt(counts.data) * normal) / 2)
    one = counts.copy()
    one.data = binomial.clip(0, counts.data).astype(np.float32)
    other = (counts - one).sorted_indices()
    one.eliminate_zeros()
    has_both = (count_tokens(one) > 0) & (count_tokens(other) > 0)
    return one[has_both], other[has_both]
