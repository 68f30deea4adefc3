"""Keeps compiled kernels between processes, wherever the package was loaded from.

numba's own cache is keyed by the source's path, which differs on every executor when the package
comes in a zip, and it fails on a zip when the home folder is read-only. Here each signature of a
kernel has one file, so that workers that start together share no index. The file may be in the
Python environment, in this user's own folder, or in a bundle that a Spark driver has sent.
"""

import os
import stat
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

# Filled by `spark_anchor.cli.warm`, and so shipped with a packed environment or an image.
SHIPPED = Path(sys.prefix, "share", "spark-anchor", "kernels")
# A zip whose name starts so is a bundle. Spark puts it on sys.path, as it does the package's own.
BUNDLE = "spark-anchor-kernels-"


def read_copies(name: str) -> Iterator[bytes]:
    """Yield each stored copy of a file. The caller takes the first that is not damaged."""
    for folder in _list_folders():
        with suppress(OSError):
            yield (folder / name).read_bytes()
    for entry in map(str, sys.path):
        if os.path.basename(entry).startswith(BUNDLE):
            with suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(entry) as bundle:
                yield bundle.read(name)


def is_stored(name: str) -> bool:
    """Say whether this machine's folders have a file."""
    return any(os.path.exists(folder / name) for folder in _list_folders())


def store(name: str, content: bytes) -> None:
    """Write a file to this user's own folder, if there is one and it has room."""
    if (folder := own_folder()) is None:
        return
    partial = folder / f"{os.urandom(8).hex()}.partial"
    with suppress(OSError):  # a full disk must not fail the task
        try:
            partial.write_bytes(content)
            partial.replace(folder / name)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def claim(name: str) -> Iterator[bool]:
    """Try for the right to compile a file. This yields False at once if another process has it.

    The system ends a claim when its process dies. Where there are no locks, all claims succeed.
    """
    with ExitStack() as releasing:
        is_free = True
        try:
            _lock(name, releasing)
        except BlockingIOError:
            is_free = False
        except OSError:
            pass
        yield is_free


def _lock(name: str, releasing: ExitStack) -> None:
    folder = own_folder()
    if folder is None or sys.platform == "win32":
        return
    import fcntl

    path = folder / f"{name}.lock"
    file = releasing.enter_context(path.open("ab"))
    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    releasing.callback(fcntl.flock, file, fcntl.LOCK_UN)  # A forked child may have it open too.
    releasing.callback(path.unlink, missing_ok=True)


def _list_folders() -> Iterator[Path]:
    yield SHIPPED
    if folder := own_folder():
        yield folder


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
