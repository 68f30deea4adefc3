"""Which of the commonest words tell topics apart, and so deserve to stay."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.text.bags import Bags

_DOCUMENTS, _WORDS, _DIRECTIONS = 3000, 2000, 12
_LEAST_VARIATION = 0.5
_LEAST_CORRELATION = 0.8  # higher than what the documents' lengths alone bring about


def variation(sample: Bags, common: pa.Array) -> np.ndarray:
    """How far each word's rate follows the subject: its standard deviation over its mean.

    The subjects are the leading directions of the other words' tf-idf. The rate is regressed on
    them, and what they would explain by chance is taken off.
    """
    counts = sample.counts[:_DOCUMENTS]
    own = Bags(sample.words, counts).counts_in(common).toarray().astype(float)
    frequencies = np.bincount(counts.indices, minlength=len(sample.words))
    frequencies[pc.is_in(sample.words, common).to_numpy(zero_copy_only=False)] = 0
    ranks = pc.rank(sample.words, tiebreaker="first").to_numpy()
    others = np.lexsort((ranks, -frequencies))[: min(_WORDS, np.count_nonzero(frequencies > 1))]
    lengths = np.asarray(counts.sum(axis=1), float)
    size = min(_DIRECTIONS, len(others), len(lengths) // 20)
    if size < 2:
        return np.zeros(len(common))
    rows = counts[:, others].sqrt() @ sp.diags(np.log(len(lengths) / frequencies[others]))
    rows = sp.diags(1 / (np.sqrt(rows.power(2).sum(axis=1)).A1 + 1e-9)) @ rows
    weights = np.sqrt(np.minimum(lengths, np.quantile(lengths, 0.9)))
    rates = own / np.maximum(lengths, 1)
    with single_threaded_blas():
        basis = np.random.default_rng(0).standard_normal((len(lengths), size))
        for _ in range(6):
            basis = np.linalg.qr(rows @ (rows.T @ basis))[0]
        basis = np.linalg.qr(np.c_[np.ones(len(basis)), basis] * weights)[0]
        parts = (basis.T @ (rates * weights)) ** 2
    noise = (((rates * weights) ** 2).sum(axis=0) - parts.sum(axis=0)) / (len(lengths) - size)
    explained = np.maximum(parts[1:].sum(axis=0) - size * noise, 0)
    return np.sqrt(explained / np.maximum(parts[0], 1e-30))


def telling(sample: Bags, common: pa.Array, has_quotations: bool = False) -> pa.Array:
    """Return the common words that follow the subject, or that make up a quoted passage."""
    is_telling = variation(sample, common) >= _LEAST_VARIATION
    if has_quotations:  # otherwise words that come together are a footer
        is_telling |= _come_together(sample, common)
    return common.filter(is_telling)


def _come_together(sample: Bags, common: pa.Array) -> np.ndarray:
    """Return which of these words nearly always come with another of them, as in a quotation.

    They are a subject by themselves, even if the rarer words do not show it.
    """
    holds = Bags(sample.words, sample.counts[:_DOCUMENTS]).counts_in(common).toarray() > 0
    centred = holds - holds.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0).clip(1e-9)
    correlations = centred.T @ centred
    np.fill_diagonal(correlations, 0)
    return correlations.max(axis=0) >= _LEAST_CORRELATION
