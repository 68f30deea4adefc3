"""The memory that a fit needs outside the JVM. docs/deployment.md compares it with measurements."""

import os
from contextlib import suppress
from pathlib import Path

from spark_anchor.dataset.base import Needs
from spark_anchor.learn.plan import BROAD_TOPICS, MAX_CANDIDATES, plan_projection, reads_core_only
from spark_anchor.settings.fitting import FitSettings, SketchSettings

_PROCESS = 400_000_000  # Python, its libraries and a batch of documents
_DRIVER_PER_TOPIC, _TASK_PER_TOPIC = 200_000, 100_000  # in sparse tables


def memory_needs(settings: SketchSettings, words: int) -> Needs:
    k = settings.k if isinstance(settings, FitSettings) else 0
    many = k if isinstance(settings, FitSettings) and settings.is_sparse else 0
    k = 2 * BROAD_TOPICS if many else k
    refines = isinstance(settings, FitSettings) and settings.passes != 0
    projection = plan_projection(settings, k, words)
    width = projection.dimensions
    core_only = refines and reads_core_only(projection, words)
    rows = min(words, MAX_CANDIDATES) if core_only else words
    tables = (32 if refines else 16) * words * k
    eigenvectors = 48 * width**2 if k and projection.kind != "none" else 0
    accumulator = min(4 * words * width, settings.task_memory * 10**6)
    return Needs(
        driver=_PROCESS + 4 * rows * width + max(tables, eigenvectors, _DRIVER_PER_TOPIC * many),
        task=_PROCESS + max(accumulator, 8 * words * k if refines else 0, _TASK_PER_TOPIC * many),
    )


def machine_memory() -> int | None:
    """Physical memory, or a container's limit if that is less."""
    limits = []
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", name).read_text()))
    return min(limits, default=None)
