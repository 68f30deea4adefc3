"""Jobs on a standalone master with two workers, which the compose file's own commands start."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest

from spark_anchor import TopicModel
from spark_anchor.runtime.kernel_cache import own_folder
from tests.planted import assert_same_topics, plant
from tests.production.compose import ROOT, Stack, bare_environment, end

pytestmark = [pytest.mark.slow, pytest.mark.spark]
PLANTED = {"k": 10, "size": 1500, "documents": 6000, "length": 60, "spread": 0.2}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("stack"))
    try:
        stack.up("master")
        stack.workers = stack.up("worker")
        assert len(stack.workers) == 2
        (stack.corpus / "texts.csv").write_text("\n".join(["text", *plant(**PLANTED).texts]))
        yield stack
    finally:
        stack.down()


@pytest.fixture(scope="module")
def dist():
    subprocess.run(["make", "dist", f"PYTHON={sys.executable}"], cwd=ROOT, check=True)
    return ROOT / "dist"


def give_kernels(home):
    shutil.copytree(own_folder(), home / ".cache" / own_folder().name, dirs_exist_ok=True)


@contextmanager
def submitted_fit(stack, name, *options, script="jobs/fit.py", flags=()):
    """Yields the lines that the job prints. The model is `name` in the stack's output."""
    command = ["spark-submit", *options, script, stack.corpus / "texts.csv", *flags]
    command += ["-k", str(PLANTED["k"]), "--output", stack.output / name]
    environment, printed = bare_environment(stack.folder / name), []
    job = psutil.Popen(
        command,
        cwd=ROOT,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    watchdog = threading.Timer(600, end, [job])
    watchdog.start()

    def lines():
        for line in job.stdout:
            printed.append(line)
            yield line

    try:
        yield lines()
        printed.extend(job.stdout)
        assert job.wait() == 0
    finally:
        watchdog.cancel()
        end(job)
        print("".join(printed))  # shown if the test fails


def packaged(stack):
    both_workers = ["spark.cores.max=2", "spark.scheduler.minRegisteredResourcesRatio=1"]
    options = ["--properties-file", "conf/standalone.conf", "--master", stack.master]
    return options + [f"--conf={setting}" for setting in both_workers]


@pytest.fixture(scope="module")
def local_model(stack):
    give_kernels(stack.folder / "local")
    with submitted_fit(stack, "local", "--properties-file", "conf/local.conf"):
        pass
    model = TopicModel.load(stack.output / "local")
    assert plant(**PLANTED).errors(model)[0].max() < 0.3
    return model


def assert_same_fit(path, expected):
    model = TopicModel.load(path)
    assert_same_topics(model, expected)
    assert np.allclose(model.alpha, expected.alpha, rtol=1e-3)  # from the sketch's moments
    for count in "documents", "tokens", "refine_passes":
        assert model.summary[count] == expected.summary[count]


def test_the_zip_holds_the_whole_package_and_the_environment_none_of_it(dist, tmp_path):
    files = (path for path in (ROOT / "spark_anchor").rglob("*") if path.is_file())
    wanted = {str(path.relative_to(ROOT)) for path in files if "__pycache__" not in path.parts}
    with zipfile.ZipFile(dist / "spark_anchor.zip") as archive:
        assert {name for name in archive.namelist() if "dist-info" not in name} == wanted
    for name in "spark_anchor", "pyspark":
        command = [dist / "environment/bin/python", "-c", f"import {name}"]
        failed = subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True)
        assert f"No module named '{name}'" in failed.stderr


def test_the_packaged_job_gives_the_topics_of_local_mode_with_the_shipped_kernels(
    stack, dist, local_model
):
    with submitted_fit(stack, "packaged", *packaged(stack)):
        pass
    assert_same_fit(stack.output / "packaged", local_model)
    for worker in stack.workers:
        logs = "".join(path.read_text() for path in worker.home.glob("work/*/*/stderr"))
        assert "Finished task" in logs
    homes = [stack.folder / "packaged", *(worker.home for worker in stack.workers)]
    compiled = [kernel.name for home in homes for kernel in home.glob(".cache/*/*")]
    assert compiled == []


def read_until(lines, pattern):
    """The first match, and the lines before it."""
    passed = ""
    for line in lines:
        if found := re.search(pattern, line):
            return found, passed
        passed += line
    pytest.fail(f"The job ended without printing {pattern!r}.")


@contextmanager
def frozen_executors(stack):
    """Their processes by number. They can be given tasks, but cannot finish one."""
    executors = {}
    for worker in stack.workers:
        for child in worker.process.children():
            with suppress(psutil.NoSuchProcess):  # one of an earlier job
                if found := re.search(r"--executor-id (\d+) ", " ".join(child.cmdline())):
                    child.suspend()
                    executors[found[1]] = child
    try:
        yield executors
    finally:
        for executor in executors.values():
            with suppress(psutil.NoSuchProcess):
                executor.resume()


def test_an_executor_may_be_killed_in_the_sketch_and_another_in_refinement(
    stack, dist, local_model
):
    go = stack.folder / "killed" / "go"
    go.parent.mkdir()
    os.mkfifo(go)
    paused = {"script": "tests/production/paused_fit.py", "flags": ["--verbose"]}
    with submitted_fit(stack, "killed", *packaged(stack), **paused) as lines:
        for next_step in "Finding anchors", "pass 3,":
            read_until(lines, "Paused")
            with frozen_executors(stack) as executors:
                go.write_bytes(b"")
                started, _ = read_until(lines, r"Starting task .*(\(TID \d+\)).*executor (\d+),")
                task, number = started.groups()
                pythons = {child.cmdline()[0] for child in executors[number].children()}
                executors[number].kill()
            assert pythons == {"./environment/bin/python"}
            _, during = read_until(lines, next_step)
            assert f"Lost executor {number} " in during
            finished = re.findall(r"Finished task .*(\(TID \d+\))", during)
            assert finished and task not in finished  # it died with its executor
    assert_same_fit(stack.output / "killed", local_model)


def test_the_job_service_fits_the_demo(stack):
    for home in [stack.next_home("job"), *(worker.home for worker in stack.workers)]:
        give_kernels(home)  # as the image has them
    assert "Constitution" in stack.run("job")
    model = TopicModel.load(stack.output / "demo" / "model")
    mixtures = pq.read_table(stack.output / "demo" / "mixtures.parquet")
    assert len(mixtures) >= model.summary["documents"] > 20_000
    (summary,) = stack.output.glob("state/spark-anchor/runs/*.json")
    assert json.loads(summary.read_text())["spark"]["application_id"].startswith("app-")


def test_a_worker_with_no_master_is_not_healthy(tmp_path):
    alone = Stack(tmp_path)
    try:
        worker = alone.start("worker")
        page = worker.here("http://127.0.0.1:8081/json/")
        retries = ["--retry", "120", "--retry-delay", "1", "--retry-all-errors"]
        subprocess.run(["curl", "-fsS", *retries, page], check=True, capture_output=True)
        assert not worker.is_healthy()
    finally:
        alone.down()


def test_the_airflow_service_starts_and_has_the_dag(stack):
    (airflow,) = stack.up("airflow")
    try:
        command = ["airflow", "dags", "list", "--local", "--output", "json"]
        listed = subprocess.check_output(command, env=airflow.environment, text=True)
        assert [dag["dag_id"] for dag in json.loads(listed.splitlines()[-1])] == ["daily_topics"]
    finally:
        end(airflow.process)


ESTIMATOR = """
import sys
import numpy, pyspark
from pyspark.sql import SparkSession
from spark_anchor import AnchorLDA

frame = SparkSession.builder.getOrCreate().read.text(sys.argv[1])
model = AnchorLDA(k=4, inputCol="value", alpha=[0.1] * 4, refinePasses=1).fit(frame)
print("Spark", pyspark.__version__, model.transform(frame).select("topicDistribution").count())
"""


@pytest.mark.parametrize("version", ["3.5", "4"])
def test_the_archive_runs_the_estimator_on_both_versions_of_spark(dist, tmp_path, version):
    venv = (
        ROOT / os.environ.get("SPARK35_VENV", ".venv-spark35") if version == "3.5" else sys.prefix
    )
    (home,) = Path(venv).glob("lib/python3.??/site-packages/pyspark")
    (tmp_path / "job.py").write_text(ESTIMATOR)
    (tmp_path / "texts").write_text("\n".join(plant().texts[:400]))
    (tmp_path / "environment").mkdir()
    subprocess.run(
        ["tar", "-xf", dist / "environment.tar.gz"], cwd=tmp_path / "environment", check=True
    )
    python = str(tmp_path / "environment/bin/python")
    variables = {"SPARK_HOME": str(home), "PYSPARK_PYTHON": python, "PYTHONPATH": ""}
    command = [home / "bin/spark-submit", "--master=local[1]", "--conf=spark.ui.enabled=false"]
    done = subprocess.run(
        [*command, "--py-files", dist / "spark_anchor.zip", "job.py", "texts"],
        cwd=tmp_path,
        env=os.environ | variables | {"SPARK_LOCAL_IP": "127.0.0.1"},
        capture_output=True,
        text=True,
    )
    assert re.search(rf"Spark {version}\S+ 400", done.stdout), done.stdout + done.stderr
