"""What a report says: a tally's sums as means and scores, or else what the model itself holds."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from spark_anchor.effects.estimating import Effects
from spark_anchor.effects.intervals import Estimates
from spark_anchor.effects.ordering import sort_names
from spark_anchor.effects.regression import Errors
from spark_anchor.effects.timeline import Timeline
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.infer.coherence import score_npmi
from spark_anchor.infer.counter import warn_if_mostly_unknown
from spark_anchor.report.correlations import Correlations
from spark_anchor.report.groups import Groups
from spark_anchor.report.tally import AxisSums, Tallier, Tally
from spark_anchor.report.trends import (
    Trends,
    find_differences,
    find_trends,
    mark_thin_groups,
    mark_thin_periods,
    mark_tiny,
)
from spark_anchor.report.typical import Example, choose_examples
from spark_anchor.topics.model import Model


@dataclass(frozen=True)
class Breakdown:
    """Periods or groups, and then those of the remainders that have documents."""

    labels: list[str]
    regular: int  # how many of them are no remainders
    documents: np.ndarray
    trends: Trends


@dataclass(frozen=True)
class Findings:
    """All the figures and examples of a report."""

    prevalence: np.ndarray
    correlations: Correlations
    examples: list[list[Example]]
    coherence: np.ndarray | None = None
    corpus: dict[str, int] = field(default_factory=dict)  # empty with no documents
    timeline: Timeline | None = None
    over_time: Breakdown | None = None
    by_group: Breakdown | None = None
    stability: np.ndarray | None = None
    changes: pa.Table | None = None
    warnings: list[str] = field(default_factory=list)


def gather_from_model(model: Model) -> Findings:
    """Return the findings of a report that has no documents."""
    return Findings(model.prevalence, Correlations.from_model(model), [[] for _ in range(model.k)])


def gather_from_corpus(
    model: Model,
    tallier: Tallier,
    tally: Tally,
    estimate: Callable[[str], Effects | None],
) -> Findings:
    """Return the findings of a tally. `estimate` runs `compare` by "time" or by "group"."""
    timeline = tallier.timeline
    groups = tallier.groups
    documents = tally.corpus.documents[0]
    readable = tally.corpus.readable[0]
    if readable == 0:
        raise InputError(
            f"There is nothing to report: the {documents:,.0f} documents hold no word that the "
            "model knows. Check --text-col, and that they are like those it was fitted on."
        )
    prevalence = tally.corpus.mixtures[0] / readable
    over_time = None
    by_group = None
    with warnings.catch_warnings(record=True) as caught:  # for the page as well
        warnings.simplefilter("always", TopicWarning)
        warn_if_mostly_unknown(tally.known_tokens, tally.unknown_tokens)
        if timeline:
            periods = list(range(len(timeline.periods)))
            over_time = _break_down(timeline, tally.axes["time"], periods, estimate("time"))
            _warn_of_undated(over_time, timeline.unreadable)
        if groups:
            order = [groups.names.index(name) for name in sort_names(groups.names, naturally=True)]
            if timeline:
                order = _sort_by_time(order, tally.group_by_time[:, : len(timeline.periods)])
            by_group = _break_down(groups, tally.axes["group"], order, estimate("group"))
    messages = {str(warning.message): warning.message for warning in caught}
    for message in messages.values():
        warnings.warn(message, stacklevel=4)
    return Findings(
        prevalence=prevalence,
        correlations=Correlations.from_moments(tally.products / readable, prevalence),
        examples=choose_examples(tally.shortlist, model),
        coherence=score_npmi(tally.shared_documents, documents),
        corpus={
            "documents": int(documents),
            "empty_documents": int(documents - readable),
            "known_tokens": int(tally.known_tokens),
            "unknown_tokens": int(tally.unknown_tokens),
        },
        timeline=timeline,
        over_time=over_time,
        by_group=by_group,
        warnings=list(messages),
    )


def _break_down(
    axis: Timeline | Groups, sums: AxisSums, regular: list[int], effects: Effects | None
) -> Breakdown:
    """Return the figures of the `regular` rows in their order, and then of the remainders."""
    labels = axis.labels
    rows = regular + [row for row in range(len(regular), len(labels)) if sums.documents[row]]
    sizes = sums.readable[rows]
    estimates = (effects.means if effects else _average_mixtures(sums)).take(rows)
    differences = None
    is_tiny = mark_tiny(sizes, len(regular))
    if isinstance(axis, Timeline):
        is_tiny[len(regular) :] = True  # Documents with no date make no peak.
        is_thin = mark_thin_periods(sizes, len(regular), axis.partial)
    else:
        is_thin = mark_thin_groups(sizes, len(regular))
        if effects and len(rows) > 1:
            baseline = rows.index(effects.baselines[0])
            differences = find_differences(effects.differences.take(rows), baseline)
    trends = find_trends(estimates, sizes, is_tiny, is_thin, differences)
    documents = sums.documents[rows].astype(np.int64)
    return Breakdown([labels[row] for row in rows], len(regular), documents, trends)


def _average_mixtures(sums: AxisSums) -> Estimates:
    """Return means with no intervals, for a model that has too many topics for `compare`."""
    means = sums.mixtures / np.where(sums.readable > 0, sums.readable, np.nan)[:, None]
    unknown = np.full(means.shape, np.nan)
    return Estimates(means, unknown, unknown, Errors(unknown, np.ones(len(means))), unknown)


def _warn_of_undated(over_time: Breakdown, unreadable: str | None) -> None:
    labels = over_time.labels[over_time.regular :]
    counts = over_time.documents[over_time.regular :]
    if labels:
        causes = ", ".join(f"{n:,} {name[1:-1]}" for name, n in zip(labels, counts, strict=True))
        fix = f" To read dates such as {unreadable!r}, give --time-format." if unreadable else ""
        warnings.warn(
            f"{counts.sum():,} of {over_time.documents.sum():,} documents are counted apart from "
            f"the periods, because of their dates: {causes}.{fix}",
            TopicWarning,
            stacklevel=2,
        )


def _sort_by_time(order: list[int], documents: np.ndarray) -> list[int]:
    """Groups that follow each other, as presidents do, are sorted by time. Others stay as given."""
    if not documents[order].sum(axis=1).all() or len(order) < 2:
        return order
    periods = np.arange(documents.shape[1])
    totals = documents.sum(axis=1).clip(1)
    means = documents @ periods / totals
    within = (documents * (periods - means[:, None]) ** 2)[order].sum() / totals[order].sum()
    return sorted(order, key=means.__getitem__) if means[order].var() > within else order
