"""An update counts each row once."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_anchor import AnchorLDA, InputError, TopicModel, fit_topics, sketch_documents
from spark_anchor.corpus.seen_rows import CAPACITY, HASH_RANGE, SeenRows
from tests.text.prose import SUBJECTS, prose

pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")
EXPORT = prose(1200)


@pytest.fixture(scope="module")
def model():
    return fit_topics(EXPORT[:600], k=3)


def test_a_growing_export_is_counted_once(model, tmp_path):
    for rows in (800, 1000, 1200):
        model.save(tmp_path / "model", overwrite=True)
        model = TopicModel.load(tmp_path / "model").update(EXPORT[:rows][::-1])
        assert model.summary["seen_documents"] == rows - 200
    assert model.summary["documents"] == 1200


def test_a_window_that_overlaps_is_counted_once(model):
    assert model.update(EXPORT[500:900]).summary["documents"] == 900


def test_a_part_of_the_old_rows_is_refused_until_it_is_forgotten(model):
    with pytest.raises(InputError, match="already seen"):
        model.update(EXPORT[100:300])
    assert model.update(EXPORT[100:300], remember=0).summary["documents"] == 200


def test_a_sketch_with_many_old_rows_is_refused_with_their_share(model):
    with pytest.raises(InputError, match="about 25% of these rows"):
        model.update(sketch=sketch_documents(EXPORT[500:900]))


def test_short_texts_that_recur_by_chance_all_count():
    random = np.random.default_rng(0)
    chances = 1 / np.arange(1, 21)

    def draw(rows):
        words = (SUBJECTS[row % 3] for row in range(rows))
        return [" ".join(random.choice(own, 2, p=chances / chances.sum())) for own in words]

    later = fit_topics(draw(2000), k=3).update(draw(2000))
    assert later.summary["seen_documents"] == 0


def test_the_memory_is_bounded_and_still_tells_the_share():
    hashes = np.random.default_rng(0).integers(HASH_RANGE, size=4 * CAPACITY) | 1
    old = SeenRows.from_hash_batches([hashes[: 3 * CAPACITY]])
    new = SeenRows.from_hash_batches([hashes[2 * CAPACITY :]])
    assert len(old.hashes) == CAPACITY
    assert old.find_overlap(new, copies_count=False).share == pytest.approx(0.5, abs=0.01)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(-1, 20), max_size=20), max_size=4))
def test_the_memory_is_a_count_of_each_hash_however_it_is_batched(batches):
    seen = SeenRows()
    for batch in batches:
        seen.merge(SeenRows.from_hash_batches([np.array(batch, np.int64)]))
    rows = [code for batch in batches for code in batch if code >= 0]
    assert dict(zip(seen.hashes, seen.counts, strict=True)) == {c: rows.count(c) for c in rows}
    assert SeenRows.from_table(seen.to_table()) == seen


@pytest.mark.connect
def test_spark_leaves_out_the_same_rows(spark):
    def frame(texts):
        return spark.createDataFrame([(text,) for text in texts], "text string").repartition(3)

    summary = AnchorLDA(k=3).fit(frame(EXPORT[:600])).update(frame(EXPORT)).topicModel.summary
    assert (summary["seen_documents"], summary["documents"]) == (600, 1200)
