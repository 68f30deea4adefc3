"""The package of `make dist` on three hosts: one for the master and the driver, and two workers.

To start an executor takes longer than a fit here, so the tests share one application, in order.
"""

import json
import os
import re
import subprocess
import sys
import threading
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_anchor import TopicModel
from spark_anchor.cli.main import main
from tests.planted import assert_same_topics, plant
from tests.production.compose import ROOT, end
from tests.production.hosts import Network, require_namespaces

pytestmark = [pytest.mark.slow, pytest.mark.spark]
MASTER = "spark://head:7077"
TEXTS = plant(k=10, size=1500, documents=7000, length=60, spread=0.2).texts
FIT = ["-k", "10"]
# Spark's own limits would notice a silent host only after some minutes.
IMPATIENT = {
    "spark.network.timeout": "60s",
    "spark.shuffle.io.connectionTimeout": "15s",
    "spark.shuffle.io.maxRetries": "0",
    "spark.ui.enabled": "false",
    "spark.executor.memory": "1g",
}
SILENT_WORKER = "-Dspark.worker.timeout=30"


class Cluster:
    def __init__(self, network):
        self.network, self.shared, self.workers = network, network.shared, {}
        master_options = f"-Dspark.master.rest.enabled=false {SILENT_WORKER}"
        self.head = network.boot("head", SPARK_MASTER_OPTS=master_options)
        self.head.start("spark-class", "org.apache.spark.deploy.master.Master", "--host", "head")
        self.head.wait_for_log("ALIVE")
        options = ["--properties-file", "conf/standalone.conf", "--master", MASTER]
        options += [f"--conf={name}={value}" for name, value in IMPATIENT.items()]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        os.mkfifo(self.shared / "orders")
        self._orders = os.open(self.shared / "orders", os.O_RDWR)  # which waits for no reader
        self.driver = self.head.start(
            "spark-submit",
            *options,
            "tests/production/cluster_driver.py",
            self.shared / "orders",
            **pipes,
        )
        self.printed = ""

    def add_worker(self, name):
        """Boot a host unless it is up, and wait for its executor. "two" has another processor."""
        if name in self.workers:
            return
        processor = {"NUMBA_CPU_NAME": "haswell"} if name == "two" else {}
        host = self.network.boot(name, SPARK_WORKER_OPTS=SILENT_WORKER, **processor)
        worker = ["org.apache.spark.deploy.worker.Worker", "--host", name, "-c", "1", "-m", "2g"]
        host.start("spark-class", *worker, "-d", self.network.own / "work", MASTER)
        self.workers[name] = host
        deadline = time.monotonic() + 300
        # An executor registers first, and takes tasks once it has unpacked the environment.
        while not list(host.disk.glob("work/*/*/environment/bin/python")):
            assert time.monotonic() < deadline, self._read_logs(host)
            time.sleep(0.5)

    def add_workers(self):
        self.add_worker("one")
        self.add_worker("two")

    def send(self, *arguments, pause=None):
        self.printed = ""
        line = [*map(str, arguments), "--summary", str(self.shared / "summary.json")]
        self.go_on(json.dumps({"arguments": line, "pause": pause} if arguments else {}))

    def go_on(self, line=""):
        os.write(self._orders, f"{line}\n".encode())

    def read_until(self, pattern):
        watchdog = threading.Timer(420, end, [self.driver])
        watchdog.start()
        try:
            for line in self.driver.stdout:
                print(line, end="")  # shown if the test fails
                self.printed += line
                if found := re.search(pattern, line):
                    return found
                assert not line.startswith("Result:"), f"The job did not print {pattern!r}."
        finally:
            watchdog.cancel()
        pytest.fail("The driver has ended.")

    def finish(self):
        return json.loads(self.read_until(r"^Result: (.*)")[1])

    def run(self, *arguments):
        self.send(*arguments)
        return self.finish()

    def read_summary(self):
        return json.loads((self.shared / "summary.json").read_text())

    def _read_logs(self, host):
        return "".join(path.read_text() for path in host.disk.glob("work/*/*/stderr"))


def write_corpus(folder, texts):
    folder.mkdir()
    for part in range(12):
        table = pa.table({"id": range(part, len(texts), 12), "text": texts[part::12]})
        pq.write_table(table, folder / f"{part}.parquet", compression="none")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require_namespaces()
    subprocess.run(["make", "dist", f"PYTHON={sys.executable}"], cwd=ROOT, check=True)
    network = Network(tmp_path_factory.mktemp("hosts"))
    try:
        write_corpus(network.shared / "corpus", TEXTS[:6000])
        write_corpus(network.shared / "news", TEXTS[6000:])
        yield Cluster(network)
    finally:
        network.close()


@pytest.fixture(scope="module")
def local_model(cluster):
    path = cluster.shared / "local"
    assert main(["fit", str(cluster.shared / "corpus"), *FIT, "--output", str(path)]) == 0
    return path


def assert_same_model(path, expected):
    one, other = TopicModel.load(path), TopicModel.load(expected)
    assert_same_topics(one, other)
    assert one.summary["tokens"] == other.summary["tokens"]


def test_a_wait_is_explained_and_executors_that_join_late_get_work(cluster, local_model):
    output = cluster.shared / "late"
    cluster.send("fit", cluster.shared / "corpus", *FIT, "--output", output, pause="reading")
    cluster.read_until(r"granted no executor .* spark.executor.memory=1g")
    cluster.add_worker("one")
    cluster.read_until("Paused")
    cluster.add_worker("two")
    cluster.go_on()
    assert cluster.finish() == 0
    assert_same_model(output, local_model)
    application = cluster.read_summary()["spark"]
    assert application["application_id"].startswith("app-")
    assert (application["executors"], application["lost_executors"]) == (2, [])
    assert application["tasks"] > 60  # With a task for each core, it would be about 30.
    assert application["tasks_by_host"]["two"] >= 5


def test_a_task_of_a_pass_reads_the_cache_of_one_host(cluster):
    cluster.add_workers()
    origins = cluster.run()
    assert sum(map(len, origins)) == 24
    assert sorted(sorted(set(hosts)) for hosts in origins) == [["one"], ["two"]]


def test_labels_and_an_update_are_those_of_one_machine(cluster, local_model):
    cluster.add_workers()
    shared = cluster.shared
    for command in "label", "update":
        line = [command, str(local_model), str(shared / "news"), "--output"]
        assert cluster.run(*line, shared / f"{command}-there") == 0
        assert main([*line, str(shared / f"{command}-here")]) == 0
    assert_same_model(shared / "update-there", shared / "update-here")
    there, here = (pq.read_table(shared / f"label-{at}").sort_by("id") for at in ("there", "here"))
    assert there["topicId"].to_pylist() == here["topicId"].to_pylist()
    np.testing.assert_allclose(there["confidence"], here["confidence"], atol=1e-4)


def test_what_the_hosts_do_not_share_is_refused_before_the_work(cluster, local_model):
    cluster.add_workers()
    own, news = cluster.network.own, cluster.shared / "news"
    write_corpus(cluster.head.disk / "corpus", TEXTS[:120])
    cases = [
        (["fit", own / "corpus", *FIT, "--output", own / "model"], "the input"),
        (["label", local_model, news, "--output", own / "labels"], "--output"),
        (["label", local_model, news, "--output", own / "a", "--partition-by=day=1"], "--output"),
    ]
    for line, what in cases:
        assert cluster.run(*line) == 2
        assert re.search(f"executors on (one|two|one, two) do not share {what}", cluster.printed)
        assert not re.search("Counting|Labelling", cluster.printed)


@pytest.mark.parametrize("fault", ["crash", "cut_off"])
def test_a_fit_outlasts_a_host_and_says_that_it_was_lost(cluster, local_model, fault):
    cluster.add_workers()
    output = cluster.shared / fault
    cluster.send("fit", cluster.shared / "corpus", *FIT, "--output", output, pause="sketching")
    cluster.read_until("Paused")
    host = cluster.workers.pop("two")
    getattr(host, fault)()
    cluster.go_on()
    assert cluster.finish() == 0
    host.crash()
    assert_same_model(output, local_model)
    summary = cluster.read_summary()
    assert any(re.match(r"Lost executor \d+ on two: ", line) for line in summary["warnings"])
    assert {lost["host"] for lost in summary["spark"]["lost_executors"]} == {"two"}
    if fault == "cut_off":
        assert "waiting for two" in cluster.printed
        assert summary["spark"]["retries"] >= 1


def test_no_host_has_compiled_a_kernel(cluster):
    assert len(cluster.network.booted) >= 3
    for host in cluster.network.booted:
        assert host.list_compiled_kernels() == []
