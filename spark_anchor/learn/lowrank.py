"""Q's leading eigenpairs from the sketch, with no V x V matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse.linalg

from spark_anchor.learn.corpus import chunks
from spark_anchor.learn.sketch import Sketch

_CHUNK_WORDS = 4096
_NOISE = 1e-6  # eigenvalues below this share of the largest are float32's rounding
_WORDS_PER_TOPIC = 20
_DIAGONAL_ROUNDS = 5
_MIN_DIRECTIONS = 200
_DENSE_WORDS = 2000  # an unprojected Q with more words goes to Lanczos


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

    def factor(self, k: int, rank: int) -> Factor:
        """The leading `rank` directions, for a model of k topics."""
        sketch, scale = self._sketch, self.scale.astype(np.float32)
        values, directions = self._leading(max(4 * k, 2 * rank, _MIN_DIRECTIONS))
        # Inside these directions, take away the whole diagonal.
        inner = np.diag(values)
        weights = (np.sqrt(sketch.squares.clip(0)) * self.scale**2).astype(np.float32)
        for words in chunks(len(scale), _CHUNK_WORDS):
            weighted = (sketch.products[words] @ directions) * weights[words, None]
            inner -= weighted.T @ weighted
        values, vectors = _descending_eigenpairs(self._with_diagonal(inner, directions, k))

        kept = min(rank, np.count_nonzero(values > _NOISE * values.max(initial=0)))
        mixing = np.zeros((len(directions), rank), np.float32)
        mixing[:, :kept] = directions @ (vectors[:, :kept] * np.sqrt(values[:kept]))
        rows = sketch.products @ mixing
        rows *= scale[:, None]
        return Factor(rows, self.scale, values)

    def _with_diagonal(self, inner: np.ndarray, directions: np.ndarray, k: int) -> np.ndarray:
        """Put back as much of the diagonal as k topics explain.

        Under LDA, pairs of different tokens of one word are signal (Arora et al.), and without
        them peaked topics come out biased. But real words come in bursts, which would give each
        its own direction. So the rank-k fit predicts the diagonal, up to the observed value.
        """
        sketch = self._sketch
        observed = (sketch.squares - sketch.singles).clip(0) * self.scale**2
        heavy = np.argsort(-sketch.row_sums, kind="stable")[:_CHUNK_WORDS]
        basis = (sketch.products[heavy] @ directions) * self.scale[heavy, None].astype(np.float32)
        observed = observed[heavy].astype(np.float32)
        # With few words to a topic, the other cells say too little to start from.
        few_words = np.count_nonzero(self.scale) < _WORDS_PER_TOPIC * k
        filled = inner + (basis.T * observed) @ basis if few_words else inner
        for _ in range(_DIAGONAL_ROUNDS):
            values, vectors = _descending_eigenpairs(filled)
            rows = basis @ (vectors[:, :k] * np.sqrt(values[:k].clip(0))).astype(np.float32)
            filled = inner + (basis.T * np.minimum((rows**2).sum(axis=1), observed)) @ basis
        return filled

    def _leading(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Eigenvalues of the scaled Q + diag(g), and M that makes diag(scale) Z M its vectors."""
        if self._sketch.projection.kind != "none" or len(self.scale) < max(_DENSE_WORDS, 4 * count):
            values, directions = self._nystrom
        else:
            scaled = self._sketch.products * self.scale[:, None] * self.scale
            values, vectors = scipy.sparse.linalg.eigsh(scaled, count, which="LA", v0=self.scale)
            kept = values > _NOISE * values.max()
            values, directions = values[kept], vectors[:, kept] * self.scale[:, None] / values[kept]
        return values[:count], directions[:, :count].astype(np.float32)

    @cached_property
    def _nystrom(self) -> tuple[np.ndarray, np.ndarray]:
        sketch, size = self._sketch, self._sketch.projection.dimensions
        core, gram = np.zeros((size, size)), np.zeros((size, size))
        for words in chunks(len(self.scale), _CHUNK_WORDS):
            products = sketch.products[words]
            core += sketch.pattern[words, :].T @ products
            scaled = products * self.scale[words, None]  # float64: the core is ill-conditioned
            gram += scaled.T @ scaled
        values, vectors = _descending_eigenpairs((core + core.T) * (sketch.projection.scale / 2))
        kept = values > _NOISE * values.max(initial=0)
        whitening = vectors[:, kept] / np.sqrt(values[kept])
        values, vectors = _descending_eigenpairs(whitening.T @ gram @ whitening)
        kept = values > _NOISE * values.max(initial=0)
        return values[kept], whitening @ (vectors[:, kept] / np.sqrt(values[kept]))


def _descending_eigenpairs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors[:, ::-1]
