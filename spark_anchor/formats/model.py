"""A model as a folder of JSON and Parquet. docs/development.md describes the files."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.seen_rows import SeenRows
from spark_anchor.errors import InputError
from spark_anchor.formats.parquet import decode_parquet, encode_parquet
from spark_anchor.formats.teaching import (
    TAUGHT_TABLES,
    decode_cues,
    decode_vectors,
    encode_teaching,
)
from spark_anchor.formats.tokenizer import Json, read_tokenizer, write_tokenizer
from spark_anchor.formats.upgrades import derive_counts, shed_rare_text, upgrade_manifest
from spark_anchor.infer.columns import lists_as_rows, rows_as_lists
from spark_anchor.runtime.progress import note
from spark_anchor.runtime.threads import chunks
from spark_anchor.storage.files import Files
from spark_anchor.storage.folder import FolderFormat, Parts
from spark_anchor.text.reader import Reader
from spark_anchor.topics.captions import Caption
from spark_anchor.topics.categories import Calibration
from spark_anchor.topics.document_model import ONE_TOPIC, DocumentModel
from spark_anchor.topics.history import History
from spark_anchor.topics.junk import Junk
from spark_anchor.topics.model import Finer, Model
from spark_anchor.topics.probabilities import DenseProbabilities, Probabilities, SparseProbabilities
from spark_anchor.topics.tables import Table, as_table
from spark_anchor.topics.topics import Dropped, Topics

UNDO = "undo"  # An edit in place keeps the model before it here. Any other save removes it.
_TABLES = "topics", "rows", "cells", "correlations", "counts", *TAUGHT_TABLES
MODEL = FolderFormat(
    "model",
    3,
    (*(f"{name}.parquet" for name in _TABLES), "finer", "metadata", UNDO),
    on_request=(UNDO,),
)
MOST_SPELT_OUT = 1 << 27  # Up to so many cells, topics.parquet has a sparse model in full as well.
_GROUP_CELLS = 1 << 22


def write_model(
    model: Model, files: Files, path: str, overwrite: bool, more_parts: Parts | None = None
) -> None:
    """Save a model. Of `more_parts`, those of a pipeline's metadata and of an undo are kept."""
    manifest, parts = _encode_model(model)
    carried = "metadata/", f"{UNDO}/"
    parts |= {name: part for name, part in (more_parts or {}).items() if name.startswith(carried)}
    MODEL.write(files, path, manifest, parts, overwrite)
    counts = {name: value for name, value in model.summary.items() if isinstance(value, int)}
    note("counts", **counts | {"topics": model.k})


def read_model(files: Files, path: str) -> tuple[Model, Parts]:
    """Return a model of any format, and the folder's files."""
    manifest, parts = MODEL.read_whole(files, path)
    try:
        return _decode_model(manifest, parts, "", manifest["format_version"]), parts
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as fault:
        raise InputError(
            f"{path}/model.json is damaged ({fault}). Restore the folder, or fit the model again."
        ) from None


def _encode_model(model: Model) -> tuple[Json, dict[str, bytes]]:
    topics = model.topics
    every = topics.restore_dropped()
    dropped = zip(every.ids[model.k :].tolist(), every.alpha[model.k :].tolist(), strict=True)
    length = topics.document_model.one_topic_length
    manifest = {
        "k": model.k,
        "anchors": topics.anchors,
        "settings": model.settings,
        "summary": model.summary,
        "names": topics.names,
        "captions": [
            {"topic_ids": members, **caption._asdict()}
            for members, caption in sorted(model.captions.items())
        ],
        "junk": topics.list_junk(),
        "next_topic_id": topics.next_id,
        "alpha": topics.alpha.tolist(),
        "prevalence": topics.prevalence.tolist(),
        "topic_ids": topics.ids.tolist(),
        "tokenizer": write_tokenizer(model.reader.tokenizer),
        "history": asdict(model.history) | {"dropped": list(dropped)},
        "one_topic_length": None if topics.document_model == ONE_TOPIC else length,
    }
    parts = {
        "topics.parquet": encode_parquet(_list_word_rows(model)),
        "counts.parquet": _encode_cells(every.counts.to_sparse()),
    }
    if isinstance(topics.probabilities, SparseProbabilities):
        manifest["topic_floor"] = topics.probabilities.topic_floor.tolist()
        parts["cells.parquet"] = _encode_cells(topics.probabilities.cells)
        parts["correlations.parquet"] = _encode_cells(topics.correlations.to_sparse())
    else:
        manifest["topic_correlations"] = topics.correlations.to_dense().tolist()
    taught_manifest, taught_parts = encode_teaching(topics)
    manifest |= taught_manifest
    parts |= taught_parts
    if len(model.seen.hashes):
        parts["rows.parquet"] = encode_parquet([model.seen.to_table()], ascending=["hash"])
    if finer := model.finer:
        inner, more = _encode_model(finer.model)
        manifest["finer"] = inner | {
            "groups": finer.groups.tolist(),
            "merges": finer.merges.tolist(),
        }
        parts |= {f"finer/{name}": part for name, part in more.items()}
    return manifest, parts


def _list_word_rows(model: Model) -> Iterator[pa.Table]:
    probabilities = model.topics.probabilities
    words = pa.array(model.vocabulary, pa.string())
    floors = probabilities.word_floor if isinstance(probabilities, SparseProbabilities) else None
    # A fit's are float32 already. Those from elsewhere, or from an edit, may not be.
    needs_doubles = False
    if floors is None:
        values = probabilities.to_array()
        needs_doubles = not np.array_equal(values.astype(np.float32), values)
    for some in chunks(len(words), 1 + _GROUP_CELLS // model.k):
        columns = {"word": words[some]}
        if floors is None or model.k * len(words) <= MOST_SPELT_OUT:
            columns["probabilities"] = rows_as_lists(probabilities.get_words(some).T.astype("f4"))
        if needs_doubles:
            columns["exact_probabilities"] = rows_as_lists(probabilities.get_words(some).T)
        if floors is not None:
            columns["floor"] = floors[some]
        yield pa.table(columns)


def _encode_cells(matrix: sp.csr_matrix) -> bytes:
    entries = matrix.tocoo()
    table = pa.table({"row": entries.row, "topic": entries.col, "value": entries.data})
    return encode_parquet([table], ascending=["row", "topic"])


def _decode_cells(content: bytes, shape: tuple[int, int]) -> sp.csr_matrix:
    rows, topics, values = (column.to_numpy() for column in decode_parquet(content).columns)
    return sp.csr_matrix((values, (rows, topics)), shape)


def _decode_model(manifest: Json, all_parts: Parts, folder: str, version: int) -> Model:
    names = (name for name in _TABLES if f"{folder}{name}.parquet" in all_parts)
    parts = {name: all_parts[f"{folder}{name}.parquet"] for name in names}
    manifest = upgrade_manifest(manifest, version)
    vocabulary, probabilities, correlations = _decode_views(manifest, parts)
    _check_values(manifest, probabilities.shape[0], correlations)
    stored_history = dict(manifest["history"])
    dropped = stored_history.pop("dropped")
    history = History(**stored_history)
    tokenizer = read_tokenizer(manifest["tokenizer"])
    if version == 2:
        tokenizer, history = shed_rare_text(tokenizer, vocabulary, history)

    k = manifest["k"]
    if "counts" in parts or version > 2:
        counts = _decode_cells(parts["counts"], (len(vocabulary), k + len(dropped)))
    else:
        counts = derive_counts(probabilities, manifest)
    table = correlations.convert(counts)  # A model's tables are all of one kind.
    set_aside = None
    if dropped:
        ids, alpha = map(np.array, zip(*dropped, strict=True))
        set_aside = Dropped(table.take_topics(slice(k, None)), ids, alpha)
        table = table.take_topics(slice(k))
    length = manifest["one_topic_length"]
    flags = zip(manifest["topic_ids"], manifest.get("junk", ()), strict=False)
    topics = Topics(
        counts=table,
        document_model=ONE_TOPIC if length is None else DocumentModel(length),
        alpha=np.array(manifest["alpha"]),
        correlations=correlations,
        ids=np.array(manifest["topic_ids"]),
        next_id=manifest["next_topic_id"],
        names=manifest["names"],
        anchors=manifest["anchors"],
        categories=manifest["categories"],
        captions={
            tuple(each["topic_ids"]): Caption(each["text"], tuple(each["terms"]), each["author"])
            for each in manifest.get("captions", ())
        },
        junk={own: Junk(*flag) for own, flag in flags if flag},
        calibration=manifest["calibration"] and Calibration(*manifest["calibration"]),
        cues=decode_cues(parts),
        vectors=decode_vectors(manifest, parts),
        dropped=set_aside,
        pinned_probabilities=probabilities,
        pinned_prevalence=np.array(manifest["prevalence"]),
    )
    finer = None
    if inner := manifest.get("finer"):
        merges = np.array(inner["merges"], int).reshape(-1, 2)
        finer = Finer(
            _decode_model(inner, all_parts, "finer/", version), np.array(inner["groups"]), merges
        )
    return Model(
        reader=Reader(tokenizer, vocabulary),
        topics=topics,
        history=history,
        settings=manifest["settings"],
        summary=manifest["summary"],
        seen=SeenRows.from_table(decode_parquet(parts["rows"])) if "rows" in parts else SeenRows(),
        finer=finer,
    )


def _decode_views(
    manifest: Json, parts: Mapping[str, bytes]
) -> tuple[list[str], Probabilities, Table]:
    """Return the vocabulary, the probabilities and the correlations."""
    probabilities: Probabilities
    if "topic_floor" in manifest:
        table = decode_parquet(parts["topics"], ["word", "floor"])
        topic_floor = np.array(manifest["topic_floor"], np.float32)
        k = len(topic_floor)
        cells = _decode_cells(parts["cells"], (len(table), k))
        probabilities = SparseProbabilities(cells, table["floor"].to_numpy(), topic_floor)
        correlations = _decode_cells(parts["correlations"], (k, k))
    else:
        table = decode_parquet(parts["topics"])
        name = "exact_probabilities" if table.num_columns > 2 else "probabilities"
        probabilities = DenseProbabilities(lists_as_rows(table[name]).astype(np.float64).T)
        correlations = np.array(manifest["topic_correlations"])
    return table["word"].to_pylist(), probabilities, as_table(correlations)


def _check_values(manifest: Json, k: int, correlations: Table) -> None:
    for name in ("alpha", "prevalence", "topic_ids", "anchors", "names", "categories"):
        if len(manifest[name]) != k:
            raise LookupError(f"{name} has the wrong length")
    alpha, shares, ids = (np.array(manifest[name]) for name in ("alpha", "prevalence", "topic_ids"))
    are_sound = {
        "k": manifest["k"] == k,
        "alpha": alpha.ndim == 1 and ((alpha > 0) & np.isfinite(alpha)).all(),
        "prevalence": shares.ndim == 1 and ((shares >= 0) & np.isfinite(shares)).all(),
        "topic_ids": ids.dtype.kind == "i" and len(set(ids.tolist())) == k,
        "topic_correlations": correlations.shape == (k, k),
    }
    if wrong := [name for name, is_sound in are_sound.items() if not is_sound]:
        raise ValueError(f"{wrong[0]} has an impossible value")
