"""update, changes, edit and label."""

import json
import shlex

import openpyxl
import pandas as pd
import pytest

from spark_anchor import TopicModel, fit_topics
from spark_anchor.cli.main import main
from tests.planted import Subjects

SUBJECTS = Subjects(8)
TEXTS, DAY = SUBJECTS.texts(range(4), 1000), SUBJECTS.texts([0, 1, 4], 300)


@pytest.fixture(scope="module")
def model():
    return fit_topics(TEXTS, k=4)


@pytest.fixture
def run(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("model")
    pd.DataFrame({"text": TEXTS}).to_csv("all.csv", index=False)
    pd.DataFrame({"text": [*DAY, "=1+1"], "label": "007"}).to_csv("day.csv", index=False)

    def run(line, status=0):
        assert main(shlex.split(line)) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_update_changes_and_a_retry(run):
    assert "1 new, 0 gone, 0 drifted, 4 same" in run("update model day.csv --output new")
    rows = json.loads(run("changes model new --as json"))
    assert [row["status"] for row in rows] == ["same"] * 4 + ["new"]
    assert "count twice" in run("update new day.csv --output new --overwrite", 2)
    assert "--remember must be" in run("update model day.csv --remember 3 --output other", 2)
    run("update model day.csv --align-to new --output again")
    assert TopicModel.load("again").summary["returned_topic_ids"] == [4]


def test_edits_are_numbered_as_the_model_was(run, model):
    word, seed = model.top_words(1)[3][0], SUBJECTS.words(4)[0]
    run(f"edit model day.csv --merge 0,1 --drop 2 --add 'Mine: {seed}' --drop-words {word}")
    edited = TopicModel.load("model")
    assert edited.topic_ids.tolist() == [0, 3, 4] and edited.topic_names[2] == "Mine"
    assert word not in edited.vocabulary
    run("edit model all.csv --split 0 --output parted")
    assert TopicModel.load("parted").topic_ids.tolist() == [0, 3, 4, 5]
    assert "two edits" in run("edit model --merge 0,1 --drop 1", 2)
    assert "Give an INPUT" in run("edit model --split 1", 2)
    assert "no edit" in run("edit model", 2)


def test_labels_go_beside_the_inputs_columns(run, model):
    run("label model day.csv --output labels.xlsx --summary run.json")
    header, *rows = openpyxl.load_workbook("labels.xlsx").active.values
    assert header == ("id", "text", "label", "predicted_label", "topTopic", "topicId", "confidence")
    expected = model.label([*DAY, "=1+1"])["label"]
    assert [row[3] for row in rows] == expected.tolist() and rows[-1][1:3] == ("=1+1", "007")
    with open("run.json") as file:
        assert json.load(file)["counts"]["labelled_rows"] == expected.notna().sum() < len(rows)


def test_spark_gives_the_same(run, spark):
    for engine in ("local", "spark"):
        run(f"update model day.csv --remember 0.5 --output {engine} --engine {engine}")
        run(f"label {engine} day.csv --output {engine}.parquet --engine {engine}")
    local, on_spark = (pd.read_parquet(f"{engine}.parquet") for engine in ("local", "spark"))
    pd.testing.assert_frame_equal(local, on_spark, atol=1e-3)
