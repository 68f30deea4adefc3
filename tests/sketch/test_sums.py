import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from spark_anchor.corpus import packing
from spark_anchor.corpus.counts import EVERYTHING, Corpus, Part
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.dataset import local
from spark_anchor.sketch import products
from spark_anchor.sketch import sums as sums_module
from spark_anchor.sketch.projection import Projection
from spark_anchor.sketch.sums import Weighting, plan_bands, sketch_corpus, sketch_rows, sketch_sums
from tests.planted import dense_projection, papers_q, random_counts

KEYS = hash_words(map(str, range(90)), 0)


def sketched(counts, projection, weighting="pairs", task_bytes=10**9):
    keys = KEYS[: counts.shape[1]]
    corpus = Corpus.from_counts(counts, keys, drop_duplicates=False)
    return sketch_corpus(corpus, keys, projection, Weighting(weighting), task_bytes)


@pytest.mark.parametrize("kind", ["gaussian", "sparse", "fixed", "striped", "none"])
@pytest.mark.parametrize("threads", [1, 7])
@pytest.mark.parametrize("density", [0.03, 0.4], ids=["short", "long"])
def test_sketch_equals_the_papers_dense_q(kind, threads, density, monkeypatch):
    monkeypatch.setattr(local, "thread_count", lambda: threads)
    counts = random_counts(300, 90, density)
    projection = Projection(kind, 90 if kind == "none" else 150, 0.02)
    sketch, q = sketched(counts, projection), papers_q(counts)
    expected = q @ dense_projection(projection, KEYS)
    assert (
        np.abs(sketch.compute_projected_rows(slice(None)) - expected).max()
        < 1e-5 * np.abs(expected).max()
    )
    np.testing.assert_allclose(sketch.row_sums, q.sum(axis=1), rtol=1e-12)


@given(st.integers(2, 60), st.integers(2, 200), st.floats(0.01, 0.9), st.integers(0, 99))
def test_kernel_equals_scipy_across_block_edges(documents, width, density, seed):
    counts = random_counts(documents, 90, density, seed)
    weights = np.random.default_rng(seed).random(documents) + 0.1
    signs = Projection("fixed", width, 0.02).make_pattern(KEYS)
    total = np.ones((90, width), np.float32)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(products, "BLOCK_DOCUMENTS", 16)
        patch.setattr(products, "SHORT_BLOCK_DOCUMENTS", 16)
        products.add_products(total, counts, weights, signs)
    expected = 1 + counts.T @ (weights[:, None] * (counts @ signs.toarray()))
    np.testing.assert_allclose(total, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize("kind", ["striped", "gaussian"])
def test_a_small_budget_and_early_handovers_change_nothing(kind, monkeypatch):
    counts, projection = random_counts(200, 90, 0.3), Projection(kind, 150, 0.05)
    whole = sketched(counts, projection)
    monkeypatch.setattr(sums_module, "MAX_ADDITIONS", 0)
    monkeypatch.setattr(packing, "BATCH_ENTRIES", 500)
    banded = sketched(counts, projection, task_bytes=90 * 4 * 70)
    np.testing.assert_allclose(banded.products, whole.products, atol=1e-4)
    np.testing.assert_allclose(banded.sums, whole.sums)


@given(st.integers(1, 10**7), st.integers(2, 5000), st.integers(10**8, 10**10))
def test_bands_cover_the_columns_within_the_budget(words, dimensions, budget):
    widths = [band.stop - band.start for band in plan_bands(words, dimensions, budget)]
    assert sum(widths) == dimensions
    assert 4 * words * max(widths) <= budget


def test_long_sums_stay_accurate_in_float32():
    documents = 2_000_000
    arrays = np.ones(2 * documents, np.float32), np.tile([0, 1], documents)
    counts = sp.csr_matrix((*arrays, 2 * np.arange(documents + 1)))
    sketch = sketched(counts, Projection("fixed", 4, 0.75), "tokens")
    expected = documents * dense_projection(sketch.projection, sketch.keys)[::-1]
    np.testing.assert_allclose(
        sketch.compute_projected_rows(slice(None)), expected, atol=1e-4 * documents
    )


def test_corpus_skips_short_documents_and_counts_long_copies_once():
    rows = [[0] * 6, [1, 0, 0, 0, 0, 0], *[[1, 1, 0, 0, 0, 0]] * 3, *[[1, 2, 1, 1, 1, 0]] * 4]
    census = Corpus.from_counts(
        sp.csr_matrix(np.float32(rows)), KEYS[:6], drop_duplicates=True
    ).census
    assert (census.documents, census.skipped, census.duplicates, census.tokens) == (4, 2, 3, 12)


def test_slices_divide_the_corpus_whatever_its_order():
    counts = random_counts(400, 90, 0.2)
    corpus, backwards = (Corpus.from_counts(c, KEYS, False) for c in (counts, counts[::-1]))
    first, rest = corpus.collect(Part(0, 0.25)), corpus.collect(Part(0.25, 1))
    assert 70 < first.shape[0] < 130
    assert first.sum() + rest.sum() == corpus.census.tokens
    assert (first != backwards.collect(Part(0, 0.25))).nnz == 0


@pytest.mark.parametrize("kind", ["striped", "gaussian"])
@pytest.mark.parametrize("task_bytes", [10**9, 90 * 4 * 70])
def test_some_rows_and_the_middle_equal_those_of_the_whole_sketch(kind, task_bytes, monkeypatch):
    counts, projection = random_counts(200, 90, 0.3), Projection(kind, 150, 0.05)
    whole, words = sketched(counts, projection), np.arange(3, 90, 4)
    monkeypatch.setattr(sums_module, "MAX_ADDITIONS", 0)
    monkeypatch.setattr(packing, "BATCH_ENTRIES", 500)
    corpus = Corpus.from_counts(counts, KEYS, drop_duplicates=False)
    sums = sketch_sums(corpus, KEYS, projection, whole.weighting, EVERYTHING)
    some = sketch_rows(sums, words, corpus, task_bytes, EVERYTHING)
    middle = dense_projection(projection, KEYS).T @ whole.products / projection.scale
    for sketch in (some, whole):
        np.testing.assert_allclose(sketch.sums, whole.sums)
        np.testing.assert_allclose(sketch.get_rows(words), whole.products[words], atol=1e-4)
        np.testing.assert_allclose(sketch.compute_middle(), middle, atol=1e-5 * middle.max())
    with pytest.raises(IndexError):
        some.get_rows(np.array([4]))


def test_kernel_is_exact_beyond_the_range_of_its_narrow_panels():
    counts, signs = random_counts(20, 90, 0.5), Projection("fixed", 70, 0.2).make_pattern(KEYS)
    counts.data[7] = 40_000
    total, weights = np.zeros((90, 70), np.float32), np.ones(20)
    products.add_products(total, counts, weights, signs)
    expected = counts.T @ (counts @ signs.toarray().astype(float))
    np.testing.assert_allclose(total, expected, rtol=1e-6)
