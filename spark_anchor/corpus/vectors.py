"""Counts as a column: Spark's Vectors in their SQL form, or lists that hold every count."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.errors import InputError

MOST_UNNAMED_WORDS = 1 << 24
VECTOR = pa.struct(
    {
        "type": pa.int8(),
        "size": pa.int32(),
        "indices": pa.list_(pa.int32()),
        "values": pa.list_(pa.float64()),
    }
)


def is_vector(kind: pa.DataType) -> bool:
    """Say whether a column of this type holds Spark's Vectors."""
    return pa.types.is_struct(kind) and [f.name for f in kind] == [f.name for f in VECTOR]


def counts_to_vectors(counts: sp.csr_matrix) -> pa.StructArray:
    """Return a sparse Vector for each row. Values that are float32 stay so, and are not copied."""
    rows, width = counts.shape
    offsets = pa.array(counts.indptr, pa.int32())
    values = counts.data if counts.dtype == np.float32 else counts.data.astype(float, copy=False)
    fields = [
        pa.array(np.zeros(rows, np.int8)),
        pa.array(np.full(rows, width, np.int32)),
        pa.ListArray.from_arrays(offsets, pa.array(counts.indices, pa.int32())),
        pa.ListArray.from_arrays(offsets, pa.array(values)),
    ]
    return pa.StructArray.from_arrays(fields, [field.name for field in VECTOR])


def get_vector_sizes(vectors: pa.Array) -> pa.Array:
    """Return the size of each Vector, which a dense one does not record."""
    sizes, indices, values = _split_fields(vectors)
    return pc.if_else(indices.is_valid(), sizes, pc.list_value_length(values).cast(pa.int32()))


def vectors_to_counts(
    vectors: pa.Array, width: int, first_row: int = 0, where: str = ""
) -> sp.csr_matrix:
    """Return checked counts, with an empty row for a null Vector.

    An error names a row by its number from `first_row`, followed by the words in `where`.
    """
    size = get_vector_sizes(vectors).fill_null(width).to_numpy()
    if len(wrong := np.flatnonzero(size != width)):
        raise InputError(
            f"Counts of {width:,} words are needed, but row {first_row + wrong[0]}{where} is a "
            f"Vector of size {size[wrong[0]]:,}. Count all documents with the model's vocabulary, "
            "as with one CountVectorizerModel."
        )
    _, indices, values = _split_fields(vectors)
    entries = pc.list_value_length(values).fill_null(0).to_numpy()
    has_indices = indices.is_valid().to_numpy(zero_copy_only=False)
    indptr = np.r_[0, np.cumsum(entries)]
    columns = pc.list_flatten(indices).to_numpy()
    if not has_indices.all():
        stored = columns
        columns = np.arange(indptr[-1]) - np.repeat(indptr[:-1], entries)
        columns[np.repeat(has_indices, entries)] = stored
    data = pc.list_flatten(values).to_numpy(zero_copy_only=False)
    is_count = np.isfinite(data) & (data >= 0) & (data == np.floor(data))
    if len(wrong := np.flatnonzero(~is_count | (columns < 0) | (columns >= width))):
        row = np.searchsorted(indptr, wrong[0], side="right") - 1
        raise InputError(
            f"Counts are needed, but row {first_row + row}{where} has {data[wrong[0]]:g} for "
            f"word {columns[wrong[0]]} of {width:,}. Give whole numbers of at least 0, as from "
            "CountVectorizer; tf-idf and other weights will not do."
        )
    arrays = data.astype(np.float32), columns.astype(np.int32), indptr
    counts = sp.csr_matrix(arrays, shape=(len(vectors), width))
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts


def _split_fields(vectors: pa.Array) -> list[pa.Array]:
    """Return the sizes, indices and values. A plain list has only values."""
    if pa.types.is_struct(vectors.type):
        return vectors.flatten()[1:]
    return [*(pa.nulls(len(vectors), VECTOR[name].type) for name in ("size", "indices")), vectors]


def check_width(size: int, is_named: bool) -> None:
    """Refuse so many columns that their numbers could not serve as their names."""
    if size > MOST_UNNAMED_WORDS and not is_named:
        raise InputError(
            f"The counts have {size:,} columns, over the limit of {MOST_UNNAMED_WORDS:,}. "
            "Number the words without gaps, or hash them into fewer columns."
        )


def check_vocabulary(vocabulary: Iterable[str] | None, size: int) -> list[str]:
    """Return the names of `size` columns. Without any, a word is its index as text."""
    if vocabulary is None:
        check_width(size, False)
        return list(map(str, range(size)))
    if isinstance(vocabulary, Mapping):  # scikit-learn's vocabulary_ and gensim's token2id
        if all(isinstance(word, str) for word in vocabulary):
            vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
        else:
            vocabulary = [vocabulary[index] for index in sorted(vocabulary)]
    words = list(vocabulary) if isinstance(vocabulary, Iterable) else [None]
    if isinstance(vocabulary, str) or not all(isinstance(word, str) for word in words):
        raise InputError("The vocabulary must be a list of strings, one for each column.")
    if len(words) != size:
        raise InputError(
            f"The vocabulary has {len(words):,} words, but there are {size:,} columns. "
            "Give the vocabulary that the numbers were made with."
        )
    if len(set(words)) < size:
        repeated = Counter(words).most_common(1)[0][0]
        raise InputError(f"The vocabulary holds {repeated!r} more than once. Name each word once.")
    return [str(word) for word in words]
