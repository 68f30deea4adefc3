import numpy as np
import pytest

from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.sketch.projection import Projection
from spark_anchor.sketch.sums import Weighting, sketch_corpus
from spark_anchor.train.spectral import lowrank
from spark_anchor.train.spectral.lowrank import Factor, Spectrum
from spark_anchor.train.spectral.points import FactorPoints
from spark_anchor.train.spectral.rectify import rectify
from spark_anchor.tuning import fit as tuning
from tests.planted import papers_q, plant

CORPUS = plant(k=5, size=400, documents=3000)


def factor_of(kind, dimensions, rank=5):
    keys = hash_words(CORPUS.words, 0)
    corpus, projection = (
        Corpus.from_counts(CORPUS.counts, keys, False),
        Projection(kind, dimensions, 0.05),
    )
    sketch = sketch_corpus(corpus, keys, projection, Weighting("pairs"), 10**9)
    return Spectrum(sketch, np.arange(400)).factorize(5, rank, np.arange(400)), sketch


@pytest.mark.parametrize(
    ("kind", "dimensions"), [("none", 400), ("striped", 200), ("gaussian", 200), ("fixed", 900)]
)
def test_factor_is_near_its_dense_twin(kind, dimensions):
    factor, sketch = factor_of(kind, dimensions)
    q = papers_q(CORPUS.counts) * np.outer(factor.scale, factor.scale)
    observed = (sketch.squares - sketch.singles) * factor.scale**2
    for _ in range(6):
        values, vectors = np.linalg.eigh(q)
        best = (vectors[:, -5:] * values[-5:]) @ vectors[:, -5:].T
        np.fill_diagonal(q, np.minimum(best.diagonal(), observed))
    assert np.linalg.norm(factor.rows @ factor.rows.T - best) < 0.03 * np.linalg.norm(best)


def test_lanczos_agrees_with_the_dense_solver(monkeypatch):
    dense = factor_of("none", 400)[0].rows
    monkeypatch.setattr(tuning, "FEWEST_DIRECTIONS", 90)
    monkeypatch.setattr(lowrank, "DENSE_WORDS", 0)
    rows = factor_of("none", 400)[0].rows
    assert (
        0 < np.linalg.norm(rows @ rows.T - dense @ dense.T) < 0.02 * np.linalg.norm(dense.T @ dense)
    )


def test_the_spectrum_shows_the_planted_number_of_topics():
    assert factor_of("striped", 200, rank=12)[0].real_directions == 5
    smooth = Factor(np.arange(1), np.zeros((1, 20)), np.ones(1), np.r_[9, 1 / np.arange(1, 60)])
    assert smooth.real_directions is None


def test_rectifying_equals_its_dense_twin_and_removes_negative_mass(monkeypatch):
    monkeypatch.setattr(tuning, "MOST_RECTIFIED_WORDS", 30)
    rows = np.random.default_rng(0).normal(0.3, 1, (100, 4)).astype(np.float32)
    order = np.argsort(-(rows**2).sum(axis=1))
    watched = np.zeros((100, 100), bool)
    watched[np.ix_(order[:60], order[:30])] = True
    watched |= watched.T
    before = q = (rows @ rows.T).astype(float)
    for _ in range(tuning.RECTIFYING_ROUNDS):
        basis, q = np.linalg.eigh(q)[1][:, -4:], np.where(watched, q.clip(0), q)
        q = q @ basis @ np.linalg.solve(basis.T @ q @ basis, basis.T @ q)
    found = rectify(Factor(np.arange(100), rows, np.ones(100), np.ones(4))).rows
    np.testing.assert_allclose(found @ found.T, q, atol=2e-3)
    assert q[watched].clip(max=0).sum() > 0.3 * before[watched].clip(max=0).sum()


def test_a_tandem_anchor_points_at_the_topic_that_its_words_share():
    topics = np.kron(np.eye(3), np.full(4, 0.2))
    topics = np.hstack([topics, [[0.1, 0.1], [0.2, 0], [0, 0.2]]])
    factor = Factor(np.arange(14), topics.T.astype(np.float32), np.ones(14), np.ones(3))
    points = FactorPoints(factor, topics.sum(axis=0))
    corner, pair = points(np.array([0]))[0], np.array([12, 13])
    tandem, mean = points.locate_together(pair), points(pair).mean(axis=0)
    assert np.linalg.norm(tandem - corner) < 0.4 * np.linalg.norm(mean - corner)
