"""Find near-copies with one shuffle of the documents' signatures.

Documents that agree in a band meet in one bucket, where all but the one with the lowest hash are
marked. So the result depends on neither the order of the documents nor their partitioning.
"""

from itertools import groupby

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.frequencies import make_cell
from spark_anchor.dataset.base import Batches, Dataset
from spark_anchor.dataset.cells import table_from_bytes

MARKED = pa.schema({"text": pa.int64()})
_FIRST_BUCKET = 1 << 16  # Those below hold frequencies.
_BUCKETS_PER_SLOT = 4  # A task holds one at a time.


def deal_signatures(text_hashes: np.ndarray, signatures: np.ndarray, slots: int) -> Batches:
    """Yield cells in which equal bands have the same bucket."""
    rows, columns = np.nonzero(signatures)
    bands = signatures[rows, columns]
    bucket_count = _BUCKETS_PER_SLOT * slots
    buckets = (bands % bucket_count).astype(np.min_scalar_type(bucket_count))  # These sort fast.
    order = np.argsort(buckets, kind="stable")
    table = pa.table({"band": bands[order], "text": text_hashes[rows[order]]})
    start = 0
    for bucket, size in enumerate(np.bincount(buckets).tolist()):
        if size:
            yield make_cell(_FIRST_BUCKET + bucket, table[start : start + size])
        start += size


def find_near_copies(cells: Dataset) -> Dataset:
    """Return the hashes of the documents to leave out, from what `deal_signatures` gave."""
    together = cells.between("bucket", _FIRST_BUCKET, 2**31 - 1).shuffle("bucket")
    return together.map(_mark_copies, MARKED)


def _mark_copies(batches: Batches, _: None) -> Batches:
    rows = (row for batch in batches for row in zip(batch["bucket"], batch["cell"], strict=True))
    for _bucket, own in groupby(rows, key=lambda row: row[0].as_py()):
        table = pa.concat_tables(table_from_bytes(cell.as_buffer()) for _, cell in own)
        order = np.argsort(table["band"].to_numpy())
        bands = table["band"].to_numpy()[order]
        texts = table["text"].to_numpy()[order]
        starts = np.flatnonzero(np.diff(bands, prepend=-1))
        lowest = np.repeat(np.minimum.reduceat(texts, starts), np.diff(starts, append=len(bands)))
        yield pa.record_batch([np.unique(texts[texts != lowest])], schema=MARKED)
