"""A fit on two workers, of which one has a sixth of its speed, beside one on the fast worker alone.

    python benchmarks/slow_worker.py --folder SCRATCH [--documents 300000]

The workers are hosts of their own to Spark, at two loopback addresses, and each has a core.
The slow one is stopped for five sixths of every 0.12 s. Their summed speed allows 6/7 of the time
that Spark's stages take on the fast one alone.
"""

import argparse
import json
import logging
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from events import StageClock, log_settings
from planted import Planted
from pyspark.sql import SparkSession
from scale import Case, in_new_process, written

from spark_anchor import AnchorLDA
from spark_anchor.runtime.progress import log

SLOWDOWN = 6
TURN = 0.02  # seconds for which the slow worker runs


def end(process: psutil.Popen) -> None:
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()


def hold_back(worker: psutil.Popen, finished: threading.Event) -> None:
    while not finished.is_set():
        members = worker.children(recursive=True)
        for _ in range(8):
            for step, seconds in ("suspend", (SLOWDOWN - 1) * TURN), ("resume", TURN):
                for member in members:
                    with suppress(psutil.NoSuchProcess):
                        getattr(member, step)()
                time.sleep(seconds)


def sum_stages(folder: Path, clock: StageClock) -> Counter[str]:
    """Return the seconds for which Spark's stages ran, in each step of the fit."""
    seconds: Counter[str] = Counter()
    (events,) = folder.glob("[!.]*")
    for event in map(json.loads, events.read_text().splitlines()):
        if event["Event"] == "SparkListenerStageCompleted":
            start, finish = (
                event["Stage Info"][f"{at} Time"] for at in ("Submission", "Completion")
            )
            for step in [step for began, step in clock.starts if began <= start][-1:]:
                seconds[step] += (finish - start) / 1000
    return seconds


def time_fit(case: Case, path: Path, workers: int) -> Counter[str]:
    warnings.simplefilter("ignore")
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    os.environ["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    master = f"spark://127.0.0.1:{port}"
    cores = sorted(os.sched_getaffinity(0))
    clock = StageClock()
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))

        def start(
            role: str, host: str, options: str, pinning: tuple[str, ...] = ()
        ) -> psutil.Popen:
            program = Path(sys.executable).with_name("spark-class")
            command = [*pinning, program, f"org.apache.spark.deploy.{role}", "--host", host]
            variables = os.environ | {"SPARK_LOCAL_IP": host, "SPARK_LOCAL_HOSTNAME": host}
            variables["PATH"] = f"{program.parent}{os.pathsep}{variables['PATH']}"
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = psutil.Popen([*command, *options.split()], env=variables, **quiet)
            cleanup.callback(end, process)
            return process

        start("master.Master", "127.0.0.1", f"--port {port}")
        for number in range(workers):
            options = f"-c 1 -m 2g -d {scratch}/{number} {master}"
            pinning = "taskset", "-c", str(cores[number])
            last = start("worker.Worker", f"127.0.0.{2 + number}", options, pinning)
        (scratch / "events").mkdir()
        settings = {
            "spark.master": master,
            "spark.executor.memory": "2g",
            "spark.ui.enabled": False,
        }
        settings |= {"spark.cores.max": workers, "spark.scheduler.minRegisteredResourcesRatio": 1}
        settings |= {"spark.ui.showConsoleProgress": False, **log_settings(scratch / "events")}
        with SparkSession.builder.config(map=settings).getOrCreate() as spark:
            spark.sparkContext.setLogLevel("ERROR")
            frame = spark.read.parquet(str(path))
            AnchorLDA(k=5, inputCol="text", vocabSize=500).fit(frame.limit(2000))
            finished = threading.Event()
            cleanup.callback(finished.set)
            if workers == 2:
                threading.Thread(target=hold_back, args=[last, finished], daemon=True).start()
            log.setLevel(logging.INFO)
            log.addHandler(clock)
            vocabulary = Planted(case.documents, case.words).vocabulary
            AnchorLDA(k=case.k, inputCol="text", vocabulary=vocabulary).fit(frame)
        return sum_stages(scratch / "events", clock)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", type=Path, required=True, help="for the corpus")
    parser.add_argument("--documents", type=int, default=300_000)
    arguments = parser.parse_args()
    case = Case(arguments.documents, 100_000, files=60)
    path = in_new_process(written, case, arguments.folder)
    alone, both = (in_new_process(time_fit, case, path, workers) for workers in (1, 2))
    for step, seconds in alone.items():
        allowed = seconds * SLOWDOWN / (SLOWDOWN + 1)
        print(
            f"{step:8} alone {seconds:5.1f} s, both {both[step]:5.1f} s: {both[step] / allowed:.2f}"
        )


if __name__ == "__main__":
    main()
