"""Documents: a dataset, and its column of text, token lists or counts."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.vectors import (
    checked_vocabulary,
    counts_to_vectors,
    is_vector,
    vectors_to_counts,
)
from spark_anchor.dataset.base import ORIGIN, Batches, Dataset, Path
from spark_anchor.dataset.local import LocalDataset
from spark_anchor.errors import InputError
from spark_anchor.text.bags import SLICE_BYTES

Piece: TypeAlias = pa.Array | sp.csr_matrix  # a few documents: strings, token lists or counts

_EXPECTED = (
    "Give a list of strings, a list of token lists, or a documents x words matrix of counts."
)
_PLAIN = {"text": pa.large_string(), "tokens": pa.large_list(pa.large_string())}


@dataclass(frozen=True)
class Documents:
    rows: Dataset
    column: str
    vocabulary: list[str] | None = None  # names the counts, or else is all to count in text
    id_column: str | None = None
    width: int | None = None  # how many words a bag-of-words file numbers

    def __post_init__(self) -> None:
        if self.kind is None:
            raise InputError(
                f"Column {self.column!r} is of type {self.rows.schema.field(self.column).type}. "
                "Choose a column of text (string), tokens (array<string>) or counts (Vector)."
            )

    @property
    def kind(self) -> str | None:
        return kind_of(self.rows.schema.field(self.column).type)

    def for_pass(self, **carried: Path) -> Dataset:
        """On all cores: the column as "document", and the `carried` ones as text."""
        return self.rows.select({"document": self.column, **carried}, carried).spread()

    def names_for(self, words: list[str]) -> list[str] | None:
        """What the counts' columns stand for. None if they are these words, in their order."""
        if self.kind != "counts" or self.vocabulary == words:
            return None
        if self.vocabulary is not None or self.width is None or self.width == len(words):
            return self.vocabulary
        if self.width > len(words) and words[-1] != str(len(words) - 1):
            raise InputError(
                f"The input numbers {self.width:,} words, and the model has {len(words):,}. "
                "Give the input's words with --vocabulary, to match them by name."
            )
        return words[: self.width] + [str(index) for index in range(len(words), self.width)]


def kind_of(kind: pa.DataType) -> str | None:
    """ "text", "tokens" or "counts", if a column of this type can hold documents."""

    def is_text(kind: pa.DataType) -> bool:
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        return str(kind) in ("string", "large_string", "string_view", "null")

    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        # MLlib's LDA takes lists of numbers for dense Vectors.
        is_counts = pa.types.is_floating(kind.value_type)
        return "tokens" if is_text(kind.value_type) else "counts" if is_counts else None
    if is_vector(kind):
        return "counts"
    return "text" if is_text(kind) else None


def as_documents(documents: Any, vocabulary: Iterable[str] | None = None) -> Documents:
    """From what a Python caller passes."""
    if not isinstance(documents, Documents):
        documents = Documents(LocalDataset.of(pa.table({"text": as_column(documents)})), "text")
    if vocabulary is None:
        return documents
    vocabulary = vocabulary if hasattr(vocabulary, "__len__") else list(vocabulary)
    return replace(documents, vocabulary=checked_vocabulary(vocabulary, len(vocabulary)))  # type: ignore[arg-type]


def as_column(documents: Any) -> pa.Array | pa.ChunkedArray:
    if sp.issparse(documents) or (
        isinstance(documents, np.ndarray) and documents.ndim == 2 and documents.dtype.kind in "biuf"
    ):
        return counts_to_vectors(sp.csr_matrix(documents))
    if isinstance(documents, str | bytes):
        raise InputError("Documents come as a list. For a single one, pass [text].")
    if (
        isinstance(documents, Mapping)
        or hasattr(documents, "columns")
        or not isinstance(documents, Iterable)
    ):
        raise InputError(
            f"Cannot read documents from a {type(documents).__name__}. {_EXPECTED} "
            "From a table, pass one column; for a Spark DataFrame, use AnchorLDA."
        )
    if not isinstance(documents, pa.Array | pa.ChunkedArray):
        items = list(documents)
        try:
            documents = pa.array(items, from_pandas=True)
        except (pa.ArrowException, UnicodeError, OverflowError):
            documents = None
        if documents is None or documents.type == pa.binary():
            documents = _mended(items)
    _required_kind(documents)
    return documents


def _mended(items: list[Any]) -> pa.Array:
    """As the readers do: a number among texts is text, and half of an emoji becomes U+FFFD."""

    def is_list(item: Any) -> bool:
        return isinstance(item, list | tuple | np.ndarray)

    def mended(item: Any, row: int, depth: int) -> Any:
        if depth and is_list(item):
            return [mended(token, row, 0) for token in item]
        if not isinstance(item, Iterable) and pd.isna(item):
            return None
        if depth or not isinstance(item, str | Number):
            raise InputError(
                f"Row {row} of the documents holds the {type(item).__name__} {item!r:.40}, which "
                f"is unlike the rest or no text. {_EXPECTED}"
            )
        return str(item).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    import pandas as pd

    are_tokens = sum(map(is_list, items)) > sum(isinstance(item, str) for item in items)
    return pa.array([mended(item, row, are_tokens) for row, item in enumerate(items)])


def pieces(
    batches: Batches, width: int = 0, most_rows: int = 1 << 30
) -> Iterator[tuple[Piece, pa.RecordBatch]]:
    """Each run of "document" that is small enough to work on, with its rows.

    Counts must be of `width` words.
    """
    origin, done = ORIGIN.get(), 0
    for batch in batches:
        if origin is not ORIGIN.get():  # the task has come to another partition
            origin, done = ORIGIN.get(), 0
        for rows in _halves(batch, most_rows):
            documents = rows["document"]
            if (kind := _required_kind(documents)) == "counts":
                yield vectors_to_counts(documents, width, origin[0] + done, origin[1]), rows
            else:
                yield documents.cast(_PLAIN[kind]), rows
            done += len(rows)


def _halves(batch: pa.RecordBatch, most_rows: int) -> Iterator[pa.RecordBatch]:
    if len(batch) <= 1 or (len(batch) <= most_rows and batch.nbytes <= SLICE_BYTES):
        yield batch
    else:
        yield from _halves(batch[: len(batch) // 2], most_rows)
        yield from _halves(batch[len(batch) // 2 :], most_rows)


def _required_kind(documents: pa.Array) -> str:
    if kind := kind_of(documents.type):
        return kind
    raise InputError(f"The documents are of type {documents.type}. {_EXPECTED}")
