"""A stored model while others change it, or when its values or its disk are at fault."""

import errno
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from spark_anchor import InputError, TopicModel
from spark_anchor.cli.main import main
from spark_anchor.storage import staging
from spark_anchor.storage.files import ArrowFiles

MODELS = [TopicModel.from_topics(np.eye(k)) for k in (2, 3)]


def test_a_load_gets_the_old_model_or_the_new_whenever_an_overwrite_falls(tmp_path, monkeypatch):
    """A whole overwrite comes before the load's first request, then its second, and so on."""
    found, left = set(), -1

    def overtaken(request):
        def asking(*arguments):
            nonlocal left
            if (left := left - 1) == -1:
                MODELS[1].save(tmp_path, overwrite=True)
            return request(*arguments)

        return asking

    for name in ("kind", "read"):
        monkeypatch.setattr(ArrowFiles, name, overtaken(getattr(ArrowFiles, name)))
    for moment in range(10):
        left = -1
        MODELS[0].save(tmp_path, overwrite=True)
        left = moment
        found.add(TopicModel.load(tmp_path).k)
    assert found == {2, 3}


def test_loads_never_fail_beside_a_stream_of_overwrites(tmp_path):
    MODELS[0].save(tmp_path)
    with ThreadPoolExecutor(1) as pool:
        saving = pool.submit(lambda: [MODELS[n % 2].save(tmp_path, True) for n in range(60)])
        while not saving.done():
            assert TopicModel.load(tmp_path).k in (2, 3)
        saving.result()


def test_renames_at_once_are_all_kept_and_a_killed_ones_claim_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(staging.random, "random", lambda: np.random.random() / 20)
    MODELS[1].save(tmp_path)
    (tmp_path / "_claim-1-killed").touch()
    with ThreadPoolExecutor(3) as pool:
        codes = pool.map(lambda n: main(["rename", str(tmp_path), f"{n}=t{n}"]), range(3))
    assert list(codes) == [0, 0, 0] and TopicModel.load(tmp_path).topic_names == ["t0", "t1", "t2"]
    assert not list(tmp_path.glob("_*"))


@pytest.mark.parametrize(
    "change",
    [
        {"k": 7},
        {"alpha": [0.1, -1]},
        {"alpha": [0.1, "x"]},
        {"alpha": [1, None]},
        {"topic_ids": [1, 1]},
    ],
)
def test_impossible_values_do_not_load(tmp_path, change):
    MODELS[0].save(tmp_path)
    manifest = tmp_path / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(InputError, match="is damaged"):
        TopicModel.load(tmp_path)


def test_a_full_disk_is_called_so(tmp_path, monkeypatch):
    from spark_anchor.spark.failures import input_errors_unwrapped

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(ArrowFiles, "write", full)
    with pytest.raises(InputError, match="disk is full"):
        MODELS[0].save(tmp_path / "model")
    with pytest.raises(InputError, match="disk is full"), input_errors_unwrapped():
        raise RuntimeError("Job aborted: java.io.IOException: No space left on device\n\tat org")
