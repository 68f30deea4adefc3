"""Check that the executors' Python can run this package, before any of it is sent there."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from spark_anchor.errors import InputError
from spark_anchor.runtime.kernel import announce_helpers
from spark_anchor.runtime.progress import log
from spark_anchor.spark.context import get_release, is_local, spark_context, task_slots
from spark_anchor.spark.failures import errors_unlogged
from spark_anchor.spark.kernels import KernelSender
from spark_anchor.spark.status import watching_executors
from spark_anchor.spark.versions import check_same_spark
from spark_anchor.version import __version__

OLDEST = {"numpy": "1.23", "scipy": "1.10", "numba": "0.59", "pyarrow": "17", "pandas": "1.5"}
# From these releases on, Spark itself needs newer ones.
_OLDEST_FOR_SPARK = {
    (4, 0): {"pandas": "2.0"},
    (4, 1): {"pandas": "2.2"},
    (4, 3): {"pyarrow": "18"},
}
_READS_NUMPY_2 = "1.26.1"  # the first to unpickle its arrays
_MOST_TASKS = 16
_passed: WeakKeyDictionary[SparkSession, KernelSender] = WeakKeyDictionary()


def check_executors(spark: SparkSession) -> None:
    """Check a session's executors once, with a small job, and send them the kernels they need."""
    announce_helpers()
    if spark not in _passed:
        if spark_context(spark):
            check_same_spark(spark.version, "The session")
        if _use_this_python(spark):
            return
        _passed[spark] = KernelSender(_examine(spark))
    _passed[spark].supply(spark)


def _examine(spark: SparkSession) -> list[dict[str, Any]]:
    """Return what some executors say of themselves, or refuse them."""
    log.info("Checking the executors' packages ...")
    tasks = min(task_slots(spark), _MOST_TASKS)
    is_connect = spark_context(spark) is None
    # With Arrow, the question itself would need the packages that it asks about.
    ask = F.udf(_describer(["spark_anchor", *OLDEST]), "string", useArrow=False)
    try:
        with errors_unlogged(), watching_executors(spark):
            rows = spark.range(0, tasks, 1, tasks).select(ask("id")).collect()
    except Exception as error:
        if fault := _why_no_python(str(error)):
            raise InputError(f"{fault} {_fix(is_connect, only_ours=False)}") from None
        raise
    executors = [json.loads(row[0]) for row in rows]
    for found in executors:
        if faults := shortfalls(found["packages"], get_release(spark)):
            raise InputError(
                f"The Python of the executors ({found['python']} on {found['host']}) falls short: "
                f"{'; '.join(faults.values())}. "
                + _fix(is_connect, only_ours=list(faults) == ["spark_anchor"])
            )
    return executors


def shortfalls(packages: dict[str, dict[str, str]], release: tuple[int, ...]) -> dict[str, str]:
    """What is wrong with each package, given its "version" or its "error" on an executor."""
    oldest = OLDEST | ({"numpy": _READS_NUMPY_2} if _numbers(np.__version__) >= (2,) else {})
    for first_release, floors in _OLDEST_FOR_SPARK.items():
        if release >= first_release:
            oldest |= {name: max(floors[name], oldest[name], key=_numbers) for name in floors}
    faults = {}
    for name, found in packages.items():
        version = found.get("version", "")
        if found.get("error") == f"No module named {name!r}":
            faults[name] = f"{name} is missing"
        elif "error" in found:
            faults[name] = f"{name} cannot be imported ({found['error']})"
        elif name == "spark_anchor" and version != __version__:
            faults[name] = f"{name} is {version}, and the driver has {__version__}"
        elif name in oldest and _numbers(version) < _numbers(oldest[name]):
            faults[name] = f"{name} is {version}, and must be {oldest[name]} or newer"
    return faults


def _describer(names: list[str]) -> Callable[[int], str]:
    """A nested function is pickled whole, where one of this module would be imported."""

    def describe(_: int) -> str:
        import importlib
        import json
        import socket
        import sys

        packages = {}
        for name in names:
            try:
                packages[name] = {"version": importlib.import_module(name).__version__}
            except Exception as error:
                packages[name] = {"error": " ".join(str(error).split())[:200]}
        found = {"python": sys.executable, "host": socket.gethostname(), "packages": packages}
        try:
            kernels = importlib.import_module("spark_anchor.runtime.kernel").describe_machine()
        except Exception:  # The packages say why.
            kernels = {"build": "another build"}
        return json.dumps(found | kernels)

    return describe


def _use_this_python(spark: SparkSession) -> bool:
    context: Any = spark_context(spark)
    if context is None or not is_local(context.master):
        return False
    # Links are not followed out of the folder: every virtual environment leads to one program.
    python = os.path.abspath(shutil.which(context.pythonExec) or context.pythonExec)
    is_beside = os.path.dirname(python) == os.path.dirname(sys.executable)
    return is_beside and os.path.realpath(python) == os.path.realpath(sys.executable)


def _why_no_python(error: str) -> str | None:
    if other := re.search(r"Python in worker has different version:? \(?(\d+)[., ]+(\d+)", error):
        return (
            f"The executors run Python {other[1]}.{other[2]} and the driver "
            f"{sys.version_info[0]}.{sys.version_info[1]}, but Spark needs the same on both."
        )
    if program := re.search(r'Cannot run program "([^"]+)"', error):
        return f"The executors cannot run the Python {program[1]}."
    if missing := re.search(r"No module named '?([\w.]+)", error):
        return f"The Python of the executors cannot run PySpark: {missing[1]} is missing."
    return None


def _fix(is_connect: bool, *, only_ours: bool) -> str:
    if is_connect:
        return (
            f"Install spark-anchor {__version__} on the executors, and start the Connect server "
            "with PYSPARK_PYTHON set to that Python"
            + (", or send the package's zip with spark.addArtifacts(ZIP, pyfile=True)" * only_ours)
            + "."
        )
    shipped = "its zip with --py-files" if only_ours else "a packed environment with --archives"
    return (
        f"Set PYSPARK_PYTHON to a Python that has spark-anchor {__version__} on every executor, or "
        f"send {shipped}. `make dist` builds it: see docs/deployment.md."
    )


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:3])
