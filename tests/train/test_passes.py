import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.sparse import csr_matrix
from scipy.stats import beta

from spark_anchor import fit_topics
from spark_anchor.corpus.census import Census
from spark_anchor.corpus.counts import Corpus
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.infer.likelihood import compute_evidence_bound, split_tokens
from spark_anchor.runtime.simd import aligned_zeros, padded
from spark_anchor.sketch.sums import Weighting
from spark_anchor.topics.document_model import MIXTURES
from spark_anchor.topics.tables import DenseTable, SparseTable
from spark_anchor.train.dense_pass import DensePass
from spark_anchor.train.merging import merge_dense_topics
from spark_anchor.train.passes import Constraints, Trainer
from spark_anchor.train.schedules import plan_passes, plan_polish, plan_rotation
from spark_anchor.tuning import fit as tuning
from tests.planted import plant, random_counts

KEYS = hash_words(map(str, range(200)), 0)
PLANTED = plant(documents=300)
CORPUS = Corpus.from_counts(PLANTED.counts, KEYS)
START = DenseTable(np.random.default_rng(0).random((200, 4), np.float32))
KINDS = pytest.mark.parametrize(
    "start", [START, SparseTable(START.to_sparse())], ids=["dense", "sparse"]
)


def slow_pass(counts, word_topic, alpha, cap):
    totals, pairs = np.zeros_like(word_topic), 0
    for row in counts:
        n, psi, weight = row.data, word_topic[row.indices], min(1, cap / row.sum())
        shares = psi * alpha / (psi @ alpha)[:, None]
        for _ in range(tuning.SWEEPS):
            for i in range(len(n)):
                own = 1 + tuning.OWN_REPEATS * (n[i] - 1)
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
    table = aligned_zeros(30, padded(k))
    table[:, :k] = word_topic
    step = DensePass(
        probabilities=table,
        one_topic=None,
        rows=np.arange(30, dtype=np.int32),
        alpha=alpha,
        is_seed=np.eye(30, 1, dtype=bool),
        weighting=Weighting("tokens", 35),
    )
    found = dict(step.add_up([counts[:2], counts[2:]]))
    totals, pairs = slow_pass(counts, word_topic, alpha, 35)
    np.testing.assert_allclose(found["counts"][:, :k], totals, atol=1e-3)
    np.testing.assert_allclose(found["pairs"], pairs, atol=1e-2)
    near = slow_pass(counts[counts[:, 0].nonzero()[0]], word_topic, alpha, 35)[0][:, :1]
    np.testing.assert_allclose(found["near seeds"], near, atol=1e-3)


def test_auto_stops_when_the_slice_worsens_and_keeps_the_best_pass():
    scores, seen = iter([100, 90, 80, 81, 70]), []

    def judge(counts):
        seen.append(counts.to_dense().copy())
        return next(scores)

    trainer = Trainer(CORPUS, Weighting("tokens"))
    schedule = plan_polish(CORPUS.census, 4, MIXTURES, passes=None, judge=judge)
    kept = trainer.run(START, schedule, Constraints()).counts.to_dense()
    assert trainer.passes == 4
    assert [np.array_equal(kept, each) for each in seen] == [False, False, True, False]


def run(start, passes, constraints, corpus=CORPUS):
    return Trainer(corpus, Weighting("tokens")).run(start, plan_passes(passes), constraints)


@KINDS
def test_the_memory_starts_each_later_pass_and_is_no_part_of_the_result(start):
    memory = start.convert(1000 * PLANTED.topics.T.astype(np.float32))
    first = run(start, 1, Constraints()).counts
    second = run(start, 2, Constraints(fixed_counts=memory))
    np.testing.assert_allclose(second.start.to_dense(), (first + memory).to_dense(), rtol=1e-5)
    assert second.counts.sum() == pytest.approx(CORPUS.census.tokens, rel=1e-4)


@KINDS
def test_a_topic_that_is_not_moving_is_only_its_memory(start):
    is_moving = np.array([True, False, False, True])
    expected = start.to_dense() + run(start, 1, Constraints()).counts.to_dense() * is_moving
    second = run(start, 2, Constraints(fixed_counts=start, is_moving=is_moving))
    np.testing.assert_allclose(second.start.to_dense(), expected, rtol=1e-5)
    assert (second.counts.sum_topics() > 0).all()  # It still takes its own tokens.


@KINDS
def test_a_sample_is_scaled_to_the_true_tokens_of_each_word_even_of_one_that_it_lacks(start):
    sample = Corpus.from_counts(PLANTED.counts[:20], KEYS)
    is_read = sample.count_words().tokens > 0
    tokens = CORPUS.count_words().tokens
    assert tokens[~is_read].any()
    found = run(start, 1, Constraints(word_tokens=tokens), sample).counts
    np.testing.assert_allclose(found.sum_words(), tokens, rtol=1e-4)
    plain = run(start, 1, Constraints(), sample).counts.to_dense()
    shares = np.where(is_read[:, None], plain, start.to_dense())
    expected = shares * (tokens / shares.sum(axis=1))[:, None]
    np.testing.assert_allclose(found.to_dense(), expected, rtol=1e-4)


@KINDS
def test_earlier_tokens_are_dealt_as_a_words_own_are(start):
    earlier = 2 * CORPUS.count_words().tokens
    found = run(start, 1, Constraints(earlier_tokens=earlier)).counts
    plain = run(start, 1, Constraints()).counts
    np.testing.assert_allclose(found.to_dense(), 3 * plain.to_dense(), rtol=0.01)


def test_splits_of_a_topic_are_merged_first():
    topics = plant().topics
    noise = np.random.default_rng(0).uniform(0.4, 0.6, 200)
    counts = 1000 * np.vstack([topics[0] * noise * 0.9, *topics[1:], topics[0] * (1.2 - noise)]).T
    assert merge_dense_topics(counts, np.eye(5), 4, 0) == [[4, 0], [1], [2], [3]]
    assert merge_dense_topics(counts, np.eye(5), 4, 1) == [[0, 4], [1], [2], [3]]


def test_a_small_seeded_topic_is_not_swallowed():
    counts = (plant().topics * np.array([[1], [900], [1000], [1100]])).T
    assert [0] not in merge_dense_topics(counts, np.eye(4), 3, 0)
    assert merge_dense_topics(counts, np.eye(4), 3, 1)[0] == [0]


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
    bound = compute_evidence_bound(
        csr_matrix(n), np.full((1, 2), 0.5), word_topic, np.array([1.5, 2])
    )
    assert exact - 0.4 < bound < exact


def test_a_large_corpus_is_read_a_window_at_a_time_and_loses_nothing_by_it(monkeypatch):
    corpus = plant(documents=4000)
    whole = fit_topics(corpus.counts, corpus.words, k=4)
    sizes = {"FIRST_TOKENS": 320, "MOST_TOKENS": 900, "FEWEST_SAMPLED_DOCUMENTS": 1}
    for name, size in (sizes | {"ROTATING_TOKENS": (200,) * 9 + (400,) * 2}).items():
        monkeypatch.setattr(tuning, name, size)
    windows = list(plan_rotation(Census(np.array([40]), np.array([4000]), 0, 0), 4).list_windows())
    assert [8 * offset for offset, _ in windows] == [0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 3]
    rotated = fit_topics(corpus.counts, corpus.words, k=4)
    assert rotated.topics.counts.sum() == pytest.approx(corpus.counts.sum(), rel=1e-3)
    assert corpus.errors(rotated)[0].mean() < 1.1 * corpus.errors(whole)[0].mean()
