"""Stability, the consensus of runs, and the advice that rests on them."""

import json

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp

from spark_anchor import InputError, TopicModel, fit_topics
from spark_anchor.cli.main import main
from spark_anchor.topics.similarity import compute_cosines
from spark_anchor.train.consensus import draw_random_seeds, find_medoids
from spark_anchor.train.sweep import recommend_size
from tests.planted import Subjects, plant

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")
CORPUS = plant()


def test_a_topic_that_the_corpus_lacks_does_not_recur():
    topics = CORPUS.topics.copy()
    topics[3] = np.random.default_rng(0).permutation(topics[3])
    found = TopicModel.from_topics(topics, CORPUS.words).stability(CORPUS.texts, runs=2)
    assert list(found.recurs) == [1, 1, 1, 0]
    assert found.stability[:3].min() > 0.98 and found.stability[3] < 0.5


def test_the_consensus_keeps_what_most_runs_found():
    runs = [[0, 1, 5], [2, 1, 0], [1, 0, 2], [2, 4, 1]]
    pool = sp.csr_matrix(np.eye(6)[np.ravel(runs)] + 0.01)
    assert sorted(np.ravel(runs)[find_medoids(pool, 3, 0)[0]]) == [0, 1, 2]
    assert list(find_medoids(pool, 3, 1)[1][::3]) == [0] * 4
    unit = pool.toarray() / np.linalg.norm(pool.toarray(), axis=1, keepdims=True)
    np.testing.assert_allclose(compute_cosines(pool, pool[:2]), unit @ unit[:2].T, atol=1e-6)
    assert not set(draw_random_seeds(0, 20)) & set(draw_random_seeds(1, 20))


def test_a_consensus_is_a_whole_model(tmp_path):
    seeds = {"Mine": [CORPUS.words[2]]}
    model = fit_topics(CORPUS.counts, CORPUS.words, k=4, runs=3, seed_words=seeds)
    errors, matching = CORPUS.errors(model)
    assert errors.max() < 0.1 and model.topic_names[matching[2]] == "Mine"
    model.save(tmp_path / "model")
    assert min(TopicModel.load(tmp_path / "model").summary["stability"]) > 0.95
    assert model.update(CORPUS.texts[:200]).k == 4
    with pytest.raises(InputError, match="A consensus needs passes"):
        fit_topics(CORPUS.counts, k=4, runs=2, method="plain")


def test_a_consensus_of_short_texts_has_one_topic_in_each():
    subjects = Subjects(8)
    model = fit_topics(subjects.texts(range(4), 1000), k=4, runs=2)
    assert model.summary["topics_per_document"] == "one"
    assert len({subjects.topic(model, subject) for subject in range(4)}) == 4


@pytest.mark.parametrize(
    ("npmi", "stability", "k", "reason"),
    [
        ([0.1, 0.2, 0.15], [0.9, 0.9, 0.9], 20, "less coherent"),
        ([0.2, 0.2, 0.2], [0.9, 0.9, 0.6], 20, "less stable"),
        ([0.2, 0.2, 0.2], [0.9, 0.9, 0.9], 40, "edge of the range, so try larger"),
        ([0.3, 0.2, 0.2], [0.5, 0.5, 0.5], 10, "try smaller values too. No value has stable"),
    ],
)
def test_advice_weighs_more_than_prediction(npmi, stability, k, reason):
    scores = {"k": [10, 20, 40], "npmi": npmi, "stability": stability, "near_duplicates": [0, 0, 0]}
    found = recommend_size(pa.table(scores), gains=np.array([0.8, 0.9, 1.0]))
    assert found.k == k and reason in found.reason


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text("\n".join(CORPUS.texts))
    assert main(["fit", "in.txt", "-k", "4", "--runs", "2", "--output", "model"]) == 0
    assert "stability" in capsys.readouterr().out
    line = ["evaluate", "model", "in.txt", "--stability", "--resamples", "1", "--as", "json"]
    assert main(line) == 0
    assert [row["recurs"] for row in json.loads(capsys.readouterr().out)["topics"]] == [1] * 4
    assert main(["sweep", "in.txt", "-k", "3,4", "--output", "curves.html"]) == 0
    page = (tmp_path / "curves.html").read_text()
    assert page.count("<polyline") == 3 and "Recommended: k = 4" in page
