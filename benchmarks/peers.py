"""Time, memory and quality beside other topic modellers, on one corpus and the same cores.

    python benchmarks/peers.py CORPUS.parquet -k 50 --against tomotopy mllib-online mllib-em

All fit the same counts, each in a process of its own, and are scored on the same held-out fifth.
numba's cache starts empty, so our first run includes compiling.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
import scipy.sparse as sp
from measure import PeakMemory, count_texts, read_vectors, write_vectors
from pyspark.ml.clustering import LDA

from spark_anchor import AnchorLDA, TopicModel, fit_topics
from spark_anchor.cli.session import spark_session
from spark_anchor.corpus.packing import count_tokens
from spark_anchor.runtime.threads import thread_count

OURS = {"tomotopy": "fit_topics", "mllib-online": "AnchorLDA", "mllib-em": "AnchorLDA"}
ONE_RUN_SECONDS = 300


@dataclass
class Result:
    seconds: list[float] = field(default_factory=list)
    transform_seconds: list[float] = field(default_factory=list)
    stages: list[tuple[float, np.ndarray]] = field(default_factory=list)  # seconds, topics by then
    note: str = ""
    memory: float = 0
    transforms: bool = True


@contextmanager
def timed(into: list[float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    into.append(time.perf_counter() - start)


def repeats(result: Result, runs: int) -> Iterator[int]:
    for run in range(runs):
        yield run
        if result.seconds[0] > ONE_RUN_SECONDS:
            return


def run_fit_topics(folder: Path, k: int, runs: int, result: Result) -> None:
    counts = sp.load_npz(folder / "train.npz")
    for _ in repeats(result, runs):
        with timed(result.seconds):
            model = fit_topics(counts, k=k)
    result.stages, result.note = [(0, model.topic_word)], str(model.summary["seconds"])


def run_tomotopy(folder: Path, k: int, runs: int, result: Result) -> None:
    import tomotopy

    counts = sp.load_npz(folder / "train.npz")
    for run in repeats(result, runs):
        model, spent, result.stages = tomotopy.LDAModel(k=k, seed=run), [], []
        for row in counts:
            model.add_doc(list(map(str, np.repeat(row.indices, row.data.astype(int)))))
        for _ in range(10):
            with timed(spent):
                model.train(100, workers=thread_count())
            topics = np.zeros((k, counts.shape[1]), np.float32)
            columns = [int(word) for word in model.used_vocabs]
            topics[:, columns] = [model.get_topic_word_dist(topic) for topic in range(k)]
            result.stages.append((sum(spent), topics))
        result.seconds.append(sum(spent))


def on_spark(estimator: Callable[..., Any], **params: Any) -> Callable[..., None]:
    def run(folder: Path, k: int, runs: int, result: Result) -> None:
        with spark_session(f"local[{thread_count()}]", verbose=False) as spark:
            spark.sparkContext.setCheckpointDir(str(folder / "checkpoints"))
            frame = read_vectors(spark, folder / "train.parquet").repartition(thread_count())
            frame.cache().count()
            for _ in repeats(result, runs):
                with timed(result.seconds):
                    model = estimator(k=k, seed=0, **params).fit(frame)
                if params.get("optimizer") != "em" and result.transforms:
                    with timed(result.transform_seconds):
                        model.transform(frame).write.format("noop").mode("overwrite").save()
            result.stages = [(result.seconds[-1], model.topicsMatrix().toArray().T)]
            if estimator is LDA:
                result.note = (
                    spark._jvm.dev.ludovic.netlib.blas.BLAS.getInstance().getClass().getName()
                )
            else:
                result.note = str(model.topicModel.summary["seconds"])

    return run


CONTESTANTS = {
    "fit_topics": run_fit_topics,
    "AnchorLDA": on_spark(AnchorLDA),
    "tomotopy": run_tomotopy,
    "mllib-online": on_spark(LDA),
    "mllib-em": on_spark(LDA, optimizer="em", maxIter=50),
}


def contest(name: str, folder: Path, k: int, runs: int, transforms: bool) -> Result:
    warnings.simplefilter("ignore")
    result = Result(transforms=transforms)
    with PeakMemory() as memory:
        CONTESTANTS[name](folder, k, runs, result)
    result.memory = memory.peaks["tree"]
    return result


def prepare(corpus: str, folder: Path) -> sp.csr_matrix:
    """Write the training counts, and return the held-out ones."""
    texts = pq.read_table(corpus, columns=["text"])["text"]
    counts = count_texts(texts)[1]
    counts = counts[np.diff(counts.indptr) > 1]
    held = np.random.default_rng(0).random(counts.shape[0]) < min(0.2, 8000 / counts.shape[0])
    seen = np.unique(counts[~held].indices)
    train = counts[~held][:, seen].sorted_indices()
    sp.save_npz(folder / "train.npz", train, compressed=False)
    write_vectors(train, folder / "train.parquet")
    print(f"{train.shape[0]:,} documents, {train.shape[1]:,} words, {train.sum():,.0f} tokens")
    return counts[held][:, seen]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", help="Parquet with a `text` column")
    parser.add_argument("-k", type=int, required=True)
    parser.add_argument("--against", nargs="+", choices=CONTESTANTS, default=list(OURS))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--fit-only", action="store_true", help="do not time `transform`")
    parser.add_argument("--json", type=Path, help="file for the figures, which plots.py draws")
    arguments = parser.parse_args()

    results: dict[str, Result] = {}
    perplexities: dict[str, float] = {}
    figures: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        held = prepare(arguments.corpus, folder)

        lengths = count_tokens(held)
        ordinary = held[lengths <= np.quantile(lengths, 0.99)]

        def score(topics: np.ndarray, documents: sp.csr_matrix = held) -> Any:
            return TopicModel.from_topics(topics).evaluate(documents)

        ours = [OURS.get(name, name) for name in arguments.against]
        for name in dict.fromkeys(ours + arguments.against):
            os.environ["NUMBA_CACHE_DIR"] = str(folder / name)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                given = arguments.k, arguments.runs, not arguments.fit_only
                result = pool.submit(contest, name, folder, *given).result()
            results[name], scores = result, score(result.stages[-1][1])
            perplexities[name] = scores.perplexity
            print(
                f"{name:<13} perplexity {scores.perplexity:,.0f}, and without the longest 1% "
                f"{score(result.stages[-1][1], ordinary).perplexity:,.0f}  npmi {scores.npmi:.3f}  "
                f"diversity {scores.diversity:.2f}  peak {result.memory:.1f} GB  {result.note}"
            )
            for work, measured in (("fit", "seconds"), ("transform", "transform_seconds")):
                if times := getattr(result, measured):
                    line = f"  {work:<10} {statistics.median(times):7.1f} s of {np.round(times, 1)}"
                    if name in OURS:
                        own = statistics.median(getattr(results[OURS[name]], measured))
                        line += f", {statistics.median(times) / own:.1f}x {OURS[name]}"
                    print(line, flush=True)
            course = [(s, score(topics).perplexity) for s, topics in result.stages[:-1]]
            course.append((statistics.median(result.seconds), scores.perplexity))
            figures[name] = {"seconds": result.seconds, "course": course}
            if arguments.json:
                arguments.json.write_text(json.dumps(figures))
            if name in OURS:
                reached = next((s for s, p in course if p <= perplexities[OURS[name]]), None)
                print("  reaches our perplexity:", f"by {reached:.0f} s" if reached else "no")


if __name__ == "__main__":
    main()
