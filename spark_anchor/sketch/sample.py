"""A bounded sample of documents that merges: all those whose key is below a limit.

The limit is the highest that the budget allows. So the sample of a union is a function of its
documents, however they were divided and in whatever order the parts are merged.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.counts import BATCH_ENTRIES, Corpus, key_range, lengths_of
from spark_anchor.corpus.hashing import document_keys
from spark_anchor.learn.sketch import Sketch

ENTRY_BYTES = 8  # a word's index and its count
_ALL = key_range((0, 1))[1]


@dataclass(frozen=True)
class Sample:
    counts: sp.csr_matrix  # documents x words, in order of key
    keys: np.ndarray  # (documents,) int64
    weights: np.ndarray  # (documents,) w_d, as in the sketch that each came from
    limit: int = _ALL

    @classmethod
    def empty(cls, words: int) -> "Sample":
        counts = sp.csr_matrix((0, words), dtype=np.float32)
        return cls(counts, np.zeros(0, np.int64), np.zeros(0))

    @property
    def is_whole(self) -> bool:
        return self.limit == _ALL

    def joined(self, other: "Sample", budget: int) -> "Sample":
        """The sample of both corpora, in at most `budget` entries. The columns must agree."""
        keys = np.r_[self.keys, other.keys]
        order = np.argsort(keys, kind="stable")
        keys, counts = keys[order], sp.vstack([self.counts, other.counts], "csr")
        fitting = np.searchsorted(np.cumsum(np.diff(counts.indptr)[order]), budget, side="right")
        limit = min(self.limit, other.limit, int(keys[fitting]) if fitting < len(keys) else _ALL)
        kept = order[keys < limit]
        weights = np.r_[self.weights, other.weights]
        return Sample(counts[kept], keys[: len(kept)], weights[kept], limit)


def draw_sample(corpus: Corpus, sketch: Sketch, budget: int) -> Sample:
    """Fetch slices of the sketch's corpus, each of about a batch, until the budget is spent."""
    sample = Sample.empty(len(sketch.keys))
    slices = 1 + int(sketch.frequencies.sum()) // BATCH_ENTRIES
    for number in range(slices):
        counts = corpus.collect((number / slices, (number + 1) / slices))
        keys, weights = document_keys(counts, sketch.keys), sketch.weighting(lengths_of(counts))
        sample = sample.joined(Sample(counts, keys, weights), budget)
        if not sample.is_whole:
            break
    return sample


def sample_budget(settings: Mapping[str, Any]) -> int:
    """In entries."""
    return int(settings["sample_memory"] * 10**6 / ENTRY_BYTES)
