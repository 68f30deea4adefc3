"""The `java` extra, with every program named java hidden."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from spark_anchor import TopicModel
from tests.planted import plant

pytestmark = [pytest.mark.slow, pytest.mark.spark]
SCRIPT = """
from pyspark.sql import SparkSession
from spark_anchor import AnchorLDAModel

spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", False).getOrCreate()
frame = spark.read.csv("texts.csv", header=True)
mixtures = AnchorLDAModel.load("model").setInputCol("text").transform(frame)
print(round(sum(row.topicDistribution.norm(1) for row in mixtures.collect())))
"""


def test_the_command_and_the_python_classes_run(tmp_path):
    programs = tmp_path / "programs"
    programs.mkdir()
    for name in "bash", "chmod", "dirname", "grep", "head", "ls", "ps", "rm", "uname":
        (programs / name).symlink_to(shutil.which(name))
    installed = Path(sys.executable).parent
    environment = {"PATH": f"{programs}:{installed}", "SPARK_LOCAL_IP": "127.0.0.1"}
    assert not shutil.which("java", path=environment["PATH"])
    planted = plant()
    (tmp_path / "texts.csv").write_text("\n".join(["text", *planted.texts]))

    def run(*command):
        return subprocess.check_output(
            command, cwd=tmp_path, env=environment, text=True, timeout=600
        )

    line = "fit texts.csv -k 4 --max-df 1.0 --output model --engine spark"
    run(installed / "spark-anchor", *line.split())
    assert planted.errors(TopicModel.load(tmp_path / "model"))[0].max() < 0.2
    assert run(sys.executable, "-c", SCRIPT).split()[-1] == str(len(planted.texts))
