"""Bring the rows that a fit learns from to the driver: tagged, embedded, and a random few.

A first pass counts the tags and the embeddings. A second keeps the rows whose hash is low, with a
limit for each kind, so the result is bounded and does not depend on partitioning.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.census import Census
from spark_anchor.corpus.documents import Documents, Piece, is_matrix, split_into_pieces
from spark_anchor.corpus.hashing import draw_bits, make_uniform
from spark_anchor.corpus.seen_rows import hash_rows
from spark_anchor.corpus.vectors import VECTOR, counts_to_vectors
from spark_anchor.dataset.base import Batches, Dataset, Path
from spark_anchor.errors import InputError
from spark_anchor.train.teaching.embeddings import EMBEDDING, mark_embedded, read_embeddings
from spark_anchor.train.teaching.tags import TagTally
from spark_anchor.tuning import teaching as tuning

_DOCUMENT_TYPES = {"text": pa.binary(), "tokens": pa.list_(pa.string()), "counts": VECTOR}


@dataclass
class Supplied:
    """What the user has supplied beside the documents."""

    tags: TagTally = field(default_factory=TagTally)
    embedded: int = 0  # rows

    def merge(self, other: "Supplied") -> None:
        """Add the other's rows."""
        self.tags.merge(other.tags)
        self.embedded += other.embedded


class Quota(NamedTuple):
    """The share of each kind of row that is kept."""

    random: float
    embedded: float
    tagged: dict[str, float]  # by tag
    categories: dict[str, str]  # each tag's


def count_supplied(documents: Documents) -> Supplied:
    """Count the tags and the embeddings. Refuses a column that was named and has none."""
    columns = _find_columns(documents)
    if not columns:
        return Supplied()
    rows = documents.rows.select(columns, as_text={"category"} & set(columns))
    supplied = rows.merge(_count_partition, None, Supplied())
    if documents.category_column and not supplied.tags.rows:
        raise InputError("No row has a category. Tag some rows, or leave the categories out.")
    if documents.embedding_column and supplied.embedded < tuning.FEWEST_EMBEDDED:
        raise InputError(
            f"Only {supplied.embedded} rows have an embedding. Give at least "
            f"{tuning.FEWEST_EMBEDDED}, and if you can a few thousand."
        )
    return supplied


def plan_quota(
    supplied: Supplied, categories: dict[str, str], census: Census, embedded_rows: int | None
) -> Quota:
    """Return shares that keep a bounded sample. A small category keeps all of its rows."""
    length = min(census.tokens / census.documents, tuning.SAMPLED_CHARACTERS / 10)
    room = min(tuning.SAMPLE_ROWS, tuning.SAMPLE_TOKENS / length)
    random = max(room, embedded_rows or 0) / (census.documents + census.near_duplicates)
    embedded = (embedded_rows or room / 3) / max(supplied.embedded, 1)
    return Quota(random, embedded, share_out_tags(supplied.tags, categories, room / 3), categories)


def share_out_tags(tags: TagTally, categories: dict[str, str], room: float) -> dict[str, float]:
    """Return the share to keep of each tag's rows, so that about `room` rows are kept in all."""
    sizes: Counter[str] = Counter()
    for tag, count in tags.rows.items():
        sizes[categories[tag]] += count
    limit = np.inf
    for done, size in enumerate(sorted(sizes.values())):
        if size * (len(sizes) - done) > room:
            limit = max(room / (len(sizes) - done), 2 * tuning.FEWEST_TAGS)
            break
        room -= size
    return {tag: min(1, limit / sizes[name]) for tag, name in categories.items()}


def gather_rows(documents: Documents, quota: Quota, width: int, seed: int) -> pa.Table:
    """Return the distinct rows of a quota, in a random order. Counts must be of `width` words.

    The columns are `document`, `category`, `embedding`, and `is_random`, which marks the rows that
    would be there with no tag or embedding. Text comes as binaries.
    """
    assert documents.kind is not None
    schema = pa.schema(
        {
            "rank": pa.float64(),
            "document": _DOCUMENT_TYPES[documents.kind],
            "category": pa.string(),
            "embedding": EMBEDDING,
        }
    )
    rows = _select_rows(documents).map(_keep_rows, schema, _Filter(quota, width, seed, schema))
    table = rows.collect().cast(schema)
    # Of the copies of a text, one stays for each of their categories, or else one.
    table = table.append_column("lacks_embedding", table["embedding"].is_null())
    table = table.sort_by([(name, "ascending") for name in ("rank", "category", "lacks_embedding")])
    ranks = table["rank"].to_numpy()
    tags = table["category"].combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
    is_other_tag = (np.diff(tags, prepend=-1) != 0) & (tags >= 0)
    table = table.append_column("is_random", pa.array(ranks < quota.random))
    table = table.filter((np.diff(ranks, prepend=-1) != 0) | is_other_tag)
    return table.drop_columns(["rank", "lacks_embedding"])


class _Filter(NamedTuple):
    quota: Quota
    width: int
    seed: int
    schema: pa.Schema


def _find_columns(documents: Documents) -> dict[str, Path]:
    columns = {}
    if documents.category_column:
        columns["category"], kind = documents.rows.find(documents.category_column, "--category-col")
        if pa.types.is_nested(kind):
            raise InputError(f"The categories are of type {kind}. Give one tag for a row at most.")
    if documents.embedding_column:
        columns["embedding"], _ = documents.rows.find(documents.embedding_column, "--embedding-col")
    return columns


def _select_rows(documents: Documents) -> Dataset:
    columns = {"document": (documents.column,), **_find_columns(documents)}
    return documents.rows.select(columns, as_text={"category"} & set(columns)).spread()


def _count_partition(batches: Batches, _: None) -> Supplied:
    supplied = Supplied()
    for batch in batches:
        if "category" in batch.schema.names:
            supplied.tags.add(batch["category"])
        if "embedding" in batch.schema.names:
            supplied.embedded += int(mark_embedded(batch["embedding"]).sum())
    return supplied


def _keep_rows(batches: Batches, plan: _Filter) -> Batches:
    quota = plan.quota
    word_keys = draw_bits(np.zeros(1, np.uint64), np.arange(plan.width))
    tags = pa.array(list(quota.tagged), pa.large_string())
    shares = np.array([*quota.tagged.values(), -1])
    names = pa.array([*map(quota.categories.get, quota.tagged), None], pa.string())
    sent: set[tuple[float, int, bool]] = set()  # A text may have a million copies.
    for piece, rows in split_into_pieces(batches, plan.width):
        hashes = hash_rows(piece, word_keys)
        ranks = make_uniform(draw_bits(hashes.view(np.uint64), np.array([plan.seed])))
        numbers = np.full(len(rows), len(tags))
        if "category" in rows.schema.names:
            found = pc.index_in(rows["category"].cast(pa.large_string()), tags)
            numbers = np.where(ranks < shares[found.fill_null(-1)], found.fill_null(-1), len(tags))
        is_embedded = np.zeros(len(rows), bool)
        if "embedding" in rows.schema.names:
            is_embedded = mark_embedded(rows["embedding"]) & (ranks < quota.embedded)

        is_wanted = (ranks < quota.random) | (numbers < len(tags)) | is_embedded
        kept = []
        for row in np.flatnonzero(is_wanted & (hashes >= 0)).tolist():
            if (mark := (ranks[row], numbers[row], is_embedded[row])) not in sent:
                sent.add(mark)
                kept.append(row)
        if not kept:
            continue
        embeddings = pa.nulls(len(kept), EMBEDDING)
        if is_embedded.any():
            places = pa.array(kept, mask=~is_embedded[kept])
            embeddings = read_embeddings(rows["embedding"].take(places))
        columns = [ranks[kept], _shorten(piece, kept), names.take(numbers[kept]), embeddings]
        yield pa.record_batch(columns, plan.schema.names).cast(plan.schema)


def _shorten(piece: Piece, rows: list[int]) -> pa.Array:
    if is_matrix(piece):
        return counts_to_vectors(piece[rows])
    if pa.types.is_large_list(piece.type):
        return pc.list_slice(piece.take(rows), 0, tuning.SAMPLED_CHARACTERS // 10)
    return pc.binary_slice(piece.take(rows).cast(pa.large_binary()), 0, tuning.SAMPLED_CHARACTERS)
