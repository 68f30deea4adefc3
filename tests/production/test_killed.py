"""Real processes, killed while they write."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_anchor import InputError, TopicModel
from tests.planted import plant

pytestmark = pytest.mark.slow
OLD, NEW = TopicModel.from_topics(np.eye(2)), TopicModel.from_topics(np.eye(3))

# For each line of its input, forks a process that saves and gets SIGKILL at that change.
SAVER = """
import os, signal, sys, tempfile
import numpy as np
from spark_anchor import TopicModel
from spark_anchor.storage.files import ArrowFiles

def doomed(change):
    def changing(self, path, *content):
        global left
        left -= 1
        if left < 0:
            if content:
                change(self, path, content[0][: len(content[0]) // 2])
            os.kill(os.getpid(), signal.SIGKILL)
        change(self, path, *content)
    return changing

model = TopicModel.from_topics(np.eye(3))
with tempfile.TemporaryDirectory() as folder:
    model.save(folder)  # so that no child waits for imports
ArrowFiles.write, ArrowFiles.delete = doomed(ArrowFiles.write), doomed(ArrowFiles.delete)
for line in sys.stdin:
    left, path = int(line.split()[0]), line.split(maxsplit=1)[1].strip()
    if not (child := os.fork()):
        model.save(path, overwrite=True)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.fixture(scope="module")
def killed_save():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SAVER], **pipes) as saver:

        def save(moment, path):
            """Whether the save was still going at that moment."""
            print(moment, path, file=saver.stdin, flush=True)
            code = int(saver.stdout.readline())
            assert code in (0, -signal.SIGKILL)
            return code != 0

        yield save


def test_two_saves_killed_at_any_moments_leave_the_old_or_the_new_model(killed_save, tmp_path):
    left = []
    for first in count():
        for second in count(first % 4, 4):
            path = tmp_path / f"{first}-{second}"
            OLD.save(path)
            if not killed_save(first, path):
                assert sorted(left) == left and set(left) == {2, 3} and first > 10
                return
            k = TopicModel.load(path).k
            was_killed = killed_save(second, path)
            assert TopicModel.load(path).k in (k, 3)
            NEW.save(path, overwrite=True)
            assert TopicModel.load(path).k == 3
            assert sorted(os.listdir(path)) == ["counts.parquet", "model.json", "topics.parquet"]
            if not was_killed:
                break
        left.append(k)


def test_a_first_save_that_was_killed_is_no_model_and_needs_no_overwrite(killed_save, tmp_path):
    unfinished = 0
    for moment in count():
        path = tmp_path / str(moment)
        if not killed_save(moment, path):
            break
        try:
            TopicModel.load(path)
        except InputError:
            unfinished += 1
            NEW.save(path)
        assert TopicModel.load(path).k == 3
    assert unfinished > 3


@pytest.mark.spark
def test_transform_keeps_its_old_output_through_sigkill_and_sigterm(tmp_path):
    corpus = plant()
    TopicModel.from_topics(corpus.topics, corpus.words).save(tmp_path / "model")
    pq.write_table(pa.table({"text": corpus.texts}), tmp_path / "in.parquet")
    (tmp_path / "out.jsonl").write_text("old")
    line = "transform model in.parquet --output out.jsonl --overwrite --summary run.json"
    work = tmp_path / ".out.jsonl.spark-anchor"

    def run(stop_with):
        command = [sys.executable, "-m", "spark_anchor", *line.split(), "--engine", "spark"]
        began = time.time()
        apart = {"cwd": tmp_path, "start_new_session": True}
        with (
            (tmp_path / "log").open("w") as log,
            subprocess.Popen(command, stderr=log, **apart) as process,
        ):
            while stop_with and process.poll() is None:
                with suppress(FileNotFoundError):
                    if (work / "new-parts").stat().st_mtime > began:  # Spark is writing
                        os.killpg(process.pid, stop_with)
                        break
                time.sleep(0.02)
        status = json.loads((tmp_path / "run.json").read_text())["status"]
        return process.returncode, status, len((tmp_path / "out.jsonl").read_text().splitlines())

    assert run(signal.SIGKILL) == (-signal.SIGKILL, "running", 1)
    assert run(signal.SIGTERM) == (1, "interrupted", 1)
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert run(None) == (0, "succeeded", len(corpus.texts))
    assert not work.exists()
