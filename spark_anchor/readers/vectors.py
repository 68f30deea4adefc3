"""Bags of words as count Vectors, and the words that name their indices."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructField, StructType

from spark_anchor.corpus.vectors import counts_to_vectors, vectors_to_counts
from spark_anchor.errors import InputError
from spark_anchor.readers.parts import DOCUMENT
from spark_anchor.readers.pieces import Plan
from spark_anchor.readers.survey import NUMBER, SOURCE, Survey
from spark_anchor.runtime.progress import log
from spark_anchor.spark.columns import named
from spark_anchor.spark.context import broadcast

BAG_SCHEMA = pa.schema(
    {
        "label": pa.string(),
        "row": pa.int64(),
        "indices": pa.list_(pa.int64()),
        "counts": pa.list_(pa.float64()),
    }
)
_MOST_UNNAMED_WORDS = 1 << 24
_SPARE_WORDS = 0.001  # published vocabularies may end in a stray line


def as_vectors(
    frame: DataFrame, plan: Plan, survey: Survey, facts: dict[str, pa.Array]
) -> tuple[DataFrame, int]:
    """Turn parsed indices and counts into a row for each document, and give the Vectors' size."""
    source = plan.sources[0]
    if source.shape:
        frame, width = _matrix_rows(frame, plan, survey, facts)
        first = 1
    else:
        first = int(source.format == "libsvm" and 0 not in survey.indices)
        needed = max(survey.indices, default=0) + 1 - first
        width = needed if plan.words is None else plan.words
        if source.format == "libsvm":
            log.info(f"  Words are numbered from {first}")
        if needed > width:
            raise _wrong_vocabulary(source.name, needed, width)
    if width > _MOST_UNNAMED_WORDS and plan.words is None:
        raise InputError(
            f"{source.name} numbers its words up to {width:,}, over the limit of "
            f"{_MOST_UNNAMED_WORDS:,}. Number them without gaps, and give --vocabulary."
        )
    others = [field for field in frame.schema if field.name not in ("row", "indices", "counts")]
    names = [field.name for field in others]

    def vectors(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            arrays = [batch[name] for name in names]
            counts = _as_matrix(batch["indices"], batch["counts"], first, width)
            yield pa.RecordBatch.from_arrays([*arrays, _sql_form(counts)], [*names, DOCUMENT])

    return frame.mapInArrow(
        vectors, StructType([*others, StructField(DOCUMENT, VectorUDT())])
    ), width


def as_tokens(spark: SparkSession, vectors: Column, words: list[str]) -> Column:
    """Spell out Vectors in their SQL form, so that another vocabulary can count them by name."""
    shared = broadcast(spark, np.array(words, object))

    def tokens(sizes: pd.Series, indices: pd.Series, counts: pd.Series) -> pd.Series:
        names = shared.value
        lists: list[np.ndarray] = []
        for size, where, values in zip(sizes, indices, counts, strict=True):
            values = np.zeros(0) if values is None else values
            if len(values) and (len(values) if where is None else size) > len(names):
                raise _wrong_vocabulary(
                    "A Vector", len(values) if where is None else size, len(names)
                )
            where = np.arange(len(values)) if where is None else where
            row = sp.csr_matrix((values, where, [0, len(values)]), shape=(1, len(names)))
            row = vectors_to_counts(counts_to_vectors(row), len(names), len(lists), " of a batch")
            lists.append(np.repeat(names[row.indices], row.data.astype(np.int64)))
        return pd.Series(lists, dtype=object)

    spell = F.pandas_udf(tokens, "array<string>")  # type: ignore[call-overload]
    return spell(vectors["size"], vectors["indices"], vectors["values"])


def _matrix_rows(
    frame: DataFrame, plan: Plan, survey: Survey, facts: dict[str, pa.Array]
) -> tuple[DataFrame, int]:
    """Gather each document's entries. One with none is a row all the same."""
    shapes = [source.shape for source in plan.sources if source.shape]
    # R's tm writes a row for each word.
    is_turned = plan.sources[0].format == "mm" and plan.words == shapes[0][0] != shapes[0][1]
    if is_turned:
        log.info("  Rows are words and columns are documents, by the size of the vocabulary")
        pairs = frame.select(SOURCE, "row", F.inline(F.arrays_zip("indices", "counts")))
        frame = pairs.select(
            SOURCE,
            F.col("indices").alias("row"),
            F.array("row").alias("indices"),
            F.array("counts").alias("counts"),
        )
        shapes = [(columns, rows, entries) for rows, columns, entries in shapes]
    width = max(shape[1] for shape in shapes)
    everyone = []
    for at, (source, (documents, words, entries)) in enumerate(
        zip(plan.sources, shapes, strict=True)
    ):
        if survey.entries[at] != entries:
            raise InputError(
                f"{source.name} has {survey.entries[at]:,} entries, but its header says "
                f"{entries:,}. If it was cut short, get a new copy; else mend the header."
            )
        if plan.words is not None and not 0 <= plan.words - words <= words * _SPARE_WORDS:
            raise _wrong_vocabulary(source.name, words, plan.words)
        known = [
            F.lit(v[at].as_py()).cast(str(v.type).replace("int64", "long")).alias(n)
            for n, v in facts.items()
        ]
        numbers = frame.sparkSession.range(1, documents + 1)
        everyone.append(
            numbers.select(F.lit(at).cast("long").alias(SOURCE), F.col("id").alias(NUMBER), *known)
        )
    while len(everyone) > 1:
        everyone.append(everyone.pop().union(everyone.pop()))
    gathered = frame.groupBy(SOURCE, F.col("row").alias(NUMBER)).agg(
        F.collect_list(F.struct("indices", "counts")).alias("runs")
    )
    rows = everyone[0].join(gathered, [SOURCE, NUMBER], "left")
    lists = [F.flatten(f"runs.{name}").alias(name) for name in ("indices", "counts")]
    return rows.select(SOURCE, NUMBER, *map(named, facts), *lists), width


def _as_matrix(indices: pa.Array, counts: pa.Array, first: int, width: int) -> sp.csr_matrix:
    indptr = np.r_[0, np.cumsum(pc.list_value_length(indices).fill_null(0).to_numpy())]
    columns = pc.list_flatten(indices).to_numpy() - first
    arrays = pc.list_flatten(counts).to_numpy().copy(), columns, indptr
    matrix = sp.csr_matrix(arrays, shape=(len(indices), width))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _sql_form(counts: sp.csr_matrix) -> pa.StructArray:
    rows, width = counts.shape
    offsets = pa.array(counts.indptr, pa.int32())
    fields = {
        "type": pa.array(np.zeros(rows, np.int8)),
        "size": pa.array(np.full(rows, width, np.int32)),
        "indices": pa.ListArray.from_arrays(offsets, pa.array(counts.indices, pa.int32())),
        "values": pa.ListArray.from_arrays(offsets, pa.array(counts.data, pa.float64())),
    }
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))


def _wrong_vocabulary(name: str, needed: int, words: int) -> InputError:
    return InputError(
        f"{name} has {needed:,} words, but the vocabulary has {words:,}. Give --vocabulary the "
        "file that belongs to it."
    )
