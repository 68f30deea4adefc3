"""Compile the kernels of a fit, an update, a report and the default inference into this Python.

`python -m spark_anchor.cli.warm`, after an install or before the environment is packed or made an
image, spares that work to every machine of this architecture.
"""

import os
import shutil
import tempfile

import llvmlite.binding as llvm

from spark_anchor.errors import SparkAnchorError
from spark_anchor.runtime.ahead import compile_now
from spark_anchor.runtime.kernel_cache import SHIPPED, own_folder, read_copies
from spark_anchor.runtime.kernel_list import read_variants
from spark_anchor.runtime.processors import find_own_level, list_levels


def warm() -> None:
    """Replace the environment's kernels by those of this release, for each level of processor."""
    shutil.rmtree(SHIPPED, ignore_errors=True)  # another build's kernels
    SHIPPED.mkdir(0o755, parents=True)
    levels = dict.fromkeys([find_own_level(), *list_levels(llvm.get_process_triple())])
    with tempfile.TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty
        own_folder.cache_clear()
        for level in levels:
            print(f"Compiling for {level.name} ...", flush=True)
            compile_now(None, level)
            for variant in read_variants():
                _ship(variant.name_file(level))
    print(f"{len(os.listdir(SHIPPED))} compiled kernels are in {SHIPPED}")


def _ship(name: str) -> None:
    content = next(read_copies(name), None)
    if content is None:
        raise SparkAnchorError(f"The kernel {name} could not be compiled.")
    (SHIPPED / name).write_bytes(content)
    (SHIPPED / name).chmod(0o644)


if __name__ == "__main__":
    warm()
