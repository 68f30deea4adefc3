"""The loop of passes. A fit, an update, a split, an added topic and a consensus all run it.

A pass broadcasts a table of counts, shares out each document's tokens among the topics by that
table, and sums the shares into a new table. docs/methods.md gives the reasons.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spark_anchor.corpus.counts import Corpus, CountBatches, Part
from spark_anchor.dataset.base import Arrays
from spark_anchor.runtime.compiled import vector_kernel
from spark_anchor.runtime.progress import log
from spark_anchor.sketch.sums import Weighting
from spark_anchor.topics.categories import Calibration
from spark_anchor.topics.document_model import MIXTURES, DocumentModel
from spark_anchor.topics.scorecard import Scorecard
from spark_anchor.topics.tables import DenseTable, Table, as_table
from spark_anchor.train.dense_pass import DensePass
from spark_anchor.train.heldout import HeldOut
from spark_anchor.train.pass_inputs import PassInputs, Totals
from spark_anchor.train.schedules import Schedule, Window
from spark_anchor.train.sparse_pass import SparsePass
from spark_anchor.tuning import fit as tuning
from spark_anchor.tuning.teaching import TAUGHT_TOKENS


class Taxonomy(NamedTuple):
    """What a start from the user's categories knows, beside its counts."""

    owners: list[str | None]  # each topic's category
    calibration: Calibration
    scorecard: Scorecard  # cross-validated


class Start(NamedTuple):
    """What the passes of a fit begin from."""

    counts: Table  # dense, words x k, in the corpus's tokens, with the seeded topics first
    document_model: DocumentModel
    anchors: list[int]  # a word for each topic. One that has no seeds may have NO_ANCHOR.
    taught: Table | None = None  # a sample's own counts, if the passes must keep to them
    taxonomy: Taxonomy | None = None


@dataclass(frozen=True)
class Constraints:
    """What the passes must respect. By default, nothing."""

    # The seed words of the first topics, which those topics keep.
    seeds: Sequence[np.ndarray] = ()
    # Each word's row of a dense table, if rare words are to share one.
    rows: np.ndarray | None = None
    # Counts that do not move. They are added to what a pass finds, to start the next.
    fixed_counts: Table | None = None
    # Which topics take what a pass finds. The others are only their fixed counts.
    is_moving: np.ndarray | None = None
    # Each word's true tokens, if the corpus is only a sample. Its counts are scaled to them.
    word_tokens: np.ndarray | None = None
    # Further tokens of each word, which the corpus lacks. They are dealt as its own are.
    earlier_tokens: np.ndarray | None = None
    # Counts that a sample has taught. A pass finds only each word's total, and rare words' topics.
    taught: Table | None = None

    def complete(self, found: Table, start: Table) -> Table:
        """Add the tokens that a pass from `start` could not read, and respect what was taught."""
        if self.taught is not None:
            tokens = found.sum_words()
            shares = self.taught + found.scale(by_word=TAUGHT_TOKENS / tokens.clip(1e-9))
            found = shares.scale(by_word=tokens / shares.sum_words().clip(1e-9))
        if self.word_tokens is not None:
            is_unread = found.sum_words() <= 0
            found = found + start.spread(1e-9 * is_unread).scale(by_word=is_unread)
            found = found.scale(by_word=self.word_tokens / found.sum_words().clip(1e-9))
        if self.earlier_tokens is not None:
            found = found.scale(by_word=1 + self.earlier_tokens / found.sum_words().clip(1e-9))
        return found

    def apply(self, found: Table) -> Table:
        """Return the start of the next pass."""
        if self.is_moving is not None:
            found = found.scale(by_topic=self.is_moving)
        return found if self.fixed_counts is None else self.fixed_counts + found


@dataclass(frozen=True)
class PassResult:
    """What one pass found, scaled to the whole corpus."""

    counts: Table  # words x topics, in tokens, of which a very long document's weigh less
    totals: Totals  # the sums that the tasks gave
    start: Table
    share: float  # of the documents that it read
    step: DensePass | SparsePass

    @property
    def pairs(self) -> Table:
        """The sum of length x theta theta^T over the documents."""
        return as_table(self.totals["pairs"])


@dataclass
class Trainer:
    """Makes passes over one corpus."""

    corpus: Corpus
    weighting: Weighting
    document_model: DocumentModel = MIXTURES
    held: HeldOut | None = None  # These documents are not read.
    passes: int = 0  # made so far
    log_level: int = logging.INFO

    def run(self, start: Table, schedule: Schedule, constraints: Constraints) -> PassResult:
        """Make the schedule's passes, and return the last, or the best if a judge scores them."""
        best = None
        best_perplexity = np.inf
        for number, window in enumerate(schedule.list_windows()):
            result = self._make_pass(start, window, schedule, constraints)
            if schedule.judge is None or window.share < max(schedule.shares):
                best = result
            else:
                perplexity = schedule.judge(result.counts)
                log.info("  held-out perplexity %s", f"{perplexity:,.1f}")
                gain = 1 - perplexity / best_perplexity
                if gain > 0:
                    best = result
                    best_perplexity = perplexity
                if gain < tuning.LEAST_PASS_GAIN and number > 1:
                    break
            if number + 1 < len(schedule.shares):
                # The first pass's change is mostly the start's error, so it is not repeated.
                found = overshoot(result) if schedule.overshoots and number else result.counts
                start = constraints.apply(found)
        assert best is not None
        return best

    def describe_pass(self, start: Table, seeds: Sequence[np.ndarray]) -> PassInputs:
        """Return what a pass from this table is made from."""
        longest = self.corpus.census.lengths.max(initial=0)
        has_mixtures = not self.document_model.has_one_topic(longest)
        return PassInputs(start, self.document_model, has_mixtures, self.weighting, seeds)

    def add_held_out(self, result: PassResult) -> PassResult:
        """Add the held-out documents to the last pass, so that none is lost to the model."""
        if self.held is None:
            return result
        totals = {name: total.copy() for name, total in result.totals.items()}
        for name, more in result.step.add_up([self.held.counts]):
            totals[name] += more
        return replace(result, counts=result.step.extract_counts(totals), totals=totals)

    def select_part(self, share: float, offset: float = 0) -> Part:
        """Return the part of the corpus that has this share of the documents not held out.

        It leaves out the first `offset` of them.
        """
        low = self.held.share if self.held else 0
        end = offset + share
        return Part(low + offset * (1 - low), 1 if end >= 1 else low + end * (1 - low))

    def fetch_samples(self, shares: Sequence[float]) -> None:
        """Bring to the driver the first of these samples that it has room for."""
        for share in shares:
            if fetched := self.corpus.fetch(self.select_part(share).high):
                self.corpus = fetched
                return

    def _make_pass(
        self, start: Table, window: Window, schedule: Schedule, constraints: Constraints
    ) -> PassResult:
        offset, share = window
        self.passes += 1
        log.log(self.log_level, "  pass %d, with %d topics", self.passes, start.k)
        inputs = self.describe_pass(start, constraints.seeds)
        step: DensePass | SparsePass
        if isinstance(start, DenseTable):
            step = DensePass.prepare(inputs, constraints.rows, schedule.alpha_power)
        else:
            step = SparsePass.prepare(inputs)
        totals = step.make_zeros()
        part = self.select_part(share, offset)
        self.corpus.add_up(_run_step, step, totals, part, step.task_bytes)
        if share < 1:
            for total in totals.values():
                total /= share
        counts = constraints.complete(step.extract_counts(totals), start)
        return PassResult(counts, totals, start, share, step)


def _run_step(batches: CountBatches, step: DensePass | SparsePass) -> Arrays:
    return step.add_up(batches)


def overshoot(result: PassResult) -> Table:
    """Over-relax a dense pass: repeat its relative change, and restore each word's total."""
    new = np.ascontiguousarray(result.counts.to_dense())  # numba compiles anew for each layout
    old = np.ascontiguousarray(result.start.to_dense())
    return DenseTable(_overshoot(new, old))


@vector_kernel
def _overshoot(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    further = np.empty(new.shape, np.float32)
    smoothing = np.float32(tuning.SMOOTHING)
    for word in range(len(new)):
        total = np.float32(0)
        further_total = np.float32(1e-30)
        for topic in range(new.shape[1]):
            count = new[word, topic]
            value = count * (count + smoothing) / (old[word, topic] + smoothing)
            further[word, topic] = value
            total += count
            further_total += value
        for topic in range(new.shape[1]):
            further[word, topic] *= total / further_total
    return further
