"""The columns that inference adds to each document, as Arrow arrays."""

import numpy as np
import pyarrow as pa

from spark_anchor.infer.answer import Answer


def answer_columns(
    answer: Answer,
    known: np.ndarray,
    unknown: np.ndarray,
    words: pa.Array,
    topic_ids: np.ndarray,
) -> pa.Table:
    """`known` and `unknown` count each document's tokens; `words` is the model's vocabulary.

    Spark's schema is taken from the result for an empty batch, so types must not depend on data.
    """
    top = answer.mixtures.argmax(axis=1)
    return pa.table(
        {
            "topicDistribution": rows_as_lists(answer.mixtures),
            "topTopic": pa.array(top, pa.int32(), mask=known == 0),
            "topicId": pa.array(topic_ids[top], pa.int32(), mask=known == 0),
            "knownTokens": pa.array(known, pa.int64()),
            "unknownTokens": pa.array(unknown, pa.int64()),
        }
    )


def rows_as_lists(matrix: np.ndarray) -> pa.ListArray:
    offsets = pa.array(np.arange(len(matrix) + 1) * matrix.shape[1], pa.int32())
    return pa.ListArray.from_arrays(offsets, matrix.ravel())
