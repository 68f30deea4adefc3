"""Corpora drawn from known topics."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment


@dataclass
class Planted:
    counts: sp.csr_matrix
    words: list[str]  # the first k are the anchors
    topics: np.ndarray
    mixtures: np.ndarray

    @cached_property
    def tokens(self):
        words = np.array(self.words)
        return [np.repeat(words[row.indices], row.data.astype(int)).tolist() for row in self.counts]

    @cached_property
    def texts(self):
        return [" ".join(tokens) for tokens in self.tokens]

    def errors(self, model):
        """L1 error of each planted topic under the best matching, and the matching."""
        column = {word: index for index, word in enumerate(self.words)}
        found = np.zeros((model.k, len(self.words)))
        found[:, [column[word] for word in model.vocabulary]] = model.topic_word
        distances = np.abs(self.topics[:, None] - found).sum(axis=2)
        planted, matched = linear_sum_assignment(distances)
        return distances[planted, matched], matched


def plant(k=4, size=200, documents=1500, length=40, alpha=0.1, seed=0, spread=0.1, anchor=0.04):
    rng = np.random.default_rng(seed)
    topics = np.hstack(
        [anchor * np.eye(k), (1 - anchor) * rng.dirichlet(np.full(size - k, spread), k)]
    )
    mixtures = rng.dirichlet(np.broadcast_to(alpha, k), documents)
    lengths = rng.multinomial(length, mixtures)
    rows = np.concatenate([np.repeat(np.arange(documents), lengths[:, t]) for t in range(k)])
    columns = np.concatenate([rng.choice(size, lengths[:, t].sum(), p=topics[t]) for t in range(k)])
    counts = sp.csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), (documents, size))
    words = ["zq" + "".join(letters) for letters in product("bcdfghjklmnpqrstvwxz", repeat=3)]
    return Planted(counts, words[:size], topics, mixtures)


class Subjects:
    """Texts that are each about one of many subjects, which share only their filler."""

    SIZE = 40

    def __init__(self, length, filler=0.15):
        self.length, self._share, self._rng = length, filler, np.random.default_rng(0)
        self._words = ["zq" + "".join(each) for each in product("bcdfghjklmnpqrtvwxz", repeat=3)]
        self.filler = self._words[-20:]

    def words(self, subject):
        """The likeliest first."""
        return self._words[subject * self.SIZE :][: self.SIZE]

    def texts(self, subjects, count):
        own = 1 / np.arange(2, self.SIZE + 2)
        chances = np.r_[own / own.sum() * (1 - self._share), np.full(20, self._share / 20)]
        choices = [self.words(subject) + self.filler for subject in subjects]
        draw = (choices[row % len(choices)] for row in range(count))
        return [" ".join(self._rng.choice(words, self.length, p=chances)) for words in draw]

    def counts(self, subjects, count, words):
        texts = [text.split() for text in self.texts(subjects, count)]
        return sp.csr_matrix([[text.count(word) for word in words] for text in texts])

    def topic(self, model, subject):
        """The number of the topic that is about the subject. There must be one."""
        own = model.topic_word[:, np.isin(model.vocabulary, self.words(subject))].sum(axis=1)
        assert own.max() > 0.5
        return int(own.argmax())


def random_counts(documents, size, density, seed=0):
    """Ragged counts, with an empty document and one of a single token."""
    rng = np.random.default_rng(seed)
    dense = rng.integers(1, 5, (documents, size)) * (rng.random((documents, size)) < density)
    dense[:2] = 0
    dense[1, 0] = 1
    return sp.csr_matrix(dense.astype(np.float32))


def papers_q(counts):
    """Equation 1 of Mimno's paper, a document at a time, times the number of documents."""
    q = np.zeros((counts.shape[1],) * 2)
    for n in counts.toarray().astype(float):
        if n.sum() >= 2:
            q += np.outer(n, n) / (n.sum() * (n.sum() - 1) / 2)
    np.fill_diagonal(q, 0)
    return q


def dense_projection(projection, keys):
    pattern = projection.make_pattern(keys)[:, :]
    return projection.scale * (pattern.toarray() if sp.issparse(pattern) else pattern).astype(float)


def assert_same_topics(one, other, by_name=False):
    if by_name:
        order = [one.vocabulary.index(word) for word in other.vocabulary]
    else:
        assert one.vocabulary == other.vocabulary
        order = slice(None)
    assert one.anchors == other.anchors
    assert np.abs(one.topic_word[:, order] - other.topic_word).sum(axis=1).max() < 0.01


def many_subjects(subjects, documents, each=1, length=12, seed=0, first=0, size=None):
    """Counts in which subject s has words 8 s to 8 s + 7, and each document's subjects."""
    rng = np.random.default_rng(seed)
    about = first + rng.integers(subjects, size=(documents, each))
    ranks = rng.choice(8, (documents, each, length), p=np.arange(8, 0, -1) / 36)
    words = (8 * about[:, :, None] + ranks).ravel()
    rows = np.repeat(np.arange(documents), each * length)
    shape = documents, size or 8 * (first + subjects)
    return sp.csr_matrix((np.ones(len(rows), np.float32), (rows, words)), shape), about
