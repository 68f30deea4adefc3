"""total += X^T diag(w) (X P) in float32, for one batch X of documents.

Both forms go word by word, so that the V x S accumulator is streamed once for many documents and
each of its cells gets one addition for a whole block, which keeps float32 sums short. Both are
bound by the cache, so everything that they read at random is kept narrow.
"""

import numpy as np
import scipy.sparse as sp

from spark_anchor.runtime.compiled import vector_kernel
from spark_anchor.runtime.simd import LANES, aligned_zeros, load, prefetch, spread, store
from spark_anchor.runtime.threads import chunks

PANEL = 4 * LANES  # columns whose sums fit in a CPU's vector registers
BLOCK_DOCUMENTS = 4096  # one panel of their XP is 512 KB as int16, the size of a core's own cache
SHORT_BLOCK_DOCUMENTS = 1 << 20
_RARE = 8  # documents of a block
_AHEAD = 8  # Prefetching runs so many words ahead,
_ENTRIES_AHEAD = 16  # or so many entries.

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]
Signs = tuple[np.ndarray, np.ndarray]  # each word's start, and columns; S more for a minus


def add_products(
    total: np.ndarray,
    counts: sp.csr_matrix,
    weights: np.ndarray,
    projection: sp.csr_matrix | np.ndarray,
) -> None:
    """Add the products of a batch, whose counts must be whole numbers, to `total`.

    That is V x S and C-contiguous. `projection` is V x S, as signs or dense.
    """
    documents = counts.shape[0]
    size, width = total.shape
    weights = weights.astype(np.float32)
    if not isinstance(projection, np.ndarray):
        codes = projection.indices + width * (projection.data < 0)
        signs = projection.indptr, codes.astype(np.uint16 if width <= 1 << 15 else np.uint32)
        touched = counts.nnz / max(documents, 1) * projection.nnz / size
        if touched < width / 8:  # short texts: a row of XP is itself sparse
            for rows in chunks(documents, SHORT_BLOCK_DOCUMENTS):
                block = _view_rows(counts, rows)
                _add_sparse(total, _transpose(block, weights[rows], size), block, signs)
            return

    for rows in chunks(documents, BLOCK_DOCUMENTS):
        block = _view_rows(counts, rows)
        shape = (-(-width // PANEL), rows.stop - rows.start, PANEL)
        if isinstance(projection, np.ndarray):
            panels = aligned_zeros(*shape)
            projected = counts[rows] @ projection
            for panel, columns in zip(panels, chunks(width, PANEL), strict=True):
                panel[:, : columns.stop - columns.start] = projected[:, columns]
        else:  # XP holds whole numbers, which are seldom large
            panels = aligned_zeros(*shape, dtype=np.int16)
            if _project(panels, block, signs, width) >= 1 << 15:
                panels = aligned_zeros(*shape)
                _project(panels, block, signs, width)
        _add_block(total, _transpose(block, weights[rows], size), panels)


def _add_block(total: np.ndarray, by_word: Arrays, panels: np.ndarray) -> None:
    """Common words read a panel while it is in the cache. Rare ones write a whole row at once."""
    entries = np.diff(by_word[0])
    common = np.flatnonzero(entries > _RARE)
    for panel in range(len(panels)):
        _add_panels(total, by_word, common, panels, panel, panel + 1)
    rare = np.flatnonzero((entries > 0) & (entries <= _RARE))
    _add_panels(total, by_word, rare, panels, 0, len(panels))


def _view_rows(counts: sp.csr_matrix, rows: slice) -> Arrays:
    return counts.indptr[rows.start : rows.stop + 1], counts.indices, counts.data


@vector_kernel
def _transpose(by_document: Arrays, weights: np.ndarray, size: int) -> Arrays:
    """Return diag(w) X, by columns. The documents are padded, for those who look ahead."""
    indptr, words, counts = by_document
    ends = np.zeros(size + 2, np.uint32)
    for i in range(indptr[0], indptr[-1]):
        ends[np.uint32(words[i] + 2)] += 1
    for word in range(size):
        ends[word + 2] += ends[word + 1]
    documents = np.empty(ends[-1] + _ENTRIES_AHEAD, np.uint32)
    documents[ends[-1] :] = 0
    values = np.empty(ends[-1], np.float32)
    for d in range(len(weights)):
        # Unsigned indices spare numba's test for a negative one.
        for i in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
            after = np.uint32(words[i] + 1)
            documents[ends[after]] = d
            values[ends[after]] = weights[d] * counts[i]
            ends[after] += 1
    return ends[:-1], documents, values


@vector_kernel
def _project(panels: np.ndarray, by_document: Arrays, signs: Signs, width: int) -> int:
    """Write X P as (panel, document, column within the panel), and return its largest size."""
    indptr, words, counts = by_document
    starts, codes = signs
    sums = np.zeros(2 * width, np.int64)
    row = np.zeros(len(panels) * PANEL, np.int64)
    largest = 0
    for d in range(len(indptr) - 1):
        for i in range(indptr[d], indptr[d + 1]):
            prefetch(codes, starts[np.uint32(words[min(i + _AHEAD, len(words) - 1)])])
            word = np.uint32(words[i])
            count = np.int64(counts[i])
            for j in range(np.uint64(starts[word]), np.uint64(starts[word + 1])):
                sums[codes[j]] += count
        plus = sums[:width]
        minus = sums[width:]
        for j in range(width):
            row[j] = plus[j] - minus[j]
            largest = max(largest, abs(row[j]))
        for panel in range(len(panels)):
            for j in range(PANEL):
                panels[panel, d, j] = row[panel * PANEL + j]
        sums[:] = 0
    return largest


@vector_kernel
def _add_panels(
    total: np.ndarray, by_word: Arrays, words: np.ndarray, panels: np.ndarray, first: int, stop: int
) -> None:
    """Add the panels from `first` to `stop`, to the rows of `words`."""
    indptr, documents, counts = by_word
    width = total.shape[1]
    lead = max(1, _AHEAD // (stop - first))
    sums = np.empty(PANEL, np.float32)
    for place, word in enumerate(words):
        ahead = words[min(place + lead, len(words) - 1)]
        for panel in range(first, stop):
            first_row = panel * panels.shape[1]
            left = panel * PANEL
            for part in range(0, PANEL + 1, LANES):
                prefetch(total, ahead * width + left + part)
            a = b = c = d = spread(0)
            for i in range(np.uint64(indptr[word]), np.uint64(indptr[word + 1])):
                soon = (first_row + documents[i + np.uint64(_ENTRIES_AHEAD)]) * PANEL
                prefetch(panels, soon)
                prefetch(panels, soon + PANEL // 2)
                at = (first_row + documents[i]) * PANEL
                count = spread(counts[i])
                a += count * load(panels, at)
                b += count * load(panels, at + LANES)
                c += count * load(panels, at + 2 * LANES)
                d += count * load(panels, at + 3 * LANES)
            whole = left + PANEL <= width
            at = word * width + left
            for part, vector in enumerate((a, b, c, d)):
                if whole:
                    store(total, at + part * LANES, load(total, at + part * LANES) + vector)
                else:
                    store(sums, part * LANES, vector)
            if not whole:
                for j in range(width - left):
                    total[word, left + j] += sums[j]


@vector_kernel
def _add_sparse(total: np.ndarray, by_word: Arrays, by_document: Arrays, signs: Signs) -> None:
    """Gather one word's row of X^T diag(w) X, then project each of its neighbours once."""
    word_starts, documents, weights = by_word
    indptr, words, counts = by_document
    starts, codes = signs
    size = len(total)
    width = total.shape[1]
    last = len(documents) - 1
    together = np.zeros(size, np.float64)
    sums = np.zeros(2 * width, np.float32)
    neighbours = np.zeros(size + 1 + _AHEAD, np.uint32)
    for word in range(size):
        if word_starts[word + 1] == word_starts[word]:
            continue
        for j in range(0, width, LANES):
            prefetch(total, word * width + j)
        found = np.uint64(0)
        for i in range(word_starts[word], word_starts[word + 1]):
            prefetch(indptr, documents[np.uint64(min(i + 2 * _AHEAD, last))])
            soon = indptr[documents[np.uint64(min(i + _AHEAD, last))]]
            prefetch(words, soon)
            prefetch(counts, soon)
            d = documents[i]
            weight = weights[i]
            for j in range(np.uint64(indptr[d]), np.uint64(indptr[d + 1])):
                other = np.uint32(words[j])
                neighbours[found] = other
                found += np.uint64(together[other] == 0)
                together[other] += weight * counts[j]
        for i in range(found):
            prefetch(codes, starts[neighbours[i + _AHEAD]])
            other = neighbours[i]
            value = np.float32(together[other])
            together[other] = 0
            for j in range(np.uint64(starts[other]), np.uint64(starts[other + 1])):
                sums[codes[j]] += value
        row = total[word]
        plus = sums[:width]
        minus = sums[width:]
        for j in range(width):
            row[j] += plus[j] - minus[j]
        sums[:] = 0
