"""Compare the memory that a fit needs with what Spark was given, before the sketch."""

import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import SparkSession

from spark_anchor.dataset.base import Needs
from spark_anchor.errors import InputError, TopicWarning
from spark_anchor.runtime.progress import log
from spark_anchor.runtime.threads import thread_count
from spark_anchor.sketch.memory import measure_machine_memory
from spark_anchor.spark.conf import get_setting
from spark_anchor.spark.context import is_local, spark_context, task_slots

Setting = Callable[[str, str], str]  # a Spark property, or else the default
_MARGIN = 1.5  # an estimate may be this far off, so a smaller shortfall is only a warning
_SMALL = 1 << 30  # tasks that need less are not worth a job to look at the executors' machine
_FOR_DRIVER = "lower --vocab-size, --dimensions or -k"
_FOR_TASKS = "lower --task-memory, --vocab-size or -k"


@dataclass(frozen=True)
class Demand:
    who: str
    needed: int
    room: int
    fix: str
    borrowed: int = 0  # a heap in the same container, which the JVM may leave unused


def check_memory(spark: SparkSession, needs: Needs, words: int) -> None:
    log.info(f"  Memory: about {_gb(needs.driver)} on the driver, and {_gb(needs.task)} a task")
    for demand in _demands(spark, needs):
        message = (
            f"With {words:,} words, {demand.who} about {_gb(demand.needed)} outside the JVM, and "
            f"there is room for {_gb(demand.room)}. {demand.fix}."
        )
        if demand.needed > _MARGIN * (demand.room + demand.borrowed):
            raise InputError(message)
        if demand.needed > demand.room:
            warnings.warn(message, TopicWarning, stacklevel=2)


def _demands(spark: SparkSession, needs: Needs) -> Iterator[Demand]:
    def setting(name: str, default: str) -> str:
        return get_setting(spark, f"spark.{name}", default)

    here = measure_machine_memory()
    master = setting("master", "")
    if here:
        yield Demand("the driver needs", needs.driver, here, f"Use a larger one, or {_FOR_DRIVER}")
    if master.startswith(("yarn", "k8s")):
        yield from container_demands(setting, needs)
    elif is_local(master) and here and spark_context(spark):
        tasks = task_slots(spark)
        fix = f"Run fewer tasks with --master local[N], or {_FOR_TASKS}"
        needed = needs.driver + tasks * needs.task
        yield Demand(f"the driver and {tasks} tasks need", needed, here, fix, borrowed=here)
    elif needs.task > _SMALL:
        machine = spark.range(1, numPartitions=1).mapInArrow(_machine, "memory long, cores long")
        ((memory, cores),) = machine.collect()
        cores = int(setting("executor.cores", str(min(cores, task_slots(spark)))))
        if memory:
            fix = f"Lower spark.executor.cores, or {_FOR_TASKS}"
            yield Demand("each executor's tasks need", cores * needs.task, memory, fix)


def container_demands(setting: Setting, needs: Needs) -> Iterator[Demand]:
    """YARN and Kubernetes end a container whose processes outgrow its heap and overhead."""
    tasks = max(1, int(setting("executor.cores", "1")) // int(setting("task.cpus", "1")))
    roles = [("executor", "each executor's tasks need", tasks * needs.task, _FOR_TASKS)]
    if setting("submit.deployMode", "client") == "cluster":
        roles.append(("driver", "the driver needs", needs.driver, _FOR_DRIVER))
    for role, who, needed, other_fix in roles:
        heap = _bytes(setting(f"{role}.memory", "1g"))
        usual = "0.4" if setting("master", "").startswith("k8s") else "0.1"
        share = float(setting(f"{role}.memoryOverheadFactor", usual))
        room = _bytes(setting(f"{role}.memoryOverhead", "0")) or max(384 << 20, int(share * heap))
        room += _bytes(setting(f"{role}.pyspark.memory", "0"))
        enough = math.ceil(needed / 2**30 + 0.4)  # the JVM takes some of the overhead itself
        fix = f"Set spark.{role}.memoryOverhead to {enough}g, or {other_fix}"
        yield Demand(who, needed, room, fix, borrowed=heap)


def _machine(_: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    yield pa.record_batch([[measure_machine_memory() or 0], [thread_count()]], ["memory", "cores"])


def _bytes(size: str) -> int:
    """Spark's notation, in which a bare number is MiB."""
    digits, unit = re.findall(r"(\d+)\s*(\w?)", size.lower())[0]
    return int(digits) << 10 * "bkmgtp".index(unit or "m")


def _gb(size: int) -> str:
    return f"{size / 1e9:,.1f} GB"
