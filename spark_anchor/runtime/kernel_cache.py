"""Keeps compiled kernels between processes, wherever the package was loaded from.

numba's own cache is keyed by the source's path, which differs on every executor when the package
comes in a zip, and it fails on a zip when the home folder is read-only. It also misses a change in
a function that a kernel calls. Here a kernel is keyed by the source of its module and of every
module of the package that this imports, directly or not.

This leans on numba's private `_reduce` and `_rebuild`, which is why pyproject.toml bounds numba.
"""

import hashlib
import os
import pickle
import re
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

# Filled by `spark_anchor.cli.warm`, and so shipped with a packed environment or an image.
SHIPPED = Path(sys.prefix, "share", "spark-anchor", "kernels")
# A kernel sees only its module's globals, so imports inside functions do not count.
_IMPORT = re.compile(r"^(?:from|import) (spark_anchor[\w.]*)(?: import (\([^)]*\)|.*))?", re.M)


class KernelCache(NullCache):
    """One file for each compiled signature, so that workers that start together share no index."""

    def __init__(self, function: Callable[..., Any]):
        self._name = f"{function.__module__}.{function.__qualname__}"
        # Now, and not when it is compiled: by then the files may have been edited.
        self._sources = _digest(function.__module__)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        name = self._file_name(sig, target_context.codegen())
        for folder in filter(None, (SHIPPED, own_folder())):
            with suppress(Exception):  # missing or damaged: compile it
                parts = pickle.loads((folder / name).read_bytes())
                return CompileResult._rebuild(target_context, *parts)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        folder = own_folder()
        if folder is None or cres.library.has_dynamic_globals:  # addresses in this process
            return
        path = folder / self._file_name(sig, cres.codegen)
        partial = path.with_name(f"{os.urandom(8).hex()}.partial")
        with suppress(OSError):  # a full disk must not fail the task
            try:
                partial.write_bytes(serialize.dumps(cres._reduce()))
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)

    def _file_name(self, signature: Any, codegen: Any) -> str:
        versions = sys.version_info[:2], numba.__version__, llvmlite.__version__, np.__version__
        key = self._sources, versions, codegen.magic_tuple(), signature  # the tuple is the CPU
        return f"{self._name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}"


@cache
def own_folder() -> Path | None:
    """The first place that this user alone can write to. Loading a kernel runs its code."""
    for parent in _parents():
        with suppress(OSError):
            user = f"-{os.geteuid()}" if os.name == "posix" else ""
            folder = Path(parent).resolve() / f"spark-anchor-kernels{user}"
            folder.mkdir(0o700, parents=True, exist_ok=True)
            if _private(folder):
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    return None


def _parents() -> Iterator[str]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield chosen
    user_wide = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if os.path.isabs(user_wide):  # a container's user may have no home
        yield user_wide
    with suppress(OSError):
        yield tempfile.gettempdir()


def _private(folder: Path) -> bool:
    if os.name != "posix":  # on Windows, the home and temporary folders are the user's own
        return True
    own = folder.lstat()
    parent = folder.parent.stat()
    if not stat.S_ISDIR(own.st_mode) or own.st_uid != os.geteuid() or own.st_mode & 0o022:
        return False
    # Whoever can write to the parent could swap the folder, unless the sticky bit forbids it.
    guarded = not parent.st_mode & 0o022 or bool(parent.st_mode & stat.S_ISVTX)
    return guarded and parent.st_uid in (0, os.geteuid())


def modules_behind(module: str) -> set[str]:
    """This module, and those of the package that it imports, directly or not."""
    found = set()
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += _imports(name)
    return found


@cache
def _imports(module: str) -> list[str]:
    names = []
    for parent, members in _IMPORT.findall(_source(module)):
        names += [parent, *(f"{parent}.{member}" for member in re.findall(r"\w+", members))]
    return [name for name in names if name in sys.modules]  # the rest are not modules


@cache
def _source(module: str) -> str:
    loaded: Any = sys.modules[module]
    return str(loaded.__loader__.get_data(loaded.__file__), "utf-8")


@cache
def _digest(module: str) -> str:
    sources = [_source(name) for name in sorted(modules_behind(module))]
    return hashlib.sha256("\0".join(sources).encode()).hexdigest()
