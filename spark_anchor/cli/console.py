"""Progress, warnings and logs, on standard error."""

import logging
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from spark_anchor.cli.arguments import with_flags
from spark_anchor.errors import TopicWarning
from spark_anchor.runtime.printing import printable
from spark_anchor.runtime.progress import is_advice, log


class Console(logging.Handler):
    """Prints log records, and a sign of life while a stage is long."""

    def __init__(self) -> None:
        super().__init__()
        self.describe_tasks: Callable[[], str] = str
        self._terminal = sys.stderr.isatty()
        self._stage = ""
        self._began = time.monotonic()
        self._last_line = self._began

    def set_detail(self, quiet: bool | None, verbose: bool | None) -> None:
        log.setLevel(logging.WARNING if quiet else logging.DEBUG if verbose else logging.INFO)

    def emit(self, record: logging.LogRecord) -> None:
        self._last_line = time.monotonic()
        if hasattr(record, "stage"):
            self._stage = record.stage
            self._began = self._last_line
        label = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        if is_advice(record):
            if not log.isEnabledFor(logging.INFO):
                return
            label = "note: "
        self._write(label + printable(record.getMessage()) + "\n")

    def beat_until(self, stopped: threading.Event) -> None:
        """A terminal gets one line that is redrawn; a log file gets a line every ten seconds."""
        while not stopped.wait(1):
            if not self._stage or time.monotonic() - self._last_line < (
                2 if self._terminal else 10
            ):
                continue
            line = f"  {self._stage}: {time.monotonic() - self._began:.0f} s"
            with suppress(Exception):  # Spark may be stopping
                line = ", ".join(filter(None, [line, self.describe_tasks()]))
            if not self._terminal:
                self._last_line = time.monotonic()
                line = line + "\n"
            self._write(line)

    def result(self, text: str) -> None:
        """Print to standard output, which may share the terminal with the progress line."""
        self.end_stage()
        print(printable(text), flush=True)

    def end_stage(self) -> None:
        self._stage = ""
        self._write("")

    def _write(self, text: str) -> None:
        sys.stderr.write(("\r\033[K" if self._terminal else "") + text)
        sys.stderr.flush()


@contextmanager
def console() -> Iterator[Console]:
    handler = Console()
    stopped = threading.Event()
    level = log.level
    log.addHandler(handler)
    log.propagate = False
    threading.Thread(target=handler.beat_until, args=[stopped], daemon=True).start()

    def show(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
        if log.isEnabledFor(logging.DEBUG) or issubclass(category, TopicWarning):
            log.warning("%s", with_flags(str(message)))

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", TopicWarning)
            warnings.showwarning = show
            yield handler
    finally:
        stopped.set()
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = True
