"""What inference returns for a batch of documents."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Answer:
    mixtures: np.ndarray  # (documents, k) float64; each row sums to 1
