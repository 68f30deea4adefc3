"""The sample that is studied: a few documents on the driver, as counts of terms and cues."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.corpus.documents import Documents
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.corpus.vectors import is_vector, vectors_to_counts
from spark_anchor.dataset.local import LocalDataset
from spark_anchor.infer.counter import WordCounter
from spark_anchor.text.cues import CueTable, choose_cues
from spark_anchor.text.languages import load_common_words
from spark_anchor.text.reader import Counts, Reader
from spark_anchor.text.repeats import mark_later_copies, sign_texts
from spark_anchor.topics.document_model import ONE_TOPIC_IF_SHORT
from spark_anchor.topics.model import Model


@dataclass(frozen=True)
class Sample:
    """Documents that each have a term."""

    counts: sp.csr_matrix  # documents x terms and then cues. A long document has no cues.
    cues: tuple[str, ...]
    rows: pa.Table  # `document`, and whatever else came with it

    @property
    def terms(self) -> int:
        """The size of the vocabulary."""
        return self.counts.shape[1] - len(self.cues)

    @classmethod
    def from_counts(cls, rows: pa.Table, counts: Counts, cues: Sequence[str] = ()) -> "Sample":
        """Put the counts of some rows together, and leave out the rows that have no term."""
        lengths = count_tokens(counts.known)
        counts = counts.keep_cues(ONE_TOPIC_IF_SHORT.has_one_topic(lengths))
        return cls(counts.with_cues, tuple(cues), rows).keep(lengths > 0)

    @classmethod
    def read(cls, rows: pa.Table, reader: Reader, cues: Sequence[str] = ()) -> "Sample":
        """Count the terms and these cues in a column `document` of texts or lists of tokens."""
        counts = reader.count(get_documents(rows), CueTable(cues) if cues else None)
        return cls.from_counts(rows, counts, cues)

    @classmethod
    def count_for(cls, model: Model, rows: pa.Table, columns: list[str] | None = None) -> "Sample":
        """Count a column `document` of any kind as a model does. `columns` name counts' words."""
        documents = Documents(LocalDataset.of(rows), "document", columns) if columns else None
        counter = WordCounter(model).adapt_to(documents)
        piece = rows["document"].combine_chunks()
        if is_vector(piece.type):
            piece = vectors_to_counts(piece, len(columns or model.vocabulary))
        else:
            piece = get_documents(rows)
        cues = model.topics.cues
        return cls.from_counts(rows, counter.count(piece), cues.words if cues else ())

    def keep(self, is_kept: np.ndarray) -> "Sample":
        """Return the sample of the marked documents."""
        return replace(self, counts=self.counts[is_kept], rows=self.rows.filter(is_kept))


def get_documents(rows: pa.Table) -> pa.Array:
    """Return the column `document` as a reader takes it. Text may be invalid UTF-8."""
    documents = rows["document"].combine_chunks()
    if pa.types.is_list(documents.type):
        return documents.cast(pa.large_list(pa.large_string()))
    return documents.cast(pa.large_binary()).view(pa.large_string())


def number_tags(sample: Sample, categories: list[str]) -> np.ndarray:
    """Return the place of each document's category among these, or -1."""
    places = pc.index_in(sample.rows["category"], pa.array(categories, pa.string()))
    return places.fill_null(-1).to_numpy().astype(int)


def review_texts(rows: pa.Table, reader: Reader, min_df: int) -> tuple[list[str], np.ndarray]:
    """Return the cues of some texts, and which texts are near-copies of earlier ones."""
    with reader.read(get_documents(rows)) as (words, units):
        cues = choose_cues(words, units, reader.tokenizer, min_df)
        return cues, mark_later_copies(sign_texts(words))


def find_languages(rows: pa.Table, reader: Reader) -> np.ndarray:
    """Return the number, among the reader's languages, of the one whose words each text has most.

    A text with no common word of any language gets -1.
    """
    lists = [load_common_words(code) for code in reader.tokenizer.languages]
    words = sorted(set().union(*lists))
    members = np.array([[word in own for own in lists] for word in words], np.float32)
    counts = reader.count(get_documents(rows), CueTable(words)).cues
    hits = counts @ (members / members.sum(axis=1, keepdims=True))
    return np.where(hits.any(axis=1), hits.argmax(axis=1), -1)
