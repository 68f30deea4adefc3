"""The memory that a fit needs outside the JVM. docs/deployment.md compares it with measurements."""

import os
from contextlib import suppress
from pathlib import Path

from spark_anchor.dataset.base import Needs
from spark_anchor.settings.fitting import FitSettings, SketchSettings
from spark_anchor.sketch.plan import plan_projection, reads_core_only
from spark_anchor.tuning import fit as tuning

_PROCESS_BYTES = 400_000_000  # Python, its libraries and a batch of documents
_DRIVER_BYTES_PER_TOPIC = 200_000  # in the sparse tables of many topics
_TASK_BYTES_PER_TOPIC = 100_000


def estimate_memory(settings: SketchSettings, words: int) -> Needs:
    """Return what a sketch or a fit of so many words needs."""
    dense_topics = 0
    sparse_topics = 0
    has_passes = False
    if isinstance(settings, FitSettings):
        dense_topics = settings.k
        has_passes = settings.passes != 0
        if settings.has_many_topics:
            dense_topics = 2 * tuning.BROAD_TOPICS
            sparse_topics = settings.k
    projection = plan_projection(settings, dense_topics, words)
    width = projection.dimensions
    rows = words
    if has_passes and reads_core_only(projection, words):
        rows = min(words, tuning.MOST_CANDIDATES)

    driver_tables = (32 if has_passes else 16) * words * dense_topics
    eigenvectors = 48 * width**2 if dense_topics and projection.kind != "none" else 0
    driver = max(driver_tables, eigenvectors, _DRIVER_BYTES_PER_TOPIC * sparse_topics)
    accumulator = min(4 * words * width, settings.task_memory * 10**6)
    task_tables = 8 * words * dense_topics if has_passes else 0
    task = max(accumulator, task_tables, _TASK_BYTES_PER_TOPIC * sparse_topics)
    return Needs(driver=_PROCESS_BYTES + 4 * rows * width + driver, task=_PROCESS_BYTES + task)


def measure_machine_memory() -> int | None:
    """Return the physical memory, or a container's limit if that is less."""
    limits = []
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits, default=None)
