"""Similar documents, with no Spark."""

import numpy as np
import pandas as pd
import pytest

from spark_anchor import InputError, TopicModel
from tests.planted import plant

CORPUS = plant(documents=60)
MODEL = TopicModel.from_topics(CORPUS.topics, CORPUS.words)
TEXTS = CORPUS.texts


def test_the_nearest_come_first_whatever_the_form_of_the_documents_and_the_query():
    inferred = MODEL.infer(TEXTS)
    roots = np.sqrt(inferred["topicDistribution"].to_pylist())
    expected = np.sqrt(((roots - roots[7]) ** 2).sum(axis=1) / 2)
    queries = TEXTS[7], CORPUS.tokens[7], CORPUS.counts[7], CORPUS.counts[7].toarray()[0], 7
    for documents in (TEXTS, CORPUS.counts, inferred):
        for query in queries:
            found = MODEL.similar_documents(documents, query, top=5)
            assert list(found.row) == list(found.index) == list(np.argsort(expected)[:5])
            np.testing.assert_allclose(found.distance, np.sort(expected)[:5], atol=1e-5)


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
