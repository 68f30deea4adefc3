import importlib.util
import sys
import threading
from itertools import count

import numba
import numpy as np
import pytest

from spark_anchor.runtime import kernel, kernel_cache
from spark_anchor.runtime.kernel import Kernel, Variant, recording
from spark_anchor.runtime.kernel_cache import claim, is_stored, own_folder
from spark_anchor.runtime.kernel_keys import _read_lines, digest_kernel, read_source
from spark_anchor.runtime.processors import Level
from spark_anchor.spark.kernels import write_bundle

SOURCE = """
import numpy as np
from spark_anchor.runtime.compiled import inner, kernel
STEP = 1
TABLE = np.arange(5000)
UNUSED = 1
@inner
def called(x):
    return x + STEP + TABLE[0]
@kernel
def first(x):
    return called(x) + (
        0
    )
@kernel
def second(x):
    total = np.float32(0)
    for at in range(len(x)):
        total += x[at]
    return total
"""
WHOLE = (numba.int64,)


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Import a source anew, as another process would, with an empty folder of kernels."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(Kernel, "coming", [])
    own_folder.cache_clear()
    numbers = count()

    def load(source=SOURCE):
        path = tmp_path / f"{next(numbers)}.py"
        path.write_text(source)
        spec = importlib.util.spec_from_file_location("made_up", path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "made_up", module)
        read_source.cache_clear()
        _read_lines.cache_clear()
        spec.loader.exec_module(module)
        return module

    yield load
    own_folder.cache_clear()


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("STEP = 1", "STEP = 2", True),
        ("STEP = 1", "STEP = 1.0", True),
        ("UNUSED = 1", "TABLE[2500] = 0", True),
        ("x + STEP", "x - STEP", True),
        ("        0\n", "        1\n", True),
        ("inner, kernel", "vector_inner as inner, kernel", True),
        ("UNUSED = 1", "UNUSED = 2\n\n", False),
        ("total +=", "total -=", False),
    ],
)
def test_a_kernel_is_keyed_by_all_that_it_uses_and_no_more(load, old, new, matters):
    before = digest_kernel(load().first)
    assert (digest_kernel(load(SOURCE.replace(old, new)).first) != before) == matters


def test_a_process_compiles_what_is_coming_while_another_has_the_claim(load, monkeypatch):
    module = load()
    coming = Variant(module.first, (numba.float64,))
    Kernel.coming.append(coming)
    waited = threading.Event()
    released = threading.Event()

    def sleep(_):
        waited.set()
        released.wait(60)

    monkeypatch.setattr(kernel.time, "sleep", sleep)
    with claim(Variant(module.first, WHOLE).name_file(Kernel.level)) as is_ours:
        caller = threading.Thread(target=module.first, args=[1])
        caller.start()
        assert is_ours and waited.wait(60)
        assert list(module.first.overloads) == [coming.signature]
    released.set()
    caller.join()
    assert WHOLE in module.first.overloads
    assert not list(own_folder().glob("*.lock"))


def test_a_claim_that_never_ends_is_not_waited_for_forever(load, monkeypatch):
    monkeypatch.setattr(kernel, "PATIENCE_SECONDS", 0.05)
    module = load()
    with claim(Variant(module.first, WHOLE).name_file(Kernel.level)):
        assert module.first(1) == 2


def test_a_kernel_is_loaded_from_a_bundle_and_compiling_is_logged(
    load, tmp_path, monkeypatch, caplog
):
    caplog.set_level("INFO", "spark_anchor")
    kernel._announce.cache_clear()
    assert load().first(1) == 2
    assert "Compiling kernels" in caplog.text
    (path,) = own_folder().iterdir()
    monkeypatch.syspath_prepend(write_bundle(str(tmp_path), {path.name: path.read_bytes()}))
    path.write_bytes(b"damaged")
    again = load().first
    assert again(1) == 2 and again.stats.cache_hits


@pytest.mark.skipif(Kernel.level != Level("x86-64-v3"), reason="needs a processor with AVX2")
def test_each_level_has_its_own_instructions_and_other_functions_keep_theirs(load, monkeypatch):
    def compile_for(level):
        monkeypatch.setattr(Kernel, "level", level)
        second = load(SOURCE.replace("inner, kernel", "inner, vector_kernel as kernel")).second
        assert second(np.ones(100, np.float32)) == 100
        assert is_stored(Variant(second, second.signatures[0]).name_file(level))
        return second.inspect_asm(second.signatures[0])

    assert "ymm" in compile_for(Level("x86-64-v3"))
    assert "vadd" not in compile_for(Level("x86-64"))
    usual = numba.njit(lambda: max(1, 2))
    assert usual() == 2
    assert type(usual.overloads[()].library).__module__.startswith("numba")


def test_kernels_work_with_no_folder_and_recording_leaves_them_working(load, monkeypatch):
    monkeypatch.setattr(kernel_cache, "own_folder", lambda: None)
    first = load().first
    assert first(1) == 2
    with recording() as used:
        assert first(2) == 3
    assert list(used) == [Variant(first, WHOLE)]
    assert first(3) == 4
