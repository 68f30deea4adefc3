"""Categories and embeddings on the command line, the counts of `label`, and `search`."""

import json
import shlex
from pathlib import Path

import pandas as pd
import pytest

from spark_anchor import TopicModel, fit_topics
from spark_anchor.cli.main import main
from spark_anchor.report import sorting
from tests.tagged import SUBJECTS, TABLE, TAGS, TEXTS, make_encoder


@pytest.fixture(scope="module")
def model():
    return fit_topics(TEXTS, k=4, categories=TAGS)


@pytest.fixture
def run(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("model")
    TABLE.to_csv("all.csv", index=False)

    def run(line, status=0):
        assert main([*shlex.split(line), "--summary", "run.json"]) == status
        printed = capsys.readouterr()
        run.summary = json.loads(Path("run.json").read_text())
        run.log = printed.err
        return printed.err if status else printed.out

    return run


def test_a_fit_takes_tags_from_a_column_that_looks_like_the_text(run):
    TABLE[["body", "tag"]].rename(columns={"tag": "Text"}).to_csv("tagged.csv", index=False)
    printed = run("fit tagged.csv -k 4 --category-col text --output new")
    assert "of 90 tagged rows, cross-validated" in printed and "Cards" in printed
    assert run.summary["categories"]["accuracy"] > 0.9
    assert run("topics new --as csv").splitlines()[0].split(",")[6] == "category"
    rows = json.loads(run("topics new --as json"))
    assert {row["category"] for row in rows} == {"Cards", "Fees", None}


def test_a_fit_takes_embeddings_and_tags_that_are_numbers(run):
    numbers = TABLE.tag.map({"Cards": 1, "Fees": 2})
    TABLE[["body"]].assign(n=numbers, e=make_encoder()(TEXTS)).to_parquet("all.parquet")
    run("fit all.parquet -k 4 --category-col n --embedding-col e --output new")
    assert set(TopicModel.load("new").topic_categories) == {"1", "2", None}
    assert run.summary["counts"]["embedded_documents"] > 500


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit all.csv -k 4 --category-col tags --output new", "Did you mean 'tag'"),
        ("fit all.csv -k 4 --category-col body --text-col body --output new", "the documents"),
        ("update model --sketch s --category-col tag --output new", "a sketch has none"),
        ("sweep all.csv -k 3,4 --encoder name", "does not take --encoder"),
        ("topics plain --level categories", "no categories"),
        ("topics model --level categorise", "or 'categories'"),
        ("evaluate plain all.csv --category-col tag", "no categories"),
        ("compare plain all.csv", "nothing to compare"),
        ("compare model all.csv --words 0", "with --by"),
        ("search model all.csv", "--query is required"),
        ("search model all.csv --query a --top 0", "--top must be"),
        ("search model all.csv --query unheard", "none that a document has"),
    ],
)
def test_what_cannot_be_done_is_explained(run, model, line, message):
    TopicModel.from_topics(model.topic_word, model.vocabulary).save("plain")
    assert message in run(line, 2)


def test_evaluate_folds_tags_and_reports_those_that_the_model_lacks(run):
    TABLE.assign(truth=TABLE.truth.str.upper().fillna("Other")).to_csv("test.csv", index=False)
    assert "'Other' (150)" in run("evaluate model test.csv --category-col truth")
    scores = run.summary["evaluation"]["categories"]
    assert scores["accuracy"] == pytest.approx(0.75, abs=0.02)
    assert scores["unsorted"] == pytest.approx(0.25, abs=0.02)
    assert [each["category"] for each in scores["by_category"]] == ["Cards", "Fees", "Other"]
    assert "categories" not in json.loads(run("evaluate model test.csv --as json"))


def test_update_counts_its_corrections(run):
    TABLE.assign(tag=TABLE.truth.fillna("Loans")).to_csv("more.csv", index=False)
    run("update model more.csv --category-col tag --output new")
    corrected = run.summary["counts"]["corrected_documents"]
    assert corrected > 140 and f"{corrected} corrected" in run.log


@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out.xlsx"])
def test_label_counts_the_rows_that_it_writes(run, model, output, monkeypatch):
    monkeypatch.setattr(sorting, "_MOST_LINES", 3)
    pd.DataFrame({"text": [*TEXTS, "unheard"], "category": "x"}).to_csv("in.csv", index=False)
    printed = run(f"label model in.csv --output {output}")
    assert "(1 more)" in printed and "(no label)" in printed and "(no category)" in printed
    labels = model.label([*TEXTS, "unheard"])
    for column in ("label", "category"):
        found = {each[column] or "": each["rows"] for each in run.summary["rows"][f"by_{column}"]}
        assert found == labels[column].fillna("").value_counts().to_dict()


def test_the_level_of_categories_has_volumes(run, model):
    level = model.coarsen("categories")
    assert level.topic_names == ["Cards", "Fees", "(no category)"]
    assert level.label(TEXTS).category.equals(model.label(TEXTS).category)
    level.save("level")
    assert TopicModel.load("level").coarsen(2).coarsen("categories").k == 3
    rows = json.loads(run("compare model all.csv --level categories --as json"))
    for row, truth in zip(rows, (300, 150, 150), strict=True):
        assert truth - 90 < row["volumeLow"] < truth < row["volumeHigh"] < truth + 90
    assert "of all 600 documents" in run("compare model all.csv --level categories")
    assert "volume" in run("compare model all.csv --level categories --by truth")
    run("report model all.csv --level categories --earlier model --output report.html")


def test_search_finds_a_code_and_prints_no_control_code(run):
    long = f"{TEXTS[2]}. " * 30 + "See \x1b[2J ticket QX-4417."
    pd.DataFrame({"text": [*TEXTS, long]}).to_csv("in.csv", index=False)
    query = f"{SUBJECTS.words(0)[0]} qx-4417"
    printed = run(f"search model in.csv --query '{query}' --top 3")
    assert "\x1b" not in printed and "QX-4417" in printed.splitlines()[1]
    rows = json.loads(run(f"search model in.csv --query '{query}' --top 3 --as json"))
    assert [row["category"] for row in rows] == ["Fees", "Cards", "Cards"]
    assert run("search model in.csv --query 4417 --as csv").count("\n") == 2


def test_spark_labels_and_searches_as_the_local_engine_does(run, spark):
    for line in (
        "label model all.csv --output out.parquet --overwrite",
        "label model all.csv --output out.csv --overwrite",
        f"search model all.csv --query '{TEXTS[5]}'",
    ):
        assert run(f"{line} --engine spark") == run(f"{line} --engine local")
