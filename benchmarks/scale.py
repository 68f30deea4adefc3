"""Time, memory and traffic of fits on generated text, on executors in processes of their own.

    python benchmarks/scale.py --folder SCRATCH [--runs 3] [CASE...]

Each case has a new driver and new executors, with Spark's default heap of 1 GB unless it says
otherwise. A small fit warms them, so that the times hold no start-up.
"""

import argparse
import json
import logging
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from events import StageClock, log_settings, stage_metrics
from measure import PeakMemory
from planted import TOPICS, Planted
from pyspark.sql import SparkSession
from scans import time_scan

from spark_anchor import AnchorLDA
from spark_anchor.runtime.progress import log
from spark_anchor.topics.probabilities import SparseProbabilities

DRIVER_HEAP = 1024  # MB


@dataclass(frozen=True)
class Case:
    documents: int
    words: int
    workers: int = 2
    files: int = 12
    heap: int = 1024  # MB, of each executor
    k: int = TOPICS
    tasks: int | None = None  # by default one for each executor
    cores: int | None = None  # Everything is pinned to so many.
    params: dict[str, Any] = field(default_factory=dict)


CASES = {
    "tenth": Case(30_000, 100_000),
    "many-tasks": Case(30_000, 100_000, tasks=64),
    "third": Case(90_000, 100_000),
    "small-files": Case(30_000, 100_000, files=3000),
    "one-file": Case(30_000, 100_000, files=1),
    "full": Case(300_000, 100_000),
    "one-core": Case(300_000, 100_000, workers=1, cores=1),
    "triple": Case(900_000, 100_000),
    "ten-thousand": Case(300_000, 100_000, k=10_000),
    "million": Case(300_000, 1_000_000, heap=2048),
    "million-sketch": Case(300_000, 1_000_000, heap=2048, params={"refinePasses": 0}),
}


def written(case: Case, folder: Path) -> Path:
    """Parquet files of one row group each, as pandas writes them."""
    path = folder / f"{case.documents}-{case.words}-{case.k}-{case.files}"
    if not (path / "_SUCCESS").exists():
        path.mkdir(parents=True, exist_ok=True)
        table = pa.concat_tables(Planted(case.documents, case.words, case.k).tables())
        step = case.documents // case.files
        for file in range(case.files):
            pq.write_table(table[file * step :][:step], path / f"{file}.parquet")
        (path / "_SUCCESS").touch()
    return path


def fitted(case: Case, path: Path) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    if case.cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: case.cores])
    planted, clock = Planted(case.documents, case.words, case.k), StageClock()
    with tempfile.TemporaryDirectory() as events:
        settings = {
            "spark.master": f"local-cluster[{case.workers},1,{case.heap}]",
            "spark.driver.memory": f"{DRIVER_HEAP}m",
            "spark.executor.memory": f"{case.heap}m",
            "spark.default.parallelism": case.tasks or case.workers,
            **({"spark.driver.cores": case.cores} if case.cores else {}),
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            **log_settings(Path(events)),
        }
        with SparkSession.builder.config(map=settings).getOrCreate() as spark:
            spark.sparkContext.setLogLevel("ERROR")
            frame = spark.read.parquet(str(path))
            AnchorLDA(k=5, inputCol="text", vocabSize=500).fit(frame.limit(500))
            estimator = AnchorLDA(k=case.k, inputCol="text", vocabulary=planted.vocabulary)
            log.setLevel(logging.INFO)
            log.addHandler(clock)
            driver = time.process_time()
            start = time.perf_counter()
            with PeakMemory() as memory:
                model = estimator.setParams(**case.params).fit(frame).topicModel
            seconds = time.perf_counter() - start
            driver = time.process_time() - driver
            clock.emit(logging.makeLogRecord({"stage": "scans"}))
            scan = min(time_scan(frame) for _ in range(3))
        stages = stage_metrics(Path(events), clock)
    for stage, spent in model.summary["seconds"].items():
        stages[stage] = {"seconds": spent, **stages.get(stage, {})}
    sizes = {name: model.summary[name] for name in ("tokens", "words", "refine_passes")}
    sizes["text MB"] = pq.read_table(path, columns=["text"]).nbytes / 1e6
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        sizes["model MB"] = sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6
    probabilities = model.topics.probabilities
    if isinstance(probabilities, SparseProbabilities):
        recovery = {"topics found": planted.found(probabilities.cells.T.tocsr())}
    else:
        recovery = planted.recovery(model.topic_word)
    return {
        "fit": {"seconds": seconds, "a scan": scan, "driver's CPU": driver} | sizes,
        "peak GB": memory.peaks,
        "recovery": recovery,
        **stages,
    }


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--folder", type=Path, required=True, help="for the corpora and results")
    parser.add_argument("--runs", type=int, default=3, help="the one of median time is shown")
    arguments = parser.parse_args()
    for name in arguments.cases:
        path = in_new_process(written, CASES[name], arguments.folder)
        results = [in_new_process(fitted, CASES[name], path) for _ in range(arguments.runs)]
        results.sort(key=lambda result: result["fit"]["seconds"])
        result = results[len(results) // 2]
        (arguments.folder / f"{name}.json").write_text(json.dumps(result))
        print(name, [round(result["fit"]["seconds"]) for result in results])
        for group, figures in result.items():
            shown = (f"{key} {round(value, 3):,}" for key, value in figures.items())
            print(f"  {group:<9}", ", ".join(shown), flush=True)


if __name__ == "__main__":
    main()
