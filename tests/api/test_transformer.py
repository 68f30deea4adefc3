"""TopicTransformer among scikit-learn's tools."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from spark_anchor import InputError, TopicTransformer, fit_topics
from tests import tagged
from tests.planted import plant

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")
CORPUS = plant(documents=500)
TEXTS = CORPUS.texts
QUICK = {"k": 4, "refine_passes": 1, "max_df": 1.0}


def test_every_estimator_check_passes():
    results = check_estimator(TopicTransformer(k=2, refine_passes=1), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(
    "form", [tuple, np.array, pd.Series, pd.DataFrame, pa.array, iter, lambda t: np.c_[t]]
)
def test_texts_in_any_form_give_the_mixtures_of_a_plain_fit(form):
    expected = fit_topics(TEXTS, **QUICK).infer(TEXTS[:9], inference="map")
    fitted = pickle.loads(pickle.dumps(TopicTransformer(**QUICK, inference="map").fit(form(TEXTS))))
    found = fitted.transform(form(TEXTS[:9]))
    np.testing.assert_allclose(found, expected["topicDistribution"].to_pylist())
    assert fitted.transform([]).shape == (0, 4)


def test_counts_keep_their_columns_and_take_their_names():
    table = pd.DataFrame(CORPUS.counts.toarray(), columns=CORPUS.words)
    fitted = TopicTransformer(**QUICK).set_output(transform="pandas").fit(table)
    assert fitted.model_.vocabulary == CORPUS.words and fitted.components_.shape == (4, 200)
    assert list(fitted.transform(table)) == [f"topictransformer{n}" for n in range(4)]
    assert not hasattr(fitted.fit(CORPUS.tokens), "n_features_in_")
    with pytest.raises(InputError, match="tf-idf"):
        make_pipeline(TfidfVectorizer(), TopicTransformer(k=4)).fit(TEXTS)


def test_a_search_finds_the_planted_number_of_topics_with_labels_or_without():
    labels, topics = CORPUS.mixtures.argmax(axis=1), TopicTransformer(**QUICK)
    search = GridSearchCV(topics, {"k": [2, 4]}, cv=2).fit(TEXTS)
    assert search.best_params_ == {"k": 4}
    pipeline = make_pipeline(CountVectorizer(), topics, LogisticRegression())
    search = GridSearchCV(pipeline, {"topictransformer__k": [2, 4]}, cv=2).fit(TEXTS, labels)
    assert search.best_params_ == {"topictransformer__k": 4} and search.best_score_ > 0.9


def test_one_column_of_a_table():
    table = pd.DataFrame({"text": [None, *TEXTS[1:]], "stars": 3})
    for column in ("text", ["text"]):
        both = make_column_transformer((TopicTransformer(**QUICK), column), remainder="passthrough")
        assert both.fit_transform(table).shape == (500, 5)
    with pytest.raises(InputError, match="2 columns"):
        TopicTransformer().fit(table)


def test_a_wrong_option_is_named():
    with pytest.raises(InputError, match="Did you mean 'min_df'"):
        TopicTransformer(mindf=2)
    with pytest.raises(InputError, match="`inference` must be"):
        TopicTransformer(inference="best").fit(TEXTS)


WITHOUT = """
import sys
sys.modules.update(sklearn=None, pyLDAvis=None, mlflow=None)
from spark_anchor import *
model = TopicModel.from_topics([[1, 2]])
for call in (TopicTransformer, lambda: model.to_pyldavis([]), model.to_mlflow):
    try:
        call()
    except InputError as error:
        print(error)
"""


def test_the_libraries_are_optional():
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT], text=True)
    assert printed.count("pip install") == 3


def test_categories_come_as_a_parameter_of_the_fit_and_never_from_y():
    transformer = TopicTransformer(k=4, encoder=tagged.make_encoder(), encoder_rows=200)
    pipeline = make_pipeline(transformer)
    pipeline.fit(tagged.TEXTS, topictransformer__categories=tagged.TAGS)
    assert set(transformer.model_.topic_categories) == {"Cards", "Fees", None}
    assert transformer.model_.summary["embedded_documents"] == 200
    assert not any(TopicTransformer(k=4).fit(tagged.TEXTS, tagged.TAGS).model_.topic_categories)
