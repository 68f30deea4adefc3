import numpy as np
import pytest

from spark_anchor import InputError, TopicModel, fit_topics
from tests.planted import Subjects

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")

EDITS = {
    "merge": lambda model, subjects, texts: model.merge_topics([1, 0]),
    "drop": lambda model, subjects, texts: model.drop_topics([0, 1]),
    "split": lambda model, subjects, texts: model.split_topic(0, texts, parts=3),
    "add": lambda model, subjects, texts: model.add_topic(
        subjects.words(7)[:2], texts + subjects.texts([7], 100), "Added"
    ),
    "drop words": lambda model, subjects, texts: model.drop_words(model.top_words(2)[0]),
}


@pytest.fixture(scope="module", params=[8, 60], ids=["titles", "articles"])
def world(request):
    subjects = Subjects(request.param)
    texts = subjects.texts(range(5), 1500)
    return subjects, texts, fit_topics(texts, k=5).rename_topics({0: "First", 3: "Fourth"})


def ids(model, texts):
    return model.infer(texts)["topicId"].fill_null(-1).to_numpy()


@pytest.mark.parametrize("kind", EDITS)
def test_an_edit_leaves_the_rest_alone_and_survives_saving_and_an_update(world, kind, tmp_path):
    subjects, texts, model = world
    edited = EDITS[kind](model, subjects, texts)
    assert [edit["edit"] for edit in edited.edits] == [kind] and model.edits == []
    assert edited.reader.tokenizer.stop_words == model.reader.tokenizer.stop_words
    number = edited.topic_ids.tolist().index(3)
    assert edited.topic_names[number] == "Fourth"
    assert edited.top_words(10)[number] == model.top_words(10)[3]
    np.testing.assert_allclose(edited.topic_word.sum(axis=1), 1, atol=1e-5)
    untouched = ids(model, texts) > 1
    assert (ids(edited, texts) == ids(model, texts))[untouched].mean() > 0.99

    edited.save(tmp_path / "model")
    loaded = TopicModel.load(tmp_path / "model")
    assert loaded.infer(texts) == edited.infer(texts)
    later = loaded.update(subjects.texts(range(5), 400))
    assert later.topic_ids.tolist() == edited.topic_ids.tolist() and later.edits == edited.edits
    assert set(model.top_words(2)[0]).isdisjoint(later.vocabulary) == (kind == "drop words")


def test_a_merge_is_the_weighted_mean_and_a_split_undoes_it(world):
    subjects, texts, model = world
    merged = model.merge_topics([2, 0])
    assert merged.topic_ids.tolist() == [1, 2, 3, 4] and merged.topic_names[1] == "First"
    expected = model.prevalence[[0, 2]] @ model.topic_word[[0, 2]] / merged.prevalence[1]
    np.testing.assert_allclose(merged.topic_word[1], expected, rtol=0.02)
    parted = merged.split_topic(1, texts)
    assert parted.topic_ids.tolist() == [1, 2, 3, 4, 5]
    assert len({subjects.topic(parted, subject) for subject in range(5)}) == 5
    pairs = set(zip(ids(model, texts), ids(parted, texts), strict=True))
    assert len(pairs) <= 7


def test_a_dropped_topics_words_do_not_count_for_the_others(world):
    subjects, _, model = world
    dropped = model.drop_topics([subjects.topic(model, 0)])
    own, other = subjects.texts([0], 20), subjects.texts([1], 20)
    for each in (dropped, dropped.update(subjects.texts(range(5), 500), remember=0.5)):
        assert each.k == 4 and each.label(own)["label"].isna().all()
        assert not set(subjects.words(0)[:5]) & {w for top in each.top_words(15) for w in top}
        mixed = [" ".join([one] * 5 + [two]) for one, two in zip(own, other, strict=True)]
        assert set(each.infer(mixed)["topTopic"].to_pylist()) == {subjects.topic(each, 1)}


def test_an_added_topic_takes_its_documents_and_their_new_words(world):
    subjects, texts, model = world
    theirs = subjects.texts([7], 150)
    added = model.add_topic(subjects.words(7)[0], texts + theirs, name="Added")
    assert subjects.topic(added, 7) == 5 and added.prevalence[5] == pytest.approx(0.09, abs=0.03)
    assert (added.label(theirs)["label"] == "Added").mean() > 0.95


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda model, texts: model.merge_topics([1, 1]), "two or more different"),
        (lambda model, texts: model.merge_topics([1, 9]), "no topic 9.*0 to 4"),
        (lambda model, texts: model.drop_topics(range(5)), "fewer than all 5"),
        (lambda model, texts: model.split_topic(0, texts[:6]), "too few for 2 parts"),
        (lambda model, texts: model.split_topic(0, texts, parts=1), "`parts` must be"),
        (lambda model, texts: model.add_topic(["unheard"], texts), "does not know.*'unheard'"),
        (lambda model, texts: model.add_topic(model.anchors[0], texts, "First"), "another name"),
        (lambda model, texts: model.drop_words([]), "no words"),
    ],
)
def test_bad_edits(world, edit, message):
    with pytest.raises(InputError, match=message):
        edit(world[2], world[1])
