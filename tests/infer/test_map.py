import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from spark_anchor import TopicModel
from spark_anchor.infer.map.cccp import SCRATCH_ROWS, climb_all
from spark_anchor.infer.map.certificate import certify_all
from spark_anchor.infer.map.eg import ascend
from spark_anchor.infer.map.problem import MapProblem
from spark_anchor.infer.map.supports import try_supports
from spark_anchor.settings.inference import InferenceSettings
from tests.infer.cases import (
    as_batch,
    map_objective,
    random_alpha,
    random_documents,
    random_topics,
    solve,
    topics_of_sets,
)


def batch_of(psi, alpha, counts, **options):
    settings = InferenceSettings(inference="map", **options)
    return MapProblem(psi, alpha, "cccp", settings).batch_of(as_batch(counts))


def scipy_optimum(psi, alpha, counts, epsilon):
    """L-BFGS-B over weights >= 0, mapped onto the mixtures that keep the floor."""
    k = len(alpha)

    def loss(weights):
        total = weights.sum()
        theta = epsilon + (1 - k * epsilon) * weights / total
        slopes = (1 - k * epsilon) * ((alpha - 1) / theta + (counts / (psi @ theta)) @ psi)
        gradient = (slopes - slopes @ weights / total) / total
        return -map_objective(psi, alpha, counts, theta), -gradient

    weights, tight = np.full(k, 1 / k), {"ftol": 0, "gtol": 1e-10}
    for _ in range(4):  # it can stop early after a poor line search
        result = minimize(loss, weights, jac=True, bounds=[(0, 1)] * k, options=tight)
        weights = result.x / result.x.sum() + 1e-9
    return -result.fun


def concave_case(random):
    k = int(random.integers(2, 12))
    psi = random_topics(random, 40, k, random.choice([0, 0.4]))
    alpha = np.where(random.random(k) < random.choice([0, 0.5, 1]), 1, random.uniform(1, 4, k))
    return psi, alpha, random_documents(random, psi, 1, random.choice([1, 5, 50, 500]))[0]


@given(seed=st.integers(0, 2**32), epsilon=st.sampled_from([1e-6, 1e-3, 0.05]))
def test_eg_agrees_with_scipy(seed, epsilon):
    psi, alpha, counts = concave_case(np.random.default_rng(seed))
    answer = solve(psi, alpha, counts, inference="map", solver="eg", epsilon=epsilon)
    expected = scipy_optimum(psi, alpha, counts, epsilon)
    assert answer.optimal[0] and answer.objective[0] == pytest.approx(expected, abs=1e-6)
    from_afar = np.eye(len(alpha))[:1].copy()
    assert ascend(batch_of(psi, alpha, counts, epsilon=epsilon), from_afar)[0]
    assert map_objective(psi, alpha, counts, from_afar[0]) == pytest.approx(expected, abs=1e-6)


@given(seed=st.integers(0, 2**32))
def test_eg_needs_no_floor(seed):
    psi, alpha, counts = concave_case(np.random.default_rng(seed))
    free, floored = (solve(psi, alpha, counts, inference="map", epsilon=e) for e in (0, 1e-12))
    assert free.optimal[0] and free.objective[0] == pytest.approx(floored.objective[0], abs=1e-6)


def test_the_certificate_is_given_only_near_the_optimum():
    random, given_count = np.random.default_rng(0), 0
    for _ in range(30):
        psi, alpha, counts = concave_case(random)
        answer, k = solve(psi, alpha, counts, inference="map"), len(alpha)
        blend = np.logspace(-14, 0, 29)[:, None]
        mixtures, proven = (1 - blend) * answer.mixtures + blend / k, np.zeros(29, bool)
        certify_all(batch_of(psi, alpha, np.tile(counts, (29, 1))), mixtures, np.zeros(k), proven)
        shortfall = answer.objective[0] - map_objective(psi, alpha, counts, mixtures)
        assert (shortfall[proven] <= 1.01e-7).all() and not proven[-1]
        given_count += proven.sum()
    assert given_count > 100


@given(seed=st.integers(0, 2**32), kind=st.sampled_from(["below", "above", "mixed"]))
def test_cccp_never_lowers_the_objective(seed, kind):
    """The same start under ever larger budgets shows the climb one round at a time."""
    random = np.random.default_rng(seed)
    psi, alpha = random_topics(random, 30, 6, 0.2), random_alpha(random, 6, kind)
    counts = random_documents(random, psi, 1, random.choice([1, 4, 40, 400]))[0]
    start = 1e-6 + (1 - 6e-6) * random.dirichlet(np.ones(6))
    batch, path = batch_of(psi, alpha, np.tile(counts, (300, 1))), np.tile(start, (300, 1))
    batch.budgets[:-1] = 300 * np.arange(299)
    climb_all(batch, path, 6, np.zeros((SCRATCH_ROWS, 6)))
    values = map_objective(psi, alpha, counts, np.vstack([start, path]))
    assert (np.diff(values) >= -1e-10).all() and values[-1] > values[0]

    theta = path[-1]  # a local maximum: no topic above the floor has a lower slope than another
    slopes = (alpha - 1) / theta + (counts / (psi @ theta)) @ psi
    assert slopes.max() - slopes[theta > 1e-6].min() < 1e-3 * (counts.sum() + alpha.sum())


def simplex_grid(k, epsilon):
    """Evenly spaced, and closer still near the floor, where the objective is steep."""
    steps = 2000 if k == 2 else 100
    line = np.r_[np.linspace(0, 1, steps), np.logspace(-7, -2, 15), 1 - np.logspace(-7, -2, 15)]
    first, second = np.meshgrid(line, line if k == 3 else [1.0])
    shares = np.c_[
        first.ravel(), ((1 - first) * second).ravel(), ((1 - first) * (1 - second)).ravel()
    ]
    return epsilon + (1 - k * epsilon) * shares[:, :k]


@pytest.mark.parametrize("k", [2, 3])
def test_enumerate_is_as_good_as_a_fine_grid(k):
    random, grids = np.random.default_rng(k), {e: simplex_grid(k, e) for e in (1e-6, 1e-3, 0.03)}
    for _ in range(200):
        psi = random_topics(random, 6, k, random.choice([0, 0.3]), random.choice([0.15, 1]))
        alpha = random_alpha(random, k, random.choice(["below", "mixed"]))
        counts = random_documents(random, psi, 1, random.choice([1, 3, 10, 40, 200]), 1)[0]
        epsilon = random.choice(list(grids))
        best = map_objective(psi, alpha, counts, grids[epsilon]).max()
        answer = solve(psi, alpha, counts, inference="map", solver="enumerate", epsilon=epsilon)
        unaided = np.full((1, k), 1 / k)  # users' runs start from greedy, which could hide a fault
        try_supports(batch_of(psi, alpha, counts, epsilon=epsilon), unaided, k)
        assert answer.objective[0] >= best - 1e-9
        assert map_objective(psi, alpha, counts, unaided[0]) >= best - 1e-9


@pytest.mark.parametrize("kind", ["below", "above", "mixed"])
def test_enumerate_proves_only_what_a_grid_of_supports_confirms(kind):
    random, line, proofs = np.random.default_rng(5), simplex_grid(2, 0), 0
    grid = np.full((10, len(line), 5), 1e-4)
    for pair, support in enumerate(itertools.combinations(range(5), 2)):
        grid[pair][:, support] += (1 - 5e-4) * line
    for _ in range(40):
        psi, alpha = random_topics(random, 8, 5), random_alpha(random, 5, kind)
        counts = random_documents(random, psi, 1, random.choice([2, 30]))[0]
        options = {"solver": "enumerate", "max_topics": 2, "epsilon": 1e-4}
        answer = solve(psi, alpha, counts, inference="map", **options)
        assert (answer.mixtures > 1e-4).sum() <= 2
        assert answer.objective[0] >= map_objective(psi, alpha, counts, grid).max() - 1e-9
        proofs += answer.optimal[0]
    assert proofs == 40 if kind == "above" else 0 < proofs < 40


def test_enumerate_obeys_the_sparsity_theorem():
    random, both_sides = np.random.default_rng(6), 0
    for _ in range(40):
        psi = 10 ** random.uniform(-3, 0, size=(6, 3))
        model = TopicModel.from_topics(psi.T, alpha=random.uniform(0.5, 0.9))
        counts = as_batch(random_documents(random, model.topic_word.T, 5, 80, alpha=1))
        bounds = model.sparsity(counts, epsilon=1e-20).to_pandas()
        table = model.infer(counts, inference="map", solver="enumerate", epsilon=1e-20)
        theta = np.array(table["topicDistribution"].to_pylist())
        low, high = theta <= bounds[["lower"]].to_numpy(), theta >= bounds[["upper"]].to_numpy()
        assert (bounds["upper"] > 10 * bounds["lower"]).all() and (low | high).all()
        both_sides += (low.any(axis=1) & (high.sum(axis=1) > 1)).sum()
    assert both_sides > 10


def test_kappa_and_the_thresholds_follow_the_slides():
    model = TopicModel.from_topics([[0.8, 0.2, 0.0], [0.1, 0.4, 0.5]], alpha=0.5)
    rows = model.sparsity(as_batch([[2, 1, 0], [0, 1, 1], [0, 0, 4]]), epsilon=1e-9).to_pydict()
    assert rows["kappa"] == pytest.approx([8, 2, 1])
    assert rows["lower"] == pytest.approx([np.exp(4) * 1e-9] * 3)
    assert rows["upper"] == pytest.approx(np.exp(-6) / 4 / np.array([8 * 9, 2 * 4, 16]))
    beyond = model.sparsity(as_batch([1, 1, 1]), alpha=1).to_pylist()
    assert beyond == [{"kappa": pytest.approx(8), "lower": None, "upper": None}]


@pytest.mark.parametrize("solver", ["enumerate", "greedy"])
def test_the_smallest_cover_where_the_largest_set_misleads(solver):
    sets = [range(0, 14, 2), range(1, 14, 2), range(8), range(8, 12), range(12, 14)]
    psi = topics_of_sets(sets, 14)
    answer = solve(psi, 0.5, np.ones(14), inference="map", solver=solver, epsilon=1e-60)
    assert np.flatnonzero(answer.mixtures[0] > 1e-30).tolist() == [0, 1]


def test_enumerate_finds_the_smallest_cover_of_random_sets():
    random = np.random.default_rng(7)
    for _ in range(30):
        member = random_topics(random, 12, 9, zeros=0.8) > 0
        smallest = min(
            sum(chosen)
            for chosen in itertools.product([False, True], repeat=9)
            if member[:, chosen].any(axis=1).all()
        )
        options = {"solver": "enumerate", "epsilon": 1e-100}
        answer = solve(member / 12, 0.3, np.ones(12), inference="map", **options)
        cover = answer.mixtures[0] > 1e-50
        assert cover.sum() == smallest and member[:, cover].any(axis=1).all()


@pytest.mark.parametrize("kind", ["below", "mixed"])
def test_greedy_lies_between_cccp_and_enumerate(kind):
    random = np.random.default_rng(8)
    psi, alpha = random_topics(random, 300, 8, sharpness=0.1), random_alpha(random, 8, kind)
    counts = random_documents(random, psi, 100, 60)
    cccp, greedy, every = (
        solve(psi, alpha, counts, inference="map", solver=solver).objective
        for solver in ("cccp", "greedy", "enumerate")
    )
    assert (every >= greedy - 1e-9).all() and (greedy >= cccp - 1e-6).all()
    assert (greedy > every - 1e-6).mean() >= 0.9


@given(
    seed=st.integers(0, 2**32),
    solver=st.sampled_from(["cccp", "greedy", "enumerate"]),
    limit=st.integers(1, 7),
    epsilon=st.sampled_from([1e-150, 1e-6, 0.1, 1 / 7]),
    budget=st.sampled_from([1e-6, 0.01, 500]),
)
def test_answers_are_feasible_and_report_their_objective(seed, solver, limit, epsilon, budget):
    random = np.random.default_rng(seed)
    psi, alpha = random_topics(random, 60, 7, 0.5), random_alpha(random, 7, "mixed")
    counts = random_documents(random, psi, 1, random.choice([1, 10, 200]))[0]
    options = {"solver": solver, "max_topics": limit, "epsilon": epsilon, "budget": budget}
    answer = solve(psi, alpha, counts, inference="map", **options)
    theta = answer.mixtures[0]
    assert theta.min() >= epsilon and theta.sum() == pytest.approx(1, abs=1e-12)
    assert (theta > epsilon).sum() <= limit
    assert answer.objective[0] == pytest.approx(map_objective(psi, alpha, counts, theta), abs=1e-8)
