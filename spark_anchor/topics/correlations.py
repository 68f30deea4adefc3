"""Correlations between the topics' shares of a document, as tables of topics x topics."""

import numpy as np
import scipy.sparse as sp

from spark_anchor.topics.tables import (
    DenseTable,
    SparseTable,
    Table,
    keep_above,
    keep_largest,
    make_selection,
    repeat_by_row,
)
from spark_anchor.tuning import answers as tuning


def correlate(pairs: Table) -> Table:
    """Return the correlations, from sums of theta theta^T over documents in any unit."""
    moments = pairs.values / max(pairs.sum(), 1e-30)
    if isinstance(pairs, DenseTable):
        means = moments.sum(axis=1)
        return _normalize(DenseTable(moments - np.outer(means, means)))
    means = SparseTable(moments).sum_topics()
    covariances = sp.csr_matrix(moments, dtype=np.float64)
    covariances.data -= repeat_by_row(means, covariances) * means[covariances.indices]
    return _normalize(SparseTable(covariances))


def round_for_storing(correlations: Table) -> Table:
    """Round the correlations. A sparse table also keeps only each topic's few highest."""
    if isinstance(correlations, DenseTable):
        return DenseTable(correlations.values.round(4))
    most = np.full(correlations.k, tuning.RELATED_TOPICS + 1)
    kept = keep_largest(keep_above(correlations.values, 0), most).astype(np.float64)
    kept.data = kept.data.round(4).clip(max=1)
    return SparseTable(kept.maximum(kept.T).maximum(sp.identity(correlations.k)).tocsr())


def select_correlations(correlations: Table, sources: np.ndarray) -> Table:
    """Return those of new topics, each of which has the row of its source, or none for -1.

    Two topics of one source are not known to be correlated.
    """
    chosen = make_selection(sources, correlations.k)
    known = correlations.convert(chosen @ correlations.values @ chosen.T)
    return known + correlations.convert(sp.identity(len(sources)) - chosen @ chosen.T)


def group_correlations(correlations: Table, shares: np.ndarray, members: sp.csr_matrix) -> Table:
    """Return those of sums of topics. A share's variance is about in proportion to its mean."""
    weights = sp.diags(np.sqrt(shares * (1 - shares).clip(1e-9))) @ members
    covariances = correlations.convert(weights.T @ correlations.values @ weights)
    return round_for_storing(_normalize(covariances))


def _normalize(covariances: Table) -> Table:
    scales = covariances.values.diagonal().clip(1e-15) ** -0.5
    if isinstance(covariances, SparseTable):
        return covariances.scale(scales, scales)
    correlations = (covariances.values * np.outer(scales, scales)).clip(-1, 1)
    np.fill_diagonal(correlations, 1)
    return DenseTable(correlations)
