import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_anchor.corpus.hashing import draw_bits, hash_words
from spark_anchor.sketch.projection import Projection
from tests.planted import dense_projection

KINDS = ["gaussian", "sparse", "fixed", "striped"]
WORDS = [f"w{i}" for i in range(3000)]


@pytest.mark.parametrize("kind", KINDS)
def test_entries_have_mean_zero_and_variance_one_and_columns_are_even(kind):
    p = dense_projection(Projection(kind, 250, 0.03), hash_words(WORDS, 0))
    assert abs(p.mean()) < 0.01
    assert p.var() == pytest.approx(1, abs=0.03)
    assert np.all(np.abs((p**2).mean(axis=0) - 1) < 0.5)


@pytest.mark.parametrize("kind", KINDS)
def test_a_row_depends_on_the_word_and_the_seed_alone(kind):
    projection = Projection(kind, 64, 0.1)
    whole = dense_projection(projection, hash_words(WORDS[:50], 3))
    assert np.array_equal(
        dense_projection(projection, hash_words(WORDS[40:9:-1], 3)), whole[40:9:-1]
    )
    assert not np.array_equal(dense_projection(projection, hash_words(WORDS[:50], 4)), whole)


@given(st.integers(2, 200), st.floats(0.001, 1))
def test_structured_rows_have_exactly_their_share_of_entries(dimensions, density):
    keys, wanted = hash_words(WORDS[:20], 0), max(1, int(density * dimensions + 1e-9))
    fixed = dense_projection(Projection("fixed", dimensions, density), keys)
    assert np.all((fixed != 0).sum(axis=1) == wanted)
    striped = dense_projection(Projection("striped", dimensions, density), keys)
    edges = np.arange(wanted) * dimensions // wanted
    assert np.all(np.add.reduceat((striped != 0).astype(int), edges, axis=1) == 1)


@pytest.mark.parametrize("kind", KINDS)
def test_distances_survive(kind):
    points = np.random.default_rng(0).normal(size=(20, len(WORDS)))
    projected = points @ dense_projection(Projection(kind, 1024, 0.01), hash_words(WORDS, 0)) / 32
    ratios = np.linalg.norm(projected, axis=1) / np.linalg.norm(points, axis=1)
    assert np.abs(ratios - 1).max() < 0.1


def test_sparse_kinds_are_stored_as_indices_and_signs():
    pattern = Projection("striped", 1024, 0.01).make_pattern(hash_words(WORDS, 0))
    assert (pattern.dtype, pattern.nnz, set(pattern.data)) == (np.int8, 30_000, {-1, 1})


def test_the_generator_is_splitmix64():
    expected = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert draw_bits(np.zeros(1, np.uint64), np.arange(3)).tolist() == expected
