"""Find near-copies with one shuffle of the documents' signatures.

Documents that agree in a band meet in one bucket, where all but the one with the lowest hash are
marked. So the result depends on neither the order of the documents nor their partitioning.
"""

from itertools import groupby

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.frequencies import cell_row
from spark_anchor.dataset.base import Batches, Dataset
from spark_anchor.dataset.cells import table_from_bytes

FIRST_BUCKET = 1 << 16  # those below hold frequencies
MARKED = pa.schema({"text": pa.int64()})
_BUCKETS_A_SLOT = 4  # a task holds one at a time


def band_cells(texts: np.ndarray, bands: np.ndarray, slots: int) -> Batches:
    """`texts` has each document's hash, and `bands` its signature."""
    rows, columns = np.nonzero(bands)
    table = pa.table({"band": bands[rows, columns], "text": texts[rows]})
    buckets = (table["band"].to_numpy() % (_BUCKETS_A_SLOT * slots)).astype(np.int32)
    order = np.argsort(buckets.astype(np.min_scalar_type(buckets.max(initial=0))), kind="stable")
    table, start = table.take(order), 0
    for bucket, size in enumerate(np.bincount(buckets).tolist()):
        if size:
            yield cell_row(FIRST_BUCKET + bucket, table[start : start + size])
        start += size


def near_copies(cells: Dataset) -> Dataset:
    """The hashes of the documents to leave out, from what `band_cells` gave."""
    return cells.between("bucket", FIRST_BUCKET, 2**31 - 1).shuffle("bucket").map(_later, MARKED)


def _later(batches: Batches, _: None) -> Batches:
    rows = (row for batch in batches for row in zip(batch["bucket"], batch["cell"], strict=True))
    for _bucket, own in groupby(rows, key=lambda row: row[0].as_py()):
        table = pa.concat_tables(table_from_bytes(cell.as_buffer()) for _, cell in own)
        bands, texts = table["band"].to_numpy(), table["text"].to_numpy()
        order = np.argsort(bands)
        bands, texts = bands[order], texts[order]
        starts = np.flatnonzero(np.diff(bands, prepend=-1))
        lowest = np.repeat(np.minimum.reduceat(texts, starts), np.diff(starts, append=len(bands)))
        yield pa.record_batch([np.unique(texts[texts != lowest])], schema=MARKED)
