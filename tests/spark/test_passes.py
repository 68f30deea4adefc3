import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pyspark.sql.pandas.types import from_arrow_schema

from spark_anchor import InputError
from spark_anchor.corpus import counts as counts_module
from spark_anchor.corpus import packing
from spark_anchor.corpus.counts import Corpus, Part
from spark_anchor.corpus.hashing import hash_words
from spark_anchor.corpus.packing import PACKED, pack_counts, unpack_batches
from spark_anchor.corpus.vectors import VECTOR, vectors_to_counts
from spark_anchor.sketch.projection import Projection
from spark_anchor.sketch.sums import Weighting, sketch_corpus
from spark_anchor.spark import blocks, dataset, reduce
from spark_anchor.spark.failures import input_errors_unwrapped
from spark_anchor.topics.tables import SparseTable
from spark_anchor.train.passes import Constraints, Trainer
from spark_anchor.train.schedules import plan_passes
from tests.planted import dense_projection, papers_q, random_counts

KEYS = hash_words(map(str, range(90)), 0)


def on_spark(spark, counts, partitions, drop_duplicates=False):
    frame = spark.createDataFrame(pack_counts(counts, KEYS).to_pandas(), from_arrow_schema(PACKED))
    return Corpus(dataset.SparkDataset(frame, partitions), 90, drop_duplicates)


@pytest.mark.parametrize(
    ("documents", "partitions", "room"),
    [(200, 1, 10**8), (200, 7, 30_000), (200, 2, 50_000), (5, 4, 10**8)],
    ids=["direct", "streamed", "shuffled", "an empty partition"],
)
def test_sketch_equals_the_papers_dense_q(spark, documents, partitions, room, monkeypatch):
    """Five documents, of which three count, leave one of four partitions empty."""
    monkeypatch.setattr(reduce, "result_bytes", lambda spark: room)
    monkeypatch.setattr(reduce, "REDUCER_BYTES", 200_000)
    counts = random_counts(documents, 90, 0.2)
    q = papers_q(counts)
    with on_spark(spark, counts, partitions) as corpus:
        for kind in ("gaussian", "sparse", "fixed", "striped", "none"):
            projection = Projection(kind, 90 if kind == "none" else 100, 0.05)
            sketch = sketch_corpus(corpus, KEYS, projection, Weighting("pairs"), 10**9)
            expected = q @ dense_projection(projection, KEYS)
            error = np.abs(sketch.compute_projected_rows(slice(None)) - expected).max()
            assert error < 1e-5 * np.abs(expected).max()
            np.testing.assert_allclose(sketch.row_sums, q.sum(axis=1), rtol=1e-12)


@pytest.mark.parametrize("room", [10**8, 40_000, 3000], ids=["direct", "shuffled", "streamed"])
def test_sparse_sums_are_those_of_threads(spark, room, monkeypatch):
    monkeypatch.setattr(reduce, "result_bytes", lambda spark: room)
    counts, table = random_counts(200, 90, 0.2), random_counts(90, 70, 0.1)

    def swept(corpus):
        trainer = Trainer(corpus, Weighting("tokens"))
        return trainer.run(SparseTable(table), plan_passes(1), Constraints()).totals

    with on_spark(spark, counts, 3) as corpus:
        found, expected = swept(corpus), swept(Corpus.from_counts(counts, KEYS, False))
    for name, total in expected.items():
        np.testing.assert_allclose(found[name].toarray(), total.toarray(), rtol=1e-4)


def test_a_slice_is_read_on_the_driver_only_if_it_is_small(spark, monkeypatch):
    with on_spark(spark, random_counts(200, 90, 0.2), 2) as corpus:
        expected, near = corpus.collect(Part(0.1, 0.4)), corpus.fetch(0.5)
        monkeypatch.setattr(dataset, "result_bytes", lambda spark: 1000)
        assert corpus.fetch(0.5) is None
        assert (near.collect(Part(0.1, 0.9)) != corpus.collect(Part(0.1, 0.9))).nnz == 0
        monkeypatch.setattr(dataset, "collected", None)
        assert (near.collect(Part(0.1, 0.4)) != expected).nnz == 0


def test_long_tasks_that_hand_over_often_are_not_taken_for_small_results(spark, monkeypatch):
    routes = []
    monkeypatch.setattr(dataset, "sum_arrays", lambda frame, sent, *_: routes.append(sent))
    with on_spark(spark, random_counts(200, 90, 0.2), 2) as corpus:
        monkeypatch.setattr(counts_module, "HANDOVER_TOKENS", corpus.census.tokens // 9)
        corpus.add_up(None, None, {})
        corpus.add_up(None, None, {}, Part(0, 0.1))
    assert routes == [10, 2]


def test_both_corpora_agree_on_census_and_slices(spark):
    counts = random_counts(200, 90, 0.06)[np.arange(300) % 200]
    local = Corpus.from_counts(counts, KEYS, drop_duplicates=True)
    with on_spark(spark, counts, 2, drop_duplicates=True) as corpus:
        np.testing.assert_equal(vars(corpus.census), vars(local.census))
        assert (corpus.collect(Part(0.2, 0.7)) != local.collect(Part(0.2, 0.7))).nnz == 0
    assert 0 < local.census.duplicates < 98


def test_packed_documents_come_back_in_batches_of_our_size(monkeypatch):
    monkeypatch.setattr(packing, "BATCH_ENTRIES", 400)
    counts = random_counts(200, 90, 0.2)
    packed = pack_counts(counts, KEYS)["entries"]
    found = list(unpack_batches([packed[:0], packed[:3], packed[3:]], 90))
    assert np.array_equal(np.vstack([each.toarray() for each in found]), counts.toarray())
    assert max(each.nnz for each in found) < 600


@given(arrays(np.float32, (7, 5), elements=st.sampled_from([0, 0, -2.5, 2.0**-100, 7])))
def test_a_block_arrives_as_it_was_sent(block):
    layout, target = blocks.Layout((9, 5), block.dtype, 8), np.ones((9, 10))
    for _, start, *cells in blocks.blocks_in(blocks.encode("a", 2, block, layout)):
        assert len(cells[1]) == 4 * np.count_nonzero(block)
        blocks.add_block(target[start:, 5:], *cells, layout)
    assert np.array_equal(target, 1 + np.pad(block.astype(float), ((2, 0), (5, 0))))


def test_sparse_dense_and_null_vectors_are_read_together():
    sparse = {"type": 0, "size": 3, "indices": [2], "values": [5.0]}
    dense = {"type": 1, "size": None, "indices": None, "values": [1.0, 0.0, 2.0]}
    counts = vectors_to_counts(pa.array([dense, sparse, None, dense, sparse], VECTOR)[1:], 3)
    assert counts.toarray().tolist() == [[0, 0, 5], [0, 0, 0], [1, 0, 2], [0, 0, 5]]


def test_a_module_that_executors_lack_is_named(spark):
    def needs_more(batches):
        import a_package_that_is_not_installed  # noqa: F401

    with (
        pytest.raises(InputError, match=r"no module 'a_package.*PYSPARK_PYTHON"),
        input_errors_unwrapped(),
    ):
        spark.range(1, numPartitions=1).mapInArrow(needs_more, "id long").collect()
