import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_anchor.corpus import packing
from spark_anchor.corpus.counts import EVERYTHING, Corpus
from spark_anchor.corpus.hashing import hash_documents, hash_words
from spark_anchor.sketch.projection import Projection
from spark_anchor.sketch.sample import draw_sample
from spark_anchor.sketch.sums import Weighting, sketch_sums
from tests.planted import random_counts

KEYS = hash_words("abcdef", 0)
COUNTS = random_counts(60, 6, 0.25)  # so few words that some documents are equal


def drawn(rows, budget):
    corpus = Corpus.from_counts(COUNTS[rows], KEYS, False)
    sums = sketch_sums(corpus, KEYS, Projection("striped", 2, 1), Weighting("pairs"), EVERYTHING)
    return draw_sample(corpus, sums, budget)


def obvious(budget):
    """The most documents of lowest key that fit, with all copies of one or none."""
    long_enough = COUNTS[np.ravel(COUNTS.sum(axis=1)) >= 2]
    keys = hash_documents(long_enough, KEYS)
    kept = [key for key in keys if long_enough[keys <= key].nnz <= budget]
    return long_enough[np.argsort(keys)[: len(kept)]].toarray()


@settings(max_examples=20)
@given(st.lists(st.integers(0, 2), min_size=60, max_size=60), st.integers(0, COUNTS.nnz))
def test_a_sample_is_the_same_however_its_documents_are_divided_and_merged(parts, budget):
    a, b, c = (drawn(np.array(parts) == part, budget) for part in range(3))
    whole = drawn(slice(None), budget)
    for each in (a.join(b, budget).join(c, budget), a.join(c.join(b, budget), budget)):
        assert np.array_equal(each.counts.toarray(), obvious(budget))
        assert np.array_equal(each.weights, whole.weights)
        assert (each.limit, each.keys.tolist()) == (whole.limit, whole.keys.tolist())


def test_fetching_by_slices_changes_nothing(monkeypatch):
    monkeypatch.setattr(packing, "BATCH_ENTRIES", 7)
    for budget in (30, COUNTS.nnz):
        found = drawn(slice(None), budget)
        assert np.array_equal(found.counts.toarray(), obvious(budget))
        assert found.is_whole == (budget == COUNTS.nnz)
