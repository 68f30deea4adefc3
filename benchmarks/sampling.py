"""What `sample` costs beside `label`, and whether both engines take the same rows.

python benchmarks/sampling.py --folder SCRATCH [--documents 10000000] [--size 500000]

The documents are generated: 20 words each, on 100 subjects of very unequal sizes.
"""

import argparse
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from measure import PeakMemory

from spark_anchor import fit_topics

SUBJECTS = 100
SUBJECT_WORDS = 200
LENGTH = 20
FILE_ROWS = 500_000


def generate(folder: Path, documents: int) -> None:
    words = pa.array("".join(each) for each in product("bcdfghjklmnpqrtvwxz", repeat=4))
    random = np.random.default_rng(0)
    sizes = 1 / np.arange(2, SUBJECTS + 2)
    folder.mkdir(parents=True)
    for first in range(0, documents, FILE_ROWS):
        rows = min(FILE_ROWS, documents - first)
        subjects = random.choice(SUBJECTS, (rows, 1), p=sizes / sizes.sum())
        ranks = (SUBJECT_WORDS * random.random((rows, LENGTH)) ** 2).astype(int)
        tokens = words.take((subjects * SUBJECT_WORDS + ranks).ravel())
        texts = pc.binary_join(pa.ListArray.from_arrays(np.arange(rows + 1) * LENGTH, tokens), " ")
        table = pa.table({"id": first + np.arange(rows), "text": texts})
        pq.write_table(table, folder / f"{first:09}.parquet", row_group_size=100_000)


def run(*arguments: object) -> tuple[float, float]:
    """Return a command's seconds, and the gigabytes of its largest Python process."""
    command = [sys.executable, "-m", "spark_anchor", *map(str, arguments), "--overwrite", "--quiet"]
    start = time.perf_counter()
    with PeakMemory() as memory:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, memory.peaks["task's Python"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--documents", type=int, default=10_000_000)
    parser.add_argument("--size", type=int, default=500_000)
    parser.add_argument("--engines", nargs="+", default=["local", "spark"])
    given = parser.parse_args()
    corpus = given.folder / f"corpus-{given.documents}"
    model = given.folder / "model"
    if not corpus.exists():
        generate(corpus, given.documents)
    if not model.exists():
        fit_topics(pq.read_table(min(corpus.iterdir()))["text"][:200_000], k=SUBJECTS).save(model)
    chosen = []
    for engine in given.engines:
        shared = model, corpus, "--engine", engine, "--output"
        labelling, _ = run("label", *shared, given.folder / "labels")
        sampling, memory = run("sample", *shared, given.folder / "sample", "--size", given.size)
        chosen.append(np.sort(pq.read_table(given.folder / "sample")["id"].to_numpy()))
        print(
            f"{engine}: label {labelling:.1f} s, sample {sampling:.1f} s, "
            f"{sampling / labelling:.2f} times; {len(chosen[-1]):,} rows; "
            f"largest Python process {memory:.1f} GB",
            flush=True,
        )
    print("same rows:", all(np.array_equal(chosen[0], own) for own in chosen))


if __name__ == "__main__":
    main()
