import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_anchor.infer.assign.exact import search_exactly
from spark_anchor.infer.assign.problem import AssignProblem
from spark_anchor.settings.inference import InferenceSettings
from tests.infer.cases import (
    as_batch,
    assign_objective,
    every_assignment,
    random_alpha,
    random_documents,
    random_topics,
    solve,
    topics_of_sets,
    word_topic_counts,
)


def exact_from_topic_zero(psi, alpha, counts, limit):
    """The exact search alone. As users run it, a good start from `local` could hide its faults."""
    problem = AssignProblem(psi, alpha, "exact", InferenceSettings())
    batch = problem.batch_of(as_batch(counts))
    topics, table = np.zeros(len(batch.indices), np.int64), np.zeros(psi.shape, np.int64)
    assert search_exactly(batch, limit, topics).all()
    table[batch.indices, topics] = batch.counts
    return table


@pytest.mark.parametrize("kind", ["below", "above", "mixed"])
def test_exact_equals_brute_force(kind):
    random, uncovered = np.random.default_rng(1), 0
    for _ in range(200):
        k, words = random.integers(2, 5), random.integers(2, 8)
        psi = random_topics(random, words, k, random.choice([0, 0.6]), random.choice([0.2, 1]))
        alpha, limit = random_alpha(random, k, kind), int(random.integers(1, k + 1))
        counts = random.multinomial(random.integers(1, 7), np.ones(words) / words)
        sizes, values = every_assignment(psi, alpha, counts)
        best = values[np.count_nonzero(sizes, axis=1) <= limit].max()
        answer = solve(psi, alpha, counts, inference="assign", solver="exact", max_topics=limit)
        table = word_topic_counts(answer, 0, psi.shape)
        assert (table.sum(axis=1) == counts).all() and (psi[table > 0] > 0).all()
        if best == -np.inf:
            uncovered += 1
            assert np.isnan(answer.objective[0]) and not answer.optimal[0]
            continue
        assert answer.optimal[0] and answer.objective[0] == pytest.approx(best, abs=1e-9)
        for found in table, exact_from_topic_zero(psi, alpha, counts, limit):
            assert np.count_nonzero(found.sum(axis=0)) <= limit
            assert assign_objective(psi, alpha, found) == pytest.approx(best, abs=1e-9)
    assert uncovered > 5


@given(seed=st.integers(0, 2**32), scale=st.sampled_from([2, 20, 5000]), ties=st.booleans())
def test_exact_equals_brute_force_over_words_with_large_counts(seed, scale, ties):
    random = np.random.default_rng(seed)
    psi, alpha = random_topics(random, 5, 4, 0.2, sharpness=0.3), random_alpha(random, 4, "mixed")
    if ties:
        psi = 10.0 ** np.round(np.log10(psi + 1e-3))
    counts = random.integers(1, scale + 1, size=5)
    best = max(
        assign_objective(psi, alpha, np.eye(4, dtype=int)[list(topics)] * counts[:, None])
        for topics in itertools.product(*map(np.flatnonzero, psi))
    )
    table = exact_from_topic_zero(psi, alpha, counts, 4)
    assert assign_objective(psi, alpha, table) == pytest.approx(best, rel=1e-12, abs=1e-8)


@pytest.mark.parametrize("solver", ["exact", "local"])
def test_the_set_packing_of_the_slides(solver):
    psi = topics_of_sets([{0, 1, 2}, {0, 1, 3}, {3, 4, 5}, {0, 2, 4}], 6)
    answer = solve(psi, 0.1, np.ones(6), inference="assign", solver=solver)
    assert answer.word_topics.topics.tolist() == [0, 0, 0, 2, 2, 2]
    assert answer.optimal[0] == (solver == "exact")


@pytest.mark.parametrize("alpha", [0.1, 1.0, 3.0])
def test_exact_finds_a_planted_perfect_packing(alpha):
    random = np.random.default_rng(2)
    for _ in range(10):
        planted = random.permutation(15).reshape(5, 3)
        decoys = [random.choice(15, 3, replace=False) for _ in range(12)]
        sets = random.permutation(np.vstack([planted, decoys]))
        psi = topics_of_sets(sets, 15)
        answer = solve(psi, alpha, np.ones(15), inference="assign", solver="exact")
        assert answer.optimal[0]
        assert sorted(sets[np.unique(answer.word_topics.topics)].ravel()) == list(range(15))


@pytest.mark.parametrize("kind", ["below", "above", "mixed"])
def test_local_nearly_always_reaches_the_proven_optimum(kind):
    random = np.random.default_rng(3)
    psi, alpha = random_topics(random, 300, 10, sharpness=0.1), random_alpha(random, 10, kind)
    counts = random_documents(random, psi, 200, 20)
    local = solve(psi, alpha, counts, inference="assign", solver="local")
    exact = solve(psi, alpha, counts, inference="assign", solver="exact")
    reached = local.objective > exact.objective - 1e-8
    assert exact.optimal.all() and (local.objective < exact.objective + 1e-8).all()
    assert reached.mean() >= 0.97 and reached[local.optimal].all()


@given(seed=st.integers(0, 2**32), limit=st.integers(1, 12), tokens=st.integers(1, 5000))
def test_local_reports_what_it_assigned(seed, limit, tokens):
    random = np.random.default_rng(seed)
    psi, alpha = random_topics(random, 80, 12, sharpness=0.1), random_alpha(random, 12, "mixed")
    counts = random_documents(random, psi, 1, tokens)[0]
    answer = solve(psi, alpha, counts, inference="assign", solver="local", max_topics=limit)
    table = word_topic_counts(answer, 0, psi.shape)
    sizes = table.sum(axis=0)
    assert (table.sum(axis=1) == counts).all() and np.count_nonzero(sizes) <= limit
    assert answer.objective[0] == pytest.approx(assign_objective(psi, alpha, table), abs=1e-6)
    np.testing.assert_allclose(answer.mixtures[0], (sizes + alpha) / (sizes + alpha).sum())


@pytest.mark.parametrize("solver", ["exact", "local"])
def test_a_document_that_the_limit_cannot_cover_has_no_objective(solver):
    counts = [[1, 2, 3], [4, 0, 1], [1, 1, 1]]
    answer = solve(np.eye(3), 0.5, counts, inference="assign", solver=solver, max_topics=2)
    assert np.isnan(answer.objective).tolist() == [True, False, True]
    assert not answer.optimal[[0, 2]].any()
    assert answer.word_topics.topics.tolist() == [0, 1, 2, 0, 2, 0, 1, 2]
