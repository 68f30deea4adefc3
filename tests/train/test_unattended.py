"""Updates that nobody watches: small batches, late days, named topics and new languages."""

import warnings
from datetime import date, timedelta

import numpy as np
import pytest
import scipy.sparse as sp

from spark_anchor import InputError, TopicModel, TopicWarning, fit_topics, sketch_documents
from spark_anchor.train.stories import are_akin
from spark_anchor.train.surges import Surges
from tests.planted import Subjects

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")

OLD = range(4)
DAY = date(2024, 3, 20)
ENGLISH = "the this is what we have been and they were not there with all of it for that but you"
GERMAN = (
    "das ist nicht der und die sie wir haben mit auf für von dem den ein eine auch aber oder wenn "
    "sich sind wird bei nach aus dies"
)


@pytest.fixture
def subjects():
    return Subjects(8)


@pytest.fixture(scope="module")
def model():
    subjects = Subjects(8)
    subjects.texts(OLD, 12_000)  # so that no test draws the same texts
    return fit_topics(subjects.texts(OLD, 8000), k=4)


def measure_share(subjects, model, subject):
    return model.prevalence[subjects.topic(model, subject)]


@pytest.mark.parametrize("batch", [50, 100, 600])
def test_evidence_adds_up_whatever_the_size_of_the_batches(subjects, model, batch, tmp_path):
    born = []
    for number in range(1, 1 + 1200 // batch):
        own = 6 * batch // 100
        model = model.update(subjects.texts(OLD, batch - own) + subjects.texts([4], own))
        born += [number * batch] * len(model.summary["new_topic_ids"])
        if number == 2:  # The evidence is stored with the model.
            model.save(tmp_path / "model")
            model = TopicModel.load(tmp_path / "model")
    assert len(born) == 1 and born[0] <= 1200
    assert set(model.label(subjects.texts([4], 50))["topicId"]) == {4}
    assert measure_share(subjects, model, 4) == pytest.approx(72 / 9200, rel=0.3)


def test_a_small_burst_needs_a_second_update_and_a_large_one_does_not(subjects, model):
    first = model.update(subjects.texts(OLD, 600) + subjects.texts([4], 35))
    assert first.k == 4
    assert first.update(subjects.texts(OLD, 600)).k == 4
    assert first.update(subjects.texts(OLD, 600) + subjects.texts([4], 35)).k == 5
    assert model.update(subjects.texts(OLD, 600) + subjects.texts([4], 120)).k == 5


def test_a_story_that_brings_new_words_keeps_its_one_topic(subjects, model):
    for aspect in (4, 5, 6):
        story = [f"zqname {text}" for text in subjects.texts([aspect], 120)]
        model = model.update(subjects.texts(OLD, 400) + story, remember=0.97)
    assert model.k == 5


def test_surges_are_sums_over_the_updates():
    """The twin is one update with all the rows."""
    random = np.random.default_rng(0)
    usual = np.r_[np.zeros(1), np.full(30, 1e6)]
    counts = sp.csr_matrix(random.poisson(np.r_[0.3, np.full(30, 0.2)], (400, 31)).astype("f4"))
    whole = Surges(counts, usual, np.zeros(31), {})
    lasting = {}
    for start in range(0, 400, 50):
        remembered = usual + np.ravel(counts[:start].sum(axis=0))
        parts = Surges(counts[start : start + 50], remembered, np.zeros(31), lasting)
        lasting = parts.list_lasting(remember=1)
    assert list(lasting) == [0]
    assert parts.holders[0] == whole.holders[0]
    assert parts.scores[0] == pytest.approx(whole.scores[0], rel=1e-3)


def test_terms_are_akin_by_a_word_or_a_stem():
    assert are_akin("Ike", "Hurricane Ike") and are_akin("quake", "Earthquake")
    assert not are_akin("Ike", "strike") and not are_akin("top up", "sign up")


def test_a_named_topic_keeps_its_subject_and_warns_once(subjects, model):
    topic = subjects.topic(model, 3)
    first = named = model.rename_topics({topic: "Mine"})
    generic = subjects.words(3)[8:]
    random = np.random.default_rng(1)
    said = []
    for _ in range(12):  # Another subject, with the lesser words of this one, creeps in.
        starts = [text.split()[:3] for text in subjects.texts([4], 25)]
        others = [" ".join([*start, *random.choice(generic, 5)]) for start in starts]
        model = named.update(subjects.texts(range(3), 900) + others, remember=0.8)
        said += model.summary["warnings"]
        named = model
    assert len(said) == 1 and "'Mine' has faded" in said[0]
    assert named.changes(first).set_index("name").loc["Mine", "status"] == "same"
    assert not set(named.top_words(40)[topic]) & set(subjects.words(4))
    assert set(named.label(subjects.texts([3], 30))["label"]) == {"Mine"}
    back = named.update(subjects.texts(OLD, 2000), remember=0.8)
    assert not back.history.named[f"{model.topic_ids[topic]} Mine"]["is_held"]


def test_a_merge_gives_a_named_topic_its_subject_anew(subjects, model):
    named = model.rename_topics({0: "Mine"}).update(subjects.texts(OLD, 2000))
    merged = named.merge_topics([0, 1, 2]).update(subjects.texts(OLD, 4000))
    assert not merged.summary["warnings"]


def test_a_tiny_update_changes_almost_nothing(subjects, model):
    model = model.update(subjects.texts(OLD, 600) + subjects.texts([4], 100), remember=0.97)
    later = model
    for _ in range(10):
        later = later.update(subjects.texts([0], 3), remember=0.9)
    assert later.topic_ids.tolist() == model.topic_ids.tolist() == [0, 1, 2, 3, 4]
    assert later.summary["documents"] > 0.9 * model.summary["documents"]
    np.testing.assert_allclose(later.prevalence, model.prevalence, atol=0.005)


def test_forgetting_follows_the_dates_also_of_a_late_day(subjects, model):
    days = [subjects.texts([subject], 1000) for subject in range(3)]

    def follow(*pieces):
        current = model
        for day, rows in pieces:
            dates = [DAY + timedelta(2 * day)] * len(days[day][rows])
            current = current.update(days[day][rows], remember=0.9, dates=dates)
        return [measure_share(subjects, current, subject) for subject in OLD]

    whole = slice(None)
    weights = 2000 * 0.9**5 + 1000 * np.array([0.9**4, 0.9**2, 1, 0])
    expected = weights / weights.sum()
    np.testing.assert_allclose(follow((0, whole), (1, whole), (2, whole)), expected, atol=0.004)
    np.testing.assert_allclose(follow((0, whole), (2, whole), (1, whole)), expected, atol=0.004)
    halves = [(day, rows) for day in range(3) for rows in (slice(500), slice(500, None))]
    np.testing.assert_allclose(follow(*halves), expected, atol=0.004)


def test_wrong_dates_lose_nothing(subjects, model):
    model = model.update(subjects.texts(OLD, 400), remember=0.9, dates=[DAY] * 400)
    future = model.update(subjects.texts([0], 3), remember=0.9, dates=["2099-01-01"] * 3)
    assert future.summary["documents"] > 0.99 * model.summary["documents"]
    assert future.history.day < DAY.toordinal() + 1
    texts = subjects.texts([0], 40)
    with pytest.raises(InputError, match="days older than the model's latest"):
        model.update(texts, remember=0.9, dates=["2019-01-01"] * 40)
    with pytest.raises(InputError, match="no date that can be read"):
        model.update(texts, remember=0.9, dates=["soon"] * 40)
    with pytest.raises(InputError, match="between 0 and 1"):
        model.update(texts, dates=[DAY] * 40)
    with pytest.warns(TopicWarning, match="1 rows have no date"):
        updated = model.update(texts, remember=0.9, dates=[None, *[DAY] * 39])
    assert updated.summary["documents"] == model.summary["documents"] + 40


@pytest.mark.parametrize("is_sketch", [False, True])
def test_a_new_language_is_noticed_once_and_its_function_words_stay_out(subjects, is_sketch):
    random = np.random.default_rng(0)

    def write(language, topics, count):
        texts = subjects.texts(topics, count)
        return [" ".join([text, *random.choice(language.split(), 6)]) for text in texts]

    english = write(ENGLISH, OLD, 800)
    model = fit_topics(english, k=4)
    day = write(GERMAN, [4], 300)
    given = {"sketch": sketch_documents(day, like=model)} if is_sketch else {"documents": day}
    with pytest.warns(TopicWarning, match="text in German"):
        updated = model.update(**given)
    with warnings.catch_warnings():
        warnings.simplefilter("error", TopicWarning)
        updated = updated.update(write(GERMAN, [4], 300))
    assert not set(updated.vocabulary) & set(GERMAN.split())
    assert updated.infer(english)["topicId"] == model.infer(english)["topicId"]


def test_a_drop_is_no_rise_of_the_other_topics(model):
    changes = model.drop_topics([0]).changes(model).query("status == 'same'")
    assert len(changes) == 3
    np.testing.assert_allclose(changes["prevalenceThen"], changes["prevalenceNow"])
