"""Which engine a command takes, and that both write the same."""

import datetime
import decimal
import json

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from spark_anchor import TopicModel
from spark_anchor.cli import engine
from spark_anchor.cli.main import main

WHEN = datetime.datetime(2024, 1, 2, 3, 4, 5, 6)
TABLE = pa.table(
    {
        "text": pa.array(["cat cat", 'dog "é"\x1b\\u', "cat cat", None], pa.large_string()),
        "a.b": [0.1, float("nan"), 1e-7, None],
        "small": pa.array([1, 2, 1, None], pa.int16()),
        "tags": [["a"], [], ["a"], None],
        "user": [{"name": "=x", "since": WHEN.date()}] * 4,
        "price": [decimal.Decimal("1.50")] * 4,
        "at": pa.array([WHEN] * 4, pa.timestamp("ns", "UTC")),
    }
)


@pytest.fixture
def choose(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", *engine.HADOOP_SETTINGS):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "a.csv").write_text("text\ncat dog\n")
    given = {"engine": None, "master": None, "inputs": ["a.csv"]}
    return lambda command="fit", **values: engine.choose_engine(command, given | values)


@pytest.mark.parametrize(
    ("values", "name", "reason"),
    [
        ({}, "local", "under 256 MiB"),
        ({"inputs": [], "master": "yarn"}, "local", "no documents"),
        ({"engine": "spark"}, "spark", "--engine"),
        ({"master": "local[2]"}, "spark", "--master"),
        ({"where": "n > 1"}, "spark", "--where"),
        ({"format": "table", "inputs": ["news"]}, "spark", "news as table"),
        ({"inputs": ["viewfs://test/a.csv"]}, "spark", "viewfs://"),
        ({"output": "viewfs://test/model"}, "spark", "viewfs://"),
        ({"command": "demo", "inputs": []}, "spark", "demo"),
    ],
)
def test_auto_is_local_unless_spark_is_asked_for_or_needed(choose, values, name, reason):
    chosen = choose(**values)
    assert chosen.name == name and reason in chosen.reason


def test_size_and_spark_submit_choose_spark(choose, monkeypatch):
    monkeypatch.setattr(engine, "LOCAL_BYTES", 5)
    assert (choose().name, choose(engine="local").name) == ("spark", "local")
    monkeypatch.setenv("PYSPARK_GATEWAY_PORT", "1")
    assert "spark-submit" in choose("merge", inputs=[]).reason


def test_a_missing_input_fails_before_spark_starts_unless_hadoop_may_have_it(choose, monkeypatch):
    assert "does not exist" in str(choose(inputs=["b.csv"], engine="spark").fault)
    monkeypatch.setenv("SPARK_HOME", "somewhere")
    assert (choose().name, choose(inputs=["b.csv"]).name) == ("local", "spark")


@pytest.mark.connect
@pytest.mark.parametrize("format", ["parquet", "orc"])
def test_both_engines_write_the_same_bytes(spark, tmp_path, monkeypatch, format):
    monkeypatch.chdir(tmp_path)
    TopicModel.from_topics([[0.9, 0.1], [0.1, 0.9]], ["cat", "dog"]).save("model")
    for day in ("01", "2"):
        (folder := tmp_path / "in" / f"day={day}").mkdir(parents=True)
        write = pq.write_table if format == "parquet" else pyarrow.orc.write_table
        # Spark 3.5 reads no ORC time that has a zone.
        table = TABLE if format == "parquet" else TABLE.drop_columns("at")
        write(table, str(folder / f"a b+c.{format}"))
    suffix = "csv" if format == "parquet" else "jsonl"
    for name in ("local", "spark"):
        line = f"transform model in --output {name}.{suffix} --engine {name} --summary run.json"
        assert main(line.split()) == 0
        assert json.loads((tmp_path / "run.json").read_text())["engine"]["name"] == name
    local, on_spark = ((tmp_path / f"{name}.{suffix}").read_text() for name in ("local", "spark"))
    assert local == on_spark and "2024-01-02" in local


def test_vectors_that_spark_wrote_are_vectors_again_after_a_local_transform(spark, tmp_path):
    from pyspark.ml.linalg import Vectors

    vectors = [Vectors.dense(3, 0), Vectors.sparse(2, {1: 4})]
    paths = [str(tmp_path / name) for name in ("model", "in", "out")]
    spark.createDataFrame([(v,) for v in vectors], ["features"]).coalesce(1).write.parquet(paths[1])
    TopicModel.from_topics([[0.9, 0.1], [0.1, 0.9]], ["cat", "dog"]).save(paths[0])
    assert main(["transform", *paths[:2], "--output", paths[2], "--engine", "local"]) == 0
    found = spark.read.parquet(paths[2]).select("features", "topTopic").collect()
    assert list(map(tuple, found)) == [(vectors[0], 0), (vectors[1], 1)]
