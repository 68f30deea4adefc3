"""Mixtures for a Python caller's documents, and how alike documents are by them."""

from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.documents import (
    Documents,
    DocumentsLike,
    as_column,
    as_documents,
    is_matrix,
)
from spark_anchor.errors import InputError
from spark_anchor.infer.counter import warn_if_mostly_unknown
from spark_anchor.infer.predictor import Predictor, sum_tokens
from spark_anchor.settings.base import checked, whole
from spark_anchor.settings.inference import InferenceSettings

if TYPE_CHECKING:
    import pandas as pd

_FEW_DOCUMENTS = 64  # Starting threads would take longer than to solve so many.


def infer_columns(
    predictor: Predictor, documents: DocumentsLike, settings: InferenceSettings
) -> pa.Table:
    """Return the columns of inference, and warn if the model knows few of the words."""
    if not isinstance(documents, Documents):
        documents = as_column(documents)
    if isinstance(documents, pa.Array) and 0 < len(documents) <= _FEW_DOCUMENTS:
        table = predictor.prepare(settings)(documents)
    else:
        given = as_documents(documents)
        table = predictor.add_mixtures(given, settings).collect()
        table = table.drop_columns(given.rows.schema.names)
    warn_if_mostly_unknown(*sum_tokens(table))
    return table


def measure_distances(mixture: np.ndarray, mixtures: pa.Array) -> pa.Table:
    """Return Hellinger's `distance`: 0 for the same mixture, and 1 for no topic in common."""
    lists = mixtures.flatten()[-1] if pa.types.is_struct(mixtures.type) else mixtures
    if lists.null_count or (pc.list_value_length(lists).to_numpy() != len(mixture)).any():
        raise InputError(
            f"The column of mixtures does not hold {len(mixture)} shares in every row, so this "
            "model did not make it. Drop it, and the mixtures are inferred again."
        )
    roots = np.sqrt(lists.flatten().to_numpy().reshape(-1, len(mixture)))
    return pa.table({"distance": np.linalg.norm(roots - np.sqrt(mixture), axis=1) / np.sqrt(2)})


def find_similar(
    predictor: Predictor,
    documents: DocumentsLike | pa.Table,
    query: object,
    top: int,
    settings: InferenceSettings,
) -> "pd.DataFrame":
    """Do the work of `TopicModel.similar_documents`."""
    import pandas as pd

    top = checked("top", whole(1), top)
    given = None
    if isinstance(documents, pa.Table) and "topicDistribution" in documents.column_names:
        inferred = documents
    else:
        given = as_documents(documents)
        inferred = infer_columns(predictor, given, settings)
    if isinstance(query, Integral):
        asked = inferred.slice(checked("query", whole(0, len(inferred) - 1), query), 1)
    else:
        asked = infer_columns(predictor, _as_one_document(query), settings)
    if len(asked) != 1 or not asked["knownTokens"][0].as_py():
        raise InputError(
            "The query must be one document with a word that the model knows. Give a text, a "
            "token list, a row of counts, or the position of one of the documents."
        )
    mixture = np.array(asked["topicDistribution"][0].as_py())
    distances = measure_distances(mixture, inferred["topicDistribution"].combine_chunks())[
        "distance"
    ]
    rows = np.argsort(distances.to_numpy(), kind="stable")
    rows = rows[inferred["knownTokens"].to_numpy()[rows] > 0][:top]  # Others have only the prior.
    columns = {"row": rows, "distance": distances.take(rows)}
    columns |= {name: inferred[name].take(rows) for name in ("topTopic", "topicId")}
    if given and given.kind != "counts":
        columns["text"] = given.rows.collect()[given.column].take(rows)
    index = documents.index[rows] if isinstance(documents, pd.Series) else rows
    return pa.table(columns).to_pandas().set_index(index)


def _as_one_document(query: object) -> DocumentsLike:
    if isinstance(query, np.ndarray) and query.dtype.kind in "iuf":
        return np.atleast_2d(query)
    return query if is_matrix(query) else [query]
