"""Give every row what a sample needs to know of it: its topic, its weight and a random key."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.documents import Documents, Piece, is_matrix
from spark_anchor.corpus.hashing import draw_bits, hash_documents
from spark_anchor.dataset.base import Dataset
from spark_anchor.infer.labels import Labeller
from spark_anchor.infer.predictor import Predictor
from spark_anchor.settings.sampling import SampleSettings
from spark_anchor.text.hashes import hash_strings

TOPIC = "__topic"  # A row with no label has the model's k.
WEIGHT = "__weight"  # 1, or the row's tokens
KEY = "__key"  # from 0 to KEYS. A topic gives up its rows in the order of their keys.
PLACE = "__place"  # It tells rows apart within one run, and never decides between unequal ones.
KEYS = 1 << 62
_SEPARATOR = pa.scalar("\x1f", pa.large_string())


@dataclass(frozen=True)
class _Describer:
    """Spark broadcasts it."""

    labeller: Labeller
    k: int
    counts_tokens: bool
    seed: int | None  # of the keys, if they come from the documents

    def __call__(self, documents: pa.Array) -> pa.Table:
        return pa.concat_tables(map(self._describe, self.labeller.split(documents)))

    def _describe(self, documents: Piece) -> pa.Table:
        counts = self.labeller.count(documents)
        weights = counts.lengths if self.counts_tokens else np.ones(len(counts.lengths))
        columns = {
            TOPIC: self.labeller.label(counts)["topTopic"].fill_null(self.k),
            WEIGHT: weights.astype(np.int64),
        }
        if self.seed is not None:
            columns[KEY] = _draw_keys(hash_contents(documents), self.seed)
        return pa.table(columns)


def name_ids(documents: Documents, column: str | None = None) -> Documents:
    """Return the documents with this column as their ids, or else with any that is named id."""
    if column is None:
        names = (name for name in documents.rows.schema.names if name.lower() == "id")
        column = documents.id_column or next(names, None)
    else:
        column = documents.rows.find(column, "--id-col")[0][0]
    return replace(documents, id_column=column)


def describe_rows(predictor: Predictor, documents: Documents, settings: SampleSettings) -> Dataset:
    """Return the rows with TOPIC, WEIGHT, KEY and PLACE.

    A key comes from the document, so that its exact copies have one chance among them. If copies
    are kept and the rows have ids, it comes from the id, so that each has a chance of its own.
    """
    ids = documents.id_column if settings.keep_copies else None
    labeller = Labeller(predictor, settings, documents)
    describer = _Describer(
        labeller, predictor.model.k, settings.unit == "tokens", None if ids else settings.seed
    )
    added = {TOPIC: pa.int32(), WEIGHT: pa.int64()} | ({} if ids else {KEY: pa.int64()})
    rows = documents.rows.with_columns(describer, documents.column, pa.schema(added))
    if ids:
        draw = partial(_draw_keys_from_ids, settings.seed)
        rows = rows.with_columns(draw, ids, pa.schema({KEY: pa.int64()}))
    return rows.number_rows(PLACE)


def hash_contents(values: Piece) -> np.ndarray:
    """Return a uint64 for each text, list of tokens or row of counts, alike on both engines."""
    if is_matrix(values):
        return hash_documents(values, np.arange(values.shape[1], dtype=np.uint64)).view(np.uint64)
    if pa.types.is_large_list(values.type):
        tokens = pa.LargeListArray.from_arrays(values.offsets, values.values.fill_null(""))
        values = pc.binary_join(tokens, _SEPARATOR)
    return hash_strings(values.cast(pa.large_string()).fill_null(""))


def _draw_keys_from_ids(seed: int, ids: pa.Array) -> pa.Table:
    return pa.table({KEY: _draw_keys(hash_contents(ids), seed)})


def _draw_keys(hashes: np.ndarray, seed: int) -> np.ndarray:
    salt = draw_bits(np.array([seed]).view(np.uint64), np.zeros(1))
    return (draw_bits(hashes, salt) % np.uint64(KEYS)).astype(np.int64)
