import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_anchor import InputError, TopicModel, fit_topics
from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.sketch.sums import Weighting
from spark_anchor.topics.document_model import ONE_TOPIC
from spark_anchor.topics.one_topic import OneTopicScores
from spark_anchor.topics.tables import DenseTable
from spark_anchor.train.passes import Constraints, Trainer
from spark_anchor.train.schedules import plan_passes
from spark_anchor.tuning.answers import BACKGROUND_SHARE
from tests.planted import Subjects, plant, random_counts

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")

TITLES = Subjects(8, filler=0.4)
TEXTS = TITLES.texts(range(6), 3000)


@pytest.fixture(scope="module")
def model():
    return fit_topics(TEXTS, k=6, max_df=1.0)


def obvious_posterior(table, counts):
    sizes, tokens = table.sum(axis=0) / table.sum(), table.sum(axis=1)
    shares = table / tokens[:, None]
    weights = (shares * np.log(shares / sizes)).sum(axis=1) * tokens / (tokens + 10)
    weights /= np.average(weights, weights=tokens)
    lifts = BACKGROUND_SHARE + (1 - BACKGROUND_SHARE) * shares / sizes
    joint = np.array([sizes * (lifts ** (n * weights)[:, None]).prod(axis=0) for n in counts])
    return joint / joint.sum(axis=1, keepdims=True)


@given(st.integers(0, 1000), st.integers(2, 20))
def test_the_posterior_and_the_pass_equal_their_obvious_twin(seed, k):
    table = np.random.default_rng(seed).gamma(0.5, 20, (12, k)) + 0.01
    counts = random_counts(30, 12, 0.2, seed)
    counts = counts[np.ravel(counts.sum(axis=1)) >= 2]
    expected = obvious_posterior(table, counts.toarray())
    scores = OneTopicScores.from_counts(DenseTable(table), ONE_TOPIC)
    np.testing.assert_allclose(scores.compute_posteriors(counts), expected, atol=1e-3)
    corpus = Corpus.from_counts(counts, hash_words(map(str, range(12)), 0), False)
    trainer = Trainer(corpus, Weighting("tokens"), ONE_TOPIC)
    done = trainer.run(DenseTable(table.astype("f")), plan_passes(1), Constraints())
    np.testing.assert_allclose(done.counts.to_dense(), counts.T @ expected, atol=0.1)


def test_titles_get_one_topic_and_filler_gets_none(model):
    assert model.summary["topics_per_document"] == "one"
    assert len({TITLES.topic(model, subject) for subject in range(6)}) == 6
    assert not set(TITLES.filler) & {word for top in model.top_words(3) for word in top}
    shares = np.array(model.infer(TEXTS)["topicDistribution"].to_pylist())
    assert np.median(shares.max(axis=1)) > 0.99


def test_short_mixtures_and_the_option_keep_several():
    corpus = plant(k=6, size=300, documents=5000, length=12, alpha=0.3)
    assert fit_topics(corpus.counts, k=6).summary["topics_per_document"] == "several"
    forced = fit_topics(corpus.counts, k=6, topics_per_document="one")
    assert forced.summary["topics_per_document"] == "one"
    forced = fit_topics(TEXTS, k=6, topics_per_document="several")
    assert forced.summary["topics_per_document"] == "several"


def test_articles_among_titles_keep_their_mixtures():
    articles = [" ".join(TITLES.texts([n % 6, (n + 1) % 6], 10)) for n in range(150)]
    model = fit_topics(TEXTS + articles, k=6)
    assert model.summary["topics_per_document"] == "one"
    shares = np.sort(model.infer(articles)["topicDistribution"].to_pylist())
    assert np.median(shares[:, -2]) > 0.25


def test_seeded_titles():
    model = fit_topics(TEXTS, k=6, seed_words={"Mine": TITLES.words(2)[:2]})
    assert model.summary["topics_per_document"] == "one"
    assert model.topic_names[TITLES.topic(model, 2)] == "Mine"


def test_confidence_falls_when_torn_or_foreign_and_the_index_is_kept(model, tmp_path):
    first, second = TITLES.words(0), TITLES.words(1)
    texts = {
        "clear": " ".join(first[:3]),
        "torn": f"{first[0]} {second[0]}",
        "foreign": f"{first[0]} cook rice slowly tonight",
        "filler": " ".join(TITLES.filler[:3]),
        "empty": None,
    }
    model.rename_topics({TITLES.topic(model, 0): "Mine"}).save(tmp_path / "model")
    loaded = TopicModel.load(tmp_path / "model")
    labels = loaded.label(pd.Series(texts))
    assert labels.columns.tolist() == ["label", "topTopic", "topicId", "confidence"]
    assert labels["label"].dropna().to_dict().keys() <= {"clear", "torn"}
    assert labels["label"]["clear"] == "Mine" and labels["confidence"]["clear"] > 0.9
    assert labels["confidence"]["torn"] < 0.75 and labels["confidence"]["empty"] == 0
    assert loaded.label(list(texts.values()), 0)["topicId"].isna().tolist() == [False] * 4 + [True]
    assert len(loaded.label([])) == 0
    with pytest.raises(InputError, match="`min_confidence` must be"):
        loaded.label(["a"], min_confidence=50)


def test_a_long_document_of_two_subjects_is_torn(model):
    one, two = (" ".join(TITLES.texts(subjects, 30)) for subjects in ([0], [0, 1]))
    clear, torn = model.label([one, two])["confidence"]
    assert clear > 0.9 and torn < 0.75
