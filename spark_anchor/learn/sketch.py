"""The sketch of word co-occurrence: sums over documents, normalised only when used.

With n_d a document's counts, N_d its length and w_d its weight:

    products  Z = sum_d w_d n_d (n_d^T P)        V x S
    squares   g = sum_d w_d n_d^2                the diagonal, so that QP = Z - diag(g) P
    singles       sum_d w_d n_d                  the part of g that pairs a token with itself
    row_sums  r = sum_d w_d n_d (N_d - n_d)      of the unprojected Q, whose diagonal is zero
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from spark_anchor.compiled import kernel
from spark_anchor.learn.corpus import Corpus, lengths_of
from spark_anchor.learn.projection import Projection
from spark_anchor.learn.sketch_kernel import BLOCK_DOCUMENTS, PANEL, add_products
from spark_anchor.learn.threads import chunks

# A task hands over its float32 accumulator after about this many additions to a cell.
_MAX_ADDITIONS = 4096


@dataclass(frozen=True)
class Weighting:
    """How much a document counts. Both kinds need N_d >= 2."""

    kind: str  # "pairs", the paper's: all documents alike. "tokens": in proportion to length
    cap: int | None = None  # a longer document counts as if it had this many tokens

    def shrinkage(self, lengths: np.ndarray) -> np.ndarray:
        return np.minimum(1, (self.cap or np.inf) / lengths)

    def __call__(self, lengths: np.ndarray) -> np.ndarray:
        if self.kind == "pairs":
            return 2 / (lengths * (lengths - 1))
        return self.shrinkage(lengths) / (lengths - 1)


@dataclass
class Sketch:
    projection: Projection
    weighting: Weighting
    keys: np.ndarray  # (V,) the words' hashes, which give P
    products: np.ndarray  # (V, S) float32
    sums: np.ndarray  # (V, 4) float64: g, singles, r, document frequency

    @property
    def squares(self) -> np.ndarray:
        return self.sums[:, 0]

    @property
    def singles(self) -> np.ndarray:
        return self.sums[:, 1]

    @property
    def row_sums(self) -> np.ndarray:
        return self.sums[:, 2]

    @property
    def frequencies(self) -> np.ndarray:
        return self.sums[:, 3]

    @cached_property
    def pattern(self) -> Any:
        return self.projection.pattern(self.keys)

    def projected_rows(self, words: slice | np.ndarray) -> np.ndarray:
        """Rows of QP, in float64."""
        diagonal = sp.diags(self.squares[words] * self.projection.scale) @ self.pattern[words, :]
        return np.asarray(self.products[words].astype(np.float64) - diagonal)


def sketch_corpus(
    corpus: Corpus,
    keys: np.ndarray,
    projection: Projection,
    weighting: Weighting,
    task_bytes: int,
    part: tuple[float, float] = (0, 1),
) -> Sketch:
    """One pass over the counts, or one for each band of columns that fits in `task_bytes`."""
    shape = len(keys), projection.dimensions
    sketch = Sketch(
        projection, weighting, keys, np.zeros(shape, np.float32), np.zeros((len(keys), 4))
    )
    copies = 2 if projection.kind == "gaussian" else 1  # a task also holds its band of P
    for band in column_bands(*shape, task_bytes // copies):
        totals = {"products": sketch.products[:, band]}
        if band.start == 0:
            totals["sums"] = sketch.sums
        shared = sketch.pattern, projection.scale, weighting, band
        corpus.add_up(_sketch_partition, shared, totals, part)
    return sketch


def column_bands(words: int, dimensions: int, task_bytes: int) -> list[slice]:
    width = max(1, task_bytes // (4 * words))
    if PANEL < width < dimensions:
        width -= width % PANEL
    return chunks(dimensions, width)


def _sketch_partition(
    batches: Iterable[sp.csr_matrix], shared: tuple[Any, float, Weighting, slice]
) -> Iterator[tuple[str, np.ndarray]]:
    pattern, scale, weighting, band = shared
    projection = pattern[:, band]
    products = np.zeros(projection.shape, np.float32)
    sums = np.zeros((len(products), 4))
    documents = 0
    for counts in batches:
        if documents >= _MAX_ADDITIONS * BLOCK_DOCUMENTS:
            yield "products", products
            products, documents = np.zeros(projection.shape, np.float32), 0
        lengths = lengths_of(counts)
        weights = weighting(lengths)
        add_products(products, counts, scale * weights, projection)
        _add_sums(sums, counts.indptr, counts.indices, counts.data, lengths, weights)
        documents += counts.shape[0]
    yield "products", products
    if band.start == 0:
        yield "sums", sums


@kernel
def _add_sums(
    sums: np.ndarray,
    indptr: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    lengths: np.ndarray,
    weights: np.ndarray,
) -> None:
    for d in range(len(weights)):
        for i in range(indptr[d], indptr[d + 1]):
            word, weighted = words[i], weights[d] * counts[i]
            sums[word, 0] += weighted * counts[i]
            sums[word, 1] += weighted
            sums[word, 2] += weighted * (lengths[d] - counts[i])
            sums[word, 3] += 1
