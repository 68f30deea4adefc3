"""Shortens the start of a command, which on a small file takes longer than the work."""

import atexit
import gc
import sys
from collections.abc import Sequence

import pyarrow as pa

# The kind of work, in runtime/kernels.jsonl, whose kernels a command is going to need.
_WORK = {
    "demo": "fit",
    "fit": "fit",
    "sweep": "fit",
    "update": "update",
    "label": "label",
    "sample": "sample",
    "transform": "transform",
    "evaluate": "transform",
    "compare": "report",
    "report": "report",
}
_WITHOUT_PANDAS = "fit", "label", "transform"
_PLAIN_TEXT = ".csv", ".tsv", ".txt"
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def start_compiling(command: str) -> None:
    """Have idle cores compile what the command will need, while it starts Spark or reads."""
    if command in _WORK:
        from spark_anchor.runtime.ahead import compile_ahead

        compile_ahead(_WORK[command])


def collect_less_garbage() -> None:
    """Imports make a million lasting objects. Python would walk them often, and again at exit."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def spare_pandas(command: str, inputs: Sequence[str]) -> None:
    """Keep PyArrow from importing pandas, which takes 0.4 s, only to ask if a list is a Series.

    PyArrow asks once, and still imports pandas if it must convert to it. But it then gives no
    times in nanoseconds to Python, so this is only for formats that hold nothing but text.
    """
    is_plain = all(path.lower().endswith(_PLAIN_TEXT) for path in inputs)
    if command not in _WITHOUT_PANDAS or not is_plain or "pandas" in sys.modules:
        return
    hider = _PandasHider()
    sys.meta_path.insert(0, hider)
    try:
        pa.array([""])
    finally:
        sys.meta_path.remove(hider)


class _PandasHider:
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
