"""The command on a small CSV file, against a script that fits it with pandas and `fit_topics`.

python benchmarks/small_file.py CORPUS.parquet

Each run is a new process that finds no Java. The first turn, which may compile, is left out.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import pandas as pd

SCRIPT = """
import pandas, spark_anchor
spark_anchor.fit_topics(pandas.read_csv("in.csv").text, k=20).save("other", overwrite=True)
"""
LINES = {
    "fit": "fit in.csv -k 20 --output model",
    "transform": "transform model in.csv --output out.csv",
    "report": "report model in.csv --output out.html",
}


def main(corpus: str) -> None:
    commands = {"script": ["-c", SCRIPT]}
    for name, line in LINES.items():
        commands[name] = ["-m", "spark_anchor", *line.split(), "--overwrite"]
    times: dict[str, list[float]] = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as folder:
        pd.read_parquet(corpus).to_csv(f"{folder}/in.csv", index=False)
        bare = {"cwd": folder, "env": os.environ | {"PATH": folder, "JAVA_HOME": folder}}
        for name in [*commands] + ["script", "fit"] * 3 + ["transform", "report"]:
            start = time.perf_counter()
            subprocess.check_output([sys.executable, *commands[name]], **bare)
            times[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(each[1:]) for name, each in times.items()}
    for name, seconds in medians.items():
        print(f"{name:10}{seconds:5.1f} s  {seconds / medians['script']:.2f}x the script")


if __name__ == "__main__":
    main(sys.argv[1])
