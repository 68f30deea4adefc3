"""Extend topics that were refined on some of a sketch's documents to all of them.

Those documents miss many rare words, and miscount the rest. But a word's row of the sketch is the
sum of its contexts, so it is a mixture of the topics' contexts, in the word's own proportions. That
mixture deals out the tokens that the passes did not read.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.packing import count_tokens
from spark_anchor.runtime.threads import chunks
from spark_anchor.sketch.sums import Sketch
from spark_anchor.train.spectral.recovery import solve_convex_weights
from spark_anchor.tuning import fit as tuning

_CHUNK_WORDS = 8192


class _Sums(NamedTuple):
    """The sums of `sketch.sums` over some documents, with Z in a few directions."""

    products: np.ndarray
    squares: np.ndarray
    singles: np.ndarray
    row_sums: np.ndarray

    @property
    def mass(self) -> np.ndarray:
        """sum_d w_d n_d (N_d - 1): each word's tokens, as they are weighted."""
        return self.squares - self.singles + self.row_sums


@dataclass(frozen=True)
class ReadDocuments:
    """Documents of the sketch, with all the words and the weights that they have in it."""

    counts: sp.csr_matrix  # documents x rows of the sketch's `products`
    weights: np.ndarray
    keys: np.ndarray  # of those rows

    def sum_up(self, sketch: Sketch, directions: np.ndarray) -> _Sums:
        """Return what they have added to the sketch."""
        by_word = self.counts[:, sketch.places].T
        projected = self.counts @ _project_words(sketch, self.keys, directions)
        products = by_word @ (self.weights[:, None].astype(np.float32) * projected)
        squares = by_word.power(2) @ self.weights
        row_sums = by_word @ (self.weights * count_tokens(self.counts)) - squares
        return _Sums(products, squares, by_word @ self.weights, row_sums)


def complete_counts(
    counts: np.ndarray, sketch: Sketch, tokens: float, read: ReadDocuments | None
) -> np.ndarray:
    """Return words x topics for all of a sketch's `tokens`, from the `counts` of the passes.

    If the documents that they `read` are in the sketch, those are taken out of it first.
    """
    own_shares = _normalize_rows(counts)
    directions = _find_directions(sketch, counts, own_shares)
    parts = chunks(len(counts), _CHUNK_WORDS)
    products = np.vstack([sketch.get_rows(words) @ directions for words in parts])
    unread = whole = _Sums(products, sketch.squares, sketch.singles, sketch.row_sums)
    tokens_per_mass = tokens / whole.mass.sum()
    read_tokens = counts.sum(axis=1)
    if read:
        taken = read.sum_up(sketch, directions)
        unread = _Sums(*(total - part for total, part in zip(whole, taken, strict=True)))
        read_tokens = np.where(whole.mass > 0, tokens_per_mass * taken.mass, 0)
    unread_tokens = (tokens_per_mass * whole.mass - read_tokens).clip(0)

    # A word's context is its row of QP = Z - diag(g) P, divided by r.
    own_rows = _project_words(sketch, sketch.keys, directions)
    contexts = unread.products - unread.squares[:, None].astype(np.float32) * own_rows
    has_context = unread.row_sums > 1e-4 * sketch.row_sums.clip(1e-300)
    contexts *= np.where(has_context, 1 / unread.row_sums.clip(1e-30), 0)[:, None].astype(
        np.float32
    )
    evidence = np.minimum(counts.sum(axis=1), tokens_per_mass * unread.row_sums)
    shares = _unmix_contexts(contexts, own_shares, np.where(has_context, evidence, 0))
    tilt = np.float32(tuning.COMPLETION_TILT)
    shares = _normalize_rows(shares * (counts + tilt) ** tilt)

    # The more often a word was read, the more of its other tokens are dealt as those were.
    trust = np.where(has_context, read_tokens / (read_tokens + tuning.TRUSTED_TOKENS), 1)
    direct = np.where(own_shares.any(axis=1), read_tokens + trust * unread_tokens, 0)
    completed = own_shares * direct[:, None].astype(np.float32)
    completed += shares * (read_tokens + unread_tokens - direct)[:, None].astype(np.float32)
    completed[whole.mass > 0] += np.float32(tuning.SMOOTHING / 4)  # The shares are smooth already.
    return completed


def _find_directions(sketch: Sketch, counts: np.ndarray, own_shares: np.ndarray) -> np.ndarray:
    """Return S x k: the directions that tell the topics' contexts apart, whitened by Nyström's."""
    weighted = counts / np.where(sketch.row_sums > 0, sketch.row_sums, np.inf)[:, None]
    parts = chunks(len(counts), _CHUNK_WORDS)
    summed = sum(weighted[words].T @ sketch.compute_projected_rows(words) for words in parts)
    contexts = _solve_ridge((counts.T @ own_shares).astype(np.float64), np.asarray(summed))
    middle = sketch.compute_middle()
    directions = _solve_ridge((middle + middle.T) / 2, contexts.T, tuning.COMPLETION_RIDGE)
    return (directions @ _whiten(contexts @ directions)).astype(np.float32)


def _unmix_contexts(
    contexts: np.ndarray, own_shares: np.ndarray, evidence: np.ndarray
) -> np.ndarray:
    """Return p(topic | word), by generalised least squares. Words that were read give corners."""
    weighted = own_shares * evidence[:, None]
    corners = _solve_ridge(weighted.T @ own_shares, weighted.T @ contexts)
    sureness = np.sqrt(evidence.clip(0, tuning.NOISY_TOKENS))
    errors = (contexts - own_shares @ corners) * sureness[:, None]
    white = _whiten(errors.T @ errors)
    return solve_convex_weights(
        lambda words: contexts[words] @ white, len(contexts), corners @ white
    )


def _project_words(sketch: Sketch, keys: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Return P times the directions, for the words of these keys."""
    projection = sketch.projection
    parts = (projection.make_pattern(keys[some])[:, :] for some in chunks(len(keys), _CHUNK_WORDS))
    return np.vstack([pattern @ directions for pattern in parts]) * np.float32(projection.scale)


def _normalize_rows(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=1, keepdims=True).clip(1e-30)


def _solve_ridge(gram: np.ndarray, targets: np.ndarray, ridge: float = 1e-6) -> np.ndarray:
    mean = max(gram.diagonal().mean(), 1e-30)
    return np.linalg.solve(gram + ridge * mean * np.eye(len(gram)), targets)


def _whiten(matrix: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return vectors / np.sqrt(values.clip(max(1e-6 * values[-1], 1e-30)))
