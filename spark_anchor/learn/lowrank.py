"""Q's leading eigenpairs from the sketch, with no V x V matrix."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse.linalg

from spark_anchor.learn.corpus import chunks
from spark_anchor.learn.sketch import Sketch

_CHUNK_WORDS = 4096
_NOISE = 1e-6  # eigenvalues below this share of the largest are float32's rounding
_WORDS_PER_TOPIC = 20


@dataclass(frozen=True)
class Factor:
    """diag(scale) Q diag(scale) ≈ rows rows^T."""

    rows: np.ndarray  # (V, rank) float32; columns are zero beyond the data's rank
    scale: np.ndarray  # (V,)
    eigenvalues: np.ndarray  # descending, and more than `rank` of them if there are so many

    def real_directions(self) -> int | None:
        """How many eigenvalues stand clear of a floor of noise. Real text shows no such floor."""
        values = np.r_[self.eigenvalues, np.zeros(10)].clip(_NOISE * self.eigenvalues[0])
        count = np.arange(1, min(self.rows.shape[1], len(self.eigenvalues)) + 1)
        gap, fall = values[count - 1] / values[count], values[count] / values[count + 9]
        # The first direction is only how common each word is, so it always stands out.
        clear = (gap > np.where(count > 1, 3, 1000)) & ((fall < 3) | (gap > 30))
        return int(count[np.argmax(gap * clear)]) if clear.any() else None


class Spectrum:
    """The work that all values of k share.

    Z = (Q + diag(g)) P sketches a positive semidefinite matrix, so Nyström's Z (P^T Z)^+ Z^T is
    stable. Words are scaled by (r + mean r)^(-1/2), so that frequent ones do not take every
    direction and rare ones do not bring in their noise.
    """

    def __init__(self, sketch: Sketch):
        self._sketch = sketch
        r = sketch.row_sums
        self.scale = np.where(r > 0, (r + r[r > 0].mean()) ** -0.5, 0)
        if sketch.projection.kind != "none":
            self._values, self._directions = self._nystrom()

    def factor(self, k: int, rank: int) -> Factor:
        """The leading `rank` directions, for a model of k topics."""
        sketch = self._sketch
        # Real words come in bursts, so the whole diagonal goes. Only where a topic has few words
        # is the diagonal too much of the signal to lose; then only self-pairs go (Arora et al.).
        few_words = np.count_nonzero(self.scale) < _WORDS_PER_TOPIC * k
        diagonal = (sketch.singles if few_words else sketch.squares) * self.scale**2
        if sketch.projection.kind == "none":
            values, vectors = self._exact(diagonal, 2 * rank)
            rows = vectors[:, :rank] * np.sqrt(values[:rank].clip(0))
        else:
            values, rows = self._within_leading_directions(diagonal, max(4 * k, 2 * rank), rank)
        rows[:, values[: rows.shape[1]] < _NOISE * values[0]] = 0
        padded = np.zeros((len(rows), rank), np.float32)
        padded[:, : rows.shape[1]] = rows
        return Factor(padded, self.scale, values)

    def _nystrom(self) -> tuple[np.ndarray, np.ndarray]:
        """Eigenvalues of the scaled approximation, and M that makes diag(scale) Z M its vectors."""
        sketch, size = self._sketch, self._sketch.projection.dimensions
        core, gram = np.zeros((size, size)), np.zeros((size, size))
        for words in chunks(len(self.scale), _CHUNK_WORDS):
            products = sketch.products[words]
            core += sketch.pattern[words, :].T @ products
            scaled = products * self.scale[words, None]  # float64: the core is ill-conditioned
            gram += scaled.T @ scaled
        values, vectors = _descending_eigenpairs((core + core.T) * (sketch.projection.scale / 2))
        kept = values > _NOISE * values[0]
        whitening = vectors[:, kept] / np.sqrt(values[kept])
        values, vectors = _descending_eigenpairs(whitening.T @ gram @ whitening)
        kept = values > _NOISE * values[0]
        return values[kept], whitening @ (vectors[:, kept] / np.sqrt(values[kept]))

    def _within_leading_directions(
        self, diagonal: np.ndarray, leading: int, rank: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Subtract the diagonal inside the leading directions, and keep the best of them."""
        products, scale = self._sketch.products, self.scale.astype(np.float32)
        directions = self._directions[:, :leading].astype(np.float32)
        inner = np.diag(self._values[:leading])
        weights = (np.sqrt(diagonal.clip(0)) * scale).astype(np.float32)
        for words in chunks(len(scale), _CHUNK_WORDS):
            weighted = (products[words] @ directions) * weights[words, None]
            inner -= weighted.T @ weighted
        values, vectors = _descending_eigenpairs(inner)
        mixing = directions @ (vectors[:, :rank] * np.sqrt(values[:rank].clip(0))).astype(
            np.float32
        )
        rows = products @ mixing
        rows *= scale[:, None]
        return values, rows

    def _exact(self, diagonal: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        scaled = self._sketch.products * self.scale[:, None]
        scaled *= self.scale
        scaled[np.diag_indices_from(scaled)] -= diagonal
        if len(scaled) < max(2000, 4 * count):
            return _descending_eigenpairs(scaled)
        values, vectors = scipy.sparse.linalg.eigsh(scaled, count, which="LA", v0=self.scale)
        return values[::-1], vectors[:, ::-1]


def _descending_eigenpairs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors[:, ::-1]
