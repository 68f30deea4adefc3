import os
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import psutil
import pytest

from spark_anchor.runtime import ahead
from spark_anchor.runtime.kernel import Kernel
from spark_anchor.runtime.kernel_cache import SHIPPED
from spark_anchor.runtime.kernel_list import decode_type, encode_type

PARENT = """
import sys
from spark_anchor.runtime.ahead import Kernel, start_helpers
start_helpers(None, Kernel.level, 1)
print("started", flush=True)
sys.stdin.read()
"""


class Pair(NamedTuple):
    words: np.ndarray
    size: int


@pytest.mark.parametrize(
    "value",
    [
        True,
        None,
        np.float32(1),
        np.frombuffer(b"ab", np.uint8),
        np.zeros((4, 4), bool)[:, :2],
        (1, 2),
        (np.zeros(2), (1, 0.5)),
        Pair(np.zeros(2), 2),
        np.zeros(2, [("key", "u8"), ("flag", "?")]),
        np.zeros(2, np.dtype([("flag", "?"), ("keys", "u8", 2)], align=True)),
    ],
)
def test_a_type_comes_back_from_the_list(value):
    assert decode_type(encode_type(numba.typeof(value))) == numba.typeof(value)


def test_a_program_that_embeds_python_is_not_run_as_a_helper(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/usr/bin/uwsgi")
    assert ahead.start_helpers(None, Kernel.level, 1) == []


def test_no_helper_starts_when_all_is_compiled(monkeypatch):
    monkeypatch.setattr(ahead, "_expected", set())
    monkeypatch.setattr(ahead, "is_stored", lambda name: True)
    monkeypatch.setattr(ahead, "start_helpers", None)
    ahead.compile_ahead("label")
    assert ahead.get_expected_work() == {"label"}


@pytest.mark.skipif(SHIPPED.exists(), reason="a helper would have nothing to do")
def test_a_helper_ends_when_its_parent_is_killed(tmp_path):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PARENT], env=variables, **pipes) as parent:
        parent.stdout.readline()
        (helper,) = psutil.Process(parent.pid).children()
        parent.kill()
    # A container may have nothing that reaps an orphan.
    while psutil.wait_procs([helper], 0.05)[1] and _is_running(helper):
        pass
    assert len(list(tmp_path.glob("*/*"))) < 5


def _is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
