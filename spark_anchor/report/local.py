"""A report of documents that are in this process, with no JVM."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.documents import as_documents
from spark_anchor.errors import InputError, suggestion
from spark_anchor.model.topic_model import TopicModel
from spark_anchor.report.dates import DateCensus
from spark_anchor.report.findings import corpus_findings, model_findings
from spark_anchor.report.groups import MOST_GROUPS, Groups, group_sizes
from spark_anchor.report.result import Report
from spark_anchor.report.tally import Tallier
from spark_anchor.report.timeline import plan_timeline
from spark_anchor.runtime.threads import chunks, single_threaded_blas
from spark_anchor.settings.report import ReportSettings

_BATCH_DOCUMENTS = 10_000


def report_topics(
    model: TopicModel,
    documents: Any = None,
    *,
    text_col: str = "text",
    id_col: Any = None,
    time_col: Any = None,
    group_col: Any = None,
    **options: Any,
) -> Report:
    """Report on a model, and on its topics in `documents` if there are any.

    `documents` is a pandas or Arrow table, or what `TopicModel.infer` takes. `id_col`, `time_col`
    and `group_col` each name a column of the table, or hold a value for each document. Options are
    those of `spark-anchor report`, in snake_case.
    """
    if not isinstance(model, TopicModel):
        raise InputError("report_topics takes a TopicModel. On an AnchorLDAModel, call .report().")
    table = documents if isinstance(documents, pd.DataFrame | pa.Table | Mapping) else {}
    if id_col is None and "id" in _names(table):
        id_col = "id"
    asked = {"id": id_col, "time": time_col, "group": group_col}
    asked = {role: given for role, given in asked.items() if given is not None}
    for role in asked.keys() - {"id"}:
        options[f"{role}_col"] = asked[role] if isinstance(asked[role], str) else role
    settings = ReportSettings.from_keywords(options)
    if documents is None:
        return model_report(model, settings)

    documents = as_documents(_column(table, text_col, "text") if table is documents else documents)
    rows = documents.shape[0] if sp.issparse(documents) else len(documents)
    cells = {
        role: _cells(_column(table, given, role), role, rows)
        for role, given in {"id": range(rows), **asked}.items()
    }
    timeline = groups = None
    if "time" in cells:
        census = DateCensus()
        census.add(cells["time"], settings.time_format)
        timeline = plan_timeline(census, settings)
    if "group" in cells:
        sizes = group_sizes(cells["group"])
        groups = Groups(sorted(sizes, key=lambda name: (-sizes[name], name))[:MOST_GROUPS])
    tallier = Tallier(model, timeline, groups)
    tally = tallier.empty()
    with single_threaded_blas():
        for batch in chunks(rows, _BATCH_DOCUMENTS):
            tallier.add(tally, documents[batch], {role: own[batch] for role, own in cells.items()})
    return Report(model, corpus_findings(model, tallier, tally), settings)


def model_report(model: TopicModel, settings: ReportSettings) -> Report:
    if settings.time_col is not None or settings.group_col is not None:
        raise InputError(
            "--time-col and --group-col name columns of the input, and there is none. "
            "Give the documents too."
        )
    return Report(model, model_findings(model), settings)


def _names(table: Any) -> list[Any]:
    return table.column_names if isinstance(table, pa.Table) else list(table)


def _column(table: Any, given: Any, role: str) -> Any:
    if not isinstance(given, str):
        return given
    names = [str(name) for name in _names(table)]
    if given not in names:
        fix = f"Its columns are {', '.join(names)}." if names else "Give a table, or the values."
        raise InputError(
            f"{role}_col names {given!r}, which the input lacks.{suggestion(given, names)} {fix}"
        )
    return table[given]


def _cells(values: Any, role: str, rows: int) -> pa.Array:
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        values = list(values) if isinstance(values, Iterable) else [values]
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError):  # such as mixed types
            values = pa.array([None if pd.isna(v) is True else str(v) for v in values])
    if len(values) != rows or pa.types.is_nested(values.type):
        raise InputError(
            f"{role}_col must have one plain value for each of the {rows:,} documents, but has "
            f"{len(values):,} of type {values.type}."
        )
    if role == "time" and pa.types.is_timestamp(values.type):
        values = values.cast(pa.date32())
    values = values.cast(pa.large_string())
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
