"""Random problems, and slow, obvious statements of what the solvers compute."""

import itertools

import numpy as np
import scipy.sparse as sp
from scipy.special import gammaln

from spark_anchor.infer.solver import Solver
from spark_anchor.settings.inference import InferenceSettings

ALPHA_RANGES = {"below": (0.01, 0.9), "above": (1.0, 6.0), "mixed": (0.05, 3.0)}


def solve(psi, alpha, counts, **options):
    """`psi` is words x topics, and `counts` one document or several."""
    alpha = np.full(psi.shape[1], alpha, float)
    return Solver(psi, alpha, InferenceSettings(**options))(as_batch(counts))


def as_batch(counts):
    return sp.csr_matrix(np.atleast_2d(counts).astype(np.float32))


def random_topics(random, words, k, zeros=0.0, sharpness=0.5):
    """With a share of `zeros`, but every word has a topic. A last word is left out."""
    psi = random.gamma(sharpness, size=(words + 1, k)) + 1e-9
    zeroed = random.random((words, k)) < zeros
    zeroed[np.arange(words), random.integers(k, size=words)] = False
    psi[:words][zeroed] = 0
    return (psi / psi.sum(axis=0))[:words]


def random_alpha(random, k, kind):
    low, high = ALPHA_RANGES[kind]
    return np.exp(random.uniform(np.log(low), np.log(high), size=random.choice([1, k]))) * np.ones(
        k
    )


def random_documents(random, psi, documents, tokens, alpha=0.3):
    mixtures = random.dirichlet(np.full(psi.shape[1], alpha), documents) @ psi.T + 1e-12
    return np.array([random.multinomial(tokens, row / row.sum()) for row in mixtures])


def map_objective(psi, alpha, counts, theta):
    """For one theta, or a row of them."""
    return np.log(theta) @ (alpha - np.ones(psi.shape[1])) + np.log(theta @ psi.T) @ counts


def every_assignment(psi, alpha, counts):
    """Return the topic sizes and the WORD-LDA value of all k^tokens assignments."""
    k, tokens = psi.shape[1], np.repeat(np.arange(len(counts)), counts)
    topics = np.array(list(itertools.product(range(k), repeat=len(tokens))))
    sizes = (topics[:, :, None] == np.arange(k)).sum(axis=1)
    with np.errstate(divide="ignore"):
        return sizes, gammaln(sizes + alpha).sum(axis=1) + np.log(psi[tokens, topics]).sum(axis=1)


def word_topic_counts(answer, d, shape):
    triples, table = answer.word_topics, np.zeros(shape, np.int64)
    own = slice(triples.offsets[d], triples.offsets[d + 1])
    np.add.at(table, (triples.words[own], triples.topics[own]), triples.counts[own])
    return table


def assign_objective(psi, alpha, table):
    used = table > 0
    return gammaln(table.sum(axis=0) + alpha).sum() + table[used] @ np.log(psi[used])


def topics_of_sets(sets, elements):
    """The slides' reduction: a topic for each set, with one probability for each of its words."""
    psi = np.zeros((elements, len(sets)))
    for topic, members in enumerate(sets):
        psi[list(members), topic] = 1 / max(map(len, sets))
    return psi
