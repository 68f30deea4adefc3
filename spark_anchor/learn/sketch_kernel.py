"""total += X^T diag(w) (X P) in float32, for one batch X of documents.

Both forms go word by word, so that the V x S accumulator is streamed once for many documents and
each of its cells gets one addition for a whole block, which keeps float32 sums short.
"""

import numpy as np
import scipy.sparse as sp

from spark_anchor.compiled import vector_kernel
from spark_anchor.learn.threads import chunks
from spark_anchor.simd import LANES, aligned_zeros, load, prefetch, spread, store

PANEL = 4 * LANES  # columns whose sums fit in a CPU's vector registers
BLOCK_DOCUMENTS = 2048  # one panel of their XP is 512 KB, and stays in a core's own cache
SHORT_BLOCK_DOCUMENTS = 1 << 16


def add_products(
    total: np.ndarray,
    counts: sp.csr_matrix,
    weights: np.ndarray,
    projection: sp.csr_matrix | np.ndarray,
) -> None:
    """`total` is V x S and C-contiguous; `projection` is V x S, as signs or dense."""
    documents, width = counts.shape[0], total.shape[1]
    weights = weights.astype(np.float32)
    if not isinstance(projection, np.ndarray):
        signs = _arrays(projection)
        touched = counts.nnz / max(documents, 1) * projection.nnz / projection.shape[0]
        if touched < width / 8:  # short texts: a row of XP is itself sparse
            for rows in chunks(documents, SHORT_BLOCK_DOCUMENTS):
                block = counts[rows]
                _add_sparse(total, _arrays(block.tocsc()), _arrays(block), weights[rows], signs)
            return

    for rows in chunks(documents, BLOCK_DOCUMENTS):
        block = counts[rows]
        panels = aligned_zeros(-(-width // PANEL), block.shape[0], PANEL)
        if not isinstance(projection, np.ndarray):
            _project(panels, _arrays(block), weights[rows], signs)
        else:
            projected = (block @ projection) * weights[rows, None]
            for panel, columns in zip(panels, chunks(width, PANEL), strict=True):
                panel[:, : columns.stop - columns.start] = projected[:, columns]
        _add_panels(total, _arrays(block.tocsc()), panels)


Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]


def _arrays(matrix: sp.csr_matrix | sp.csc_matrix) -> Arrays:
    return matrix.indptr, matrix.indices, matrix.data


@vector_kernel
def _project(panels: np.ndarray, by_document: Arrays, weights: np.ndarray, signs: Arrays) -> None:
    """Write diag(w) X P as (panel, document, column within the panel)."""
    indptr, words, counts = by_document
    starts, columns, sign = signs
    row = np.zeros(len(panels) * PANEL, np.float32)
    for d in range(len(weights)):
        for i in range(indptr[d], indptr[d + 1]):
            # Unsigned indices spare numba's test for a negative one.
            word, count = np.uint32(words[i]), counts[i]
            for j in range(np.uint64(starts[word]), np.uint64(starts[word + 1])):
                row[np.uint32(columns[j])] += count * np.float32(sign[j])
        for panel in range(len(panels)):
            for j in range(PANEL):
                panels[panel, d, j] = weights[d] * row[panel * PANEL + j]
        row[:] = 0


@vector_kernel
def _add_panels(total: np.ndarray, by_word: Arrays, panels: np.ndarray) -> None:
    indptr, documents, counts = by_word
    width, present = total.shape[1], np.flatnonzero(indptr[1:] > indptr[:-1])
    sums = np.empty(PANEL, np.float32)
    for panel in range(len(panels)):
        first_row, left = panel * panels.shape[1], panel * PANEL
        for place, word in enumerate(present):
            ahead = present[min(place + 8, len(present) - 1)]
            for part in range(0, PANEL + 1, LANES):
                prefetch(total, ahead * width + left + part)
            a = b = c = d = spread(0)
            for i in range(np.uint64(indptr[word]), np.uint64(indptr[word + 1])):
                at, count = (first_row + documents[i]) * PANEL, spread(counts[i])
                a += count * load(panels, at)
                b += count * load(panels, at + LANES)
                c += count * load(panels, at + 2 * LANES)
                d += count * load(panels, at + 3 * LANES)
            whole, at = left + PANEL <= width, word * width + left
            for part, vector in enumerate((a, b, c, d)):
                if whole:
                    store(total, at + part * LANES, load(total, at + part * LANES) + vector)
                else:
                    store(sums, part * LANES, vector)
            if not whole:
                for j in range(width - left):
                    total[word, left + j] += sums[j]


@vector_kernel
def _add_sparse(
    total: np.ndarray, by_word: Arrays, by_document: Arrays, weights: np.ndarray, signs: Arrays
) -> None:
    """Gather one word's row of X^T diag(w) X, then project each of its neighbours once."""
    word_starts, documents, word_counts = by_word
    indptr, words, counts = by_document
    starts, columns, sign = signs
    together = np.zeros(len(total), np.float64)
    neighbours = np.empty(len(total) + 1, np.uint32)
    for word in range(len(total)):
        found = np.uint64(0)
        if word_starts[word + 1] > word_starts[word]:
            for j in range(0, total.shape[1], LANES):
                prefetch(total, word * total.shape[1] + j)
        for i in range(word_starts[word], word_starts[word + 1]):
            d = np.uint32(documents[i])
            weight = weights[d] * word_counts[i]
            for j in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
                other = np.uint32(words[j])
                neighbours[found] = other
                found += np.uint64(together[other] == 0)
                together[other] += weight * counts[j]
        row = total[word]
        for i in range(found):
            other = neighbours[i]
            value = np.float32(together[other])
            together[other] = 0
            for j in range(np.uint64(starts[other]), np.uint64(starts[other + 1])):
                row[np.uint32(columns[j])] += value * np.float32(sign[j])
