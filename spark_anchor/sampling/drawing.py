"""Draw a sample: in each topic, the rows of lowest key, up to the topic's quota.

The driver never sees the rows. It sets a limit of the key for each topic, and learns from sums how
much lies below it. Only the few rows around the exact limits are brought to it.
"""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.documents import Documents
from spark_anchor.dataset.base import Arrays, Batches, Dataset
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.infer.predictor import Predictor
from spark_anchor.runtime.progress import stage
from spark_anchor.sampling.candidates import ORDER, PLACES, Candidates
from spark_anchor.sampling.describing import KEY, KEYS, PLACE, TOPIC, WEIGHT, describe_rows
from spark_anchor.sampling.mix import Mix
from spark_anchor.settings.sampling import SampleSettings

_MARGIN = 1.25  # A limit aims at so many times the quota, since some rows will be copies,
_SPARE_ROWS = 30  # and at so many rows more, for chance.
_LEAST_WIDENING = 2
_HISTOGRAM_CELLS = 1 << 18
_FEWEST_BINS = 64
_NAMED = 5  # topics in a warning


@dataclass(frozen=True)
class Sample:
    """The chosen rows, and what each topic was asked for and gave, in rows or in tokens."""

    documents: Documents
    mix: Mix
    unit: str
    in_corpus: np.ndarray  # with copies, and last what has no label
    targets: np.ndarray
    taken: np.ndarray

    @property
    def short(self) -> np.ndarray:
        """The topics that could not give their part of the mix."""
        return np.flatnonzero(self.taken < self.targets)

    def list_topics(self) -> list[dict[str, object]]:
        """Return a row for each topic of the mix."""
        names = self.mix.model.topic_names
        return [
            {
                "topic": topic,
                "name": names[topic],
                "corpus": int(self.in_corpus[topic]),
                "target": int(self.targets[topic]),
                "taken": int(self.taken[topic]),
                "short": max(0, int(self.targets[topic] - self.taken[topic])) or None,
            }
            for topic in np.flatnonzero(self.mix.shares).tolist()
        ]


class _Cut(NamedTuple):
    """Where each topic's rows end."""

    limits: np.ndarray  # of the keys
    surplus: np.ndarray  # the places of rows that only share the last key taken
    taken: np.ndarray


@contextmanager
def draw_sample(documents: Documents, mix: Mix, settings: SampleSettings) -> Iterator[Sample]:
    """Yield a sample, whose rows come from caches that last until the block ends."""
    model = mix.model
    with ExitStack() as caches:
        with stage("label", "Labelling"):
            rows = describe_rows(Predictor(model), documents, settings).cache()
            caches.callback(rows.release)
            in_corpus, sizes = np.zeros((2, model.k + 1))
            rows.select([TOPIC, WEIGHT]).reduce(
                _sum_topics, model.k + 1, {"weights": in_corpus, "rows": sizes}
            )
        if not in_corpus[:-1][mix.shares > 0].any():
            raise InputError(
                "No row has a label of this mix, so there is nothing to sample. Check that the "
                "model suits these documents, or lower --min-confidence."
            )
        with stage("sample", "Choosing rows"):
            search = _Search(rows, documents, mix, settings, in_corpus[:-1], sizes[:-1])
            candidates, cut = search.run()
            caches.push(candidates)
        chosen = _select_below(rows, cut.limits)
        if candidates.copies:
            chosen = chosen.without(PLACE, candidates.copies)
        if len(cut.surplus):
            chosen = chosen.without(PLACE, rows.upload(pa.table([cut.surplus], schema=PLACES)))
        own = replace(documents, rows=chosen.drop([TOPIC, WEIGHT, KEY, PLACE]))
        targets = mix.find_targets(settings.size)
        sample = Sample(own, mix, settings.unit, in_corpus.astype(np.int64), targets, cut.taken)
        _warn_of_shortfall(sample)
        yield sample


@dataclass(frozen=True)
class _Search:
    """Widens the topics' limits until each has its quota below it, or has no more to give."""

    rows: Dataset
    documents: Documents
    mix: Mix
    settings: SampleSettings
    weights: np.ndarray  # of each topic in the corpus
    sizes: np.ndarray  # its rows

    def run(self) -> tuple[Candidates, _Cut]:
        """Return the last candidates, which the caller must release, and where to cut them."""
        quotas = self.mix.apportion(self.settings.size, self.weights)
        reaches = _MARGIN * quotas / self.weights.clip(1) + _SPARE_ROWS / self.sizes.clip(1)
        reaches[self.mix.shares == 0] = 0
        while True:
            reaches = reaches.clip(max=1)
            widths = _plan_bins(reaches)
            bins = _count_bins(len(reaches))
            with ExitStack() as releasing:
                below = _select_below(self.rows, widths * bins)
                reader = self.mix.model.reader
                candidates = Candidates(below, self.documents, reader, self.settings.keep_copies)
                releasing.push(candidates)
                histogram = np.zeros((len(widths), bins))
                candidates.distinct.reduce(_sum_bins, widths, {"weights": histogram})
                found = histogram.sum(axis=1)
                supplies = np.where(reaches == 1, found, self.weights)
                quotas = np.minimum(self.mix.apportion(self.settings.size, supplies), supplies)
                if (found >= quotas).all():
                    cut = _cut_exactly(candidates.distinct, histogram, widths, quotas)
                    releasing.pop_all()
                    return candidates, cut
            widening = (_MARGIN * quotas / found.clip(1)).clip(_LEAST_WIDENING)
            reaches = np.where(found < quotas, reaches * widening, reaches)


def _count_bins(topics: int) -> int:
    return max(_FEWEST_BINS, _HISTOGRAM_CELLS // topics)


def _plan_bins(reaches: np.ndarray) -> np.ndarray:
    """Return how many keys each topic's bins span, so that together they cover its reach."""
    widths = np.ceil(reaches * (KEYS / _count_bins(len(reaches)))).astype(np.int64)
    return np.where(reaches > 0, widths + 1024, 0)  # The further keys make up for rounding.


def _select_below(rows: Dataset, limits: np.ndarray) -> Dataset:
    """The topic after the last is that of the rows with no label."""
    return rows.between_by(KEY, TOPIC, np.zeros(len(limits) + 1, np.int64), np.r_[limits, 0])


def _cut_exactly(
    distinct: Dataset, histogram: np.ndarray, widths: np.ndarray, quotas: np.ndarray
) -> _Cut:
    """Go through the one bin of each topic in which its quota is reached."""
    running = histogram.cumsum(axis=1)
    whole_bins = (running < quotas[:, None]).sum(axis=1)
    before = np.where(whole_bins > 0, running[np.arange(len(quotas)), whole_bins - 1], 0)
    starts = whole_bins * widths
    ends = np.where(quotas > 0, starts + widths, 0)
    edge = distinct.between_by(KEY, TOPIC, starts, ends).collect()
    edge = edge.sort_by([(name, "ascending") for name in (TOPIC, *ORDER)])
    topics, weights, keys, places = (edge[name].to_numpy() for name in (TOPIC, WEIGHT, KEY, PLACE))

    earlier = np.cumsum(weights) - weights
    earlier -= earlier[np.searchsorted(topics, topics)]  # within the row's own topic
    is_taken = before[topics] + earlier < quotas[topics]
    limits = starts.copy()
    np.maximum.at(limits, topics[is_taken], keys[is_taken] + 1)
    taken = before + np.bincount(topics[is_taken], weights[is_taken], len(quotas))
    return _Cut(limits, places[~is_taken & (keys < limits[topics])], taken.astype(np.int64))


def _sum_topics(batches: Batches, size: int) -> Arrays:
    weights, rows = np.zeros((2, size))
    for batch in batches:
        topics = batch[TOPIC].to_numpy()
        weights += np.bincount(topics, batch[WEIGHT].to_numpy(), size)
        rows += np.bincount(topics, minlength=size)
    yield "weights", weights
    yield "rows", rows


def _sum_bins(batches: Batches, widths: np.ndarray) -> Arrays:
    histogram = np.zeros((len(widths), _count_bins(len(widths))))
    for batch in batches:
        topics, keys, weights = (batch[name].to_numpy() for name in (TOPIC, KEY, WEIGHT))
        np.add.at(histogram, (topics, keys // widths[topics]), weights)
    yield "weights", histogram


def _warn_of_shortfall(sample: Sample) -> None:
    short = sample.short
    if not len(short):
        return
    names = sample.mix.model.topic_names
    shown = "; ".join(
        f"{topic} ({names[topic]}) has {sample.taken[topic]:,} of {sample.targets[topic]:,}"
        for topic in short[:_NAMED]
    )
    if len(short) > _NAMED:
        shown += f"; and topics {', '.join(map(str, short[_NAMED:]))}"
    size = sample.targets.sum()
    outcome = f"The sample has {sample.taken.sum():,} {sample.unit}, not {size:,}."
    if sample.taken.sum() >= size:
        outcome = "The other topics have made up for them."
    exact = int((sample.taken[short] / sample.mix.shares[short]).min())
    fix = f" A size of {exact:,} would have the exact mix." if exact else ""
    warnings.warn(f"These topics fell short: {shown}. {outcome}{fix}", TopicWarning, stacklevel=2)
