"""Sends the driver's compiled kernels to the executors, so that none of them has to compile.

They travel as a zip among the session's Python files. Spark gives those to every executor, even
one that joins later, and `runtime/kernel_cache.py` finds them on the worker's path.
"""

import hashlib
import socket
import tempfile
import zipfile
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from spark_anchor.runtime.ahead import compile_now, get_expected_work, list_missing
from spark_anchor.runtime.kernel_cache import BUNDLE, own_folder, read_copies
from spark_anchor.runtime.kernel_keys import describe_build
from spark_anchor.runtime.kernel_list import read_variants
from spark_anchor.runtime.processors import Level
from spark_anchor.runtime.progress import log
from spark_anchor.spark.context import spark_context
from spark_anchor.spark.failures import errors_unlogged

# A fit or an update announces itself. Any other job that reads texts needs much the same as these.
_USUAL_WORK = {"label", "transform"}


class KernelSender:
    """Keeps one session's executors supplied."""

    def __init__(self, executors: Iterable[dict[str, Any]]):
        """Take what each of some executors has said of itself, in `spark/executors.py`."""
        self._levels: set[Level] = set()
        self._works: set[str] = set()
        self._sent: set[str] = set()
        other_builds = set()
        for executor in executors:
            if executor["build"] != describe_build():
                other_builds.add(executor["build"])
            elif (executor["host"], executor["folder"]) != (socket.gethostname(), _name_folder()):
                self._levels.add(Level(*executor["level"]))
        for build in sorted(other_builds):
            log.info(
                f"  Executors compile any kernels that they lack, as they have {build}, and the "
                f"driver has {describe_build()}"
            )

    def supply(self, spark: SparkSession) -> None:
        """Send what the announced work needs, unless that was done. It is compiled if need be."""
        works = get_expected_work() | _USUAL_WORK
        if not self._levels or works <= self._works:
            return
        self._works |= works
        for level in self._levels:
            if missing := list_missing(works, level):
                log.info(f"Compiling {len(missing)} kernels for the executors ({level.name}) ...")
                compile_now(works, level)
        names = {variant.name_file(level) for variant in read_variants() for level in self._levels}
        copies = {name: next(read_copies(name), b"") for name in sorted(names - self._sent)}
        files = {name: content for name, content in copies.items() if content}
        if not files:
            return
        try:
            with errors_unlogged():
                _send(spark, files)
        except Exception as error:  # A serverless Spark may take no files.
            reason = str(error).partition("\n")[0]
            log.info(f"  Executors compile any kernels that they lack, as sending failed: {reason}")
        self._sent |= set(files)


def _send(spark: SparkSession, files: dict[str, bytes]) -> None:
    if context := spark_context(spark):
        # Executors fetch the file when they first need it, so it must last as the context does.
        folder = tempfile.mkdtemp(dir=context._temp_dir)
        context.addPyFile(write_bundle(folder, files))
    else:
        with tempfile.TemporaryDirectory() as folder:
            spark.addArtifacts(write_bundle(folder, files), pyfile=True)


def write_bundle(folder: str, files: dict[str, bytes]) -> str:
    """Return the path of a new zip. Spark refuses two that have one name and differ."""
    path = Path(folder, f"{BUNDLE}{_digest(files.values())}.zip")
    with zipfile.ZipFile(path, "w") as bundle:
        for name, content in files.items():
            bundle.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return str(path)


def _digest(contents: Collection[bytes]) -> str:
    return hashlib.sha256(b"".join(contents)).hexdigest()[:24]


def _name_folder() -> str:
    """An executor with no folder says "None", and shares nothing with a driver that has none."""
    return str(own_folder() or "")
