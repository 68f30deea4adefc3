"""The file in which malformed records are set aside."""

import tempfile
from collections.abc import Iterable

from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import log, note
from spark_anchor.storage.files import Files, explained, overlapping
from spark_anchor.storage.staging import staged


class Rejects:
    """Lines wait in a temporary file, so that a run which fails leaves the last one's alone."""

    def __init__(self, files: Files, path: str | None, inputs: list[str]):
        self._files, self._path, self.count = files, path, 0
        self._waiting = tempfile.SpooledTemporaryFile(1 << 20)  # noqa: SIM115 - `write` closes it
        if path is None:
            return
        if source := overlapping(files, path, inputs):
            raise InputError(f"--rejects {path} overlaps the input {source}. Choose another path.")
        with explained(f"Cannot write --rejects {path}"):
            kind = files.kind(path)
            start = files.read(path, 10_000) if kind == "file" else b""
        is_ours = start.startswith(b'{"file": ') and b', "reason": ' in start
        if kind == "folder" or (start and not is_ours):
            raise InputError(
                f"--rejects {path} exists, and is no earlier file of rejects. Choose another path."
            )

    def add(self, lines: Iterable[str], count: int) -> None:
        for line in lines:
            self._waiting.write(line.encode())
        self.count += count

    def write(self) -> None:
        with self._waiting as waiting:
            if self._path is None:
                return
            waiting.seek(0)
            with staged(self._files, self._path) as new:
                self._files.write(new, iter(lambda: waiting.read(1 << 20), b""))
        note("outputs", rejects=self._path)
        note("counts", malformed_records=self.count)
        if self.count:
            records = "record" if self.count == 1 else "records"
            log.warning(f"{self.count:,} malformed {records} set aside in {self._path}")
