"""Fit generated corpora on Spark: time, memory, and whether the planted topics come back.

    python benchmarks/scale.py 30000x100000 300000x100000 30000x1000000

Each size is DOCUMENTSxWORDS. Words follow Zipf's law and are dealt to the topics in turn; a tenth
of every topic is drawn from the whole vocabulary. Each size runs in a process of its own.
"""

import argparse
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from measure import PeakMemory, read_vectors, write_vectors
from scipy.optimize import linear_sum_assignment

from spark_anchor import AnchorLDA
from spark_anchor.cli.session import spark_session
from spark_anchor.learn.threads import chunks

LENGTH, TOPIC_SHARE, ALPHA_SUM = 334, 0.9, 2.0


def generate(folder: Path, documents: int, words: int, k: int) -> None:
    rng = np.random.default_rng(0)
    ranks = np.cumsum(zipf(words // k))
    for number, rows in enumerate(chunks(documents, 10_000)):
        size = rows.stop - rows.start
        lengths = rng.multinomial(LENGTH, rng.dirichlet(np.full(k, ALPHA_SUM / k), size))
        topics = np.repeat(np.tile(np.arange(k), size), lengths.ravel())
        topics = np.where(
            rng.random(len(topics)) < TOPIC_SHARE, topics, rng.integers(k, size=len(topics))
        )
        tokens = np.searchsorted(ranks[:-1], rng.random(len(topics))) * k + topics
        arrays = np.ones(len(tokens), np.float32), tokens, np.arange(size + 1) * LENGTH
        counts = sp.csr_matrix(arrays, shape=(size, words))
        counts.sum_duplicates()
        write_vectors(counts, folder / f"{number}.parquet")


def zipf(size: int) -> np.ndarray:
    weights = 1 / np.arange(1, size + 1)
    return weights / weights.sum()


def fit(folder: Path, words: int, k: int) -> str:
    warnings.simplefilter("ignore")
    with spark_session(None, verbose=False) as spark:
        frame = read_vectors(spark, folder)
        with PeakMemory() as memory:
            start = time.perf_counter()
            model = AnchorLDA(k=k).fit(frame).topicModel
            seconds = time.perf_counter() - start
    # A found topic's mass on each planted topic's words.
    mass = model.topic_word.T[: words // k * k].reshape(-1, k, k).sum(axis=0)
    matched = mass[linear_sum_assignment(-mass)]
    return (
        f"{seconds:.0f} s, driver {memory.own:.1f} GB, all processes {memory.tree:.1f} GB; "
        f"{np.count_nonzero(matched > 0.5)} of {k} topics found, with at least {matched.min():.2f} "
        f"of their mass on their own words (planted: {TOPIC_SHARE}); {model.summary['seconds']}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", nargs="+", metavar="DOCUMENTSxWORDS")
    parser.add_argument("-k", type=int, default=100)
    arguments = parser.parse_args()
    for size in arguments.sizes:
        documents, words = map(int, size.split("x"))
        with tempfile.TemporaryDirectory() as name:
            generate(Path(name), documents, words, arguments.k)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                result = pool.submit(fit, Path(name), words, arguments.k).result()
        print(f"{size}, {documents * LENGTH:,} tokens: {result}", flush=True)


if __name__ == "__main__":
    main()
