"""The one place that builds a SparkSession."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from spark_anchor.cli.java import check_java
from spark_anchor.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_GB = 1 << 30
_MASTER = r"local(\[(\*|[1-9]\d*)(,\s*\d+)?\])?|local-cluster\[.+\]|yarn|(spark|k8s|mesos)://.+"


@contextmanager
def spark_session(master: str | None, verbose: bool) -> Iterator["SparkSession"]:
    """Join the session that is running or that spark-submit set up, or else start one."""
    from pyspark.sql import SparkSession

    from spark_anchor.spark.context import spark_context

    if running := SparkSession.getActiveSession():
        yield running
        return
    builder = SparkSession.builder
    with ExitStack() as while_starting:
        if "PYSPARK_GATEWAY_PORT" in os.environ:  # spark-submit has started the JVM
            builder = builder.master(master) if master else builder
        else:
            builder = builder.config(map=dict(own_settings(master)))
            check_java()
            if not (master or "").startswith(("yarn", "k8s")):
                os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
            if not verbose:
                while_starting.enter_context(_children_silenced())
        spark = builder.config("spark.ui.showConsoleProgress", "false").getOrCreate()
    if not verbose and (context := spark_context(spark)):
        context.setLogLevel("OFF")  # a failure still reaches us, as an exception
    try:
        yield spark
    finally:
        spark.stop()


def own_settings(master: str | None) -> dict[str, str]:
    """The JVM gets a third of the memory, since NumPy's arrays live outside it."""
    if master and not re.fullmatch(_MASTER, master):
        raise InputError(
            f"--master {master!r} is not a Spark master. Give local[N], spark://HOST:PORT, yarn "
            "or k8s://HOST:PORT, or leave it out to run on this machine."
        )
    memory = _machine_memory()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    tasks = max(1, min(cores or 1, memory // (3 * _GB // 2)))
    settings = {
        "spark.master": master or f"local[{tasks}]",
        "spark.app.name": "spark-anchor",
        "spark.driver.memory": f"{max(_GB, min(memory // 3, 31 * _GB)) >> 20}m",
    }
    if settings["spark.master"].startswith("local"):
        settings["spark.driver.host"] = settings["spark.driver.bindAddress"] = "127.0.0.1"
        settings["spark.ui.enabled"] = "false"
        settings["spark.sql.shuffle.partitions"] = str(2 * tasks)
    return settings


def _machine_memory() -> int:
    """Physical memory, or a container's limit if that is less."""
    limits = []
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits, default=8 * _GB)


@contextmanager
def _children_silenced() -> Iterator[None]:
    """Processes started in here write to a nameless file, which is shown only if the start fails.

    No log setting silences the JVM's own start-up warnings.
    """
    sys.stdout.flush()
    sys.stderr.flush()
    originals = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with tempfile.TemporaryFile() as noise:
        for descriptor in originals:
            os.dup2(noise.fileno(), descriptor)
        try:
            yield
        except Exception:
            noise.seek(0)
            os.write(originals[2], noise.read()[-4000:])
            raise
        finally:
            for descriptor, original in originals.items():
                os.dup2(original, descriptor)
                os.close(original)
