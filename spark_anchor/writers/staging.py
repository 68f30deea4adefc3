"""Make an output appear whole or not at all, and keep the old one until then."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spark_anchor.errors import InputError
from spark_anchor.spark.files import HadoopFiles


@contextmanager
def staged(files: HadoopFiles, path: str) -> Iterator[str]:
    """Yield a hidden path beside `path`; what is written there then takes the place of `path`.

    No rename need be atomic: until the end, a complete old or new copy exists under some name.
    The names are fixed, so that a rerun clears what a killed run left.
    """
    folder, _, name = files.qualified(path).rpartition("/")
    work = f"{folder}/.{name}.spark-anchor"
    new, old = f"{work}/new", f"{work}/old"
    try:
        if files.kind(old) and not files.kind(path):
            files.rename(old, path)
        files.delete(work)
        files.make_folder(work)
    except OSError as error:
        raise InputError(f"Cannot write {path} ({error}). Choose another place.") from None
    try:
        yield new
        if files.kind(path):
            files.rename(path, old)
        files.rename(new, path)
    except BaseException:
        with suppress(OSError):
            if files.kind(old):
                files.delete(path)
                files.rename(old, path)
            files.delete(work)
        raise
    files.delete(work)
