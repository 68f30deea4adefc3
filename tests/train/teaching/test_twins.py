"""The routines of teaching, beside slow and obvious twins."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.linear_model import Ridge

from spark_anchor.topics.meaning import make_unit_rows, measure_idf, weigh_by_idf
from spark_anchor.train.study import Study
from spark_anchor.train.teaching.classifier import fit_weights
from spark_anchor.train.teaching.clusters import cluster_vectors
from spark_anchor.train.teaching.regression import solve_ridge
from spark_anchor.train.teaching.validation import Predictions, calibrate, predict_held_out
from spark_anchor.tuning import teaching as tuning
from tests.planted import random_counts

RANDOM = np.random.default_rng(0)
COUNTS = random_counts(202, 30, 0.2)[2:]
COUNTS = COUNTS[COUNTS.getnnz(axis=1) > 0]
ROWS = weigh_by_idf(COUNTS, measure_idf(COUNTS))


def test_ridge_is_scikit_learns():
    targets = RANDOM.standard_normal((ROWS.shape[0], 3)).astype(np.float32)
    expected = Ridge(tuning.RIDGE).fit(ROWS.toarray(), targets).coef_.T
    np.testing.assert_allclose(solve_ridge(ROWS, targets), expected, atol=2e-3)


def test_the_classifier_reaches_the_minimum():
    tags = RANDOM.integers(3, size=ROWS.shape[0])
    prior = np.log(np.float32([0.5, 0.3, 0.2]))
    weights = fit_weights(ROWS, tags, prior)
    errors = softmax(ROWS @ weights + prior, axis=1) - np.eye(3)[tags]
    assert np.abs(ROWS.T @ errors + tuning.CLASSIFIER_PENALTY * weights).max() < 0.01


def test_a_pass_of_a_study_follows_its_formula():
    size = COUNTS.shape[0]
    vectors = make_unit_rows(RANDOM.standard_normal((size, 4))).astype(np.float32)
    hints = RANDOM.standard_normal((size, 3)).astype(np.float32)
    study = Study.prepare(COUNTS, tuning.Balance(tokens=3, pull=2, weight_power=0.5), vectors)
    draft = study.gather(RANDOM.dirichlet([0.2] * 3, size).astype(np.float32))

    tokens = draft.counts.sum(axis=1)
    sizes = draft.counts.sum(axis=0) / tokens.sum()
    shares = draft.counts / tokens[:, None]
    weights = (shares * np.log(shares / sizes)).sum(axis=1) ** 0.5 * tokens / (tokens + 10)
    scores = (weights / np.average(weights, weights=tokens))[:, None] * np.log1p(9 * shares / sizes)
    expected = np.zeros_like(draft.counts)
    for row, vector, hint in zip(np.log2(1 + COUNTS.toarray()), vectors, hints, strict=True):
        logits = np.log(sizes) + 3 * row @ scores / row.sum() + 2 * draft.centroids @ vector + hint
        expected += np.outer(row, softmax(logits))
    found = study.run(draft, 1, lambda rows: hints[rows])
    np.testing.assert_allclose(found.counts, expected, rtol=2e-3)


def test_k_means_finds_clusters_of_very_different_sizes():
    truth = np.repeat(np.arange(5), [400, 200, 50, 20, 10])
    vectors = make_unit_rows(np.eye(8)[truth] + 0.03 * RANDOM.standard_normal((680, 8)))
    members = cluster_vectors(vectors, 5, np.random.default_rng(0))
    assert isinstance(members, sp.csr_matrix)
    assert len(set(zip(truth, members.indices, strict=True))) == len(set(members.indices)) == 5


def test_no_fold_sees_its_own_tags_and_each_has_every_category():
    tags = np.resize([0, -1, 1, 1], 80)

    def learn(shown, held):
        assert (shown[held] == -1).all() and set(tags[held]) == {0, 1}
        return Predictions(held, np.zeros(len(held)))

    assert predict_held_out(learn, tags).categories.tolist() == np.flatnonzero(tags >= 0).tolist()


def test_calibration_recovers_a_known_curve():
    log_odds = RANDOM.uniform(-2, 10, 100_000)
    is_right = RANDOM.random(100_000) < 1 / (1 + np.exp(0.5 - 0.4 * log_odds))
    found = calibrate(Predictions(is_right.astype(int), log_odds), np.ones(100_000, int))
    assert found == pytest.approx((0.4, -0.5), abs=0.06)
