"""Sparse tables and narrowed documents, each against its dense twin."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.infer.mean import MeanProblem, NarrowedMeanProblem
from spark_anchor.infer.narrowing import VOTES, Narrower
from spark_anchor.topics.one_topic import OneTopicScores
from spark_anchor.topics.probabilities import SparseProbabilities
from spark_anchor.learn import refine
from spark_anchor.learn import sparse_pass
from spark_anchor.infer.likelihood import predict_tokens
from spark_anchor.learn.merge import redundant_groups
from spark_anchor.learn.refine import Refiner
from spark_anchor.sketch.sums import Weighting
from spark_anchor.train.starts.splitting import apportion
from spark_anchor.model.ranking import top_word_indices
from spark_anchor.settings.ranking import RankSettings
from tests.planted import random_counts

DOCUMENTS = random_counts(60, 90, 0.15)


def table_of(k, seed=0):
    """Some words are in most topics, and some in few or none."""
    rng = np.random.default_rng(seed)
    cells = rng.gamma(1, 5, (90, k)) * (rng.random((90, k)) < np.linspace(0, 1, 90)[:, None] ** 3)
    return sp.csr_matrix(cells, dtype=np.float32)


def topics_of(k, seed=0):
    return SparseProbabilities.of(table_of(k, seed), np.linspace(0.01, 0.02, 90))


@given(st.integers(1, 40), st.integers(0, 99))
@settings(max_examples=15, deadline=None)
def test_sparse_topics_read_as_their_array(k, seed):
    topics, rng = topics_of(k, seed), np.random.default_rng(seed)
    array = topics.cells.toarray().T + np.outer(topics.topic_floor, topics.word_floor)
    by_word, by_topic, mixtures = rng.random(90), rng.random(k), rng.dirichlet(np.ones(k), 60)
    for found, expected in [
        (topics.toarray(), array),
        (list(topics), array),
        (topics[:, [7, 3]], array[:, [7, 3]]),
        (topics @ by_word, array @ by_word),
        (by_topic @ topics, by_topic @ array),
        (topics.sum(axis=1), np.ones(k)),
        [
            predict_tokens(DOCUMENTS, mixtures, each)
            for each in (topics, array.T.astype(float))
        ],
    ]:
        np.testing.assert_allclose(found, expected, rtol=1e-5)
    ranks = (top_word_indices(each, by_topic, RankSettings(top=15)) for each in (topics, array))
    np.testing.assert_equal(*ranks)


@pytest.mark.parametrize("k", [5, 200])
def test_a_document_gets_the_topics_with_most_votes_and_their_cells(k):
    counts, topics = table_of(k), topics_of(k)
    votes = counts.toarray() / counts.toarray().sum(axis=1, keepdims=True).clip(1e-9)
    votes *= votes >= np.sort(votes)[:, -min(k, VOTES), None]
    array = np.vstack([topics.toarray(), np.zeros(90)])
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
    whole = MeanProblem(topics.toarray().T, alpha)(DOCUMENTS).mixtures
    np.testing.assert_allclose(narrowed, whole, atol=0.005)
    posteriors = (OneTopicScores.of(table, 30)(DOCUMENTS) for table in (counts, counts.toarray()))
    np.testing.assert_allclose(*posteriors, atol=1e-4)


@pytest.mark.parametrize("longest", [0, 30, np.inf])
def test_with_room_for_every_topic_a_sparse_pass_is_the_dense_one(longest, monkeypatch):
    monkeypatch.setattr(refine, "SPARSE_SMOOTHING", refine.SMOOTHING)
    monkeypatch.setattr(sparse_pass, "_LEAST_SHARE", 1e-6)
    monkeypatch.setattr(sparse_pass, "_PAIRED_SHARE", 0)
    corpus = Corpus.of(DOCUMENTS, hash_words(map(str, range(90)), 0), False)
    refiner, table = Refiner(corpus, Weighting("tokens", 35), None, (), 0, longest), table_of(20)
    sparse, dense = refiner.sweep(table), refiner.sweep(table.toarray(), power=1)
    assert np.abs(sparse.counts.toarray() - dense.counts).sum() < 0.01 * dense.counts.sum()
    assert np.abs(sparse.pairs.toarray() - dense.pairs).sum() < 0.15 * dense.pairs.sum()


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
    groups = redundant_groups(counts, sp.identity(101, format="csr"), 60, seeded=0)
    assert groups[99] == groups[100] and 60 <= groups.max() + 1 <= 80
    assert len(set(groups[41:100])) == 59
