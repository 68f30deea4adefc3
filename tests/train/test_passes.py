import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.sparse import csr_matrix
from scipy.stats import beta

from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.learn import refine_kernel
from spark_anchor.train.heldout import HeldOut
from spark_anchor.infer.likelihood import compute_evidence_bound
from spark_anchor.infer.likelihood import split_tokens
from spark_anchor.learn.merge import merge_groups
from spark_anchor.learn.refine import Refiner
from spark_anchor.learn.refine_kernel import PassInput
from spark_anchor.learn.refine_kernel import empty_table
from spark_anchor.learn.refine_kernel import expected_counts
from spark_anchor.sketch.sums import Weighting
from tests.planted import plant, random_counts

KEYS = hash_words(map(str, range(200)), 0)


def slow_pass(counts, word_topic, alpha, cap):
    totals, pairs = np.zeros_like(word_topic), 0
    for row in counts:
        n, psi, weight = row.data, word_topic[row.indices], min(1, cap / row.sum())
        shares = psi * alpha / (psi @ alpha)[:, None]
        for _ in range(refine_kernel.SWEEPS):
            for i in range(len(n)):
                own = 1 + refine_kernel.OWN_REPEATS * (n[i] - 1)
                odds = psi[i] * (alpha + n @ shares - own * shares[i])
                shares[i] = odds / odds.sum()
        totals[row.indices] += weight * n[:, None] * shares
        pairs += weight * np.outer(n @ shares, n @ shares) / n.sum()
    return totals, pairs


@given(st.integers(2, 40), st.integers(0, 99))
def test_a_pass_equals_its_slow_twin(k, seed):
    rng = np.random.default_rng(seed)
    counts = random_counts(8, 30, 0.5, seed)[2:]
    word_topic, alpha = rng.dirichlet(np.ones(30), k).T, rng.random(k) + 0.01
    table = empty_table(30, k)
    table[:, :k] = word_topic
    seeds = np.eye(30, 1, dtype=bool)
    shared = PassInput(table, np.arange(30, dtype=np.int32), alpha, Weighting("tokens", 35), seeds)
    found = dict(expected_counts([counts[:2], counts[2:]], shared))
    totals, pairs = slow_pass(counts, word_topic, alpha, 35)
    np.testing.assert_allclose(found["counts"][:, :k], totals, atol=1e-3)
    np.testing.assert_allclose(found["pairs"], pairs, atol=1e-2)
    near = slow_pass(counts[counts[:, 0].nonzero()[0]], word_topic, alpha, 35)[0][:, :1]
    np.testing.assert_allclose(found["near seeds"], near, atol=1e-3)


def test_auto_stops_when_the_slice_worsens_and_keeps_the_best_pass():
    corpus = plant()
    scores, seen = iter([100, 90, 80, 81, 70]), []

    class Scripted(HeldOut):
        def perplexity(self, joint, alpha):
            seen.append(joint.copy())
            return next(scores)

    held = Scripted(corpus.counts[:9], 0.01, KEYS)
    refiner = Refiner(Corpus.of(corpus.counts, KEYS, False), Weighting("tokens"), held, [])
    start = np.random.default_rng(0).random((200, 4), np.float32)
    kept = refiner.polish(start, None, lambda _: np.ones(4))
    assert refiner.passes == 4
    assert [np.array_equal(kept.counts, each) for each in seen] == [False, False, True, False]


def test_splits_of_a_topic_are_merged_first():
    topics = plant().topics
    noise = np.random.default_rng(0).uniform(0.4, 0.6, 200)
    counts = 1000 * np.vstack([topics[0] * noise * 0.9, *topics[1:], topics[0] * (1.2 - noise)]).T
    assert merge_groups(counts, np.eye(5), 4, 0) == [[4, 0], [1], [2], [3]]
    assert merge_groups(counts, np.eye(5), 4, 1) == [[0, 4], [1], [2], [3]]


def test_a_small_seeded_topic_is_not_swallowed():
    counts = (plant().topics * np.array([[1], [900], [1000], [1100]])).T
    assert [0] not in merge_groups(counts, np.eye(4), 3, 0)
    assert merge_groups(counts, np.eye(4), 3, 1)[0] == [0]


def test_halves_are_fair_and_depend_only_on_the_document():
    counts = random_counts(300, 200, 0.3)
    counts.data[0] = 1001
    given_half, hidden = split_tokens(counts, KEYS)
    assert (given_half + hidden != counts).nnz == 0
    assert hidden.data.min() > 0 < given_half.data.min()
    assert given_half.sum() / counts.sum() == pytest.approx(0.5, abs=0.01)
    assert (split_tokens(counts[::-1], KEYS)[0][::-1] != given_half).nnz == 0


def test_the_evidence_bound_is_just_below_the_integral():
    word_topic, n = np.array([[0.7, 0.05], [0.25, 0.15], [0.05, 0.8]]), np.array([4.0, 2, 3])

    def density(share):
        return beta.pdf(share, 1.5, 2) * np.prod((word_topic @ [share, 1 - share]) ** n)

    exact = np.log(quad(density, 0, 1)[0])
    bound = compute_evidence_bound(csr_matrix(n), np.full((1, 2), 0.5), word_topic, np.array([1.5, 2]))
    assert exact - 0.4 < bound < exact
