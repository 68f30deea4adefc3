"""Split every topic at once, each from a sketch of its own tokens.

A token goes to its likeliest topic. Each topic's common words get rows of their own in one sketch,
and a document's tokens of one topic count as a document, so one ordinary pass makes all sketches.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.hashing import draws
from spark_anchor.errors import InputError
from spark_anchor.infer.tables import above, by_cell, largest_in_rows, topic_sums
from spark_anchor.learn.projection import Projection
from spark_anchor.learn.refine import UNIGRAM_SHARE, Refiner
from spark_anchor.learn.sketch import Sketch, Weighting, sketch_corpus
from spark_anchor.learn.sparse_pass import SparseInput
from spark_anchor.learn.start import AnchorFinder
from spark_anchor.runtime.threads import in_threads
from spark_anchor.settings.fitting import FitSettings

_SIZE_POWER = 0.8  # a topic's children are in proportion to this power of its size
_WORDS_PER_CHILD, _FEWEST_WORDS = 75, 300
_DIMENSIONS, _NON_ZEROS = 128, 4


def split_topics(
    refiner: Refiner,
    table: sp.csr_matrix,
    k: int,
    keys: np.ndarray,
    settings: FitSettings,
    share: float,
) -> sp.csr_matrix:
    """A table of up to k topics, from this share of the documents. Seeded topics stay whole."""
    by_topic, weights = table.T.tocsr(), topic_sums(table) ** _SIZE_POWER
    room = np.diff(by_topic.indptr).clip(1)
    room[: len(refiner.seeds)] = 1
    planned = apportioned(weights, room, k)
    words = largest_in_rows(
        by_topic, np.maximum(_WORDS_PER_CHILD * planned, _FEWEST_WORDS) * (planned > 1)
    )
    dimensions = max(_DIMENSIONS, 3 * int(planned.max()))
    sketch = sketch_corpus(
        refiner.corpus.through(_OwnTokens(refiner.sparse_input(table), words)),
        draws(
            keys[words.indices] + by_cell(np.arange(len(room), dtype=np.uint64), words), np.zeros(1)
        ),
        Projection("striped", dimensions, _NON_ZEROS / dimensions),
        Weighting("tokens", refiner.weighting.cap),
        settings.task_memory * 10**6,
        refiner.part(share),
    )
    usable = np.bincount(by_cell(np.arange(len(room)), words), sketch.row_sums > 0, len(room))
    children = apportioned(weights, np.minimum(usable, dimensions // 2).clip(1), k)

    def parts(some: slice) -> sp.csr_matrix:
        parent, own = some.start, slice(*words.indptr[some.start : some.stop + 1])
        if children[parent] == 1:
            return by_topic[parent]
        arrays = sketch.keys[own], sketch.products[own], sketch.sums[own]
        shares = _shares(Sketch(sketch.projection, sketch.weighting, *arrays), children[parent])
        cells = above((shares * words.data[own, None]).T, 0.01)
        spread = cells.data, words.indices[own][cells.indices], cells.indptr
        return sp.csr_matrix(spread, (cells.shape[0], table.shape[0]))

    return sp.vstack(list(in_threads(parts, len(room), 1)), "csr").T.tocsr()


def apportioned(weights: np.ndarray, most: np.ndarray, total: int) -> np.ndarray:
    """Sainte-Laguë's method: whole numbers from 1 to `most`, which sum to `total` if they can."""
    further = np.minimum(most, total).astype(int) - 1
    owners = np.repeat(np.arange(len(weights)), further)
    seats = np.arange(len(owners)) - np.repeat(np.cumsum(further) - further, further) + 1.5
    won = np.argsort(-weights[owners] / seats, kind="stable")[: max(total - len(weights), 0)]
    return 1 + np.bincount(owners[won], minlength=len(weights))


def _shares(sketch: Sketch, k: int) -> np.ndarray:
    """p(child | word). If the sketch tells nothing, the commonest words are dealt out in turn."""
    size, settings = len(sketch.keys), FitSettings(k=int(k), refine_passes=0)
    shares = np.eye(k, dtype=np.float32)[np.argsort(np.argsort(-sketch.row_sums)) % k]
    with suppress(InputError):
        finder = AnchorFinder(sketch, int(sketch.frequencies.max()), list(sketch.keys), None)
        shares = finder.start(settings, (), doubled=False).weights
    sizes = sketch.row_sums @ shares + 1e-9 * size
    return (1 - UNIGRAM_SHARE) * shares + UNIGRAM_SHARE * sizes / sizes.sum()


@dataclass(frozen=True)
class _OwnTokens:
    """From counts of words to counts of the cells of `words`, a row for each document and topic."""

    given: SparseInput
    words: sp.csr_matrix  # topics x words, sorted

    def __call__(self, batch: sp.csr_matrix) -> sp.csr_matrix:
        words, parts = self.words, []
        numbers = sp.csr_matrix(
            (np.arange(words.nnz) + 1, words.indices, words.indptr), words.shape
        )
        numbers, topics = numbers.T.tocsr(), by_cell(np.arange(words.shape[0]), words)
        for documents, shares in self.given.shares(batch, only_best=True):
            cells = np.asarray(numbers[documents.indices, shares.indices[shares.indptr[:-1]]])[0]
            arrays = documents.data * (cells > 0), (cells - 1).clip(0), documents.indptr.copy()
            own = sp.csr_matrix(arrays, (documents.shape[0], words.nnz))
            own.eliminate_zeros()
            own.sort_indices()
            starts = np.diff(topics[own.indices], append=-1, prepend=-1) != 0
            starts[own.indptr] = True
            cut = own.data, own.indices, np.flatnonzero(starts)
            groups = sp.csr_matrix(cut, (len(cut[2]) - 1, words.nnz))
            parts.append(groups[np.diff(groups.indptr) > 1])
        return sp.vstack(parts, "csr")
