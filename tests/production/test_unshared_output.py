"""A cluster on loopback, one of whose two workers has a folder of its own at the output's path."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import psutil
import pytest

from spark_anchor import TopicModel
from tests.planted import plant
from tests.production.compose import end

pytestmark = [pytest.mark.slow, pytest.mark.spark]
CORPUS = plant(documents=2000)
IN_OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]
WITH_OWN_FOLDER = [*IN_OWN_MOUNTS, "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']

# Runs each line in one session. "unseen" stands for an executor that comes after the first check.
DRIVER = """
import sys
from unittest.mock import patch
from pyspark.sql import SparkSession
from spark_anchor.cli.main import main
from spark_anchor.spark.writing import SparkSink

master, connect, *outputs = sys.argv[1:]
settings = {
    "spark.cores.max": "2",
    "spark.executor.memory": "512m",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "180s",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.shuffle.partitions": "4",
    "spark.ui.enabled": "false",
    "spark.master": master,
}
if connect:
    settings |= {"spark.api.mode": "connect", "spark.connect.grpc.binding.address": "127.0.0.1"}
SparkSession.builder.config(map=settings).getOrCreate()
if connect:  # a client on another machine has no JVM
    import os
    os.environ.pop("SPARK_LOCAL_REMOTE", None)
for output in outputs:
    line = ["label", "model", "in.csv", "--engine", "spark", "--output", output]
    if "unseen" in output:
        with patch.object(SparkSink, "check_reach"):
            print("status", main(line))
    else:
        print("status", main(line))
"""


@pytest.fixture(scope="module")
def label(tmp_path_factory):
    if subprocess.run(["sh", "-c", " ".join([*IN_OWN_MOUNTS, "true"])]).returncode:
        pytest.skip("This machine allows no mount namespace.")
    folder = tmp_path_factory.mktemp("hosts")
    (folder / "apart").mkdir()
    TopicModel.from_topics(CORPUS.topics, CORPUS.words).save(folder / "model")
    pd.DataFrame({"text": CORPUS.texts}).to_csv(folder / "in.csv", index=False)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    master = f"spark://127.0.0.1:{port}"
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
    }
    loopback = ["--host", "127.0.0.1", "--webui-port", "0"]
    leader = ["spark-class", "org.apache.spark.deploy.master.Master", *loopback, "--port", port]
    worker = ["spark-class", "org.apache.spark.deploy.worker.Worker", *loopback, "-c", "1"]
    commands = [
        leader,
        [*worker, "-d", folder / "work-1", master],
        [*WITH_OWN_FOLDER, folder / "apart", *worker, "-d", folder / "work-2", master],
    ]

    def label(*outputs, connect=""):
        command = [sys.executable, "-c", DRIVER, master, connect, *outputs]
        options = {"capture_output": True, "text": True, "timeout": 400}
        done = subprocess.run(command, cwd=folder, env=environment, **options)
        print(done.stderr)  # shown if the test fails
        lines = done.stdout.splitlines()
        statuses = [int(line.split()[1]) for line in lines if line.startswith("status")]
        return statuses, done.stderr, folder

    with ExitStack() as running:
        for command in commands:
            running.callback(end, psutil.Popen(command, env=environment))
        yield label


def test_rows_are_never_lost_on_a_path_that_a_host_has_for_itself(label):
    apart = ["apart/out", "apart/out.csv", "apart/unseen", "apart/unseen.csv"]
    statuses, printed, folder = label(*apart, "shared")
    assert statuses == [2, 2, 2, 2, 0]
    assert printed.count("do not share --output") == 2
    assert printed.count("2,000 rows were counted, but") == 2
    assert printed.count("Opening the input") == 3  # the first two are refused before any work
    assert not list((folder / "apart").iterdir())
    assert len(pd.read_parquet(folder / "shared")) == 2000


def test_a_connect_client_fetches_the_rows_instead(label):
    statuses, _, folder = label("apart/fetched", "apart/fetched.csv", "served", connect="yes")
    assert statuses == [0, 0, 0]
    assert len(pd.read_parquet(folder / "apart/fetched")) == 2000
    assert len(pd.read_csv(folder / "apart/fetched.csv")) == 2000
    assert len(pd.read_parquet(folder / "served")) == 2000
