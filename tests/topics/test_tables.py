"""Dense and sparse forms stand behind one interface, so they must agree on each method."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp

from spark_anchor.topics.probabilities import DenseProbabilities, Probabilities, SparseProbabilities
from spark_anchor.topics.tables import DenseTable, SparseTable, Table, make_grouping, to_array

WORDS, K = 30, 6
RANDOM = np.random.default_rng(0)
COUNTS = (RANDOM.gamma(1, 50, (WORDS, K)) * (RANDOM.random((WORDS, K)) < 0.4)).astype(np.float32)
COUNTS[4] = 0
BY_WORD, BY_TOPIC = RANDOM.random(WORDS), RANDOM.random(K)
MORE = RANDOM.dirichlet(np.ones(WORDS), 2)
SOURCES = np.array([7, -1, 4, 29, *range(10, 25)])
GROUPING = make_grouping(np.array([0, 1, 0, 2, 2, 1]))

# Each call, and what it must give.
TABLE_CALLS = {
    "shape": (lambda table: table.shape, (WORDS, K)),
    "k": (lambda table: table.k, K),
    "convert array": (lambda table: table.convert(MORE), MORE),
    "convert matrix": (lambda table: table.convert(sp.csc_matrix(MORE)), MORE),
    "to_dense": (lambda table: table.to_dense(), COUNTS),
    "to_sparse": (lambda table: table.to_sparse().toarray(), COUNTS),
    "get_topic": (lambda table: table.get_topic(2), COUNTS[:, 2]),
    "sum": (lambda table: table.sum(), COUNTS.sum()),
    "sum_topics": (lambda table: table.sum_topics(), COUNTS.sum(axis=0)),
    "sum_words": (lambda table: table.sum_words(), COUNTS.sum(axis=1)),
    "scale words": (lambda table: table.scale(by_word=BY_WORD), COUNTS * BY_WORD[:, None]),
    "scale topics": (lambda table: table.scale(by_topic=BY_TOPIC), COUNTS * BY_TOPIC),
    "append array": (lambda table: table.append(MORE.T), np.c_[COUNTS, MORE.T]),
    "append matrix": (lambda table: table.append(sp.csr_matrix(MORE.T)), np.c_[COUNTS, MORE.T]),
    "drop_traces": (lambda table: table.drop_traces(20), COUNTS * (COUNTS > 20)),
    "take_topics": (lambda table: table.take_topics([5, 0]), COUNTS[:, [5, 0]]),
    "take_topics slice": (lambda table: table.take_topics(slice(2)), COUNTS[:, :2]),
    "take_words": (
        lambda table: table.take_words(SOURCES),
        COUNTS[SOURCES] * (SOURCES >= 0)[:, None],
    ),
    "combine": (lambda table: table.combine(GROUPING), COUNTS @ GROUPING.toarray()),
    "+ and *": (lambda table: table + table * 0.5, 1.5 * COUNTS),
    "pickle": (lambda table: pickle.loads(pickle.dumps(table)), COUNTS),
}

PROBABILITY_CALLS = {
    "shape": lambda topics: topics.shape,
    "get_topic": lambda topics: topics.get_topic(2),
    "get_topic of words": lambda topics: topics.get_topic(2, [9, 4]),
    "get_words": lambda topics: topics.get_words([9, 4]),
    "get_words slice": lambda topics: topics.get_words(slice(3, 8)),
    "to_array": lambda topics: topics.to_array(),
    "to_sparse": lambda topics: topics.to_sparse(),
    "average": lambda topics: topics.average(BY_WORD),
    "mix": lambda topics: topics.mix(BY_TOPIC),
    "sum_words": lambda topics: topics.sum_words(),
    "combine": lambda topics: topics.combine(GROUPING / 2),
    "append": lambda topics: topics.append(MORE),
    "take_words": lambda topics: topics.take_words(SOURCES),
    "take_topics": lambda topics: topics.take_topics(np.array([5, 0])),
    "pickle": lambda topics: pickle.loads(pickle.dumps(topics)),
}


def make_tables():
    return DenseTable(COUNTS.copy()), SparseTable(sp.csr_matrix(COUNTS))


def make_probabilities():
    smoothing = np.linspace(0.01, 0.05, WORDS)
    return (
        DenseProbabilities.from_weights((COUNTS + smoothing[:, None]).astype(np.float32)),
        SparseProbabilities.from_counts(sp.csr_matrix(COUNTS), smoothing),
    )


@pytest.mark.parametrize("name", TABLE_CALLS)
def test_tables_agree_and_are_left_unchanged(name):
    call, expected = TABLE_CALLS[name]
    for table in make_tables():
        found = call(table)
        if isinstance(found, Table):
            assert type(found) is type(table)
            assert type(found.values) is type(table.values)
            found = found.to_dense()
        np.testing.assert_allclose(found, expected, rtol=1e-5)
        np.testing.assert_array_equal(table.to_dense(), COUNTS)


def test_only_a_dense_table_needs_further_tokens_spread():
    dense, sparse = (table.spread(BY_WORD).to_dense() for table in make_tables())
    expected = COUNTS + np.outer(BY_WORD, COUNTS.sum(axis=0) / COUNTS.sum())
    np.testing.assert_allclose(dense, expected, rtol=1e-5)
    np.testing.assert_array_equal(sparse, COUNTS)


@pytest.mark.parametrize("name", PROBABILITY_CALLS)
def test_probabilities_agree_and_are_left_unchanged(name):
    both = make_probabilities()
    results = map(PROBABILITY_CALLS[name], both)
    arrays = (each.to_array() if isinstance(each, Probabilities) else each for each in results)
    np.testing.assert_allclose(*arrays, rtol=1e-5)
    for used, fresh in zip(both, make_probabilities(), strict=True):
        np.testing.assert_array_equal(used.to_array(), fresh.to_array())


@pytest.mark.parametrize("name", ["make_profiles", "make_unit_rows"])
def test_similarities_agree_but_for_the_faint_words(name):
    rows = (to_array(getattr(topics, name)()) for topics in make_probabilities())
    np.testing.assert_allclose(*(each @ each.T for each in rows), atol=0.02)


@pytest.mark.parametrize("count", [1, 5, WORDS])
def test_the_contenders_hold_the_likeliest_words(count):
    for topics in make_probabilities():
        for topic in range(K):
            likeliest = np.argsort(-topics.get_topic(topic))[:count]
            assert set(likeliest) <= set(topics.find_contenders(topic, count))


def test_a_solver_gets_the_same_probabilities():
    dense, sparse = (topics.prepare_for_solver() for topics in make_probabilities())
    np.testing.assert_allclose(dense.T, sparse.to_array(), rtol=1e-5)
