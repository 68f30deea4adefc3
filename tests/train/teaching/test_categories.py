import numpy as np
import pandas as pd
import pytest

from spark_anchor import InputError, TopicModel, TopicWarning, fit_topics
from spark_anchor.tuning import teaching as tuning
from tests.planted import Subjects
from tests.train.teaching.desk import encode, write

# Three categories have two wordings each, and the last two wordings belong to none.
TEXTS, WORDING = write(range(8), 2400)
NAMES = np.array(["Cards", "Cards", "Fees", "Fees", "Loans", "Loans", None, None])
TRUTH = pd.Series(NAMES[WORDING])
TAGS = TRUTH.where(TRUTH.index < 96)


def categories_of(model, texts=TEXTS):
    return model.label(texts)["category"]


def agreement(model, truth=TRUTH):
    return (categories_of(model).fillna("") == truth.fillna("")).mean()


@pytest.fixture(scope="module")
def model():
    return fit_topics(TEXTS, k=8, categories=TAGS)


def test_tagged_rows_sort_the_rest_and_free_topics_find_what_is_left(model):
    assert agreement(model) > 0.98
    assert sorted(map(str, model.topic_categories)) == sorted(map(str, NAMES))
    labels = model.label(TEXTS)
    assert labels["label"][WORDING == 0].mode()[0].startswith("Cards: ")
    assert labels["label"][WORDING >= 6].notna().mean() > 0.98
    assert model.describe_topics()["category"].to_pylist() == model.topic_categories
    scores = model.summary["categories"]
    assert scores["tagged_rows"] == 72 and scores["accuracy"] > 0.9


def test_with_a_topic_for_each_category_every_row_is_sorted():
    model = fit_topics(TEXTS, k=3, categories=TAGS)
    assert sorted(model.topic_names) == ["Cards", "Fees", "Loans"]
    assert (categories_of(model) == TRUTH)[WORDING < 6].mean() > 0.98


def test_with_an_encoder_the_tags_of_one_wording_sort_the_other():
    tags = TAGS.where(WORDING % 2 == 0)
    model = fit_topics(TEXTS, k=3, categories=tags, encoder=encode)
    assert (categories_of(model) == TRUTH)[WORDING < 6].mean() > 0.98


def test_cross_validation_sees_through_random_tags():
    tags = pd.Series(np.random.default_rng(0).choice(["a", "b", "c"], 2400)).where(
        TRUTH.index < 300
    )
    model = fit_topics(TEXTS, k=3, categories=tags)
    scores = model.summary["categories"]
    assert scores["accuracy"] < 0.45 and scores["confused"][0]["rows"] > 20
    assert model.label(TEXTS, min_confidence=0)["confidence"].mean() < 0.45


def test_confidence_is_the_chance_of_being_right():
    texts = Subjects(length=3, filler=0.75).texts(range(4), 6000)
    truth = pd.Series(np.resize(list("abcd"), 6000))
    model = fit_topics(texts, k=4, categories=truth.where(truth.index < 800), keep_duplicates=True)
    labels = model.label(texts, min_confidence=0)[800:]
    is_right = labels["category"] == truth[800:]
    assert 0.5 < is_right.mean() < 0.9
    for is_chosen in (labels["confidence"] < 0.6, labels["confidence"] > 0.6):
        assert abs(is_right[is_chosen].mean() - labels["confidence"][is_chosen].mean()) < 0.07


def test_tags_that_differ_in_case_or_spaces_are_one_and_small_ones_are_named():
    tags = TAGS.copy()
    tags[[0, 8, 16, 6, 100, 101]] = [" cards", "CARDS ", "Ca rds", "Lons", "", "  "]
    with pytest.warns(TopicWarning, match=r"too few to learn from: 'Lons' \(1\)"):
        model = fit_topics(TEXTS, k=8, categories=tags)
    assert set(model.topic_categories) <= {"Cards", "Fees", "Loans", "Lons", None}


def test_numbers_are_tags_too():
    tags = pd.Series(WORDING // 2).where(TRUTH.index < 96)
    assert sorted(fit_topics(TEXTS, k=4, categories=tags).topic_categories) == list("0123")


def test_a_sample_keeps_all_rows_of_a_small_category(monkeypatch):
    monkeypatch.setattr(tuning, "SAMPLE_ROWS", 600)
    tags = TRUTH.where((WORDING < 4) | (TRUTH.index < 48))
    model = fit_topics(TEXTS, k=8, categories=tags)
    rows = {each["category"]: each["rows"] for each in model.summary["categories"]["by_category"]}
    assert rows["Loans"] == 12 and 60 < rows["Cards"] < 130
    assert agreement(model) > 0.95


def test_categories_survive_storing_updates_and_edits(model, tmp_path):
    model.save(tmp_path)
    loaded = TopicModel.load(tmp_path)
    assert loaded.label(TEXTS).equals(model.label(TEXTS))
    for _ in range(3):  # Two of the categories go quiet, and must not retire.
        loaded = loaded.update(write([0, 1, 6], 900)[0], remember=0.2)
    assert {"Cards", "Fees", "Loans"} <= set(loaded.topic_categories)

    owners = model.topic_categories
    cards = [topic for topic, owner in enumerate(owners) if owner == "Cards"]
    merged = model.merge_topics(cards)
    split = merged.split_topic(cards[0], TEXTS)
    assert split.topic_categories.count("Cards") == 2
    for edited in (merged, split, model.coarsen(3), model.drop_topics([owners.index(None)])):
        assert (categories_of(edited) == TRUTH)[WORDING < 6].mean() > 0.97


def test_an_update_takes_corrections_of_rows_that_it_has_counted(model):
    moved = TRUTH.mask(WORDING == 3, "Loans")
    rows = np.flatnonzero(WORDING == 3)[20:60]
    corrected = model.update([TEXTS[row] for row in rows], categories=["loans"] * 40)
    assert (
        corrected.summary["updated_documents"] == 0
        and corrected.summary["corrected_documents"] > 35
    )
    assert (categories_of(corrected) == moved)[WORDING == 3].mean() > 0.75
    assert (categories_of(corrected) == TRUTH)[WORDING < 3].mean() > 0.97
    assert corrected.topics.counts.sum() == pytest.approx(model.topics.counts.sum(), rel=1e-3)


def test_an_update_may_bring_a_new_category(model):
    texts, wording = write([0, 2, 6, 8], 800)
    tags = pd.Series(wording).map({6: "Travel", 8: "Apps"}).where(np.arange(800) < 40)
    found = categories_of(model.update(texts, categories=tags), texts)
    expected = pd.Series(wording).map({0: "Cards", 2: "Fees", 6: "Travel", 8: "Apps"})
    assert (found == expected).mean() > 0.97


def test_an_update_may_give_a_model_its_first_categories():
    plain = fit_topics(TEXTS, k=8)
    assert "category" not in plain.label(TEXTS)
    model = plain.update(TEXTS, categories=TAGS)
    assert agreement(model) > 0.98 and model.summary["categories"]["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 2}, "There are 3 categories, and each needs a topic"),
        ({"categories": [None] * 2400}, "No row has a category"),
        ({"categories": ["a"]}, "has 1 items"),
        ({"categories": "tag"}, "an item for each document"),
        ({"categories": [["a", "b"]] * 2400}, "one tag at most"),
        ({"categories": ["x" * 300] * 2400}, "a short tag"),
        ({"categories": TAGS.where(TRUTH.index < 3)}, "Only 3 tagged rows"),
        ({"runs": 2}, "Leave out `seed_words` and `runs`"),
    ],
)
def test_faulty_categories_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit_topics(TEXTS, **{"k": 8, "categories": TAGS, **options})
