"""What has been released keeps working."""

import json
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from tests.released.surface import surface

HERE = Path(__file__).parent
RECORDED = {
    # In stored pipelines and MLflow models.
    "ml.estimator": "AnchorLDA",
    "ml.model": "AnchorLDAModel",
    "model.mlflow": "_load_pyfunc",
    # In the docs.
    "cli.java": "check_java",
    "cli.warm": "warm",
}


@pytest.mark.parametrize("release", sorted(HERE.glob("*.json")), ids=lambda path: path.stem)
def test_every_released_name_and_argument_remains(release):
    then, now = json.loads(release.read_text()), surface()
    assert sorted(then.keys() - now.keys()) == []
    for name, arguments in then.items():
        assert {each.rstrip("=") for each in arguments} <= {e.rstrip("=") for e in now[name]}, name
        in_order = [each for each in arguments if not each.endswith("=")]
        if not name.startswith("spark-anchor "):
            assert now[name][: len(in_order)] == in_order, name


@pytest.mark.parametrize(("module", "name"), RECORDED.items())
def test_recorded_paths_remain(module, name):
    assert callable(getattr(import_module(f"spark_anchor.{module}"), name))


def test_pipelines_saved_by_the_first_release_load_and_answer_as_they_did(spark, tmp_path):
    from pyspark.ml import Pipeline, PipelineModel

    saved = shutil.copytree(HERE / "pipelines-0.1.0", tmp_path / "saved")
    expected = json.loads((saved / "answers.json").read_text())
    frame = spark.createDataFrame([(text,) for text in expected["texts"]], "body string")
    rows = PipelineModel.load(str(saved / "fitted")).transform(frame).collect()
    np.testing.assert_allclose([row.mix for row in rows], expected["mixtures"], atol=1e-5)
    (estimator,) = Pipeline.load(str(saved / "unfitted")).getStages()
    assert (estimator.getK(), estimator.getMinDF(), estimator.getInputCol()) == (3, 2, "body")
