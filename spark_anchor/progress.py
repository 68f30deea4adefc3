"""Named, timed stages of a run, reported through the `spark_anchor` logger."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("spark_anchor")


class Stages:
    """Seconds spent in each stage, in the order in which they began."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, name: str, doing: str) -> Iterator[None]:
        log.info("%s ...", doing, extra={"stage": name})
        start = time.perf_counter()
        yield
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - start, 3)
