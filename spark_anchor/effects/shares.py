"""An unbiased estimate of each document's topic shares, which is linear in its words.

A posterior mean leans on the prior, so its averages understate every difference. With topics A and
word frequencies D, B = (A' D^-1 A)^-1 A' D^-1 has B A = I, and the least variance at the corpus's
own mixture. One document's estimate is noisy and may be negative, but means of them are right.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.packing import count_tokens
from spark_anchor.errors import InputError
from spark_anchor.runtime.threads import chunks
from spark_anchor.topics.model import Model
from spark_anchor.topics.tables import Matrix, Table, make_grouping, to_array
from spark_anchor.topics.tree import find_finest

MOST_TOPICS = 2000  # B is dense
_CHUNK = 4096


class LinearShares:
    """A level of the tree is estimated on its finest topics, and summed."""

    def __init__(self, model: Model):
        if model.k > MOST_TOPICS:
            raise InputError(
                f"At most {MOST_TOPICS:,} topics can be compared, and the model has {model.k:,}. "
                "Compare broader ones, from a level of its tree."
            )
        finest = find_finest(model, MOST_TOPICS)
        model = finest.model
        self.members = make_grouping(finest.groups)  # finest topics x the model's
        self.words = len(model.vocabulary)
        table = _word_table(model)
        gram = np.zeros((model.k, model.k))
        for _, topics, lifts in _list_lifts(table, model.prevalence):
            gram += to_array(topics.T @ lifts)
        scale = np.outer(*[gram.diagonal().clip(1e-300) ** -0.5] * 2)
        solved = np.linalg.pinv(gram * scale, 1e-10, hermitian=True) * scale  # twins share evenly
        self._inverse = np.empty(table.shape, np.float32)
        for words, _, lifts in _list_lifts(table, model.prevalence):
            self._inverse[words] = lifts @ solved

    def of_finest(self, counts: sp.csr_matrix) -> np.ndarray:
        return (counts @ self._inverse) / count_tokens(counts).clip(1e-30)[:, None]

    def __call__(self, counts: sp.csr_matrix) -> np.ndarray:
        """(documents, k). A row sums to 1, or is zero if the document is empty."""
        return self.of_finest(counts) @ self.members


def find_peaks(model: Model) -> np.ndarray:
    """Return each word's highest probability in any topic."""
    table = _word_table(model)
    sizes = table.sum_topics().clip(1e-30)
    parts = chunks(table.shape[0], _CHUNK)
    return np.concatenate([(to_array(table.values[words]) / sizes).max(axis=1) for words in parts])


def _list_lifts(table: Table, prevalence: np.ndarray) -> Iterator[tuple[slice, Matrix, Matrix]]:
    """Yield runs of words, with their rows of A and of D^-1 A. Those of a sparse table stay so."""
    normalizer = sp.diags(1 / table.sum_topics().clip(1e-30).astype(float))
    for words in chunks(table.shape[0], _CHUNK):
        topics = table.values[words] @ normalizer
        frequencies = (topics @ prevalence.clip(1e-9)).clip(1e-300)
        yield words, topics, sp.diags(1 / frequencies) @ topics


def _word_table(model: Model) -> Table:
    """Return weights of words x topics."""
    topics = model.topics
    return topics.document_model.choose_additive_table(topics.counts, topics.probabilities)
