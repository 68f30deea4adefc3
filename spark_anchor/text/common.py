"""Which of the commonest words tell topics apart, and so deserve to stay."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_anchor.runtime.threads import single_threaded_blas
from spark_anchor.text.arrays import is_among
from spark_anchor.text.bags import Bags
from spark_anchor.tuning import words as tuning

_DOCUMENTS_PER_DIRECTION = 20
_POWER_STEPS = 6


def find_telling_words(sample: Bags, common: pa.Array, has_quotations: bool = False) -> pa.Array:
    """Return the common words that follow the subject, or that make up a quoted passage."""
    sample = Bags(sample.words, sample.counts[: tuning.VARIATION_DOCUMENTS])
    is_telling = measure_variation(sample, common) >= tuning.LEAST_VARIATION
    if has_quotations:  # Otherwise words that come together are a footer.
        is_telling |= _come_together(sample, common)
    return common.filter(is_telling)


def measure_variation(sample: Bags, common: pa.Array) -> np.ndarray:
    """Return how far each word's rate follows the subject: its standard deviation over its mean.

    The subjects are the leading directions of the other words' tf-idf. The rate is regressed on
    them, and what they would explain by chance is taken off.
    """
    rows = _weigh_other_words(sample, common)
    documents, others = rows.shape
    directions = min(tuning.VARIATION_DIRECTIONS, others, documents // _DOCUMENTS_PER_DIRECTION)
    if directions < 2:
        return np.zeros(len(common))
    lengths = np.asarray(sample.counts.sum(axis=1), float)
    # A long document tells its rates more surely, but the longest must not decide alone.
    weights = np.sqrt(np.minimum(lengths, np.quantile(lengths, 0.9)))
    rates = sample.count_in(common).toarray() / np.maximum(lengths, 1) * weights
    with single_threaded_blas():
        basis = np.random.default_rng(0).standard_normal((documents, directions))
        for _ in range(_POWER_STEPS):
            basis = np.linalg.qr(rows @ (rows.T @ basis))[0]
        basis = np.linalg.qr(np.c_[np.ones(documents), basis] * weights)[0]
        squares = (basis.T @ rates) ** 2  # The first row is that of the mean.
    noise = ((rates**2).sum(axis=0) - squares.sum(axis=0)) / (documents - directions)
    explained = np.maximum(squares[1:].sum(axis=0) - directions * noise, 0)
    return np.sqrt(explained / np.maximum(squares[0], 1e-30))


def _weigh_other_words(sample: Bags, common: pa.Array) -> sp.csr_matrix:
    """Return unit rows of tf-idf, over the most frequent words that are not the common ones."""
    frequencies = np.bincount(sample.counts.indices, minlength=len(sample.words))
    frequencies[is_among(sample.words, common)] = 0
    alphabetical = pc.rank(sample.words, tiebreaker="first").to_numpy()
    count = min(tuning.VARIATION_WORDS, np.count_nonzero(frequencies > 1))
    others = np.lexsort((alphabetical, -frequencies))[:count]
    if count == 0:
        return sample.counts[:, others]
    rarities = np.log(sample.counts.shape[0] / frequencies[others])
    rows = sample.counts[:, others].sqrt() @ sp.diags(rarities)
    norms = np.sqrt(np.ravel(rows.power(2).sum(axis=1)))
    return sp.diags(1 / (norms + 1e-9)) @ rows


def _come_together(sample: Bags, common: pa.Array) -> np.ndarray:
    """Return which of these words nearly always come with another of them, as in a quotation.

    They are a subject by themselves, even if the rarer words do not show it.
    """
    holds = sample.count_in(common).toarray() > 0
    centred = holds - holds.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0).clip(1e-9)
    correlations = centred.T @ centred
    np.fill_diagonal(correlations, 0)
    return correlations.max(axis=0) >= tuning.LEAST_QUOTED_CORRELATION
