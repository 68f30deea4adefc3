import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from spark_anchor.infer.sample.variates import dirichlet, split_word
from tests.infer.cases import (
    every_assignment,
    random_documents,
    random_topics,
    solve,
    topics_of_sets,
    word_topic_counts,
)

CASES = [
    ("gibbs", [0.1, 0.1, 0.1]),
    ("gibbs", [0.05, 0.6, 2.5]),
    ("gibbs", [1.0, 2.0, 4.0]),
    ("walk", [1.0, 1.0, 1.0]),
    ("walk", [1.0, 2.0, 4.0]),
    ("walk", [1.5, 1.0]),
]


def small_case(alpha):
    random = np.random.default_rng(len(alpha))
    psi, counts = random_topics(random, 4, len(alpha), 0.2), np.array([3, 1, 2, 1])
    sizes, values = every_assignment(psi, np.array(alpha), counts)
    return psi, counts, sizes, softmax(values)


def assert_near(runs, expected, error_at_most):
    """`runs` are independent estimates, so their spread gives the Monte Carlo error."""
    error = runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
    assert (error < error_at_most).all()
    assert (np.abs(runs.mean(axis=0) - expected) <= 4.5 * error + 1e-12).all()


@pytest.mark.parametrize(("solver", "alpha"), CASES)
def test_means_and_variances_match_the_exact_posterior(solver, alpha):
    psi, counts, sizes, chances = small_case(alpha)
    shapes, total = sizes + alpha, counts.sum() + sum(alpha)
    mean = chances @ shapes / total
    variance = chances @ (shapes * (shapes + 1)) / (total * (total + 1)) - mean**2
    options = {"inference": "sample", "solver": solver, "samples": 1000}
    answers = [solve(psi, alpha, counts, seed=seed, **options) for seed in range(30)]
    draws = np.array([answer.draws[0] for answer in answers])
    assert_near(draws.mean(axis=1), mean, 0.004)
    assert_near(((draws - mean) ** 2).mean(axis=1), variance, 0.002)
    np.testing.assert_allclose(answers[0].mixtures[0], draws[0].mean(axis=0))
    assert all(1 <= answer.r_hat[0] < 1.02 for answer in answers)


@pytest.mark.parametrize(("solver", "alpha"), [CASES[1], CASES[4]])
def test_word_topics_are_a_posterior_draw(solver, alpha):
    """Copies of one document under other word numbers get other random streams."""
    psi, counts, sizes, chances = small_case(alpha)
    many = np.tile(psi, (600, 1))
    answer = solve(many, alpha, np.kron(np.eye(600), counts), inference="sample", solver=solver)
    drawn = np.array([word_topic_counts(answer, d, many.shape).sum(axis=0) for d in range(600)])
    assert_near(drawn, chances @ sizes, 0.1)


@pytest.mark.parametrize("solver", ["gibbs", "walk"])
def test_draws_depend_only_on_the_seed_and_the_content(solver):
    random = np.random.default_rng(0)
    psi = random_topics(random, 50, 6)
    counts = np.vstack([random_documents(random, psi, 2, tokens) for tokens in (0, 5, 200)])
    options = {"inference": "sample", "solver": solver, "samples": 7}
    together = solve(psi, 1.2, counts, **options)
    for d, document in enumerate(counts):
        apart = solve(psi, 1.2, [counts[-1], document], **options)
        assert (apart.draws[1] == together.draws[d]).all() and apart.r_hat[1] == together.r_hat[d]
        tables = word_topic_counts(apart, 1, psi.shape), word_topic_counts(together, d, psi.shape)
        assert (tables[0] == tables[1]).all() and (tables[0].sum(axis=1) == document).all()
    assert (solve(psi, 1.2, counts, seed=-1, **options).draws != together.draws).all()


def test_r_hat_exposes_chains_that_cannot_cross_between_covers():
    psi = topics_of_sets([range(6), range(6)], 6)
    options = {"inference": "sample", "samples": 8, "budget": 1}
    stuck = [solve(psi, 1e-9, np.ones(6), seed=seed, **options) for seed in range(20)]
    split = [answer for answer in stuck if 0.1 < answer.mixtures[0, 0] < 0.9]
    assert len(split) >= 10 and all(answer.r_hat[0] > 2 for answer in split)


def test_chains_that_disagree_run_longer_while_the_budget_lasts():
    psi = np.array([[0.5, 0.51], [0.5, 0.49]])  # twins, between which tokens drift slowly
    counts = [[100 + d, 100] for d in range(10)]
    brief, patient = (solve(psi, 0.5, counts, inference="sample", budget=b) for b in (2, 500))
    assert np.median(brief.r_hat) > 1.2 and (patient.r_hat <= 1.1).all()


def test_auto_walks_where_few_words_repeat_often():
    psi, counts = random_topics(np.random.default_rng(1), 3, 2), [[1, 1, 0], [900, 500, 700]]
    auto, gibbs, walk = (
        solve(psi, 2, counts, inference="sample", solver=solver).draws
        for solver in ("auto", "gibbs", "walk")
    )
    assert (auto[0] == gibbs[0]).all() and (auto[1] == walk[1]).all()


@pytest.mark.parametrize("shapes", [(0.05, 0.3), (1.0, 1.0), (2.5, 400.0)])
def test_dirichlet_variates(shapes):
    stream, draws = np.zeros(1, np.uint64), np.zeros((5000, 2))
    for draw in draws:
        dirichlet(stream, np.array(shapes), draw)
    assert stats.kstest(draws[:, 0], stats.beta(*shapes).cdf).pvalue > 0.001


@pytest.mark.parametrize("count", [1, 50, 10**9])
def test_a_word_is_split_multinomially(count):
    stream, shares = np.zeros(1, np.uint64), np.zeros((4000, 4))
    psi, theta = np.array([0, 1, 0.5, 0.25]), np.array([0.4, 0.1, 0.2, 0.3])
    for row in shares:
        split_word(stream, psi, theta, count, row)
    chances = psi * theta / (psi @ theta)
    assert (shares.sum(axis=1) == count).all()
    assert_near(shares / count, chances, 0.01)
    np.testing.assert_allclose(shares.var(axis=0), count * chances * (1 - chances), rtol=0.1)
