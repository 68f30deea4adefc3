"""The columns that inference adds to each document, as Arrow arrays."""

import numpy as np
import pyarrow as pa

from spark_anchor.infer.answer import Answer, WordTopics


def answer_columns(
    answer: Answer,
    known: np.ndarray,
    unknown: np.ndarray,
    words: pa.Array,
    topic_ids: np.ndarray,
    top_shares: int | None = None,
) -> pa.Table:
    """`known` and `unknown` count each document's tokens; `words` is the model's vocabulary.

    Spark's schema is taken from the result for an empty batch, so types must not depend on data.
    """
    top = answer.mixtures.argmax(axis=1)
    columns = {
        **_share_columns(answer.mixtures, top_shares),
        "topTopic": wrap_numbers(top.astype(np.int32), known > 0),
        "topicId": wrap_numbers(topic_ids[top].astype(np.int32), known > 0),
        "knownTokens": wrap_numbers(known.astype(np.int64)),
        "unknownTokens": wrap_numbers(unknown.astype(np.int64)),
    }
    if answer.objective is not None:
        columns["objective"] = _nullable(answer.objective)
        columns["optimal"] = pa.array(answer.optimal, pa.bool_())
    if answer.word_topics is not None:
        columns["wordTopics"] = _word_topic_lists(answer.word_topics, words)
    if answer.draws is not None:
        documents, samples, k = answer.draws.shape
        draws = rows_as_lists(answer.draws.reshape(documents * samples, k))
        columns["topicSamples"] = _lists(np.arange(documents + 1) * samples, draws)
    if answer.r_hat is not None:
        columns["rHat"] = _nullable(answer.r_hat)
    return pa.table(columns)


def _share_columns(mixtures: np.ndarray, top: int | None) -> dict[str, pa.Array]:
    if top is None:
        return {"topicDistribution": rows_as_lists(mixtures)}
    top = min(top, mixtures.shape[1])
    topics = np.sort(np.argpartition(mixtures, -top)[:, -top:])
    order = np.argsort(-np.take_along_axis(mixtures, topics, 1), kind="stable")
    topics = np.take_along_axis(topics, order, 1).astype(np.int32)
    shares = np.take_along_axis(mixtures, topics, 1)
    return {"topTopics": rows_as_lists(topics), "topShares": rows_as_lists(shares)}


def wrap_numbers(numbers: np.ndarray, is_valid: np.ndarray | None = None) -> pa.Array:
    """Return a vector as an Arrow array. For one document, `pa.array` takes ten times as long."""
    validity = None
    if is_valid is not None and not is_valid.all():
        validity = pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def rows_as_lists(matrix: np.ndarray) -> pa.ListArray:
    return _lists(np.arange(len(matrix) + 1) * matrix.shape[1], wrap_numbers(matrix.ravel()))


def lists_as_rows(column: pa.ChunkedArray) -> np.ndarray:
    return column.combine_chunks().flatten().to_numpy().reshape(len(column), -1)


def _word_topic_lists(triples: WordTopics, words: pa.Array) -> pa.ListArray:
    fields = {
        "word": words.take(pa.array(triples.words, pa.int32())).cast(pa.string()),
        "topic": pa.array(triples.topics, pa.int32()),
        "count": pa.array(triples.counts, pa.int64()),
    }
    return _lists(triples.offsets, pa.StructArray.from_arrays(fields.values(), list(fields)))


def _lists(offsets: np.ndarray, items: pa.Array) -> pa.ListArray:
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), items)


def _nullable(values: np.ndarray) -> pa.Array:
    return pa.array(values, pa.float64(), mask=np.isnan(values))
