import json
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_anchor import InputError, TopicModel, fit_topics
from spark_anchor.formats.model import write_model
from spark_anchor.storage.files import ArrowFiles
from tests.planted import plant

CORPUS = plant()
OTHER = TopicModel.from_topics([[1, 2, 1e-300], [3, 1, 0]], ["a", "b", "c"], [0.1, 2])


@pytest.fixture(scope="module")
def model():
    return fit_topics(CORPUS.texts, k=4)


def assert_equal(one, other):
    for name in ("vocabulary", "topic_word", "topic_correlations", "alpha", "prevalence"):
        np.testing.assert_equal(getattr(other, name), getattr(one, name), err_msg=name)
    for name in ("settings", "summary", "history", "seen", "finer"):
        assert getattr(other, name) == getattr(one, name), name
    for name in ("document_model", "ids", "next_id", "names", "anchors", "dropped"):
        np.testing.assert_equal(getattr(other.topics, name), getattr(one.topics, name), name)
    np.testing.assert_equal(other.topics.counts.to_dense(), one.topics.counts.to_dense())
    assert other.reader.tokenizer == one.reader.tokenizer


def test_round_trip_is_exact_and_the_files_are_plain_data(model, tmp_path):
    for name, each in {"fitted é": model, "given": OTHER}.items():
        each.save(tmp_path / name)
        assert_equal(each, TopicModel.load((tmp_path / name).as_uri()))
    table = pq.read_table(tmp_path / "fitted é" / "topics.parquet")
    assert table.column_names == ["word", "probabilities"]
    assert table["probabilities"].type.value_type == pa.float32()
    assert np.array_equal(table["probabilities"].to_pylist(), model.topic_word.T)


def test_a_model_of_format_1_opens_whole():
    old = TopicModel.load(Path(__file__).parent / "format-1")
    assert (old.topic_names[0], old.anchors, old.settings["k"]) == ("Pets", ["cat", "budget"], 2)
    assert old.topic_correlations.shape == (2, 2)
    rows = old.infer(["The CAT’s dog and <b>café</b>, Straße", "tax budget zebra"]).to_pydict()
    assert (rows["knownTokens"], rows["unknownTokens"]) == ([4, 2], [0, 1])
    assert rows["topTopic"] == rows["topicId"] == [0, 1]


@pytest.mark.parametrize("kind", ["edited", "level"])
def test_a_model_of_format_2_opens_whole(kind):
    folder = Path(__file__).parent / "format-2"
    old, stored = TopicModel.load(folder / kind), json.loads((folder / "answers.json").read_text())
    assert {"Bank of England", "NASA"} <= set(old.vocabulary) and old.edits[0]["edit"] == "drop"
    found = old.infer(stored["texts"]).to_pydict()
    for name, expected in stored[kind].items():
        np.testing.assert_allclose(found[name], expected, atol=1e-4, err_msg=name)
    assert old.update(stored["texts"], new_topics=0).topic_ids.tolist() == old.topic_ids.tolist()


def test_a_taught_model_of_format_3_opens_whole():
    folder = Path(__file__).parent / "format-3"
    old, stored = (
        TopicModel.load(folder / "model"),
        json.loads((folder / "answers.json").read_text()),
    )
    assert {"WHO", "error 404", "not working"} <= set(old.vocabulary)
    assert old.topics.cues and old.topics.vectors and old.topics.calibration
    labels = old.label(stored["texts"])
    assert labels["category"].tolist() == stored["category"]
    np.testing.assert_allclose(labels["confidence"], stored["confidence"], atol=1e-4)
    mixtures = old.infer(stored["texts"])["topicDistribution"].to_pylist()
    np.testing.assert_allclose(mixtures, stored["mixtures"], atol=1e-4)


def test_overwriting_needs_leave_and_spares_other_files(model, tmp_path):
    model.save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        OTHER.save(tmp_path)
    OTHER.save(tmp_path, overwrite=True)
    assert TopicModel.load(tmp_path).k == 2
    assert {path.name for path in tmp_path.iterdir()} == {
        "counts.parquet",
        "model.json",
        "notes.txt",
        "topics.parquet",
    }


@pytest.mark.parametrize("name", ["thesis.txt", "model.json", "topics.parquet", "metadata"])
def test_other_peoples_folders_and_files_are_never_replaced(name, tmp_path):
    (tmp_path / name).write_text('{"layers": 3}')
    for target in (tmp_path, tmp_path / name):
        with pytest.raises(InputError, match="not a spark-anchor model"):
            OTHER.save(target, overwrite=True)
    assert (tmp_path / name).read_text() == '{"layers": 3}'


class Killed(BaseException):
    pass


class DyingFiles(ArrowFiles):
    """Dies at a given change, half way through it if it is a write."""

    def __init__(self, changes):
        self.changes = changes

    def write(self, path, content):
        super().write(path, content if self.changes else content[: len(content) // 2])
        self._step()

    def delete(self, path):
        self._step()
        super().delete(path)

    def _step(self):
        self.changes -= 1
        if self.changes < 0:
            raise Killed


def test_a_save_killed_at_any_moment_leaves_the_old_or_the_new_model(model, tmp_path):
    outcomes = set()
    for moment in count():
        path = tmp_path / str(moment)
        model.save(path)
        (path / "notes.txt").write_text("mine")
        try:
            write_model(OTHER, DyingFiles(moment), str(path), overwrite=True)
            break
        except Killed:
            outcomes.add(TopicModel.load(path).k)
        with pytest.raises(Killed):  # and so does the next attempt
            write_model(OTHER, DyingFiles(3), str(path), overwrite=True)
        assert TopicModel.load(path).k in (2, 4)
        OTHER.save(path, overwrite=True)
        assert_equal(OTHER, TopicModel.load(path))
    assert outcomes == {2, 4}


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("topics.parquet", lambda content: content[:-9], "topics.parquet is damaged"),
        ("model.json", lambda content: content[:50], "model.json is missing or damaged"),
        (
            "model.json",
            lambda c: json.dumps(json.loads(c) | {"format_version": 99}).encode(),
            "Upgrade",
        ),
        (
            "model.json",
            lambda c: json.dumps(json.loads(c) | {"alpha": [1]}).encode(),
            "wrong length",
        ),
        ("model.json", lambda c: json.dumps(json.loads(c) | {"tokenizer": 3}).encode(), "damaged"),
        ("model.json", lambda c: b"[]", "model.json is missing or damaged"),
    ],
)
def test_a_damaged_or_newer_model_gets_a_clear_error(name, damage, message, tmp_path):
    OTHER.save(tmp_path)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        TopicModel.load(tmp_path)
