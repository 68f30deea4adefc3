"""A sketch as sketch.json and Parquet files. docs/development.md describes them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp

from spark_anchor.corpus.seen_rows import SeenRows
from spark_anchor.errors import InputError
from spark_anchor.infer.columns import lists_as_rows, rows_as_lists
from spark_anchor.learn.sample import Sample
from spark_anchor.learn.sketch import Weighting
from spark_anchor.runtime.threads import chunks
from spark_anchor.storage.files import Files
from spark_anchor.storage.folder import FolderFormat
from spark_anchor.text.tokenizer import Tokenizer

SKETCH = FolderFormat(
    "sketch",
    version=2,
    entries=("words.parquet", "sample.parquet", "rows.parquet", "products", "middle"),
)
SUMS = "squares", "singles", "row_sums", "df", "tokens"  # those of learn.sketch, and one more
PART_BYTES = 32 << 20
Blocks = Iterator[tuple[slice, np.ndarray]]


@dataclass(frozen=True)
class Body:
    """A sketch's arrays, in memory."""

    words: pa.Table  # `word`, and SUMS
    sample: Sample
    products: np.ndarray  # (words, S) float32
    middle: np.ndarray  # (S, S) float64, which also covers words that a merge has dropped

    def blocks(self, name: str) -> Blocks:
        """The rows of `products` or `middle`, a part at a time."""
        matrix = getattr(self, name)
        step = max(1, PART_BYTES // matrix[0].nbytes)
        return ((rows, matrix[rows]) for rows in chunks(len(matrix), step))

    def loaded(self) -> "Body":
        return self


@dataclass(frozen=True)
class StoredBody:
    """The same arrays, read on each access, so that a merge holds no more than its result."""

    parts: Mapping[str, bytes]
    shape: tuple[int, int]
    sample_limit: int

    @property
    def words(self) -> pa.Table:
        return self._table("words.parquet")

    @property
    def sample(self) -> Sample:
        table = self._table("sample.parquet")
        words, counts = (table[name].combine_chunks() for name in ("words", "counts"))
        arrays = [np.array(array) for array in (counts.values, words.values, words.offsets)]
        matrix = sp.csr_matrix(tuple(arrays), shape=(len(table), self.shape[0]))
        return Sample(
            matrix, table["key"].to_numpy(), table["weight"].to_numpy(), self.sample_limit
        )

    def blocks(self, name: str) -> Blocks:
        start = 0
        for part in sorted(part for part in self.parts if part.startswith(f"{name}/")):
            block = lists_as_rows(self._table(part)[name])
            yield slice(start, start + len(block)), block
            start += len(block)

    def loaded(self) -> Body:
        matrices: dict[str, np.ndarray] = {
            "products": np.zeros(self.shape, np.float32),
            "middle": np.zeros((self.shape[1],) * 2),
        }
        for name, matrix in matrices.items():
            for rows, block in self.blocks(name):
                matrix[rows] = block
        return Body(self.words, self.sample, **matrices)

    def _table(self, part: str) -> pa.Table:
        return pq.read_table(pa.BufferReader(self.parts[part]))


def write_sketch(sketch: Any, files: Files, path: str, overwrite: bool) -> None:
    body = sketch._body
    content = {
        "settings": sketch.settings,
        "summary": sketch.summary,
        "tokenizer": sketch._tokenizer.to_json(),
        "weighting": vars(sketch._weighting),
        "fixed_vocabulary": sketch._fixed_vocabulary,
        "fingerprints": sketch._fingerprints,
        "sample_limit": str(body.sample.limit),  # many JSON readers would round the number
    }
    tables = {"words.parquet": lambda: body.words, "sample.parquet": lambda: _rows(body.sample)}
    tables["rows.parquet"] = sketch._seen.to_table
    for name in ("products", "middle"):
        for number, (_, block) in enumerate(body.blocks(name)):
            tables[f"{name}/part-{number:05}.parquet"] = partial(_block_table, name, block)
    SKETCH.write(files, path, content, _ParquetParts(tables), overwrite)


def read_sketch(files: Files, path: str) -> dict[str, Any]:
    """Return CorpusSketch's fields. Its arrays stay in their files until they are asked for."""
    manifest, parts = SKETCH.read(files, path)
    try:
        shape = manifest["summary"]["words"], manifest["settings"]["dimensions"]
        seen = SeenRows()
        if manifest["format_version"] > 1:
            seen = SeenRows.from_table(pq.read_table(pa.BufferReader(parts["rows.parquet"])))
        return {
            "_seen": seen,
            "settings": manifest["settings"],
            "summary": manifest["summary"],
            "_tokenizer": Tokenizer.from_json(manifest["tokenizer"]),
            "_weighting": Weighting(**manifest["weighting"]),
            "_fixed_vocabulary": manifest["fixed_vocabulary"],
            "_fingerprints": manifest["fingerprints"],
            "_body": StoredBody(parts, shape, int(manifest["sample_limit"])),
        }
    except (LookupError, TypeError) as fault:
        raise InputError(
            f"{path}/sketch.json is damaged ({fault}). Restore the folder, or sketch again."
        ) from None


@dataclass(frozen=True)
class _ParquetParts(Mapping[str, bytes]):
    """Encodes each part only as it is written."""

    tables: Mapping[str, Callable[[], pa.Table]]

    def __getitem__(self, name: str) -> bytes:
        sink = pa.BufferOutputStream()
        table = self.tables[name]()
        pq.write_table(
            table, sink, use_dictionary=False, write_statistics=False, compression="zstd"
        )
        return sink.getvalue().to_pybytes()

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)


def _block_table(name: str, block: np.ndarray) -> pa.Table:
    return pa.table({name: rows_as_lists(block)})


def _rows(sample: Sample) -> pa.Table:
    counts, offsets = sample.counts, pa.array(sample.counts.indptr, pa.int32())
    return pa.table(
        {
            "key": sample.keys,
            "weight": sample.weights,
            "words": pa.ListArray.from_arrays(offsets, pa.array(counts.indices, pa.int32())),
            "counts": pa.ListArray.from_arrays(offsets, counts.data),
        }
    )
