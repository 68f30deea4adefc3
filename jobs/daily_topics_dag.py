"""Each day: sketch its documents, update the model or refit it, check, publish and transform.

Airflow has an environment of its own, so nothing here imports spark_anchor or PySpark. Each task
works out its arguments from the stored outputs when it runs, so it is safe to retry or to clear.
docs/updating.md describes the settings and the outputs.
"""

import json
import os
import re
import shutil
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG, Connection, ObjectStoragePath, Variable, task
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException
from airflow.timetables.interval import CronDataIntervalTimetable

CONNECTION = "spark_anchor"
MANIFEST = "model.json"
WORK_DAYS = 3  # so long a merged sketch and its model, even a refused one, stay to be looked at

# Not a Variable, since the scheduler needs it when it reads this file.
TIME_LIMIT = timedelta(hours=float(os.getenv("SPARK_ANCHOR_TIMEOUT_HOURS") or 6))
# For a job that reads no documents. It would still be given an executor if it had a task.
NO_EXECUTORS = {
    "spark.dynamicAllocation.enabled": "true",
    "spark.dynamicAllocation.shuffleTracking.enabled": "true",
    "spark.dynamicAllocation.minExecutors": "0",
    "spark.dynamicAllocation.initialExecutors": "0",
    "spark.executor.instances": "0",
    "spark.scheduler.minRegisteredResourcesRatio": "0",
}


def setting(name: str, default: str | None = None) -> str:
    value = Variable.get(f"spark_anchor_{name}", None) or os.getenv(f"SPARK_ANCHOR_{name.upper()}")
    if not value and default is None:
        raise AirflowFailException(
            f"Set the Variable spark_anchor_{name}, or SPARK_ANCHOR_{name.upper()}."
        )
    return str(value or default)


def days_setting(name: str, default: int) -> int:
    value = setting(name, str(default))
    if not value.isdecimal() or int(value) < 1:
        raise AirflowFailException(f"spark_anchor_{name} must be 1 or more days, not {value!r}.")
    return int(value)


def uri(path: str) -> str:
    """Spark would look for a plain path on the cluster's default file system."""
    return path.rstrip("/") if "://" in path else f"file://{os.path.abspath(path)}"


def stored(path: str) -> ObjectStoragePath:
    """As it is now: fsspec keeps an object store's listings, and Spark writes behind its back."""
    found = ObjectStoragePath(path)
    found.fs.invalidate_cache()
    return found


@dataclass(frozen=True)
class Day:
    """The paths of one run."""

    name: str  # 2026-01-31
    root: str

    @classmethod
    def of(cls, context: Any) -> "Day":
        run = context["dag_run"]
        when = run.logical_date or run.run_after - timedelta(days=1)
        return cls(when.date().isoformat(), uri(setting("output")))

    def documents(self, pattern: str = "") -> str:
        return uri((pattern or setting("input")).replace("{day}", self.name))

    def path(self, folder: str, day: str | None = None) -> str:
        return f"{self.root}/{folder}/{day or self.name}"

    def work(self, name: str) -> str:
        return f"{self.path('work')}/{name}"

    def earlier(self, days: int) -> str:
        return (date.fromisoformat(self.name) - timedelta(days)).isoformat()

    def days_in(self, folder: str) -> list[str]:
        parent = stored(f"{self.root}/{folder}")
        names = [child.name for child in parent.iterdir()] if parent.exists() else []
        return sorted(name for name in names if re.fullmatch(r"\d{4}-\d\d-\d\d", name))

    def sketches(self) -> list[str]:
        """The complete ones of the window that ends with this day."""
        before = self.earlier(days_setting("window_days", 30))
        days = [day for day in self.days_in("sketches") if before < day <= self.name]
        paths = [self.path("sketches", day) for day in days]
        return [path for path in paths if manifest(path, "sketch.json")]

    def next_topic_ids(self) -> dict[str, int]:
        """For each day that has a published model, the lowest id that it leaves unused."""
        found = ((day, manifest(self.path("models", day))) for day in self.days_in("models"))
        return {day: model["next_topic_id"] for day, model in found if model}

    def preceding_model(self) -> list[str]:
        return [self.path("models", day) for day in self.next_topic_ids() if day < self.name][-1:]

    def model_to_update(self) -> str | None:
        """None on the first day, and whenever the window is refitted."""
        if (mode := setting("mode", "update")) not in ("update", "refit"):
            raise AirflowFailException(f"spark_anchor_mode must be update or refit, not {mode!r}.")
        return next(iter(self.preceding_model()), None) if mode == "update" else None


def read_json(path: str) -> dict[str, Any]:
    """Empty if the file is missing or half written."""
    try:
        return json.loads(stored(path).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def manifest(folder: str, name: str = MANIFEST) -> dict[str, Any]:
    return read_json(f"{folder}/{name}") or read_json(f"{folder}/_pending/{name}")


def remove(path: str) -> None:
    if (found := stored(path)).exists():
        found.fs.rm(found.path, recursive=True)


def copy_model(source: str, target: str) -> None:
    """As `fit --overwrite` does: without a rename, and with a whole model to read at all times."""
    model, pending = manifest(source), f"{target}/_pending"
    for folder in (pending, target):
        if read_json(f"{folder}/{MANIFEST}") == model:  # an earlier try got this far
            continue
        stored(folder).mkdir(parents=True, exist_ok=True)
        remove(f"{folder}/{MANIFEST}")
        for name in (*model["sha256"], MANIFEST):
            old, new = (stored(f"{place}/{name}") for place in (source, folder))
            with old.open("rb") as reading, new.open("wb") as writing:
                shutil.copyfileobj(reading, writing)
    remove(pending)


class Command(SparkSubmitOperator):
    """Submits the command that a function gives for the day, if it gives one."""

    def __init__(self, *, arguments: Callable[[Day], list[str]], **options: Any):
        super().__init__(conn_id=CONNECTION, **options)
        self.arguments = arguments

    def execute(self, context: Any) -> None:
        Connection.get(CONNECTION)  # the operator would take a missing one to mean YARN
        day, python, config = Day.of(context), setting("python", ""), setting("config", "")
        if not (command := self.arguments(day)):
            return
        path, run_id = f"{day.path('summaries')}/{self.task_id}.json", uuid.uuid4().hex
        self.name = f"spark-anchor-{self.task_id}-{day.name}"
        self.application = f"{setting('jobs', str(Path(__file__).parent))}/{command[0]}.py"
        self.application_args = [*command[1:], "--summary", path, "--run-id", run_id]
        self.application_args += ["--config", config] if config else []
        self.env_vars = {"PYSPARK_PYTHON": python} if python else None
        self.properties_file = setting("properties", "")
        self.conf = choose_resources(command)
        remove(path)
        try:
            super().execute(context)
        finally:
            summary = read_json(path)
            summary = summary if run_id in summary.get("arguments", ()) else {}
            if summary.get("status") == "check_failed":  # no retry would mend that
                raise AirflowFailException(f"The model failed the check. See {path}")
        # On Kubernetes, spark-submit exits with 0 whatever became of the driver.
        if not summary:
            raise RuntimeError(
                f"spark-submit reported success, but the job left no summary at {path}. See the "
                "driver's log, and check that Spark and Airflow both reach that path."
            )
        if summary["status"] != "succeeded":
            cause = summary["error"] or "It was killed, or spark-submit did not wait for it."
            raise RuntimeError(f"spark-submit reported success, but the job did not: {cause}")
        if self.task_id == "sketch" and not summary["outputs"].get("sketch"):
            raise AirflowSkipException(f"{day.documents()} has no rows.")


def choose_resources(command: list[str]) -> dict[str, str]:
    """Return the Spark settings that take the place of those in the file of properties."""
    settings = {
        f"spark.{role}.memory": memory
        for role in ("driver", "executor")
        if (memory := setting(f"{role}_memory", ""))
    }
    if command[0] in ("merge", "topics", "changes") or command[:2] == ["fit", "--sketch"]:
        settings |= NO_EXECUTORS
    return settings


def writing(path: str) -> list[str]:
    return ["--output", path, "--overwrite"]


def sketch(day: Day) -> list[str]:
    own = day.path("sketches")
    like = [f"--like={path}" for path in day.sketches() if path != own][-1:]
    return ["sketch", day.documents(), *like, "--skip-empty", *writing(own)]


def merge(day: Day) -> list[str]:
    return [] if day.model_to_update() else ["merge", *day.sketches(), *writing(day.work("sketch"))]


def fit(day: Day) -> list[str]:
    """A rerun also aligns to the day's own model, and to the one that has used the most ids."""
    ids, models = day.next_topic_ids(), day.preceding_model()
    models += [day.path("models")] if day.name in ids else []
    models += [day.path("models", max(ids, key=lambda name: (ids[name], name)))] if ids else []
    align = [f"--align-to={model}" for model in dict.fromkeys(models)]
    output = writing(day.work("model"))
    if not (old := day.model_to_update()):
        return ["fit", "--sketch", day.work("sketch"), "-k", setting("k"), *align, *output]
    # With 1 - 1/n a day, the model remembers as many documents as a window of n days has.
    days = (date.fromisoformat(day.name) - date.fromisoformat(old[-10:])).days
    remember = (1 - 1 / days_setting("window_days", 30)) ** days
    return ["update", old, day.documents(), f"--remember={remember}", *align[1:], *output]


def evaluate(day: Day) -> list[str]:
    against = [f"--against={model}" for model in day.preceding_model()]
    tolerance = ["--tolerance", setting("tolerance", "0.05")] if against else []
    return [
        "evaluate",
        day.work("model"),
        day.documents(setting("check_input", "")),
        *against,
        *tolerance,
    ]


def topics(day: Day) -> list[str]:
    table = f"{day.root}/topics/day={day.name}/topics.csv"
    return ["topics", day.path("models"), "--as", "csv", *writing(table)]


def changes(day: Day) -> list[str]:
    table, old = f"{day.root}/changes/day={day.name}/changes.csv", day.preceding_model()
    return ["changes", *old, day.path("models"), "--as", "csv", *writing(table)] if old else []


def report(day: Day) -> list[str]:
    page = writing(f"{day.path('reports')}.html")
    earlier = [f"--earlier={model}" for model in day.preceding_model()]
    title = f"--title=Topics of {day.name}"
    return ["report", day.path("models"), day.documents(), *earlier, title, *page]


def transform(day: Day) -> list[str]:
    return [
        "transform",
        day.path("models"),
        day.documents(),
        *writing(f"{day.root}/mixtures/day={day.name}"),
    ]


@task
def find_documents(**context: Any) -> None:
    """Skip the day if its input is missing, or holds only empty files and markers."""
    if "{day}" not in setting("input"):
        raise AirflowFailException("spark_anchor_input needs {day}, as in /data/news/{day}.")
    documents = Day.of(context).documents()
    path = stored(documents)
    for match in path.fs.glob(path.path):
        for name, about in path.fs.find(match, detail=True).items():
            if about["size"] and not name.rpartition("/")[2].startswith(("_", ".")):
                return
    raise AirflowSkipException(f"There are no documents in {documents}.")


@task
def publish(**context: Any) -> None:
    day = Day.of(context)
    source, ids = day.work("model"), day.next_topic_ids()
    if not (model := manifest(source)):
        raise AirflowFailException(f"There is no model at {source}. Clear the run from `merge` on.")
    new_ids = model["summary"].get("new_topic_ids", model["topic_ids"])
    is_retry = manifest(day.path("models")) == model
    if new_ids and min(new_ids) < max(ids.values(), default=0) and not is_retry:
        raise AirflowFailException(
            "Another run has published since this one's fit, and has used its topic ids. Clear "
            "this run from `fit` on, and backfill with --max-active-runs 1."
        )
    copy_model(source, day.path("models"))
    if day.name >= max(ids, default=day.name):
        copy_model(source, day.path("models", "latest"))


@task(trigger_rule="none_failed")
def expire(**context: Any) -> None:
    day = Day.of(context)
    keep = max(days_setting("keep_days", 90), days_setting("window_days", 30))
    for folder, days in (("sketches", keep), ("work", WORK_DAYS)):
        for old in day.days_in(folder):
            if old <= day.earlier(days):
                remove(f"{day.path(folder, old)}/sketch.json")  # first, so the rest is not merged
                remove(day.path(folder, old))


with DAG(
    "daily_topics",
    description="Update the topics with each day's documents",
    # A run's date is the day that has just ended. With "@daily" it would be the one that begins.
    schedule=CronDataIntervalTimetable("0 0 * * *", "UTC"),
    start_date=datetime(2000, 1, 1, tzinfo=timezone.utc),
    catchup=False,
    max_active_runs=1,  # each model builds on the one before
    # A retry starts its job anew.
    default_args={"retries": 2, "durable": False, "execution_timeout": TIME_LIMIT},
) as dag:
    sketched, merged, fitted, checked, listed, compared, reported, transformed = (
        Command(task_id=arguments.__name__, arguments=arguments)
        for arguments in (sketch, merge, fit, evaluate, topics, changes, report, transform)
    )
    published = find_documents() >> sketched >> merged >> fitted >> checked >> publish()
    published >> [listed, compared, reported, transformed] >> expire()
