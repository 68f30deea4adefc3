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
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from spark_anchor.corpus.counting import (
    Lexicon,
    countable,
    filters_columns,
    given_words,
    kept_columns,
    only_columns,
    require_words,
    settled,
    without_stop_words,
)
from spark_anchor.corpus.documents import checked_vocabulary
from spark_anchor.corpus.hashing import word_keys
from spark_anchor.settings.fitting import SketchSettings
from spark_anchor.settings.words import WordSettings
from spark_anchor.spark.batches import (
    PACKED_SCHEMA,
    Batches,
    pack,
    table_from_bytes,
    table_to_bytes,
    vectors_to_counts,
)
from spark_anchor.spark.columns import document_column
from spark_anchor.spark.context import CACHED, broadcast, task_slots, use_every_core
from spark_anchor.spark.corpus import SparkCorpus
from spark_anchor.spark.executors import check_executors
from spark_anchor.spark.files import session_files
from spark_anchor.spark.frequencies import PartialSums, SummedFrequencies
from spark_anchor.spark.memory import check_memory
from spark_anchor.spark.reduce import Arrays, sum_arrays
from spark_anchor.text.bags import Bags, slices
from spark_anchor.text.languages import EVIDENCE_WORDS
from spark_anchor.text.stop_words import TokenizerChoice
from spark_anchor.text.tokenizer import Tokenizer
from spark_anchor.text.vocabulary import (
    DEFAULT_SIZE,
    choose_words,
    frequency_limits,
    most_frequent,
    within,
)

# A DataFrame, and how to read each of its partitions as counts over the vocabulary.
Source = tuple[DataFrame, Callable[[Batches], Iterator[sp.csr_matrix]]]

# A row holds either some bags, or one bucket of a task's frequencies.
_ROW = pa.schema(
    {"bags": pa.binary(), "bucket": pa.int32(), "documents": pa.int64(), "frequencies": pa.binary()}
)
_MOST_BUCKETS = 64


def count_documents(
    frame: DataFrame,
    column: str,
    vocabulary: Iterable[str] | None,
    settings: WordSettings,
    *,
    seed: int,
    drop_duplicates: bool,
    tokenizer: Tokenizer | None = None,
) -> tuple[Lexicon, SparkCorpus]:
    spark = frame.sparkSession
    selected, kind = document_column(frame, column)
    check_executors(spark)
    documents = frame.select(selected.alias("document"))
    choice = TokenizerChoice(
        settings, kind == "text", lambda path: session_files(spark).read(path), tokenizer
    )
    with ExitStack() as release:
        read = _from_vectors if kind == "counts" else _from_text
        lexicon, (source, counts_of) = read(documents, choice, vocabulary, settings, release)
        words = lexicon.words
        if isinstance(settings, SketchSettings):
            check_memory(spark, settings, len(words))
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
        tokenizer = settled(choice, frequencies.top)
        if tokenizer.own_rules != choice.first.own_rules and documents.dtypes[0][1] == "string":
            release.close()
            bags, frequencies = _counted(spread, tokenizer, release)
    if vocabulary is None:
        words = _choose_vocabulary(frequencies, tokenizer, settings)
    else:
        words = pa.array(given_words(vocabulary), pa.large_string())
    shared = broadcast(documents.sparkSession, countable(words, tokenizer))

    def counts_of(batches: Batches) -> Iterator[sp.csr_matrix]:
        for batch in batches:
            for cell in batch["bags"]:
                yield _load_bags(cell).counts_in(shared.value)

    return Lexicon(tokenizer, words.to_pylist()), (bags, counts_of)


def _counted(
    documents: DataFrame, tokenizer: Tokenizer, release: ExitStack
) -> tuple[DataFrame, SummedFrequencies]:
    """Cache the bags, and each word's document frequency."""
    buckets = min(task_slots(documents.sparkSession), _MOST_BUCKETS)

    def tokenise(batches: Batches) -> Iterator[pa.RecordBatch]:
        sums, rows = PartialSums(buckets), 0

        def cells(partial: Iterable[tuple[int, bytes]]) -> Iterator[pa.RecordBatch]:
            nonlocal rows
            for bucket, cell in partial:
                yield _row(bucket=bucket, documents=rows, frequencies=cell)
                rows = 0

        for batch in batches:
            for piece in slices(batch["document"]):
                bags = tokenizer(piece)
                rows += len(piece)
                yield _row(bags=_store_bags(bags))
                yield from cells(sums.add(bags.document_frequencies()))
        yield from cells(sums.flush())

    cached = documents.mapInArrow(tokenise, from_arrow_schema(_ROW))
    release.callback(cached.persist(CACHED).unpersist)
    partial = cached.where(F.col("bucket").isNotNull()).drop("bags")
    frequencies = SummedFrequencies(partial, buckets, EVIDENCE_WORDS)
    release.callback(frequencies.release)
    return cached.where(F.col("bucket").isNull()).select("bags"), frequencies


def _choose_vocabulary(
    frequencies: SummedFrequencies, tokenizer: Tokenizer, settings: WordSettings
) -> pa.Array:
    def histogram(table: pa.Table) -> pa.Table:
        levels, words = np.unique(without_stop_words(table, tokenizer)["df"], return_counts=True)
        return pa.table({"df": levels, "words": words})

    require_words(frequencies.documents, len(frequencies.top))
    tallies = frequencies.each(histogram)
    require_words(frequencies.documents, len(tallies))
    levels, level_of = np.unique(tallies["df"], return_inverse=True)
    words = np.bincount(level_of, tallies["words"].to_numpy()).astype(np.int64)
    limits = frequency_limits(levels, words, frequencies.documents, settings)

    def best(table: pa.Table) -> pa.Table:
        return most_frequent(without_stop_words(within(table, limits), tokenizer), size)

    size = settings.vocab_size or DEFAULT_SIZE
    return choose_words(frequencies.each(best), limits, size)


def _row(**cells: object) -> pa.RecordBatch:
    return pa.RecordBatch.from_pylist([cells], _ROW)


def _store_bags(bags: Bags) -> bytes:
    counts = bags.counts
    small = counts.data.astype(np.min_scalar_type(int(counts.data.max(initial=0))))
    arrays = {
        "words": bags.words,
        "indptr": counts.indptr,
        "indices": counts.indices,
        "data": small,
    }
    one_row = {name: pa.ListArray.from_arrays([0, len(a)], a) for name, a in arrays.items()}
    return table_to_bytes(pa.table(one_row))


def _load_bags(cell: pa.Scalar) -> Bags:
    words, *arrays = (column[0].values for column in table_from_bytes(cell.as_buffer()).columns)
    indptr, indices, data = (array.to_numpy() for array in arrays)
    shape = len(indptr) - 1, len(words)
    return Bags(words, sp.csr_matrix((data.astype(np.float32), indices, indptr), shape=shape))
