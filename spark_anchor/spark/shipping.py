"""Send a value to the executors: by broadcast, or under Spark Connect, which has none."""

import gc
import hashlib
import os
import pickle
import tempfile
import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

from pyspark.sql import SparkSession

# A closure is sent again with every request, and a request may have 128 MiB at most.
CLOSURE_BYTES = 8 << 20
_sent: WeakKeyDictionary[SparkSession, set[str]] = WeakKeyDictionary()
REUSED = 2
MOST_FILES = 8
_MOST_BYTES = 256 << 20


class Broadcasts:
    """PySpark leaves a file on the driver for each broadcast that is not destroyed.

    One that a DataFrame uses may be needed for as long as that lives. So the file goes when the
    JVM has collected the broadcast, which is also when Spark drops the executors' copies.
    """

    def __init__(self) -> None:
        self._files: dict[str, Any] = {}  # path -> the JVM's weak reference to its broadcast
        self._recent: dict[bytes, Any] = {}
        self._alive, self._lock = (0, 0), threading.RLock()  # files and bytes, after a collection

    def new(self, context: Any, value: object) -> Any:
        with self._lock:
            count, size = self._measured()
            if count > self._alive[0] + MOST_FILES or size > self._alive[1] + _MOST_BYTES:
                gc.collect()
                context._jvm.System.gc()
                for (
                    path,
                    reference,
                ) in self._files.items():  # only now, since `get` holds it a while
                    if reference.get() is None:
                        Path(path).unlink(missing_ok=True)
                self._alive = self._measured()
            handle = context.broadcast(value)
            self._files[handle._path] = context._jvm.java.lang.ref.WeakReference(handle._jbroadcast)
            return handle

    def reused(self, context: Any, value: object) -> Any:
        digest = hashlib.sha256()
        pickle.dump(value, SimpleNamespace(write=digest.update), protocol=4)
        with self._lock:
            handle = self._recent.pop(digest.digest(), None) or self.new(context, value)
            self._recent = dict([*self._recent.items(), (digest.digest(), handle)][-REUSED:])
            return handle

    def _measured(self) -> tuple[int, int]:
        size = 0
        for path in list(self._files):
            try:
                size += os.path.getsize(path)
            except FileNotFoundError:  # it was destroyed
                del self._files[path]
        return len(self._files), size


def broadcasts_of(context: Any) -> Broadcasts:
    return vars(context).setdefault("_spark_anchor_broadcasts", Broadcasts())


@dataclass
class Shipped:
    """Stands in for a broadcast."""

    source: bytes | str  # the pickled value, or the name of the session's file that holds it

    @cached_property
    def value(self) -> Any:
        if isinstance(self.source, bytes):
            return pickle.loads(self.source)
        from pyspark import SparkFiles

        with open(SparkFiles.get(self.source), "rb") as file:
            return pickle.load(file)

    def destroy(self) -> None:
        """The server keeps a session's files until the session ends."""


def ship(spark: SparkSession, value: object) -> Shipped:
    content = pickle.dumps(value, protocol=5)
    if len(content) <= CLOSURE_BYTES:
        return Shipped(content)
    name = f"spark-anchor-{hashlib.sha256(content).hexdigest()[:32]}"
    if name not in _sent.setdefault(spark, set()):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, name).write_bytes(content)
            spark.addArtifacts(str(Path(folder, name)), file=True)
        _sent[spark].add(name)
    return Shipped(name)
