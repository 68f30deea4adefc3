"""One set of topics from the fits of several seeds: those that the fits agree on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment

from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.hashing import draws
from spark_anchor.infer.tables import above, topic_sums
from spark_anchor.learn.fit import joint_of, learned
from spark_anchor.learn.refine import Refiner
from spark_anchor.learn.start import AnchorFinder, lasting_anchors
from spark_anchor.learn.topics import Topics
from spark_anchor.runtime.progress import log, stage
from spark_anchor.runtime.threads import chunks, single_threaded_blas
from spark_anchor.settings.fitting import FitSettings

_PASSES = 1  # more would let the consensus drift as a single fit does
_UNRELATED = 0.3  # cosine
_SWAP_ROUNDS = 2
_TRACE = 0.05  # tokens


def run_seeds(seed: int, runs: int) -> list[int]:
    """Unlike seed + run, these share none with another seed's."""
    return draws(np.array([seed]).view(np.uint64), np.arange(runs)).view(np.int64).tolist()


def token_table(topics: Topics, tokens: float) -> sp.csr_matrix:
    """Topics x words. Sparse, so that many runs take the room of one."""
    counts = topics.joint * np.float32(tokens) if topics.counts is None else topics.counts
    return above(counts, _TRACE).T.tocsr()


def cosines(one: Any, other: Any) -> np.ndarray:
    """Between the rows of two tables of topics x words."""
    one, other = (sp.csr_matrix(table, dtype=np.float32) for table in (one, other))
    products = np.zeros((one.shape[0], other.shape[0]), np.float32)
    one, other = (_unit_rows(table).tocsc() for table in (one, other))
    for words in chunks(one.shape[1], 4096):
        products += one[:, words].toarray() @ other[:, words].toarray().T
    return products.clip(0, 1)


def _unit_rows(table: sp.csr_matrix) -> sp.csr_matrix:
    lengths = np.sqrt(np.ravel(table.multiply(table).sum(axis=1))).clip(1e-30)
    return sp.diags(1 / lengths) @ table


def matched(similarity: np.ndarray) -> np.ndarray:
    """Each row's similarity to its own column, in the best pairing. 0 if none is left for it."""
    rows, columns = linear_sum_assignment(similarity, maximize=True)
    found = np.zeros(len(similarity))
    found[rows] = similarity[rows, columns]
    return found


def consensus(
    sketched: Callable[[FitSettings], AnchorFinder],
    corpus: Corpus,
    settings: FitSettings,
    seeds: Sequence[np.ndarray],
) -> tuple[AnchorFinder, Topics]:
    """The last run's finder, and the topics. Stability is the mean cosine with a run's match."""
    k, tables, anchors, priors, longests, passes = settings.k, [], [], [], [], 0
    for run, seed in enumerate(run_seeds(settings.seed, settings.runs), 1):
        log.info("Run %d of %d", run, settings.runs)
        finder = sketched(each := replace(settings, seed=seed))
        topics = learned(finder, corpus, each, seeds)
        tables.append(token_table(topics, corpus.census.tokens))
        anchors += topics.anchors
        priors.append(topics.alpha.sum())
        longests.append(topics.longest)
        passes = max(passes, topics.passes)
    with single_threaded_blas(), stage("consensus", "Finding the consensus"):
        pool = sp.vstack(tables, "csr")
        centres, members = grouped(pool, k, len(seeds))
        means = sp.csr_matrix(
            (np.full(len(members), 1 / settings.runs), (members, range(len(members))))
        )
        table = (means.astype(np.float32) @ pool).T
        table = table.tocsr() if settings.is_sparse else table.toarray("C")
        longest = sorted(longests)[len(longests) // 2]
        done = Refiner(corpus, finder.sketch.weighting, None, seeds, 0, longest).polish(
            table, _PASSES
        )
        joint = joint_of(done.counts, longest)
        sizes = topic_sums(joint)
        known = [anchors[centre] for centre in centres]
        known = [
            -1 if word in known[:at] and at >= len(seeds) else word for at, word in enumerate(known)
        ]
        topics = replace(
            topics,
            joint=joint,
            anchors=lasting_anchors(joint, known, finder.candidates(settings), len(seeds)),
            alpha=np.mean(priors) * (0.999 * sizes / sizes.sum() + 0.001 / k),
            pairs=done.pairs / done.pairs.sum(),
            passes=passes + _PASSES,
            longest=longest,
            counts=done.counts if longest or settings.is_sparse else None,
        )
        found = [matched(cosines(done.counts.T, table)) for table in tables]
    return finder, replace(topics, stability=np.mean(found, axis=0).round(3))


def grouped(pool: sp.csr_matrix, k: int, seeded: int) -> tuple[list[int], np.ndarray]:
    """The k topics of the pool that stand best for all of it, and each topic's nearest of those.

    This is k-medoids, by greedy choice and then swaps. A large topic counts for more, though not in
    proportion. Each run's first `seeded` topics stay in their places.
    """
    similarity = cosines(pool, pool)
    near = sp.coo_matrix(similarity**3 * (similarity > _UNRELATED))
    weights = np.sqrt(np.ravel(pool.sum(axis=1)))[near.col]
    is_seeded = np.arange(pool.shape[0]) % k < seeded

    def best_beside(others: list[int]) -> int:
        covered = similarity[others].max(axis=0, initial=0) ** 3
        gains = np.bincount(
            near.row, weights * (near.data - covered[near.col]).clip(0), len(covered)
        )
        gains[others] = gains[is_seeded] = -1
        return int(gains.argmax())

    centres = list(range(seeded))
    while len(centres) < k:
        centres.append(best_beside(centres))
    for place in list(range(seeded, k)) * _SWAP_ROUNDS:
        centres[place] = best_beside(centres[:place] + centres[place + 1 :])
    members = similarity[centres].argmax(axis=0)
    members[centres], members[is_seeded] = range(k), np.flatnonzero(is_seeded) % k
    return centres, members
