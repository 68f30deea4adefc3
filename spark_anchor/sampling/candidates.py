"""The rows of lowest key in each topic, of which a sample takes nearly all, and their copies.

Only these are searched for near-copies, so that cost follows the sample and not the corpus.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.documents import Documents, split_into_pieces
from spark_anchor.dataset.base import Batches, Dataset
from spark_anchor.sampling.describing import KEY, PLACE, TOPIC, WEIGHT, hash_contents
from spark_anchor.text.hashes import mix_bits
from spark_anchor.text.reader import Reader
from spark_anchor.text.repeats import hash_texts, sign_texts
from spark_anchor.tuning.words import BANDS

TIE = "__tie"  # a hash of the row's other columns, which orders rows of one key
ORDER = KEY, TIE, PLACE
PLACES = pa.schema({PLACE: pa.int64()})
_CARRIED = pa.schema({TOPIC: pa.int32(), WEIGHT: pa.int64(), KEY: pa.int64(), PLACE: pa.int64()})
_CANDIDATES = _CARRIED.append(pa.field(TIE, pa.int64()))
_BAND_NAMES = [f"band{number}" for number in range(BANDS + 1)]  # Rows that share one are copies.
_SIGNED = pa.schema([*_CANDIDATES, *((name, pa.int64()) for name in _BAND_NAMES)])
_BANDS = pa.schema(dict.fromkeys(["band", *ORDER], pa.int64()))


class _Plan(NamedTuple):
    reader: Reader | None  # if the documents are text
    tie_columns: list[str]


class Candidates:
    """As a context manager, it releases its caches."""

    def __init__(self, rows: Dataset, documents: Documents, reader: Reader, keeps_copies: bool):
        """`rows` are the described rows that are below their topics' limits."""
        ties = {f"tie{at}": name for at, name in enumerate(_list_tie_columns(documents))}
        columns = {name: name for name in _CARRIED.names} | ties
        is_read = documents.kind == "text" and not keeps_copies
        if is_read:
            columns["document"] = documents.column
        plan = _Plan(reader if is_read else None, list(ties))
        self._signed = rows.select(columns, as_text=ties).map(_sign, _SIGNED, plan).cache()
        self.copies: Dataset | None = None  # the places of those that another stands for
        self.distinct = self._signed.select(_CANDIDATES.names)
        if not keeps_copies:
            bands = self._signed.map(_list_bands, _BANDS).shuffle("band")
            self.copies = bands.map(_mark_copies, PLACES).cache()
            self.distinct = self.distinct.without(PLACE, self.copies)

    def __enter__(self) -> "Candidates":
        return self

    def __exit__(self, *_: object) -> None:
        if self.copies:
            self.copies.release()
        self._signed.release()


def _list_tie_columns(documents: Documents) -> list[str]:
    """Return the id, or else the columns that both engines would write alike as text."""
    if documents.id_column:
        return [documents.id_column]
    return sorted(
        field.name
        for field in documents.rows.schema
        if field.name != documents.column
        and (pa.types.is_integer(field.type) or str(field.type) in ("string", "large_string"))
    )


def _sign(batches: Batches, plan: _Plan) -> Batches:
    parts = split_into_pieces(batches) if plan.reader else ((None, batch) for batch in batches)
    for texts, rows in parts:
        ties = np.zeros(len(rows), np.uint64)
        for name in plan.tie_columns:
            ties = mix_bits(ties + hash_contents(rows[name]))
        bands = np.zeros((len(_BAND_NAMES), len(rows)), np.int64)
        if plan.reader:
            with plan.reader.read(texts) as (words, _):
                bands[0] = hash_texts(words)
                bands[1:] = sign_texts(words).T
        else:  # Tokens and counts are copies if they are equal, and then their keys are.
            bands[0] = rows[KEY].to_numpy()
        carried = [rows[name] for name in _CARRIED.names]
        yield pa.record_batch([*carried, ties.view(np.int64), *bands], schema=_SIGNED)


def _list_bands(batches: Batches, _: None) -> Batches:
    for batch in batches:
        bands = np.column_stack([batch[name].to_numpy() for name in _BAND_NAMES])
        rows, columns = np.nonzero(bands)
        order = [batch[name].to_numpy()[rows] for name in ORDER]
        yield pa.record_batch([bands[rows, columns], *order], schema=_BANDS)


def _mark_copies(batches: Batches, _: None) -> Batches:
    """Mark all but the first row of each band. Bands come in order, but may span batches."""
    waiting = np.zeros((len(_BANDS), 0), np.int64)  # the first row so far of the last band
    for batch in filter(len, batches):
        cells = np.hstack([waiting, [column.to_numpy() for column in batch.columns]])
        repeats = np.diff(cells[0]) == 0
        is_needed = np.r_[False, repeats] | np.r_[repeats, True]
        cells = cells[:, is_needed]
        cells = cells[:, np.lexsort(cells[::-1])]
        is_copy = np.r_[False, np.diff(cells[0]) == 0]
        waiting = cells[:, ~is_copy][:, -1:]
        yield pa.record_batch([np.unique(cells[-1, is_copy])], schema=PLACES)
