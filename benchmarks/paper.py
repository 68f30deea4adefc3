"""The three experiments of Mimno's "Random Projections for Anchor-based Topic Inference".

    python benchmarks/paper.py CORPUS.parquet... --output FOLDER

Writes each experiment's rows as CSV and its plot as PNG, and prints the means at a few settings.
"""

import argparse
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import scipy.sparse as sp
from measure import count_texts
from plots import paper_plots

from spark_anchor.corpus.counts import Corpus, Part
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.runtime.threads import chunks
from spark_anchor.sketch.products import add_products
from spark_anchor.sketch.projection import Projection
from spark_anchor.sketch.sums import Weighting, sketch_corpus
from spark_anchor.train.spectral.corners import find_anchors
from spark_anchor.train.spectral.finder import choose_anchor_threshold
from spark_anchor.train.spectral.points import PlainPoints

WORDS, ANCHORS, PAIRS = 4000, 100, 10_000
DIMENSIONS = 100, 200, 400, 800, 1600, 3200
DENSITIES = 0.01, 0.02, 0.04, 0.08, 0.16, 0.32
TIMED_ENTRIES = 250_000
WEIGHTING = Weighting("pairs")


def projections(words: list[str], seeds: int) -> Iterator[tuple[dict, Projection, np.ndarray]]:
    kinds = [("gaussian", 1.0), *product(("sparse", "fixed", "striped"), DENSITIES)]
    for seed in range(seeds):
        keys = hash_words(words, seed)
        for (kind, density), dimensions in product(kinds, DIMENSIONS):
            setting = {"kind": kind, "density": density, "S": dimensions, "seed": seed}
            yield setting, Projection(kind, dimensions, density), keys


def accuracy(corpus: Corpus, words: list[str], seeds: int) -> Iterator[dict]:
    """Distance error and anchor overlap. Q is sketched once, and then multiplied by each P."""
    everything, keys = np.arange(len(words)), hash_words(words, 0)
    exact = sketch_corpus(corpus, keys, Projection("none", len(words), 1), WEIGHTING, 10**9)
    rows = PlainPoints(exact)(everything).astype(np.float32)
    threshold = choose_anchor_threshold(exact.frequencies, corpus.census.documents, ANCHORS, None)
    candidates = np.flatnonzero(exact.frequencies >= threshold)
    random = np.random.default_rng(0)
    first = random.integers(len(words), size=PAIRS)
    second = (first + random.integers(1, len(words), size=PAIRS)) % len(words)

    def projected(projection: Projection, keys: np.ndarray) -> np.ndarray:
        pattern = projection.make_pattern(keys)[:, :]
        dense = pattern.astype(np.float32).toarray() if sp.issparse(pattern) else pattern
        return rows @ dense * np.float32(projection.scale)

    def measured(points: np.ndarray) -> tuple[np.ndarray, set[int]]:
        gaps = (points[first[some]] - points[second[some]] for some in chunks(PAIRS, 50))
        distances = np.concatenate([np.linalg.norm(gap, axis=1) for gap in gaps])
        return distances, set(find_anchors(points[candidates].astype(np.float64), ANCHORS))

    check = Projection("striped", 100, 0.04)
    direct = PlainPoints(sketch_corpus(corpus, keys, check, WEIGHTING, 10**9))(everything)
    np.testing.assert_allclose(projected(check, keys), direct, atol=1e-4 * np.abs(direct).max())

    true_distances, true_anchors = measured(rows)
    for setting, projection, keys in projections(words, seeds):
        distances, anchors = measured(projected(projection, keys) / setting["S"] ** 0.5)
        error = np.abs(distances - true_distances).mean()
        yield {**setting, "error": error, "overlap": len(anchors & true_anchors)}


def cost(corpus: Corpus, words: list[str], seeds: int) -> Iterator[dict]:
    """Seconds on one core to project a random sample of the documents, and the size of P."""
    counts = corpus.collect(Part(0, min(1, TIMED_ENTRIES / corpus.collect(Part(0, 1)).nnz)))
    weights = WEIGHTING.weigh_pairs(count_tokens(counts))
    for setting, projection, keys in projections(words, seeds):
        pattern = projection.make_pattern(keys)[:, :]
        total = np.full(pattern.shape, 0, np.float32)
        add_products(total, counts[:1], weights[:1], pattern)  # compiles
        start = time.perf_counter()
        add_products(total, counts, weights, pattern)
        seconds = time.perf_counter() - start
        held = (
            [pattern.data, pattern.indices, pattern.indptr] if sp.issparse(pattern) else [pattern]
        )
        yield {**setting, "seconds": seconds, "megabytes": sum(a.nbytes for a in held) / 1e6}


EXPERIMENTS = {"accuracy": accuracy, "cost": cost}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", nargs="+", type=Path, help="Parquet with a `text` column")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", choices=EXPERIMENTS)
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)

    corpora = {}
    for path in arguments.corpora:
        texts = pq.read_table(path, columns=["text"])["text"]
        words, counts = count_texts(texts, vocab_size=WORDS)
        corpora[path.stem] = Corpus.from_counts(counts, hash_words(words, 0), False), words
        print(f"{path.stem}: {counts.shape[0]:,} documents, {counts.shape[1]:,} words", flush=True)
    for name in [arguments.only] if arguments.only else EXPERIMENTS:
        table = pd.DataFrame(
            {"corpus": corpus, **row}
            for corpus, given in corpora.items()
            for row in EXPERIMENTS[name](*given, arguments.seeds)
        )
        table.to_csv(arguments.output / f"{name}.csv", index=False)
        means = table.drop(columns="seed").groupby(["corpus", "kind", "density", "S"]).mean()
        paper_plots(means, arguments.output)
        print(means.query("S in (100, 800, 3200)").unstack().to_string(float_format="%.4g"))


if __name__ == "__main__":
    main()
