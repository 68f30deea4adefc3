"""Compiles the kernels of the coming work on idle cores, in processes of their own.

The helpers and the process that started them go down the same list, and each takes the next
variant that nobody has claimed. So nothing depends on a helper: what it leaves undone is compiled
at its first use. A helper ends when its list does, or when its parent does.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Collection
from contextlib import suppress

from spark_anchor.runtime.kernel import Kernel, Variant, prepare_next
from spark_anchor.runtime.kernel_cache import is_stored, own_folder
from spark_anchor.runtime.kernel_list import read_variants
from spark_anchor.runtime.processors import Level
from spark_anchor.runtime.threads import thread_count

# Each takes about 300 MB, and with more the longest kernel would still take as long.
MOST_HELPERS = 3
# The path is set before anything is imported, so that nothing comes from the working folder.
_HELPER = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from spark_anchor.runtime.ahead import run_helper; run_helper(sys.argv[1])"
)
_expected: set[str] = set()


def compile_ahead(work: str) -> None:
    """Start to compile whatever a kind of work needs and this machine lacks. This does not wait."""
    if work in _expected or "pyspark.worker" in sys.modules:  # An executor has no idle core.
        return
    _expected.add(work)
    if all(is_stored(variant.name_file(Kernel.level)) for variant in read_variants([work])):
        return
    if sys.platform != "win32":  # With no locks, all would compile the same kernels.
        start_helpers([work], Kernel.level, min(thread_count() - 1, MOST_HELPERS))
    Kernel.coming.extend(list_missing([work], Kernel.level))


def get_expected_work() -> set[str]:
    """Return the kinds of work that this process has announced."""
    return set(_expected)


def list_missing(works: Collection[str] | None, level: Level) -> list[Variant]:
    """Return the variants of some kinds of work, or of all, that this machine has not stored."""
    return [variant for variant in read_variants(works) if not is_stored(variant.name_file(level))]


def compile_now(works: Collection[str] | None, level: Level) -> None:
    """Compile and store what is missing, on several cores, for any level of this architecture."""
    if not list_missing(works, level):
        return
    count = 1 if sys.platform == "win32" else min(thread_count(), MOST_HELPERS + 1)
    for helper in start_helpers(works, level, count, finishes=True):
        helper.join()
    for variant in list_missing(works, level) if level == Kernel.level else ():  # with no helper
        variant.prepare()


def start_helpers(
    works: Collection[str] | None, level: Level, count: int, finishes: bool = False
) -> list[threading.Thread]:
    """Return a thread for each helper that could be started, which ends when the helper does.

    A helper that `finishes` also waits for the variants that other processes have claimed.
    """
    folder = own_folder()
    is_python = os.path.basename(sys.executable or "").lower().startswith("python")
    if folder is None or not is_python:  # A program that embeds Python must not be run again.
        return []
    order = json.dumps([works and list(works), level, finishes])
    command = [sys.executable, "-c", _HELPER, order, *map(os.path.abspath, sys.path)]
    variables = os.environ | {"NUMBA_CACHE_DIR": str(folder.parent), "OPENBLAS_NUM_THREADS": "1"}
    threads = []
    with suppress(OSError, RuntimeError):  # The system may allow no more processes or threads.
        for _ in range(count):
            helper = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=variables,
            )
            thread = threading.Thread(target=_wait_for, args=[helper], daemon=True)
            thread.start()
            threads.append(thread)
    return threads


def run_helper(order: str) -> None:
    """Be a helper, with an order from `start_helpers`."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    works, level, finishes = json.loads(order)
    Kernel.level = Level(*level)
    for variant in read_variants(works):
        Kernel.coming.append(variant)
        prepare_next()
    for variant in list_missing(works, Kernel.level) if finishes else ():
        with suppress(Exception):
            variant.kernel.compile(variant.signature)
    os._exit(0)  # Taking the compiler apart would take a while.


def _wait_for(helper: "subprocess.Popen[bytes]") -> None:
    helper.wait()
    assert helper.stdin
    helper.stdin.close()


def _end_with_parent() -> None:
    """The parent writes nothing, and the system closes its end of the pipe however it dies."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
