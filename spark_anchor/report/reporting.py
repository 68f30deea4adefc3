"""Gather a report. What leaves the tasks has a bounded size."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from spark_anchor.corpus.documents import Documents, as_column
from spark_anchor.dataset.base import Batches
from spark_anchor.dataset.local import LocalDataset
from spark_anchor.effects.dates import DateCensus
from spark_anchor.effects.tables import arrow_values, column_of, names_of, plain_column
from spark_anchor.effects.timeline import plan_timeline
from spark_anchor.errors import InputError
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.report.findings import corpus_findings, model_findings
from spark_anchor.report.groups import largest_groups
from spark_anchor.report.result import Report
from spark_anchor.report.tally import Tallier, Tally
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
    **options: "Unpack[keywords.Report]",
) -> Report:
    """Report on a model, and on its topics in `documents` if there are any.

    `documents` is a pandas or Arrow table, or what `TopicModel.infer` takes. `id_col`, `time_col`
    and `group_col` each name a column of the table, or hold a value for each document.
    """
    chosen: dict[str, Any] = dict(options)
    if not isinstance(model, TopicModel):
        raise InputError("report_topics takes a TopicModel. On an AnchorLDAModel, call .report().")
    table = documents if isinstance(documents, pd.DataFrame | pa.Table | Mapping) else {}
    if id_col is None and "id" in names_of(table):
        id_col = "id"
    asked = {"id": id_col, "time": time_col, "group": group_col}
    asked = {role: given for role, given in asked.items() if given is not None}
    for role in asked.keys() - {"id"}:
        chosen[f"{role}_col"] = asked[role] if isinstance(asked[role], str) else role
    settings = ReportSettings.from_keywords(chosen)
    if documents is None:
        return report_of(model, None, settings)
    documents = as_column(column_of(table, text_col, "text") if table is documents else documents)
    columns = {"__document": documents, "__id": _cells(range(len(documents)), "id", len(documents))}
    for role, given in asked.items():
        name = "__id" if role == "id" else chosen[f"{role}_col"]
        columns[name] = _cells(column_of(table, given, role), role, len(documents))
    rows = LocalDataset.of(pa.table(columns))
    return report_of(model, Documents(rows, "__document", id_column="__id"), settings)


def report_of(model: TopicModel, documents: Documents | None, settings: ReportSettings) -> Report:
    """One pass over the documents, after one over each of the columns of dates and of groups."""
    if documents is None:
        if settings.time_col is not None or settings.group_col is not None:
            raise InputError(
                "--time-col and --group-col name columns of the input, and there is none. "
                "Give the documents too."
            )
        return Report(model, model_findings(model), settings)
    asked = {"id": documents.id_column, "time": settings.time_col, "group": settings.group_col}
    paths = {
        role: plain_column(documents.rows, name, f"--{role}-col")
        for role, name in asked.items()
        if name is not None
    }
    cells, timeline, groups = documents.rows.select(paths, as_text=paths), None, None
    if "time" in paths:
        dates = cells.select(["time"]).merge(_dates, settings.time_format, DateCensus())
        timeline = plan_timeline(
            dates, f"--time-col {settings.time_col!r}", settings.time_format, settings.time_unit
        )
    if "group" in paths:
        groups = largest_groups(cells)
    tallier = Tallier(model, documents, timeline, groups)
    tally = documents.for_pass(**paths).merge(_tally, tallier, tallier.empty())
    return Report(model, corpus_findings(model, tallier, tally), settings)


def _dates(batches: Batches, time_format: str | None) -> DateCensus:
    dates = DateCensus()
    for batch in batches:
        dates.add(batch["time"], time_format)
    return dates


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
