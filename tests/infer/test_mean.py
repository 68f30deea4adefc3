import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_anchor.infer.logarithm import log_sum
from tests.infer.cases import random_alpha, random_documents, random_topics, solve


def plain_fixed_point(psi, alpha, counts):
    theta = np.full((len(counts), len(alpha)), 1 / len(alpha))
    for _ in range(20_000):
        new = alpha + theta * ((counts / (theta @ psi.T)) @ psi)
        new /= new.sum(axis=1, keepdims=True)
        if np.abs(new - theta).max() < 1e-11:
            return new
        theta = new
    raise AssertionError("the twin did not converge")


@given(
    seed=st.integers(0, 2**32),
    k=st.integers(1, 40),
    tokens=st.integers(0, 300),
    kind=st.sampled_from(["below", "above", "mixed"]),
)
def test_mean_is_the_fixed_point(seed, k, tokens, kind):
    random = np.random.default_rng(seed)
    psi, alpha = random_topics(random, 200, k, 0.3, sharpness=0.2), random_alpha(random, k, kind)
    counts = random_documents(random, psi, 3, tokens)
    expected = plain_fixed_point(psi, alpha, counts)
    np.testing.assert_allclose(solve(psi, alpha, counts).mixtures, expected, atol=5e-4)


@pytest.mark.parametrize("words", range(1, 10))
def test_every_word_counts_once_whatever_the_length(words):
    counts = np.r_[np.arange(1, words + 1), np.zeros(10 - words)]
    expected = (counts + 0.5) / (counts + 0.5).sum()
    np.testing.assert_allclose(solve(np.eye(10), 0.5, counts).mixtures[0], expected, atol=1e-6)


@given(st.lists(st.floats(1e-300, 1e300), max_size=40))
def test_log_sum_matches_the_library(values):
    values = np.array(values, float)
    weights = np.linspace(-1, 3, len(values))
    terms = weights * np.log(values)
    assert abs(log_sum(weights, values) - terms.sum()) <= 2e-15 * np.abs(terms).sum()
