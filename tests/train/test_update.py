import contextlib
import shutil
from pathlib import Path

import numpy as np
import pytest

from spark_anchor import (
    InputError,
    TopicModel,
    TopicWarning,
    fit_topics,
    merge_sketches,
    sketch_documents,
)
from spark_anchor.storage.files import ArrowFiles
from tests.planted import Subjects, assert_same_topics

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")


@pytest.fixture(scope="module", params=[8, 60], ids=["titles", "articles"])
def world(request):
    subjects = Subjects(request.param)
    return subjects, fit_topics(subjects.texts(range(4), 1200), k=4)


def test_more_of_the_same_keeps_ids_names_and_rows(world):
    subjects, model = world
    named, day = model.rename_topics({1: "Mine"}), subjects.texts(range(4), 300)
    new = named.update(day)
    assert new.topic_ids.tolist() == model.topic_ids.tolist() and new.topic_names[1] == "Mine"
    assert new.summary["documents"] == model.summary["documents"] + new.summary["updated_documents"]
    assert new.infer(day)["topicId"] == model.infer(day)["topicId"]
    assert set(new.changes(named)["status"]) == {"same"}
    assert named.summary == model.summary and "updated_documents" not in model.summary


@pytest.mark.parametrize(("remember", "expected"), [(1, 0.4), (0.25, 0.625)])
def test_remember_weighs_the_past(world, remember, expected):
    subjects, model = world
    new = model.update(subjects.texts([0], 300), remember=remember, new_topics=0)
    assert new.prevalence[subjects.topic(new, 0)] == pytest.approx(expected, abs=0.03)


def test_a_subject_comes_fades_and_returns_under_its_id(world):
    subjects, model = world
    new = model.update(subjects.texts([0, 1, 2, 3, 4], 400), remember=0.9)
    assert new.summary["new_topic_ids"] == [4] and subjects.topic(new, 4) == 4
    row = new.changes(model).set_index("topicId").loc[4]
    assert row["status"] == "new" and set(row["risingWords"]) <= set(subjects.words(4))
    later = new
    for _ in range(4):
        later = later.update(subjects.texts(range(4), 400), remember=0.3)
    assert later.topic_ids.tolist() == [0, 1, 2, 3]
    assert later.changes(new).iloc[-1][["topicId", "status"]].tolist() == [4, "gone"]
    back = later.update(subjects.texts([0, 1, 2, 3, 4, 5], 500), remember=0.9)
    assert [back.topic_ids[subjects.topic(back, subject)] for subject in (4, 5)] == [4, 5]
    assert (back.summary["returned_topic_ids"], back.summary["new_topic_ids"]) == ([4], [5])


def test_no_new_topics_holds_the_set_still_but_words_enter(world):
    subjects, model = world
    new = model.update(subjects.texts([0, 4], 400), remember=0, new_topics=0)
    assert new.topic_ids.tolist() == model.topic_ids.tolist()
    assert subjects.words(4)[0] in new.vocabulary and subjects.words(4)[0] not in model.vocabulary


def test_a_named_topic_outlives_its_subject_and_says_so(world):
    subjects, model = world
    topic, other = subjects.topic(model, 3), subjects.topic(model, 2)
    with pytest.warns(TopicWarning, match="'Mine' has faded"):
        new = model.rename_topics({topic: "Mine"}).update(
            subjects.texts([0, 1, 4], 900), remember=0
        )
    assert new.topic_names[subjects.topic(new, 3)] == "Mine"
    assert new.summary["vanished_topic_ids"] == [other] and new.summary["new_topic_ids"] == [4]
    assert new.topic_ids[subjects.topic(new, 4)] == 4


def test_k_stays_bounded():
    subjects = Subjects(8)
    model = fit_topics(subjects.texts(range(3), 600), k=3).rename_topics({2: "Mine"})
    for subject in range(3, 17):
        model = model.update(subjects.texts([0, subject], 150))
        assert model.summary["new_topic_ids"] == [subject]
    assert model.k == 13 and "Mine" in model.topic_names


def test_what_is_remembered_is_refused_in_any_form(world, tmp_path):
    subjects, _ = world
    first, day = subjects.texts(range(4), 600), subjects.texts(range(4), 200)
    model = fit_topics(first, k=4)
    model.update(day).save(tmp_path / "new")
    new, sketch = TopicModel.load(tmp_path / "new"), sketch_documents(day, like=model)
    week = merge_sketches([sketch, sketch_documents(subjects.texts([1], 50), like=sketch)])
    for again in (
        {"documents": day[::-1]},
        {"documents": first},
        {"sketch": sketch},
        {"sketch": week},
    ):
        with pytest.raises(InputError, match=r"count twice.*`remember` 0"):
            new.update(**again)
    assert new.update(day, remember=0).summary["documents"] == len(day)
    forgetful = new.update(subjects.texts([0], 50), remember=0.001)
    assert forgetful.update(day).summary["updated_documents"] == len(day)


def test_a_sketch_updates_as_its_documents_do_even_from_a_sample(world):
    subjects, model = world
    day = subjects.texts([0, 1, 4], 900)
    direct = model.update(day)
    assert_same_topics(model.update(sketch=sketch_documents(day, like=model)), direct, by_name=True)
    small = sketch_documents(day, like=model, sample_memory=0.0008 * subjects.length**0.8 * 4)
    assert small.summary["sample_documents"] < 600
    sampled = model.update(sketch=small)
    np.testing.assert_allclose(sampled.prevalence, direct.prevalence, atol=0.02)


def test_a_rare_word_enters_once_enough_days_have_had_it(world):
    subjects, model = world
    for day in range(6):
        assert "quokka" not in model.vocabulary or day > 3
        texts = subjects.texts([2], 30)
        model = model.update([texts[0] + " quokka", *texts[1:]])
    assert model.topics_of_words("quokka")["topTopic"][0].as_py() == subjects.topic(model, 2)


def test_counts_keep_their_columns(world):
    subjects, _ = world
    words = [word for subject in range(5) for word in subjects.words(subject)]
    model = fit_topics(subjects.counts(range(4), 800, words), words, k=4)
    new = model.update(subjects.counts([0, 4], 300, words), remember=0.5)
    assert new.vocabulary == words and subjects.topic(new, 4) == 4


def test_a_model_of_format_1_is_updated_and_edited(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "formats" / "format-1", tmp_path / "old")
    old = TopicModel.load(tmp_path / "old")
    rng = np.random.default_rng(0)
    day = [" ".join(rng.choice(old.vocabulary, 20, p=p / p.sum())) for p in [*old.topic_word] * 40]
    new = old.update(day, new_topics=0).drop_words(old.vocabulary[-1])
    new.save(tmp_path / "old", overwrite=True)
    loaded = TopicModel.load(tmp_path / "old")
    assert (
        loaded.reader.tokenizer == old.reader.tokenizer and loaded.topics.names == old.topics.names
    )
    assert loaded.topic_ids.tolist() == old.topic_ids.tolist()
    assert loaded.infer(day) == new.infer(day)


def test_a_kill_at_any_write_leaves_a_whole_model(world, tmp_path, monkeypatch):
    subjects, model = world
    new, write = model.update(subjects.texts([0, 4], 200)), ArrowFiles.write
    found = set()
    for fatal in range(8):
        model.save(path := tmp_path / str(fatal))
        written = iter(range(100))

        def dying(self, *arguments, fatal=fatal, written=written):
            if next(written) >= fatal:
                monkeypatch.setattr(ArrowFiles, "delete", lambda *_: None)  # no tidying up
                raise KeyboardInterrupt
            write(self, *arguments)

        monkeypatch.setattr(ArrowFiles, "write", dying)
        with contextlib.suppress(KeyboardInterrupt):
            new.save(path, overwrite=True)
        monkeypatch.undo()
        found.add(TopicModel.load(path).k)
    assert found == {4, 5}


def test_unrelated_models_are_compared_by_their_words(world):
    subjects, model = world
    other = fit_topics(subjects.texts([5, 5, 5, 3, 3, 2, 1], 1400), k=4)
    changes = other.changes(model)
    assert sorted(changes["status"]) == ["gone", "new", "same", "same", "same"]
    same = changes[changes["status"] == "same"].set_index("topic")
    assert same.loc[subjects.topic(other, 3), "earlierTopicId"] == subjects.topic(model, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to update with"),
        ({"documents": []}, "no documents"),
        ({"documents": ["aa bb"], "remember": 2}, "`remember` must be a number from 0 to 1"),
        ({"documents": ["aa bb"], "new_topics": -1}, "`new_topics` must be auto or"),
        ({"documents": ["unheard words"]}, "None of the 1 documents"),
    ],
)
def test_bad_requests(world, arguments, message):
    with pytest.raises(InputError, match=message):
        world[1].update(**arguments)
