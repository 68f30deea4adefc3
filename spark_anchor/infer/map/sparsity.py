"""The sparsity theorem of Sontag and Roy, for the most probable mixture with alpha < 1."""

from collections.abc import Iterable

import numpy as np
import scipy.sparse as sp

from spark_anchor.infer.solver import chosen_alpha
from spark_anchor.settings.inference import InferenceSettings


def sparsity_bounds(
    word_topic: np.ndarray,
    alpha: np.ndarray,
    settings: InferenceSettings,
    batches: Iterable[sp.csr_matrix],
) -> dict[str, np.ndarray]:
    """For each document, kappa and two thresholds, between which no optimal theta_t lies.

    Kappa is the greatest ratio of two nonzero probabilities of one of the document's words. The
    theorem has one alpha; of unequal ones, each threshold takes that which weakens it. With an
    alpha of 1 or more it does not apply, and the thresholds are NaN.
    """
    alpha = chosen_alpha(alpha, settings)
    (size, k) = word_topic.shape
    counts = sp.vstack([sp.csr_matrix((0, size)), *batches])
    documents, words, repeats = sp.find(counts)
    tokens = np.maximum(np.bincount(documents, repeats, counts.shape[0]), 1)
    smallest = word_topic.min(axis=1, where=word_topic > 0, initial=1)
    least, most = (alpha.min(), alpha.max()) if alpha.max() < 1 else (np.nan, np.nan)
    kappa = np.ones(len(tokens))
    with np.errstate(over="ignore"):
        np.maximum.at(kappa, documents, (word_topic.max(axis=1) / smallest)[words])
        lower = np.exp(1 / (1 - most) + 2) * settings.epsilon
    upper = np.exp(-(3 + np.log(k)) / least) / kappa / tokens**2
    return {"kappa": kappa, "lower": np.full(len(kappa), lower), "upper": upper}
