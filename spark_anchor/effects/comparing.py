"""Compare the topics' prevalence between groups and periods."""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.counts import lengths_of, pack, unpacked
from spark_anchor.corpus.documents import Documents
from spark_anchor.dataset.base import Arrays, Batches
from spark_anchor.effects.design import Design, bare, plan_design
from spark_anchor.effects.regression import (
    Estimates,
    Regression,
    Rows,
    Sums,
    add_moments,
    empty_moments,
    false_discovery_rates,
    scatter_of,
)
from spark_anchor.effects.shares import LinearShares
from spark_anchor.effects.tables import documents_of
from spark_anchor.effects.timeline import Timeline
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.model.inference import WordCounter, warn_if_mostly_unknown
from spark_anchor.runtime.threads import chunks
from spark_anchor.settings.comparing import CompareSettings

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel

FEW_CLUSTERS, _FEW_IN_A_GROUP = 30, 5
_MOST_SUMS = 20_000_000
_ROWS_AT_ONCE = 2048  # their shares stay in the cache
_CODED = pa.schema(
    {"cluster": pa.int64(), "cell": pa.int64(), "terms": pa.binary(), "entries": pa.binary()}
)


class _Reader:
    """From documents to rows of the regression. This is what Spark broadcasts."""

    def __init__(self, model: "TopicModel", documents: Documents, design: Design):
        self.shares, self.counter = LinearShares(model), WordCounter(model, documents)
        self.design, self.k, self.width = design, model.k, len(model.vocabulary)

    def empty(self) -> Sums:
        """The tally is of known tokens, tokens, rows, empty rows, and those that lack a value."""
        tally, cells = np.zeros(4 + len(self.design.needed)), int(np.prod(self.design.shape))
        return empty_moments(cells, self.design.terms, self.k) | {"tally": tally}

    def coded(self, batches: Batches, tally: np.ndarray) -> Iterator[tuple]:
        """The usable rows' cells, terms, clusters and counts."""
        for piece, rows in self.counter.pieces(batches):
            (counts, lengths), (cells, terms, keys, lacking) = (
                self.counter(piece),
                self.design(rows),
            )
            known = lengths_of(counts)
            tally += (
                known.sum(),
                lengths.sum(),
                len(known),
                np.sum(known == 0),
                *lacking.sum(axis=0),
            )
            used = (known > 0) & ~lacking.any(axis=1)
            yield cells[used], terms[used], keys[used], counts[used]

    def rows(
        self, cells: np.ndarray, terms: np.ndarray, keys: np.ndarray, counts: sp.csr_matrix
    ) -> Iterator[Rows]:
        for some in chunks(len(cells), _ROWS_AT_ONCE):
            clusters = keys[some] if self.design.settings.cluster else None
            yield Rows(cells[some], terms[some], clusters, self.shares(counts[some]))


def compared(
    model: "TopicModel", table: Any, settings: CompareSettings, text_col: str = "text"
) -> pa.Table:
    """One pass over the documents. Controls or clusters take a second, for the residuals."""
    named = settings.by, settings.over, settings.cluster, *settings.covariates
    documents = documents_of(table, text_col, [*filter(None, named), *map(bare, settings.controls)])
    design = plan_design(documents.rows, settings)
    cells, q = int(np.prod(design.shape)), design.terms
    if max(cells, q) * max(q, 1) * model.k > _MOST_SUMS:
        raise InputError(
            f"{cells:,} groups and periods, {q:,} terms of controls and {model.k:,} topics are too "
            "many together. Use a longer --time-unit, or fewer groups, controls or topics."
        )
    return _table(model, design, *regressed(model, documents, design))


def regressed(
    model: "TopicModel", documents: Documents, design: Design
) -> tuple[Regression, np.ndarray, Sums]:
    """The regression, the terms that it keeps, and the sums for its errors."""
    reader, rows = _Reader(model, documents, design), documents.for_pass(**design.paths)
    rows.reduce(_moments, reader, moments := reader.empty())
    sizes, cluster = moments["terms"][:, 0], design.settings.cluster
    _check_rows(design, moments["tally"], sizes.sum())
    kept = _independent_terms(design, moments)
    regression = Regression(moments, design.baselines(sizes), kept)
    spread = regression.plain_spread(moments)
    if cluster:
        rows = rows.map(_packed, _CODED, reader).shuffle("cluster")
    if cluster or design.terms:
        rows.reduce(_spread, (reader, regression), spread := regression.empty_spread())
    if cluster:
        _warn_of_few_clusters(design, spread["clusters"][:, 0])
    return regression, kept, spread


def _moments(batches: Batches, reader: _Reader) -> Arrays:
    moments = reader.empty()
    for coded in reader.coded(batches, moments["tally"]):
        for rows in reader.rows(*coded):
            add_moments(moments, rows)
    return moments.items()


def _packed(batches: Batches, reader: _Reader) -> Batches:
    no_keys = np.zeros(reader.width, np.uint64)
    for cells, terms, keys, counts in reader.coded(batches, reader.empty()["tally"]):
        columns = [keys, cells, [row.tobytes() for row in terms], pack(counts, no_keys)["entries"]]
        yield pa.record_batch(columns, schema=_CODED)


def _unpacked(batches: Batches, reader: _Reader) -> Iterator[tuple]:
    for batch in filter(len, batches):
        terms = np.frombuffer(b"".join(batch["terms"].to_pylist())).reshape(len(batch), -1)
        counts = sp.vstack(list(unpacked([batch["entries"]], reader.width)), "csr")
        yield batch["cell"].to_numpy(), terms, batch["cluster"].to_numpy(), counts


def _spread(batches: Batches, shared: tuple[_Reader, Regression]) -> Arrays:
    reader, regression = shared
    if reader.design.settings.cluster:
        coded = _unpacked(batches, reader)
    else:
        coded = reader.coded(batches, reader.empty()["tally"])
    return regression.spread(rows for each in coded for rows in reader.rows(*each)).items()


def _check_rows(design: Design, tally: np.ndarray, used: float) -> None:
    known, tokens, rows, empty, *lacking = tally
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
    present, start = moments["terms"][:, 1:].sum(axis=0) > 0, 0
    kept: list[int] = []
    asked = [repr(name) for name in (design.settings.by, design.settings.over) if name]
    earlier = asked[not design.groups and bool(design.settings.by) :]
    for control in design.controls:
        own, start = np.arange(start, start + control.width), start + control.width
        own = own[present[own]][1:] if control.categories else own
        if (
            not len(own)
            or total[own[0], own[0]] <= 1e-12 * moments["products"][1:, 1:][own[0], own[0]]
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


def _warn_of_few_clusters(design: Design, clusters: np.ndarray) -> None:
    name, fewest = design.settings.cluster, clusters[clusters > 0].min()
    if clusters[-1] < FEW_CLUSTERS or fewest < _FEW_IN_A_GROUP:
        _warn(
            f"There are few clusters: {name!r} has {clusters[-1]:,.0f} values, and some group or "
            f"period has only {fewest:,.0f}. Intervals from fewer than {FEW_CLUSTERS}, or "
            f"{_FEW_IN_A_GROUP} in a group, are rough, and a single cluster gives none."
        )


def _warn(message: str) -> None:
    warnings.warn(message, TopicWarning, stacklevel=6)


def _table(
    model: "TopicModel", design: Design, regression: Regression, kept: np.ndarray, spread: Sums
) -> pa.Table:
    """By topic, then group, then period. The slopes follow each topic's cells."""
    means, differences, slopes = regression.estimates(spread)
    sizes, periods = regression.sizes, design.shape[1]
    cells = np.flatnonzero(sizes) if design.groups or design.periods else np.zeros(0, int)
    firsts = np.cumsum([0, *(control.width for control in design.controls)])
    shown = {c.name: at for c, at in zip(design.controls, firsts, strict=False) if c.is_shown}
    terms = np.searchsorted(kept, list(shown.values()))
    is_own = np.r_[regression.baselines[cells] == cells, np.zeros(len(shown), bool)][:, None]

    def of_cells(values: np.ndarray) -> np.ndarray:
        return np.vstack([values[cells], np.full((len(shown), model.k), np.nan)])

    changes = Estimates(
        *(
            np.concatenate([getattr(differences, name)[cells], getattr(slopes, name)[terms]])
            for name in ("values", "errors", "freedom")
        )
    )
    margins, p = np.where(is_own, 0, changes.margins), np.where(is_own, np.nan, changes.p)
    numbers = {
        "prevalence": of_cells(means.values),
        "low": of_cells(means.values - means.margins),
        "high": of_cells(means.values + means.margins),
        "difference": changes.values,
        "differenceLow": changes.values - margins,
        "differenceHigh": changes.values + margins,
        "q": false_discovery_rates(p),
        "p": p,
        "error": of_cells(means.errors),
        "differenceError": np.where(is_own, 0, changes.errors),
    }

    def listed(labels: list, places: np.ndarray, kind: pa.DataType, rest: list) -> pa.Array:
        return pa.array([labels[place] for place in places] + rest, kind)

    axis, blank = design.groups or design.periods, [None] * len(shown)
    places = cells // periods if design.groups else cells
    per_unit = [f"{name} (per unit)" for name in shown]
    about = {"group": listed(axis.labels if axis else [], places, pa.string(), per_unit)}
    if time := design.periods:
        starts: list = time.starts if isinstance(time, Timeline) else []
        about["period"] = listed(time.labels, cells % periods, pa.string(), blank)
        about["start"] = listed(starts + [None] * periods, cells % periods, pa.date32(), blank)
    about["documents"] = pa.array(np.r_[sizes[cells], [sizes.sum()] * len(shown)].astype(np.int64))
    topics, rows = np.divmod(np.arange(model.k * len(is_own)), len(is_own))
    return pa.table(
        {
            "topic": pa.array(topics, pa.int32()),
            "topicId": pa.array(model.topic_ids[topics], pa.int32()),
            "name": pa.array(model.topic_names, pa.string()).take(topics),
            **{name: values.take(rows) for name, values in about.items()},
            **{name: pa.array(v.T.ravel(), from_pandas=True) for name, v in numbers.items()},
        }
    )
