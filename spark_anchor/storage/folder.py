"""A stored folder: data files, and a JSON manifest that names them with their checksums.

The manifest is written last, so its presence means that the folder is complete. Nothing is ever
renamed, because object stores cannot do that atomically. To replace a folder, the new files are
first written whole under `_pending/`, which readers fall back on while the rest is half replaced.
Files pass through memory one at a time.
"""

import hashlib
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import note
from spark_anchor.storage.files import Files, explained
from spark_anchor.version import __version__

_PENDING = "_pending"
Manifest = dict[str, Any]
Parts = Mapping[str, bytes]


@dataclass(frozen=True)
class FolderFormat:
    noun: str  # "model" is stored with model.json
    version: int
    entries: tuple[str, ...]  # what else its folder may hold
    on_request: tuple[str, ...] = ()  # those of the entries that `read_whole` leaves out

    @property
    def manifest_name(self) -> str:
        return f"{self.noun}.json"

    def check_target(self, files: Files, path: str, overwrite: bool) -> None:
        """Refuse a path that `write` would refuse, so that callers can ask before heavy work."""
        with explained(f"Cannot write a {self.noun} to {path}"):
            kind = files.kind(path)
            names = set(files.names(path)) if kind == "folder" else set()
            if kind != "file" and not names:
                return
            is_whole = kind == "folder" and self._current(files, path) is not None
            ours = {self.manifest_name, _PENDING, *self.entries}
            are_remains = (
                all(name in ours or name.endswith(".crc") for name in names)
                and bool(names & {self.manifest_name, _PENDING})
                and self._json(files, path) is None  # else another program's file of this name
            )
        if are_remains and _PENDING in names and not is_whole:  # of a first save that was killed
            return
        if not overwrite:
            raise InputError(f"{path} already exists. Choose another path, or use --overwrite.")
        if not (is_whole or are_remains):
            raise InputError(
                f"{path} exists and is not a spark-anchor {self.noun}, so --overwrite will "
                "not replace it. Choose another path, or remove it yourself."
            )

    def write(
        self, files: Files, path: str, content: Manifest, parts: Parts, overwrite: bool
    ) -> None:
        """Each part is asked for once, in order, so it can be made only then."""
        self.check_target(files, path, overwrite)
        pending = f"{path}/{_PENDING}"
        with explained(f"Cannot write a {self.noun} to {path}"):
            is_new = files.kind(path) is None
            old = self._current(files, path)
            if old and not self._manifest(files, path):  # finish a replacement that was cut short
                with suppress(InputError):
                    self._put(files, path, old, self.read(files, path)[1])
            if old:
                files.delete(pending)
            first = pending if old else path
            try:
                files.write(f"{pending}/begun", b"")  # marks what a kill would leave as ours
                manifest = self._put(files, first, content, parts)
            except BaseException:
                with suppress(OSError):
                    self._clear(files, first)
                    files.delete(path if is_new else pending)
                raise
            if old:
                self._put(files, path, manifest, _StoredParts(self.noun, files, path, manifest))
            files.delete(pending)
        note("outputs", **{self.noun: path})

    def read(self, files: Files, path: str) -> tuple[Manifest, Parts]:
        """A part is read, and checked, each time that it is asked for."""
        manifest = self.read_manifest(files, path)
        return manifest, _StoredParts(self.noun, files, path, manifest)

    def read_whole(self, files: Files, path: str) -> tuple[Manifest, dict[str, bytes]]:
        """The old folder or the new one, even while it is being replaced."""
        last = None
        repeats = 0
        while True:
            manifest = None
            try:
                manifest = self.read_manifest(files, path)
                parts = _StoredParts(self.noun, files, path, manifest)
                names = [name for name in parts if name.split("/")[0] not in self.on_request]
                return manifest, {name: parts[name] for name in names}
            except InputError:  # a lasting fault comes again and again, with the same manifest
                last, repeats = manifest, repeats + 1 if manifest == last else 0
                if repeats > 3:
                    raise
                time.sleep(0.01 * repeats)

    def read_manifest(self, files: Files, path: str) -> Manifest:
        with explained(f"Cannot read the {self.noun} at {path}"):
            if files.kind(path) != "folder":
                raise InputError(
                    f"There is no {self.noun} at {path}. Give the folder that holds "
                    f"{self.manifest_name}."
                )
            manifest = self._current(files, path)
        if manifest is None:
            raise _incomplete(self.noun, path, f"{self.manifest_name} is missing or damaged")
        if manifest["format_version"] > self.version:
            raise InputError(
                f"{path} has format version {manifest['format_version']}, and this release reads "
                f"up to {self.version}. Upgrade spark-anchor."
            )
        for name in manifest["sha256"]:
            if name.split("/")[0] not in self.entries or ".." in name:
                fault = f"{self.manifest_name} names the unknown file {name!r}"
                raise _incomplete(self.noun, path, fault)
        return manifest

    def _put(self, files: Files, path: str, content: Manifest, parts: Parts) -> Manifest:
        self._clear(files, path)
        digests = {}
        for name in parts:
            part = parts[name]
            digests[name] = hashlib.sha256(part).hexdigest()
            files.write(f"{path}/{name}", part)
            del part  # before the next one is made
        manifest = {
            "format": f"spark-anchor {self.noun}",
            "format_version": self.version,
            "written_by": __version__,
            "sha256": digests,
            **content,
        }
        text = json.dumps(manifest, ensure_ascii=False, allow_nan=False)
        files.write(f"{path}/{self.manifest_name}", text.encode())
        return manifest

    def _clear(self, files: Files, path: str) -> None:
        for name in (self.manifest_name, *self.entries):
            files.delete(f"{path}/{name}")

    def _current(self, files: Files, path: str) -> Manifest | None:
        # A replacement may end between the first two looks.
        found = (self._manifest(files, place) for place in (path, f"{path}/{_PENDING}", path))
        return next(filter(None, found), None)

    def _manifest(self, files: Files, path: str) -> Manifest | None:
        found = self._json(files, path)
        if not isinstance(found, dict) or found.get("format") != f"spark-anchor {self.noun}":
            return None
        whole = isinstance(found.get("format_version"), int)
        newer = whole and found["format_version"] > self.version
        return found if newer or (whole and isinstance(found.get("sha256"), dict)) else None

    def _json(self, files: Files, path: str) -> Any:
        if files.kind(f"{path}/{self.manifest_name}") == "file":
            with suppress(ValueError, FileNotFoundError):
                return json.loads(files.read(f"{path}/{self.manifest_name}"))
        return None


class _StoredParts(Mapping[str, bytes]):
    def __init__(self, noun: str, files: Files, path: str, manifest: Manifest):
        self._noun = noun
        self._files = files
        self._path = path
        self._digests: dict[str, str] = manifest["sha256"]

    def __getitem__(self, name: str) -> bytes:
        digest = self._digests[name]
        fault = "missing"
        with explained(f"Cannot read the {self._noun} at {self._path}"):
            # The checksum tells which of the two belongs to the manifest that was read.
            for file in (f"{self._path}/{name}", f"{self._path}/{_PENDING}/{name}"):
                if self._files.kind(file) == "file":
                    part = self._files.read(file)
                    fault = "damaged or was changed"
                    if hashlib.sha256(part).hexdigest() == digest:
                        return part
        raise _incomplete(self._noun, self._path, f"{name} is {fault}")

    def __contains__(self, name: object) -> bool:
        return name in self._digests

    def __iter__(self) -> Iterator[str]:
        return iter(self._digests)

    def __len__(self) -> int:
        return len(self._digests)


def _incomplete(noun: str, path: str, fault: str) -> InputError:
    return InputError(
        f"{path} is not a complete spark-anchor {noun}: {fault}. "
        "Check the path, copy the whole folder again, or make it anew."
    )
