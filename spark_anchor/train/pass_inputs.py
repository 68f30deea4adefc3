"""What a dense pass and a sparse one are both made from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spark_anchor.sketch.sums import Weighting
from spark_anchor.topics.document_model import DocumentModel
from spark_anchor.topics.tables import Matrix, Table
from spark_anchor.tuning import fit as tuning

Totals = dict[str, Matrix]  # the sums of a pass, by name


class PassInputs(NamedTuple):
    """The table that a pass starts from, and how it treats documents."""

    counts: Table
    document_model: DocumentModel
    has_mixtures: bool  # Some document is too long to have only one topic.
    weighting: Weighting
    seeds: Sequence[np.ndarray]

    def choose_alpha(self, power: int) -> np.ndarray:
        """Return a prior that follows size ** power. Squared, broad topics soak up the filler."""
        weights = (self.counts.sum_topics() + tuning.SMOOTHING * self.counts.shape[0]) ** power
        alpha = (tuning.MEAN_ALPHA * len(weights) * weights / weights.sum()).clip(1e-5)
        seeded = len(self.seeds)
        alpha[:seeded] = alpha[:seeded].clip(tuning.MEAN_ALPHA)  # A small one must not starve.
        return alpha
