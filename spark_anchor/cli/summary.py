"""The JSON summary that every run leaves for monitoring. docs/troubleshooting.md describes it."""

import json
import logging
import os
import platform
import re
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from spark_anchor.runtime.progress import Facts, is_advice, log
from spark_anchor.storage.files import ArrowFiles, Files
from spark_anchor.storage.staging import FileFormat, staged
from spark_anchor.version import __version__

_FORMAT = "spark-anchor summary"
SUMMARY = FileFormat("summary", f'"format": "{_FORMAT}"'.encode())
KEPT = 1000
_NAME = re.compile(r"\d{8}T\d{12}Z-\w+-\d+\.json")
_PACKAGES = "pyspark", "numpy", "scipy", "numba", "pyarrow", "pandas"
_SECRET = re.compile(
    r"(?i)([;?&][\w-]*(?:token|password|secret|key|sig|signature)=)[^;&\s]+"
    r"|^((?:--output-option=)?[\w.-]*(?:token|password|secret|key|credentials?|config)=).+"
    r"|(://[^/:@\s]+:)[^@/\s]+(?=@)"
)


class Summary(logging.Handler):
    """Gathers a run's facts, and, as a handler of the log, its warnings."""

    def __init__(self, command: str | None, arguments: list[str]):
        super().__init__(logging.WARNING)
        self.addFilter(lambda record: not is_advice(record))
        self.seconds: dict[str, float] = {}
        self.facts: Facts = {"versions": {}, "counts": {}, "outputs": {}}
        self._command = command
        self._arguments = arguments
        self._started = datetime.now(timezone.utc)
        self._clock = time.perf_counter()
        self._warnings: list[str] = []
        self._outcome: dict[str, Any] = {"status": "running", "exit_code": None, "error": None}
        self._chosen: tuple[Files, str] | None = None
        self._name = f"{self._started:%Y%m%dT%H%M%S%fZ}-{command or 'none'}-{os.getpid()}.json"

    def emit(self, record: logging.LogRecord) -> None:
        self._warnings.append(record.getMessage())

    def choose(self, files: Files, path: str, others: list[str]) -> None:
        """Write to `path` from now on. It must be clear of the run's `others`."""
        SUMMARY.check_target(files, path, overwrite=True, inputs=others)
        self._write_to(files, path)
        self._chosen = files, path

    def close_with(self, status: str, exit_code: int, error: str | None) -> None:
        self._outcome = {"status": status, "exit_code": exit_code, "error": error}
        self.write()

    def write(self) -> None:
        """Never raises: the run's own outcome matters more."""
        if self._chosen:
            try:
                return self._write_to(*self._chosen)
            except Exception as error:  # as when the JVM that reaches it has died
                log.warning(f"The summary goes to {default_folder()}, not --summary: {error}")
        for folder in default_folder, _spare_folder:
            with suppress(Exception):
                return self._write_in(folder)
        log.warning("There is no place for this run's summary. Give one with --summary FILE.")

    def _write_in(self, place: Callable[[], Path]) -> None:
        folder = place()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._write_to(ArrowFiles(), str(folder / self._name))
        for name in sorted(filter(_NAME.fullmatch, os.listdir(folder)))[:-KEPT]:
            (folder / name).unlink(missing_ok=True)

    def _write_to(self, files: Files, path: str) -> None:
        text = json.dumps(_plain(self._content()), indent=2) + "\n"
        with staged(files, path) as new:
            files.write(new, text.encode())

    def _content(self) -> dict[str, Any]:
        is_over = self._outcome["status"] != "running"
        versions = {"spark_anchor": __version__, "python": platform.python_version()}
        for name in _PACKAGES:  # those that the run has used
            if version := getattr(sys.modules.get(name), "__version__", None):
                versions[name] = version
        return {
            "format": _FORMAT,
            "format_version": 1,
            "command": self._command,
            "arguments": self._arguments,
            **self._outcome,
            "host": socket.gethostname(),
            "started": self._started.isoformat(timespec="seconds"),
            "finished": datetime.now(timezone.utc).isoformat(timespec="seconds")
            if is_over
            else None,
            "seconds": round(time.perf_counter() - self._clock, 3),
            "stage_seconds": self.seconds,
            "warnings": self._warnings,
            **self.facts,
            "versions": versions | self.facts["versions"],
        }


def default_folder() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(state or os.path.expanduser("~/.local/state"), "spark-anchor", "runs")


def _spare_folder() -> Path:
    """For a container whose home is read-only."""
    user = os.getuid() if hasattr(os, "getuid") else "user"
    return Path(tempfile.gettempdir(), f"spark-anchor-runs-{user}")


def _plain(value: Any) -> Any:
    """As strict JSON, and without the tokens and passwords that an address may hold."""
    if hasattr(value, "tolist"):  # from NumPy
        value = value.tolist()
    if isinstance(value, dict):
        return {str(name): _plain(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if value is None or isinstance(value, int | float):
        return value if value is None or abs(value) < float("inf") else None
    return _SECRET.sub(r"\1\2\3***", str(value))
