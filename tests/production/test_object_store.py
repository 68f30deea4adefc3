"""Against an S3 server on loopback: by PyArrow with no JVM, and by Hadoop's S3A."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_anchor import InputError, TopicModel, read_table
from spark_anchor.cli.main import main
from tests.production.s3 import s3_server, spark_settings

pytestmark = pytest.mark.slow
MODEL = TopicModel.from_topics(np.eye(2) + 0.1, ["cat", "dog"])


@pytest.fixture(scope="module")
def s3():
    with s3_server() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.variables.items():
            patch.setenv(name, value)
        yield server


@pytest.mark.parametrize(
    "key", ["lake/model/", "lake/a#b", "lake/модель é", "lake/at=10%3A30", "limited/team/model"]
)
def test_a_model_is_stored_under_the_very_key_that_was_given(s3, key):
    for _ in range(2):
        MODEL.save(f"s3://{key}", overwrite=True)
    assert s3.files.get_file_info(f"{key.rstrip('/')}/model.json").size
    assert TopicModel.load(f"s3://{key}").vocabulary == MODEL.vocabulary


def test_what_the_keys_do_not_allow_is_an_input_error(s3):
    with pytest.raises(InputError, match=r"Cannot write a model.*permissions"):
        MODEL.save("s3://limited/other/model")


def test_commands_read_and_write_with_no_jvm(s3):
    MODEL.save("s3://limited/team/pets")
    for day in (1, 2):
        with s3.files.open_output_stream(f"limited/team/in/day={day}/a#.csv") as file:
            file.write(b"text\ncat cat\ndog\n")
    assert main(["rename", "s3://limited/team/pets", "0=Cats"]) == 0
    for output in ("out.csv", "out", "out"):
        line = f"transform @pets @in/day=*/*.csv --output @{output} --overwrite --summary @run.json"
        assert main(line.replace("@", "s3://limited/team/").split()) == 0
    found = read_table("s3://limited/team/out.csv").table
    assert found["topTopicName"][0].as_py() == "Cats" and found["day"].to_pylist() == list("1122")
    assert read_table("s3://limited/team/out/").table["topTopic"].to_pylist() == [0, 1, 0, 1]


# One application runs each line. Only Spark's settings have keys that reach the server.
LINES = """
import sys
from pyspark import SparkContext
from pyspark.sql import SparkSession
from spark_anchor.cli.main import main
from spark_anchor.spark import transport

transport.SMALL_BYTES, SparkSession.stop = 200, lambda _: None
assert main(sys.argv[1].split()) == 0 and SparkContext._active_spark_context
sys.exit(max([main(line.split()) for line in sys.argv[2:]]))
"""


@pytest.mark.spark
def test_under_spark_submit_every_command_goes_through_hadoop(s3, tmp_path):
    MODEL.save("s3://lake/pets")
    MODEL.save(tmp_path / "pets")
    for part in range(8):
        table = pa.table({"text": ["cat", "dog"]})
        pq.write_table(table, f"lake/tables/{part}.parquet", filesystem=s3.files)
        with s3.files.open_output_stream(f"lake/lines/part-{part}") as file:
            file.write(b"cat cat\ndog dog\n" * 50)
    settings = "spark.sql.shuffle.partitions 8\nspark.sql.adaptive.enabled false\n"
    (tmp_path / "spark.conf").write_text(spark_settings(s3.endpoint) + settings)
    (tmp_path / "job.py").write_text(LINES)
    lines = [
        "topics pets",
        "topics s3://lake/pets --as csv --output s3://lake/topics.csv",
        *["transform s3a://lake/pets s3a://lake/tables --output s3a://lake/out --overwrite"] * 2,
        "transform s3a://lake/pets s3a://lake/lines --output s3a://lake/out.jsonl",
    ]
    programs = Path(sys.executable).parent
    variables = {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "AWS_ENDPOINT_URL": f"{s3.endpoint}/limited",  # so PyArrow would be denied
    }
    command = [programs / "spark-submit", "--master=local[2]", "--properties-file=spark.conf"]
    done = subprocess.run(
        [*command, "job.py", *lines],
        cwd=tmp_path,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    assert s3.files.get_file_info("lake/topics.csv").size
    assert pq.read_table("lake/out", filesystem=s3.files)["topTopic"].to_pylist() == [0, 1] * 8
    with s3.files.open_input_stream("lake/out.jsonl") as file:
        ids = [json.loads(line)["id"] for line in file.read().splitlines()]
    assert ids == [f"part-{part}:{line}" for part in range(8) for line in range(1, 101)]
