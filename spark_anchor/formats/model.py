"""A model as model.json and topics.parquet. docs/development.md describes both."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp

from spark_anchor.corpus.seen_rows import SeenRows
from spark_anchor.errors import InputError
from spark_anchor.infer.columns import lists_as_rows, rows_as_lists
from spark_anchor.infer.tables import SparseTopics
from spark_anchor.model.history import History, hash_waiting
from spark_anchor.model.tree import Finer
from spark_anchor.runtime.progress import note
from spark_anchor.runtime.threads import chunks
from spark_anchor.storage.files import Files
from spark_anchor.storage.folder import FolderFormat, Parts
from spark_anchor.text.pruning import prune_reading_alike
from spark_anchor.text.terms import IN_BOILERPLATE, TOO_COMMON
from spark_anchor.text.tokenizer import Tokenizer

_SPARSE = "cells", "correlations", "counts"  # tables, each in a Parquet file of its entries
UNDO = "undo"  # what an edit in place keeps; any other save removes it
MODEL = FolderFormat(
    "model",
    3,
    (
        "topics.parquet",
        "rows.parquet",
        *(f"{name}.parquet" for name in _SPARSE),
        "finer",
        "metadata",
        UNDO,
    ),
    on_request=(UNDO,),
)

_ARRAYS = "alpha", "prevalence", "topic_ids"
_PLAIN = "anchors", "settings", "summary"
_HIDDEN = "names", "next_topic_id"
_MOST_SPELT_OUT = 1 << 27  # cells of a sparse model that topics.parquet gives in full as well
_GROUP_CELLS = 1 << 22
_PACKED = {"column_encoding": dict.fromkeys(["row", "topic"], "DELTA_BINARY_PACKED")}


def write_model(
    model: Any, files: Files, path: str, overwrite: bool, more_parts: Parts | None = None
) -> None:
    content, parts = _stored(model)
    carried = "metadata/", f"{UNDO}/"
    parts |= {name: part for name, part in (more_parts or {}).items() if name.startswith(carried)}
    MODEL.write(files, path, content, parts, overwrite)
    counts = {name: value for name, value in model.summary.items() if isinstance(value, int)}
    note("counts", **counts | {"topics": model.k})


def _stored(model: Any) -> tuple[dict[str, Any], dict[str, bytes]]:
    content = {
        "k": model.k,
        **{name: getattr(model, name) for name in _PLAIN},
        **{name: getattr(model, f"_{name}") for name in _HIDDEN},
        **{name: getattr(model, name).tolist() for name in _ARRAYS},
        "tokenizer": model._tokenizer.to_json(),
        "history": asdict(model._history),
        "one_topic_length": None if model._longest == np.inf else model._longest,
    }
    parts, tables = {"topics.parquet": _parquet(_word_rows(model))}, {"counts": model._counts}
    if model._is_sparse:
        content["topic_floor"] = model._topic_word.topic_floor.tolist()
        tables |= {"cells": model._topic_word.cells, "correlations": model._correlations}
    else:
        content["topic_correlations"] = model.topic_correlations.tolist()
    for name, table in tables.items():
        if table is not None:
            entries = table.tocoo()
            columns = {"row": entries.row, "topic": entries.col, "value": entries.data}
            parts[f"{name}.parquet"] = _parquet([pa.table(columns)], **_PACKED)
    if len(model._seen.hashes):
        parts["rows.parquet"] = _parquet(
            [model._seen.to_table()], column_encoding={"hash": "DELTA_BINARY_PACKED"}
        )
    if finer := model._finer:
        content["finer"], more = _stored(finer.model)
        content["finer"] |= {"groups": finer.groups.tolist(), "merges": finer.merges.tolist()}
        parts |= {f"finer/{name}": part for name, part in more.items()}
    return content, parts


def _word_rows(model: Any) -> Iterable[pa.Table]:
    topics, words = model._topic_word, pa.array(model.vocabulary, pa.string())
    pieces = chunks(len(words), 1 + _GROUP_CELLS // model.k)
    # Ours are float32 already; topics from elsewhere may not be.
    is_wide = not model._is_sparse and not np.array_equal(topics.astype(np.float32), topics)
    for some in pieces:
        columns = {"word": words[some]}
        if not model._is_sparse or model.k * len(words) <= _MOST_SPELT_OUT:
            columns["probabilities"] = rows_as_lists(topics[:, some].T.astype(np.float32))
        if is_wide:
            columns["exact_probabilities"] = rows_as_lists(topics[:, some].T)
        if model._is_sparse:
            columns["floor"] = topics.word_floor[some]
        yield pa.table(columns)


def read_model(model_class: Any, files: Files, path: str) -> tuple[Any, Parts]:
    """Return the model, and the folder's files."""
    manifest, parts = MODEL.read_whole(files, path)
    try:
        return _restored(model_class, manifest, parts, "", manifest["format_version"]), parts
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as fault:
        raise InputError(
            f"{path}/model.json is damaged ({fault}). Restore the folder, or fit the model again."
        ) from None


def _restored(
    model_class: Any, manifest: dict[str, Any], parts: Parts, folder: str, version: int
) -> Any:
    def sparse(name: str, rows: int, topics: int) -> sp.csr_matrix:
        entries = pq.read_table(pa.BufferReader(parts[f"{folder}{name}.parquet"])).columns
        *places, values = (column.to_numpy() for column in entries)
        return sp.csr_matrix((values, places), (rows, topics))

    is_sparse, file = "topic_floor" in manifest, pa.BufferReader(parts[f"{folder}topics.parquet"])
    table = pq.read_table(file, columns=["word", "floor"] if is_sparse else None)
    fields = {
        "vocabulary": table["word"].to_pylist(),
        **{name: manifest[name] for name in _PLAIN},
        **{f"_{name}": manifest[name] for name in _HIDDEN},
        **{name: np.array(manifest[name]) for name in _ARRAYS},
        "_tokenizer": Tokenizer.from_json(manifest["tokenizer"]),
    }
    if is_sparse:
        floors = table["floor"].to_numpy(), np.array(manifest["topic_floor"], np.float32)
        k = len(floors[1])
        fields["topic_word"] = SparseTopics(sparse("cells", len(table), k), *floors)
        fields["topic_correlations"] = sparse("correlations", k, k)
    else:
        name = "exact_probabilities" if table.num_columns > 2 else "probabilities"
        fields["topic_word"] = lists_as_rows(table[name]).astype(np.float64).T
        fields["topic_correlations"] = np.array(manifest["topic_correlations"])
    k = len(fields["topic_word"])
    if version > 1:
        history, longest = History(**manifest["history"]), manifest["one_topic_length"]
        fields |= {"_history": history, "_longest": np.inf if longest is None else longest}
    if version == 2:
        fields |= _shed_rare_text(fields["_tokenizer"], fields["vocabulary"], history)
    if f"{folder}rows.parquet" in parts:
        rows = pq.read_table(pa.BufferReader(parts[f"{folder}rows.parquet"]))
        fields["_seen"] = SeenRows.from_table(rows)
    if f"{folder}counts.parquet" in parts:
        fields["_counts"] = sparse("counts", len(table), k + len(history.dropped))
    if finer := manifest.get("finer"):
        groups, merges = np.array(finer["groups"]), np.array(finer["merges"], int).reshape(-1, 2)
        fields["_finer"] = Finer(
            _restored(model_class, finer, parts, "finer/", version), groups, merges
        )
    for name in (*_ARRAYS, "anchors", "_names"):
        if len(fields[name]) != k:
            raise LookupError(f"{name} has the wrong length")
    _check_values(manifest["k"], fields)
    return model_class(**fields)


def _shed_rare_text(
    tokenizer: Tokenizer, vocabulary: list[str], history: History
) -> dict[str, Any]:
    """Format 2 holds words however rare they are. Return its fields without them."""
    if tokenizer.terms:
        tokenizer = tokenizer.with_terms(
            dropped=tokenizer.terms.keep_dropped(TOO_COMMON, IN_BOILERPLATE)
        )
    waiting = dict(zip(hash_waiting(history.waiting), history.waiting.values(), strict=True))
    return {
        "_tokenizer": prune_reading_alike(tokenizer, vocabulary, history.dropped_words),
        "_history": replace(history, waiting=waiting),
    }


def _check_values(k: Any, fields: dict[str, Any]) -> None:
    alpha, shares, ids = (fields[name] for name in ("alpha", "prevalence", "topic_ids"))
    are_sound = {
        "k": k == len(alpha),
        "alpha": alpha.ndim == 1 and ((alpha > 0) & np.isfinite(alpha)).all(),
        "prevalence": shares.ndim == 1 and ((shares >= 0) & np.isfinite(shares)).all(),
        "topic_ids": ids.dtype.kind == "i" and len(set(ids.tolist())) == len(ids),
        "topic_correlations": fields["topic_correlations"].shape == (len(alpha), len(alpha)),
    }
    if wrong := [name for name, is_sound in are_sound.items() if not is_sound]:
        raise ValueError(f"{wrong[0]} has an impossible value")


def _parquet(tables: Iterable[pa.Table], **options: Any) -> bytes:
    sink, writer = pa.BufferOutputStream(), None
    for table in tables:
        options = {"compression": "zstd", "use_dictionary": False} | options
        writer = writer or pq.ParquetWriter(sink, table.schema, **options)
        writer.write_table(table)
    assert writer is not None
    writer.close()
    return sink.getvalue().to_pybytes()
