"""The function that reports on a model and a Python caller's documents."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from spark_anchor.api.topic_model import ModelLike, TopicModel, open_model
from spark_anchor.corpus.documents import Documents, DocumentsLike, as_column
from spark_anchor.dataset.local import LocalDataset
from spark_anchor.effects.tables import arrow_values, column_of, names_of
from spark_anchor.errors import InputError
from spark_anchor.report.reporting import build_report
from spark_anchor.report.result import Report
from spark_anchor.settings.base import Options
from spark_anchor.settings.report import ReportSettings
from spark_anchor.settings.signatures import takes

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from spark_anchor.settings import keywords

Column = str | ArrayLike | None  # a column's name, or a value for each document


@takes(ReportSettings)
def report_topics(
    model: TopicModel,
    documents: DocumentsLike | pd.DataFrame | pa.Table | None = None,
    *,
    text_col: str = "text",
    id_col: Column = None,
    time_col: Column = None,
    group_col: Column = None,
    cluster_col: Column = None,
    earlier: ModelLike | None = None,
    **options: "Unpack[keywords.Report]",
) -> Report:
    """Report on a model, and on its topics in some documents.

    Args:
        model: The model.
        documents: A pandas or Arrow table, or what `TopicModel.infer` takes.
        text_col: The table's column of documents.
        id_col: The name of the column of ids, or an id for each document.
        time_col: The dates, likewise.
        group_col: The groups, likewise.
        cluster_col: The sources whose documents are not independent, likewise.
        earlier: A model or its path. The page then shows what has changed.

    Returns:
        A report to save, to show in a notebook, or to take tables from.
    """
    if not isinstance(model, TopicModel):
        raise InputError("report_topics takes a TopicModel. On an AnchorLDAModel, call .report().")
    table = documents if isinstance(documents, pd.DataFrame | pa.Table | Mapping) else {}
    if id_col is None and "id" in names_of(table):
        id_col = "id"
    asked = {"id": id_col, "time": time_col, "group": group_col, "cluster": cluster_col}
    asked = {role: given for role, given in asked.items() if given is not None}
    chosen: Options = dict(options)
    for role in asked.keys() - {"id"}:
        chosen[f"{role}_col"] = asked[role] if isinstance(asked[role], str) else role
    settings = ReportSettings.from_keywords(chosen)
    other = None if earlier is None else open_model(earlier)
    if documents is None:
        return build_report(model, None, settings, other)

    texts = as_column(column_of(table, text_col, "text") if table is documents else documents)
    columns = {"__document": texts, "__id": _check_cells(range(len(texts)), "id", len(texts))}
    for role, given in asked.items():
        name = "__id" if role == "id" else chosen[f"{role}_col"]
        columns[name] = _check_cells(column_of(table, given, role), role, len(texts))
    rows = LocalDataset.of(pa.table(columns))
    return build_report(model, Documents(rows, "__document", id_column="__id"), settings, other)


def _check_cells(values: ArrayLike, role: str, rows: int) -> pa.Array:
    cells = arrow_values(values)
    if len(cells) != rows or pa.types.is_nested(cells.type):
        raise InputError(
            f"{role}_col must have one plain value for each of the {rows:,} documents, but has "
            f"{len(cells):,} of type {cells.type}."
        )
    return cells
