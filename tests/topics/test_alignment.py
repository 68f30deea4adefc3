from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from spark_anchor import TopicModel, TopicWarning, fit_topics, merge_sketches, sketch_documents
from tests.planted import plant

CORPUS = plant(k=6, size=400, documents=6000, alpha=0.02)
TEXTS = np.array(CORPUS.texts)
fit = partial(fit_topics, max_df=1.0)


def about(*topics, start=0):
    return TEXTS[CORPUS.mixtures[:, topics].sum(axis=1) > 0.99][start : start + 500].tolist()


def numbers(model, topics):
    """The number that the model gives to each of these planted topics."""
    errors, matched = replace(CORPUS, topics=CORPUS.topics[list(topics)]).errors(model)
    assert errors.max() < 0.3
    return matched.tolist()


def ids(model, topics):
    return model.topic_ids[numbers(model, topics)].tolist()


@pytest.fixture(scope="module")
def first():
    return fit(about(0, 1, 2, 3), k=4).rename_topics(dict(enumerate("ABCD")))


def test_a_topic_that_appears_gets_a_new_id_and_the_number_of_one_that_vanished(first, tmp_path):
    first.save(tmp_path)
    texts = about(0, 1, 3, 4, start=500)
    second, alone = fit(texts, k=4, align_to=tmp_path), fit(texts, k=4)
    kept, gone = numbers(first, [0, 1, 3]), numbers(first, [2])
    assert numbers(second, [0, 1, 3, 4]) == kept + gone != numbers(alone, [0, 1, 3, 4])
    assert ids(second, [0, 1, 3, 4]) == [*kept, 4]
    assert [name in "ABCD"[t] for t, name in enumerate(second.topic_names)] == [
        topic in kept for topic in range(4)
    ]
    assert (second.summary["new_topic_ids"], second.summary["vanished_topic_ids"]) == ([4], gone)

    order = [alone.anchors.index(anchor) for anchor in second.anchors]
    for name in ("topic_word", "alpha", "prevalence"):
        assert np.array_equal(getattr(second, name), getattr(alone, name)[order])
    assert np.array_equal(second.topic_correlations, alone.topic_correlations[order][:, order])
    assert second.infer([f"{CORPUS.words[4]} " * 9])["topicId"].to_pylist() == [4]


def test_k_may_change_and_no_id_is_used_again(first):
    more = fit(about(0, 1, 2, 3, 4), k=5, align_to=first)
    assert numbers(more, range(5)) == ids(more, range(5)) == [*numbers(first, range(4)), 4]
    stays = numbers(first, range(4)).index(1)
    fewer = fit(about(stays, 4), k=2, align_to=more)
    assert (numbers(fewer, [stays, 4]), ids(fewer, [stays, 4])) == ([1, 0], [1, 4])
    least = fit(about(stays, 5), k=2, align_to=fewer)
    returned = fit(about(stays, 4), k=2, align_to=least)
    assert (ids(least, [stays, 5]), ids(returned, [stays, 4])) == ([1, 5], [1, 6])


def test_a_rerun_keeps_its_ids_and_takes_none_from_later_models(first):
    second = fit(about(0, 1, 2, 4), k=4, align_to=first)
    third = fit(about(0, 1, 2, 3), k=4, align_to=second)
    assert (ids(second, [4]), ids(third, [3])) == ([4], [5])
    again = fit(about(0, 1, 2, 4), k=4, align_to=[first, second, third])
    assert again.topic_ids.tolist() == second.topic_ids.tolist()
    changed = fit(about(0, 1, 2, 5), k=4, align_to=[first, second, third])
    assert ids(changed, [5]) == [6]


def test_a_seeded_name_decides_its_match(first):
    number = numbers(first, [0])[0]
    seeds = {first.topic_names[number]: CORPUS.words[4]}
    second = fit(about(1, 2, 3, 4), k=4, seed_words=seeds, align_to=first)
    assert (ids(second, [4]), second.topic_names) == ([number], list("ABCD"))


def test_an_unrelated_model_brings_a_warning():
    other = TopicModel.from_topics(np.eye(3), ["a", "b", "c"])
    with pytest.warns(TopicWarning, match="No topic matches"):
        assert fit(about(0, 1), k=2, align_to=other).topic_ids.tolist() == [3, 4]


def test_more_documents_arrive_tomorrow(tmp_path):
    """Add their sketch: no pass over old data, and topic numbers stay put."""
    sketch_documents(about(0, 1, 2)).save(tmp_path / "monday")
    monday = fit(sketch=tmp_path / "monday", k=3)
    rarest = numbers(monday, range(3)).index(2)
    news = [f"{text} zebra" for text in about(rarest, start=300)[:200]]
    tuesday = sketch_documents(news, like=tmp_path / "monday")
    model = fit(sketch=merge_sketches([tmp_path / "monday", tuesday]), k=3, align_to=monday)
    assert model.summary["documents"] == 700 and model.prevalence.argmax() == 2
    assert model.topic_ids.tolist() == [0, 1, 2] and model.anchors[:2] == monday.anchors[:2]
    assert model.infer(["zebra"])["topTopic"].to_pylist() == [2]
