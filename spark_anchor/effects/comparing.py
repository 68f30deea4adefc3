"""Compare the topics' prevalence between groups and periods."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.effects.design import Design, bare, plan_design
from spark_anchor.effects.estimating import Effects, estimate_effects
from spark_anchor.effects.regression import false_discovery_rates
from spark_anchor.effects.shares import LinearShares
from spark_anchor.effects.tables import documents_of
from spark_anchor.effects.timeline import Timeline
from spark_anchor.errors import InputError
from spark_anchor.runtime.ahead import compile_ahead
from spark_anchor.settings.comparing import CompareSettings
from spark_anchor.topics.model import Model

_MOST_SUMS = 20_000_000
_OVERALL_COLUMNS = ["topic", "topicId", "name", "documents", "prevalence", "low", "high", "error"]


def compared(
    model: Model, table: Any, settings: CompareSettings, text_col: str = "text"
) -> pa.Table:
    """Return a row for each topic and cell, with its share and its difference from a baseline."""
    compile_ahead("report")
    check_comparison(model, settings)
    named = settings.by, settings.over, settings.cluster, *settings.covariates
    documents = documents_of(table, text_col, [*filter(None, named), *map(bare, settings.controls)])
    design = plan_design(documents.rows, settings)
    cells = int(np.prod(design.shape))
    q = design.terms
    if max(cells, q) * max(q, 1) * model.k > _MOST_SUMS:
        raise InputError(
            f"{cells:,} groups and periods, {q:,} terms of controls and {model.k:,} topics are too "
            "many together. Use a longer --time-unit, or fewer groups, controls or topics."
        )
    effects = estimate_effects(model, LinearShares(model), documents, design)
    result = _table(model, design, effects)
    if settings.is_overall:
        result = result.select(_OVERALL_COLUMNS)
    return _add_volumes(result) if model.topics.has_categories else result


def check_comparison(model: Model, settings: CompareSettings) -> None:
    """Refuse a comparison of nothing. Only categories have volumes that are of use alone."""
    if settings.is_overall and not model.topics.has_categories:
        raise InputError(
            "There is nothing to compare. Name a column with --by, --over or --covariates."
        )


def _add_volumes(table: pa.Table) -> pa.Table:
    """Give each share and its interval in documents too."""
    for name, share in {"volume": "prevalence", "volumeLow": "low", "volumeHigh": "high"}.items():
        table = table.append_column(name, pc.multiply(table[share], table["documents"]))
    return table


def _table(model: Model, design: Design, effects: Effects) -> pa.Table:
    """By topic, then group, then period. The slopes follow each topic's cells."""
    sizes = effects.sizes
    periods = design.shape[1]
    has_cells = design.groups or design.periods or design.settings.is_overall
    cells = np.flatnonzero(sizes) if has_cells else np.zeros(0, int)
    firsts = np.cumsum([0, *(control.width for control in design.controls)])
    shown = {
        f"{control.name} (per {control.unit})": first
        for control, first in zip(design.controls, firsts, strict=False)
        if control.is_shown
    }
    means = effects.means.take(cells)
    differences = effects.differences.take(cells)
    slopes = effects.slopes.take(np.searchsorted(effects.kept, list(shown.values())))
    is_baseline = (effects.baselines[cells] == cells)[:, None]

    def of_cells(values: np.ndarray) -> np.ndarray:
        return np.vstack([values, np.full((len(shown), model.k), np.nan)])

    def of_changes(of_cells: np.ndarray, of_slopes: np.ndarray, baseline: float = 0) -> np.ndarray:
        return np.vstack([np.where(is_baseline, baseline, of_cells), of_slopes])

    p = of_changes(differences.p, slopes.p, np.nan)
    numbers = {
        "prevalence": of_cells(means.values),
        "low": of_cells(means.low),
        "high": of_cells(means.high),
        "difference": of_changes(differences.values, slopes.values),
        "differenceLow": of_changes(differences.low, slopes.low),
        "differenceHigh": of_changes(differences.high, slopes.high),
        "q": false_discovery_rates(p),
        "p": p,
        "error": of_cells(means.errors.deviations),
        "differenceError": of_changes(differences.errors.deviations, slopes.errors.deviations),
    }

    def listed(labels: list, places: np.ndarray, kind: pa.DataType, rest: list) -> pa.Array:
        return pa.array([labels[place] for place in places] + rest, kind)

    axis = design.groups or design.periods
    blank = [None] * len(shown)
    places = cells // periods if design.groups else cells
    about = {"group": listed(axis.labels if axis else [None], places, pa.string(), list(shown))}
    if time := design.periods:
        starts: list = time.starts if isinstance(time, Timeline) else []
        about["period"] = listed(time.labels, cells % periods, pa.string(), blank)
        about["start"] = listed(starts + [None] * periods, cells % periods, pa.date32(), blank)
    about["documents"] = pa.array(np.r_[sizes[cells], [sizes.sum()] * len(shown)].astype(np.int64))
    topics, rows = np.divmod(np.arange(model.k * len(p)), len(p))
    return pa.table(
        {
            "topic": pa.array(topics, pa.int32()),
            "topicId": pa.array(model.topic_ids[topics], pa.int32()),
            "name": pa.array(model.topic_names, pa.string()).take(topics),
            **{name: values.take(rows) for name, values in about.items()},
            **{name: pa.array(v.T.ravel(), from_pandas=True) for name, v in numbers.items()},
        }
    )
