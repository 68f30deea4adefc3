"""From documents to the columns of inference. These objects are what Spark broadcasts."""

import warnings
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.counts import lengths_of
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.infer.solver import Solver
from spark_anchor.model.columns import answer_columns
from spark_anchor.settings.inference import InferenceSettings

if TYPE_CHECKING:
    from spark_anchor.model.topic_model import TopicModel


class WordCounter:
    """Reads documents as the model's fit did."""

    def __init__(self, model: "TopicModel"):
        self.words = pa.array(model.vocabulary, pa.large_string())
        self._tokenizer = model._tokenizer
        self._impossible = model.topic_word.max(axis=0) == 0

    def __call__(self, documents: pa.Array | sp.csr_matrix) -> tuple[sp.csr_matrix, np.ndarray]:
        """Return the counts of the words that some topic can produce, and each one's length."""
        if sp.issparse(documents):
            if documents.shape[1] != len(self.words):
                raise InputError(
                    f"Counts of the model's {len(self.words):,} words are needed, but these have "
                    f"{documents.shape[1]:,} columns. Count with the model's vocabulary."
                )
            counts, lengths = documents, lengths_of(documents)
        else:
            bags = self._tokenizer(documents)
            counts, lengths = bags.counts_in(self.words), lengths_of(bags.counts)
        if self._impossible.any():
            counts = counts.copy()
            counts.data[self._impossible[counts.indices]] = 0
            counts.eliminate_zeros()
        return counts, lengths


class Inference:
    def __init__(self, model: "TopicModel", settings: InferenceSettings):
        self.counter = WordCounter(model)
        word_topic = np.ascontiguousarray(model.topic_word.T)
        self._solver = Solver(word_topic, model.alpha, settings, model.topic_correlations)
        self._topic_ids = model.topic_ids

    def __call__(self, documents: pa.Array | sp.csr_matrix) -> pa.Table:
        counts, lengths = self.counter(documents)
        known = lengths_of(counts).astype(np.int64)
        unknown = lengths.astype(np.int64) - known
        answer = self._solver(counts)
        return answer_columns(answer, known, unknown, self.counter.words, self._topic_ids)

    def schema(self) -> pa.Schema:
        return self(sp.csr_matrix((0, len(self.counter.words)), dtype=np.float32)).schema


def token_totals(table: pa.Table) -> list[int]:
    return [table[name].to_numpy().sum() for name in ("knownTokens", "unknownTokens")]


def warn_if_mostly_unknown(known: float, unknown: float) -> None:
    if unknown > known:
        warnings.warn(
            f"The model does not know {unknown / (known + unknown):.0%} of these tokens, and "
            "ignores them. Check that the documents are in the language and the form (text, "
            "tokens or counts) of those it was fitted on.",
            TopicWarning,
            stacklevel=3,
        )
