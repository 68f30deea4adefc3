"""The memory that a fit needs outside the JVM. docs/deployment.md compares it with measurements."""

import os
from contextlib import suppress
from pathlib import Path

from spark_anchor.dataset.base import Needs
from spark_anchor.learn.plan import MAX_CANDIDATES, plan_projection, reads_core_only
from spark_anchor.settings.fitting import FitSettings, SketchSettings

_PROCESS = 400_000_000  # Python, its libraries and a batch of documents


def memory_needs(settings: SketchSettings, words: int) -> Needs:
    k = settings.k if isinstance(settings, FitSettings) else 0
    refines = isinstance(settings, FitSettings) and settings.passes != 0
    projection = plan_projection(settings, k, words)
    width = projection.dimensions
    core_only = refines and reads_core_only(projection, words)
    rows = min(words, MAX_CANDIDATES) if core_only else words
    tables = (32 if refines else 16) * words * k
    eigenvectors = 48 * width**2 if k and projection.kind != "none" else 0
    accumulator = min(4 * words * width, settings.task_memory * 10**6)
    return Needs(
        driver=_PROCESS + 4 * rows * width + max(tables, eigenvectors),
        task=_PROCESS + max(accumulator, 8 * words * k if refines else 0),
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
