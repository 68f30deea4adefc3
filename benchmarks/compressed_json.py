"""A fit of a folder of .jsonl.zst files, against a fit of the same rows in Parquet.

python benchmarks/compressed_json.py CORPUS.parquet [--engine local|spark] [--files N]

Each fit is a new process of the command line, and the two inputs take turns. A first fit, which
may compile kernels, is not timed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

TARGET = 1.5
FORMS = "parquet", "jsonl.zst"


def write_inputs(table: pa.Table, folder: Path, files: int) -> None:
    """Write the rows in each form, as a folder of so many files."""
    step = -(-len(table) // files)
    for form in FORMS:
        (folder / form).mkdir()
    for number, start in enumerate(range(0, len(table), step)):
        part = table.slice(start, step)
        pq.write_table(part, folder / "parquet" / f"{number:05}.parquet", compression="zstd")
        lines = "".join(json.dumps(row, default=str) + "\n" for row in part.to_pylist())
        with pa.output_stream(folder / "jsonl.zst" / f"{number:05}.jsonl.zst") as stream:
            stream.write(lines.encode())


def time_fit(source: Path, output: Path, engine: str, k: int) -> float:
    """Return the seconds that the command takes."""
    options = ["-k", str(k), "--engine", engine, "--output", str(output), "--overwrite"]
    start = time.perf_counter()
    command = [sys.executable, "-m", "spark_anchor", "fit", str(source), *options]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--engine", choices=["local", "spark"], action="append")
    parser.add_argument("--files", type=int, default=16)
    parser.add_argument("-k", type=int, default=50)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()

    ratios = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table = pq.read_table(arguments.corpus)
        write_inputs(table, folder, arguments.files)
        print(f"{len(table):,} documents in {arguments.files} files")
        time_fit(folder / "parquet", folder / "model", "local", arguments.k)
        for engine in arguments.engine or ["local", "spark"]:
            seconds: dict[str, list[float]] = {form: [] for form in FORMS}
            for form in FORMS * arguments.runs:
                seconds[form].append(time_fit(folder / form, folder / "model", engine, arguments.k))
                print(f"{engine:6} {form:10} {seconds[form][-1]:6.1f} s", flush=True)
            parquet, packed = (statistics.median(seconds[form]) for form in FORMS)
            ratios.append(packed / parquet)
            print(f"{engine:6} ratio      {ratios[-1]:6.2f}   (target {TARGET})")
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
