"""A model as model.json and topics.parquet. docs/development.md describes both."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp

from spark_anchor.errors import InputError
from spark_anchor.infer.columns import lists_as_rows, rows_as_lists
from spark_anchor.model.history import History
from spark_anchor.runtime.progress import note
from spark_anchor.storage.files import Files
from spark_anchor.storage.folder import FolderFormat, Parts
from spark_anchor.text.tokenizer import Tokenizer

MODEL = FolderFormat("model", version=2, entries=("topics.parquet", "counts.parquet", "metadata"))

_ARRAYS = "alpha", "prevalence", "topic_ids", "topic_correlations"
_PLAIN = "anchors", "settings", "summary"
_HIDDEN = "names", "next_topic_id"


def write_model(
    model: Any, files: Files, path: str, overwrite: bool, more_parts: Parts | None = None
) -> None:
    content = {
        "k": model.k,
        **{name: getattr(model, name) for name in _PLAIN},
        **{name: getattr(model, f"_{name}") for name in _HIDDEN},
        **{name: getattr(model, name).tolist() for name in _ARRAYS},
        "tokenizer": model._tokenizer.to_json(),
        "history": asdict(model._history),
        "one_topic_length": None if model._longest == np.inf else model._longest,
    }
    exact = model.topic_word.T
    narrow = exact.astype(np.float32)
    columns = {
        "word": pa.array(model.vocabulary, pa.string()),
        "probabilities": rows_as_lists(narrow),
    }
    if not np.array_equal(narrow, exact):  # topics from elsewhere; ours are float32 already
        columns["exact_probabilities"] = rows_as_lists(exact)
    parts = {"topics.parquet": parquet_bytes(pa.table(columns))}
    if model._counts is not None:
        entries = model._counts.tocoo()
        table = pa.table({"word": entries.row, "topic": entries.col, "tokens": entries.data})
        parts["counts.parquet"] = parquet_bytes(table)
    parts |= {name: part for name, part in (more_parts or {}).items() if name not in MODEL.entries}
    MODEL.write(files, path, content, parts, overwrite)
    counts = {name: value for name, value in model.summary.items() if isinstance(value, int)}
    note("counts", **counts | {"topics": model.k})


def read_model(files: Files, path: str) -> tuple[dict[str, Any], Parts]:
    """Return TopicModel's fields, and the folder's files."""
    manifest, parts = MODEL.read_whole(files, path)
    try:
        table = pq.read_table(pa.BufferReader(parts["topics.parquet"]))
        exact = "exact_probabilities" in table.column_names
        word_topic = lists_as_rows(table["exact_probabilities" if exact else "probabilities"])
        fields = {
            "topic_word": word_topic.astype(np.float64).T,
            "vocabulary": table["word"].to_pylist(),
            **{name: manifest[name] for name in _PLAIN},
            **{f"_{name}": manifest[name] for name in _HIDDEN},
            **{name: np.array(manifest[name]) for name in _ARRAYS},
            "_tokenizer": Tokenizer.from_json(manifest["tokenizer"]),
        }
        if manifest["format_version"] > 1:
            history, longest = History(**manifest["history"]), manifest["one_topic_length"]
            fields |= {"_history": history, "_longest": np.inf if longest is None else longest}
        if "counts.parquet" in parts:
            rows, topics, tokens = pq.read_table(pa.BufferReader(parts["counts.parquet"])).columns
            shape = len(word_topic), word_topic.shape[1] + len(history.dropped)
            places = rows.to_numpy(), topics.to_numpy()
            fields["_counts"] = sp.csr_matrix((tokens.to_numpy(), places), shape)
        for name in (*_ARRAYS, "anchors", "_names"):
            if len(fields[name]) != word_topic.shape[1]:
                raise LookupError(f"{name} has the wrong length")
        _check_values(manifest["k"], fields)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as fault:
        raise InputError(
            f"{path}/model.json is damaged ({fault}). Restore the folder, or fit the model again."
        ) from None
    return fields, parts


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


def parquet_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, use_dictionary=False, row_group_size=16384)
    return sink.getvalue().to_pybytes()
