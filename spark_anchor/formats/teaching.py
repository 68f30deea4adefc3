"""The parts of a stored model that hold what it was taught: cues and the words' vectors."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from spark_anchor.formats.parquet import decode_parquet, encode_parquet
from spark_anchor.formats.tokenizer import Json
from spark_anchor.infer.columns import lists_as_rows, rows_as_lists
from spark_anchor.topics.cues import Cues
from spark_anchor.topics.meaning import WordLanguages, WordVectors
from spark_anchor.topics.topics import Topics

TAUGHT_TABLES = "cues", "vectors", "languages"


def encode_teaching(topics: Topics) -> tuple[Json, dict[str, bytes]]:
    """Return the entries of the manifest, and the files."""
    manifest: Json = {"categories": topics.categories, "calibration": topics.calibration}
    tables = {}
    if cues := topics.cues:
        tables["cues"] = pa.table({"cue": cues.words, "rates": rows_as_lists(cues.rates)})
    if vectors := topics.vectors:
        manifest["vector_center"] = vectors.center.tolist()
        tables["vectors"] = pa.table({"idf": vectors.idf, "vector": rows_as_lists(vectors.vectors)})
        if languages := vectors.languages:
            tables["languages"] = pa.table(list(languages.shares.T), list(languages.codes))
    return manifest, {f"{name}.parquet": encode_parquet([own]) for name, own in tables.items()}


def decode_cues(parts: Mapping[str, bytes]) -> Cues | None:
    """Return the cues in a model's tables, if it has any."""
    if "cues" not in parts:
        return None
    table = decode_parquet(parts["cues"])
    return Cues(tuple(table["cue"].to_pylist()), lists_as_rows(table["rates"]))


def decode_vectors(manifest: Json, parts: Mapping[str, bytes]) -> WordVectors | None:
    """Return the words' vectors in a model's tables, if it has any."""
    if "vectors" not in parts:
        return None
    languages = None
    if "languages" in parts:
        table = decode_parquet(parts["languages"])
        shares = np.column_stack([column.to_numpy() for column in table.columns])
        languages = WordLanguages(tuple(table.column_names), shares)
    table = decode_parquet(parts["vectors"])
    center = np.array(manifest["vector_center"], np.float32)
    return WordVectors(lists_as_rows(table["vector"]), table["idf"].to_numpy(), center, languages)
