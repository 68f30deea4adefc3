"""How the topics' shares go together across documents, with no dense table for many topics."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from spark_anchor.settings.fitting import DENSE_TOPICS
from spark_anchor.topics.model import Model
from spark_anchor.topics.tables import Matrix, to_array

_FAINT_SHARE = 1e-3


def sum_products(mixtures: np.ndarray) -> Matrix:
    """Return topics x topics: the products of two topics' shares, summed over the documents.

    With many topics the table is sparse, and a faint share counts only on the diagonal.
    """
    if mixtures.shape[1] <= DENSE_TOPICS:
        return mixtures.T @ mixtures
    rows, topics = np.nonzero(mixtures >= _FAINT_SHARE)
    shares = sp.csr_matrix((mixtures[rows, topics], (rows, topics)), mixtures.shape)
    products = shares.T @ shares
    squares = np.einsum("dt,dt->t", mixtures, mixtures)
    return sp.csr_matrix(products + sp.diags(squares - products.diagonal()))


@dataclass(frozen=True)
class Correlations:
    """Pearson's correlations, which are worked out from the moments for the rows asked for."""

    products: Matrix  # (k, k) the mean product of two topics' shares
    means: np.ndarray
    deviations: np.ndarray

    @classmethod
    def from_moments(cls, products: Matrix, means: np.ndarray) -> "Correlations":
        """Return those of documents whose shares have these means and mean products."""
        variances = products.diagonal() - means**2
        return cls(products, means, np.sqrt(variances.clip(1e-12)))

    @classmethod
    def from_model(cls, model: Model) -> "Correlations":
        """Return those that the model keeps of its fit."""
        return cls(model.topics.correlations.values, np.zeros(model.k), np.ones(model.k))

    def compute_rows(self, topics: slice = slice(None)) -> np.ndarray:
        """Return these topics x all topics."""
        covariances = to_array(self.products[topics]) - np.outer(self.means[topics], self.means)
        return (covariances / np.outer(self.deviations[topics], self.deviations)).clip(-1, 1)
