import json
import os
import signal
import warnings
from types import SimpleNamespace

import numpy as np
import pytest

from spark_anchor import TopicModel, TopicWarning, __version__
from spark_anchor.cli import main as cli
from spark_anchor.cli import summary, topics
from spark_anchor.runtime.progress import note, stage


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    TopicModel.from_topics(np.eye(2)).save("model")
    return tmp_path / "work"


def kept():
    return [json.loads(path.read_text()) for path in sorted(summary.default_folder().iterdir())]


def summary_of(monkeypatch, body):
    """Run `body` as a command."""
    command = SimpleNamespace(add_arguments=topics.add_arguments, run=body, __doc__="")
    monkeypatch.setitem(cli.COMMANDS, "topics", command)
    code = cli.main(["topics", "model", "--quiet"])
    (found,) = kept()
    assert found["exit_code"] == code
    return found


def test_every_run_leaves_one_and_the_users_folder_stays_clean(folder, monkeypatch):
    monkeypatch.setattr(summary, "KEPT", 3)
    for line in ("topics old", "topics model", "topics nothing", "tropics"):
        cli.main(line.split())
    good, failed, unknown = kept()
    assert (good["command"], good["status"], good["error"]) == ("topics", "succeeded", None)
    assert good["versions"]["spark_anchor"] == __version__
    assert (failed["status"], failed["exit_code"]) == ("failed", 2)
    assert "no model at nothing" in failed["error"]
    assert (unknown["command"], unknown["exit_code"]) == (None, 2)
    assert os.listdir(folder) == ["model"]


def test_a_crash_keeps_what_was_known_by_then(monkeypatch):
    def body(run):
        assert kept()[0]["status"] == "running"  # which is what SIGKILL leaves
        note("counts", documents=np.int64(7), share=float("nan"))
        warnings.warn("Two topics are alike", TopicWarning, stacklevel=1)
        TopicModel.load("model").save("copy")
        with stage("sketch", "Sketching"):
            raise MemoryError("no room")

    found = summary_of(monkeypatch, body)
    assert (found["exit_code"], found["error"]) == (1, "MemoryError: no room")
    assert found["counts"] == {"documents": 7, "share": None, "topics": 2}
    assert (found["warnings"], found["outputs"]) == (["Two topics are alike"], {"model": "copy"})
    assert list(found["stage_seconds"]) == ["sketch"]


def test_a_failed_check_has_its_own_status(monkeypatch):
    assert summary_of(monkeypatch, lambda run: 3)["status"] == "check_failed"


def test_sigterm_leaves_one_even_if_the_clean_up_fails(monkeypatch):
    def body(run):
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            raise ConnectionError("the JVM has gone")

    before = signal.getsignal(signal.SIGTERM)
    found = summary_of(monkeypatch, body)
    assert (found["status"], found["error"]) == ("interrupted", "Stopped by SIGTERM.")
    assert signal.getsignal(signal.SIGTERM) == before


def test_a_chosen_file_is_replaced_by_each_run_and_holds_no_secret(folder):
    master = "sc://me:hunter2@localhost/;token=hunter2;user_id=me"
    for options, code in ((["--master", master], 0), (["--no-such-flag"], 2)):
        assert cli.main(["topics", "model", "--summary", "logs/run.json", *options]) == code
        text = (folder / "logs" / "run.json").read_text()
        assert json.loads(text)["exit_code"] == code and "hunter2" not in text
    assert not summary.default_folder().exists()


@pytest.mark.parametrize("path", ["notes.txt", "model/run.json", "notes.txt/run.json"])
def test_a_chosen_file_never_replaces_or_enters_other_things(folder, path):
    (folder / "notes.txt").write_text("mine")
    assert cli.main(["topics", "model", "--summary", path]) == 2
    assert path in kept()[0]["error"]
    assert (folder / "notes.txt").read_text() == "mine"
    assert set(os.listdir("model")) == {"model.json", "topics.parquet", "counts.parquet"}


def test_a_home_that_cannot_be_written_does_not_fail_the_run(folder, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(folder / "model" / "model.json"))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    assert cli.main(["topics", "model"]) == 0
    assert len(list(folder.glob("spark-anchor-runs-*/*.json"))) == 1
