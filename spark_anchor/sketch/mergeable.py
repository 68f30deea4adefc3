"""A sketch that can be stored and merged: all that a fit needs to know of some documents."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa

from spark_anchor.corpus.seen_rows import SeenRows
from spark_anchor.runtime.threads import chunks
from spark_anchor.settings.base import Options
from spark_anchor.sketch.sample import Sample
from spark_anchor.sketch.sums import Weighting
from spark_anchor.text.tokenizer import Tokenizer

SUMS = "squares", "singles", "row_sums", "df", "tokens"  # those of `sums.Sketch`, and one more
BLOCK_BYTES = 32 << 20
Blocks = Iterator[tuple[slice, np.ndarray]]


class Body(Protocol):
    """A sketch's arrays, which may still be in their files."""

    @property
    def words(self) -> pa.Table:
        """A row for each `word`, with its SUMS."""

    @property
    def sample(self) -> Sample:
        """The sample of the documents."""

    def read_blocks(self, name: str) -> Blocks:
        """Yield the rows of "products" or "middle", a block at a time."""

    def load(self) -> "LoadedBody":
        """Return all the arrays, in memory."""


@dataclass(frozen=True)
class LoadedBody:
    """A `Body` in memory."""

    words: pa.Table
    sample: Sample
    products: np.ndarray  # (words, S) float32
    middle: np.ndarray  # (S, S) float64. It also covers words that a merge has dropped.

    def read_blocks(self, name: str) -> Blocks:
        matrix = getattr(self, name)
        step = max(1, BLOCK_BYTES // matrix[0].nbytes)
        return ((rows, matrix[rows]) for rows in chunks(len(matrix), step))

    def load(self) -> "LoadedBody":
        return self


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MergeableSketch:
    """The data behind `CorpusSketch`."""

    settings: Options  # the options that it was made with
    summary: dict[str, int]  # counts of documents, tokens and words
    tokenizer: Tokenizer
    weighting: Weighting
    is_fixed: bool  # The caller chose the words, so a fit keeps their number and order.
    fingerprints: list[str]  # of each input that went into it
    seen: SeenRows
    body: Body

    @property
    def vocabulary(self) -> list[str]:
        """The words that were sketched."""
        return self.body.words["word"].to_pylist()

    @property
    def document_frequencies(self) -> np.ndarray:
        """For each word, how many of the documents hold it."""
        return self.body.words["df"].to_numpy().astype(np.int64)
