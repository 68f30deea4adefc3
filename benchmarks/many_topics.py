"""CPU time and memory of a fit on one thread, beside another release and WarpLDA.

    python benchmarks/many_topics.py COUNTS.npz -k 1000 --output FOLDER
        [--release CHECKOUT] [--warplda BINARY --sweeps 400 --alpha 0.002]

The counts are SciPy's, documents x words. Each one's topics go to FOLDER/NAME.npy, to be scored.
WarpLDA's `format` must lie beside its binary. Compiling, reading and writing are not timed.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse as sp

ONE_THREAD = dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
FIT = """
import json, resource, sys, time, numpy as np, scipy.sparse as sp
from spark_anchor import fit_topics
counts, k = sp.load_npz(sys.argv[1]), int(sys.argv[2])
fit_topics(counts[:: 1 + counts.nnz // 300_000], k=min(k, 260), refine_passes=4)
start = time.process_time()
model = fit_topics(counts, k=k)
seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
np.save(sys.argv[3], model.topic_word.astype(np.float32))
print(json.dumps([seconds, peak / 1e6]))
"""


def fitted(checkout: Path, given: argparse.Namespace, output: Path) -> list[float]:
    command = [sys.executable, "-Wignore", "-c", FIT, given.counts.resolve(), str(given.k), output]
    variables = os.environ | ONE_THREAD | {"PYTHONPATH": str(checkout.resolve())}
    return json.loads(subprocess.check_output(command, cwd=checkout, env=variables))


def sampled(binary: Path, given: argparse.Namespace, output: Path) -> list[float]:
    counts, binary = sp.load_npz(given.counts), binary.resolve()
    with tempfile.TemporaryDirectory() as name:
        folder, tokens = Path(name), np.repeat(counts.indices, counts.data.astype(int))
        documents = np.split(tokens, np.cumsum(np.ravel(counts.sum(axis=1)).astype(int))[:-1])
        with (folder / "text").open("w") as file:
            file.writelines(" ".join(map(str, each.tolist())) + "\n" for each in documents)
        formatting = [binary.with_name("format"), "-input=text", "-prefix=own", "-skip=0"]
        subprocess.run(formatting, cwd=folder, check=True, capture_output=True)
        flags = f"-prefix=own -k={given.k} -niter={given.sweeps} -alpha={given.alpha * given.k}"
        command = [binary, *flags.split(), "-estimate", "-nodumpz", "-nowriteinfo"]
        printed = subprocess.check_output(command, cwd=folder, env=ONE_THREAD, text=True)
        topics = np.full((given.k, counts.shape[1]), 0.01, np.float32)  # its beta
        rows = (folder / "own.model").read_text().splitlines()[1:]
        for word, row in zip((folder / "own.vocab").read_text().split(), rows, strict=True):
            for topic, count in re.findall(r"(\d+):(\d+)", row):
                topics[int(topic), int(word)] += int(count)
    np.save(output, topics)
    return [sum(map(float, re.findall(r"Iteration \d+, (\S+) s", printed))), np.nan]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("counts", type=Path)
    parser.add_argument("-k", type=int, default=1000)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--release", type=Path, help="a checkout of another version")
    parser.add_argument("--warplda", type=Path)
    parser.add_argument("--sweeps", type=int, default=400)
    parser.add_argument("--alpha", type=float, default=0.002, help="WarpLDA's, for each topic")
    given = parser.parse_args()
    given.output.mkdir(parents=True, exist_ok=True)
    contestants = {
        "ours": (fitted, Path(__file__).parents[1]),
        "release": (fitted, given.release),
        "warplda": (sampled, given.warplda),
    }
    ours = None
    for name, (run, path) in contestants.items():
        if path:
            seconds, peak = run(path, given, given.output.resolve() / f"{name}.npy")
            ours = ours or seconds
            print(
                f"{name:8}{seconds:7.1f} s {seconds / ours:5.2f}x ours {peak:5.2f} GB", flush=True
            )


if __name__ == "__main__":
    main()
