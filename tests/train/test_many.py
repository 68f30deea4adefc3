"""Models of many topics, whose tables are sparse."""

import pickle
from functools import cache

import numpy as np
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp

from spark_anchor import InputError, TopicModel, fit_topics, report_topics, sketch_documents
from spark_anchor.formats import model as stored
from spark_anchor.report import reporting
from spark_anchor.topics.probabilities import SparseProbabilities
from spark_anchor.topics.tables import SparseTable
from spark_anchor.train.novelty import find_new_subjects
from spark_anchor.train.passes import Trainer
from spark_anchor.train.surges import Surges
from spark_anchor.tuning import fit as tuning
from tests.planted import many_subjects, plant

K, WORDS = 300, 8 * 310
pytestmark = pytest.mark.filterwarnings("ignore::spark_anchor.TopicWarning")
KINDS = pytest.mark.parametrize("each", [1, 4], ids=["one topic", "mixtures"])


def corpus(each, documents=9000, **options):
    return many_subjects(**{"subjects": K} | options, documents=documents, each=each, size=WORDS)


@cache
def fitted(each):
    return fit_topics(corpus(each)[0], k=K, topics_per_document="one" if each == 1 else None)


@pytest.fixture(autouse=True)
def _never_dense(monkeypatch):
    monkeypatch.setattr(SparseProbabilities, "to_array", None)


def subjects_of(model):
    """The subject that has nine tenths of each topic, or -1."""
    topics = map(model.topics.probabilities.get_topic, range(model.k))
    shares = np.array([np.bincount(np.arange(WORDS) // 8, topic) for topic in topics])
    return np.where(shares.max(axis=1) > 0.9, shares.argmax(axis=1), -1)


def ids(model, counts):
    return model.infer(counts, top_shares=1)["topicId"].to_numpy()


@KINDS
def test_most_subjects_get_a_topic_and_documents_get_theirs(each):
    model, (counts, about) = fitted(each), corpus(each, 300, seed=1)
    subjects = subjects_of(model)
    assert model.k == len(set(model.anchors)) == K
    assert len(set(subjects) - {-1}) > 0.9 * K
    assert model.summary["topics_per_document"] == ("one" if each == 1 else "several")
    assert model.topics.probabilities.cells.nnz < 0.03 * K * WORDS
    top = np.array(model.infer(counts, top_shares=each)["topTopics"].to_pylist())
    assert np.mean(np.sort(subjects[top]) == np.sort(about)) > 0.8
    labelled = model.label(counts, 0)["topTopic"].to_numpy(int)
    assert (subjects[labelled, None] == about).any(axis=1).mean() > 0.85
    assert model.evaluate(counts).perplexity < 16 * each


@KINDS
@pytest.mark.parametrize("most", [0, 1 << 27], ids=["huge", "spelt out"])
def test_it_is_stored_whole(each, most, tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "MOST_SPELT_OUT", most)
    model, counts = fitted(each).drop_topics([3]), corpus(each, 50, seed=1)[0]
    model.save(tmp_path / "model")
    for again in TopicModel.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert again.infer(counts) == model.infer(counts)
        assert again.describe_topics() == model.describe_topics()
        np.testing.assert_equal(again.topic_correlations, model.topic_correlations)
    table = pq.read_table(tmp_path / "model" / "topics.parquet")
    if most:
        assert (
            table["probabilities"][5].as_py()
            == model.topics.probabilities.get_words([5])[:, 0].tolist()
        )
    else:
        assert table.column_names == ["word", "floor"]


@KINDS
def test_an_update_keeps_the_topics_and_adds_a_new_subject(each):
    old, (known, _) = fitted(each), corpus(each, 1500, seed=2)
    novel = many_subjects(1, 100, length=12 * each, first=K + 2, size=WORDS)[0]
    new = old.update(sp.vstack([known, novel]), remember=0.9)
    assert np.mean(ids(new, known) == ids(old, known)) > (0.95 if each == 1 else 0.7)
    assert set(ids(new, novel)) == set(new.summary["new_topic_ids"]) == {K}
    status = new.changes(old).set_index("topicId").status
    assert (len(status), status[K]) == (K + 1, "new")
    # Two topics may have started on one subject, which leaves one with no words to keep.
    assert set(status[old.topic_ids[old.prevalence > 0.005 / K]]) == {"same"}


def test_an_empty_topic_does_not_hide_a_new_subject():
    memory = np.zeros((WORDS, 3), np.float32)
    memory[:8, 0] = memory[8:16, 1] = 500
    novel = many_subjects(1, 100, first=2, size=WORDS)[0]
    topics = SparseTable(sp.csr_matrix(memory))
    surges = Surges(novel, topics.sum_words(), np.zeros(WORDS), {})
    terms = [f"{word:04}" for word in range(WORDS)]
    (found,) = find_new_subjects(novel, terms, surges, topics, topics, young=[])
    assert np.flatnonzero(found.tokens).tolist() == list(range(16, 24))


@KINDS
def test_edits_leave_the_other_topics_alone(each):
    old, (counts, _) = fitted(each), corpus(each)
    a, b = np.flatnonzero(subjects_of(old) >= 0)[[20, 40]]
    merged = old.merge_topics([a, b])
    parted = merged.split_topic(a, counts)
    assert set(subjects_of(parted)[[a, -1]]) == set(subjects_of(old)[[a, b]])
    novel = many_subjects(1, 100, length=12 * each, first=K + 2, size=WORDS)[0]
    added = old.add_topic([str(8 * (K + 2))], sp.vstack([counts[:1000], novel]), "Novel")
    assert (added.topic_names[-1], subjects_of(added)[-1]) == ("Novel", K + 2)
    fewer = old.drop_words(old.anchors[a])
    assert old.anchors[a] not in fewer.top_words(3)[a]
    single = corpus(1, 500, seed=3)[0]
    before = ids(old, single)
    others = ~np.isin(before, [a, b])
    for edited in merged, parted, added, fewer, old.drop_topics([a]):
        assert np.mean(ids(edited, single)[others] == before[others]) > 0.97


def test_seeds_a_sketch_and_an_earlier_model_guide_it():
    counts, seed = corpus(1)[0], str(8 * 17)
    options = {"k": K, "seed_words": {"Mine": [seed]}, "align_to": fitted(1)}
    model = fit_topics(sketch=sketch_documents(counts), **options)
    assert subjects_of(model)[model.topic_names.index("Mine")] == 17
    assert np.mean(ids(model, counts[:500]) == ids(fitted(1), counts[:500])) > 0.85


def test_too_many_topics_are_refused():
    with pytest.raises(InputError, match="anchor candidates"):
        fit_topics(plant().counts, k=K)
    with pytest.raises(InputError, match="Only passes"):
        fit_topics(plant().counts, k=6000, refine_passes=0)


def test_a_page_too_large_for_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(reporting, "MOST_DENSE_CELLS", K * WORDS - 1)
    with pytest.raises(InputError, match="level of the model's tree"):
        report_topics(fitted(1))


def test_empty_columns_of_a_wide_matrix_change_nothing():
    narrow, columns = plant().counts, 2500 * np.arange(200)
    wide = sp.csr_matrix((narrow.data, columns[narrow.indices], narrow.indptr), (1500, 1 << 19))
    model, twin = fit_topics(wide, k=4), fit_topics(narrow, map(str, columns), k=4)
    assert len(model.vocabulary) == 1 << 19
    np.testing.assert_allclose(
        model.topics.probabilities.get_words(columns), twin.topic_word, rtol=1e-3
    )
    assert (ids(model, wide) == ids(twin, narrow)).mean() > 0.99
    with pytest.raises(InputError, match="over the limit"):
        fit_topics(
            sp.csr_matrix((narrow.data, narrow.indices, narrow.indptr), (1500, 1 << 25)), k=4
        )


def test_samples_grow_and_only_the_last_pass_reads_everything(monkeypatch):
    for name, value in {
        "FIRST_TOKENS": 100,
        "MOST_TOKENS": 300,
        "ROTATING_TOKENS": (100,) * 8 + (150,) * 2,
        "FEWEST_SAMPLED_DOCUMENTS": 1,
    }.items():
        monkeypatch.setattr(tuning, name, value)
    shares, part, planted = [], Trainer.select_part, plant(documents=3000)
    monkeypatch.setattr(
        Trainer, "select_part", lambda *given: shares.append(given[1]) or part(*given)
    )
    model = fit_topics(planted.counts, planted.words, k=4)
    *sampled, last = shares[-model.summary["refine_passes"] :]
    assert sampled == sorted(sampled)
    assert sampled[0] < sampled[-1] < 0.3 < last == 1
    assert planted.errors(model)[0].max() < 0.1
