"""The sparsity theorem of Sontag and Roy, for the most probable mixture with alpha < 1."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from spark_anchor.errors import InputError
from spark_anchor.infer.solver import Solver


@dataclass(frozen=True)
class Sparsity:
    """One value for each document. Every optimal theta_t is at most `lower` or at least `upper`."""

    kappa: np.ndarray  # the greatest ratio of two nonzero probabilities of one of its words
    lower: np.ndarray  # exp(1 / (1 - alpha) + 2) epsilon
    upper: np.ndarray  # 1 / (kappa exp(3 / alpha) N^2 k^(1 / alpha))


def sparsity(word_topic: np.ndarray, counts: sp.csr_matrix, solver: Solver) -> Sparsity:
    """The theorem has one alpha. Of unequal ones, each threshold takes that which weakens it."""
    alpha, k = solver.alpha, len(solver.alpha)
    if alpha.max() >= 1:
        raise InputError(
            f"The sparsity theorem needs alpha < 1 for every topic, but topic {alpha.argmax()} "
            f"has {alpha.max():.6g}. Give a lower alpha."
        )
    least = word_topic.min(axis=1, where=word_topic > 0, initial=1)
    kappa, tokens = np.ones(counts.shape[0]), np.zeros(counts.shape[0])
    documents, words, repeats = sp.find(counts)
    np.add.at(tokens, documents, repeats)
    with np.errstate(over="ignore"):
        np.maximum.at(kappa, documents, (word_topic.max(axis=1) / least)[words])
        lower = np.exp(1 / (1 - alpha.max()) + 2) * solver.settings.epsilon
    upper = np.exp(-(3 + np.log(k)) / alpha.min()) / kappa / np.maximum(tokens, 1) ** 2
    return Sparsity(kappa, np.full(len(kappa), lower), upper)
