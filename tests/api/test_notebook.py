import numpy as np
import pytest

from spark_anchor import InputError, TopicModel

MODEL = TopicModel.from_topics([[3, 1, 0, 0], [1, 1, 2, 0]], ["sea", "<b>", "law", "nil"], [1, 3])


def test_names_are_stored_and_can_be_taken_away(tmp_path):
    MODEL.rename_topics({0: " The\nsea ", np.int64(1): "Law"}).save(tmp_path / "model")
    loaded = TopicModel.load(tmp_path / "model")
    assert loaded.topic_names == ["The sea", "Law"] != MODEL.topic_names
    assert loaded.rename_topics({1: None}).topic_names == ["The sea", MODEL.topic_names[1]]


@pytest.mark.parametrize("names", [{2: "a"}, {-1: "a"}, {"sea": "a"}, {0: 7}, {0: "a" * 201}, "a"])
def test_bad_names(names):
    with pytest.raises(InputError, match="topic"):
        MODEL.rename_topics(names)


def test_topics_of_words_follow_bayes_rule():
    table = MODEL.topics_of_words(["SEA", "law", "nil"]).to_pydict()
    assert table["word"] == ["sea", "law", "nil"] and table["topTopic"][1] == 1
    np.testing.assert_allclose(table["topicDistribution"], [[0.5, 0.5], [0, 1], [0.25, 0.75]])
    assert len(MODEL.topics_of_words()) == 4 and len(MODEL.topics_of_words([])) == 0
    with pytest.raises(InputError, match=r"'laws'\. Did you mean 'law'"):
        MODEL.topics_of_words("laws")


def test_a_model_shows_as_a_table_of_text():
    shown = MODEL.rename_topics({1: "<i>"})._repr_html_()
    assert shown.count("<tr>") == 3 and "75.0%" in shown and "sea, &lt;b&gt;" in shown
    assert "<b>" not in shown and "<i>" not in shown
