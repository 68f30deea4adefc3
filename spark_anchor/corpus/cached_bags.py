"""Read every document once, and cache all that counting needs of it.

The cache is a dataset of CELLS. A cell's bucket says what it holds: bags, tallies, sums of document
frequencies (`frequencies`) or signatures (`near_copies`).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.census import MIN_TOKENS
from spark_anchor.corpus.documents import split_into_pieces
from spark_anchor.corpus.frequencies import CELLS, PartialSums, count_buckets, make_cell
from spark_anchor.corpus.near_copies import deal_signatures
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.dataset.base import Batches, Dataset
from spark_anchor.dataset.cells import table_from_bytes
from spark_anchor.text.bags import Bags
from spark_anchor.text.hashes import hash_strings
from spark_anchor.text.reader import Reader
from spark_anchor.text.repeats import hash_texts, sign_texts

_BAGS_BUCKET = -1
_TALLIES_BUCKET = -2
_FINGERPRINT_RANGE = 1 << 63


class Tally(NamedTuple):
    """Sums over some rows."""

    rows: int
    filled: int  # those that have a word
    usable: int  # those that have enough words for a fit
    fingerprint: int  # the sum of the texts' hashes, which does not depend on their order


class _Plan(NamedTuple):
    reader: Reader
    buckets: int
    slots: int
    finds_copies: bool


class CachedBags:
    """The cache. As a context manager, it releases itself."""

    def __init__(self, rows: Dataset, reader: Reader, finds_copies: bool):
        self.buckets = count_buckets(rows)  # of the frequencies
        plan = _Plan(reader, self.buckets, rows.slots, finds_copies)
        self.cells = rows.map(_read_documents, CELLS, plan).cache()

    def __enter__(self) -> "CachedBags":
        return self

    def __exit__(self, *_: object) -> None:
        self.cells.release()

    def sum_tallies(self) -> Tally:
        """Return the tally of all rows."""
        sums = dict.fromkeys(Tally._fields, 0)
        for cell in self._select(_TALLIES_BUCKET).collect()["cell"]:
            for name, value in table_from_bytes(cell.as_buffer()).to_pylist()[0].items():
                sums[name] += value
        sums["fingerprint"] %= _FINGERPRINT_RANGE
        return Tally(**sums)

    def select_bags(self) -> Dataset:
        """Return the cells that `load_bags` reads."""
        return self._select(_BAGS_BUCKET)

    def _select(self, bucket: int) -> Dataset:
        return self.cells.between("bucket", bucket, bucket + 1)


def load_bags(batches: Batches) -> Iterator[tuple[Bags, pa.Array]]:
    """Yield each cell's bags, with the hashes by which its near-copies are known."""
    for batch in batches:
        for cell in batch["cell"]:
            row = table_from_bytes(cell.as_buffer())
            words, text_hashes, *arrays = (column[0].values for column in row.columns)
            indptr, indices, data = (array.to_numpy() for array in arrays)
            shape = len(indptr) - 1, len(words)
            counts = sp.csr_matrix((data.astype(np.float32), indices, indptr), shape=shape)
            yield Bags(words, counts), text_hashes


def _read_documents(batches: Batches, plan: _Plan) -> Batches:
    sums = PartialSums(plan.buckets)
    for piece, _ in split_into_pieces(batches):
        if plan.finds_copies:
            with plan.reader.read(piece) as reading:
                bags = plan.reader.gather_bags(reading)
                text_hashes = hash_texts(reading.words)
                signatures = sign_texts(reading.words)
            yield from deal_signatures(text_hashes, signatures, plan.slots)
        else:
            bags = plan.reader.read_bags(piece)
            text_hashes = np.zeros(len(piece), np.int64)
        yield make_cell(_BAGS_BUCKET, _store_bags(bags, text_hashes))
        yield make_cell(_TALLIES_BUCKET, pa.Table.from_pylist([_tally(piece, bags)._asdict()]))
        yield from sums.add(bags.count_documents(), len(piece))
    yield from sums.flush()


def _tally(documents: pa.Array, bags: Bags) -> Tally:
    lengths = count_tokens(bags.counts)
    fingerprint = 0
    if pa.types.is_large_string(documents.type):
        fingerprint = int(hash_strings(documents.drop_null()).sum()) % _FINGERPRINT_RANGE
    filled = int(np.count_nonzero(lengths))
    usable = int(np.count_nonzero(lengths >= MIN_TOKENS))
    return Tally(len(documents), filled, usable, fingerprint)


def _store_bags(bags: Bags, text_hashes: np.ndarray) -> pa.Table:
    """Return a table of one row, with a list for each array."""
    counts = bags.counts
    arrays = {
        "words": bags.words,
        "texts": text_hashes,
        "indptr": counts.indptr,
        "indices": counts.indices,
        "data": counts.data.astype(np.min_scalar_type(int(counts.data.max(initial=0)))),
    }
    return pa.table(
        {name: pa.ListArray.from_arrays([0, len(array)], array) for name, array in arrays.items()}
    )
