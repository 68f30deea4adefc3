"""The DAG under real Airflow: with real Spark on S3, and with a stand-in on disk."""

import csv
import json
import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.fs import FileSelector, LocalFileSystem

from spark_anchor import CorpusSketch, TopicModel
from tests.planted import assert_same_topics, plant
from tests.production.compose import end
from tests.production.s3 import s3_server, spark_settings

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
TASKS = "find_documents sketch merge fit evaluate publish topics changes report transform expire"
BLOCKED = dict.fromkeys(TASKS.split()[5:], "upstream_failed")
# dag.test() returns in the same way when a task fails, so the states are written out.
ONE_RUN = """
import json, sys
from datetime import datetime
from daily_topics_dag import dag
assert all(task.execution_timeout for task in dag.tasks)
run = dag.test(logical_date=datetime.fromisoformat(sys.argv[1] + "T00:00+00:00"))
states = {task.task_id: task.state for task in run.get_task_instances()}
open(sys.argv[2], "w").write(json.dumps([run.state, states]))
"""


# Runs the job with no JVM. As on Kubernetes, it exits with 0 whatever became of the job.
STAND_IN = """
import os, subprocess, sys
job = sys.argv[[argument.endswith(".py") for argument in sys.argv].index(True) :]
print("submitted", os.path.basename(job[0]), *sys.argv[1 : -len(job)], flush=True)
fault = None
if job[0].endswith("evaluate.py") and "FAULTS" in os.environ:  # one for each try
    with open(sys.argv[0] + ".tries", "a") as tries:
        fault = os.environ["FAULTS"].split(",")[tries.tell()]
        tries.write(".")
if fault == "another run's summary":
    job[job.index("--run-id") + 1] = "another"
if fault == "a failed driver":
    job[1] += "-missing"
if fault != "no driver":
    subprocess.run([sys.executable, *job])
"""
# Starting Spark takes ten times as long as a job here. So the first job is really submitted, and
# the others are handed to one application that stays up.
HANDING_OVER = """
import json, os, sys
folder = os.path.dirname(sys.argv[0])
if not os.path.exists(f"{folder}/submitted"):
    open(f"{folder}/submitted", "w").close()
    real = f"{os.path.dirname(sys.executable)}/spark-submit"
    os.execv(real, [real, *sys.argv[1:]])
job = sys.argv[[argument.endswith(".py") for argument in sys.argv].index(True) :]
with open(f"{folder}/jobs", "w") as jobs:
    json.dump(job, jobs)
sys.exit(int(open(f"{folder}/statuses").read()))
"""
APPLICATION = """
import json, pathlib
from pyspark.sql import SparkSession
from spark_anchor.cli.main import main

SparkSession.stop = lambda _: None
while True:
    script, *arguments = json.loads(pathlib.Path("jobs").read_text())
    pathlib.Path("statuses").write_text(str(main([pathlib.Path(script).stem, *arguments])))
"""
CORPUS = plant(k=4, documents=4000, alpha=0.02)
BEFORE, AFTER = (
    [text for text, shares in zip(CORPUS.texts, CORPUS.mixtures, strict=True) if shares[gap] < 0.01]
    for gap in (3, 2)
)


class Scheduler:
    def __init__(self, folder, s3=None):
        self.folder, self.files = folder, s3.files if s3 else LocalFileSystem()
        self.root, self.uri = ("lake", "s3a://lake") if s3 else (str(folder), str(folder))
        self.programs = ROOT / os.environ.get("AIRFLOW_VENV", ".venv-airflow") / "bin"
        if not (self.programs / "airflow").exists():
            pytest.fail(f"Airflow is not in {self.programs}. Run `make test-slow`.")
        (folder / "job.toml").write_text("dimensions = 256\n[fit]\nmax-df = 1.0\n")
        (folder / "spark.conf").write_text(spark_settings(s3.endpoint) if s3 else "")
        (folder / "spark-submit").write_text(
            f"#!{sys.executable}{HANDING_OVER if s3 else STAND_IN}"
        )
        (folder / "spark-submit").chmod(0o755)
        places = folder, Path(sys.executable).parent, os.environ["PATH"]
        self.variables = os.environ | {
            "PATH": os.pathsep.join(map(str, places)),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "AIRFLOW_HOME": str(folder / "airflow"),
            "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "jobs"),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "1",
            "AIRFLOW_CONN_SPARK_ANCHOR": '{"conn_type": "spark", "host": "local[1]"}',
            "SPARK_ANCHOR_INPUT": f"{self.uri}/days/{{day}}",
            "SPARK_ANCHOR_OUTPUT": f"{self.uri}/output",
            "SPARK_ANCHOR_K": "3",
            "SPARK_ANCHOR_WINDOW_DAYS": "2",
            "SPARK_ANCHOR_KEEP_DAYS": "5",
            "SPARK_ANCHOR_PYTHON": sys.executable,
            "SPARK_ANCHOR_CONFIG": str(folder / "job.toml"),
            "SPARK_ANCHOR_PROPERTIES": str(folder / "spark.conf"),
        }
        self._call("airflow", "db", "migrate")

    def start_application(self):
        (self.folder / "application.py").write_text(APPLICATION)
        for pipe in "jobs", "statuses":
            os.mkfifo(self.folder / pipe)
        command = [Path(sys.executable).parent / "spark-submit", "--master=local[1]"]
        command += ["--properties-file=spark.conf", "application.py"]
        variables = self.variables | {"PYSPARK_PYTHON": sys.executable}
        return psutil.Popen(command, cwd=self.folder, env=variables)

    def deliver(self, day, texts):
        folder, table = f"{self.root}/days/{name(day)}", {"text": pa.array(texts, pa.string())}
        self.files.create_dir(folder)
        pq.write_table(pa.table(table), f"{folder}/0.parquet", filesystem=self.files)

    def run(self, day, state="success", **tasks):
        """Assert the run's state, and that of each task: `rest` if it is not named."""
        result = self.folder / "result.json"
        log = self._call("python", "-c", ONE_RUN, name(day), result)
        expected = {task: tasks.get(task, tasks.get("rest", "success")) for task in TASKS.split()}
        assert json.loads(result.read_text()) == [state, expected], log
        return log

    def reject(self, day):
        self.run(day, "failed", evaluate="failed", **BLOCKED)
        assert self.summary(day, "evaluate")["status"] == "check_failed"

    def model(self, day=None):
        return TopicModel.load(f"{self.uri}/output/models/{name(day) if day else 'latest'}")

    def ids(self, day):
        """The id of each planted topic that the day's model has."""
        errors, matched = CORPUS.errors(self.model(day))
        assert errors.max() < 0.3
        return self.model(day).topic_ids[matched].tolist()

    def read(self, path):
        with self.files.open_input_stream(f"{self.root}/output/{path}") as file:
            return file.read().decode("utf-8-sig")

    def summary(self, day, task):
        return json.loads(self.read(f"summaries/{name(day)}/{task}.json"))

    def rows(self, table, day):
        return list(csv.DictReader(self.read(f"{table}/day={name(day)}/{table}.csv").splitlines()))

    def days(self, folder):
        found = self.files.get_file_info(FileSelector(f"{self.root}/output/{folder}"))
        return sorted(int(each.path[-2:]) for each in found if "2026-" in each.base_name)

    def assert_published(self, days):
        """These days and no others, given with their documents."""
        assert self.days("models") == self.days("topics") == self.days("mixtures") == list(days)
        assert self.days("changes") == list(days)[1:]
        assert_same_topics(self.model(), self.model(max(days)))
        for day, texts in days.items():
            listed = [int(row["topicId"]) for row in self.rows("topics", day)]
            assert listed == self.model(day).topic_ids.tolist()
            page = self.read(f"reports/{name(day)}.html")
            assert ('"changes":[{' in page) == (day != min(days))
            folder = f"{self.root}/output/mixtures/day={name(day)}"
            mixtures = pq.read_table(folder, filesystem=self.files)
            assert mixtures["text"].to_pylist() == texts
            assert set(mixtures["topicId"].to_pylist()) <= set(listed)

    def _call(self, program, *arguments):
        done = subprocess.run(
            [self.programs / program, *arguments],
            cwd=ROOT / "jobs",
            env=self.variables,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=600,
        )
        with (self.folder / "airflow.log").open("a") as log:
            log.write(done.stdout)
        assert done.returncode == 0, done.stdout
        return done.stdout


def name(day):
    return f"2026-01-{day:02}"


def statuses(airflow, day):
    return {int(row["topicId"]): row["status"] for row in airflow.rows("changes", day)}


def test_a_week_of_refits_with_a_gap_a_new_topic_a_rerun_and_a_failed_check(tmp_path):
    airflow = Scheduler(tmp_path)
    airflow.variables["SPARK_ANCHOR_MODE"] = "refit"
    days = {1: BEFORE[:300], 2: BEFORE[300:600], 4: AFTER[-300:], 5: AFTER[-600:-300], 6: []}
    for day, documents in days.items():
        airflow.deliver(day, documents)

    airflow.run(1)
    first = airflow.ids(1)
    airflow.model(1).rename_topics({first[0]: "First"}).save(
        tmp_path / "output/models" / name(1), True
    )
    airflow.run(2)
    airflow.run(3, rest="skipped", expire="success")
    airflow.run(4)
    assert airflow.ids(2) == first and airflow.ids(4) == [*first[:2], 3]
    assert airflow.model(4).summary["vanished_topic_ids"] == [first[2]]
    assert airflow.model(4).topic_names[first[0]] == "First"
    assert statuses(airflow, 4) == {first[0]: "same", first[1]: "same", first[2]: "gone", 3: "new"}

    second = airflow.model(2)
    airflow.run(2)
    assert_same_topics(airflow.model(2), second)
    assert airflow.ids(2) == first
    merged = CorpusSketch.load(tmp_path / "output/work" / name(2) / "sketch")
    assert merged.summary["documents"] == second.summary["documents"] == 600

    airflow.variables["AIRFLOW_VAR_SPARK_ANCHOR_K"] = "2"  # too few, and it wins over the other
    airflow.reject(5)
    airflow.run(6, rest="skipped", find_documents="success", expire="success")
    assert (airflow.days("sketches"), airflow.days("work")) == ([2, 4, 5], [4, 5])
    airflow.assert_published({day: days[day] for day in (1, 2, 4)})


def test_updates_find_a_new_topic_and_only_a_runs_own_summary_proves_its_success(tmp_path):
    airflow, days = Scheduler(tmp_path), {1: BEFORE[:300], 2: AFTER[-300:]}
    for day, documents in days.items():
        airflow.deliver(day, documents)
    airflow.variables["SPARK_ANCHOR_EXECUTOR_MEMORY"] = "3g"
    submitted = dict(re.findall(r"submitted (\w+)\.py (.*)", airflow.run(1)))
    assert all("spark.executor.memory=3g" in options for options in submitted.values())
    idle = {job for job, options in submitted.items() if "initialExecutors=0" in options}
    assert idle == {"merge", "fit", "topics"} < set(submitted)

    airflow.variables["FAULTS"] = "no driver,a failed driver,another run's summary"
    log = airflow.run(2, "failed", evaluate="failed", **BLOCKED)
    assert "the job left no summary" in log and "the job did not: There is no model" in log
    assert airflow.summary(2, "evaluate")["status"] == "succeeded"
    assert airflow.days("models") == [1]

    del airflow.variables["FAULTS"]
    for _ in range(2):  # a rerun counts the day once, and gives out no other id
        airflow.run(2)
        assert airflow.summary(2, "fit")["command"] == "update"
        assert statuses(airflow, 2) == {0: "same", 1: "same", 2: "same", 3: "new"}
    airflow.assert_published(days)


@pytest.mark.spark
def test_three_days_through_s3a_of_which_one_is_rejected(tmp_path, monkeypatch, request):
    with s3_server() as s3:
        for variable in s3.variables.items():
            monkeypatch.setenv(*variable)
        airflow, days = Scheduler(tmp_path, s3), {1: BEFORE[:300], 3: BEFORE[300:600]}
        request.addfinalizer(partial(end, airflow.start_application()))
        broken = plant(k=3, documents=3000, seed=5).texts  # a flood from another feed
        for day, documents in {**days, 2: broken, 9: BEFORE[600:900]}.items():
            airflow.deliver(day, documents)
        airflow.variables["SPARK_ANCHOR_CHECK_INPUT"] = f"s3a://lake/days/{name(9)}"

        airflow.run(1)
        airflow.reject(2)
        assert_same_topics(airflow.model(), airflow.model(1))
        airflow.run(3)
        assert airflow.ids(3) == airflow.ids(1)
        assert set(statuses(airflow, 3).values()) == {"same"}
        assert airflow.summary(3, "topics")["engine"]["reason"] == "it runs under spark-submit"
        airflow.assert_published(days)
