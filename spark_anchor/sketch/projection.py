"""The random projections P (V x S) of Mimno's paper. Entries have mean 0 and variance 1."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.hashing import draw_bits, make_uniform

_CHUNK_CELLS = 1 << 22


@dataclass(frozen=True)
class Projection:
    """A recipe for P. Row i depends only on word i's key, so all vocabularies share one P."""

    kind: str  # striped, fixed, sparse, gaussian, or none for the identity
    dimensions: int
    density: float

    @property
    def per_row(self) -> int:
        """The number of non-zeros in each row of a fixed or striped P."""
        return max(1, math.floor(self.density * self.dimensions + 1e-9))

    @property
    def scale(self) -> float:
        """P is `scale * make_pattern(keys)`."""
        if self.kind in ("fixed", "striped"):
            return math.sqrt(self.dimensions / self.per_row)
        return math.sqrt(1 / self.density) if self.kind == "sparse" else 1.0

    def make_pattern(self, keys: np.ndarray) -> "sp.csr_matrix | GaussianRows":
        """Return what is broadcast: column indices with int8 signs, or a Gaussian's row keys."""
        if self.kind == "none":
            return sp.identity(len(keys), np.int8, "csr")
        if self.kind == "gaussian":
            return GaussianRows(keys, self.dimensions)
        build = {
            "striped": self._make_striped,
            "fixed": self._make_fixed,
            "sparse": self._make_sparse,
        }[self.kind]
        step = max(1, _CHUNK_CELLS // self.dimensions)
        chunks = [build(keys[start : start + step, None]) for start in range(0, len(keys), step)]
        return sp.vstack(chunks, "csr")

    def _make_striped(self, keys: np.ndarray) -> sp.csr_matrix:
        bits = draw_bits(keys, np.arange(self.per_row))
        edges = np.arange(self.per_row + 1) * self.dimensions // self.per_row
        return self._assemble_rows(
            edges[:-1] + (make_uniform(bits) * np.diff(edges)).astype(int), bits
        )

    def _make_fixed(self, keys: np.ndarray) -> sp.csr_matrix:
        bits = draw_bits(keys, np.arange(self.per_row))
        rows = np.arange(len(keys))
        columns = np.empty(bits.shape, int)
        taken = np.zeros((len(keys), self.dimensions), bool)
        # Floyd's sampling without replacement, for all rows at once.
        for step, last in enumerate(range(self.dimensions - self.per_row, self.dimensions)):
            pick = (make_uniform(bits[:, step]) * (last + 1)).astype(int)
            columns[:, step] = np.where(taken[rows, pick], last, pick)
            taken[rows, columns[:, step]] = True
        return self._assemble_rows(columns, bits)

    def _make_sparse(self, keys: np.ndarray) -> sp.csr_matrix:
        bits = draw_bits(keys, np.arange(self.dimensions))
        return sp.csr_matrix(_choose_signs(bits) * (make_uniform(bits) < self.density))

    def _assemble_rows(self, columns: np.ndarray, bits: np.ndarray) -> sp.csr_matrix:
        indptr = np.arange(len(columns) + 1) * self.per_row
        shape = len(columns), self.dimensions
        return sp.csr_matrix((_choose_signs(bits).ravel(), columns.ravel(), indptr), shape=shape)


@dataclass(frozen=True)
class GaussianRows:
    """A dense P that is as large as the sketch, so any part of it is made only when indexed."""

    keys: np.ndarray
    dimensions: int

    def __getitem__(self, index: tuple[slice | np.ndarray, slice]) -> np.ndarray:
        from scipy.special import ndtri  # late, for a quick start

        keys = self.keys[index[0], None]
        columns = np.arange(self.dimensions)[index[1]]
        block = np.empty((len(keys), len(columns)), np.float32)
        step = max(1, _CHUNK_CELLS // len(columns))
        for start in range(0, len(keys), step):
            block[start : start + step] = ndtri(
                make_uniform(draw_bits(keys[start : start + step], columns))
            )
        return block


def _choose_signs(bits: np.ndarray) -> np.ndarray:
    return (bits & np.uint64(1)).astype(np.int8) * np.int8(2) - np.int8(1)
