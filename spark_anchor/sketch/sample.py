"""A bounded sample of documents that merges: all those whose key is below a limit.

The limit is the highest that the budget allows. So the sample of a union is a function of its
documents, however they were divided and in whatever order the parts are merged.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus import packing
from spark_anchor.corpus.counts import EVERYTHING, Corpus, Part
from spark_anchor.corpus.hashing import hash_documents
from spark_anchor.settings.base import Options
from spark_anchor.sketch.sums import Sketch

_NO_LIMIT = EVERYTHING.keys[1]


@dataclass(frozen=True)
class Sample:
    """Documents in order of key."""

    counts: sp.csr_matrix  # documents x words
    keys: np.ndarray  # (documents,) int64
    weights: np.ndarray  # (documents,) w_d, as in the sketch that each came from
    limit: int = _NO_LIMIT

    @classmethod
    def make_empty(cls, words: int) -> "Sample":
        """Return the sample of no documents."""
        counts = sp.csr_matrix((0, words), dtype=np.float32)
        return cls(counts, np.zeros(0, np.int64), np.zeros(0))

    @property
    def is_whole(self) -> bool:
        """Whether it holds every document."""
        return self.limit == _NO_LIMIT

    def join(self, other: "Sample", budget: int) -> "Sample":
        """Return the sample of both corpora, in at most `budget` entries. Columns must agree."""
        keys = np.r_[self.keys, other.keys]
        counts = sp.vstack([self.counts, other.counts], "csr")
        order = np.argsort(keys, kind="stable")
        too_many = order[np.cumsum(np.diff(counts.indptr)[order]) > budget]
        limit = min(self.limit, other.limit, *keys[too_many[:1]].tolist())
        kept = order[keys[order] < limit]
        return Sample(counts[kept], keys[kept], np.r_[self.weights, other.weights][kept], limit)


def draw_sample(corpus: Corpus, sketch: Sketch, budget: int) -> Sample:
    """Fetch parts of the sketch's corpus, each of about a batch, until the budget is spent."""
    sample = Sample.make_empty(len(sketch.keys))
    parts = 1 + int(sketch.frequencies.sum()) // packing.BATCH_ENTRIES
    for number in range(parts):
        counts = corpus.collect(Part(number / parts, (number + 1) / parts))
        weights = sketch.weighting.weigh_pairs(packing.count_tokens(counts))
        sample = sample.join(Sample(counts, hash_documents(counts, sketch.keys), weights), budget)
        if not sample.is_whole:
            break
    return sample


def count_sample_entries(settings: Options) -> int:
    """Return how many entries fit in the option `sample_memory`."""
    return int(settings["sample_memory"] * 10**6 / packing.ENTRY.itemsize)
