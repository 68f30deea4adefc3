import csv
import subprocess
import sys

import pytest

from spark_anchor import TopicModel
from spark_anchor.cli.main import main
from spark_anchor.formats.model import read_model, write_model
from spark_anchor.storage.files import ArrowFiles
from tests.planted import plant

CORPUS = plant(documents=120)
MODEL = TopicModel.from_topics(CORPUS.topics, CORPUS.words)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_model(MODEL, ArrowFiles(), "model", False, {"metadata/part-00000": b"{}"})
    return tmp_path


def test_a_report_of_a_model_alone_starts_no_jvm(folder):
    program = """
import sys
from spark_anchor.cli.main import main
assert main(["rename", "model", "2=Deep sea"]) == 0
assert main(["report", "model", "--output", "model/report.html"]) == 0
assert "pyspark" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
    assert '"name":"Deep sea"' in (folder / "model" / "report.html").read_text("utf-8")


def test_a_report_of_a_spreadsheet_goes_to_any_uri(spark, folder, viewfs_folder, capsys):
    with open("in.csv", "w", newline="") as file:
        rows = [(text, f"0{1 + n % 9}/03/2021", "é") for n, text in enumerate(CORPUS.texts)]
        csv.writer(file, delimiter=";").writerows([("text", "Sent on", "to"), *rows])
    line = ["report", "model", f"{folder}/in.csv", "--output", "viewfs://test/data/report.html"]
    line += ["--time-col", "sent on", "--group-col", "to"]
    assert main(line) == 2
    assert "'sent on' are ambiguous" in capsys.readouterr().err
    assert main([*line, "--time-format", "day-first"]) == 0
    page = (viewfs_folder / "report.html").read_text("utf-8")
    assert '"2021-03-09"' in page and '"labels":["é"],"regular":1,"documents":[120]' in page


def test_rename_changes_only_the_names(capsys):
    before = read_model(ArrowFiles(), "model")[1]
    assert main(["rename", "model", "0=a=b", "3=Navy"]) == 0
    assert main(["rename", "model", "3=", "1=Law", "--output", "copy"]) == 0
    assert "Law" in capsys.readouterr().out
    for path, names in (
        ("model", ["a=b", None, None, "Navy"]),
        ("copy", ["a=b", "Law", None, None]),
    ):
        model, parts = read_model(ArrowFiles(), path)
        assert (model.topics.names, parts) == (names, before)


def test_topics_can_go_to_a_file(folder, capsys):
    line = ["topics", "model", "--as", "csv"]
    assert (
        main([*line, "--output", "a.csv"]) == main([*line, "--output", "a.csv", "--overwrite"]) == 0
    )
    assert main(line) == 0
    assert capsys.readouterr().out == (folder / "a.csv").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rename model 4=Navy", "from 0 to 3"),
        ("rename model 1=Foreign trade", "'trade' is not TOPIC=NAME"),
        ("rename model 1=a 1=b", "named twice"),
        ("rename model 1=a --output model", "--overwrite"),
        ("report model", "--output is required"),
        ("report model --output new --time-col year", "there is none"),
        ("report model nothing.csv --output new", "nothing.csv"),
        ("report model --output model/model.json --overwrite", "not a spark-anchor report"),
        ("topics model --output model/topics.parquet --overwrite", "overlaps"),
    ],
)
def test_bad_input_exits_2_and_changes_nothing(folder, capsys, line, message):
    assert main(line.split()) == 2
    assert message in capsys.readouterr().err
    assert TopicModel.load("model").topic_names == MODEL.topic_names
    assert not (folder / "new").exists()


def test_a_config_files_shared_output_is_not_where_topics_go(folder, capsys):
    (folder / "job.toml").write_text('output = "model"\n')
    assert main(["topics", "model", "--config", "job.toml"]) == 0
    assert "prevalence" in capsys.readouterr().out
