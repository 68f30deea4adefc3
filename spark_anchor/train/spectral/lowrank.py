"""Q's leading eigenpairs from the sketch, with no V x V matrix."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse.linalg

from spark_anchor.runtime.threads import filled, in_threads
from spark_anchor.sketch.sums import Sketch
from spark_anchor.tuning import fit as tuning

_CHUNK_WORDS = 2048
_NOISE = 1e-6  # eigenvalues below this share of the largest are float32's rounding
DENSE_WORDS = 2000  # an unprojected Q with more words goes to Lanczos


@dataclass(frozen=True)
class Factor:
    """diag(scale) Q diag(scale) ≈ rows rows^T."""

    words: np.ndarray  # the rows and columns of Q that this covers, ascending
    rows: np.ndarray  # (words, rank) float32; columns are zero beyond the data's rank
    scale: np.ndarray  # (words,)
    eigenvalues: np.ndarray  # descending, and more than `rank` of them if there are so many

    @property
    def real_directions(self) -> int | None:
        """How many eigenvalues stand clear of a floor of noise. Real text shows no such floor."""
        values = np.r_[self.eigenvalues, np.zeros(10)].clip(_NOISE * self.eigenvalues[0])
        count = np.arange(1, min(self.rows.shape[1], len(self.eigenvalues)) + 1)
        gap = values[count - 1] / values[count]
        fall = values[count] / values[count + 9]
        # A floor is a large gap, after which the values fall slowly.
        # The first direction is only how common each word is, so it always stands out.
        clear = (gap > np.where(count > 1, 3, 1000)) & ((fall < 3) | (gap > 30))
        return int(count[np.argmax(gap * clear)]) if clear.any() else None


class Spectrum:
    """Q's leading directions, which all values of k share.

    Z = (Q + diag(g)) P sketches a positive semidefinite matrix, so Nyström's Z (P^T Z)^+ Z^T is
    stable. Words are scaled by (r + mean r)^(-1/2), so that frequent ones do not take every
    direction and rare ones do not bring in their noise. Only the `core` words choose the
    directions, so the cost does not grow with the vocabulary.
    """

    def __init__(self, sketch: Sketch, core: np.ndarray):
        self._sketch = sketch
        self.core = core
        r = sketch.row_sums
        self._scale = np.where(r > 0, (r + r[r > 0].mean()) ** -0.5, 0)

    def factorize(self, k: int, rank: int, words: np.ndarray) -> Factor:
        """Return the leading `rank` directions for a model of k topics, at each of `words`."""
        values, directions = self._find_leading(max(4 * k, 2 * rank, tuning.FEWEST_DIRECTIONS))
        basis = self._multiply_rows(self.core, directions)
        values, vectors = _decompose(self._fit_diagonal(values, basis, k))
        kept = min(rank, np.count_nonzero(values > _NOISE * values.max(initial=0)))
        mixing = np.zeros((len(values), rank), np.float32)
        mixing[:, :kept] = vectors[:, :kept] * np.sqrt(values[:kept])
        is_core = np.array_equal(words, self.core)
        rows = basis @ mixing if is_core else self._multiply_rows(words, directions @ mixing)
        return Factor(words, rows, self._scale[words], values)

    def _multiply_rows(self, words: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """Return rows of diag(scale) Z matrix."""
        sketch = self._sketch
        shape = (len(words), matrix.shape[1])
        rows = filled(lambda some: sketch.get_rows(words[some]) @ matrix, shape, _CHUNK_WORDS)
        rows *= self._scale[words, None].astype(np.float32)
        return rows

    def _fit_diagonal(self, values: np.ndarray, basis: np.ndarray, k: int) -> np.ndarray:
        """Return the scaled Q inside `basis`, with as much of its diagonal as k topics explain.

        Under LDA, pairs of different tokens of one word are signal (Arora et al.), and without
        them peaked topics come out biased. But real words come in bursts, which would give each
        its own direction. So the rank-k fit predicts the diagonal, up to the observed value.
        """
        sketch = self._sketch
        core = self.core
        whole = sketch.squares[core] * self._scale[core] ** 2
        observed = whole - sketch.singles[core] * self._scale[core] ** 2
        hollow = np.diag(values) - _compute_gram(basis, whole)
        heavy = np.argsort(-sketch.row_sums[core], kind="stable")[: tuning.DIAGONAL_WORDS]
        basis = basis[heavy]
        observed = observed[heavy]
        # With few words to a topic, the other cells say too little to start from.
        few_words = np.count_nonzero(self._scale) < tuning.WORDS_PER_TOPIC * k
        fitted = hollow + _compute_gram(basis, observed) if few_words else hollow
        for _ in range(tuning.DIAGONAL_ROUNDS):
            values, vectors = _decompose(fitted)
            rows = basis @ (vectors[:, :k] * np.sqrt(values[:k].clip(0))).astype(np.float32)
            fitted = hollow + _compute_gram(basis, np.minimum((rows**2).sum(axis=1), observed))
        return fitted

    def _find_leading(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return eigenvalues of the scaled Q + diag(g), and M for its vectors diag(scale) Z M."""
        sketch = self._sketch
        core = self.core
        scale = self._scale[self.core]
        if sketch.projection.kind != "none" or len(self._scale) < max(DENSE_WORDS, 4 * count):
            values, directions = self._nystrom
            return values[:count], directions[:, :count].astype(np.float32)
        scaled = sketch.products[np.ix_(core, core)] * scale[:, None] * scale
        count = min(count, len(core) - 1)
        values, vectors = scipy.sparse.linalg.eigsh(scaled, count, which="LA", v0=scale)
        kept = values > _NOISE * values.max()
        directions = np.zeros((len(self._scale), kept.sum()), np.float32)
        directions[core] = vectors[:, kept] * scale[:, None] / values[kept]
        return values[kept], directions

    @cached_property
    def _nystrom(self) -> tuple[np.ndarray, np.ndarray]:
        sketch = self._sketch
        core = self.core

        def whiten_middle() -> np.ndarray:
            middle = sketch.compute_middle()
            return _whiten((middle + middle.T) * (sketch.projection.scale / 2))[1]

        def compute_part(some: slice) -> np.ndarray:
            # In float64, since whitening magnifies its rounding.
            scaled = sketch.get_rows(core[some]) * self._scale[core[some], None]
            return scaled.T @ scaled

        with ThreadPoolExecutor(1) as beside:
            started = beside.submit(whiten_middle)
            summed = sum(in_threads(compute_part, len(core), _CHUNK_WORDS))
        white = started.result()
        values, directions = _whiten(white.T @ summed @ white)
        return values, white @ directions


def _compute_gram(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = rows * np.sqrt(weights.clip(0)).astype(np.float32)[:, None]
    return weighted.T @ weighted


def _whiten(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues above noise, and W with W^T matrix W = I in their space."""
    values, vectors = _decompose(matrix)
    kept = values > _NOISE * values.max(initial=0)
    return values[kept], vectors[:, kept] / np.sqrt(values[kept])


def _decompose(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues in descending order, and their vectors."""
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors[:, ::-1]
