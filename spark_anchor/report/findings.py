"""What a report says: a tally's sums as means and scores, or else what the model itself holds."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from spark_anchor.effects.intervals import Estimates
from spark_anchor.effects.ordering import sort_names
from spark_anchor.effects.regression import Errors
from spark_anchor.effects.timeline import Timeline
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.infer.coherence import score_npmi
from spark_anchor.infer.counter import warn_if_mostly_unknown
from spark_anchor.report.groups import Groups
from spark_anchor.report.tally import Tallier, Tally
from spark_anchor.report.trends import Trends, thin_groups, thin_periods, trends_of
from spark_anchor.report.typical import Example, chosen_examples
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
    prevalence: np.ndarray
    correlations: np.ndarray
    examples: list[list[Example]]
    coherence: np.ndarray | None = None
    corpus: dict[str, int] = field(default_factory=dict)  # empty with no documents
    timeline: Timeline | None = None
    over_time: Breakdown | None = None
    by_group: Breakdown | None = None
    stability: np.ndarray | None = None
    changes: pa.Table | None = None
    warnings: list[str] = field(default_factory=list)


def model_findings(model: Model) -> Findings:
    correlations = model.topics.correlations.to_dense()
    return Findings(model.prevalence, correlations, [[] for _ in range(model.k)])


def corpus_findings(
    model: Model,
    tallier: Tallier,
    tally: Tally,
    means: Callable[[str], Estimates | None],
) -> Findings:
    """`means` gives the linear estimates by "time" or "group"."""
    sums = tally.sums
    timeline = tallier.timeline
    groups = tallier.groups
    (documents, read) = sums["corpus"][0, :2]
    (known, tokens) = sums["tokens"]
    if read == 0:
        raise InputError(
            f"There is nothing to report: the {documents:,.0f} documents hold no word that the "
            "model knows. Check --text-col, and that they are like those it was fitted on."
        )
    prevalence = sums["corpus"][0, 2:] / read
    covariance = sums["pairs"] / read - np.outer(prevalence, prevalence)
    deviation = np.sqrt(covariance.diagonal().clip(1e-12))
    over_time = by_group = None
    with warnings.catch_warnings(record=True) as caught:  # for the page as well
        warnings.simplefilter("always", TopicWarning)
        warn_if_mostly_unknown(known, tokens - known)
        if timeline:
            periods = list(range(len(timeline.periods)))
            over_time = _breakdown(timeline, sums["time"], periods, means("time"))
            _warn_of_undated(over_time, timeline.unreadable)
        if groups:
            order = [groups.names.index(name) for name in sort_names(groups.names, naturally=True)]
            if timeline:
                order = _in_order_of_time(order, sums["group by time"][:, : len(timeline.periods)])
            by_group = _breakdown(groups, sums["group"], order, means("group"))
    said = {str(warning.message): warning.message for warning in caught}
    for message in said.values():
        warnings.warn(message, stacklevel=4)
    return Findings(
        prevalence=prevalence,
        correlations=(covariance / np.outer(deviation, deviation)).clip(-1, 1),
        examples=chosen_examples(tally.shortlist, model),
        coherence=score_npmi(sums["together"], documents),
        corpus={
            "documents": int(documents),
            "empty_documents": int(documents - read),
            "known_tokens": int(known),
            "unknown_tokens": int(tokens - known),
        },
        timeline=timeline,
        over_time=over_time,
        by_group=by_group,
        warnings=list(said),
    )


def _breakdown(
    axis: Timeline | Groups, sums: np.ndarray, regular: list[int], means: Estimates | None
) -> Breakdown:
    labels = axis.labels
    rows = regular + [row for row in range(len(regular), len(labels)) if sums[row, 0]]
    documents = sums[rows, 0].astype(np.int64)
    sizes = sums[rows, 1]
    if isinstance(axis, Timeline):
        is_thin = thin_periods(sizes, len(regular), axis.partial)
    else:
        is_thin = thin_groups(sizes, len(regular))
    if means:
        found = means.take(rows)
    else:  # there are too many topics for the linear estimate
        mixtures = sums[rows, 2:] / np.where(sizes > 0, sizes, np.nan)[:, None]
        unknown = np.full(mixtures.shape, np.nan)
        found = Estimates(mixtures, unknown, unknown, Errors(unknown, np.ones(len(rows))), unknown)
    trends = trends_of(found, sizes, is_thin)
    return Breakdown([labels[row] for row in rows], len(regular), documents, trends)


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


def _in_order_of_time(order: list[int], documents: np.ndarray) -> list[int]:
    """Groups that follow each other, as presidents do, are sorted by time. Others stay as given."""
    if not documents[order].sum(axis=1).all() or len(order) < 2:
        return order
    periods = np.arange(documents.shape[1])
    totals = documents.sum(axis=1).clip(1)
    means = documents @ periods / totals
    within = (documents * (periods - means[:, None]) ** 2)[order].sum() / totals[order].sum()
    return sorted(order, key=means.__getitem__) if means[order].var() > within else order
