"""The start of a finer level: split every topic at once, each from a sketch of its own tokens.

A token goes to its likeliest topic. Each topic's common words get rows of their own in one sketch,
and a document's tokens of one topic count as a document, so one ordinary pass makes all sketches.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.hashing import draw_bits
from spark_anchor.errors import InputError
from spark_anchor.runtime.threads import in_threads
from spark_anchor.settings.fitting import FitSettings
from spark_anchor.sketch.projection import Projection
from spark_anchor.sketch.sums import Sketch, Weighting, sketch_corpus
from spark_anchor.topics.tables import SparseTable, Table, keep_above, keep_largest, repeat_by_row
from spark_anchor.train.passes import Trainer
from spark_anchor.train.sparse_pass import SparsePass
from spark_anchor.train.spectral.finder import AnchorFinder
from spark_anchor.tuning import fit as tuning

_TRACE = 0.01  # tokens


def split_level(
    trainer: Trainer,
    table: Table,
    k: int,
    share: float,
    word_keys: np.ndarray,
    seeds: Sequence[np.ndarray],
    task_bytes: int,
) -> Table:
    """Return a table of up to k topics, from a share of the documents. Seeded ones stay whole."""
    by_topic = table.to_sparse().T.tocsr()
    weights = table.sum_topics() ** tuning.CHILD_SIZE_POWER
    room = np.diff(by_topic.indptr).clip(1)
    room[: len(seeds)] = 1
    planned = apportion(weights, room, k)
    word_counts = np.maximum(tuning.WORDS_PER_CHILD * planned, tuning.FEWEST_SPLIT_WORDS)
    cells = keep_largest(by_topic, np.where(planned > 1, word_counts, 0))
    parents = repeat_by_row(np.arange(table.k), cells)

    dimensions = max(tuning.SPLIT_DIMENSIONS, 3 * int(planned.max()))
    step = SparsePass.prepare(trainer.describe_pass(table, seeds))
    sketch = sketch_corpus(
        trainer.corpus.view_through(_OwnTokens(step, cells)),
        draw_bits(word_keys[cells.indices] + parents.astype(np.uint64), np.zeros(1)),
        Projection("striped", dimensions, tuning.SPLIT_NON_ZEROS / dimensions),
        Weighting("tokens", trainer.weighting.cap),
        task_bytes,
        trainer.select_part(share),
    )
    usable_words = np.bincount(parents, sketch.row_sums > 0, table.k)
    children = apportion(weights, np.minimum(usable_words, dimensions // 2).clip(1), k)

    def split(one: slice) -> sp.csr_matrix:
        parent = one.start
        if children[parent] == 1:
            return by_topic[parent]
        own = slice(*cells.indptr[parent : parent + 2])
        arrays = sketch.keys[own], sketch.products[own], sketch.sums[own]
        shares = _share_words(
            Sketch(sketch.projection, sketch.weighting, *arrays), children[parent]
        )
        counts = keep_above((shares * cells.data[own, None]).T, _TRACE)
        spread = counts.data, cells.indices[own][counts.indices], counts.indptr
        return sp.csr_matrix(spread, (counts.shape[0], table.shape[0]))

    return SparseTable(sp.vstack(list(in_threads(split, table.k, 1)), "csr").T.tocsr())


def apportion(weights: np.ndarray, most: np.ndarray, total: int) -> np.ndarray:
    """Return whole numbers from 1 to `most` that sum to `total` if they can, by Sainte-Laguë."""
    further = np.minimum(most, total).astype(int) - 1
    owners = np.repeat(np.arange(len(weights)), further)
    divisors = np.arange(len(owners)) - np.repeat(np.cumsum(further) - further, further) + 1.5
    won = np.argsort(-weights[owners] / divisors, kind="stable")[: max(total - len(weights), 0)]
    return 1 + np.bincount(owners[won], minlength=len(weights))


def _share_words(sketch: Sketch, k: int) -> np.ndarray:
    """Return p(child | word). If the sketch tells nothing, the words are dealt out in turn."""
    ranks = np.argsort(np.argsort(-sketch.row_sums))
    shares = np.eye(k, dtype=np.float32)[ranks % k]
    with suppress(InputError):
        finder = AnchorFinder(sketch, int(sketch.frequencies.max()), list(sketch.keys), None)
        shares = finder.recover(FitSettings(k=int(k), refine_passes=0)).weights
    sizes = sketch.row_sums @ shares + 1e-9 * len(ranks)
    mixed_in = tuning.START_UNIGRAM_SHARE
    return (1 - mixed_in) * shares + mixed_in * sizes / sizes.sum()


@dataclass(frozen=True)
class _OwnTokens:
    """Turns counts of words into counts of `cells`, with a row for each document and topic."""

    step: SparsePass
    cells: sp.csr_matrix  # topics x words, sorted

    def __call__(self, batch: sp.csr_matrix) -> sp.csr_matrix:
        cells = self.cells
        # The cells are numbered from 1 here, since 0 is a word that its topic does not sketch.
        numbered = sp.csr_matrix(
            (np.arange(cells.nnz) + 1, cells.indices, cells.indptr), cells.shape
        )
        numbers = numbered.T.tocsr()
        cell_topics = repeat_by_row(np.arange(cells.shape[0]), cells)
        parts = []
        for documents, shares in self.step.share_out(batch, least=1.0):
            best_topics = shares.indices[shares.indptr[:-1]]
            found = np.asarray(numbers[documents.indices, best_topics])[0]
            tokens = np.where(found > 0, documents.data, 0)
            arrays = tokens, (found - 1).clip(0), documents.indptr.copy()
            own = sp.csr_matrix(arrays, (documents.shape[0], cells.nnz))
            own.eliminate_zeros()
            own.sort_indices()
            # A new row starts with each document, and wherever the topic changes within one.
            is_start = np.diff(cell_topics[own.indices], append=-1, prepend=-1) != 0
            is_start[own.indptr] = True
            starts = np.flatnonzero(is_start)
            groups = sp.csr_matrix((own.data, own.indices, starts), (len(starts) - 1, cells.nnz))
            parts.append(groups[np.diff(groups.indptr) > 1])
        return sp.vstack(parts, "csr")
