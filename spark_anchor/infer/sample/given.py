"""Draws that need no chain: the words' topics given theta, and theta given topic counts."""

import numpy as np

from spark_anchor.infer.answer import WordTopics
from spark_anchor.infer.sample.chains import Batch
from spark_anchor.infer.sample.variates import dirichlet, split_word
from spark_anchor.runtime.compiled import vector_kernel


def draw_word_topics(batch: Batch) -> WordTopics:
    """Draw every token's topic given its document's last draw of theta."""
    k = len(batch.alpha)
    offsets = np.zeros(len(batch.indptr), np.int64)
    triples = np.empty((3, np.minimum(batch.counts, k).sum()), np.int64)
    _split_all(batch, np.empty(k), offsets, triples)
    return WordTopics(offsets, *triples[:, : offsets[-1]])


@vector_kernel
def _split_all(batch: Batch, shares: np.ndarray, offsets: np.ndarray, triples: np.ndarray) -> None:
    end = 0
    for d in range(len(batch.draws)):
        stream = batch.streams[d]
        theta = batch.draws[d, -1]
        for entry in range(batch.indptr[d], batch.indptr[d + 1]):
            word = batch.indices[entry]
            split_word(stream, batch.psi[word], theta, batch.counts[entry], shares)
            for t in range(len(shares)):
                if shares[t] > 0:
                    triples[0, end] = word
                    triples[1, end] = t
                    triples[2, end] = shares[t]
                    end += 1
        offsets[d + 1] = end


@vector_kernel
def draw_around_mean(batch: Batch, rows: np.ndarray, shapes: np.ndarray) -> None:
    """Draw from Dirichlet(shapes): exact with no words, and otherwise too narrow."""
    for row in range(len(rows)):
        for draw in range(batch.draws.shape[1]):
            dirichlet(batch.streams[rows[row]], shapes[row], batch.draws[rows[row], draw])
