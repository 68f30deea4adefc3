"""Every solver as a user calls it: columns, awkward documents, the budget and refusals."""

import pickle

import numpy as np
import pytest

from spark_anchor import TopicModel
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.infer.solver import Solver
from spark_anchor.settings.inference import PROBLEM_OF, InferenceSettings
from tests.infer.cases import as_batch, random_documents, random_topics, solve

REQUESTS = [{}, *({"inference": kind, "solver": solver} for solver, kind in PROBLEM_OF.items())]
every_request = pytest.mark.parametrize("options", REQUESTS, ids=lambda o: o.get("solver", "mean"))
EXTRA_COLUMNS = {
    "mean": [],
    "map": ["objective", "optimal"],
    "assign": ["objective", "optimal", "wordTopics"],
    "sample": ["wordTopics", "topicSamples", "rHat"],
}


@pytest.fixture
def model():
    topics = [[5, 4, 1, 0, 0, 0], [0, 0, 1, 5, 4, 0], [1, 1, 1, 1, 1, 0]]
    return TopicModel.from_topics(topics, ["cat", "dog", "food", "tax", "vote", "never"], 0.3)


@every_request
def test_columns_for_ordinary_and_empty_documents(model, options):
    texts = ["cat dog cat cat dog", None, "never zebra", "tax vote tax never vote tax", ""]
    table = model.infer(texts, alpha=[1, 1.5, 1], **options)
    rows = table.to_pydict()
    assert table.column_names[5:] == EXTRA_COLUMNS[options.get("inference", "mean")]
    assert table.schema == model.infer([], alpha=1, **options).schema
    assert rows["topTopic"] == [0, None, None, 1, None]
    assert rows["unknownTokens"] == [0, 0, 2, 1, 0]
    assert rows["topicDistribution"][2] == pytest.approx([2 / 7, 3 / 7, 2 / 7])
    assert np.isfinite(rows.get("objective", 0)).all() and np.isfinite(rows.get("rHat", 1)).all()
    if options.get("inference") == "assign":
        assert rows["wordTopics"][:2] == [
            [{"word": "cat", "topic": 0, "count": 3}, {"word": "dog", "topic": 0, "count": 2}],
            [],
        ]
    if options.get("inference") == "sample":
        assert np.shape(rows["topicSamples"]) == (5, 20, 3)
        assert [sum(w["count"] for w in row) for row in rows["wordTopics"]] == rows["knownTokens"]


@every_request
def test_a_batch_of_only_empty_documents_and_a_single_topic(options):
    assert solve(np.eye(2), 1, np.zeros((3, 2)), **options).mixtures.tolist() == [[0.5, 0.5]] * 3
    answer = solve(np.array([[0.4], [0.6]]), 1, [2, 3], **options)
    assert answer.mixtures.tolist() == [[1]] and (answer.optimal is None or answer.optimal[0])


@every_request
@pytest.mark.parametrize("count", [10**6, 10**11])
def test_huge_documents_and_tiny_probabilities(options, count):
    psi = np.array([[1e-300, 1e-310, 0], [1e-60, 0.5, 1e-200], [1e-45, 1e-50, 0.5]])
    answer = solve(psi, 1, np.array([0.5, 0.3, 0.2]) * count, **options)
    np.testing.assert_allclose(answer.mixtures[0], [0.5, 0.3, 0.2], atol=2e-3)
    assert answer.mixtures.sum() == pytest.approx(1, abs=1e-9)
    assert answer.objective is None or np.isfinite(answer.objective[0])


@every_request
@pytest.mark.parametrize("alpha", [1e-300, 1e12])
def test_the_ends_of_the_range_of_alpha(options, alpha):
    random = np.random.default_rng(0)
    psi = random_topics(random, 20, 4, 0.5)
    alpha = max(alpha, options.get("solver") in ("eg", "walk"))
    if options:
        options = {**options, "budget": 5}
    mixtures = solve(psi, alpha, random_documents(random, psi, 3, 12), **options).mixtures
    assert (mixtures >= 0).all() and mixtures.sum(axis=1) == pytest.approx(1)


@every_request
def test_an_answer_is_the_same_in_any_batch_and_after_pickling(options):
    random = np.random.default_rng(1)
    psi = random_topics(random, 100, 9, 0.3, sharpness=0.2)
    counts = np.vstack([random_documents(random, psi, 3, tokens) for tokens in (300, 1, 25)])
    alpha = np.full(9, 1.0 if options.get("solver") in ("eg", "walk") else 0.2)
    solver = Solver(psi, alpha, InferenceSettings(**options, budget=2 if options else None))
    together, copy = solver(as_batch(counts)), pickle.loads(pickle.dumps(solver))
    for d, document in enumerate(counts):
        assert (copy(as_batch(document)).mixtures[0] == together.mixtures[d]).all()


@pytest.mark.parametrize(
    "options",
    [
        {"inference": "map", "solver": "eg"},
        {"inference": "map", "solver": "enumerate", "max_topics": 3},
        {"inference": "assign", "solver": "exact", "max_topics": 3},
    ],
)
def test_a_spent_budget_gives_an_answer_but_no_proof(options):
    random = np.random.default_rng(2)
    psi = random_topics(random, 200, 12, sharpness=0.1)
    counts = random_documents(random, psi, 5, 100, alpha=1)
    cut, full = solve(psi, 1, counts, budget=1e-4, **options), solve(psi, 1, counts, **options)
    assert full.optimal.all() and not cut.optimal.any()
    assert np.isfinite(cut.objective).all() and (cut.objective <= full.objective + 1e-9).all()


@pytest.mark.parametrize("solver", ["exact", "enumerate"])
def test_a_search_of_every_subset_of_200_topics_stops(solver):
    random = np.random.default_rng(3)
    psi = random_topics(random, 2000, 200, sharpness=0.1)
    counts = random_documents(random, psi, 1, 20_000)
    answer = solve(psi, 0.1, counts, inference=PROBLEM_OF[solver], solver=solver, budget=50)
    assert np.isfinite(answer.objective[0]) and not answer.optimal[0]


def test_a_sample_with_no_budget_for_a_chain_says_so(model):
    rows = model.infer(["cat dog " * 500, "tax"], inference="sample", budget=0.05).to_pydict()
    assert rows["rHat"][0] is None and rows["rHat"][1] >= 1 and rows["topTopic"][0] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inference": "map", "solver": "eg"}, "eg needs .* alpha >= 1 .* topic 0 has 0.3"),
        ({"inference": "sample", "solver": "walk", "alpha": [1, 0.9, 2]}, "topic 1 has 0.9"),
        ({"inference": "map", "epsilon": 0.4}, "each of 3 topics adds up to 1.2"),
        ({"inference": "map", "epsilon": 0}, "objective infinite"),
        ({"inference": "map", "epsilon": -1}, "`epsilon` must be"),
        ({"inference": "map", "solver": "eg", "alpha": 1, "max_topics": 2}, "convex set"),
        ({"alpha": -1}, "`alpha` must be a number above 0"),
        ({"alpha": [1, 2]}, "2 values, but there are 3 topics"),
        ({"alpha": 1e20}, "too extreme"),
        ({"solver": "cccp"}, "Give `inference` map"),
        ({"inference": "sample", "max_topics": 2}, "`max_topics` cannot limit"),
        ({"inference": "sample", "samples": 0}, "`samples` must be"),
        ({"inference": "assign", "budget": 0}, "`budget` must be"),
    ],
)
def test_a_request_that_cannot_be_right_is_refused_before_any_document(model, options, message):
    with pytest.raises(InputError, match=message):
        model.infer([], **options)


def test_an_option_that_does_nothing_is_named(model):
    with pytest.warns(TopicWarning, match="`samples` has no effect on `inference` mean"):
        model.infer(["cat"], samples=5)


@pytest.mark.parametrize(
    ("k", "options", "expected"),
    [
        (50, {"inference": "map", "alpha": 1}, "eg"),
        (50, {"inference": "map", "alpha": 1, "max_topics": 3}, "greedy"),
        (50, {"inference": "map"}, "greedy"),
        (4, {"inference": "map"}, "enumerate"),
        (50, {"inference": "assign"}, "local"),
        (50, {"inference": "assign", "max_topics": 1}, "exact"),
        (4, {"inference": "assign"}, "exact"),
    ],
)
def test_what_auto_picks(k, options, expected):
    assert Solver(np.eye(k), np.full(k, 0.1), InferenceSettings(**options)).name == expected


def test_options_that_print_alike_get_their_own_answers():
    model = TopicModel.from_topics([[3, 1], [1, 3]], ["apple", "pear"])
    alphas = np.array([0.1, 0.4]), np.array([0.4, 0.1])
    with np.printoptions(precision=0):
        assert repr(alphas[0]) == repr(alphas[1])
        tops = [model.infer(["apple pear"], alpha=one)["topTopic"][0].as_py() for one in alphas]
    assert tops == [1, 0]
