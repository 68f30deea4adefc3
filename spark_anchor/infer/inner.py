"""Kernels that only other kernels call. Calling one from Python crashes the process.

Leaving out the wrapper that unpacks Python arguments saves a fifth of the time to compile, which
every new worker pays. The callers' cache holds this code, so it needs none of its own.
"""

from typing import Any, cast

import numba

from spark_anchor.compiled import Function

_FLAGS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def inner(function: Function) -> Function:
    """As `kernel`."""
    return cast(Function, numba.njit(fastmath=False, **_FLAGS)(function))


def vector_inner(function: Function) -> Function:
    """As `vector_kernel`."""
    reordering = {"reassoc", "contract", "arcp", "nsz"}
    return cast(Function, numba.njit(fastmath=reordering, **_FLAGS)(function))
