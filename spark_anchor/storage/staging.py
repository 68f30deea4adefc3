"""Make an output appear whole or not at all, and keep the old one until then.

An output is first written in full to a hidden folder beside its path. One file then takes the old
one's place in a single step, which every file system offers. So does a folder, where renames are
atomic. On an object store its files move apart, many at a time, with _SUCCESS deleted first and
written last, and the next run finishes a move that was cut short.
"""

import json
import os
import random
import re
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from spark_anchor.errors import InputError
from spark_anchor.runtime.progress import note
from spark_anchor.storage.files import Files, at_once, explained, local_path, overlapping, resolved

SUCCESS = "_SUCCESS"
_CLAIM = re.compile(r"_claim-(\d+)-\w+")
_CLAIM_SECONDS = 300
_ATTEMPTS = 60


@dataclass(frozen=True)
class FileFormat:
    """An output of one file, which only ever replaces another of its kind."""

    noun: str
    signature: bytes  # within the first 4,096 bytes of every such file

    def check_target(
        self, files: Files, path: str, overwrite: bool, inputs: Iterable[str] = ()
    ) -> None:
        """Refuse a path that `write` would refuse, so that callers can ask before heavy work."""
        with explained(f"Cannot write a {self.noun} to {path}"):
            if source := overlapping(files, path, inputs):
                raise InputError(
                    f"{path} overlaps {source}, which this run reads or writes. Choose another "
                    f"place for the {self.noun}."
                )
            kind = files.kind(path)
            if kind is None:
                return
            start = files.read(path, 4096) if kind == "file" else None
        if start is None or (start and self.signature not in start):
            raise InputError(
                f"{path} exists and is not a spark-anchor {self.noun}, so it is never replaced. "
                "Choose another path, or remove it yourself."
            )
        if start and not overwrite:
            raise InputError(f"{path} already exists. Choose another path, or use --overwrite.")

    def write(
        self, files: Files, path: str, content: bytes, overwrite: bool, inputs: Iterable[str] = ()
    ) -> None:
        self.check_target(files, path, overwrite, inputs)
        with staged(files, path) as new:
            files.write(new, content)
        note("outputs", **{self.noun: path})


@contextmanager
def staged(files: Files, path: str) -> Iterator[str]:
    """Yield a hidden path; the file or flat folder written there then takes the place of `path`.

    The hidden names are fixed, so that a rerun clears what a killed run left.
    """
    with explained(f"Cannot write {path}"):
        target = resolved(files, path)
        work = _work_folder(target)
        local = local_path(files, target)
        if local and os.path.exists(local) and not (os.path.isfile(local) or os.path.isdir(local)):
            raise InputError(f"{path} is a pipe or a device. Write to a file instead.")
        _settle(files, work, target)
        files.write(f"{work}/begun", b"")  # a place that cannot be written fails before the work
        try:
            yield f"{work}/new"
            if files.kind(f"{work}/new") == "folder":
                names = [name for name in files.names(f"{work}/new") if name != SUCCESS]
                files.write(f"{work}/complete", json.dumps(names).encode())
            else:
                if files.kind(target) == "folder" and not files.names(target):
                    files.delete(target)
                files.move(f"{work}/new", target)
        except BaseException:
            with suppress(OSError):
                files.delete(work)
            raise
        _settle(files, work, target)


@contextmanager
def exclusive(files: Files, folder: str) -> Iterator[None]:
    """Keep out others who would also read the folder, change it and write it back.

    Each writes a claim and then lists the claims, so of two at once at least one sees the other.
    That needs no atomic operation, which an object store would lack.
    """
    with explained(f"Cannot write {folder}"):
        for _ in range(_ATTEMPTS):
            own = f"_claim-{time.time():.0f}-{uuid.uuid4().hex}"
            files.write(f"{folder}/{own}", b"")
            try:
                claims = filter(None, map(_CLAIM.fullmatch, files.names(folder)))
                ages = {
                    claim[0]: time.time() - int(claim[1]) for claim in claims if claim[0] != own
                }
                for name in [name for name, age in ages.items() if age > _CLAIM_SECONDS]:
                    files.delete(f"{folder}/{name}")  # of a run that was killed
                if not ages:
                    yield
                    return
            finally:
                files.delete(f"{folder}/{own}")
            time.sleep(random.random())
    raise InputError(
        f"Another run is changing {folder}. Try again; if that run was killed, its claim ends "
        f"after {_CLAIM_SECONDS // 60} minutes."
    )


def is_half_moved(files: Files, path: str) -> bool:
    """Whether a killed run left a part of its new folder at `path`."""
    complete = f"{_work_folder(resolved(files, path))}/complete"
    return bool(files.kind(complete)) and not files.kind(f"{path}/{SUCCESS}")


def _work_folder(target: str) -> str:
    folder, _, name = target.rpartition("/")
    return f"{folder}/.{name}.spark-anchor"


def _settle(files: Files, work: str, target: str) -> None:
    """Put a complete new folder in place, if there is one. Safe to repeat from any point."""
    new = f"{work}/new"
    names = None
    if files.kind(f"{work}/complete"):
        with suppress(ValueError):
            names = json.loads(files.read(f"{work}/complete"))
    if names is not None:
        if not files.renames_at_once(work):
            _move_each(files, new, target, names)
        elif files.kind(new):
            files.write(f"{new}/{SUCCESS}", b"")
            if files.kind(target):
                files.delete(f"{work}/old")
                files.move(target, f"{work}/old")
            files.move(new, target)
        files.delete(f"{work}/complete")
    files.delete(work)


def _move_each(files: Files, new: str, target: str, names: list[str]) -> None:
    waiting = set(names) & set(files.names(new) if files.kind(new) else ())
    if files.kind(target) == "file":
        files.delete(target)
    present = set(files.names(target) if files.kind(target) else ())
    if not waiting | present >= set(names):  # someone has removed a part since: nothing to save
        return
    files.delete(f"{target}/{SUCCESS}")

    def move(name: str) -> None:
        files.move(f"{new}/{name}", f"{target}/{name}")

    in_order = sorted(waiting)  # a marker that starts with "_" goes before the parts
    at_once(move, in_order[:1])
    at_once(move, in_order[1:])
    at_once(files.delete, [f"{target}/{name}" for name in present - {SUCCESS, *names}])
    files.write(f"{target}/{SUCCESS}", b"")
