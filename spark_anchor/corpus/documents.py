"""Documents: a dataset, and its column of text, token lists or counts."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from numbers import Number
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.vectors import (
    check_vocabulary,
    counts_to_vectors,
    is_vector,
    vectors_to_counts,
)
from spark_anchor.dataset.base import ORIGIN, Batches, Dataset, Path
from spark_anchor.dataset.local import LocalDataset
from spark_anchor.errors import InputError

Piece: TypeAlias = pa.Array | sp.csr_matrix  # a few documents: strings, token lists or counts

PIECE_BYTES = 32 << 20  # So much text is read at once, which bounds the memory.
_EXPECTED = (
    "Give a list of strings, a list of token lists, or a documents x words matrix of counts."
)
_PLAIN_TYPES = {"text": pa.large_string(), "tokens": pa.large_list(pa.large_string())}


@dataclass(frozen=True)
class Documents:
    """A dataset, and which of its columns holds the documents."""

    rows: Dataset
    column: str
    vocabulary: list[str] | None = None  # It names the counts, or else is all to count in text.
    id_column: str | None = None
    width: int | None = None  # how many words a bag-of-words file numbers
    category_column: str | None = None  # It has the user's tag for some rows.
    embedding_column: str | None = None  # It has an embedding for some rows.
    date_column: str | None = None  # An update forgets by its dates.

    def __post_init__(self) -> None:
        if self.kind is None:
            raise InputError(
                f"Column {self.column!r} is of type {self.rows.schema.field(self.column).type}. "
                "Choose a column of text (string), tokens (array<string>) or counts (Vector)."
            )

    @property
    def kind(self) -> str | None:
        """The documents are "text", "tokens" or "counts"."""
        return classify_column(self.rows.schema.field(self.column).type)

    @property
    def is_annotated(self) -> bool:
        """Whether tags or embeddings come with the documents."""
        return bool(self.category_column or self.embedding_column)

    def prepare_for_pass(self, **carried: Path) -> Dataset:
        """Return rows for all cores, with the column as "document" and the `carried` as text."""
        return self.rows.select({"document": self.column, **carried}, carried).spread()

    def name_columns(self, words: list[str]) -> list[str] | None:
        """Return what the counts' columns stand for, or None if they are these words in order."""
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


# What a Python caller may pass as documents.
DocumentsLike: TypeAlias = Iterable[object] | sp.spmatrix | Documents


def classify_column(kind: pa.DataType) -> str | None:
    """Return "text", "tokens" or "counts", if a column of this type can hold documents."""
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        if pa.types.is_floating(kind.value_type):  # MLlib's LDA takes these for dense Vectors.
            return "counts"
        return "tokens" if _is_text(kind.value_type) else None
    if is_vector(kind):
        return "counts"
    return "text" if _is_text(kind) else None


def is_matrix(documents: object) -> bool:
    """Say whether documents are a SciPy matrix of counts."""
    return sp.issparse(documents)


def as_documents(documents: DocumentsLike, vocabulary: Iterable[str] | None = None) -> Documents:
    """Check what a Python caller passes, and return it as `Documents`."""
    if not isinstance(documents, Documents):
        documents = Documents(LocalDataset.of(pa.table({"text": as_column(documents)})), "text")
    if vocabulary is None:
        return documents
    words = vocabulary if isinstance(vocabulary, Sized) else list(vocabulary)
    return replace(documents, vocabulary=check_vocabulary(words, len(words)))


def as_column(documents: DocumentsLike) -> pa.Array | pa.ChunkedArray:
    """Check what a Python caller passes, and return it as an Arrow column."""
    if is_matrix(documents) or _is_array_of_counts(documents):
        return counts_to_vectors(sp.csr_matrix(documents))
    if isinstance(documents, str | bytes):
        raise InputError("Documents come as a list. For a single one, pass [text].")
    is_table = isinstance(documents, Mapping) or hasattr(documents, "columns")
    if is_table or not isinstance(documents, Iterable):
        raise InputError(
            f"Cannot read documents from a {type(documents).__name__}. {_EXPECTED} "
            "From a table, pass one column; for a Spark DataFrame, use AnchorLDA."
        )
    column: pa.Array | pa.ChunkedArray | None = documents
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        items = list(documents)
        try:
            column = pa.array(items, from_pandas=True)
        except (pa.ArrowException, UnicodeError, OverflowError):
            column = None
        if column is None or column.type == pa.binary():
            column = _mend_items(items)
    _require_kind(column)
    return column


def split_into_pieces(
    batches: Batches, width: int = 0, most_rows: int = 1 << 30
) -> Iterator[tuple[Piece, pa.RecordBatch]]:
    """Yield each run of the column "document" that is small enough to work on, with its rows.

    Counts must be of `width` words.
    """
    origin = ORIGIN.get()
    done = 0
    for batch in batches:
        if origin is not ORIGIN.get():  # The task has come to another partition.
            origin = ORIGIN.get()
            done = 0
        first_row, where = origin
        for rows in _halve(batch, most_rows):
            documents = rows["document"]
            kind = _require_kind(documents)
            if kind == "counts":
                yield vectors_to_counts(documents, width, first_row + done, where), rows
            else:
                yield documents.cast(_PLAIN_TYPES[kind]), rows
            done += len(rows)


def _is_array_of_counts(given: object) -> bool:
    return isinstance(given, np.ndarray) and given.ndim == 2 and given.dtype.kind in "biuf"


def _is_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    return str(kind) in ("string", "large_string", "string_view", "null")


def _mend_items(items: list[object]) -> pa.Array:
    """Do as the readers do: a number among texts is text, and half an emoji becomes U+FFFD."""
    lists = sum(isinstance(item, list | tuple | np.ndarray) for item in items)
    are_tokens = lists > sum(isinstance(item, str) for item in items)
    return pa.array([_mend_item(item, row, are_tokens) for row, item in enumerate(items)])


def _mend_item(item: object, row: int, expects_list: bool) -> object:
    import pandas as pd

    if expects_list and isinstance(item, list | tuple | np.ndarray):
        return [_mend_item(token, row, expects_list=False) for token in item]
    if not isinstance(item, Iterable) and pd.isna(item):
        return None
    if expects_list or not isinstance(item, str | Number):
        raise InputError(
            f"Row {row} of the documents holds the {type(item).__name__} {item!r:.40}, which "
            f"is unlike the rest or no text. {_EXPECTED}"
        )
    return str(item).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _halve(batch: pa.RecordBatch, most_rows: int) -> Iterator[pa.RecordBatch]:
    if len(batch) <= 1 or (len(batch) <= most_rows and batch.nbytes <= PIECE_BYTES):
        yield batch
    else:
        yield from _halve(batch[: len(batch) // 2], most_rows)
        yield from _halve(batch[len(batch) // 2 :], most_rows)


def _require_kind(documents: pa.Array) -> str:
    if kind := classify_column(documents.type):
        return kind
    raise InputError(f"The documents are of type {documents.type}. {_EXPECTED}")
