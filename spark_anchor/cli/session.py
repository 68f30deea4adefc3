"""The one place that builds a SparkSession."""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from spark_anchor.cli.java import check_java
from spark_anchor.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_GB = 1 << 30
CONNECT_SECONDS = 20
_MASTER = r"local(\[(\*|[1-9]\d*)(,\s*\d+)?\])?|local-cluster\[.+\]|yarn|(spark|k8s|mesos)://.+"


@contextmanager
def spark_session(master: str | None, verbose: bool) -> Iterator["SparkSession"]:
    """Join the session that is running or that spark-submit set up, or else start one."""
    from pyspark.sql import SparkSession

    from spark_anchor.spark.context import spark_context
    from spark_anchor.spark.versions import check_spark_home

    if running := SparkSession.getActiveSession():
        yield running
        return
    builder = SparkSession.builder
    remote = remote_address(master)
    if not remote:
        os.environ.pop("SPARK_REMOTE", None)  # --master wins
    with ExitStack() as while_starting:
        if remote:
            check_connect(remote)
            builder = builder.remote(remote)
        else:
            builder = builder.config("spark.ui.showConsoleProgress", "false")
        if is_submitted():
            builder = builder.master(master) if master and not remote else builder
        elif not (remote or "").startswith("sc://"):
            if not find_spec("py4j"):
                raise InputError(
                    "This Python has only pyspark-client, which cannot start a Spark. Give a "
                    "Connect server with --master sc://HOST:PORT, or run with --engine local."
                )
            builder = builder.config(map=dict(own_settings(master, remote)))
            check_spark_home()
            check_java()
            if not (master or "").startswith(("yarn", "k8s")):
                os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
            if not verbose:
                while_starting.enter_context(_children_silenced())
        spark = builder.getOrCreate()
    if not verbose and (context := spark_context(spark)):
        context.setLogLevel("OFF")  # a failure still reaches us, as an exception
    try:
        yield spark
    finally:
        spark.stop()


def is_submitted() -> bool:
    """Whether spark-submit has started the JVM."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def remote_address(master: str | None) -> str | None:
    """The Connect server to use, if any."""
    if master:
        return master if master.startswith("sc://") else None
    # `spark-submit --remote` may leave SPARK_REMOTE unset, but passes its settings on as JSON.
    for part in range(int(os.environ.get("PYSPARK_REMOTE_INIT_CONF_LEN", "0"))):
        if remote := json.loads(os.environ[f"PYSPARK_REMOTE_INIT_CONF_{part}"]).get("spark.remote"):
            return remote
    return os.environ.get("SPARK_REMOTE") or None


def check_connect(remote: str) -> None:
    """PySpark would try a wrong address again and again, for ten minutes."""
    try:
        import grpc
        from pyspark.sql.connect.client import DefaultChannelBuilder
    except ImportError as error:
        raise InputError(
            f"Spark Connect needs PySpark 4 and more packages ({str(error).splitlines()[0]}). Run "
            '`pip install ".[connect]"` in a clone, or `pip install "pyspark[connect]>=4"`.'
        ) from None
    if remote.startswith("local"):
        return
    try:
        address = DefaultChannelBuilder(remote)
    except ValueError:
        raise InputError("That is no address of a Connect server. Give sc://HOST:PORT.") from None
    try:
        with address.toChannel() as channel:
            grpc.channel_ready_future(channel).result(CONNECT_SECONDS)
    except grpc.FutureTimeoutError:
        raise InputError(
            f"No Connect server answered at {address.endpoint} within {CONNECT_SECONDS} s. "
            "Start it, or check --master and SPARK_REMOTE."
        ) from None


def own_settings(master: str | None, remote: str | None = None) -> dict[str, str]:
    """The JVM gets a third of the memory, since NumPy's arrays live outside it."""
    if master and not re.fullmatch(_MASTER, master):
        raise InputError(
            f"--master {master!r} is not a Spark master. Give local[N], spark://HOST:PORT, yarn, "
            "k8s://HOST:PORT or sc://HOST:PORT, or leave it out to run on this machine."
        )
    from spark_anchor.sketch.memory import measure_machine_memory

    memory = measure_machine_memory() or 8 * _GB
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
    if remote:  # such as local[2]: a server for this run alone
        del settings["spark.master"]
        settings["spark.connect.grpc.binding.address"] = "127.0.0.1"
    return settings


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
