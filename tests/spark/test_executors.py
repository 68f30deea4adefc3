import logging
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

from spark_anchor import InputError, __version__
from spark_anchor.runtime.kernel import Kernel
from spark_anchor.runtime.kernel_list import read_variants
from spark_anchor.spark import executors, kernels, shipping
from spark_anchor.spark.context import broadcast, task_slots
from spark_anchor.spark.executors import OLDEST
from spark_anchor.spark.failures import errors_unlogged
from spark_anchor.spark.tasks import use_every_core


def test_each_shortfall_is_named():
    found = {
        "spark_anchor": {"version": "0.0.1"},
        "numpy": {"version": "2.10.0rc1"},
        "scipy": {"version": "1.9.3"},
        "numba": {"error": "No module named 'llvmlite'"},
        "pandas": {"error": "No module named 'pandas'"},
    }
    assert list(executors.shortfalls(found, (3, 5)).values()) == [
        f"spark_anchor is 0.0.1, and the driver has {__version__}",
        "scipy is 1.9.3, and must be 1.10 or newer",
        "numba cannot be imported (No module named 'llvmlite')",
        "pandas is missing",
    ]


@pytest.mark.connect
def test_the_executors_are_asked_until_they_pass(spark, monkeypatch):
    monkeypatch.setattr(executors, "is_local", lambda master: False)
    monkeypatch.setattr(executors, "_passed", {})
    monkeypatch.setitem(executors.OLDEST, "pandas", "99")
    with pytest.raises(InputError, match=r"pandas is .* must be 99 or newer.*PYSPARK_PYTHON"):
        executors.check_executors(spark)
    monkeypatch.setitem(executors.OLDEST, "pandas", "1")
    executors.check_executors(spark)
    monkeypatch.setitem(executors.OLDEST, "pandas", "99")
    executors.check_executors(spark)


@pytest.mark.connect
def test_a_value_reaches_the_executors_in_a_closure_or_in_a_file(spark, monkeypatch):

    monkeypatch.setattr(shipping, "CLOSURE_BYTES", 1000)
    shared = [broadcast(spark, "x" * size) for size in (10, 5000, 5000)]
    sizes = F.udf(lambda: [len(each.value) for each in shared], "array<int>")
    assert spark.range(1).select(sizes()).first()[0] == [10, 5000, 5000]


@pytest.mark.connect
def test_a_file_of_one_row_group_is_spread_over_the_cores(spark, tmp_path):

    pq.write_table(pa.table({"n": range(10_000)}), tmp_path / "a.parquet")
    spark.conf.set("spark.sql.files.openCostInBytes", 1)
    try:
        for frame in spark.read.parquet(str(tmp_path)), spark.range(0, 9, 1, 1):
            used = use_every_core(frame).select(F.spark_partition_id()).distinct()
            assert used.count() == task_slots(spark) == 2
    finally:
        spark.conf.unset("spark.sql.files.openCostInBytes")


def test_holding_back_sql_errors_leaves_other_threads_and_loggers_alone(caplog):
    loggers = pytest.importorskip("pyspark.logger").PySparkLogger
    first, second, other = errors_unlogged(), errors_unlogged(), ThreadPoolExecutor(1)
    first.__enter__()
    sql = loggers.getLogger("SQLQueryContextLogger")
    sql.error("held back")
    logging.getLogger("application").error("another logger")
    other.submit(sql.error, "another thread").result()
    other.submit(second.__enter__).result()
    first.__exit__(None, None, None)  # the two overlap, and do not nest
    other.submit(second.__exit__, None, None, None).result()
    sql.error("afterwards")
    assert caplog.messages == ["another logger", "another thread", "afterwards"]


def test_executors_are_held_to_the_declared_versions():
    declared = (Path(__file__).parents[2] / "pyproject.toml").read_text()
    assert OLDEST.items() <= dict(re.findall(r'"(\w+)>=([\d.]+)', declared)).items()


@pytest.mark.connect
def test_executors_on_other_machines_get_the_drivers_kernels(spark, monkeypatch):
    variant = next(read_variants(["label"]))
    variant.prepare()
    name = variant.name_file(Kernel.level)
    monkeypatch.setattr(kernels, "list_missing", lambda works, level: [])
    monkeypatch.setattr(kernels, "read_variants", lambda: [variant])

    def count_copies():
        from spark_anchor.runtime.kernel_cache import read_copies

        return len(list(read_copies(name)))

    def ask():
        return spark.range(1).select(F.udf(lambda: count_copies(), "int")()).first()[0]

    before = ask()
    here = executors._examine(spark)[0]
    kernels.KernelSender([here, here | {"host": "far", "build": "another"}]).supply(spark)
    assert ask() == before
    kernels.KernelSender([here | {"host": "far"}]).supply(spark)
    assert ask() == before + 1
