"""Executors whose Python has nothing but PySpark."""

import os
import subprocess
import sys
import venv

import numpy as np
import pytest

from spark_anchor import TopicModel

pytestmark = [pytest.mark.slow, pytest.mark.spark]


def test_the_run_stops_at_once_and_names_what_is_missing(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    TopicModel.from_topics(np.eye(2)).save(tmp_path / "model")
    (tmp_path / "in.txt").write_text("one\ntwo\n")
    line = "transform model in.txt --output out --engine spark"
    done = subprocess.run(
        [sys.executable, "-m", "spark_anchor", *line.split()],
        cwd=tmp_path,
        env=os.environ | {"PYSPARK_PYTHON": str(tmp_path / "bare/bin/python"), "PYTHONPATH": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2, done.stderr
    for words in ("spark_anchor is missing", "numba is missing", "PYSPARK_PYTHON", "--archives"):
        assert words in done.stderr.splitlines()[-1]
    assert not (tmp_path / "out").exists()
