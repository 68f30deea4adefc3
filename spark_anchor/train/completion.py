"""Extend topics that were refined on some of a sketch's documents to all of them.

Those documents miss many rare words, and miscount the rest. But a word's row of the sketch is the
sum of its contexts, so it is a mixture of the topics' contexts, in the word's own proportions. That
mixture deals out the tokens that refinement did not see.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from spark_anchor.corpus.counts import lengths_of
from spark_anchor.learn.recovery import convex_weights
from spark_anchor.learn.refine import SMOOTHING
from spark_anchor.learn.sketch import Sketch
from spark_anchor.learn.topics import Topics
from spark_anchor.runtime.threads import chunks

_RIDGE = 0.3  # of the mean eigenvalue of the documents' projected Gram matrix
_TRUSTED_TOKENS = 300  # seen so often, a word's own counts weigh as much as the sketch
_NOISY_TOKENS = 10  # up to so many, more tokens make a word's context surer
# A context also holds the topics that keep the word's own company. So the mixture is tilted to
# those that the word was seen in, by (count + _TILT) ** _TILT.
_TILT = np.float32(0.3)
_SMOOTHING = np.float32(SMOOTHING / 4)  # the mixtures are smooth already
_CHUNK_WORDS = 8192


@dataclass(frozen=True)
class Seen:
    """Documents of the sketch, with all the words and the weights that they have in it."""

    counts: sp.csr_matrix  # documents x rows of the sketch's `products`
    weights: np.ndarray
    keys: np.ndarray  # of those rows

    def part_of(self, sketch: Sketch, lens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What they have added to Z lens, and to the sums g, singles and r."""
        counts, own = self.counts, self.counts[:, sketch.places].T
        lenses = _projected(sketch, self.keys, lens)
        products = own @ (self.weights[:, None].astype(np.float32) * (counts @ lenses))
        squares = own.power(2) @ self.weights
        row_sums = own @ (self.weights * lengths_of(counts)) - squares
        return products, np.column_stack([squares, own @ self.weights, row_sums])


def completed(
    topics: Topics, sketch: Sketch, tokens: float, seen_tokens: float, seen: Seen | None
) -> Topics:
    """The sketch has so many `tokens`, and refinement read `seen_tokens`.

    If the documents that it read are known to be in the sketch, they are taken out of it first.
    """
    mass = _mass(sketch.sums)
    unit = tokens / mass.sum()
    counts = topics.joint * np.float32(seen_tokens + SMOOTHING * np.count_nonzero(topics.joint))
    counts = (counts - np.float32(SMOOTHING)).clip(0)
    own, known = _shares(counts), counts.sum(axis=1)

    lens = _lens(sketch, counts, own)
    contexts = np.vstack([sketch.rows(some) @ lens for some in chunks(len(own), _CHUNK_WORDS)])
    sums = sketch.sums[:, :3]
    if seen:
        products, seen_sums = seen.part_of(sketch, lens)
        contexts, sums, known = contexts - products, sums - seen_sums, unit * _mass(seen_sums)
        known *= mass > 0
    unseen = (unit * mass - known).clip(0)
    contexts -= sums[:, :1].astype(np.float32) * _projected(sketch, sketch.keys, lens)
    has_context = sums[:, 2] > 1e-4 * sketch.row_sums.clip(1e-300)
    contexts *= (has_context / sums[:, 2].clip(1e-30))[:, None].astype(np.float32)

    evidence = has_context * np.minimum(counts.sum(axis=1), unit * sums[:, 2])
    mixtures = _shares(_mixtures(contexts, own, evidence) * (counts + _TILT) ** _TILT)
    direct = known + unseen * np.where(has_context, known / (known + _TRUSTED_TOKENS), 1)
    direct *= own.any(axis=1)
    joint = own * direct[:, None].astype(np.float32)
    joint += mixtures * (known + unseen - direct)[:, None].astype(np.float32)
    joint += _SMOOTHING * (mass > 0)[:, None]
    return replace(topics, joint=joint / np.float32(joint.sum(dtype=np.float64)))


def _lens(sketch: Sketch, counts: np.ndarray, own: np.ndarray) -> np.ndarray:
    """S x k: the directions that tell the topics' contexts apart, whitened as in Nyström's."""
    weighted = counts / np.where(sketch.row_sums > 0, sketch.row_sums, np.inf)[:, None]
    parts = chunks(len(own), _CHUNK_WORDS)
    summed = sum(weighted[some].T @ sketch.projected_rows(some) for some in parts)
    contexts = _solved((counts.T @ own).astype(np.float64), np.asarray(summed))
    middle = sketch.whole_middle()
    lens = _solved((middle + middle.T) / 2, contexts.T, _RIDGE)
    return (lens @ _inverse_root(contexts @ lens)).astype(np.float32)


def _mixtures(contexts: np.ndarray, own: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """p(topic | word), by generalised least squares. Words that were seen give the corners."""
    weighted = own * evidence[:, None]
    corners = _solved(weighted.T @ own, weighted.T @ contexts)
    errors = (contexts - own @ corners) * np.sqrt(evidence.clip(0, _NOISY_TOKENS))[:, None]
    white = _inverse_root(errors.T @ errors)
    return convex_weights(lambda some: contexts[some] @ white, len(own), corners @ white)


def _projected(sketch: Sketch, keys: np.ndarray, lens: np.ndarray) -> np.ndarray:
    """P lens, for the words of these keys."""
    projection = sketch.projection
    parts = (projection.pattern(keys[some])[:, :] for some in chunks(len(keys), _CHUNK_WORDS))
    return np.vstack([pattern @ lens for pattern in parts]) * np.float32(projection.scale)


def _mass(sums: np.ndarray) -> np.ndarray:
    """sum_d w_d n_d (N_d - 1): each word's tokens, as they are weighted."""
    return sums[:, 0] - sums[:, 1] + sums[:, 2]


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=1, keepdims=True).clip(1e-30)


def _solved(gram: np.ndarray, targets: np.ndarray, ridge: float = 1e-6) -> np.ndarray:
    mean = max(gram.diagonal().mean(), 1e-30)
    return np.linalg.solve(gram + ridge * mean * np.eye(len(gram)), targets)


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return vectors / np.sqrt(values.clip(max(1e-6 * values[-1], 1e-30)))
