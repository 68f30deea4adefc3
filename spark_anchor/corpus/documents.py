"""Turn what callers pass as documents into Arrow arrays or a checked count matrix."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.errors import InputError

_EXPECTED = (
    "Give a list of strings, a list of token lists, or a documents x words matrix of counts."
)


def as_documents(documents: Any) -> pa.Array | sp.csr_matrix:
    """Return an array of strings or of token lists, or counts."""
    if sp.issparse(documents) or (
        isinstance(documents, np.ndarray) and documents.ndim == 2 and documents.dtype.kind in "biuf"
    ):
        return checked_counts(documents)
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
        try:
            documents = pa.array(list(documents), from_pandas=True)
        except (pa.ArrowException, UnicodeError) as error:
            raise InputError(f"Cannot read the documents ({error}). {_EXPECTED}") from None
    documents = documents.cast(_plain_type(documents.type))
    return documents.combine_chunks() if isinstance(documents, pa.ChunkedArray) else documents


def _plain_type(kind: pa.DataType) -> pa.DataType:
    def is_text(kind: pa.DataType) -> bool:
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        return str(kind) in ("string", "large_string", "string_view", "null")

    if is_text(kind):
        return pa.large_string()
    if (pa.types.is_list(kind) or pa.types.is_large_list(kind)) and is_text(kind.value_type):
        return pa.large_list(pa.large_string())
    raise InputError(f"The documents are of type {kind}. {_EXPECTED}")


def checked_counts(matrix: Any, first_row: int = 0, where: str = "") -> sp.csr_matrix:
    """Return a float32 copy with sorted indices and no stored zero, if all values are counts."""
    counts = sp.csr_matrix(matrix, copy=True)
    values = counts.data if counts.dtype.kind == "f" else counts.data.astype(np.float64)
    wrong = np.flatnonzero(~(np.isfinite(values) & (values >= 0) & (values == np.floor(values))))
    if len(wrong):
        row = np.searchsorted(counts.indptr, wrong[0], side="right") - 1
        raise InputError(
            f"Counts are needed, but row {first_row + row}{where} has {values[wrong[0]]:g} for "
            f"word {counts.indices[wrong[0]]}. Give whole numbers of at least 0, as from "
            "CountVectorizer; tf-idf and other weights will not do."
        )
    arrays = values.astype(np.float32, copy=False), counts.indices, counts.indptr
    counts = sp.csr_matrix(arrays, shape=counts.shape)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts


def checked_vocabulary(vocabulary: Iterable[str] | None, size: int) -> list[str]:
    """The names of `size` columns. Without any, a word is its index as text."""
    if vocabulary is None:
        return [str(index) for index in range(size)]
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
