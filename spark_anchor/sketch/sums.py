"""The sketch of word co-occurrence: sums over documents, normalised only when used.

With n_d a document's counts, N_d its length and w_d its weight:

    products  Z = sum_d w_d n_d (n_d^T P)        V x S
    squares   g = sum_d w_d n_d^2                the diagonal, so that QP = Z - diag(g) P
    singles       sum_d w_d n_d                  the part of g that pairs a token with itself
    row_sums  r = sum_d w_d n_d (N_d - n_d)      of the unprojected Q, whose diagonal is zero
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.counts import EVERYTHING, Corpus, Part
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.runtime.compiled import kernel
from spark_anchor.runtime.threads import chunks
from spark_anchor.sketch.products import BLOCK_DOCUMENTS, PANEL, add_products
from spark_anchor.sketch.projection import GaussianRows, Projection

# A task hands over its float32 accumulator after about this many additions to a cell.
MAX_ADDITIONS = 4096


@dataclass(frozen=True)
class Weighting:
    """How much a document counts. Both kinds need N_d >= 2."""

    kind: str  # "pairs", the paper's: all documents alike. "tokens": in proportion to length
    cap: int | None = None  # a longer document counts as if it had this many tokens

    def weigh_tokens(self, lengths: np.ndarray) -> np.ndarray:
        """Return the weight of each token of documents of these lengths."""
        return np.minimum(1, (self.cap or np.inf) / lengths)

    def weigh_pairs(self, lengths: np.ndarray) -> np.ndarray:
        """Return w_d, the weight of each pair of tokens."""
        if self.kind == "pairs":
            return 2 / (lengths * (lengths - 1))
        return self.weigh_tokens(lengths) / (lengths - 1)


@dataclass
class Sketch:
    """The sums over some documents."""

    projection: Projection
    weighting: Weighting
    keys: np.ndarray  # (V,) the words' hashes, which give P
    products: np.ndarray  # (V, S) float32
    sums: np.ndarray  # (V, 4) float64: g, singles, r, document frequency
    # A sketch that lacks some words' rows has both of these.
    middle: np.ndarray | None = None  # (S, S) pattern^T Z, over all words that were sketched
    places: np.ndarray | None = None  # (V,) each word's row of `products`, or a number beyond it

    @property
    def squares(self) -> np.ndarray:
        """g, the diagonal."""
        return self.sums[:, 0]

    @property
    def singles(self) -> np.ndarray:
        """The part of g that pairs a token with itself."""
        return self.sums[:, 1]

    @property
    def row_sums(self) -> np.ndarray:
        """r, the sums of Q's rows."""
        return self.sums[:, 2]

    @property
    def frequencies(self) -> np.ndarray:
        """Each word's document frequency."""
        return self.sums[:, 3]

    @cached_property
    def pattern(self) -> sp.csr_matrix | GaussianRows:
        """P without its scale."""
        return self.projection.make_pattern(self.keys)

    def get_rows(self, words: slice | np.ndarray) -> np.ndarray:
        """Return rows of Z."""
        return self.products[words if self.places is None else self.places[words]]

    def compute_middle(self) -> np.ndarray:
        """Return pattern^T Z, over all the words that were sketched."""
        if self.middle is None:
            return _project_products(self.pattern, self.products)
        return self.middle

    def compute_projected_rows(self, words: slice | np.ndarray) -> np.ndarray:
        """Return rows of QP, in float64."""
        diagonal = sp.diags(self.squares[words] * self.projection.scale) @ self.pattern[words, :]
        return np.asarray(self.get_rows(words).astype(np.float64) - diagonal)


def sketch_corpus(
    corpus: Corpus,
    keys: np.ndarray,
    projection: Projection,
    weighting: Weighting,
    task_bytes: int,
    part: Part = EVERYTHING,
) -> Sketch:
    """Sketch a corpus in one pass, or in one for each band of columns that fits `task_bytes`."""
    products = np.zeros((len(keys), projection.dimensions), np.float32)
    sketch = Sketch(projection, weighting, keys, products, np.zeros((len(keys), 4)))
    _fill(sketch, corpus, task_bytes, part, None)
    return sketch


def sketch_sums(
    corpus: Corpus,
    keys: np.ndarray,
    projection: Projection,
    weighting: Weighting,
    part: Part,
) -> Sketch:
    """Return a sketch with no rows yet. Its cheap sums tell which are worth having."""
    totals = {"sums": np.zeros((len(keys), 4))}
    corpus.add_up(_sum_partition, (len(keys), weighting), totals, part)
    products = np.zeros((0, projection.dimensions), np.float32)
    return Sketch(projection, weighting, keys, products, totals["sums"])


def sketch_rows(
    sketch: Sketch, words: np.ndarray, corpus: Corpus, task_bytes: int, part: Part
) -> Sketch:
    """Sketch all words, but let only the rows of `words` and an S x S matrix leave the tasks."""
    dimensions = sketch.projection.dimensions
    places = np.full(len(sketch.keys), len(words))
    places[words] = np.arange(len(words))
    products = np.zeros((len(words), dimensions), np.float32)
    sketch = replace(sketch, products=products, middle=np.zeros((dimensions,) * 2), places=places)
    _fill(sketch, corpus, task_bytes, part, words)
    return sketch


def plan_bands(words: int, dimensions: int, task_bytes: int) -> list[slice]:
    """Return the bands of columns whose accumulators fit in a task's memory."""
    width = max(1, task_bytes // (4 * words))
    if PANEL < width < dimensions:
        width -= width % PANEL
    return chunks(dimensions, width)


@dataclass(frozen=True)
class _Band:
    pattern: sp.csr_matrix | GaussianRows
    scale: float
    weighting: Weighting
    columns: slice
    words: np.ndarray | None  # whose rows are wanted, if not all
    with_sums: bool


def _fill(
    sketch: Sketch,
    corpus: Corpus,
    task_bytes: int,
    part: Part,
    words: np.ndarray | None,
) -> None:
    size = len(sketch.keys)
    projection = sketch.projection
    copies = 2 if projection.kind == "gaussian" else 1  # a task also holds its band of P
    for columns in plan_bands(size, projection.dimensions, task_bytes // copies):
        with_sums = words is None and columns.start == 0
        totals = {"products": sketch.products[:, columns]}
        if with_sums:
            totals["sums"] = sketch.sums
        if sketch.middle is not None:
            totals["middle"] = sketch.middle[:, columns]
        band = _Band(sketch.pattern, projection.scale, sketch.weighting, columns, words, with_sums)
        held = 4 * copies * size * (columns.stop - columns.start)
        corpus.add_up(_sketch_partition, band, totals, part, held)


def _sketch_partition(
    batches: Iterable[sp.csr_matrix], band: _Band
) -> Iterator[tuple[str, np.ndarray]]:
    projection = band.pattern[:, band.columns]
    products = np.zeros(projection.shape, np.float32)
    sums = np.zeros((len(products), 4))
    documents = 0

    def hand_over() -> list[tuple[str, np.ndarray]]:
        if band.words is None:
            return [("products", products)]
        return [
            ("products", products[band.words]),
            ("middle", _project_products(band.pattern, products)),
        ]

    for counts in batches:
        if documents >= MAX_ADDITIONS * BLOCK_DOCUMENTS:
            yield from hand_over()
            products = np.zeros(projection.shape, np.float32)
            documents = 0
        lengths = count_tokens(counts)
        weights = band.weighting.weigh_pairs(lengths)
        add_products(products, counts, band.scale * weights, projection)
        if band.with_sums:
            _add_sums(sums, counts.indptr, counts.indices, counts.data, lengths, weights)
        documents += counts.shape[0]
    yield from hand_over()
    if band.with_sums:
        yield "sums", sums


def _sum_partition(
    batches: Iterable[sp.csr_matrix], shared: tuple[int, Weighting]
) -> Iterator[tuple[str, np.ndarray]]:
    size, weighting = shared
    sums = np.zeros((size, 4))
    for counts in batches:
        lengths = count_tokens(counts)
        weights = weighting.weigh_pairs(lengths)
        _add_sums(sums, counts.indptr, counts.indices, counts.data, lengths, weights)
    yield "sums", sums


def _project_products(pattern: sp.csr_matrix | GaussianRows, products: np.ndarray) -> np.ndarray:
    parts = (pattern[words, :].T @ products[words] for words in chunks(len(products), 16384))
    return sum(parts, np.zeros((1, 1)))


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
            word = words[i]
            weighted = weights[d] * counts[i]
            sums[word, 0] += weighted * counts[i]
            sums[word, 1] += weighted
            sums[word, 2] += weighted * (lengths[d] - counts[i])
            sums[word, 3] += 1
