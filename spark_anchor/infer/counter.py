"""From documents of any kind to the counts that a model's topics can explain."""

import warnings
from collections.abc import Iterator
from copy import copy

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_anchor.corpus.documents import Documents, Piece, is_matrix, split_into_pieces
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.dataset.base import Batches
from spark_anchor.errors import TopicWarning
from spark_anchor.infer.attribution import Attribution
from spark_anchor.infer.solver import batch_rows
from spark_anchor.text.arrays import as_strings
from spark_anchor.text.bags import Bags
from spark_anchor.text.cues import CueTable
from spark_anchor.text.reader import Counts
from spark_anchor.topics.model import Model


class WordCounter:
    """Reads documents as the model's fit did. Spark broadcasts it."""

    def __init__(self, model: Model):
        self.reader = model.reader
        self._column_names: pa.Array | None = None  # of counts, if they are not the vocabulary
        topics = model.finer.model.topics if model.finer else model.topics
        self._most_rows = batch_rows(topics.k)
        is_impossible = topics.probabilities.sum_words() <= 0
        self._is_impossible = is_impossible if is_impossible.any() else None
        self._cues = CueTable(topics.cues.words) if topics.cues else None
        self._dropped = None
        if topics.dropped:
            numbers = range(topics.k, topics.k + len(topics.dropped.ids))
            self._dropped = Attribution(topics, numbers)

    def adapt_to(self, documents: Documents | None) -> "WordCounter":
        """Return a counter that matches these documents' columns by name, if they need that."""
        names = documents and documents.name_columns(self.reader.vocabulary)
        if not names:
            return self
        counter = copy(self)
        counter._column_names = as_strings(names)
        return counter

    def split(
        self, batches: Batches, most_rows: int | None = None
    ) -> Iterator[tuple[Piece, pa.RecordBatch]]:
        """Yield the column "document" in pieces that fit a solver, each with its rows."""
        names = self.reader.vocabulary if self._column_names is None else self._column_names
        return split_into_pieces(batches, len(names), most_rows or self._most_rows)

    def count(
        self, documents: Piece, dropped_are_unknown: bool = False, in_order: bool = True
    ) -> Counts:
        """Count the words that some topic can produce.

        What a dropped topic explains is left out, as a stop word is, or else counts as unknown.
        Without `in_order`, a row's indices may be unsorted.
        """
        if not is_matrix(documents):
            counts = self.reader.count(documents, self._cues, in_order or bool(self._dropped))
        elif self._column_names is None:
            counts = Counts(documents, count_tokens(documents))
        else:
            counts = self.reader.count_bags(self.read_bags(documents))
        if self._cues and counts.cues is None:
            no_cues = sp.csr_matrix((len(counts.lengths), len(self._cues.cues)), dtype=np.float32)
            counts = counts._replace(cues=no_cues)
        return self.keep_usable(counts, dropped_are_unknown)

    def keep_usable(self, counts: Counts, dropped_are_unknown: bool = False) -> Counts:
        """Take the impossible words, and those of dropped topics, out of a reader's counts."""
        known, lengths, cues = counts
        if self._is_impossible is not None:
            known = known.copy()
            known.data[self._is_impossible[known.indices]] = 0
            known.eliminate_zeros()
        if self._dropped:
            theirs = self._dropped(known)
            known = (known - theirs).sorted_indices()
            if not dropped_are_unknown:
                lengths = lengths - count_tokens(theirs)
        return Counts(known, lengths, cues)

    def read_bags(self, documents: Piece) -> Bags:
        """Count all the terms, also those that the model lacks."""
        if not is_matrix(documents):
            return self.reader.read_bags(documents)
        if self._column_names is None:
            return Bags(self.reader.terms, documents)
        return self.reader.tokenizer.translate(Bags(self._column_names, documents))


def warn_if_mostly_unknown(known: float, unknown: float) -> None:
    """Warn if the model does not know most of some documents' tokens."""
    if unknown > known:
        warnings.warn(
            f"The model does not know {unknown / (known + unknown):.0%} of these tokens, and "
            "ignores them. Check that the documents are in the language and the form (text, "
            "tokens or counts) of those it was fitted on.",
            TopicWarning,
            stacklevel=3,
        )
