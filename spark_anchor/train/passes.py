"""Refine anchor topics with a few passes over the counts. docs/methods.md gives the reasons.

The passes start with surplus topics on the frequent words, merge them down to k, and go on with all
words. Tables here are words x topics, in tokens.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.counts import Corpus
from spark_anchor.infer.one_topic import OneTopic
from spark_anchor.infer.tables import Table, topic_sums
from spark_anchor.learn.heldout import HeldOut
from spark_anchor.learn.merge import merge_groups
from spark_anchor.learn.refine_kernel import PassInput, empty_table, empty_totals, expected_counts
from spark_anchor.learn.sketch import Weighting
from spark_anchor.learn.sparse_pass import SparseInput, sparse_counts, sparse_totals
from spark_anchor.runtime.compiled import vector_kernel
from spark_anchor.runtime.progress import log

SURPLUS_PASSES = 3
# For each topic, the tokens that the first passes read, and the most that any but the last reads.
FIRST_TOKENS, MOST_TOKENS = 40_000, 100_000
_GROWTH = 1.6  # of the sample, from pass to pass
_FEWEST_SIZED = 100  # fewer topics are sized as so many
_FEWEST_DOCUMENTS = 2000  # of a sample, however long they are
_NEARLY_ALL = 0.5  # a larger sample saves too little for what it costs in quality
MAX_AUTO_PASSES = 12  # after the merge
MIN_GAIN = 0.002  # `auto` stops when a pass lowers held-out perplexity by less than this share
SMOOTHING = 0.02  # tokens added to each word in each topic
SPARSE_SMOOTHING = 0.03  # in passes: it lets a word into a topic that lacks it
UNIGRAM_SHARE = 0.05  # mixed into the anchor topics, since a zero never recovers
MEAN_ALPHA = 0.02


@dataclass(frozen=True)
class Pass:
    given: Any  # a PassInput, or a SparseInput
    totals: dict[str, Table]

    @property
    def pairs(self) -> Table:
        return self.totals["pairs"]

    @cached_property
    def counts(self) -> Table:
        """A seeded topic takes its size from all documents, and its words from those with a seed.

        Otherwise a small one is drawn off to whatever large subject lacks a topic.
        """
        if sp.issparse(self.pairs):
            return self.totals["counts"]
        counts = self.totals["counts"][:, : len(self.pairs)]
        if "near seeds" not in self.totals:
            return counts
        counts, near = counts.copy(), self.totals["near seeds"]
        for topic, others in enumerate(~self.given.seeds.T):
            if (seen := near[others, topic].sum(dtype=np.float64)) > 0:
                size = counts[others, topic].sum(dtype=np.float64)
                counts[others, topic] = near[others, topic] * (size / seen)
        return counts


@dataclass
class Refiner:
    corpus: Corpus
    weighting: Weighting
    held: HeldOut | None
    seeds: Sequence[np.ndarray]  # the seed words of the first topics
    passes: int = 0  # made so far
    longest: float = 0  # a document of up to so many tokens has one topic
    level: int = logging.INFO

    def reduce_surplus(
        self, weights: np.ndarray, core: np.ndarray, mass: np.ndarray, k: int, passes: int
    ) -> tuple[np.ndarray, list[int]]:
        """From p(topic | word) of the `core` words to a V x k table, and each topic's origin.

        All other words share one row while there is a surplus.
        """
        table, slots = core_table(weights, core, mass)
        groups = [[topic] for topic in range(k)]
        if passes:
            share = self.sized(k, FIRST_TOKENS)
            for number in range(passes):
                done = self.sweep(table, slots, 1, share)
                table = _overshot(done.counts, table) if number else done.counts
            groups = merge_groups(table[:-1], done.pairs, k, len(self.seeds))
        merged = np.stack([table[:, group].sum(axis=1) for group in groups], axis=1)
        merged /= merged.sum(axis=1, keepdims=True).clip(1e-30)
        table = merged[slots]
        table *= mass[:, None].astype(np.float32)
        return table, [group[0] for group in groups]

    def polish(
        self,
        table: np.ndarray,
        passes: int | None,
        alpha_of: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> Pass:
        """Make so many passes, or with None, go on while the held-out slice gains.

        Their samples grow up to a size that suits the topics, and the last reads everything.
        """
        k, best, lowest, alpha = table.shape[1], None, np.inf, None
        most = self.sized(k, MOST_TOKENS)
        for number in range(passes or MAX_AUTO_PASSES):
            share = min(most, self.sized(k, FIRST_TOKENS * _GROWTH**number))
            share = 1 if number + 1 == passes else share
            done = self.sweep(table, share=share)
            if passes or self.held is None or alpha_of is None or share < most:
                best = done
            else:
                alpha = alpha_of(done.counts) if alpha is None else alpha
                perplexity = self.held.perplexity(done.counts, alpha)
                log.info("  held-out perplexity %s", f"{perplexity:,.1f}")
                gain = 1 - perplexity / lowest
                if gain > 0:
                    best, lowest = done, perplexity
                if gain < MIN_GAIN and number > 1:
                    break
            table = _overshot(done.counts, table) if number and not self.longest else done.counts
        assert best is not None
        return best if share == 1 else self.sweep(best.counts)

    def with_held_out(self, done: Pass) -> Pass:
        """Add the held-out documents' statistics, so that no document is lost to the model."""
        if self.held is None:
            return done
        totals = {name: total.copy() for name, total in done.totals.items()}
        for name, more in expected_counts([self.held.counts], done.given):
            totals[name] += more
        return Pass(done.given, totals)

    def sweep(
        self, table: Table, slots: np.ndarray | None = None, power: int = 2, share: float = 1
    ) -> Pass:
        """One pass over this share of the documents, from any table, and scaled to all of them.

        For a dense table, `slots` gives each word's row, and `power` shapes alpha.
        """
        self.passes += 1
        log.log(self.level, "  pass %d, with %d topics", self.passes, table.shape[1])
        given: Any
        if sp.issparse(table):
            given = self.sparse_input(table)
            totals, size = sparse_totals(given), 16 * max(table.nnz, 20 * table.shape[0])
            self.corpus.add_up(sparse_counts, given, totals, self.part(share), size)
        else:
            given = self._dense_input(table, slots, power)
            totals = empty_totals(given)
            self.corpus.add_up(expected_counts, given, totals, self.part(share))
        if share < 1:
            for total in totals.values():
                total /= share
        return Pass(given, totals)

    def part(self, share: float) -> tuple[float, float]:
        low = self.held.share if self.held else 0
        return low, 1 if share == 1 else low + share * (1 - low)

    def keep_near(self, k: int) -> None:
        """Bring here what all passes but the last will read, or failing that the first ones."""
        for tokens in (MOST_TOKENS, FIRST_TOKENS):
            if near := self.corpus.with_near(self.part(self.sized(k, tokens))[1]):
                self.corpus = near
                return

    def sized(self, k: int, tokens_per_topic: float) -> float:
        return self.share_of(tokens_per_topic * max(k, _FEWEST_SIZED))

    def share_of(self, tokens: float) -> float:
        """The share of the documents that has about so many tokens."""
        census = self.corpus.census
        share = max(tokens / census.tokens, _FEWEST_DOCUMENTS / census.documents)
        return share if share < _NEARLY_ALL else 1

    def sparse_input(self, table: sp.csr_matrix) -> SparseInput:
        smoothing = np.full(table.shape[0], SPARSE_SMOOTHING) if self._has_mixtures else None
        alpha = self._alpha(table, 1)
        return SparseInput.of(table, smoothing, alpha, self.longest, self.weighting, self.seeds)

    @property
    def _has_mixtures(self) -> bool:
        return bool(self.corpus.census.lengths.max(initial=0) > self.longest)

    def _alpha(self, table: Table, power: int) -> np.ndarray:
        """It follows size ** power. Squared, it lets broad topics soak up the common words."""
        weights = (topic_sums(table) + SMOOTHING * table.shape[0]) ** power
        alpha = (MEAN_ALPHA * len(weights) * weights / weights.sum()).clip(1e-5)
        alpha[: len(self.seeds)] = alpha[: len(self.seeds)].clip(MEAN_ALPHA)
        return alpha

    def _dense_input(self, table: np.ndarray, slots: np.ndarray | None, power: int) -> PassInput:
        rows, k = table.shape
        slots = np.arange(rows, dtype=np.int32) if slots is None else slots
        padded, one_topic = None, OneTopic.of(table, self.longest) if self.longest else None
        if self._has_mixtures:
            padded = empty_table(rows, k)
            np.add(table, np.float32(SMOOTHING), out=padded[:, :k])
            padded[:, :k] /= (topic_sums(table) + SMOOTHING * rows).astype(np.float32)
        seeds = np.zeros((rows, len(self.seeds)), bool)
        for topic, words in enumerate(self.seeds):
            seeds[slots[words], topic] = True
            # No topic is likelier to produce a seed than its own, however small that one is.
            for each in (padded, one_topic.scores if one_topic else None):
                if each is not None:
                    each[slots[words], topic] = each[slots[words]].max(axis=1)
        return PassInput(padded, slots, self._alpha(table, power), self.weighting, seeds, one_topic)


def with_unknown(table: Table, tokens: np.ndarray) -> Table:
    """Deal these tokens of each word to all topics alike. A sparse table's smoothing does that."""
    if sp.issparse(table):
        return table
    sizes = topic_sums(table)
    return table + np.outer(tokens, sizes / sizes.sum()).astype(np.float32)


def core_table(
    weights: np.ndarray, core: np.ndarray, mass: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From p(topic | word) of the `core` words to tokens, with one more row for all other words.

    Returns that table, and each word's row. `mass` is each word's tokens.
    """
    slots = np.full(len(mass), len(core), np.int32)
    slots[core] = np.arange(len(core))
    row_mass = np.bincount(slots, mass, len(core) + 1).astype(np.float32)
    prevalence = row_mass[:-1] @ weights / row_mass[:-1].sum()
    table = np.vstack([weights, prevalence]) * np.float32(1 - UNIGRAM_SHARE)
    table += np.float32(UNIGRAM_SHARE) * prevalence
    table *= row_mass[:, None]

    return table, slots


@vector_kernel
def _overshot(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """Over-relax: repeat the pass's relative change, and restore each word's total."""
    result, smoothing = np.empty(new.shape, np.float32), np.float32(SMOOTHING)
    for word in range(len(new)):
        before, after = np.float32(0), np.float32(1e-30)
        for t in range(new.shape[1]):
            value = new[word, t] * (new[word, t] + smoothing) / (old[word, t] + smoothing)
            result[word, t] = value
            before, after = before + new[word, t], after + value
        for t in range(new.shape[1]):
            result[word, t] *= before / after
    return result
