"""pyLDAvis and MLflow, which only `make test-production` installs."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from spark_anchor import AnchorLDAModel, InputError, TopicModel
from tests.planted import plant
from tests.production.compose import ROOT

pytestmark = pytest.mark.slow
CORPUS = plant(documents=200, alpha=[0.05, 0.4, 0.1, 0.2])
MODEL = TopicModel.from_topics(CORPUS.topics, CORPUS.words)
TEXTS = CORPUS.texts


def test_pyldavis_has_our_numbers_and_the_sizes_that_all_the_mixtures_give(spark):
    frame = spark.createDataFrame([(text,) for text in TEXTS], "text string")
    for data in (MODEL.to_pyldavis(TEXTS), AnchorLDAModel(MODEL).toPyldavis(frame)):
        assert list(data.topic_coordinates.topics) == data.topic_order == [0, 1, 2, 3]
        shares = data.topic_coordinates.Freq / 100
        np.testing.assert_allclose(shares, CORPUS.mixtures.mean(axis=0), atol=0.02)
        for topic, words in enumerate(MODEL.top_words(3)):
            assert list(data.sorted_terms(topic).Term[:3]) == words
    assert "NaN" not in data.to_json() and "Infinity" not in data.to_json()
    table = json.loads(data.to_json())["token.table"]
    assert table["Topic"][table["Term"].index(CORPUS.words[0])] == 1  # the first circle
    assert MODEL.to_pyldavis(TEXTS, start_index=1, R=5).topic_order == [1, 2, 3, 4]
    with pytest.raises(InputError, match="no word"):
        MODEL.to_pyldavis(["unknown"])


# The package comes from the logged model, as on a server that has only its requirements.
LOAD = """
import json, sys
import mlflow
model = mlflow.pyfunc.load_model(sys.argv[1])
import pandas, spark_anchor
assert spark_anchor.__file__.startswith(sys.argv[2]) and "pyspark.ml" not in sys.modules
print(model.predict(pandas.DataFrame({"body": json.load(sys.stdin)})).to_json())
"""


@pytest.fixture
def tracking(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "runs").as_uri())
    monkeypatch.setattr(sys, "path", list(sys.path))  # MLflow adds the logged code
    monkeypatch.chdir(tmp_path)


def test_a_logged_model_loads_in_a_new_process_and_runs_as_a_udf(spark, tmp_path, tracking):
    import mlflow

    with mlflow.start_run():
        uri = AnchorLDAModel(MODEL, inference="map").toMlflow().model_uri
    texts = [*TEXTS[:5], "", None]
    expected = MODEL.infer(texts, inference="map").to_pydict()
    tops = [*expected["topTopic"][:5], -1, -1]

    command = [sys.executable, "-c", LOAD, uri, tmp_path]
    printed = subprocess.check_output(command, input=json.dumps(texts), text=True)
    found = {name: list(column.values()) for name, column in json.loads(printed).items()}
    assert found["topTopic"] == tops
    np.testing.assert_allclose(found["topicDistribution"], expected["topicDistribution"], atol=1e-6)

    frame = spark.createDataFrame([(text,) for text in texts], "body string").coalesce(1)
    topics = mlflow.pyfunc.spark_udf(spark, uri, env_manager="local")
    rows = frame.select(topics("body").alias("found")).select("found.*").collect()
    assert [row.topTopic for row in rows] == tops
    mixtures = [row.topicDistribution for row in rows]
    np.testing.assert_allclose(mixtures, expected["topicDistribution"], atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"top_shares": 2},
        {"inference": "assign", "alpha": np.full(4, 0.2)},
        {"inference": "sample", "samples": 2, "top_shares": 1},
    ],
)
def test_a_logged_model_gives_the_columns_of_its_options(tracking, options):
    import mlflow

    with mlflow.start_run():
        logged = MODEL.to_mlflow(infer=options)
    texts = [*TEXTS[:2], ""]
    found = mlflow.pyfunc.load_model(logged.model_uri).predict(pd.DataFrame({"text": texts}))
    expected = MODEL.infer(texts, **options)
    assert list(found) == logged.signature.outputs.input_names() == expected.column_names
    assert pa.Table.from_pandas(found[:2]).to_pylist() == expected[:2].to_pylist()


LOG_FROM_ZIP = """
import spark_anchor
assert ".zip" in spark_anchor.__file__
print(spark_anchor.TopicModel.load("model").to_mlflow().model_uri)
"""


def test_a_model_is_logged_with_its_code_when_the_package_is_a_zip(tmp_path, tracking):
    MODEL.save("model")
    package = shutil.make_archive("package", "zip", ROOT, "spark_anchor")
    variables = os.environ | {"PYTHONPATH": os.path.abspath(package)}
    printed = subprocess.check_output(
        [sys.executable, "-c", LOG_FROM_ZIP], env=variables, text=True
    )
    command = [sys.executable, "-c", LOAD, printed.split()[-1], tmp_path]
    found = json.loads(subprocess.check_output(command, input=json.dumps(TEXTS[:3]), text=True))
    assert list(found["topTopic"].values()) == MODEL.infer(TEXTS[:3])["topTopic"].to_pylist()
