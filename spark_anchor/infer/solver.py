"""One inference request, checked once and then run over any number of batches."""

import numpy as np
import scipy.sparse as sp

from spark_anchor.errors import InputError
from spark_anchor.infer.answer import Answer
from spark_anchor.infer.mean import mean_mixtures, relative_likelihoods
from spark_anchor.settings.inference import InferenceSettings


def alpha_per_topic(alpha: tuple[float, ...], k: int) -> np.ndarray:
    if len(alpha) not in (1, k):
        raise InputError(
            f"--alpha has {len(alpha)} values, but there are {k} topics. "
            "Give one number, or one for each topic."
        )
    return np.full(k, alpha, np.float64)


class Solver:
    """Built on the driver, where it refuses a request that cannot be right, and then broadcast."""

    def __init__(self, word_topic: np.ndarray, alpha: np.ndarray, settings: InferenceSettings):
        """`word_topic` is (V, k) float64, p(word | topic); `alpha` is the model's."""
        self.settings = settings
        self.alpha = (
            alpha if settings.alpha is None else alpha_per_topic(settings.alpha, len(alpha))
        )
        self._likelihoods = relative_likelihoods(word_topic)

    def __call__(self, counts: sp.csr_matrix) -> Answer:
        """Solve each row of `counts`: whole float32 numbers, sorted int32 indices, maybe none.

        Words that no topic can produce have already been taken out.
        """
        return Answer(mean_mixtures(counts, self._likelihoods, self.alpha))
