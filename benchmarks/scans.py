"""A fit, labels and mixtures on Spark, in scans, beside another checkout in the same run.

python benchmarks/scans.py CORPUS.parquet [-k 100] [--release CHECKOUT] [--warm] [--mllib]
python benchmarks/scans.py CORPUS.parquet --without-spark [--release CHECKOUT] [--fasttext]

A scan is the best of five runs of a `mapInArrow` that only counts the rows of the text column. No
Python job can cost less. The text is in eight Snappy Parquet files, and Spark is `local[2]`. Each
checkout has a process of its own, which starts with no compiled kernels unless --warm is given.
"""

import argparse
import json
import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

FILES = 8


def time_wall(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def time_cpu(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def time_scan(frame) -> float:
    def count_rows(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield pa.record_batch([[sum(map(len, batches))]], ["rows"])

    return time_wall(frame.select("text").mapInArrow(count_rows, "rows long").collect)


def measure_peak(root: psutil.Popen) -> float:
    """Wait for a process, and return the most gigabytes that it and its children held."""
    peak = 0
    while root.poll() is None:
        try:
            tree = [root, *root.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in tree))
        except psutil.Error:
            continue
        time.sleep(0.5)
    return peak / 1e9


def measure_on_spark(folder: str, arguments: argparse.Namespace) -> dict[str, float]:
    from pyspark.sql import SparkSession

    from spark_anchor import AnchorLDA

    def finish(rows) -> None:
        rows.drop("text").write.format("noop").mode("overwrite").save()

    settings = {"spark.driver.memory": "8g", "spark.ui.showConsoleProgress": "false"}
    settings |= {"spark.driver.bindAddress": "127.0.0.1", "spark.driver.host": "127.0.0.1"}
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    frame = spark.read.parquet(folder)
    scan = min(time_scan(frame) for _ in range(5))

    estimator = AnchorLDA(k=arguments.k, inputCol="text")
    first = time_wall(lambda: estimator.fit(frame))
    driver = time.process_time()
    start = time.perf_counter()
    model = estimator.fit(frame)
    seconds = {"a warm fit": time.perf_counter() - start}
    seconds["the driver's CPU time in it"] = time.process_time() - driver
    seconds["what a first fit adds"] = first - seconds["a warm fit"]
    for name, apply in (("label", model.label), ("transform", model.transform)):
        seconds[name] = min(time_wall(lambda apply=apply: finish(apply(frame))) for _ in range(3))
    if arguments.mllib:
        seconds["MLlib's fit"] = time_wall(lambda: fit_with_mllib(frame, arguments.k))
    print("Stages of the warm fit:", model.topicModel.summary["seconds"], file=sys.stderr)
    return {"seconds in a scan": scan} | {name: own / scan for name, own in seconds.items()}


def fit_with_mllib(frame, k: int) -> None:
    from pyspark.ml import Pipeline
    from pyspark.ml.clustering import LDA
    from pyspark.ml.feature import CountVectorizer, RegexTokenizer, StopWordsRemover

    stages = [
        RegexTokenizer(inputCol="text", outputCol="words", pattern=r"\W+", minTokenLength=2),
        StopWordsRemover(inputCol="words", outputCol="terms"),
        CountVectorizer(inputCol="terms", outputCol="features", minDF=5, maxDF=0.4),
    ]
    counts = Pipeline(stages=stages).fit(frame).transform(frame).select("features").cache()
    LDA(k=k, seed=0).fit(counts)


def measure_without_spark(folder: str, arguments: argparse.Namespace) -> dict[str, float]:
    """Return CPU seconds. Each run of `label` has a model that has just been loaded."""
    from spark_anchor import TopicModel, fit_topics

    texts = pq.read_table(folder)["text"]
    with tempfile.TemporaryDirectory() as path:
        fit_topics(texts[:: 1 + texts.nbytes // 30_000_000], k=arguments.k).save(path)
        models = [TopicModel.load(path) for _ in range(4)]
    labels = models.pop().label(texts, min_confidence=0)["topTopic"].fillna(0)
    seconds = {"label": min(time_cpu(lambda own=own: own.label(texts)) for own in models)}
    if arguments.fasttext:
        seconds["fastText's predict"] = time_fasttext(texts.fill_null("").to_pylist(), labels)
    return seconds


def time_fasttext(texts: list[str], labels: pd.Series) -> float:
    import fasttext

    lines = [" ".join(text.split()) for text in texts]
    with tempfile.NamedTemporaryFile("w") as file:
        step = 1 + sum(map(len, lines)) // 30_000_000
        examples = zip(labels[::step], lines[::step], strict=True)
        file.writelines(f"__label__{label} {line}\n" for label, line in examples)
        file.flush()
        model = fasttext.train_supervised(file.name, epoch=1, minCount=5, thread=2, verbose=0)
    return time_cpu(lambda: model.predict(lines))


def run_checkout(checkout: Path, folder: str, is_warm: bool, has_peers: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
        environment["PYSPARK_PYTHON"] = sys.executable
        if not is_warm:
            environment["NUMBA_CACHE_DIR"] = scratch
        own = [each for each in sys.argv[1:] if has_peers or each not in ("--mllib", "--fasttext")]
        result = Path(scratch, "result.json")
        command = [sys.executable, os.path.abspath(__file__), *own, "--child", folder, str(result)]
        peak = measure_peak(psutil.Popen(command, env=environment, cwd=scratch))
        return json.loads(result.read_text()) | {"peak memory, GB": peak}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("-k", type=int, default=100)
    parser.add_argument("--release", type=Path)
    for switch in ("--warm", "--mllib", "--without-spark", "--fasttext"):
        parser.add_argument(switch, action="store_true")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.child:
        folder, result = arguments.child
        measure = measure_without_spark if arguments.without_spark else measure_on_spark
        Path(result).write_text(json.dumps(measure(folder, arguments)))
        return

    table = pq.read_table(arguments.corpus, columns=["text"])
    checkouts = {"this": Path(__file__).parents[1], "release": arguments.release}
    is_warm = arguments.warm or arguments.without_spark
    with tempfile.TemporaryDirectory() as folder:
        for part in range(FILES):
            rows = table.take(list(range(part, len(table), FILES)))
            pq.write_table(rows, f"{folder}/{part}.parquet", compression="snappy")
        found = {
            name: run_checkout(checkout, folder, is_warm, has_peers=name == "this")
            for name, checkout in checkouts.items()
            if checkout
        }
    print(pd.DataFrame(found).round(2).to_string())


if __name__ == "__main__":
    main()
