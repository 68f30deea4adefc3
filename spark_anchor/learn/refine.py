"""Refine anchor topics with a few passes over the counts. docs/methods.md gives the reasons.

The passes start with surplus topics on the frequent words, merge them down to k, and go on with all
words. Tables here are words x topics, in tokens.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spark_anchor.corpus.counts import Corpus
from spark_anchor.infer.one_topic import OneTopic
from spark_anchor.learn.heldout import HeldOut
from spark_anchor.learn.merge import merge_groups
from spark_anchor.learn.refine_kernel import PassInput, empty_table, empty_totals, expected_counts
from spark_anchor.learn.sketch import Weighting
from spark_anchor.runtime.compiled import vector_kernel
from spark_anchor.runtime.progress import log

SURPLUS_PASSES = 3
SURPLUS_TOKENS = 10_000_000  # a surplus pass reads a sample of about so many
SURPLUS_DOCUMENTS = 2000  # but of no fewer than these, however long they are
MAX_AUTO_PASSES = 12  # after the merge
MIN_GAIN = 0.002  # `auto` stops when a pass lowers held-out perplexity by less than this share
SMOOTHING = 0.02  # tokens added to each word in each topic
UNIGRAM_SHARE = 0.05  # mixed into the anchor topics, since a zero never recovers
MEAN_ALPHA = 0.02


@dataclass(frozen=True)
class Pass:
    given: PassInput
    totals: dict[str, np.ndarray]

    @property
    def pairs(self) -> np.ndarray:
        return self.totals["pairs"]

    @cached_property
    def counts(self) -> np.ndarray:
        """A seeded topic takes its size from all documents, and its words from those with a seed.

        Otherwise a small one is drawn off to whatever large subject lacks a topic.
        """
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
            census = self.corpus.census
            wanted = max(SURPLUS_TOKENS / census.tokens, SURPLUS_DOCUMENTS / census.documents)
            share = min(1, wanted)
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
        """Make so many passes, or with None, go on while the held-out slice gains."""
        best, lowest, alpha = None, np.inf, None
        for number in range(passes or MAX_AUTO_PASSES):
            done = self.sweep(table)
            if passes or self.held is None or alpha_of is None:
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
        return best

    def with_held_out(self, done: Pass) -> Pass:
        """Add the held-out documents' statistics, so that no document is lost to the model."""
        if self.held is None:
            return done
        totals = {name: total.copy() for name, total in done.totals.items()}
        for name, more in expected_counts([self.held.counts], done.given):
            totals[name] += more
        return Pass(done.given, totals)

    def sweep(
        self,
        table: np.ndarray,
        slots: np.ndarray | None = None,
        power: int = 2,
        share: float = 1,
    ) -> Pass:
        """One pass, from any table. `slots` gives each word's row of it.

        Alpha follows size ** power. Squared, it lets broad topics soak up the common words.
        """
        self.passes += 1
        log.log(self.level, "  pass %d, with %d topics", self.passes, table.shape[1])
        (rows, k), longest = table.shape, self.longest
        slots = np.arange(rows, dtype=np.int32) if slots is None else slots
        sizes = table.sum(axis=0, dtype=np.float64) + SMOOTHING * rows
        alpha = (MEAN_ALPHA * k * sizes**power / (sizes**power).sum()).clip(1e-5)
        padded, one_topic = None, OneTopic.of(table, longest) if longest else None
        if self.corpus.census.lengths.max(initial=0) > longest:
            padded = empty_table(rows, k)
            np.add(table, np.float32(SMOOTHING), out=padded[:, :k])
            padded[:, :k] /= sizes.astype(np.float32)
        seeds = np.zeros((rows, len(self.seeds)), bool)
        for topic, words in enumerate(self.seeds):
            seeds[slots[words], topic] = True
            alpha[topic] = max(alpha[topic], MEAN_ALPHA)
            # No topic is likelier to produce a seed than its own, however small that one is.
            for each in (padded, one_topic.scores if one_topic else None):
                if each is not None:
                    each[slots[words], topic] = each[slots[words]].max(axis=1)
        given = PassInput(padded, slots, alpha, self.weighting, seeds, one_topic)
        totals, low = empty_totals(given), self.held.share if self.held else 0
        self.corpus.add_up(expected_counts, given, totals, (low, low + share * (1 - low)))
        if share < 1:
            for total in totals.values():
                total /= share
        return Pass(given, totals)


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
