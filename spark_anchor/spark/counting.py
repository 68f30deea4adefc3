"""From a column of documents to a tokeniser, a vocabulary and cached counts, on the executors.

Text is read and tokenised once. Each batch's bags, which name their own words, are cached until
the vocabulary is known, and are then renumbered. Only if the detected language has rules of its
own, such as a segmenter, is the text tokenised again.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark import StorageLevel, TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_anchor.learn.hashing import word_keys
from spark_anchor.model.counting import (
    Lexicon,
    countable,
    filters_columns,
    given_words,
    kept_columns,
    only_columns,
    require_words,
)
from spark_anchor.model.documents import checked_vocabulary
from spark_anchor.settings.words import WordSettings
from spark_anchor.spark.batches import (
    PACKED_SCHEMA,
    pack,
    table_from_bytes,
    table_to_bytes,
    vectors_to_counts,
)
from spark_anchor.spark.columns import document_column
from spark_anchor.spark.context import broadcast, task_slots, use_every_core
from spark_anchor.spark.corpus import SparkCorpus
from spark_anchor.spark.files import HadoopFiles
from spark_anchor.spark.reduce import Arrays, sum_arrays
from spark_anchor.text.bags import Bags, slices
from spark_anchor.text.languages import EVIDENCE_WORDS
from spark_anchor.text.stop_words import TokenizerChoice
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.vocabulary import choose_words, frequency_limits, summed_frequencies

Batches = Iterable[pa.RecordBatch]
# A DataFrame, and how to read each of its partitions as counts over the vocabulary.
Source = tuple[DataFrame, Callable[[Batches], Iterator[sp.csr_matrix]]]

_FREQUENCY_ROWS = 2_000_000  # a task passes its frequencies on when it holds so many


def count_documents(
    frame: DataFrame,
    column: str,
    vocabulary: Iterable[str] | None,
    settings: WordSettings,
    *,
    seed: int,
    drop_duplicates: bool,
) -> tuple[Lexicon, SparkCorpus]:
    spark = frame.sparkSession
    selected, kind = document_column(frame, column)
    documents = frame.select(selected.alias("document"))
    choice = TokenizerChoice(settings, kind == "text", lambda path: HadoopFiles(spark).read(path))
    with ExitStack() as release:
        read = _from_vectors if kind == "counts" else _from_text
        lexicon, (source, counts_of) = read(documents, choice, vocabulary, settings, release)
        words = lexicon.words
        keys = broadcast(spark, word_keys(words, seed))

        def packed(batches: Batches) -> Iterator[pa.RecordBatch]:
            return (pack(counts, keys.value) for counts in counts_of(batches))

        corpus = SparkCorpus(source.mapInArrow(packed, PACKED_SCHEMA), len(words), drop_duplicates)
    return lexicon, corpus


def partition_note() -> str:
    """Completes "row 7" in an error raised on an executor."""
    task = TaskContext.get()
    return f" of partition {task.partitionId()}" if task else ""


def _from_vectors(
    vectors: DataFrame,
    choice: TokenizerChoice,
    vocabulary: Iterable[str] | None,
    settings: WordSettings,
    release: ExitStack,
) -> tuple[Lexicon, Source]:
    size = F.coalesce("document.size", F.size("document.values"))
    first = vectors.where(F.col("document.values").isNotNull()).select(size).first()
    require_words(first is not None, first[0] if first else 0)
    words = checked_vocabulary(vocabulary, first[0])  # type: ignore[index]
    width = len(words)

    def counts_of(batches: Batches) -> Iterator[sp.csr_matrix]:
        row = 0
        for batch in batches:
            yield vectors_to_counts(batch["document"], width, row, partition_note())
            row += len(batch)

    if not filters_columns(settings):
        return Lexicon(choice.first, words), (vectors, counts_of)

    def tally(batches: Batches) -> Arrays:
        frequencies, rows = np.zeros(width), np.zeros(1)
        for counts in counts_of(batches):
            frequencies += np.bincount(counts.indices, minlength=width)
            rows += counts.shape[0]
        return [("frequencies", frequencies), ("rows", rows)]

    totals = {"frequencies": np.zeros(width), "rows": np.zeros(1)}
    slots = task_slots(vectors.sparkSession)
    sum_arrays(vectors.coalesce(slots), slots, tally, totals)
    frequencies, rows = totals["frequencies"].astype(np.int64), int(totals["rows"][0])
    tokenizer, kept = kept_columns(choice, words, frequencies, rows, settings)

    def kept_counts(batches: Batches) -> Iterator[sp.csr_matrix]:
        return (only_columns(counts, kept) for counts in counts_of(batches))

    return Lexicon(tokenizer, words), (vectors, kept_counts)


def _from_text(
    documents: DataFrame,
    choice: TokenizerChoice,
    vocabulary: Iterable[str] | None,
    settings: WordSettings,
    release: ExitStack,
) -> tuple[Lexicon, Source]:
    spread, tokenizer = use_every_core(documents), choice.first
    bags, frequencies = _counted(spread, tokenizer, release)
    if choice.detects:
        top = frequencies.orderBy(F.desc("df"), "word").take(EVIDENCE_WORDS)
        tokenizer = choice.settled({row.word: row.df for row in top})
        if tokenizer.own_rules != choice.first.own_rules and documents.dtypes[0][1] == "string":
            release.close()
            bags, frequencies = _counted(spread, tokenizer, release)
    if vocabulary is None:
        words = _choose_vocabulary(bags, frequencies, tokenizer, settings)
    else:
        words = pa.array(given_words(vocabulary), pa.large_string())
    shared = broadcast(documents.sparkSession, countable(words, tokenizer))

    def counts_of(batches: Batches) -> Iterator[sp.csr_matrix]:
        for batch in batches:
            for frequencies, counts in zip(batch["frequencies"], batch["counts"], strict=True):
                yield _load_bags(frequencies, counts).counts_in(shared.value)

    return Lexicon(tokenizer, words.to_pylist()), (bags, counts_of)


def _counted(
    documents: DataFrame, tokenizer: Tokenizer, release: ExitStack
) -> tuple[DataFrame, DataFrame]:
    """The bags, and each word's document frequency. Both are cached once they are used."""

    def tokenise(batches: Batches) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for piece in slices(batch["document"]):
                yield _store_bags(tokenizer(piece))

    def partial_sums(batches: Batches) -> Iterator[pa.RecordBatch]:
        tables: list[pa.Table] = []
        for batch in batches:
            for cell in batch["frequencies"]:
                if sum(map(len, tables)) > _FREQUENCY_ROWS:
                    yield from _for_spark(summed_frequencies(tables))
                    tables = []
                tables.append(table_from_bytes(cell.as_buffer()))
        if tables:
            yield from _for_spark(summed_frequencies(tables))

    bags = documents.mapInArrow(tokenise, "documents long, frequencies binary, counts binary")
    release.callback(bags.persist(StorageLevel.MEMORY_AND_DISK).unpersist)
    frequencies = (
        bags.select("frequencies")
        .mapInArrow(partial_sums, "word string, df long")
        .repartition(task_slots(bags.sparkSession), "word")
        .groupBy("word")
        .agg(F.sum("df").alias("df"))
    )
    release.callback(frequencies.persist(StorageLevel.MEMORY_AND_DISK).unpersist)
    return bags, frequencies


def _choose_vocabulary(
    bags: DataFrame, frequencies: DataFrame, tokenizer: Tokenizer, settings: WordSettings
) -> pa.Array:
    documents = bags.agg(F.sum("documents")).collect()[0][0] or 0
    # One literal, because py4j takes a round trip for each.
    stopped = F.split(F.lit("\n".join(tokenizer.stop_words)), "\n")
    stop_words = bags.sparkSession.range(1).select(F.explode(stopped).alias("word"))
    frequencies = frequencies.join(F.broadcast(stop_words), "word", "left_anti")
    histogram = np.array(frequencies.groupBy("df").count().collect(), np.int64).reshape(-1, 2)
    require_words(documents, len(histogram))
    limits = frequency_limits(histogram[:, 0], histogram[:, 1], documents, settings)

    def as_cells(batches: Batches) -> Iterator[pa.RecordBatch]:
        return (pa.record_batch([[table_to_bytes(batch)]], ["table"]) for batch in batches)

    cells = frequencies.where(F.col("df").between(*limits)).mapInArrow(as_cells, "table binary")
    within = pa.concat_tables(table_from_bytes(row.table) for row in cells.collect())
    return choose_words(within, limits, settings.vocab_size)


def _for_spark(frequencies: pa.Table) -> list[pa.RecordBatch]:
    return frequencies.cast(pa.schema({"word": pa.string(), "df": pa.int64()})).to_batches()


def _store_bags(bags: Bags) -> pa.RecordBatch:
    counts = bags.counts
    arrays = {"indptr": counts.indptr, "indices": counts.indices, "data": counts.data}
    one_row = {name: pa.ListArray.from_arrays([0, len(a)], a) for name, a in arrays.items()}
    return pa.RecordBatch.from_pydict(
        {
            "documents": [counts.shape[0]],
            "frequencies": [table_to_bytes(bags.document_frequencies())],
            "counts": [table_to_bytes(pa.table(one_row))],
        }
    )


def _load_bags(frequencies: pa.Scalar, counts: pa.Scalar) -> Bags:
    words = table_from_bytes(frequencies.as_buffer())["word"].combine_chunks()
    columns = table_from_bytes(counts.as_buffer()).columns
    indptr, indices, data = (column[0].values.to_numpy() for column in columns)
    return Bags(words, sp.csr_matrix((data, indices, indptr), shape=(len(indptr) - 1, len(words))))
