"""Start the passes from subjects: topics that whole documents are about.

On a bounded sample, passes in which a short document has one topic alternate with dropping the
topics that documents can best do without. Filler makes no subject, so it takes no topic.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.counts import Census, Corpus, lengths_of
from spark_anchor.infer.tables import Table, by_cell, scaled, topic_sums, word_sums
from spark_anchor.learn.heldout import HeldOut
from spark_anchor.learn.refine import SMOOTHING, Refiner

SHORT = 30  # tokens. Only a document of up to so many is given one topic
_FEW_SHORT = 0.1  # share of the tokens, below which the short documents are not worth a look
_SAMPLE_TOKENS, _MOST_SAMPLE_TOKENS = 1_500_000, 10_000_000
_DOCUMENTS_PER_TOPIC = 300
_ROUNDS, _PASSES, _RIVAL_PASSES = 4, 2, 3
_CLEAR_LEAD = 0.005  # by which mixtures must predict better, since one topic labels better
_PRIOR_SUMS = 0.5, 2, 8
_FLOOR, _HALF_COMMON = 0.002, 0.001  # probabilities of a word, in a topic and in the corpus


def has_short_documents(census: Census) -> bool:
    short = census.lengths <= SHORT
    return census.lengths[short] @ census.tallies[short] >= _FEW_SHORT * census.tokens


def sample_of(corpus: Corpus, topics: int, low: float) -> sp.csr_matrix:
    """Of the documents whose keys are above the share `low`."""
    census = corpus.census
    wanted = _DOCUMENTS_PER_TOPIC * topics * census.tokens / census.documents
    share = min(1, np.clip(wanted, _SAMPLE_TOKENS, _MOST_SAMPLE_TOKENS) / census.tokens)
    return corpus.collect((low, low + share * (1 - low)))


def subjects(refiner: Refiner, table: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """From a table with a surplus to one of k topics, and the columns that they were."""
    kept = np.arange(table.shape[1])
    for left in range(_ROUNDS, -1, -1):
        for _ in range(_PASSES):
            done = refiner.sweep(table)
            table = done.counts
        surplus = len(kept) - k
        if surplus:
            count = surplus if left <= 1 else -(-surplus // 2)
            staying = _needed(done.totals["losses"], done.pairs, count, len(refiner.seeds))
            gone = table.sum(axis=1) - table[:, staying].sum(axis=1)
            table, kept = table[:, staying], kept[staying]
            sizes = table.sum(axis=0)
            table += gone.clip(0)[:, None] * (sizes / sizes.sum()) * np.float32(0.1)
    return table, kept


def _needed(losses: np.ndarray, pairs: np.ndarray, count: int, seeded: int) -> np.ndarray:
    """All topics but `count`. Twins cover for each other, so one that goes leaves its loss to
    those that shared its documents.
    """
    losses, shared = losses.copy(), pairs - np.diag(pairs.diagonal())
    losses[:seeded], staying = np.inf, np.ones(len(losses), bool)
    for _ in range(count):
        going = np.where(staying, losses, np.inf).argmin()
        staying[going] = False
        heirs = shared[going] * staying
        losses += losses[going] * heirs / max(heirs.sum(), 1e-30)
    return np.flatnonzero(staying)


def prefers_one_topic(
    refiner: Refiner, table: np.ndarray, anchored: np.ndarray, judge: HeldOut
) -> bool:
    """Whether `table` predicts the judge's short documents about as well as mixtures do.

    Those start from the `anchored` table: from the other, they would be slow to part its topics.
    """
    short = HeldOut(judge.counts[lengths_of(judge.counts) <= SHORT], judge.share, judge.keys)

    def perplexity(counts: np.ndarray) -> float:
        counts, k = counts + np.float32(SMOOTHING), table.shape[1]
        return min(short.perplexity(counts, np.full(k, total / k)) for total in _PRIOR_SUMS)

    several = perplexity(replace(refiner, longest=0).polish(anchored, _RIVAL_PASSES).counts)
    one = perplexity(refiner.sweep(table).counts)
    return several > (1 - _CLEAR_LEAD) * one


def without_background(counts: Table) -> Table:
    """Take the corpus's own rate of each common word out of every topic, down to a floor.

    Half of what is taken (on a log scale) goes back to the topics that still have the word, so that
    the topics alone remain a good model of the text.
    """
    if not sp.issparse(counts):
        return without_background(sp.csr_matrix(counts)).toarray()
    tokens, sizes = word_sums(counts), topic_sums(counts).astype(np.float32)[counts.indices]
    rates, left = tokens / tokens.sum(), counts.copy()
    background = by_cell(rates**2 / (rates + _HALF_COMMON), counts) * sizes
    left.data = np.maximum(counts.data - background, np.minimum(counts.data, _FLOOR * sizes))
    return scaled(left, np.sqrt(tokens / word_sums(left).clip(1e-30)))
