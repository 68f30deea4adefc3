"""Mixtures for a Python caller's documents, and the search for those that are like a query."""

from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.corpus.documents import Documents, DocumentsLike, as_column, as_documents
from spark_anchor.errors import InputError
from spark_anchor.infer.counter import warn_if_mostly_unknown
from spark_anchor.infer.features import FeatureReader
from spark_anchor.infer.predictor import Predictor, sum_tokens
from spark_anchor.infer.search import prepare_search, read_query, wrap_query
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
    if isinstance(documents, pa.Table) and "topicDistribution" in documents.column_names:
        found = _compare_mixtures(predictor, documents, query, top, settings)
    else:
        found = _search_documents(predictor, as_documents(documents), query, top, settings)
    rows = found["row"].to_numpy()
    index = documents.index[rows] if isinstance(documents, pd.Series) else rows
    return found.to_pandas().set_index(index)


def _search_documents(
    predictor: Predictor, documents: Documents, query: object, top: int, settings: InferenceSettings
) -> pa.Table:
    given = documents.rows.select([documents.column])
    column = given.collect()[0]
    if isinstance(query, Integral):
        position = checked("query", whole(0, len(column) - 1), query)
        row = column[position : position + 1].combine_chunks()
        asked = read_query(FeatureReader(predictor, settings, documents), row)
    else:
        asked = read_query(FeatureReader(predictor, settings), query)
    ranker = prepare_search(predictor, documents, asked, settings)
    measured = given.with_columns(ranker, documents.column, pa.schema({"__distance": pa.float64()}))
    distances = measured.collect()[1].to_numpy()
    rows = _choose_nearest(distances, top)
    nearest = column.take(rows)
    inferred = predictor.prepare(settings, documents)(nearest.combine_chunks())
    columns = {"row": rows, "distance": distances[rows]}
    columns |= {name: inferred[name] for name in ("topTopic", "topicId")}
    if documents.kind != "counts":
        columns["text"] = nearest
    return pa.table(columns)


def _compare_mixtures(
    predictor: Predictor, inferred: pa.Table, query: object, top: int, settings: InferenceSettings
) -> pa.Table:
    """Search what `infer` returned, which has no words left to compare."""
    if isinstance(query, Integral):
        asked = inferred.slice(checked("query", whole(0, len(inferred) - 1), query), 1)
    else:
        asked = infer_columns(predictor, wrap_query(query), settings)
    if len(asked) != 1 or not asked["knownTokens"][0].as_py():
        raise InputError(
            "The query must be one document with a word that the model knows. Give a text, a "
            "token list, a row of counts, or the position of one of the documents."
        )
    mixture = np.array(asked["topicDistribution"][0].as_py())
    measured = measure_distances(mixture, inferred["topicDistribution"].combine_chunks())
    is_known = inferred["knownTokens"].to_numpy() > 0  # The others have only the prior.
    distances = np.where(is_known, measured["distance"].to_numpy(), np.nan)
    rows = _choose_nearest(distances, top)
    topics = {name: inferred[name].take(rows) for name in ("topTopic", "topicId")}
    return pa.table({"row": rows, "distance": distances[rows], **topics})


def _choose_nearest(distances: np.ndarray, top: int) -> np.ndarray:
    rows = np.argsort(distances, kind="stable")[:top]
    return rows[~np.isnan(distances[rows])]
