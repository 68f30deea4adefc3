"""The file in which malformed records are set aside."""

import tempfile
from collections.abc import Iterable

from spark_anchor.errors import InputError
from spark_anchor.progress import log
from spark_anchor.readers.storage import Storage
from spark_anchor.spark.files import HadoopFiles


class Rejects:
    """Lines wait in a temporary file, so that a run which fails leaves the last one's alone."""

    def __init__(self, files: HadoopFiles, storage: Storage, path: str | None, inputs: list[str]):
        self._files, self._path, self.count = files, path, 0
        self._waiting = tempfile.SpooledTemporaryFile(1 << 20)  # noqa: SIM115 - `write` closes it
        if path is None:
            return
        if source := files.overlapping(path, inputs):
            raise InputError(f"--rejects {path} overlaps the input {source}. Choose another path.")
        entry = storage.entry(storage.absolute(path))
        if entry and entry.size != 0:
            is_ours = False
            if entry.size:
                with storage.open(entry.path) as stream:
                    start = stream.read(10_000)
                is_ours = start.startswith(b'{"file": ') and b', "reason": ' in start
            if not is_ours:
                raise InputError(
                    f"--rejects {path} exists, and is no earlier file of rejects. "
                    "Choose another path."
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
            try:
                self._files.write_pieces(self._path, iter(lambda: waiting.read(1 << 20), b""))
                folder, _, name = self._files.qualified(self._path).rpartition("/")
                self._files.delete(f"{folder}/.{name}.crc")  # stale once a record is mended
            except OSError as error:
                raise InputError(f"Cannot write --rejects ({error}). Check the path.") from None
        if self.count:
            records = "record" if self.count == 1 else "records"
            log.warning(f"{self.count:,} malformed {records} set aside in {self._path}")
