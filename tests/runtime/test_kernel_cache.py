import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

import spark_anchor
from spark_anchor.runtime import kernel_cache

PACKAGE = Path(spark_anchor.__file__).parent
CALLED = """
from spark_anchor import (
    step,
)
from spark_anchor.runtime.compiled import inner
@inner
def called(x): return x + step.STEP
"""
CALLER = """
from spark_anchor.called import called
from spark_anchor.runtime.compiled import kernel
@kernel
def caller(x): return called(x)
print(caller(1), caller(0.5), len(caller.stats.cache_hits))
"""


def test_a_zip_is_compiled_once_wherever_it_lies_and_again_when_it_changes(tmp_path):
    def run(place, step, unrelated=""):
        """As an executor: a copy of the zip in a new folder, and a home that cannot be written."""
        path = tmp_path / f"{place}.zip"
        with zipfile.ZipFile(path, "w") as archive:
            for source in (*PACKAGE.glob("*.py"), *PACKAGE.glob("runtime/*.py")):
                archive.write(source, source.relative_to(PACKAGE.parent))
            archive.writestr("spark_anchor/step.py", f"STEP = {step}")
            archive.writestr("spark_anchor/unrelated.py", unrelated)
            archive.writestr("spark_anchor/called.py", CALLED)
            archive.writestr("spark_anchor/caller.py", CALLER)
        variables = {"PYTHONPATH": str(path), "HOME": str(path / "home"), "TMPDIR": str(tmp_path)}
        command = [sys.executable, "-c", "import spark_anchor.caller"]
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True).split()

    assert run("first", 1) == ["2", "1.5", "0"]
    one, _ = tmp_path.glob("spark-anchor-kernels-*/*")
    one.write_bytes(one.read_bytes()[:100])
    assert run("second", 1) == ["2", "1.5", "1"]  # the damaged one is compiled again
    assert run("third", 2) == ["3", "2.5", "0"]  # a change two imports away
    assert run("fourth", 2, unrelated="x = 1") == ["3", "2.5", "2"]


def others_can_write(folder):
    folder.mkdir()
    folder.chmod(0o777)


def others_can_swap(folder):
    folder.parent.chmod(0o777)


def is_a_link(folder):
    folder.symlink_to(tempfile.mkdtemp(dir=folder.parent))


def is_another_users(folder):
    if os.geteuid() != 0:
        pytest.skip("only root can give a folder away")
    folder.mkdir(0o755)
    os.chown(folder, 12345, -1)


@pytest.mark.parametrize(
    "fault", [None, others_can_write, others_can_swap, is_a_link, is_another_users]
)
def test_only_a_private_folder_is_used(fault, tmp_path, monkeypatch):
    name = f"spark-anchor-kernels-{os.geteuid()}"
    chosen, sticky = tmp_path / "chosen", tmp_path / "sticky"
    for variable, folder, mode in (
        ("NUMBA_CACHE_DIR", chosen, 0o755),
        ("XDG_CACHE_HOME", sticky, 0o1777),
    ):
        folder.mkdir()
        folder.chmod(mode)
        monkeypatch.setenv(variable, str(folder))
    if fault:
        fault(chosen / name)
    assert kernel_cache.own_folder.__wrapped__() == (sticky if fault else chosen).resolve() / name
