"""One application for tests/production/test_hosts.py, which sends it a line of JSON for each job.

A line is a command's arguments, with the step before which it waits for a further line.
"""

import json
import socket
import sys
import time
from unittest.mock import patch

import pyarrow as pa
from pyspark.sql import SparkSession

from spark_anchor.cli.main import main
from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.survey import Survey
from spark_anchor.spark import status, tasks

STEPS = {"reading": (Survey, "take"), "sketching": (Corpus, "add_up")}


def run_command(arguments, pause=None):
    if pause is None:
        return main(arguments)
    owner, name = STEPS[pause]
    step = getattr(owner, name)
    pauses = ["Paused."]

    def wait_once(*given, **options):
        if pauses:
            print(pauses.pop(), flush=True)
            orders.readline()
        return step(*given, **options)

    with patch.object(owner, name, wait_once):
        return main(arguments)


def list_origins_of_tasks():
    """Cache 24 partitions, join them into two tasks, and return where each one's rows lie."""

    def name_host(batches):
        for batch in batches:
            time.sleep(0.3)  # so that both hosts take some
            yield pa.record_batch([[socket.gethostname()] * len(batch)], ["host"])

    def gather(batches):
        hosts = [host for batch in batches for host in batch["host"].to_pylist()]
        yield pa.record_batch([[hosts]], ["hosts"])

    cached = spark.range(0, 24, 1, 24).mapInArrow(name_host, "host string").cache()
    cached.count()
    joined, _ = tasks.join_partitions(cached, 2)
    origins = [row.hosts for row in joined.mapInArrow(gather, "hosts array<string>").collect()]
    cached.unpersist()
    return origins


if __name__ == "__main__":
    status.PATIENCE = 3
    tasks._TASK_BYTES = 128 << 10  # so that a small corpus is cut as a large one is
    spark = SparkSession.builder.getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    orders = open(sys.argv[1])  # noqa: SIM115 - a named pipe, as spark-submit passes on no input
    while line := orders.readline():
        job = json.loads(line)
        print(
            "Result:",
            json.dumps(run_command(**job) if job else list_origins_of_tasks()),
            flush=True,
        )
