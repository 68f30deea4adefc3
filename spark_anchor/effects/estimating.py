"""Estimate the topics' shares in the cells of a design. `compare` and the report both use this."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spark_anchor.corpus.documents import Documents
from spark_anchor.dataset.base import Arrays, Batches, Dataset
from spark_anchor.effects.coding import (
    CODED,
    code_rows,
    decode_rows,
    mix_keys,
    read_matrix,
    usable_batches,
    with_keys,
)
from spark_anchor.effects.copies import Families, find_families, read_marks
from spark_anchor.effects.design import Design
from spark_anchor.effects.intervals import Estimates, estimate_intervals, project_to_shares
from spark_anchor.effects.regression import (
    AllErrors,
    Regression,
    Rows,
    Sums,
    add_moments,
    cross_errors,
    empty_moments,
    merge_topics,
    scatter_of,
)
from spark_anchor.effects.shares import LinearShares
from spark_anchor.effects.shrinkage import bound_shrinkage
from spark_anchor.effects.sorting_error import allow_for_sorting
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.infer.counter import warn_if_mostly_unknown
from spark_anchor.topics.model import Model

FEW_CLUSTERS = 30
_FEW_IN_A_GROUP = 5


@dataclass(frozen=True)
class Effects:
    sizes: np.ndarray  # the documents in each cell
    baselines: np.ndarray  # the cell that each is compared with
    kept: np.ndarray  # the terms that have slopes
    means: Estimates
    differences: Estimates
    slopes: Estimates


class _Clustering(NamedTuple):
    """What makes documents one cluster. With neither, each is its own."""

    by_source: bool
    families: Families | None


class _SpreadInput(NamedTuple):
    shares: LinearShares
    regression: Regression
    is_clustered: bool


def estimate_effects(
    model: Model,
    shares: LinearShares,
    documents: Documents,
    design: Design,
    check_rows: bool = True,
) -> Effects:
    """Read the documents once, and make a few passes over their counts.

    With `check_rows`, rows that are left out are counted in a warning.
    """
    with code_rows(model, documents, design) as rows:
        moments = _empty_sums(shares, design)
        rows.reduce(_sum_moments, (shares, design), moments)
        sizes = moments["terms"][:, 0]
        if check_rows or not sizes.any():
            _check_rows(design, moments, sizes.sum())
        kept = _independent_terms(design, moments)
        baselines = design.baselines(sizes)
        regression = Regression(merge_topics(moments, shares.members), baselines, kept)
        errors = _estimate_errors(rows, shares, regression, design)
        factors = bound_shrinkage(model, shares, rows, sizes.sum(), regression.average)

    # The finest topics are projected, so that a level's figures are the sums of its members'.
    means = project_to_shares(Regression(moments, baselines, kept).means) @ shares.members
    means = means.clip(0, 1)
    linear = regression.means
    slopes = regression.slopes
    of_cells = estimate_intervals(means, linear, errors.means, factors, regression.average, (0, 1))
    return Effects(
        sizes,
        baselines,
        kept,
        allow_for_sorting(model, of_cells),
        estimate_intervals(
            means - means[baselines],
            linear - linear[baselines],
            errors.differences,
            factors,
            limits=(-1, 1),
        ),
        estimate_intervals(slopes, slopes, errors.slopes, factors),
    )


def _empty_sums(shares: LinearShares, design: Design) -> Sums:
    moments = empty_moments(int(np.prod(design.shape)), design.terms, shares.members.shape[0])
    moments["tokens"] = np.zeros(2)  # known, and all
    moments["rows"] = np.zeros(2 + len(design.needed))  # all, empty, and lacking each column
    return moments


def _sum_moments(batches: Batches, given: tuple[LinearShares, Design]) -> Arrays:
    shares, design = given
    moments = _empty_sums(shares, design)
    for batch in filter(len, batches):
        known = batch["known"].to_numpy()
        lacking = read_matrix(batch["lacking"], bool).sum(axis=0)
        moments["tokens"] += known.sum(), batch["tokens"].to_numpy().sum()
        moments["rows"] += len(batch), np.sum(known == 0), *lacking
        for rows in decode_rows([batch], shares.words):
            add_moments(moments, Rows(rows.cells, rows.terms, None, shares.of_finest(rows.counts)))
    return moments.items()


def _estimate_errors(
    rows: Dataset, shares: LinearShares, regression: Regression, design: Design
) -> AllErrors:
    """Documents depend on each other if they are copies, or come from one named source."""

    def sum_spread(clustering: _Clustering) -> Sums:
        is_clustered = any(clustering)
        ordered = rows.map(_set_keys, CODED, clustering).shuffle("key") if is_clustered else rows
        spread = regression.empty_spread()
        ordered.reduce(_sum_spread, _SpreadInput(shares, regression, is_clustered), spread)
        return spread

    def errors_of_copies(by_source: bool) -> AllErrors:
        spread = sum_spread(_Clustering(by_source, families))
        return regression.estimate_errors(spread, are_copies=True)

    families = find_families(rows)
    if design.settings.cluster is None:
        return errors_of_copies(by_source=False)
    spread = sum_spread(_Clustering(True, None))
    _warn_of_few_clusters(design, spread)
    of_sources = regression.estimate_errors(spread)
    if not families:
        return of_sources
    of_copies = errors_of_copies(by_source=False)
    of_both = errors_of_copies(by_source=True)
    return AllErrors(*map(cross_errors, of_sources, of_copies, of_both))


def _set_keys(batches: Batches, clustering: _Clustering) -> Batches:
    for batch in usable_batches(batches):
        keys = np.zeros(len(batch), np.int64)
        if clustering.families:
            keys = clustering.families(read_marks(batch["marks"]))
        if clustering.by_source:
            keys = mix_keys(keys, batch["cluster"].to_numpy())
        yield with_keys(batch, keys)


def _sum_spread(batches: Batches, given: _SpreadInput) -> Arrays:
    def regression_rows() -> Iterator[Rows]:
        for rows in decode_rows(batches, given.shares.words):
            clusters = rows.keys if given.is_clustered else None
            yield Rows(rows.cells, rows.terms, clusters, given.shares(rows.counts))

    return given.regression.spread(regression_rows()).items()


def _check_rows(design: Design, moments: Sums, used: float) -> None:
    known, tokens = moments["tokens"]
    rows, empty, *lacking = moments["rows"]
    causes = {"have no word that the model knows": empty}
    causes |= {f"lack {name!r}": count for name, count in zip(design.needed, lacking, strict=True)}
    listed = ", ".join(f"{count:,.0f} {cause}" for cause, count in causes.items() if count)
    if used == 0:
        raise InputError(
            f"There is nothing to compare: of {rows:,.0f} documents, {listed}. Check --text-col "
            "and the other columns."
        )
    warn_if_mostly_unknown(known, tokens - known)
    if listed:
        _warn(f"{rows - used:,.0f} of {rows:,.0f} documents are left out: {listed}.")


def _independent_terms(design: Design, moments: Sums) -> np.ndarray:
    """All but a first category of each control. Refuses a control that the others determine."""
    total, within = scatter_of(moments)
    present = moments["terms"][:, 1:].sum(axis=0) > 0
    start = 0
    kept: list[int] = []
    asked = [repr(name) for name in (design.settings.by, design.settings.over) if name]
    earlier = asked[not design.groups and bool(design.settings.by) :]
    for control in design.controls:
        own = np.arange(start, start + control.width)
        start = start + control.width
        own = own[present[own]][1:] if control.categories else own
        if (
            not len(own)
            or total[own[0], own[0]] <= 1e-12 * moments["term products"][1:, 1:][own[0], own[0]]
        ):
            raise InputError(
                f"Column {control.name!r} has one value in all the rows that are used, so it "
                "explains nothing. Leave it out."
            )
        for term in own:
            if within[term, term] < 1e-9 * total[term, term]:
                fix = " If it is the documents' source, make it the --cluster." * (
                    control.width > 1
                )
                raise InputError(
                    f"Column {control.name!r} is collinear with {' and '.join(earlier)}: one "
                    f"follows from the rest, so their effects cannot be parted. Leave one out.{fix}"
                )
            within = within - np.outer(within[term], within[term]) / within[term, term]
        kept += own.tolist()
        earlier.append(repr(control.name))
    return np.array(kept, int)


def _warn_of_few_clusters(design: Design, spread: Sums) -> None:
    name = design.settings.cluster
    clusters = spread["all clusters"][0]
    in_cells = spread["clusters"][:, 0]
    fewest = in_cells[in_cells > 0].min()
    if clusters < FEW_CLUSTERS or fewest < _FEW_IN_A_GROUP:
        _warn(
            f"There are few clusters: {name!r} has {clusters:,.0f} values, and some group or "
            f"period has only {fewest:,.0f}. Intervals from fewer than {FEW_CLUSTERS}, or "
            f"{_FEW_IN_A_GROUP} in a group, are rough, and a single cluster gives none."
        )


def _warn(message: str) -> None:
    warnings.warn(message, TopicWarning, stacklevel=6)
