"""What the cluster is doing: for the progress line, the log and the run's summary."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from pyspark.sql import SparkSession

from spark_anchor.runtime.progress import log
from spark_anchor.spark.conf import get_setting
from spark_anchor.spark.context import cluster_context, spark_context

PATIENCE = 20.0  # seconds without an executor, after which the log says so
_POLL_SECONDS = 2.0
_HOSTS_SHOWN = 3
_RELEASED = "killed by driver"  # Dynamic allocation gives back an idle executor with this reason.


class Executor(NamedTuple):
    """What Spark's status store knows of an executor."""

    id: str
    host: str
    is_active: bool
    running_tasks: int
    finished_tasks: int
    reason: str  # why it has gone

    @property
    def is_lost(self) -> bool:
        """Whether it has gone without being given back."""
        return not self.is_active and _RELEASED not in self.reason


def list_executors(context: Any) -> list[Executor]:
    """Return the application's executors, with those that have gone. Locally it is the driver."""
    listed = context._jsc.sc().statusStore().executorList(False)
    return [
        Executor(
            id=found["id"],
            host=found["hostPort"].rpartition(":")[0],
            is_active=found["isActive"],
            running_tasks=found["activeTasks"],
            finished_tasks=found["completedTasks"],
            reason=" ".join((found.get("removeReason") or "").split())[:200],
        )
        for found in _as_json(context, listed)
        if found["id"] != "driver" or found["totalCores"]
    ]


def describe_progress(spark: SparkSession) -> str:
    """Return words such as "1 of 2 tasks done, waiting for HOST", or none if no job is running."""
    context = spark_context(spark)
    if context is None:
        return ""
    tracker = context.statusTracker()
    stages = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
    if not stages:
        return ""
    finished = sum(stage.numCompletedTasks for stage in stages)
    line = f"{finished} of {sum(stage.numTasks for stage in stages)} tasks done"
    if not cluster_context(spark):
        return line
    active = [executor for executor in list_executors(context) if executor.is_active]
    if not active:
        return f"{line}, waiting for an executor"
    busy = sorted({executor.host for executor in active if executor.running_tasks})
    if 0 < len(busy) <= _HOSTS_SHOWN:
        return f"{line}, waiting for {', '.join(busy)}"
    return f"{line}, on {len(active)} executor{'s' * (len(active) > 1)}"


def summarize_application(spark: SparkSession) -> dict[str, Any]:
    """Return the summary's section "spark". A client of Spark Connect learns only the id."""
    context: Any = spark_context(spark)
    if context is None:
        return {"application_id": get_setting(spark, "spark.app.id") or None}
    context._jsc.sc().listenerBus().waitUntilEmpty()  # The status store lags behind the jobs.
    executors = list_executors(context)
    if watcher := _find_watcher(spark):
        watcher.report_losses(executors)
    jobs = _as_json(context, context._jsc.sc().statusStore().jobsList(None))
    tasks_by_host = dict.fromkeys(sorted(executor.host for executor in executors), 0)
    for executor in executors:
        tasks_by_host[executor.host] += executor.finished_tasks
    return {
        "application_id": context.applicationId,
        "executors": len(executors),
        "tasks": sum(tasks_by_host.values()),
        "tasks_by_host": tasks_by_host,
        "retries": sum(job["numFailedTasks"] for job in jobs),
        "lost_executors": [
            {"id": executor.id, "host": executor.host, "reason": executor.reason}
            for executor in executors
            if executor.is_lost
        ],
    }


@contextmanager
def watching_executors(spark: SparkSession) -> Iterator[None]:
    """While the block lasts, warn of an executor that is lost, and of a wait for any at all."""
    watcher = _find_watcher(spark)
    if watcher is None:
        yield
        return
    job = object()
    watcher.jobs.add(job)
    try:
        yield
    finally:
        watcher.jobs.remove(job)
        watcher.has_news = True


def _as_json(context: Any, records: Any) -> Any:
    """Return Scala's records in a few calls of the JVM, where each field would take one."""
    jackson = context._jvm.com.fasterxml.jackson
    mapper = jackson.databind.ObjectMapper()
    mapper.registerModule(jackson.module.scala.DefaultScalaModule())
    return json.loads(mapper.writeValueAsString(records))


def _find_watcher(spark: SparkSession) -> "_Watcher | None":
    context = cluster_context(spark)
    if context is None:
        return None
    if "_spark_anchor_watcher" not in vars(context):
        vars(context)["_spark_anchor_watcher"] = _Watcher(context)
    return vars(context)["_spark_anchor_watcher"]


class _Watcher:
    """One thread for a context's whole life, since the JVM keeps a thread for each of Python's."""

    def __init__(self, context: Any):
        self.jobs: set[object] = set()  # those of ours that are running
        self.has_news = False  # A job has ended since the last look.
        self._context = context
        self._reported: set[str] = set()
        threading.Thread(target=self._watch, daemon=True).start()

    def report_losses(self, executors: list[Executor]) -> None:
        """Warn once of each executor that is lost."""
        for executor in executors:
            if executor.is_lost and executor.id not in self._reported:
                self._reported.add(executor.id)
                reason = executor.reason.rstrip(".")
                log.warning(
                    f"Lost executor {executor.id} on {executor.host}: {reason}. "
                    "Spark gives its work to the others."
                )

    def _watch(self) -> None:
        waiting_since = time.monotonic()
        patience = PATIENCE
        while self._context._jsc is not None:
            executors = []
            with suppress(Exception):  # Spark may be stopping.
                if self.jobs or self.has_news:
                    self.has_news = False
                    executors = list_executors(self._context)
            self.report_losses(executors)
            if not self.jobs or any(executor.is_active for executor in executors):
                waiting_since = time.monotonic()
                patience = PATIENCE
            elif (waited := time.monotonic() - waiting_since) > patience:
                log.warning(self._explain_wait(waited))
                patience *= 4
            time.sleep(_POLL_SECONDS)

    def _explain_wait(self, seconds: float) -> str:
        get = self._context._conf.get
        asked = f"spark.executor.memory={get('spark.executor.memory', '1g')}"
        if cores := get("spark.executor.cores", None):
            asked += f" and spark.executor.cores={cores}"
        return (
            f"{self._context.master} has granted no executor for {seconds:.0f} s, so the job is "
            f"waiting. It asks for {asked}. Either no worker has that much, or other jobs hold it, "
            "or the workers cannot reach the driver. Look at the cluster manager's page."
        )
