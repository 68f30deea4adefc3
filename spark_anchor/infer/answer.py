"""What inference returns for a batch of documents."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class WordTopics:
    """Triples (word, topic, count). Those of document d are offsets[d] to offsets[d + 1]."""

    offsets: np.ndarray
    words: np.ndarray
    topics: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True)
class Answer:
    """None: this kind of inference has no such field. NaN: one document has no such value."""

    mixtures: np.ndarray  # (documents, k) float64; each row sums to 1
    objective: np.ndarray | None = None  # (documents,)
    optimal: np.ndarray | None = None  # (documents,) bool
    word_topics: WordTopics | None = None
    draws: np.ndarray | None = None  # (documents, samples, k)
    r_hat: np.ndarray | None = None  # (documents,)
