import json
import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_anchor import AnchorLDA, CorpusSketch, InputError, TopicModel, fit_topics
from spark_anchor.cli.main import main
from tests.planted import assert_same_topics
from tests.sketch.test_merging import CORPUS, TEXTS, assert_same_sketch, part


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sketches")
    table = pa.table({"day": [1] * 700 + [2] * 800, "text": TEXTS})
    pq.write_table(table, folder / "in.parquet")
    part(0, 700).save(folder / "one")
    part(700, 1500).save(folder / "two")
    part(700, 800, seed=1).save(folder / "other")
    fit_topics(TEXTS[:700], k=4).save(folder / "model")
    return folder


@pytest.fixture
def run(folder, capsys, monkeypatch):
    monkeypatch.chdir(folder)

    def run(line):
        status = main(line.replace("@", "viewfs://test/data/").split())
        return status, *capsys.readouterr()

    return run


@pytest.mark.slow
def test_sketch_merge_and_fit_through_hadoop(spark, run, viewfs_folder):
    assert run("sketch in.parquet --where day=2 --like one --output @day")[0] == 0
    assert_same_sketch(CorpusSketch.load(viewfs_folder / "day"), part(700, 1500))
    status, _, err = run("merge one @day --output @both")
    assert status == 0 and "1,500 used" in err
    line = (
        "fit --sketch @both in.parquet -k 4 --refine-passes 2 --align-to model --output @from-both"
    )
    status, _, err = run(line)
    assert status == 0 and "Topic ids: 4 kept; new: none" in err
    expected = fit_topics(TEXTS, sketch=part(0, 1500), k=4, refine_passes=2, align_to="model")
    assert_same_topics(TopicModel.load(viewfs_folder / "from-both"), expected)


def test_an_input_with_no_rows_is_an_error_unless_it_may_be_skipped(spark, run, folder):
    status, _, err = run("sketch in.parquet --where day=3 --output none --skip-empty")
    assert status == 0 and "no rows" in err
    assert run("sketch in.parquet --where day=3 --output none")[0] == 2
    assert not (folder / "none").exists()


def test_merge_and_a_fit_on_the_sample_do_not_import_pyspark(folder):
    script = """if True:
        import sys
        from spark_anchor.cli.main import main
        assert main("merge one two --output sum --summary sum.json".split()) == 0
        assert main("fit --sketch sum -k 4 --align-to model --output refitted".split()) == 0
        assert "pyspark" not in sys.modules
    """
    plain = {name: value for name, value in os.environ.items() if "SPARK" not in name}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, env=plain, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads((folder / "sum.json").read_text())["counts"]["documents"] == 1500
    old, new = (TopicModel.load(folder / name) for name in ("model", "refitted"))
    assert CORPUS.errors(old)[1].tolist() == CORPUS.errors(new)[1].tolist()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("merge one other --output new", "one has --seed 0, and other has --seed 1"),
        ("merge one two ./one --output new", "counted twice"),
        ("merge one two --output one --overwrite", "input one"),
        ("merge one model --output new", "not a complete spark-anchor sketch"),
        ("merge one two --output model --overwrite", "not a spark-anchor sketch"),
        ("sketch in.parquet --output one", "already exists"),
        ("sketch in.parquet --output new --like one --dimensions 64", "--dimensions 256"),
        ("sketch in.parquet --output new --same-vocabulary", "Add --like"),
        ("fit -k 4 --output new", "Give an INPUT, or --sketch"),
        ("fit --sketch nothing -k 4 --output new", "no sketch at nothing"),
        ("fit in.parquet -k 4 --output new --align-to one", "not a complete spark-anchor model"),
    ],
)
def test_bad_input_exits_2_before_spark_starts(run, folder, line, message):
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert message in err.splitlines()[-1] and "Starting Spark" not in err
    assert not (folder / "new").exists()


@pytest.mark.connect
def test_the_estimator_sketches_stores_merges_and_fits(spark, folder):
    frame = spark.createDataFrame([(text,) for text in TEXTS[700:]], "text string")
    lda, path = AnchorLDA(k=4, alignTo=folder / "model"), "viewfs://test/data/estimator"
    lda.saveSketch(lda.sketch(frame, like=part(0, 700)), path)
    assert_same_sketch(lda.loadSketch(path), part(700, 1500))
    model = lda.fitSketch(lda.mergeSketches([folder / "one", path]))
    expected = fit_topics(sketch=part(0, 1500), k=4, align_to=folder / "model")
    assert_same_topics(model.topicModel, expected)
    with pytest.raises(InputError, match="Give its path"):
        lda.setAlignTo(model).save(str(folder / "estimator"))
