"""Gather a report. What leaves the tasks has a bounded size."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spark_anchor.corpus.documents import Documents, as_column
from spark_anchor.dataset.base import Batches
from spark_anchor.dataset.local import LocalDataset
from spark_anchor.effects.design import Design
from spark_anchor.effects.estimating import estimate_effects
from spark_anchor.effects.intervals import Estimates
from spark_anchor.effects.shares import MOST_TOPICS, LinearShares
from spark_anchor.effects.tables import arrow_values, column_of, names_of, plain_column
from spark_anchor.effects.timeline import plan_timeline, take_date_census
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.fit.stability import RESAMPLES, stability_of
from spark_anchor.infer.solver import MOST_DENSE_CELLS
from spark_anchor.model.changes import changes_between
from spark_anchor.model.topic_model import TopicModel, open_model
from spark_anchor.report.findings import Findings, corpus_findings, model_findings
from spark_anchor.report.groups import largest_groups
from spark_anchor.report.result import Report
from spark_anchor.report.tally import Tallier, Tally
from spark_anchor.settings.comparing import CompareSettings
from spark_anchor.settings.report import ReportSettings
from spark_anchor.settings.signatures import takes

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords


@takes(ReportSettings)
def report_topics(
    model: TopicModel,
    documents: Any = None,
    *,
    text_col: str = "text",
    id_col: Any = None,
    time_col: Any = None,
    group_col: Any = None,
    cluster_col: Any = None,
    earlier: Any = None,
    **options: "Unpack[keywords.Report]",
) -> Report:
    """Report on a model, and on its topics in `documents` if there are any.

    `documents` is a pandas or Arrow table, or what `TopicModel.infer` takes. `id_col`, `time_col`,
    `group_col` and `cluster_col` each name a column of the table, or hold a value for each
    document. With an `earlier` model or its path, the page shows what has changed.
    """
    chosen: dict[str, Any] = dict(options)
    if not isinstance(model, TopicModel):
        raise InputError("report_topics takes a TopicModel. On an AnchorLDAModel, call .report().")
    table = documents if isinstance(documents, pd.DataFrame | pa.Table | Mapping) else {}
    if id_col is None and "id" in names_of(table):
        id_col = "id"
    asked = {"id": id_col, "time": time_col, "group": group_col, "cluster": cluster_col}
    asked = {role: given for role, given in asked.items() if given is not None}
    for role in asked.keys() - {"id"}:
        chosen[f"{role}_col"] = asked[role] if isinstance(asked[role], str) else role
    settings = ReportSettings.from_keywords(chosen)
    if documents is None:
        return report_of(model, None, settings, earlier)
    documents = as_column(column_of(table, text_col, "text") if table is documents else documents)
    columns = {"__document": documents, "__id": _cells(range(len(documents)), "id", len(documents))}
    for role, given in asked.items():
        name = "__id" if role == "id" else chosen[f"{role}_col"]
        columns[name] = _cells(column_of(table, given, role), role, len(documents))
    rows = LocalDataset.of(pa.table(columns))
    return report_of(model, Documents(rows, "__document", id_column="__id"), settings, earlier)


def report_of(
    model: TopicModel, documents: Documents | None, settings: ReportSettings, earlier: Any = None
) -> Report:
    if model._is_sparse and model.k * len(model.vocabulary) > MOST_DENSE_CELLS:
        raise InputError(
            f"{model.k:,} topics of {len(model.vocabulary):,} words are too many for one page. "
            "Report 1,000 broader ones, from a level of the model's tree."
        )
    changes = None if earlier is None else changes_between(model, open_model(earlier))
    if documents is not None:
        findings = _read(model, documents, settings)
    elif settings.time_col is not None or settings.group_col is not None:
        raise InputError(
            "--time-col and --group-col name columns of the input, and there is none. "
            "Give the documents too."
        )
    elif settings.stability:
        raise InputError("--stability refits the input, and there is none. Give the documents too.")
    else:
        findings = model_findings(model)
    known = model.summary.get("stability", ())
    if documents is not None and settings.stability:
        known = stability_of(model, documents, RESAMPLES, 0)["stability"].to_pylist()
    stability = np.array(known) if len(known) == model.k else None
    return Report(model, replace(findings, stability=stability, changes=changes), settings)


def _read(model: TopicModel, documents: Documents, settings: ReportSettings) -> Findings:
    """Read the documents once for the topics, and once more for each of periods and groups.

    The figures of those come from the estimator of `compare`.
    """
    asked = {"id": documents.id_column, "time": settings.time_col, "group": settings.group_col}
    paths = {
        role: plain_column(documents.rows, name, f"--{role}-col")
        for role, name in asked.items()
        if name is not None
    }
    cells, timeline, groups = documents.rows.select(paths, as_text=paths), None, None
    if "time" in paths:
        dates = take_date_census(documents.rows, paths["time"], settings.time_format)
        timeline = plan_timeline(
            dates, f"--time-col {settings.time_col!r}", settings.time_format, settings.time_unit
        )
    if "group" in paths:
        groups = largest_groups(cells)
    cluster, can_estimate = settings.cluster_col, model.k <= MOST_TOPICS
    sources = {"cluster": plain_column(documents.rows, cluster, "--cluster-col")} if cluster else {}
    shares = LinearShares(model) if (timeline or groups) and can_estimate else None
    tallier = Tallier(model, documents, timeline, groups)
    tally = documents.for_pass(**paths).merge(_tally, tallier, tallier.empty())

    def means(role: str) -> Estimates | None:
        if shares is None:
            warnings.warn(
                f"Over {MOST_TOPICS:,} topics have no intervals. Report a --level of the tree.",
                TopicWarning,
                stacklevel=2,
            )
            return None
        wanted = CompareSettings(by=asked[role], cluster=cluster)
        axis = timeline if role == "time" else groups
        design = Design(wanted, {"by": paths[role], **sources}, axis, None, [])
        # With no clusters, only empty documents are left out, and the page counts those itself.
        return estimate_effects(model, shares, documents, design, check_rows=bool(cluster)).means

    return corpus_findings(model, tallier, tally, means)


def _tally(batches: Batches, tallier: Tallier) -> Tally:
    return tallier.tally(batches)


def _cells(values: Any, role: str, rows: int) -> pa.Array:
    values = arrow_values(values)
    if len(values) != rows or pa.types.is_nested(values.type):
        raise InputError(
            f"{role}_col must have one plain value for each of the {rows:,} documents, but has "
            f"{len(values):,} of type {values.type}."
        )
    return values
