"""How work is cut into tasks and batches, and what Spark is told of it."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyspark.sql import functions as F

from spark_anchor import InputError
from spark_anchor.corpus.frequencies import CELLS, make_cell
from spark_anchor.runtime.progress import stage
from spark_anchor.spark import batches, conf, tasks, versions
from spark_anchor.spark.context import spark_context
from spark_anchor.spark.dataset import SparkDataset
from spark_anchor.spark.executors import shortfalls
from spark_anchor.spark.jobs import running_jobs
from spark_anchor.spark.status import summarize_application

SIZES = pa.schema({"rows": pa.int64()})


@given(st.lists(st.sampled_from(["a", "b", "c", None]), max_size=60), st.integers(1, 12))
def test_each_partition_is_in_one_group_and_each_group_on_one_host(hosts, wanted):
    groups = tasks.group_by_host(hosts, wanted)
    assert sorted(partition for group in groups for partition in group) == list(range(len(hosts)))
    assert all(len({hosts[partition] for partition in group}) == 1 for group in groups)
    assert len(groups) == max(len(set(hosts)), min(wanted, len(hosts)))


def test_a_host_that_holds_more_gets_more_groups():
    groups = tasks.group_by_host(["fast"] * 24 + ["slow"] * 4, 7)
    assert list(map(len, groups)) == [4] * 7


@pytest.fixture
def as_on_a_cluster(spark, monkeypatch):
    monkeypatch.setattr(tasks, "cluster_context", spark_context)
    return spark


def test_files_are_cut_by_their_size_and_joined_again_whole(as_on_a_cluster, tmp_path, monkeypatch):
    spark = as_on_a_cluster
    for part in range(8):
        pq.write_table(pa.table({"n": range(part, 800, 8)}), tmp_path / f"{part}.parquet")
    frame = spark.read.parquet(str(tmp_path))
    assert tasks.use_every_core(frame).rdd.getNumPartitions() == 2
    monkeypatch.setattr(tasks, "_TASK_BYTES", 100)
    spread = tasks.use_every_core(frame)
    assert spread.rdd.getNumPartitions() == 8
    assert frame.select("n").rdd.getNumPartitions() == 2  # The session is as it was.
    joined, count = tasks.join_partitions(spread, 3)
    assert joined.rdd.getNumPartitions() == count == 3
    assert sorted(row.n for row in joined.collect()) == list(range(800))


def measure_batches(batches, _):
    for batch in batches:
        yield pa.record_batch([[len(batch)]], schema=SIZES)


@pytest.fixture
def as_on_spark_35(spark, monkeypatch):
    monkeypatch.setattr(batches, "get_release", lambda spark: (3, 5))
    with conf.setting_changed(spark, batches.ROWS_SETTING, 10_000):
        yield spark


def test_long_documents_come_in_small_batches_on_spark_35(as_on_spark_35, monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_BYTES", 1_000_000)
    frame = as_on_spark_35.range(0, 60, 1, 2).select(F.repeat(F.lit("a"), 220_000).alias("text"))
    sizes = SparkDataset(frame).spread().map(measure_batches, SIZES).collect()["rows"].to_pylist()
    assert (sum(sizes), max(sizes)) == (60, 5)


def test_cells_come_in_small_batches_on_spark_35_and_other_rows_do_not(as_on_spark_35):
    def make_cells(batches, _):
        for batch in batches:
            yield from [make_cell(len(batch), pa.table({"a": [1]}))] * len(batch)

    cells = SparkDataset(as_on_spark_35.range(0, 200, 1, 1)).map(make_cells, CELLS).cache()
    sizes = cells.map(measure_batches, SIZES).cache()
    assert max(sizes.collect()["rows"].to_pylist()) == 16
    assert set(cells.collect()["bucket"].to_pylist()) == {200}
    cells.release()
    sizes.release()


def test_a_job_is_named_after_its_step_and_the_summary_counts_its_tasks(spark):
    def read_description(_):
        from pyspark import TaskContext

        yield TaskContext.get().getLocalProperty("spark.job.description")

    job = spark.sparkContext.parallelize([], 3).mapPartitions(read_description)
    before = summarize_application(spark)
    with stage("counts", "Counting words"), running_jobs(spark):
        assert job.collect() == ["spark-anchor: Counting words"] * 3
    after = summarize_application(spark)
    assert after["tasks"] - before["tasks"] == 3
    assert (after["executors"], after["lost_executors"]) == (1, [])
    assert after["retries"] == before["retries"]
    assert job.collect() == [None] * 3


@pytest.mark.connect
def test_a_setting_that_spark_fixes_is_left_alone(spark):
    with conf.setting_changed(spark, "spark.sql.warehouse.dir", "elsewhere") as is_changed:
        assert not is_changed
    with conf.setting_changed(spark, "spark.anchor.test", 1) as is_changed:
        assert is_changed and conf.get_setting(spark, "spark.anchor.test") == "1"
    assert conf.get_setting(spark, "spark.anchor.test", "unset") == "unset"


def test_a_newer_spark_needs_newer_packages():
    found = {"pyarrow": {"version": "17.0.0"}, "pandas": {"version": "2.1.4"}}
    assert [list(shortfalls(found, release)) for release in [(3, 5), (4, 1), (4, 3)]] == [
        [],
        ["pandas"],
        ["pyarrow", "pandas"],
    ]


def test_another_release_in_spark_home_is_refused(tmp_path, monkeypatch):
    (tmp_path / "jars").mkdir()
    (tmp_path / "jars" / "spark-core_2.12-3.3.2-amzn-1.jar").touch()
    monkeypatch.setenv("SPARK_HOME", str(tmp_path))
    with pytest.raises(InputError, match=r'has Spark 3\.3\.2, but .*"pyspark==3\.3\.\*"'):
        versions.check_spark_home()
    monkeypatch.setattr(versions.pyspark, "__version__", "3.3.0")
    versions.check_spark_home()
