"""Similar documents, with no Spark."""

import numpy as np
import pandas as pd
import pytest

from spark_anchor import InputError, TopicModel, fit_topics
from spark_anchor.tuning import answers as tuning
from tests import tagged
from tests.planted import plant

CORPUS = plant(documents=60)
MODEL = TopicModel.from_topics(CORPUS.topics, CORPUS.words)
TEXTS = CORPUS.texts


def test_the_nearest_come_first_whatever_the_form_of_the_documents_and_the_query():
    counts = CORPUS.counts.toarray().astype(float)
    frequencies = (counts > 0).sum(axis=0)
    idf = np.log(1 + (len(counts) - frequencies + 0.5) / (frequencies + 0.5))
    lengths = counts.sum(axis=1, keepdims=True) / counts.sum(axis=1).mean()
    bm25 = counts / (counts + 1.2 * (0.25 + 0.75 * lengths)) @ (idf * counts[7])
    has_all = (counts[:, counts[7] > 0] > 0).all(axis=1)
    roots = np.sqrt(MODEL.infer(TEXTS)["topicDistribution"].to_pylist())
    parts = (bm25 / bm25[7]).clip(max=1), has_all, roots @ roots[7]
    weights = (
        tuning.SEARCH_WORDS_WEIGHT,
        tuning.SEARCH_ALL_WORDS_WEIGHT,
        tuning.SEARCH_MIXTURE_WEIGHT,
    )
    for documents in (TEXTS, CORPUS.tokens, CORPUS.counts):
        assert_nearest(documents, 1 - np.average(parts, axis=0, weights=weights))


def test_mixtures_alone_are_compared_by_hellinger_distance():
    inferred = MODEL.infer(TEXTS)
    roots = np.sqrt(inferred["topicDistribution"].to_pylist())
    assert_nearest(inferred, np.sqrt(((roots - roots[7]) ** 2).sum(axis=1) / 2))


def assert_nearest(documents, expected):
    for query in (TEXTS[7], CORPUS.tokens[7], CORPUS.counts[7], CORPUS.counts[7].toarray()[0], 7):
        found = MODEL.similar_documents(documents, query, top=5)
        assert list(found.row) == list(found.index) == list(np.argsort(expected)[:5])
        np.testing.assert_allclose(found.distance, np.sort(expected)[:5], atol=1e-5)


def test_a_word_that_the_model_lacks_is_found_as_grep_would():
    texts = [*TEXTS, "Call Okonkwo", f"{TEXTS[1]} order 88231"]
    assert list(MODEL.similar_documents(texts, "okonkwo").row) == [60]
    assert MODEL.similar_documents(texts, f"{CORPUS.words[0]} 88231").row.iloc[0] == 61


def test_a_taught_model_finds_rows_that_share_no_word_with_the_query():
    model = fit_topics(tagged.TEXTS, k=2, encoder=tagged.make_encoder())
    word = tagged.SUBJECTS.words(3)[5]
    found = model.similar_documents(tagged.TEXTS, word, top=140)
    assert set(found.row % 4) == {3}
    has_word = found.text.str.contains(word)
    assert has_word.is_monotonic_decreasing and not has_word.all()


def test_a_series_keeps_its_index_and_rows_with_no_known_word_are_left_out():
    texts = pd.Series([None, TEXTS[0], "unknown", TEXTS[1]], index=list("abcd"))
    found = MODEL.similar_documents(texts, TEXTS[1])
    assert (list(found.index), list(found.text)) == (["d", "b"], [TEXTS[1], TEXTS[0]])
    assert MODEL.similar_documents([], TEXTS[1]).empty


@pytest.mark.parametrize(
    ("query", "message"), [("", "one document"), (CORPUS.counts, "one document"), (60, "0 to 59")]
)
def test_a_query_that_cannot_be_answered(query, message):
    with pytest.raises(InputError, match=message):
        MODEL.similar_documents(TEXTS, query)
