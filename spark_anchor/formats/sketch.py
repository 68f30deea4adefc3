"""A sketch as a folder of JSON and Parquet. docs/development.md describes the files."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.seen_rows import SeenRows
from spark_anchor.errors import InputError
from spark_anchor.formats.parquet import decode_parquet, encode_parquet
from spark_anchor.formats.tokenizer import read_tokenizer, write_tokenizer
from spark_anchor.infer.columns import lists_as_rows, rows_as_lists
from spark_anchor.sketch.mergeable import Blocks, LoadedBody, MergeableSketch
from spark_anchor.sketch.sample import Sample
from spark_anchor.sketch.sums import Weighting
from spark_anchor.storage.files import Files
from spark_anchor.storage.folder import FolderFormat, Parts

SKETCH = FolderFormat(
    "sketch",
    version=2,
    entries=("words.parquet", "sample.parquet", "rows.parquet", "products", "middle"),
)


def write_sketch(sketch: MergeableSketch, files: Files, path: str, overwrite: bool) -> None:
    """Save a sketch."""
    body = sketch.body
    manifest = {
        "settings": sketch.settings,
        "summary": sketch.summary,
        "tokenizer": write_tokenizer(sketch.tokenizer),
        "weighting": vars(sketch.weighting),
        "fixed_vocabulary": sketch.is_fixed,
        "fingerprints": sketch.fingerprints,
        "sample_limit": str(body.sample.limit),  # Many JSON readers would round the number.
    }
    tables = {
        "words.parquet": lambda: body.words,
        "sample.parquet": lambda: _tabulate_sample(body.sample),
        "rows.parquet": sketch.seen.to_table,
    }
    for name in ("products", "middle"):
        for number, (_, block) in enumerate(body.read_blocks(name)):
            tables[f"{name}/part-{number:05}.parquet"] = partial(_tabulate_block, name, block)
    SKETCH.write(files, path, manifest, _ParquetParts(tables), overwrite)


def read_sketch(files: Files, path: str) -> MergeableSketch:
    """Return a sketch of any format. Its arrays stay in their files until they are asked for."""
    manifest, parts = SKETCH.read(files, path)
    try:
        seen = SeenRows()
        if manifest["format_version"] > 1:
            seen = SeenRows.from_table(decode_parquet(parts["rows.parquet"]))
        manifest["summary"].setdefault("near_duplicate_documents", 0)  # Earlier releases omit a 0.
        shape = manifest["summary"]["words"], manifest["settings"]["dimensions"]
        return MergeableSketch(
            settings=manifest["settings"],
            summary=manifest["summary"],
            tokenizer=read_tokenizer(manifest["tokenizer"]),
            weighting=Weighting(**manifest["weighting"]),
            is_fixed=manifest["fixed_vocabulary"],
            fingerprints=manifest["fingerprints"],
            seen=seen,
            body=_StoredBody(parts, shape, int(manifest["sample_limit"])),
        )
    except (LookupError, TypeError, AttributeError) as fault:
        raise InputError(
            f"{path}/sketch.json is damaged ({fault}). Restore the folder, or sketch again."
        ) from None


@dataclass(frozen=True)
class _StoredBody:
    """A `Body` that is read on each access, so that a merge holds no more than its result."""

    parts: Parts
    shape: tuple[int, int]
    sample_limit: int

    @property
    def words(self) -> pa.Table:
        return decode_parquet(self.parts["words.parquet"])

    @property
    def sample(self) -> Sample:
        table = decode_parquet(self.parts["sample.parquet"])
        words = table["words"].combine_chunks()
        arrays = table["counts"].combine_chunks().values, words.values, words.offsets
        counts = sp.csr_matrix(tuple(map(np.array, arrays)), shape=(len(table), self.shape[0]))
        keys = table["key"].to_numpy()
        return Sample(counts, keys, table["weight"].to_numpy(), self.sample_limit)

    def read_blocks(self, name: str) -> Blocks:
        start = 0
        for part in sorted(part for part in self.parts if part.startswith(f"{name}/")):
            block = lists_as_rows(decode_parquet(self.parts[part])[name])
            yield slice(start, start + len(block)), block
            start += len(block)

    def load(self) -> LoadedBody:
        products = np.zeros(self.shape, np.float32)
        middle = np.zeros((self.shape[1], self.shape[1]))
        for name, matrix in (("products", products), ("middle", middle)):
            for rows, block in self.read_blocks(name):
                matrix[rows] = block
        return LoadedBody(self.words, self.sample, products, middle)


@dataclass(frozen=True)
class _ParquetParts(Mapping[str, bytes]):
    """Encodes each part only as it is written."""

    tables: Mapping[str, Callable[[], pa.Table]]

    def __getitem__(self, name: str) -> bytes:
        return encode_parquet([self.tables[name]()])

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)


def _tabulate_block(name: str, block: np.ndarray) -> pa.Table:
    return pa.table({name: rows_as_lists(block)})


def _tabulate_sample(sample: Sample) -> pa.Table:
    counts = sample.counts
    offsets = pa.array(counts.indptr, pa.int32())
    return pa.table(
        {
            "key": sample.keys,
            "weight": sample.weights,
            "words": pa.ListArray.from_arrays(offsets, pa.array(counts.indices, pa.int32())),
            "counts": pa.ListArray.from_arrays(offsets, counts.data),
        }
    )
