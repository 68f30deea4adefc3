"""How hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from spark_anchor.runtime.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_REORDERING = {"reassoc", "contract", "arcp", "nsz"}
_NO_WRAPPER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile with exact floating-point semantics."""
    return _cached(function, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """Compile with leave to reorder sums, which SIMD needs. Infinity and NaN keep their meaning."""
    return _cached(function, fastmath=_REORDERING)


def inner(function: Function) -> Function:
    """As `kernel`, for one that only kernels call. Calling it from Python crashes the process.

    Leaving out the wrapper for Python's arguments saves a fifth of the time to compile, which
    every new worker pays. The callers' cache holds this code.
    """
    return _compiled(function, fastmath=False, **_NO_WRAPPER)


def vector_inner(function: Function) -> Function:
    """As `inner`, with the freedom of `vector_kernel`."""
    return _compiled(function, fastmath=_REORDERING, **_NO_WRAPPER)


def borrowing(function: Function) -> Function:
    """As `inner`, for one that allocates nothing and so need not count references to arrays.

    Counting references to slices took a third of the time to cut a text.
    """
    return _compiled(function, fastmath=False, _nrt=False, **_NO_WRAPPER)


def _cached(function: Function, **flags: Any) -> Function:
    dispatcher: Any = _compiled(function, nogil=True, **flags)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def _compiled(function: Function, **flags: Any) -> Function:
    return cast(Function, numba.njit(error_model="numpy", **flags)(function))
