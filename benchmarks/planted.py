"""Generated text with a Zipf vocabulary and known topics."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment

from spark_anchor.runtime.threads import chunks

TOPICS, ALPHA, MEAN_LENGTH = 100, 0.05, 1000 / 3
_STOP_WORDS = 100  # the law's first ranks, which a stop list takes


@dataclass(frozen=True)
class Planted:
    documents: int
    words: int
    k: int = TOPICS

    @cached_property
    def vocabulary(self) -> list[str]:
        return [f"w{rank}" for rank in range(self.words)]

    @cached_property
    def topics(self) -> sp.csr_matrix:
        """Half of the words belong to one topic, and the rest to several; common words to many."""
        random, rank = np.random.default_rng(0), np.arange(self.words) + _STOP_WORDS
        homes = np.where(random.random(self.words) < 0.5, 1, 3) + 3000 // rank
        word = np.repeat(np.arange(self.words), homes)
        weights = random.dirichlet([2, 2], len(word))[:, 0] / (rank * homes)[word]
        topics = sp.csr_matrix((weights, (random.integers(self.k, size=len(word)), word)))
        return sp.diags(1 / np.ravel(topics.sum(axis=1))) @ topics

    def tables(self) -> Iterator[pa.Table]:
        random, spelled = np.random.default_rng(1), pa.array(self.vocabulary)
        ladder = np.cumsum(self.topics.data)  # topic t's words lie between t and t + 1
        for rows in chunks(self.documents, 5000):
            size = rows.stop - rows.start
            lengths = 2 + random.negative_binomial(4, 4 / (2 + MEAN_LENGTH), size)
            tokens = random.multinomial(lengths, random.dirichlet([ALPHA] * TOPICS, size))
            own = np.tile(np.arange(TOPICS), size)
            if self.k != TOPICS:  # each document mixes as many topics, drawn from all
                own = random.integers(self.k, size=len(own))
            topic = np.repeat(own, tokens.ravel())
            cell = np.searchsorted(ladder[:-1], topic + random.random(len(topic)))
            words = spelled.take(self.topics.indices[cell])
            lists = pa.ListArray.from_arrays(np.r_[0, np.cumsum(lengths)], words)
            yield pa.table({"text": pc.binary_join(lists, " ")})

    def found(self, found: sp.csr_matrix) -> float:
        """The share of the topics whose nearest found one has a cosine of 0.8, in square roots."""
        true, roots = self.topics.sqrt().tocsr(), found.sqrt().T.tocsr()
        nearest = [(true[some] @ roots).max(axis=1).toarray() for some in chunks(self.k, 500)]
        return float((np.concatenate(nearest) >= 0.8).mean())

    def recovery(self, topic_word: np.ndarray) -> dict[str, float]:
        """Errors of the matched topics, beside that of counting tokens whose topics are known."""
        random, errors, floors, shared = np.random.default_rng(2), [], [], []
        likeness = np.array([self.topics.sqrt() @ np.sqrt(found) for found in topic_word])
        for found, topic in zip(*linear_sum_assignment(likeness, maximize=True), strict=True):
            fitted, true = topic_word[found], self.topics[topic].toarray().ravel()
            drawn = random.poisson(true * self.documents * MEAN_LENGTH / TOPICS)
            errors.append(np.abs(fitted - true).sum())
            floors.append(np.abs(drawn / drawn.sum() - true).sum())
            tops = (set(np.argpartition(-each, 20)[:20]) for each in (fitted, true))
            shared.append(len(set.intersection(*tops)) / 20)
        return {
            "mean L1": np.mean(errors),
            "worst L1": max(errors),
            "L1 of sampling alone": np.mean(floors),
            "top 20 words shared": np.mean(shared),
        }
