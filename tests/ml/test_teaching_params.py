"""Encoders, embeddings and categories on Spark give what they give in one process."""

import numpy as np
import pytest
from pyspark.ml import Pipeline
from pyspark.ml.linalg import Vectors

from spark_anchor import AnchorLDA, AnchorLDAModel, InputError, fit_topics
from tests.planted import assert_same_topics
from tests.tagged import TAGS, TEXTS, TRUTH, make_encoder

ENCODE = make_encoder()
EMBEDDINGS = [None if row % 3 else own.tolist() for row, own in enumerate(ENCODE(TEXTS))]
NUMBERS = [{"Cards": 1.0, "Fees": 2.0}.get(tag, np.nan) for tag in TAGS]
QUICK = {"k": 4, "refinePasses": 1}


@pytest.fixture(scope="module")
def frame(spark):
    rows = list(zip(TEXTS, TAGS, TRUTH, NUMBERS, EMBEDDINGS, strict=True))
    return spark.createDataFrame(
        rows, "text string, tag string, truth string, number double, embedding array<float>"
    )


@pytest.mark.connect
def test_a_function_and_tags_teach_a_model_that_needs_neither(frame, tmp_path):
    estimator = AnchorLDA(**QUICK, encoder=ENCODE, encoderRows=200, categoryCol="tag")
    local = fit_topics(
        TEXTS, k=4, refine_passes=1, encoder=ENCODE, encoder_rows=200, categories=TAGS
    )
    estimator.fit(frame).save(str(tmp_path / "model"))
    model = AnchorLDAModel.load(str(tmp_path / "model"))
    assert_same_topics(model.topicModel, local)
    assert model.topicCategories == local.topic_categories
    found = [row.category or "" for row in model.label(frame).collect()]
    assert found == list(local.label(TEXTS).category.fillna(""))
    assert model.evaluate(frame, "truth").categories == local.evaluate(TEXTS, TRUTH).categories
    with pytest.raises(InputError, match="holds a function"):
        Pipeline(stages=[estimator]).save(str(tmp_path / "pipeline"))


@pytest.mark.slow
@pytest.mark.parametrize("as_vectors", [False, True])
def test_a_column_of_embeddings_and_tags_that_are_numbers(spark, frame, as_vectors):
    if as_vectors:
        vectors = [own and Vectors.dense(own) for own in EMBEDDINGS]
        rows = list(zip(TEXTS, NUMBERS, vectors, strict=True))
        frame = spark.createDataFrame(rows, ["text", "number", "embedding"])
    model = AnchorLDA(**QUICK, embeddingCol="embedding", categoryCol="number").fit(frame)
    local = fit_topics(TEXTS, k=4, refine_passes=1, embeddings=EMBEDDINGS, categories=NUMBERS)
    assert_same_topics(model.topicModel, local)
    assert set(model.topicCategories) == {"1", "2", None}


@pytest.mark.slow
def test_an_update_takes_tags_and_an_encoder(frame):
    local = fit_topics(TEXTS[:300], k=4)
    updated = AnchorLDAModel(local).update(frame, categoryCol="truth", encoder=ENCODE)
    assert_same_topics(updated.topicModel, local.update(TEXTS, categories=TRUTH, encoder=ENCODE))
    assert updated.coarsen("categories").topicCategories == ["Cards", "Fees", None]


def test_an_executors_error_arrives_as_one_line(frame):
    with pytest.raises(InputError, match=r"^The encoder was given [^\n]*dimensions\.$"):
        AnchorLDA(k=4, encoder=lambda texts: None).fit(frame)
    with pytest.raises(InputError, match="`categoryCol` names 'tags'"):
        AnchorLDA(k=4, categoryCol="tags").fit(frame)


@pytest.mark.slow  # The executors import torch.
def test_a_missing_encoder_is_named(spark, frame, tmp_path, monkeypatch):
    monkeypatch.setitem(spark.sparkContext.environment, "HF_HUB_OFFLINE", "1")
    missing = str(tmp_path / "no/such/folder")
    with pytest.raises(InputError, match=r"^`encoder` [^\n]*(cannot be loaded|needs sentence)"):
        AnchorLDA(k=4, encoder=missing).fit(frame)
