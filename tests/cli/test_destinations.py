"""`label` and `transform` into catalog tables, partitions and other data sources."""

import json
import uuid

import pandas as pd
import pytest

from spark_anchor import TopicModel
from spark_anchor.cli.main import main
from tests.planted import plant

CORPUS = plant(documents=30)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TopicModel.from_topics(CORPUS.topics, CORPUS.words).save("model")
    for rows in 10, 30:
        table = {"text": CORPUS.texts[:rows], "month": ["01", "02"] * (rows // 2)}
        pd.DataFrame(table).to_parquet(f"{rows}.parquet")

    def run(rows, options, error=None, command="label"):
        status = main([command, "model", f"{rows}.parquet", *options.split()])
        printed = capsys.readouterr().err
        assert status == (2 if error else 0), printed
        assert (error or "written") in printed
        return printed

    return run


def count_by(frame, column):
    return {str(value): rows for value, rows in frame.groupBy(column).count().collect()}


@pytest.mark.connect
def test_a_rerun_replaces_its_own_partition_of_a_table(spark, run):
    table = f"labels_{uuid.uuid4().hex}"
    day = f"--output {table} --output-format table --partition-by day=2026-01-0"
    run(10, f"{day}1")
    run(30, f"{day}2")
    assert "Labelling" not in run(10, f"{day}2", "Add --overwrite")
    run(10, f"{day}2 --overwrite --keep-cols month", "only one of the two has text")
    run(10, f"--output {table} --output-format table --partition-by month", "partitioned by day")
    assert count_by(spark.table(table), "day") == {"2026-01-01": 10, "2026-01-02": 30}
    run(10, f"{day}2 --overwrite")
    assert count_by(spark.table(table), "day") == {"2026-01-01": 10, "2026-01-02": 10}
    expected = TopicModel.load("model").label(CORPUS.texts[:10])["topicId"]
    found = {row.text: row.topicId for row in spark.table(table).collect()}
    assert [found[text] for text in CORPUS.texts[:10]] == [
        None if pd.isna(each) else each for each in expected
    ]


def test_a_table_of_the_users_keeps_its_types_and_its_order_of_columns(spark, run):
    table = f"labels_{uuid.uuid4().hex}"
    columns = "confidence double, label string, topicId int, topTopic int, month string, id string"
    spark.sql(f"CREATE TABLE {table} ({columns}, day date) USING orc PARTITIONED BY (day)")
    run(
        10,
        f"--output {table} --output-format table --keep-cols month --partition-by day=2026-01-01",
    )
    row = spark.table(table).where("id = '2'").first()
    assert (row.month, row.day.year, 0 <= row.confidence <= 1) == ("02", 2026, True)


@pytest.mark.connect
def test_only_the_partitions_of_a_folder_that_get_rows_are_replaced(spark, run, tmp_path):
    folder = "--output out --output-format orc --partition-by month"
    run(30, folder, command="transform")
    run(10, folder, "Add --overwrite", "transform")
    run(10, f"{folder} --overwrite --where month='01'", command="transform")
    run(10, f"{folder} --overwrite --where month='03'", "left as it was", "transform")
    run(10, "--output out --output-format orc --overwrite", "partitioned by month", "transform")
    assert count_by(spark.read.orc(str(tmp_path / "out")), "month") == {"1": 5, "2": 15}


def test_a_database_takes_the_rows_and_the_summary_hides_its_password(spark, run, tmp_path):
    address = "jdbc:derby:memory:labels;create=true"
    spark._jvm.System.setProperty("derby.stream.error.file", str(tmp_path / "derby.log"))
    options = f"--output-option url={address} --output-option password=hunter2"
    run(10, f"--output labels --output-format jdbc {options} --summary run.json")
    assert spark.read.jdbc(address, "labels").count() == 10
    assert "password=***" in json.loads((tmp_path / "run.json").read_text())["arguments"]


def test_nothing_else_is_destroyed(spark, run, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").write_text("mine")
    run(10, "--output mine --output-format json --overwrite", "never replaced")
    run(10, "--output model --output-format json --overwrite", "overlaps the input")
    run(10, "--output out --partition-by month=01", "not '01' in every row")
    run(10, "--output out --partition-by moth", "Did you mean 'month'")
    run(10, "--output out --output-format nothing", "lacks that data source")
    assert not (tmp_path / "out").exists()


def test_a_table_that_would_be_forgotten_is_refused(spark):
    from spark_anchor import InputError
    from spark_anchor.settings.destination import Destination
    from spark_anchor.spark.destinations import check_destination

    table = Destination.from_options({"output": "db.labels", "output_format": "table"})
    with pytest.raises(InputError, match="no metastore"):
        check_destination(spark, table, [], session_lasts=False)
    with pytest.raises(InputError, match="is the input"):
        check_destination(spark, table, ["spark_catalog.db.Labels"], session_lasts=True)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ("--output out --partition-by month --engine local", "Only Spark writes"),
        ("--output out.csv --partition-by month", "is one file"),
        ("--output out --output-format jdbc --partition-by month", "single partitions"),
        ("--output out --partition-by day=", "COLUMN=VALUE"),
        ("--output out --output-option zstd", "KEY=VALUE"),
    ],
)
def test_options_that_cannot_work_are_refused_with_no_spark(run, options, error):
    run(10, options, error)
