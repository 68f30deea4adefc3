from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from spark_anchor import InputError, TopicModel, TopicWarning
from spark_anchor.infer.comparison import compare_models
from spark_anchor.topics.diagnostics import find_near_duplicates
from tests.planted import plant

CORPUS = plant()
TRUE = TopicModel.from_topics(CORPUS.topics, CORPUS.words, 0.1)
PETS = TopicModel.from_topics([[6, 3, 1, 0], [6, 0, 4, 0]], ["the", "cat", "tax", "nil"], [1, 3])


def test_inference_recovers_planted_mixtures_from_any_form_of_input():
    table = TRUE.infer(CORPUS.counts)
    assert np.abs(table["topicDistribution"].to_pylist() - CORPUS.mixtures).sum(axis=1).mean() < 0.2
    texts = CORPUS.texts
    for documents in (
        texts,
        CORPUS.tokens,
        pd.Series(texts),
        pa.chunked_array([texts]),
        iter(texts),
    ):
        assert TRUE.infer(documents).equals(table)


def test_every_document_gets_a_row():
    rows = PETS.infer(["Cat, cat, cat, dog", "", None, "nil"]).to_pydict()
    assert rows["topTopic"] == rows["topicId"] == [0, None, None, None]
    assert (rows["knownTokens"], rows["unknownTokens"]) == ([3, 0, 0, 0], [1, 0, 0, 1])
    np.testing.assert_allclose(
        rows["topicDistribution"], [[4 / 7, 3 / 7]] + [[0.25, 0.75]] * 3, 1e-4
    )
    assert PETS.infer([]).schema == PETS.infer(["cat"]).schema


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ("cat", r"pass \[text\]"),
        ([1, 2], "of type int64"),
        (["cat", ["cat"]], "list of strings"),
        (pd.DataFrame({"text": ["cat"]}), "pass one column"),
        (np.ones((2, 5)), "4 words are needed, but row 0 is a Vector of size 5"),
        (np.array([[1, 0, 0, 0], [0, 0, 0.5, 0]]), "row 1 has 0.5 for word 2"),
    ],
)
def test_bad_documents(documents, message):
    with pytest.raises(InputError, match=message):
        PETS.infer(documents)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, -1], [1, 1]], ["a", "b"]), "topic 0 has a negative"),
        (([[1, 1], [1, 1]], ["a", "b", "c"]), "3 words, but there are 2"),
        (([[1, 1], [1, 1]], ["a", "a"]), "'a' more than once"),
        (([[1, 1], [1, 1]], ["a", "b"], [1, 2, 3]), "3 values, but there are 2 topics"),
    ],
)
def test_bad_topics(arguments, message):
    with pytest.raises(InputError, match=message):
        TopicModel.from_topics(*arguments)


def test_relevance_and_frex_demote_a_word_that_all_topics_share():
    assert PETS.top_words(9) == [["the", "cat", "tax", "nil"], ["the", "tax", "cat", "nil"]]
    assert PETS.top_words(2, rank="relevance")[0] == ["cat", "the"]
    assert PETS.top_words(2, rank="frex", weight=0.3)[0] == ["cat", "the"]
    assert PETS.top_words(3, rank="relevance", weight=1) == PETS.top_words(3)


def test_scores_equal_their_definitions():
    scores, present = TRUE.evaluate(CORPUS.counts), CORPUS.counts.toarray() > 0
    for row, topic in zip(scores.topics.to_pylist(), CORPUS.topics, strict=True):
        top, npmi, umass = np.argsort(-topic)[:10], [], []
        for a, b in combinations(top, 2):
            both = (present[:, a] & present[:, b]).mean()
            npmi.append(np.log(both / present[:, a].mean() / present[:, b].mean()) / -np.log(both))
            umass.append(np.log((both * 1500 + 1) / present[:, a].sum()))
        assert (row["npmi"], row["umass"]) == pytest.approx((np.mean(npmi), np.mean(umass)))
        assert row["exclusivity"] == pytest.approx((topic / CORPUS.topics.sum(axis=0))[top].mean())
    np.testing.assert_allclose(scores.topics["prevalence"], CORPUS.mixtures.mean(axis=0), atol=0.01)
    assert scores.diversity == len(np.unique(np.argsort(-CORPUS.topics)[:, :25])) / 100
    known = np.log(CORPUS.mixtures @ CORPUS.topics + 1e-300)
    oracle = np.exp(-CORPUS.counts.multiply(known).sum() / CORPUS.counts.sum())
    assert oracle < scores.perplexity < 1.1 * oracle


def test_scores_are_finite_when_top_words_never_occur():
    scores = PETS.evaluate(["cat " * 20, "cat cat"])
    assert scores.npmi == -1
    assert np.isfinite([scores.umass, scores.perplexity]).all()
    with pytest.raises(InputError, match="nothing to score"):
        PETS.evaluate(["dog"])


def test_comparison_is_not_fooled_by_a_smaller_vocabulary():
    def passes(model, other, tolerance=0.05):
        def score(each):
            return each.evaluate(CORPUS.tokens[:300])

        return compare_models(model, score(model), other, score, tolerance).passed

    blurred = TopicModel.from_topics(CORPUS.topics + CORPUS.topics.mean(axis=0), CORPUS.words)
    narrow = TopicModel.from_topics(CORPUS.topics[:, :140], CORPUS.words[:140])
    assert passes(TRUE, TRUE, 0) and passes(TRUE, blurred) and passes(TRUE, narrow)
    assert not passes(blurred, TRUE) and not passes(narrow, TRUE)


def test_near_duplicates_and_foreign_text_are_noticed():
    topics = np.vstack([CORPUS.topics, CORPUS.topics[1] + 0.1 * CORPUS.topics[2]])
    assert find_near_duplicates(TopicModel.from_topics(topics).topics) == [(1, 4)]
    with pytest.warns(TopicWarning, match="does not know 75%"):
        PETS.infer(["le chat est cat"])
