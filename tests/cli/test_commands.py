import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_anchor import TopicModel
from spark_anchor.cli.main import main
from tests.planted import plant

CORPUS = plant()
PROGRAMS = Path(sys.executable).parent


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    pq.write_table(
        pa.table({"id": range(1501), "text": [*CORPUS.texts, ""]}), folder / "in.parquet"
    )
    TopicModel.from_topics(CORPUS.topics, CORPUS.words).save(folder / "true")
    TopicModel.from_topics(CORPUS.topics + 0.01, CORPUS.words).save(folder / "blurred")
    return folder


@pytest.fixture
def run(folder, capsys, monkeypatch):
    monkeypatch.chdir(folder)

    def run(line):
        status = main(line.replace("@", f"{folder}/").split())
        return status, *capsys.readouterr()

    return run


@pytest.mark.connect
def test_fit_then_transform(spark, run, folder):
    (folder / "job.toml").write_text("k = 9\ninference = 'mean'\n[fit]\nrefine-passes = 2\n")
    status, out, err = run("fit @in.parquet -k 4 --output viewfs://test/data/m --config job.toml")
    assert status == 0
    assert len(out.splitlines()) == 5
    assert "1,500 used, 1 skipped" in err and "pass 2" in err and "pass 3" not in err
    assert run("transform viewfs://test/data/m @in.parquet --output @out --quiet") == (0, "", "")
    assert sorted(pq.read_table(folder / "out")["id"].to_pylist()) == list(range(1501))


@pytest.mark.connect
def test_evaluate_exits_3_for_the_worse_model(spark, run):
    status, out, _ = run("evaluate @true @in.parquet --against @blurred --as json --engine spark")
    assert (status, json.loads(out)["against"]["passed"]) == (0, True)
    status, out, _ = run("evaluate @blurred @in.parquet --against @true --tolerance 0.1")
    assert status == 3
    assert "FAILED" in out


def test_a_csv_file_goes_to_a_model_mixtures_and_a_report_with_no_pyspark(tmp_path):
    (tmp_path / "in.csv").write_text("\n".join(["text", *CORPUS.texts[:300]]))
    program = """if True:
        import sys
        sys.modules["pyspark"] = None  # importing it now fails
        from spark_anchor.cli.main import main
        sys.exit(max([main(line.split()) for line in sys.argv[1:]]))
    """
    lines = ["fit in.csv -k 4 --output m", "transform m in.csv --output out.csv"]
    command = [sys.executable, "-c", program, *lines, "report m in.csv --output out.html"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Engine: local, as the input is under") == 3
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 301


def test_sweep_recommends_the_planted_k(run):
    status, out, _ = run("sweep @in.parquet -k 2,4,6 --refine-passes 0")
    assert status == 0
    assert "Recommended: -k 4" in out


def test_topics_in_each_form(run):
    best = [CORPUS.words[word] for word in np.argsort(-CORPUS.topics[0])[:2]]
    assert json.loads(run("topics true --top 2 --as json")[1])[0]["terms"] == best
    rows = list(csv.DictReader(run("topics true --top 2 --as csv")[1].splitlines()))
    assert (
        rows[0]["terms"].split()
        == run("topics true --top 2")[1].splitlines()[1].split()[-2:]
        == best
    )


def test_words_cannot_control_a_terminal_or_a_spreadsheet(run, folder):
    TopicModel.from_topics([[2, 1], [2, 1]], ["=cmd()", "\x1b[2J\x9b"]).save(folder / "hostile")
    for form in ("table", "csv", "json"):
        assert not {"\x1b", "\x9b"} & set(run(f"topics hostile --as {form}")[1])
    assert ",'=cmd()" in run("topics hostile --as csv")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit in.parquet --output new", "-k is required"),
        ("fit in.parquet -k 4", "--output is required"),
        ("fit in.parquet -k four --output new", "-k must be a whole number"),
        ("fit in.parquet -k 4 --output new --max-df 1.5", "--max-df must be"),
        ("fit in.parquet -k 4 --output new --dim 9", "does not take --dim"),
        ("fit nothing.csv -k 4 --output new", "nothing.csv"),
        ("fit in.parquet -k 4 --output true", "--overwrite"),
        ("fit in.parquet -k 4 --output . --overwrite", "not a spark-anchor model"),
        ("fit true/topics.parquet -k 4 --output true --overwrite", "is or holds the input"),
        ("fit in.parquet -k 4 --output new --config nothing.toml", "Cannot read --config"),
        ("topics nothing", "There is no model at nothing"),
        ("transform true in.parquet --output new --alpha 1,2", "2 values"),
        ("sweep in.parquet -k 5,x", "such as 10,20,50"),
        ("topics viewfs://test/data/m --engine local", "Only Spark reaches"),
        ("fit in.parquet -k 4 --output new --engine local --master yarn", "Leave one out"),
        ("tropics true", "invalid choice"),
    ],
)
def test_bad_input_exits_2_with_one_line_before_spark_starts(run, folder, line, message):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not (folder / "new").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-k 4 --text-col body", "body"),
        ("-k 900", "anchor candidates"),
        ("-k 4 --where id<0", "no doc"),
    ],
)
def test_faults_that_only_spark_can_find_leave_no_output(spark, run, folder, options, message):
    status, _, err = run(f"fit @in.parquet --output new --engine spark {options}")
    assert status == 2
    assert message in err.splitlines()[-1]
    assert not (folder / "new").exists()


@pytest.mark.slow
@pytest.mark.spark
def test_a_job_runs_under_spark_submit(folder):
    job = Path(__file__).parents[2] / "jobs" / "transform.py"
    command = [
        PROGRAMS / "spark-submit",
        "--master",
        "local[1]",
        "--conf",
        "spark.ui.enabled=false",
    ]
    command += [job, "true", "in.parquet", "--output", "submitted.jsonl"]
    variables = {
        "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert len((folder / "submitted.jsonl").read_text().splitlines()) == 1501
