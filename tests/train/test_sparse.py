"""Sparse tables and narrowed documents, each against its dense twin."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_anchor import TopicModel
from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.infer.likelihood import predict_tokens
from spark_anchor.infer.mean import MeanProblem, NarrowedMeanProblem
from spark_anchor.infer.narrowing import VOTES, Narrower
from spark_anchor.settings.ranking import RankSettings
from spark_anchor.sketch.sums import Weighting
from spark_anchor.topics.document_model import MIXTURES, ONE_TOPIC, ONE_TOPIC_IF_SHORT
from spark_anchor.topics.one_topic import OneTopicScores
from spark_anchor.topics.probabilities import DenseProbabilities, SparseProbabilities
from spark_anchor.topics.ranking import rank_words
from spark_anchor.topics.tables import DenseTable, SparseTable
from spark_anchor.train.merging import pair_redundant_topics
from spark_anchor.train.passes import Constraints, Trainer
from spark_anchor.train.schedules import Schedule
from spark_anchor.train.splitting import apportion
from spark_anchor.tuning import fit as tuning
from tests.planted import random_counts

DOCUMENTS = random_counts(60, 90, 0.15)


def table_of(k, seed=0):
    """Some words are in most topics, and some in few or none."""
    rng = np.random.default_rng(seed)
    cells = rng.gamma(1, 5, (90, k)) * (rng.random((90, k)) < np.linspace(0, 1, 90)[:, None] ** 3)
    return sp.csr_matrix(cells, dtype=np.float32)


def topics_of(k, seed=0):
    return SparseProbabilities.from_counts(table_of(k, seed), np.linspace(0.01, 0.02, 90))


@given(st.integers(1, 40), st.integers(0, 99))
@settings(max_examples=15, deadline=None)
def test_sparse_topics_read_as_their_array(k, seed):
    topics, rng = topics_of(k, seed), np.random.default_rng(seed)
    array = topics.cells.toarray().T + np.outer(topics.topic_floor, topics.word_floor)
    by_word, by_topic, mixtures = rng.random(90), rng.random(k), rng.dirichlet(np.ones(k), 60)
    for found, expected in [
        (topics.to_array(), array),
        ([topics.get_topic(topic) for topic in range(k)], array),
        (topics.get_words([7, 3]), array[:, [7, 3]]),
        (topics.average(by_word), array @ by_word),
        (topics.mix(by_topic), by_topic @ array),
        (topics.average(np.ones(90)), np.ones(k)),
        [predict_tokens(DOCUMENTS, mixtures, each) for each in (topics, array.T.astype(float))],
    ]:
        np.testing.assert_allclose(found, expected, rtol=1e-5)
    imported = TopicModel.from_topics(array, alpha=by_topic).topics
    both = topics, DenseProbabilities(topics.to_array())
    pinned = (replace(imported, pinned_probabilities=each) for each in both)
    np.testing.assert_equal(*(rank_words(each, RankSettings(top=15)) for each in pinned))


@pytest.mark.parametrize("k", [5, 200])
def test_a_document_gets_the_topics_with_most_votes_and_their_cells(k):
    counts, topics = table_of(k), topics_of(k)
    votes = counts.toarray() / counts.toarray().sum(axis=1, keepdims=True).clip(1e-9)
    votes *= votes >= np.sort(votes)[:, -min(k, VOTES), None]
    array = np.vstack([topics.to_array(), np.zeros(90)])
    (narrow,) = Narrower(counts, topics)(DOCUMENTS, 16)
    for row, own in zip(range(60), narrow.topics, strict=True):
        tally, real = (DOCUMENTS[row].sqrt() @ votes)[0], own[own < k]
        assert len(set(real)) == len(real) == min(k, 16)
        assert tally[real].min() >= np.delete(tally, real).max(initial=0) - 1e-6
        cells = narrow.table[slice(*DOCUMENTS.indptr[row : row + 2])]
        np.testing.assert_allclose(cells, array[own][:, DOCUMENTS[row].indices].T, rtol=0.004)


def test_with_room_for_every_topic_narrowing_changes_no_answer():
    counts, topics, alpha = table_of(20), topics_of(20), np.linspace(0.02, 0.2, 20)
    narrowed = NarrowedMeanProblem(topics, alpha, alpha)(DOCUMENTS).mixtures
    whole = MeanProblem(topics.to_array().T, alpha)(DOCUMENTS).mixtures
    np.testing.assert_allclose(narrowed, whole, atol=0.005)
    tables = SparseTable(counts), DenseTable(counts.toarray())
    scores = (OneTopicScores.from_counts(table, ONE_TOPIC_IF_SHORT) for table in tables)
    posteriors = (each.compute_posteriors(DOCUMENTS) for each in scores)
    np.testing.assert_allclose(*posteriors, atol=1e-4)


@pytest.mark.parametrize("kind", [MIXTURES, ONE_TOPIC_IF_SHORT, ONE_TOPIC])
def test_with_room_for_every_topic_a_sparse_pass_is_the_dense_one(kind, monkeypatch):
    monkeypatch.setattr(tuning, "SPARSE_SMOOTHING", tuning.SMOOTHING)
    monkeypatch.setattr(tuning, "LEAST_TOKEN_SHARE", 1e-6)
    monkeypatch.setattr(tuning, "PAIRED_SHARE", 0)
    corpus = Corpus.from_counts(DOCUMENTS, hash_words(map(str, range(90)), 0), False)
    trainer, table = Trainer(corpus, Weighting("tokens", 35), kind), table_of(20)
    sparse, dense = (
        trainer.run(start, Schedule([1], alpha_power=1), Constraints())
        for start in (SparseTable(table), DenseTable(table.toarray()))
    )
    assert np.abs(sparse.counts.to_dense() - dense.counts.values).sum() < 0.01 * dense.counts.sum()
    assert np.abs(sparse.pairs.to_dense() - dense.pairs.values).sum() < 0.15 * dense.pairs.sum()


@given(st.lists(st.tuples(st.floats(0.1, 99), st.integers(1, 9)), min_size=1), st.integers(1, 99))
def test_children_are_apportioned_a_seat_at_a_time(parents, total):
    weights, most = map(np.array, zip(*parents, strict=True))
    seats = np.ones(len(parents), int)
    while seats.sum() < min(total, most.sum()):
        seats[np.where(seats < most, weights / (seats + 0.5), 0).argmax()] += 1
    assert apportion(weights, most, total).tolist() == seats.tolist()


@pytest.mark.parametrize("small", [0, 1e-3, 0.5])
def test_a_round_merges_twins_and_many_of_the_topics_that_are_like_no_other(small):
    sizes = np.r_[small * np.linspace(90, 100, 40), np.linspace(100, 200, 60)]
    counts = sp.diags(sizes).tocsr()
    counts = sp.hstack([counts, counts[:, -1]], "csr", np.float32)
    groups = pair_redundant_topics(
        SparseTable(counts), sp.identity(101, format="csr"), 60, seeded=0
    )
    assert groups[99] == groups[100] and 60 <= groups.max() + 1 <= 80
    assert len(set(groups[41:100])) == 59
