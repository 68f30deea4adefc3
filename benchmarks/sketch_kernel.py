"""The sketch kernel against SciPy, in float32 on one core.

python benchmarks/sketch_kernel.py CORPUS.parquet
"""

import argparse
import statistics
import time

import numpy as np
import pyarrow.parquet as pq
import scipy.sparse as sp
from measure import count_texts

from spark_anchor.corpus.counts import Corpus, Part
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.corpus.packing import BATCH_ENTRIES, count_tokens
from spark_anchor.runtime.threads import chunks
from spark_anchor.sketch.products import add_products
from spark_anchor.sketch.projection import Projection
from spark_anchor.sketch.sums import Weighting


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="Parquet with a `text` column")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()

    texts = pq.read_table(arguments.corpus, columns=["text"])["text"]
    words, counts = count_texts(texts)
    keys = hash_words(words, 0)
    X = Corpus.from_counts(counts, keys, drop_duplicates=False).collect(Part(0, 1))
    w = Weighting("tokens").weigh_pairs(count_tokens(X)).astype(np.float32)
    signs = Projection("striped", 1024, 0.01).make_pattern(keys)
    P = signs.astype(np.float32)
    dense = P.toarray()
    print(f"{X.shape[0]:,} documents, {X.shape[1]:,} words, {X.nnz:,} entries, S = {P.shape[1]:,}")

    step = -(-X.shape[0] // (1 + X.nnz // BATCH_ENTRIES))  # a task gets its counts in batches
    batches = [(X[rows], w[rows]) for rows in chunks(X.shape[0], step)]

    def ours(batches: list = batches) -> np.ndarray:
        total = np.zeros(P.shape, np.float32)
        for counts, weights in batches:
            add_products(total, counts, weights, signs)
        return total

    start = time.perf_counter()
    ours([(X[:100], w[:100])])
    print(f"first call, which compiles or loads numba's cache: {time.perf_counter() - start:.2f} s")
    forms = {
        "ours": ours,
        "SciPy, dense P": lambda: X.T @ (w[:, None] * (X @ dense)),
        "SciPy, sparse P, dense XP": lambda: X.T @ (w[:, None] * (X @ P).toarray()),
        "SciPy, all sparse": lambda: (X.T @ (sp.diags(w) @ (X @ P))).toarray(),
    }
    short = X.nnz < 20 * X.shape[0]  # on long documents the last form is far the slowest
    reference, times, errors = ours(), {name: [] for name in forms}, {}
    for run in range(arguments.runs):  # in turns, since a shared machine's speed drifts
        for name, form in forms.items():
            if run and name == "SciPy, all sparse" and not short:
                continue
            start = time.perf_counter()
            result = form()
            times[name].append(time.perf_counter() - start)
            errors[name] = np.abs(result - reference).max() / np.abs(reference).max()
            del result
    for name, spent in times.items():
        seconds = statistics.median(spent)
        print(
            f"{name:<28}{seconds:7.2f} s {seconds / statistics.median(times['ours']):6.1f}x   "
            f"largest difference {errors[name]:.0e}   of {np.round(spent, 2)}"
        )


if __name__ == "__main__":
    main()
