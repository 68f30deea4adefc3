"""The cost of a report, beside that of the fit.

python benchmarks/report_cost.py CORPUS.parquet [-k 300 3000] [--time-col date]

For each k this fits 100,000 random rows of the column `text`, and reports on 5,000 of them. Each
runs in a process of its own, whose peak memory is given. CPU seconds are of all its threads, and
include the loading of the model, but not the imports.
"""

import argparse
import logging
import multiprocessing
import resource
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from spark_anchor import TopicModel, TopicWarning, fit_topics, report_topics

FITTED_ROWS = 100_000
REPORTED_ROWS = 5_000


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def write_samples(corpus: Path, folder: Path) -> None:
    rows = pd.read_parquet(corpus)
    rows = rows.sample(min(FITTED_ROWS, len(rows)), random_state=0)
    rows.to_parquet(folder / "fitted.parquet")
    rows.head(REPORTED_ROWS).to_parquet(folder / "reported.parquet")


def fit(folder: Path, k: int) -> None:
    texts = pd.read_parquet(folder / "fitted.parquet")["text"]
    fit_topics(texts, k=k).save(folder / f"model-{k}")


def report(folder: Path, k: int, time_col: str | None) -> None:
    rows = pd.read_parquet(folder / "reported.parquet")
    model = TopicModel.load(folder / f"model-{k}")
    report_topics(model, rows, time_col=time_col).save(folder / f"report-{k}.html")


def measure(work: Callable[[], None]) -> Cost:
    logging.disable()
    warnings.simplefilter("ignore", TopicWarning)
    start = time.process_time()
    work()
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Cost(time.process_time() - start, kilobytes * 1024 / 1e9)


def measure_apart(work: Callable[[], None]) -> Cost:
    """Run the work in a new process, so that the peak of the memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, work).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("-k", type=int, nargs="+", default=[300, 3000])
    parser.add_argument("--time-col", help="also report the topics over this column of dates")
    given = parser.parse_args()
    print("     k   fit s  fit GB  report s  report GB  CPU ratio  memory ratio  page MB")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure_apart(partial(write_samples, given.corpus, folder))
        for k in given.k:
            fitted = measure_apart(partial(fit, folder, k))
            reported = measure_apart(partial(report, folder, k, given.time_col))
            size = (folder / f"report-{k}.html").stat().st_size
            print(
                f"{k:6,}{fitted.seconds:8.1f}{fitted.gigabytes:8.2f}"
                f"{reported.seconds:10.1f}{reported.gigabytes:11.2f}"
                f"{reported.seconds / fitted.seconds:11.2f}"
                f"{reported.gigabytes / fitted.gigabytes:14.2f}{size / 1e6:9.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
