"""Time raw text to cached counts, against MLlib's pipeline in the same session.

    python benchmarks/text_to_counts.py CORPUS [--text-col text] [--cores 2] [--runs 3]

Both sides read the same cached partitions, keep the same number of words, and end with counts in
the cache. Each is first run on a few documents, so that neither pays for starting up.
"""

import argparse
import statistics
import time

from pyspark import StorageLevel
from pyspark.ml.feature import CountVectorizer, RegexTokenizer, StopWordsRemover
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_anchor.cli.session import spark_session
from spark_anchor.corpus.counting import count_documents
from spark_anchor.corpus.documents import Documents
from spark_anchor.settings.fitting import SketchSettings
from spark_anchor.settings.inputs import InputSettings
from spark_anchor.spark.columns import named
from spark_anchor.spark.dataset import SparkDataset
from spark_anchor.spark.reading import read_documents

MIN_DF, VOCABULARY_SIZE = 5, 100_000
TARGET = 4.0


def ours(texts: DataFrame) -> int:
    settings = SketchSettings(min_df=MIN_DF, vocab_size=VOCABULARY_SIZE)
    with count_documents(Documents(SparkDataset(texts), "text"), settings) as (lexicon, _):
        return len(lexicon.reader.vocabulary)


def mllib(texts: DataFrame) -> int:
    tokenizer = RegexTokenizer(
        inputCol="text", outputCol="tokens", pattern=r"[^\p{L}\p{M}\p{Nd}]+", minTokenLength=2
    )
    remover = StopWordsRemover(inputCol="tokens", outputCol="words")
    words = remover.transform(tokenizer.transform(texts))
    vectorizer = CountVectorizer(
        inputCol="words", outputCol="counts", minDF=MIN_DF, vocabSize=VOCABULARY_SIZE
    )
    model = vectorizer.fit(words)
    counts = model.transform(words).select("counts").persist(StorageLevel.MEMORY_AND_DISK)
    counts.count()
    counts.unpersist()
    return len(model.vocabulary)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("--text-col")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()

    seconds = {ours: [], mllib: []}
    with spark_session(f"local[{arguments.cores}]", verbose=False) as spark:
        settings = InputSettings(text_col=arguments.text_col)
        documents = read_documents(spark, [arguments.corpus], settings)
        texts = documents.frame.select(F.coalesce(named(documents.column), F.lit("")).alias("text"))
        texts = texts.repartition(arguments.cores).persist()
        print(f"{texts.count():,} documents, {arguments.cores} cores")
        for run in seconds:
            run(texts.limit(300))
        for run in list(seconds) * arguments.runs:
            start = time.perf_counter()
            words = run(texts)
            seconds[run].append(time.perf_counter() - start)
            print(f"{run.__name__:6} {seconds[run][-1]:6.1f} s  {words:,} words")
    ratio = statistics.median(seconds[mllib]) / statistics.median(seconds[ours])
    print(f"ratio  {ratio:6.1f}    (target {TARGET})")
    return int(ratio < TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
