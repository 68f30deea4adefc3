"""update, changes, edit and label."""

import json
import shlex
from datetime import datetime, time, timedelta
from pathlib import Path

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


def test_an_update_forgets_by_the_dates_of_a_column(run):
    for name, day, texts in (("a", "20.03.2024", DAY[:150]), ("b", "22.03.2024", DAY)):
        pd.DataFrame({"text": texts, "day": day}).to_csv(f"{name}.csv", index=False)
        run(f"update model {name}.csv --time-col day --remember 0.9 --output model --overwrite")
    documents = TopicModel.load("model").summary["documents"]
    assert documents == pytest.approx((900 + 150) * 0.9**2 + 150, abs=10)
    assert "--remember is the weight" in run("update model all.csv --time-col day --output c", 2)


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


@pytest.mark.slow
def test_spark_gives_the_same(run, spark):
    for engine in ("local", "spark"):
        run(f"update model day.csv --remember 0.5 --output {engine} --engine {engine}")
        run(f"label {engine} day.csv --output {engine}.parquet --engine {engine}")
    local, on_spark = (pd.read_parquet(f"{engine}.parquet") for engine in ("local", "spark"))
    pd.testing.assert_frame_equal(local, on_spark, atol=1e-3)


def stored(path="model"):
    model = TopicModel.load(path)
    return model.topic_ids.tolist(), model.topic_names, model.edits, model.topic_word.tolist()


@pytest.mark.parametrize(
    "line",
    [
        "edit model --merge 1,2",
        "edit model --drop 0 --output ./model/ --overwrite",
        "rename model 1=Trade",
    ],
)
def test_a_change_in_place_is_undone_once(run, line):
    before = stored()
    run(line)
    assert stored() != before
    run("edit model --undo --output copy")
    assert stored("copy") == before != stored()
    run("edit model --undo")
    assert stored() == before
    assert "nothing to undo" in run("edit model --undo", 2)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("--merge 1,2", "--merge 1,2"),
        ("--merge 1,2", "--merge '2, 1' --drop 0"),
        ("--drop 1", "--drop 0,01"),
        ("all.csv --split 0", "all.csv --split 0:2"),
    ],
)
def test_a_repeated_edit_is_refused_unless_it_is_meant(run, first, second):
    run(f"edit model {first}")
    once = stored()
    assert "add --again" in run(f"edit model {second}", 2)
    assert stored() == once
    run(f"edit model {first} --again")
    assert len(TopicModel.load("model").edits) == 2
    run("edit model --undo")
    assert stored() == once


def test_a_repeated_rename_keeps_the_undo(run):
    before = stored()
    run("rename model 1=Trade")
    run("rename model 1=Trade")
    run("edit model --undo")
    assert stored() == before


@pytest.mark.parametrize("line", ["update model day.csv", "fit all.csv -k 3"])
def test_an_undo_never_throws_later_work_away(run, line):
    run("edit model --merge 1,2")
    run(f"{line} --output model --overwrite")
    later = stored()
    assert "nothing to undo" in run("edit model --undo", 2)
    assert stored() == later and not Path("model/undo").exists()


def test_a_copy_does_not_hold_the_previous_model(run):
    run("edit model --merge 1,2")
    run("rename model 0=Trade --output copy")
    assert "nothing to undo" in run("edit copy --undo", 2)


def test_no_name_sends_codes_to_the_terminal(run):
    printed = [run("rename model '0=a\x1b[2Jb\u202e'"), run("topics model --tree")]
    run("topics model --tree --output tree.txt")
    printed += [Path("tree.txt").read_text(), str(TopicModel.load("model").tree)]
    assert all(r"a\x1b[2Jb\u202e" in text for text in printed)


@pytest.mark.parametrize("engine", ["local", pytest.param("spark", marks=pytest.mark.spark)])
def test_a_sheets_cells_come_back_with_their_types_and_formats(run, request, engine):
    if engine == "spark":
        request.getfixturevalue("spark")
    columns = {
        "text": TEXTS[:3],
        "When": [datetime(2023, 1, 3), datetime(2023, 1, 3, 9, 30), time(9, 30)],
        "mixed": [7, "007", True],
        "share": [0.125, None, timedelta(hours=30)],
    }
    book = openpyxl.Workbook()
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        book.active.append(row)
    book.active["D2"].number_format = "0.0%"
    book.save("in.xlsx")

    def cells(path, first):
        rows = openpyxl.load_workbook(path).active.iter_rows(min_col=first, max_col=first + 3)
        return [(cell.value, cell.data_type, cell.number_format) for row in rows for cell in row]

    for command in ("label", "transform"):
        run(f"{command} model in.xlsx --output {command}.xlsx --engine {engine}")
        assert cells(f"{command}.xlsx", 2) == cells("in.xlsx", 1)
    run(f"label model in.xlsx --output out.parquet --engine {engine}")
    table = pd.read_parquet("out.parquet")
    assert table["mixed"].tolist() == ["7", "007", "TRUE"]
    assert not [name for name in table if name.startswith("__")]
