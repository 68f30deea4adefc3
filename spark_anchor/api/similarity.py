"""How alike documents are, by their mixtures."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.corpus.documents import as_documents
from spark_anchor.errors import InputError
from spark_anchor.settings.base import checked, whole

if TYPE_CHECKING:
    import pandas as pd

    from spark_anchor.model.topic_model import TopicModel


def distances(mixture: np.ndarray, mixtures: pa.Array) -> pa.Table:
    """Hellinger's: 0 for the same mixture, and 1 for one with no topic in common."""
    lists = mixtures.flatten()[-1] if pa.types.is_struct(mixtures.type) else mixtures
    if lists.null_count or (pc.list_value_length(lists).to_numpy() != len(mixture)).any():
        raise InputError(
            f"The column of mixtures does not hold {len(mixture)} shares in every row, so this "
            "model did not make it. Drop it, and the mixtures are inferred again."
        )
    roots = np.sqrt(lists.flatten().to_numpy().reshape(-1, len(mixture)))
    return pa.table({"distance": np.linalg.norm(roots - np.sqrt(mixture), axis=1) / np.sqrt(2)})


def nearest(
    model: "TopicModel", documents: Any, query: Any, top: int, options: dict[str, Any]
) -> "pd.DataFrame":
    import pandas as pd

    top = checked("top", whole(1), top)
    if isinstance(documents, pa.Table) and "topicDistribution" in documents.column_names:
        inferred, given = documents, None
    else:
        given = as_documents(documents)
        inferred = model.infer(given, **options)
    if isinstance(query, Integral):
        asked = inferred.slice(checked("query", whole(0, len(inferred) - 1), query), 1)
    else:
        is_counts = isinstance(query, np.ndarray) and query.dtype.kind in "iuf"
        one = query if sp.issparse(query) else np.atleast_2d(query) if is_counts else [query]
        asked = model.infer(one, **options)
    if len(asked) != 1 or not asked["knownTokens"][0].as_py():
        raise InputError(
            "The query must be one document with a word that the model knows. Give a text, a "
            "token list, a row of counts, or the position of one of the documents."
        )
    mixture = np.array(asked["topicDistribution"][0].as_py())
    found = distances(mixture, inferred["topicDistribution"].combine_chunks())["distance"]
    rows = np.argsort(found.to_numpy(), kind="stable")
    rows = rows[inferred["knownTokens"].to_numpy()[rows] > 0][:top]  # others have only the prior
    columns = {"row": rows, "distance": found.take(rows)}
    columns |= {name: inferred[name].take(rows) for name in ("topTopic", "topicId")}
    if given and given.kind != "counts":
        columns["text"] = given.rows.collect()[given.column].take(rows)
    index = documents.index[rows] if isinstance(documents, pd.Series) else rows
    return pa.table(columns).to_pandas().set_index(index)
