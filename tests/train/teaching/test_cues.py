import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_anchor import TopicModel, fit_topics
from spark_anchor.text.cues import CueTable
from spark_anchor.text.reader import Reader
from spark_anchor.text.tokenizer import Tokenizer
from tests.train.teaching.desk import SUBJECTS, write

OPENINGS = "why was my", "how can we", "where are their", "should he be"
_OWN, WORDING = write(range(4), 1600)
TEXTS = [f"{OPENINGS[own]} {text} 1234" for text, own in zip(_OWN, WORDING, strict=True)]
# Only their function words tell what these are about.
BARE = [f"{opening} {SUBJECTS.filler[0]}" for opening in OPENINGS]


@pytest.fixture(scope="module")
def model():
    return fit_topics(TEXTS, k=4)


def assert_cues_decide(model):
    expected = model.label(TEXTS[:4])["topTopic"].tolist()
    assert len(set(expected)) == 4
    assert model.label(BARE)["topTopic"].tolist() == expected
    assert model.infer(BARE)["topTopic"].to_pylist() == expected
    assert model.infer([text.split() for text in BARE])["topTopic"].to_pylist() == expected


def test_function_words_count_toward_the_topic_and_are_never_shown(model):
    assert_cues_decide(model)
    function_words = set(" ".join(OPENINGS).split())
    assert set(model.topics.cues.words) == function_words
    assert function_words.isdisjoint(model.vocabulary)
    assert model.label(["why was my"])["label"].isna().all()


def test_cues_survive_storing_updates_and_edits(model, tmp_path):
    model.save(tmp_path)
    loaded = TopicModel.load(tmp_path)
    assert loaded.infer(BARE).equals(model.infer(BARE))
    new, wording = write([0, 1, 2, 3, 4], 500)
    openings = *OPENINGS, "we can be"
    updated = loaded.update(
        [f"{openings[own]} {text}" for text, own in zip(new, wording, strict=True)]
    )
    assert updated.k == 5
    assert_cues_decide(updated)
    assert updated.label([f"we can be {SUBJECTS.filler[0]}"])["topicId"][0] == 4
    assert_cues_decide(updated.drop_topics([4]))
    assert_cues_decide(updated.merge_topics([0, 4]))


def test_words_that_the_user_leaves_out_are_no_cues():
    assert "why" not in fit_topics(TEXTS, k=4, drop_words=["why"]).topics.cues.words
    assert fit_topics(TEXTS, k=4, stop_words=["why", "how"]).topics.cues is None


def test_a_long_document_is_not_swayed_by_cues(model):
    long = " ".join(_OWN[0:40:4])
    plain, swayed = model.label([long, f"{long} {'how can we ' * 200}"])["topTopic"]
    assert plain == swayed


@given(
    st.lists(
        st.lists(st.sampled_from(["Why", "why", "NOT", "card", "the", "a"]), max_size=8), min_size=1
    )
)
def test_cues_are_counted_as_a_loop_would(documents):
    cues = ["why", "not", "a"]
    texts = pa.array(map(" ".join, documents), pa.large_string())
    counts = Reader(Tokenizer(), ["card"]).count(texts, CueTable(cues)).cues
    expected = [
        [[word.lower() for word in words].count(cue) for cue in cues] for words in documents
    ]
    np.testing.assert_array_equal(counts.toarray(), expected)
