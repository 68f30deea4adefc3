"""A stored folder: data files, and a JSON manifest that names them with their checksums.

The manifest is written last, so its presence means that the folder is complete. Nothing is ever
renamed, because object stores cannot do that atomically. To replace a folder, the new files are
first written whole under `_pending/`, which readers fall back on while the rest is half replaced.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from spark_anchor import __version__
from spark_anchor.errors import InputError
from spark_anchor.model.files import Files

_PENDING = "_pending"
Manifest = dict[str, Any]
Parts = dict[str, bytes]


class _Incomplete(Exception):
    pass


@dataclass(frozen=True)
class FolderFormat:
    noun: str  # "model" is stored with model.json
    version: int
    entries: tuple[str, ...]  # what else its folder may hold

    @property
    def manifest_name(self) -> str:
        return f"{self.noun}.json"

    def check_target(self, files: Files, path: str, overwrite: bool) -> None:
        """Refuse a path that `write` would refuse, so that callers can ask before heavy work."""
        with _explained(f"Cannot write a {self.noun} to {path}"):
            kind = files.kind(path)
            names = set(files.names(path)) if kind == "folder" else set()
            if kind != "file" and not names:
                return
            if not overwrite:
                raise InputError(f"{path} already exists. Choose another path, or use --overwrite.")
            ours = {self.manifest_name, _PENDING, *self.entries}
            remains = all(name in ours or name.endswith(".crc") for name in names)
            if self.manifest_name in names and self._is_foreign(files, path):
                remains = False
            if kind == "file" or not (remains or self._manifest(files, path)):
                raise InputError(
                    f"{path} exists and is not a spark-anchor {self.noun}, so --overwrite will "
                    "not replace it. Choose another path, or remove it yourself."
                )

    def write(
        self, files: Files, path: str, content: Manifest, parts: Parts, overwrite: bool
    ) -> None:
        self.check_target(files, path, overwrite)
        manifest = {
            "format": f"spark-anchor {self.noun}",
            "format_version": self.version,
            "written_by": __version__,
            "sha256": {name: hashlib.sha256(part).hexdigest() for name, part in parts.items()},
            **content,
        }
        pending = f"{path}/{_PENDING}"
        with _explained(f"Cannot write a {self.noun} to {path}"):
            if files.kind(path) is None or not files.names(path):
                try:
                    self._put(files, path, manifest, parts)
                except BaseException:
                    with suppress(OSError):
                        files.delete(path)
                    raise
                return
            with suppress(_Incomplete):  # finish a replacement that was cut short
                self._put(files, path, *self._get(files, pending))
            files.delete(pending)
            self._put(files, pending, manifest, parts)
            self._put(files, path, manifest, parts)
            files.delete(pending)

    def read(self, files: Files, path: str) -> tuple[Manifest, Parts]:
        with _explained(f"Cannot read the {self.noun} at {path}"):
            if files.kind(path) != "folder":
                raise InputError(
                    f"There is no {self.noun} at {path}. Give the folder that holds "
                    f"{self.manifest_name}."
                )
            try:
                return self._get(files, path)
            except _Incomplete as fault:
                with suppress(_Incomplete):
                    return self._get(files, f"{path}/{_PENDING}")
                raise InputError(
                    f"{path} is not a complete spark-anchor {self.noun}: {fault}. "
                    "Check the path, copy the whole folder again, or make it anew."
                ) from None

    def _put(self, files: Files, path: str, manifest: Manifest, parts: Parts) -> None:
        for name in (self.manifest_name, *self.entries):
            files.delete(f"{path}/{name}")
        for name, part in parts.items():
            files.write(f"{path}/{name}", part)
        text = json.dumps(manifest, ensure_ascii=False, allow_nan=False)
        files.write(f"{path}/{self.manifest_name}", text.encode())

    def _get(self, files: Files, path: str) -> tuple[Manifest, Parts]:
        manifest = self._manifest(files, path)
        if manifest is None:
            raise _Incomplete(f"{self.manifest_name} is missing or damaged")
        if manifest["format_version"] > self.version:
            raise InputError(
                f"{path} has format version {manifest['format_version']}, and this release reads "
                f"up to {self.version}. Upgrade spark-anchor."
            )
        parts = {}
        for name, digest in manifest["sha256"].items():
            if name.split("/")[0] not in self.entries or ".." in name:
                raise _Incomplete(f"{self.manifest_name} names the unknown file {name!r}")
            if files.kind(f"{path}/{name}") != "file":
                raise _Incomplete(f"{name} is missing")
            parts[name] = files.read(f"{path}/{name}")
            if hashlib.sha256(parts[name]).hexdigest() != digest:
                raise _Incomplete(f"{name} is damaged or was changed")
        return manifest, parts

    def _manifest(self, files: Files, path: str) -> Manifest | None:
        found = self._json(files, path)
        if not isinstance(found, dict) or found.get("format") != f"spark-anchor {self.noun}":
            return None
        whole = isinstance(found.get("format_version"), int)
        newer = whole and found["format_version"] > self.version
        return found if newer or (whole and isinstance(found.get("sha256"), dict)) else None

    def _is_foreign(self, files: Files, path: str) -> bool:
        """Another program's manifest of the same name, as opposed to half of ours."""
        return self._json(files, path) is not None and not self._manifest(files, path)

    def _json(self, files: Files, path: str) -> Any:
        if files.kind(f"{path}/{self.manifest_name}") == "file":
            with suppress(ValueError):
                return json.loads(files.read(f"{path}/{self.manifest_name}"))
        return None


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{failure} ({error}). Check the path and its permissions.") from None
