"""Gather a report. What leaves the tasks has a bounded size."""

import warnings
from dataclasses import replace

import numpy as np

from spark_anchor.corpus.documents import Documents
from spark_anchor.dataset.base import Batches
from spark_anchor.effects.design import Design
from spark_anchor.effects.estimating import Effects, estimate_effects
from spark_anchor.effects.shares import MOST_TOPICS, LinearShares
from spark_anchor.effects.tables import plain_column
from spark_anchor.effects.timeline import plan_timeline, take_date_census
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.infer.solver import MOST_DENSE_CELLS
from spark_anchor.report.findings import Findings, gather_from_corpus, gather_from_model
from spark_anchor.report.groups import find_largest_groups
from spark_anchor.report.result import Report
from spark_anchor.report.tally import Tallier, Tally
from spark_anchor.runtime.ahead import compile_ahead
from spark_anchor.settings.comparing import CompareSettings
from spark_anchor.settings.report import ReportSettings
from spark_anchor.topics.changes import list_changes
from spark_anchor.topics.model import Model
from spark_anchor.train.stability import RESAMPLES, measure_stability


def build_report(
    model: Model,
    documents: Documents | None,
    settings: ReportSettings,
    earlier: Model | None = None,
) -> Report:
    """Report on a model, on its topics in any documents, and on its changes since `earlier`."""
    if model.k * len(model.vocabulary) > MOST_DENSE_CELLS:
        raise InputError(
            f"{model.k:,} topics of {len(model.vocabulary):,} words are too many for one page. "
            "Report 1,000 broader ones, from a level of the model's tree."
        )
    compile_ahead("report")
    changes = None if earlier is None else list_changes(model, earlier)
    if documents is not None:
        findings = _read_documents(model, documents, settings)
    elif settings.time_col is not None or settings.group_col is not None:
        raise InputError(
            "--time-col and --group-col name columns of the input, and there is none. "
            "Give the documents too."
        )
    elif settings.stability:
        raise InputError("--stability refits the input, and there is none. Give the documents too.")
    else:
        findings = gather_from_model(model)
    scores = model.summary.get("stability", ())
    if documents is not None and settings.stability:
        scores = measure_stability(model, documents, RESAMPLES, 0)["stability"].to_pylist()
    stability = np.array(scores) if len(scores) == model.k else None
    return Report(model, replace(findings, stability=stability, changes=changes), settings)


def _read_documents(model: Model, documents: Documents, settings: ReportSettings) -> Findings:
    """Read the documents once for the topics, and once more for each of periods and groups.

    The figures of those come from the estimator of `compare`.
    """
    asked = {"id": documents.id_column, "time": settings.time_col, "group": settings.group_col}
    paths = {
        role: plain_column(documents.rows, name, f"--{role}-col")
        for role, name in asked.items()
        if name is not None
    }
    cells = documents.rows.select(paths, as_text=paths)
    timeline = None
    groups = None
    if "time" in paths:
        dates = take_date_census(documents.rows, paths["time"], settings.time_format)
        timeline = plan_timeline(
            dates, f"--time-col {settings.time_col!r}", settings.time_format, settings.time_unit
        )
    if "group" in paths:
        groups = find_largest_groups(cells)
    cluster = settings.cluster_col
    can_estimate = model.k <= MOST_TOPICS
    sources = {"cluster": plain_column(documents.rows, cluster, "--cluster-col")} if cluster else {}
    shares = LinearShares(model) if (timeline or groups) and can_estimate else None
    tallier = Tallier(model, documents, timeline, groups)
    tally = documents.prepare_for_pass(**paths).merge(_tally, tallier, tallier.empty())

    def estimate(role: str) -> Effects | None:
        if shares is None:
            warnings.warn(
                f"Over {MOST_TOPICS:,} topics have no intervals. Report a --level of the tree.",
                TopicWarning,
                stacklevel=2,
            )
            return None
        baseline = settings.baseline if role == "group" else None
        wanted = CompareSettings(by=asked[role], cluster=cluster, baseline=baseline)
        axis = timeline if role == "time" else groups
        design = Design(wanted, {"by": paths[role], **sources}, axis, None, [])
        # With no clusters, only empty documents are left out, and the page counts those itself.
        return estimate_effects(model, shares, documents, design, check_rows=bool(cluster))

    return gather_from_corpus(model, tallier, tally, estimate)


def _tally(batches: Batches, tallier: Tallier) -> Tally:
    return tallier.tally(batches)
