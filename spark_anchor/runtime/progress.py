"""Named, timed stages of a run, reported through the `spark_anchor` logger, and its facts."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

log = logging.getLogger("spark_anchor")
Facts = dict[str, dict[str, Any]]
_facts: ContextVar[Facts | None] = ContextVar("facts", default=None)
_clocks: ContextVar[tuple[dict[str, float], ...]] = ContextVar("clocks", default=())
_activity: ContextVar[str] = ContextVar("activity", default="")


@contextmanager
def stage(name: str, doing: str) -> Iterator[None]:
    log.info("%s ...", doing, extra={"stage": name})
    start = time.perf_counter()
    token = _activity.set(doing)
    try:
        yield
    finally:  # the summary of a failed run shows how far it came
        _activity.reset(token)
        for seconds in _clocks.get():
            seconds[name] = round(seconds.get(name, 0) + time.perf_counter() - start, 3)


def get_activity() -> str:
    """Return what the running stage is doing, such as "Counting words", if there is one."""
    return _activity.get()


@contextmanager
def timing(seconds: dict[str, float] | None = None) -> Iterator[dict[str, float]]:
    """Gathers the seconds spent in each stage."""
    seconds = {} if seconds is None else seconds
    token = _clocks.set((*_clocks.get(), seconds))
    try:
        yield seconds
    finally:
        _clocks.reset(token)


def advise(advice: str) -> None:
    """Log advice so that Python shows it by default. It is no warning, as nothing is amiss."""
    log.warning(advice, extra={"is_advice": True})


def is_advice(record: logging.LogRecord) -> bool:
    """Say whether a record of the log came from `advise`."""
    return hasattr(record, "is_advice")


def note(section: str, **facts: Any) -> None:
    """Add to a section, such as "counts" or "outputs", of the running command's JSON summary."""
    if (sections := _facts.get()) is not None:
        sections.setdefault(section, {}).update(facts)


@contextmanager
def noting(sections: Facts) -> Iterator[None]:
    token = _facts.set(sections)
    try:
        yield
    finally:
        _facts.reset(token)
