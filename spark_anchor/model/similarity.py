"""How alike documents are, by their mixtures."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_anchor.errors import InputError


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
