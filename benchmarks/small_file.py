"""The commands on a CSV file of 2,000 rows, with no compiled kernels and with them.

python benchmarks/small_file.py CORPUS.parquet [--release CHECKOUT]

Each run is a new process that finds no Java. The first `fit` starts with an empty folder of
kernels, so use a Python environment that `spark_anchor.cli.warm` has not filled. The script fits
the same file with pandas and `fit_topics`. CPU time includes any helper processes that have ended.
"""

import argparse
import compileall
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pandas as pd

ROWS = 2000
SCRIPT = """
import pandas, spark_anchor
spark_anchor.fit_topics(pandas.read_csv("in.csv").text, k=20).save("other", overwrite=True)
"""
LINES = {
    "fit": "fit in.csv -k 20 --output model",
    "label": "label model in.csv --output labels.csv",
    "transform": "transform model in.csv --output out.csv",
    "report": "report model in.csv --output out.html",
}
COMMANDS = {
    name: ["-m", "spark_anchor", *line.split(), "--overwrite"] for name, line in LINES.items()
} | {"script": ["-c", SCRIPT]}


class Time(NamedTuple):
    wall: float
    cpu: float


def time_command(name: str, checkout: Path, folder: Path) -> Time:
    """Run a command of a checkout, in a folder that holds its input and its kernels."""
    variables = dict.fromkeys(["PATH", "JAVA_HOME", "NUMBA_CACHE_DIR"], str(folder))
    variables["PYTHONPATH"] = str(checkout)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    command = [sys.executable, *COMMANDS[name]]
    subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, check=True)
    wall = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Time(wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def measure(
    texts: pd.DataFrame, checkouts: dict[str, Path], names: list[str], turns: int
) -> dict[tuple[str, str], list[Time]]:
    """Return the times of each checkout's commands. The checkouts take turns."""
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for version, checkout in checkouts.items():
            folder = Path(scratch, version)
            folder.mkdir()
            texts.to_csv(folder / "in.csv", index=False)
            compileall.compile_dir(checkout / "spark_anchor", quiet=1)  # as an install does
            times[version, "first fit"].append(time_command("fit", checkout, folder))
            for name in names:  # Each may have kernels of its own.
                time_command(name, checkout, folder)
        for name in names * turns:
            for version, checkout in checkouts.items():
                times[version, name].append(time_command(name, checkout, Path(scratch, version)))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a Parquet file with a column `text`")
    parser.add_argument("--release", type=Path, metavar="CHECKOUT", help="also time this one")
    parser.add_argument("--also", nargs="+", default=[], choices=["transform", "report", "script"])
    parser.add_argument("--turns", type=int, default=3, help="warm runs, whose median is given")
    options = parser.parse_args()
    checkouts = {"this": Path(__file__).resolve().parents[1]}
    if options.release:
        checkouts["release"] = options.release.resolve()
    texts = pd.read_parquet(options.corpus, columns=["text"])
    texts = texts.sample(min(ROWS, len(texts)), random_state=0)
    names = ["fit", "label", *options.also]
    times = measure(texts, checkouts, names, options.turns)
    for version in checkouts:
        walls = {}
        for name in ["first fit", *names]:
            walls[name] = statistics.median(each.wall for each in times[version, name])
            cpu = statistics.median(each.cpu for each in times[version, name])
            print(f"{version:9}{name:11}{walls[name]:6.2f} s{cpu:7.2f} s of CPU")
        print(f"{version:9}a first fit takes {walls['first fit'] / walls['fit']:.1f} warm ones")


if __name__ == "__main__":
    main()
